"""95% intervals, the paired test, and how accurate the answers above a threshold are.

SciPy is slow to import, so each function imports it when it is called.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal, NamedTuple

_TAIL = 0.025
_Z = 1.96  # leaves that tail of a normal distribution


class Group(NamedTuple):
    """A stratum of a sample."""

    size: int
    checked: int
    right: int  # of those checked


@cache
def interval(
    right: float, total: int, method: Literal["wilson", "exact"] = "wilson"
) -> tuple[float, float]:
    """The 95% interval of a share. Part credit is rounded so as to widen it.

    Use "exact" where nearly all may be right, since Wilson's interval then misses too often.
    """
    from scipy.stats import binomtest

    if total == 0:
        return 0.0, 1.0
    low = binomtest(math.floor(right), total).proportion_ci(method=method).low
    high = binomtest(math.ceil(right), total).proportion_ci(method=method).high
    return round(float(low), 6), round(float(high), 6)


def mcnemar_p(fixed: int, broken: int) -> float:
    """Exact and two-sided: how likely so uneven a split is if neither method is the better."""
    from scipy.stats import binomtest

    return float(binomtest(fixed, fixed + broken).pvalue) if fixed != broken else 1.0


def share_of_all(groups: Sequence[Group]) -> tuple[float, float, float]:
    """The share right in further answers like these, and its interval.

    The groups' own margins are squared and added (Zou and Donner, 2008), along with that of how
    many answers fall into each group.
    """
    total, rights = sum(each.size for each in groups), sum(each.right for each in groups)
    unchecked = total - sum(each.checked for each in groups)
    if not unchecked:
        return rights / total, *interval(rights, total, "exact")
    parts = [
        (size / total, right / checked, *interval(right, checked, "exact"))
        for size, checked, right in groups
        if size
    ]
    middle = sum(weight * rate for weight, rate, _, _ in parts)
    mix = _Z * math.sqrt(sum(weight * (rate - middle) ** 2 for weight, rate, _, _ in parts) / total)
    below = math.hypot(mix, *(weight * (rate - low) for weight, rate, low, _ in parts))
    above = math.hypot(mix, *(weight * (high - rate) for weight, rate, _, high in parts))
    # No wider than if every unchecked answer were known to be wrong, or known to be right.
    least, most = (
        interval(rights, total, "exact")[0],
        interval(rights + unchecked, total, "exact")[1],
    )
    return middle, max(middle - below, least), min(middle + above, most)


@cache
def number_right(right: int, sampled: int, population: int) -> tuple[int, int]:
    """The 95% interval of how many are right in the finite population that was sampled."""
    from scipy.stats import hypergeom

    if not sampled:
        return 0, population
    truths = range(right, population - sampled + right + 1)
    first = bisect_left(
        truths, True, key=lambda n: hypergeom.sf(right - 1, population, n, sampled) > _TAIL
    )
    beyond = bisect_left(
        truths, True, key=lambda n: hypergeom.cdf(right, population, n, sampled) <= _TAIL
    )
    return truths[first], truths[beyond - 1]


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
    """What each threshold hands to a person, and how right the rest are. The lowest comes first."""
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
