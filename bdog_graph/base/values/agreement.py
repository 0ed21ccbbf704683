"""Whether two answers are the same. Witnesses, debaters, votes, audits and scores all ask here.

Where it cannot tell, it says that they differ. That costs a doubt, and never a wrong answer.
"""

from __future__ import annotations

import re
import string
import unicodedata
from decimal import Decimal

from bdog_graph.base.values.notation import (
    UNITS,
    cased_symbols,
    is_a_formula,
    meaning_of,
    number_in,
    plainly,
    quantity_in,
    terms_of,
    units_in,
)
from bdog_graph.base.values.plain import amount_that_is, gist_of, value_within
from bdog_graph.base.values.reading import read_answer

_CHANGE_THE_MEANING = (
    "no not never non none neither without and or over under above below "
    "minus negative almost half twice dozen squared cubed root pi hundred thousand million billion "
    "trillion lakh crore k m mn bn am pm cent pence"
)
# These do so unless the question has them too.
_QUALIFY_A_NUMBER = "least most than bc bce cr dr fl fluid sq square cu cubic"
_PLACES = {"in", "on", "at", "by", "to", "from"}  # which count only against each other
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


def same_answer(
    first: str, second: str, question: str | None = None, *, ignore_case: bool = False
) -> bool:
    """Given the `question` that both answer freely, either may also put it in more words."""
    ours, theirs = plainly(first), plainly(second)
    if ours == theirs:
        return True
    if _have_other_marks(ours, theirs) or (not ignore_case and _differ_in_case(ours, theirs)):
        return False
    if ours.isdigit() and theirs.isdigit() and "0" in (ours[0], theirs[0]):
        return False  # the code 007 is not 7
    quantities = quantity_in(ours), quantity_in(theirs)
    if quantities[0] and quantities[0] == quantities[1]:
        return True
    units = ({unit.lower() for unit in units_in(each)} for each in (ours, theirs))
    if _are_apart(*units):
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
    ours, theirs = (number_in(value_within(each)) for each in (first, second))
    units = {e.removeprefix(value_within(e)) for e in (first, second)} - {""}
    if ours is None or theirs is None or len(units) > 1:
        return False
    for clause in re.split(r"[?!;(\n]|[.,] ", question.replace("+/-", "±")):
        if _ON_THE_ANSWER.search(clause) and (stated := _TOLERANCE.search(clause)):
            scale = min(abs(ours), abs(theirs)) / 100 if stated[2] or stated[4] else 1
            return abs(ours - theirs) <= Decimal(stated[1] or stated[3]) * scale
    return False


def round_alike(first: str, second: str) -> bool:
    """As 33.3 and 33.33 do. It is for results that were worked out, and not for copied ones."""
    ours, theirs = number_in(first), number_in(second)
    if ours is None or theirs is None or _have_other_marks(first, second):
        return False
    places = min(-int(each.as_tuple().exponent) for each in (ours, theirs))
    return places > 0 and abs(ours - theirs) <= Decimal(5).scaleb(-places - 1)


def _have_other_marks(first: str, second: str) -> bool:
    """Either may lack a currency, a per cent sign or brackets, but they may not differ in them."""
    amounts = [each for each in map(amount_that_is, (first, second)) if each]
    if amounts[1:] and set(amounts[0].signs).isdisjoint(amounts[1].signs):
        return True
    pairs = zip(_marks_in(first), _marks_in(second), strict=True)
    return any(ours and theirs and ours != theirs for ours, theirs in pairs)


def _are_apart(first: set[str], second: set[str]) -> bool:
    return bool(first and second) and first.isdisjoint(second)


def _marks_in(text: str) -> tuple[set[str], str]:
    amount = amount_that_is(text)
    signs = {each for each in text if unicodedata.category(each) == "Sc" or each in "%°"}
    if amount and amount.currency_sign:
        signs = {amount.currency_sign}
    return signs, text[0] + text[-1] if re.fullmatch(r"[(\[].*,.*[)\]]", text) else ""


def _differ_in_case(first: str, second: str) -> bool:
    """Only if both spellings are symbols: CO is not Co, but 5 KG can only be 5 kg."""
    kinds = zip(cased_symbols(first), cased_symbols(second), strict=True)
    return any(
        ours != theirs and str(ours).lower() == str(theirs).lower() for ours, theirs in kinds
    )


def _names_the_option(letter: str, words: str) -> bool:
    """As "Option A, the tall one" does for "A", where the options are drawn in the picture."""
    is_a_label = re.search(r"\([A-Z]\)|(?i:option|choice|answer)|^[A-Z][.:)] ", words)
    if not is_a_label or set(re.findall(r"\b[A-Z]\b", words)) != {letter}:
        return False
    return read_answer(words, string.ascii_uppercase) == letter


def _solves_for(value: str, equation: str) -> bool:
    """As "x = 5" gives "5"."""
    solved = re.fullmatch(r"[^\W\d_]+ ?= ?([^=]+)", equation)
    return solved is not None and same_answer(value, solved[1])


def _only_says_more(first: str, second: str, question: str) -> bool:
    """As "There are three bananas" does to "3", and "a small red cup" to "red cup".

    It may repeat the question's words, and add one of its own that changes no meaning.
    """
    short, long = sorted(map(_telling_terms, (first, second)), key=len)
    rest, asked = iter(long), {each.rstrip("s") for each in gist_of(question)}
    if not (short and all(term in rest for term in short)):
        return False
    added = [each for each in long if each not in short and each not in "%°"]
    own = [each for each in added if each.rstrip("s") not in asked]
    # Asked "Pears or plums?", an answer that names both has chosen the first.
    is_a_choice = all(each.rstrip("s") in asked for each in short)
    symbols = [cased_symbols(each) for each in (first, second)]
    if (
        not all(map(str.isalpha, own))
        or any(len(e) == 1 and e not in UNITS and e.upper() not in UNITS for e in added)
        or any({e, e.rstrip("s")}.intersection(_CHANGE_THE_MEANING.split()) for e in added)
        or (short[0][-1].isdigit() and not set(own).isdisjoint(_QUALIFY_A_NUMBER.split()))
        or _are_apart(*(_PLACES.intersection(terms_of(each)) for each in (first, second)))
        or (is_a_choice and long[0] != short[0])
        or (is_a_formula(first) and is_a_formula(second) and (own or symbols[0] != symbols[1]))
    ):
        return False
    return len(own) <= (len(short) > 1 or not short[0].isalpha())


def _telling_terms(text: str) -> list[str]:
    """Without words such as "the". The units of "2 A" and "5 in" stay, and so does a variable."""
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
