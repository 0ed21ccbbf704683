"""An answer's text without what is only a way of writing it. No symbol is ever thrown away."""

from __future__ import annotations

import re
import unicodedata
from datetime import time
from decimal import Decimal
from functools import lru_cache

from bdog_graph.base.values.plain import DIGITS_OF_WORD, amount_in, days_in
from bdog_graph.base.values.reading import without_latex

_SPELLINGS = (
    (r"[\u2070\u00b9\u00b2\u00b3\u2074-\u207b]+", r"^\g<0>"),  # Unicode would make 52 of 5²
    (r"(?<=\d)[\u00bc-\u00be\u2150-\u215e]", r" \g<0>"),  # and 21/2 of 2½
    (r"(?i)(?<=\d) ?per ?cent\b", "%"),
)
_SYMBOLS = {
    "<=": "≤",
    ">=": "≥",
    "!=": "≠",
    "+/-": "±",
    "sqrt": "√",
    "&": " and ",
    "\u2212": "-",
    "\u2013": "-",
    "\u2044": "/",
    "÷": "/",
    "\u00d7": "*",
    "·": "*",
}
_TERM = re.compile(r"(?:(?<![\w)\]-])-)?\d+(?:[.,/:]\d+)*|[^\W\d_]+|\S")
_OPERATOR = re.compile(r"[+<=>^|~±@\u2190-\u22ff]")
_LONG_WORD = re.compile(r"(?!sin|cos|tan|log|exp)(?<![^\W\d])[^\W\d_]{3,}")
_ALGEBRA = re.compile(
    r"(?<![^\W\d])[a-z\u03b1-\u03c9](?![^\W\d])|\b[A-Z] ?[-/'*] ?(?:[A-Z]\b|$)"  # a variable
    r"|[\d)]!|\d ?[(*]|\d - \d"  # a factorial, a product or a difference
    r"|^\d+:\d+$|^[(\[].*,.*[)\]]$"  # a ratio or an interval
)
_FRACTION = re.compile(r"(-?)(?:(\d{1,9}) )?(\d{1,3}) ?/ ?([1-9]\d{0,2})")
_CLOCK = re.compile(r"(?i)(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?|(?= ?[ap]))(?: ?([ap])\.?m\.?)?")
_SMALL = {"": 0, "k": 3, "c": -2, "m": -3, "μ": -6, "n": -9, "p": -12}
_LARGE = {"M": 6, "G": 9, "T": 12, "P": 15}
# Each unit's base and power of ten. Nobody means a megalitre by the ML that a till prints.
UNITS = {
    prefix + base: (base.replace("L", "l"), power)
    for prefixes, bases in (
        (_SMALL, "s l L mol M rad"),
        (_SMALL | _LARGE, "m g A Ah V VA W Wh J N Nm Pa bar Hz Ω F H T S Sv Gy Bq eV"),
        (_LARGE | {"": 0, "k": 3, "m": -3}, "B b Bps bps bit"),
        ({"": 0, "k": 3}, "t cal Cal"),
    )
    for base in bases.split()
    for prefix, power in prefixes.items()
}
# Nobelium is left out, since "No" is the word far more often.
_ELEMENTS = (
    "A[cglmrstu]|B[aehikr]?|C[adeflmnorsu]?|D[bsy]|E[rsu]|F[elmr]?|G[ade]|H[efgos]?|I[nr]?|Kr?|"
    "L[airuv]|M[cdgnot]|N[abdehip]?|O[gs]?|P[abdmortu]?|R[abefghnu]|S[bcegimnr]?|T[abcehilms]|"
    "[UVW]|Xe|Yb?|Z[nr]"
)
_CHEMICAL = re.compile(rf"\d*(?:(?:{_ELEMENTS})\d*)+")
_GENOTYPE = re.compile(r"(?i)(?:([a-z])\1)+")
# The B of "12B High St" is part of a house number, and means neither bytes nor bits.
_AFTER_A_NUMBER = re.compile(r"(?<=\d)(?![Bb] [A-Z]\w\w) ?([^\W\d_]+)")


@lru_cache(4096)
def meaning_of(answer: str) -> object:
    """A key for grouping answers: equal for "Two" and "2.0", or "the cat" and "Cat".

    It ignores letter case and currencies. To compare two answers, use `same_answer`.
    """
    text, terms = plainly(answer), terms_of(answer)
    if members := re.fullmatch(r"\{([^{}()]*,[^{}()]*)\}", text):
        return frozenset(map(meaning_of, members[1].split(",")))
    for number in map(number_in, (answer, " ".join(terms))):
        if number is not None:
            return number
    if days := days_in(answer):
        return days[0]
    if (clock := clock_time(text)) is not None:
        return clock
    # Spaces between words are dropped, since OCR loses them.
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(terms)) or answer


def plainly(answer: str) -> str:
    """With one spelling for each symbol, and without a final stop or quotation marks."""
    text = without_latex(answer)
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    text = re.sub(r"(?<=\w)\*\*(?=[\w(])", "^", unicodedata.normalize("NFKC", text))
    for written, symbol in _SYMBOLS.items():
        text = text.replace(written, symbol)
    text = re.sub(r"([√^])[({](-?[\d.]+|\w)[)}]", r"\1\2", " ".join(text.split()))
    text = re.sub(r"(?<![\w.])\.(?=\d)", "0.", text).removesuffix(".")
    return re.sub(r"^([\"'`]|\*\*)(.+)\1$", r"\2", text)


def terms_of(answer: str) -> list[str]:
    """Its numbers, words and symbols, in lower case. Punctuation counts only in a formula."""
    text = re.sub(r"(?<=\w)\*(?=[^\W\d]|\()", "", plainly(answer))
    # The comma of an interval or a point is no decimal mark. Its brackets are compared apart.
    if re.fullmatch(r"[(\[][^()\[\]]*,[^()\[\]]*[)\]]", text):
        text = text[1:-1].replace(",", ", ")
    is_formula, terms = is_a_formula(text), []
    if not is_formula:
        text = re.sub(r"(?i)^(?:an?|the) (?=\w)", "", text)
    for found in _TERM.finditer(text := text.casefold()):
        term, category = found[0], unicodedata.category(found[0][-1])
        is_punctuation = category[0] in "PC" and not (is_formula or _is_a_sign(text, found.start()))
        if category != "Sc" and not is_punctuation:
            terms.append(DIGITS_OF_WORD.get(term, term))
    return terms


def is_a_formula(text: str) -> bool:
    """It has an operator, or else a sign of algebra and no words."""
    return bool(_OPERATOR.search(text) or (_ALGEBRA.search(text) and not _LONG_WORD.search(text)))


def _is_a_sign(text: str, place: int) -> bool:
    """A mark that has a meaning in prose too: a per cent, a slash, feet, a sharp or a minus."""
    before, mark, after = text[:place], text[place], text[place + 1 : place + 2]
    if mark == "-":  # as in "-x", or in the grade "B-"
        is_a_grade = not after and re.search(r"(?<![a-z])[a-z]{1,3}$", before)
        return bool(is_a_grade) or (after.isalpha() and before[-1:] in " ")
    if mark == "#":  # as in C#
        return before[-1:].isalpha() and not after.isdigit()
    return mark in "%‰/" or (mark in "'\"\u2032" and before[-1:].isdigit() and not after.isalpha())


def number_in(answer: str) -> Decimal | None:
    """If all of it is one amount, angle or fraction, such as 2 1/2."""
    if (amount := amount_in(answer)) is not None:
        return amount
    text = re.sub(r" ?°$", "", plainly(answer))
    if fraction := _FRACTION.fullmatch(text):
        sign, whole, above, below = fraction.groups("0")
        return (int(whole) * int(below) + int(above)) / Decimal(f"{sign}{below}")
    return amount_in(text)


def clock_time(text: str) -> time | None:
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds = (int(each or 0) for each in clock.groups()[:3])
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4] in "pP")
    return time(hours, minutes, seconds) if hours < 24 else None


def units_in(text: str) -> list[str]:
    return [each for each in _AFTER_A_NUMBER.findall(text) or [text] if each in UNITS]


def cased_symbols(text: str) -> tuple[list[str], ...]:
    """Each kind in its order. The CO of "ACME CO" is none, since all that name is in capitals."""
    words = [each for each in re.findall(r"[^\W_]+", text) if each != "and"]  # it may have been &
    is_case_chosen = any(map(str.islower, words)) or all(map(_CHEMICAL.fullmatch, words))
    return (
        units_in(text) if text[1:] else [],  # a letter by itself is more often an option
        re.findall(r"(?<![^\W\d])[^\W\d_](?![^\W\d])", text) if is_a_formula(text) else [],
        [each for each in words if is_case_chosen and _CHEMICAL.fullmatch(each)],
        [text] if _GENOTYPE.fullmatch(text) else [],
    )


def quantity_in(text: str) -> tuple[Decimal, str] | None:
    """In its base unit, if all of the text is a number with a unit such as mA or km."""
    parts = re.fullmatch(r"(.*\d) ?([^\W\d_]+)", text)
    if not parts or parts[2] not in UNITS or (number := number_in(parts[1])) is None:
        return None
    base, power = UNITS[parts[2]]
    return number.scaleb(power), base
