"""One number as it is printed, and what it can mean."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal

from bdog_graph.question.conventions import (
    Conventions,
)
from bdog_graph.question.locales import (
    decimal_mark_of,
    decimals_of,
    homes_of,
    units_named,
)

GROUPED = re.compile(
    r"[1-9]\d{0,2}(?:(\D)\d{3}(?:\1\d{3})*)|[1-9]\d?(?:,\d\d)+,\d{3}"
)  # a whole number
TWO_WAYS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # its mark may be either


@dataclass(frozen=True)
class Amount:
    """Its text is `line[start:end]`."""

    start: int
    end: int
    figure: str  # its digits and separators
    size: Decimal  # of the figure. If that reads two ways, it is the one with decimals
    signs: tuple[int, ...] = (1,)  # what the sign may be, the likelier first
    scales: tuple[int, ...] = (0,)  # and the power of ten
    currencies: frozenset[str] = frozenset()
    currency_sign: str = ""
    unit: str = ""
    raised: str = ""  # digits after it, which may be a footnote's mark, cents or a power
    is_bracketed: bool = False

    @property
    def unclear_mark(self) -> str:
        """The "." or "," of a figure such as 1.250."""
        two_ways = TWO_WAYS.fullmatch(self.figure)
        return two_ways[1] if two_ways else ""

    @property
    def decimal_mark(self) -> str:
        """If its figure shows one beyond doubt."""
        is_whole = self.unclear_mark or GROUPED.fullmatch(self.figure)
        return "" if is_whole else "".join(re.findall(r"\D", self.figure)[-1:])

    @property
    def is_a_measure(self) -> bool:
        return self.unit == "%" or bool(units_named(self.unit))

    @property
    def plain_size(self) -> Decimal:
        """As a program or an English speaker would take the figure."""
        return Decimal(self.figure.replace(",", "")) if self.unclear_mark == "," else self.size

    def meanings(self, conventions: Conventions) -> list[Decimal]:
        """The likeliest first. There is one, unless something is undecided."""
        return self.valued(self.sizes(conventions), conventions)

    def valued(self, sizes: list[Decimal], conventions: Conventions) -> list[Decimal]:
        signs = (-1,) if self.is_bracketed and conventions.brackets_mean_minus else self.signs
        values = (
            sign * (size.scaleb(scale) if scale else size)
            for size in sizes
            for scale in self.scales
            for sign in signs
        )
        return list(dict.fromkeys(values))

    def sizes(self, conventions: Conventions) -> list[Decimal]:
        if self.raised and self.figure.isdigit():
            if self.currencies and len(self.raised) == 2 and self.raised.isdigit():
                return [Decimal(f"{self.figure}.{self.raised}"), self.size]
            if self.size <= 10 and not self.currencies and re.fullmatch(r"-?\d\d?", self.raised):
                return [self.size, self.size ** int(self.raised)] if self.size else [self.size]
        if not (mark := self.unclear_mark):
            return [self.size]
        small, large = self.size, Decimal(self.figure.replace(mark, ""))
        decimals, homes = decimals_of(self.currencies), homes_of(self.currencies)
        is_a_bare_price = not (decimals or self.is_a_measure)
        if self.scales == (0,) and (
            decimals == {0} or (is_a_bare_price and conventions.has_no_cents)
        ):
            return [large]
        is_at_home = [decimal_mark_of(home) == mark for home in homes]
        if mark in conventions.decimal_marks:
            is_foreign = bool(homes) and not any(is_at_home) and not conventions.locale
            return [small, large] if mark in conventions.disputed or is_foreign else [small]
        if mark in conventions.group_marks:
            return [large, small] if mark in conventions.disputed or 3 in decimals else [large]
        if decimals == {3}:
            return [small] if homes and all(is_at_home) else [small, large]
        if homes and not any(is_at_home):
            return [large]
        is_likely_large = mark == "," or self.currencies or self.figure.endswith("000")
        return [large, small] if is_likely_large else [small, large]
