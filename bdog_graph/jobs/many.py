"""Running many debates at once, with no more of them in memory than are running."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


async def run_many(jobs: Iterator[T], work: Callable[[T], Awaitable[None]], at_once: int) -> None:
    async def worker() -> None:
        for job in jobs:
            await work(job)

    gc.freeze()  # collections would otherwise walk every imported module, again and again
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    finally:
        gc.unfreeze()  # or extension modules report leaks at exit


class SharedClock:
    """Splits each moment evenly among the jobs running in it, so shares add up to the real time."""

    def __init__(self) -> None:
        self._running = 0
        self._share = 0.0
        self._last = time.monotonic()

    @contextmanager
    def running(self) -> Iterator[Callable[[], float]]:
        """Gives a function that tells this job's share so far."""
        start = self._advance()
        self._running += 1
        try:
            yield lambda: self._advance() - start
        finally:
            self._advance()
            self._running -= 1

    def _advance(self) -> float:
        now = time.monotonic()
        self._share += (now - self._last) / max(self._running, 1)
        self._last = now
        return self._share
