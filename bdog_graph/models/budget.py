"""What calls cost, and the limits on them: a budget, a rate, and a provider's tokens a minute."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from langchain_core.rate_limiters import InMemoryRateLimiter

from bdog_graph.base.result import Call, Usage
from bdog_graph.errors import BdogError
from bdog_graph.models.profiles import Served, profile_of_spec

_MINUTE = 60.0
_LARGE = 20_000  # tokens of one call
_LARGE_AT_ONCE = 300_000  # tokens in flight, while the provider has named no limit
_POLL = 0.05
_lines: defaultdict[str, list[object]] = defaultdict(list)  # the calls to each server, in order


def price_of(
    spec: str, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0
) -> float | None:
    """In US dollars. None for a model that is not listed."""
    import genai_prices

    (provider, _, name), profile = spec.partition(":"), profile_of_spec(spec)
    if profile.runs_here:
        return None
    tokens = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
    )
    try:
        price = genai_prices.calc_price(tokens, name, provider_id=profile.price_list or provider)
    except (LookupError, ValueError):
        return None
    return float(price.total_price)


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


class Pace:
    def __init__(self) -> None:
        self.limit: int | None = None  # tokens a minute, once a refusal has named it
        self._free_at = 0.0
        self._in_flight = 0

    @asynccontextmanager
    async def turn(self, tokens: int) -> AsyncIterator[None]:
        """Each call then has the share of a minute that it has of the limit."""
        held = tokens if tokens >= _LARGE else 0
        # One gateway may serve several event loops, and no asyncio.Event can.
        while self._must_wait(held):
            await asyncio.sleep(_POLL)
        if self.limit:
            starts = max(self._free_at, time.monotonic())
            self._free_at = starts + _MINUTE * min(tokens / self.limit, 1)
            await asyncio.sleep(starts - time.monotonic())
        self._in_flight += held
        try:
            yield
        finally:
            self._in_flight -= held

    def _must_wait(self, held: int) -> bool:
        is_crowded = self._in_flight and self._in_flight + held > _LARGE_AT_ONCE
        return bool(held and is_crowded and not self.limit)


@asynccontextmanager
async def turn_at(served: Served | None) -> AsyncIterator[None]:
    """Wait here rather than in a server's own queue, where the wait would count as a timeout."""
    if not (served and served.calls_at_once):
        yield
        return
    line, ticket = _lines[served.address], object()
    line.append(ticket)
    try:
        while line.index(ticket) >= served.calls_at_once:
            await asyncio.sleep(_POLL)
        yield
    finally:
        line.remove(ticket)
