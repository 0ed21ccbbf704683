"""What a threshold buys: how many answers it hands to a person, and how right the rest are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Judged(NamedTuple):
    confidence: float
    was_right: bool | None  # None if nobody knows
    weight: float = 1  # how many answers it stands for, if it is in a sample


class Cut(NamedTuple):
    threshold: float
    handed_over: float  # the share of answers below it
    checked: int  # how many of the rest have been judged
    accuracy: float | None  # of the rest


def cuts(answers: Sequence[Judged], thresholds: Iterable[float]) -> list[Cut]:
    """The lowest threshold first."""
    below, found = sorted(answers, key=lambda each: each.confidence), []
    checked, weight, right = 0, 0.0, 0.0
    for threshold in sorted(thresholds, reverse=True):
        while below and below[-1].confidence >= threshold:
            if (each := below.pop()).was_right is not None:
                checked, weight = checked + 1, weight + each.weight
                right += each.weight * each.was_right
        handed_over = 1 - (len(answers) - len(below)) / len(answers)
        found.append(Cut(threshold, handed_over, checked, right / weight if weight else None))
    return found[::-1]
