"""Spacing calls to one model by their tokens, so that they do not all meet its limit together."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_MINUTE = 60.0
_LARGE = 20_000  # tokens of one call
_LARGE_AT_ONCE = 300_000  # tokens in flight, while the provider has named no limit
_POLL = 0.05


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
