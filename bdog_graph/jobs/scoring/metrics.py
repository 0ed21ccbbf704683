"""How much credit a free-text answer gets against the accepted ones, from 0 to 1."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal

from rapidfuzz.distance import Levenshtein

from bdog_graph.question.answers import plain_words, without_article
from bdog_graph.question.values import DIGITS_OF_WORD, amount_in, same_as_printed, value_within

Metric = Literal["exact", "relaxed", "anls", "vqa", "printed"]
_NUMBER = re.compile(r"(-?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)(?:/(\d+))?\s*%?")
_TOLERANCE = 0.05


def credit_for_text(answer: str, golds: Sequence[str], metric: Metric) -> float:
    if metric == "vqa":
        return _vqa(answer, golds)
    return float(max(_AGAINST_ONE[metric](answer, gold) for gold in golds))


def _exact(answer: str, gold: str) -> bool:
    if _words(gold) in (["yes"], ["no"]):  # what follows the first comma or stop only explains it
        answer = re.split(r"[,.;:!]", answer)[0]
    numbers = _number(value_within(answer)), _number(gold)
    if numbers[0] is not None and numbers[1] is not None:
        return math.isclose(numbers[0], numbers[1], rel_tol=1e-9)
    return _words(answer) == _words(gold)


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
    same = [_without_articles(answer) == _without_articles(gold) for gold in golds]
    if len(golds) < 4:
        return float(any(same))
    return fmean(min(1, (sum(same) - left_out) / 3) for left_out in same)


def _without_articles(text: str) -> list[str]:
    words = _words(text.replace("'", ""))
    return [word for word in words if word not in ("a", "an", "the")] or words


def _words(text: str) -> list[str]:
    return [DIGITS_OF_WORD.get(word, word) for word in without_article(text).split()] or [text]


def _number(text: str) -> float | None:
    match = _NUMBER.fullmatch(plain_words(text))
    try:
        return float(match[1].replace(",", "")) / int(match[2] or 1) if match else None
    except (ValueError, ZeroDivisionError):
        return None


_AGAINST_ONE: dict[Metric, Callable[[str, str], float]] = {
    "exact": _exact,
    "relaxed": _relaxed,
    "anls": _anls,
    "printed": lambda answer, gold: (
        same_as_printed(value_within(answer), gold) or same_as_printed(answer, gold)
    ),
}
