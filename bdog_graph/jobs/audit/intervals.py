"""95% intervals, built on exact ones. Simpler ones miss too often when nearly all is right."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import exp, hypot, inf, lgamma, log, sqrt

_TAIL = 0.025
_Z = 1.96  # leaves that tail of a normal distribution
_STEPS = 10_000


@dataclass(frozen=True)
class Group:
    size: int
    checked: int
    right: int  # of those checked


def share_of_all(groups: Sequence[Group]) -> tuple[float, float, float]:
    """The share right in further answers like these, and its interval.

    The groups' own margins are squared and added (Zou and Donner, 2008), along with that of how
    many answers fall into each group.
    """
    total = sum(each.size for each in groups)
    parts = [
        (each.size / total, each.right / each.checked, *share_right(each.right, each.checked))
        for each in groups
        if each.size
    ]
    middle = sum(weight * rate for weight, rate, _, _ in parts)
    mix = _Z * sqrt(sum(weight * (rate - middle) ** 2 for weight, rate, _, _ in parts) / total)
    below = hypot(mix, *(weight * (rate - low) for weight, rate, low, _ in parts))
    above = hypot(mix, *(weight * (high - rate) for weight, rate, _, high in parts))
    return middle, max(middle - below, 0), min(middle + above, 1)


@cache
def share_right(right: int, sampled: int) -> tuple[float, float]:
    """Of all answers that come about as the sampled ones did (Clopper and Pearson, 1934)."""

    def chance(count: int, step: int) -> float:
        p = min(max(step / _STEPS, 1e-12), 1 - 1e-12)
        return exp(_ways(sampled, count) + count * log(p) + (sampled - count) * log(1 - p))

    least, most = _plausible(chance, right, sampled, range(_STEPS + 1))
    return least / _STEPS, most / _STEPS


@cache
def number_right(right: int, sampled: int, population: int) -> tuple[int, int]:
    """In the very population that the sample was drawn from."""

    def chance(count: int, total: int) -> float:
        drawn = _ways(total, count) + _ways(population - total, sampled - count)
        return exp(drawn - _ways(population, sampled))

    return _plausible(chance, right, sampled, range(right, population - sampled + right + 1))


def _plausible(
    chance: Callable[[int, int], float], right: int, sampled: int, truths: range
) -> tuple[int, int]:
    """The first and last of `truths` under which `right` lies in neither tail."""

    def is_high_enough(truth: int) -> bool:
        return sum(chance(count, truth) for count in range(right, sampled + 1)) > _TAIL

    def is_too_high(truth: int) -> bool:
        return sum(chance(count, truth) for count in range(right + 1)) <= _TAIL

    first, beyond = (bisect_left(truths, True, key=key) for key in (is_high_enough, is_too_high))
    return truths[first], truths[beyond - 1]


def _ways(n: int, k: int) -> float:
    """The logarithm of n choose k."""
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) if 0 <= k <= n else -inf
