"""A rate limit and a budget over all the calls that go through one gateway."""

from __future__ import annotations

from langchain_core.rate_limiters import InMemoryRateLimiter

from bdog_graph.errors import BdogError
from bdog_graph.result import Call, Usage


class Meter:
    def __init__(
        self,
        per_minute: float | None = None,
        tokens: int | None = None,
        dollars: float | None = None,
    ) -> None:
        self._most_tokens = tokens
        self._most_dollars = dollars
        self._limiter = None
        if per_minute:
            self._limiter = InMemoryRateLimiter(
                requests_per_second=per_minute / 60, check_every_n_seconds=0.02
            )
        self._unpriced = False
        self.tokens = 0
        self.dollars = 0.0

    def add(self, spent: Call | Usage) -> None:
        self.tokens += spent.input_tokens + spent.output_tokens
        self.dollars += spent.cost or 0
        self._unpriced |= spent.cost is None and spent.input_tokens > 0

    async def admit(self) -> None:
        """Wait for a turn, and raise if the budget is spent. Calls in flight still finish."""
        self.check()
        if self._limiter:
            await self._limiter.aacquire()
            self.check()

    def check(self) -> None:
        if self._most_tokens is not None and self.tokens >= self._most_tokens:
            raise BdogError(f"The budget of {self._most_tokens:,} tokens is spent.", "budget")
        if self._most_dollars is None:
            return
        if self._unpriced:
            raise BdogError("The model has no list price, so give the budget in tokens.", "setup")
        if self.dollars >= self._most_dollars:
            raise BdogError(f"The budget of ${self._most_dollars:g} is spent.", "budget")
