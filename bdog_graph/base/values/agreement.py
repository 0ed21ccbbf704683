"""Whether two answers are the same, once differences of notation are removed.

Witnesses, debaters, votes, audits and scores all use `same_answer`. Where it cannot tell, it says
that the two differ, which may raise a needless doubt but never passes a wrong answer.
"""

import re
import string
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from bdog_graph.base.values.amounts import amount_in, amount_that_is
from bdog_graph.base.values.clocks import clock_time
from bdog_graph.base.values.dates import date_that_is, days_in
from bdog_graph.base.values.locales import normalised
from bdog_graph.base.values.reading import read_answer, without_latex

_CHANGE_THE_MEANING = (
    "no not never non none neither without and or over under above below "
    "minus negative almost half twice dozen squared cubed root pi hundred thousand million billion "
    "trillion lakh crore k m mn bn am pm cent pence"
)
# These change a number's meaning, unless the question has them too.
_QUALIFY_A_NUMBER = "least most than bc bce cr dr fl fluid sq square cu cubic"
_PREPOSITIONS = {"in", "on", "at", "by", "to", "from"}  # they matter only if both answers have one
# A clause that says how exact the answer must be, and not how exact something in the picture is.
_ON_THE_ANSWER = re.compile(
    r"(?i)\b(?:answers?|estimates?|allow\w*|accept\w*|enough|fine|to within|accura\w+ (?:to|of)"
    r"|off by)\b|^\s*(?:within|tolerance|±)"
)
_TOLERANCE = re.compile(
    r"(?i)(?:within|±|off by|(?:tolerance|error|accura\w+)(?: of| to| is|:)?|allow\w*)"
    r"(?: up to| about)? ?±? ?(\d+(?:\.\d+)?) ?(%|per ?cent\b)?"
    r"(?![\d%]|\s*(?:%|per ?cent\b)? of (?!the (?:true|actual|correct|exact|real|right)))"
    r"|(\d+(?:\.\d+)?) ?(%) (?:tolerance|error|off|is allowed)"
)
_ROUGHLY = re.compile(r"(?i)^(?:about|approx(?:imately|\.)?|around|roughly|[~\u2248]) ?")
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
_SMALL = {"": 0, "k": 3, "c": -2, "m": -3, "μ": -6, "n": -9, "p": -12}
_LARGE = {"M": 6, "G": 9, "T": 12, "P": 15}
# Each unit's base and power of ten. Litres take no large prefix, since a till's ML means ml.
_UNITS = {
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
_MEASURE = re.compile(r"(.*\d%?)(?: (?:[a-z][a-z.]*|U\.S\.))(?: [A-Za-z.]+){0,4}")

_WORD_OR_NUMBER = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,]\d+)+|(?<![\w-])-\d+|[^\W_]+")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
# English words that say little by themselves. In any other language, every word counts.
_FILLERS = (
    "a an and are as at be by did do does for from has have how in is it its many much of on or "
    "that the there this to was were what when where which who with"
)
DIGITS_OF_WORD = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
MISREAD = 85  # similarity, of 100, from which two texts may differ only by an OCR error


def same_answer(
    first: str, second: str, question: str | None = None, *, ignore_case: bool = False
) -> bool:
    """With the `question`, one may also be the other in more words, or within its tolerance."""
    ours, theirs = plainly(first), plainly(second)
    if ours == theirs:
        return True
    if _differ_in_marks(ours, theirs) or (not ignore_case and _differ_in_case(ours, theirs)):
        return False
    if ours.isdigit() and theirs.isdigit() and "0" in (ours[0], theirs[0]):
        return False  # the code 007 is not 7
    quantities = _quantity_in(ours), _quantity_in(theirs)
    if quantities[0] and quantities[0] == quantities[1]:
        return True
    units = ({unit.lower() for unit in _units_in(each)} for each in (ours, theirs))
    if _conflict(*units):
        return False
    if meaning_of(first) == meaning_of(second):
        return True
    short, long = sorted((ours, theirs), key=len)
    return question is not None and (
        within_tolerance(ours, theirs, question)
        or _names_the_option(short, long)
        or _solves_for(short, long)
        or _only_says_more(ours, theirs, question)
    )


def within_tolerance(first: str, second: str, question: str) -> bool:
    """Whether two estimates are as near as the question itself says that an answer must be."""
    first, second = (_ROUGHLY.sub("", each) for each in (first, second))
    ours, theirs = (number_in(value_within(each)) for each in (first, second))
    if ours is None or theirs is None or not _measure_the_same(first, second, question):
        return False
    for clause in re.split(r"[?!;(\n]|[.,] ", question.replace("+/-", "±")):
        if _ON_THE_ANSWER.search(clause) and (stated := _TOLERANCE.search(clause)):
            scale = min(abs(ours), abs(theirs)) / 100 if stated[2] or stated[4] else 1
            return abs(ours - theirs) <= Decimal(stated[1] or stated[3]) * scale
    return False


def _measure_the_same(first: str, second: str, question: str) -> bool:
    """Either number may lack the other's unit, but not a word such as "million" or "at most"."""
    units = {each.removeprefix(value_within(each)) for each in (first, second)}
    if len(units - {""}) > 1 or _conflict(_signs_in(first), _signs_in(second)):
        return False
    if ("%" in first) != ("%" in second) and (_units_in(first) or _units_in(second)):
        return False
    if len(units) == 1:
        return True
    added = {each.rstrip("s") for each in terms_of("".join(units)) if each not in _UNITS}
    changing = {each.rstrip("s") for each in f"{_CHANGE_THE_MEANING} {_QUALIFY_A_NUMBER}".split()}
    return changing.isdisjoint(added - _words_asked(question))


def _words_asked(question: str) -> set[str]:
    """In the singular. To ask for an area or a volume is to ask for square or cubic units."""
    asked = {each.rstrip("s") for each in gist_of(question)}
    asked |= {"square", "sq"} if "area" in asked else {"cubic"} if "volume" in asked else set()
    return asked


def round_alike(first: str, second: str) -> bool:
    """Whether one rounds to the other, as 33.33 does to 33.3. It is not for copied values."""
    ours, theirs = number_in(first), number_in(second)
    if ours is None or theirs is None or _differ_in_marks(first, second):
        return False
    places = min(-int(each.as_tuple().exponent) for each in (ours, theirs))
    return places > 0 and abs(ours - theirs) <= Decimal(5).scaleb(-places - 1)


def _differ_in_marks(first: str, second: str) -> bool:
    """Either may lack a currency, a per cent sign or brackets, but they may not differ in them."""
    amounts = [each for each in map(amount_that_is, (first, second)) if each]
    if amounts[1:] and set(amounts[0].signs).isdisjoint(amounts[1].signs):
        return True
    pairs = zip(_marks_in(first), _marks_in(second), strict=True)
    return any(ours and theirs and ours != theirs for ours, theirs in pairs)


def _conflict(first: set[str], second: set[str]) -> bool:
    return bool(first and second) and first.isdisjoint(second)


def _signs_in(text: str) -> set[str]:
    return {each for each in text if unicodedata.category(each) == "Sc" or each in "%°"}


def _marks_in(text: str) -> tuple[set[str], str]:
    amount = amount_that_is(text)
    signs = {amount.currency_sign} if amount and amount.currency_sign else _signs_in(text)
    return signs, text[0] + text[-1] if re.fullmatch(r"[(\[].*,.*[)\]]", text) else ""


def _differ_in_case(first: str, second: str) -> bool:
    """Only if both spellings are symbols: CO is not Co, but 5 KG can only be 5 kg."""
    kinds = zip(_cased_symbols(first), _cased_symbols(second), strict=True)
    return any(
        ours != theirs and str(ours).lower() == str(theirs).lower() for ours, theirs in kinds
    )


def _names_the_option(letter: str, words: str) -> bool:
    """Whether words such as "Option A, the tall one" name that letter, of options in a picture."""
    is_a_label = re.search(r"\([A-Z]\)|(?i:option|choice|answer)|^[A-Z][.:)] ", words)
    if not is_a_label or set(re.findall(r"\b[A-Z]\b", words)) != {letter}:
        return False
    return read_answer(words, string.ascii_uppercase) == letter


def _solves_for(value: str, equation: str) -> bool:
    """Whether an equation such as "x = 5" gives that value."""
    solved = re.fullmatch(r"[^\W\d_]+ ?= ?([^=]+)", equation)
    return solved is not None and same_answer(value, solved[1])


def _only_says_more(first: str, second: str, question: str) -> bool:
    """Whether one is the other in more words, as "There are three bananas" is "3".

    The longer may repeat the question's words, and add one of its own that changes no meaning.
    """
    short, long = sorted(map(_significant_terms, (first, second)), key=len)
    rest, asked = iter(long), _words_asked(question)
    if not (short and all(term in rest for term in short)):
        return False
    added = [each for each in long if each not in short and each not in "%°"]
    own = [each for each in added if each.rstrip("s") not in asked]
    # Asked "Pears or plums?", an answer that names both has chosen the first.
    is_a_choice = all(each.rstrip("s") in asked for each in short)
    symbols = [_cased_symbols(each) for each in (first, second)]
    if (
        not all(map(str.isalpha, own))
        or any(len(e) == 1 and e not in _UNITS and e.upper() not in _UNITS for e in added)
        or any({e, e.rstrip("s")}.intersection(_CHANGE_THE_MEANING.split()) for e in added)
        or (short[0][-1].isdigit() and not set(own).isdisjoint(_QUALIFY_A_NUMBER.split()))
        or _conflict(*(_PREPOSITIONS.intersection(terms_of(each)) for each in (first, second)))
        or (is_a_choice and long[0] != short[0])
        or (is_a_formula(first) and is_a_formula(second) and (own or symbols[0] != symbols[1]))
    ):
        return False
    return len(own) <= (len(short) > 1 or not short[0].isalpha())


def _significant_terms(text: str) -> list[str]:
    """Its terms without fillers such as "the". A variable stays, as does the unit of "5 in"."""
    terms = terms_of(text)
    return [
        each
        for before, each in zip(["", *terms], terms, strict=False)
        if gist_of(each)
        or not each.isalpha()
        or each in ("and", "or")
        or (each in ("a", "in") and before[-1:].isdigit() and each == terms[-1])
        or (each == "a" and is_a_formula(text))
    ]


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
    """The answer with one spelling for each symbol, and no final stop or quotation marks."""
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
    """Whether that punctuation has a meaning in prose too: per cent, slash, feet, sharp, minus."""
    before, mark, after = text[:place], text[place], text[place + 1 : place + 2]
    if mark == "-":  # as in "-x", or in the grade "B-"
        is_a_grade = not after and re.search(r"(?<![a-z])[a-z]{1,3}$", before)
        return bool(is_a_grade) or (after.isalpha() and before[-1:] in " ")
    if mark == "#":  # as in C#
        return before[-1:].isalpha() and not after.isdigit()
    return mark in "%‰/" or (mark in "'\"\u2032" and before[-1:].isdigit() and not after.isalpha())


def number_in(answer: str) -> Decimal | None:
    """The answer's value, if all of it is one amount, angle or fraction, such as 2 1/2."""
    if (amount := amount_in(answer)) is not None:
        return amount
    text = re.sub(r" ?°$", "", plainly(answer))
    if fraction := _FRACTION.fullmatch(text):
        sign, whole, above, below = fraction.groups("0")
        return (int(whole) * int(below) + int(above)) / Decimal(f"{sign}{below}")
    return amount_in(text)


def _units_in(text: str) -> list[str]:
    return [each for each in _AFTER_A_NUMBER.findall(text) or [text] if each in _UNITS]


def _cased_symbols(text: str) -> tuple[list[str], ...]:
    """The symbols in which case matters: units, variables, chemical formulas and genotypes."""
    words = [each for each in re.findall(r"[^\W_]+", text) if each != "and"]  # it may have been &
    # The CO of "ACME CO" is no formula, since the whole name is in capitals.
    is_case_chosen = any(map(str.islower, words)) or all(map(_CHEMICAL.fullmatch, words))
    return (
        _units_in(text) if text[1:] else [],  # a letter by itself is more often an option
        re.findall(r"(?<![^\W\d])[^\W\d_](?![^\W\d])", text) if is_a_formula(text) else [],
        [each for each in words if is_case_chosen and _CHEMICAL.fullmatch(each)],
        [text] if _GENOTYPE.fullmatch(text) else [],
    )


def _quantity_in(text: str) -> tuple[Decimal, str] | None:
    """The value in its base unit, and that unit, of a text such as "5 mA" or "2 km"."""
    parts = re.fullmatch(r"(.*\d) ?([^\W\d_]+)", text)
    if not parts or parts[2] not in _UNITS or (number := number_in(parts[1])) is None:
        return None
    base, power = _UNITS[parts[2]]
    return number.scaleb(power), base


def letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, normalised(text).casefold()))


def plainest(answers: Iterable[str]) -> str:
    """Of several answers that mean the same, the one to report: the shortest without a slash."""
    return min(answers, key=lambda answer: ("/" in answer, len(answer)))


def gist_of(text: str) -> frozenset[str]:
    """The words that carry its meaning, with numbers in digits."""
    words = _WORD_OR_NUMBER.findall(normalised(text).casefold())
    return frozenset(DIGITS_OF_WORD.get(word, word) for word in words).difference(_FILLERS.split())


def value_within(answer: str) -> str:
    """The day in "28 Mar 18 18:32", or the number in "42.5 million euros". Or else all of it."""
    text = answer.strip()
    if day := date_that_is(text):
        return text[day.start : day.end]
    measure = _MEASURE.fullmatch(text)
    return measure[1] if measure and amount_in(measure[1]) is not None else answer
