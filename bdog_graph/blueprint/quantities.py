"""Arithmetic in decimals that keeps track of what may have been rounded."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal

_ZERO = Decimal(0)
_NOISE = 1e-15  # what floats give where the true result is 0
_LARGEST_COUNT = 1000  # a smaller whole number is taken to be exact, and a larger one as rounded


@dataclass(frozen=True)
class Quantity:
    """A number with a tolerance, so that a sum of rounded figures can equal a printed total."""

    value: Decimal
    slack: Decimal = _ZERO  # how far the rounding of its terms may have moved it
    half_step: Decimal = _ZERO  # half of its last digit, if it is a value as it was printed
    is_scaled: bool = False  # whether it is a product or a quotient, which a document has to round

    @classmethod
    def printed(cls, value: Decimal, *, may_be_rounded: bool = False) -> Quantity:
        half_step = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
        is_a_count = half_step > Decimal("0.1") and abs(value) < _LARGEST_COUNT
        return cls(value, half_step if may_be_rounded and not is_a_count else _ZERO, half_step)

    def __add__(self, other: Quantity) -> Quantity:
        is_scaled = self.is_scaled or other.is_scaled
        return Quantity(self.value + other.value, self.slack + other.slack, is_scaled=is_scaled)

    def __neg__(self) -> Quantity:
        return replace(self, value=-self.value)

    def __abs__(self) -> Quantity:
        return replace(self, value=abs(self.value))

    def __sub__(self, other: Quantity) -> Quantity:
        return self + -other

    def __mul__(self, other: Quantity) -> Quantity:
        slack = abs(self.value) * other.factor_slack + abs(other.value) * self.factor_slack
        return Quantity(self.value * other.value, slack, is_scaled=True)

    def __truediv__(self, other: Quantity) -> Quantity:
        value = self.value / other.value
        slack = (self.factor_slack + abs(value) * other.factor_slack) / abs(other.value)
        return Quantity(value, slack, is_scaled=True)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __str__(self) -> str:
        is_long = int(self.value.as_tuple().exponent) < -6
        return f"{self.value:.6f}".rstrip("0").rstrip(".") if is_long else f"{self.value:f}"

    def rounded(self, places: int) -> Quantity:
        return Quantity(self.value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP), self.slack)

    def equals(self, other: Quantity) -> bool:
        gap = abs(self.value - other.value)
        pairs = ((self, other), (other, self))
        return (
            not gap
            or gap < self.slack + other.slack
            or any(
                worked.is_scaled and gap <= shown.half_step + worked.slack
                for shown, worked in pairs
            )
        )

    @property
    def factor_slack(self) -> Decimal:
        """A quantity of 2.00 or a rate of 19.0 is meant exactly."""
        return _ZERO if self.value == self.value.to_integral_value() else self.slack


def through(function: Callable[..., float], *terms: Quantity) -> Quantity:
    """A function of `math`, to 12 digits, so that sin(30 degrees) is exactly 0.5."""
    values = [float(each.value) for each in terms]
    result = function(*values)
    moved = function(*(float(each.value + each.factor_slack) for each in terms)) - result
    value = Decimal(f"{result:.12g}") if abs(result) > _NOISE else _ZERO
    return Quantity(value, Decimal(f"{abs(moved):.3g}"), is_scaled=True)


def power(base: Quantity, exponent: Quantity) -> Quantity:
    """A whole exponent keeps every digit."""
    if exponent.value != exponent.value.to_integral_value():
        return through(math.pow, base, exponent)
    value = base.value**exponent.value
    slack = abs((abs(base.value) + base.factor_slack) ** exponent.value - abs(value))
    return Quantity(value, slack, is_scaled=True)
