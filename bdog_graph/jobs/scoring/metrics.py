"""How much credit a free-text answer gets against the accepted ones, from 0 to 1."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal

from rapidfuzz.distance import Levenshtein

from bdog_graph.base.values.agreement import (
    is_a_formula,
    letters_and_digits,
    meaning_of,
    number_in,
    plainly,
    same_answer,
    terms_of,
    value_within,
)
from bdog_graph.base.values.amounts import amount_in, amount_that_is

Metric = Literal["exact", "relaxed", "anls", "vqa", "printed"]
_TOLERANCE = 0.05


def credit_for_text(answer: str, golds: Sequence[str], metric: Metric) -> float:
    if metric == "vqa":
        return _vqa(answer, golds)
    return float(max(_AGAINST_ONE[metric](answer, gold) for gold in golds))


def _exact(answer: str, gold: str) -> bool:
    if terms_of(gold) in (["yes"], ["no"]):  # what follows the first comma or stop only explains it
        answer = re.split(r"[,.;:!]", answer)[0]
    if gold.isdecimal() and number_in(answer) == number_in(gold):  # also with zeros before it
        return True
    return any(same_answer(e, gold, ignore_case=True) for e in (answer, value_within(answer)))


def _printed(answer: str, gold: str) -> bool:
    """Words are compared by their letters and digits. Values and formulas must be the same."""
    ours, theirs = _with_thousands(answer), _with_thousands(gold)
    are_values = not any(isinstance(meaning_of(each), str) for each in (ours, theirs))
    if are_values or any(is_a_formula(plainly(each)) for each in (ours, theirs)):
        return same_answer(ours, theirs, ignore_case=True)
    return (letters_and_digits(ours) or ours) == (letters_and_digits(theirs) or theirs)


def _with_thousands(text: str) -> str:
    """Reads 12.500 as 12500, since twelve and a half would be printed as 12.5 or 12.50."""
    amount = amount_that_is(text)
    is_thousands = amount and amount.unclear_mark == "." and amount.figure.endswith("0")
    return (
        text.replace(amount.figure, amount.figure.replace(".", ""))
        if amount and is_thousands
        else text
    )


def _relaxed(answer: str, gold: str) -> bool:
    """ChartQA's: a number may be 5% off. Its unit, and a percent sign, are not compared."""
    given, wanted = amount_in(value_within(answer)), amount_in(gold)
    if given is None or wanted is None:
        return _exact(answer, gold)
    as_fractions = given / (100 if "%" in answer else 1), wanted / (100 if "%" in gold else 1)
    return any(
        float(abs(ours - theirs)) <= _TOLERANCE * float(abs(theirs)) + 1e-12
        for ours, theirs in ((given, wanted), as_fractions)
    )


def _anls(answer: str, gold: str) -> float:
    """DocVQA's: one less the normalised edit distance, or nothing once that reaches one half."""
    ours, theirs = (" ".join(text.lower().split()) for text in (answer, gold))
    distance = Levenshtein.normalized_distance(ours, theirs)
    return 1 - distance if distance < 0.5 else 0


def _vqa(answer: str, golds: Sequence[str]) -> float:
    """VQA's: a third for each person who gave it, averaged over leaving each person out in turn.

    Fewer than four accepted answers cannot be people's votes, so any of them is then right.
    """
    ours = _without_articles(answer)
    same = [same_answer(ours, _without_articles(gold), ignore_case=True) for gold in golds]
    if len(golds) < 4:
        return float(any(same))
    return fmean(min(1, (sum(same) - left_out) / 3) for left_out in same)


def _without_articles(text: str) -> str:
    return text if is_a_formula(text) else re.sub(r"(?i)\b(?:an?|the) (?=\w)", "", text)


_AGAINST_ONE: dict[Metric, Callable[[str, str], float]] = {
    "exact": _exact,
    "relaxed": _relaxed,
    "anls": _anls,
    "printed": lambda answer, gold: _printed(value_within(answer), gold) or _printed(answer, gold),
}
