"""How many random checks show that a field of a sheet is as accurate as promised.

Rows are checked in one random order, and each error that is found is corrected. For each number of
errors found, there is a number of checks after which too many errors are unlikely to be left. Those
numbers share one risk of 5% between them, so the result may be looked at as often as one likes.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import count, islice

from pydantic import BaseModel

RISK = 0.05
_SHARE_OF_RISK = 0.8  # each number of errors uses this much of the risk that is left


class FieldPromise(BaseModel):
    """How far one field's checks have got."""

    unchecked: int  # when the draw began. All others have been decided by a person, or wait for one
    checked: int
    errors: int
    needed: int  # further checks, if none of them finds an error
    expected: int  # the same, if errors go on at the rate so far


def errors_allowed(accuracy: float, rows: int) -> int:
    return math.floor((1 - Decimal(str(accuracy))) * rows)


def standing_of(were_right: Sequence[bool], unchecked: int, allowed: int) -> FieldPromise:
    """`were_right` is for the first of the `unchecked` answers, in the order of the draw."""
    checked, errors = len(were_right), were_right.count(False)
    later = islice(enumerate(_checks_needed(unchecked, allowed)), errors, None)
    _, least = next(later)
    expected, found = least, errors
    while (
        checked < expected < unchecked and math.floor(errors / max(checked, 1) * expected) > found
    ):
        found, expected = next(later)
    return FieldPromise(
        unchecked=unchecked,
        checked=checked,
        errors=errors,
        needed=max(least - checked, 0),
        expected=max(expected - checked, 0),
    )


def _checks_needed(unchecked: int, allowed: int) -> Iterator[int]:
    """Yield the checks that are needed if no error is found, if one is, and so on."""
    from scipy.stats import hypergeom

    earlier: list[int] = []
    for found in count():
        # If there are this many, the promise is broken by stopping now or with any fewer found.
        errors, least = allowed + found + 1, earlier[-1] if earlier else 0
        if errors <= unchecked and least < unchecked:
            spent = hypergeom.pmf(range(found), unchecked, errors, earlier).sum()
            left = _SHARE_OF_RISK * (RISK - spent)
            least += bisect_left(
                range(least, unchecked),
                True,
                key=lambda n: hypergeom.cdf(found, unchecked, errors, n) <= left,
            )
        earlier.append(least)
        yield least
