"""The interval and the paired test that every score uses."""

from __future__ import annotations

import math

_Z = 1.959964  # 95%, two-sided


def wilson_interval(right: float, total: int) -> tuple[float, float]:
    if total == 0:
        return 0.0, 1.0
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    spread = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return round(centre - spread, 6) + 0.0, round(centre + spread, 6)


def mcnemar_p(fixed: int, broken: int) -> float:
    """Exact and two-sided: how likely so uneven a split is if neither method is the better."""
    changed = fixed + broken
    tail = sum(math.comb(changed, count) for count in range(min(fixed, broken) + 1))
    return min(1.0, 2 * tail / (1 << changed))
