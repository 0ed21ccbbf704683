"""Running many debates at once, with no more of them in memory than are running."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from bdog_graph.base.background import collecting_seldom
from bdog_graph.base.result import Failure, Result, Status
from bdog_graph.errors import BdogError
from bdog_graph.models.budget import Meter
from bdog_graph.models.failures import FATAL, TRANSIENT
from bdog_graph.storage.task import Task

T = TypeVar("T")
Answerer = Callable[[Task], Awaitable[Result]]  # starts a task, or goes on with it
_OUTAGE = 25  # questions in a row that got no reply


@dataclass
class Tally:
    """A run's progress and cost."""

    total: int
    meter: Meter
    statuses: Counter[str] = field(default_factory=Counter)  # of the debates that have ended
    stopped_by: BdogError | None = None

    def remarks(self) -> list[str]:
        """The counts of debates that are not done, for a progress bar."""
        return [f"{count:,} {name}" for name, count in self.statuses.items() if name != "done"]


class Attempt(NamedTuple):
    status: Status  # `unfinished` if it failed through no fault of its own, and is left to do
    result: Result | None  # None if no debate could be run
    error: Failure | None
    seconds: float  # its share of the run's clock time


async def run_tasks(
    tasks: Iterator[tuple[T, Task]],
    answer: Answerer,
    record: Callable[[T, Attempt], None],
    tally: Tally,
    at_once: int,
) -> None:
    """Answer each task, and call `record` with the value that it came with. The run stops at an
    error that the other tasks would meet too, such as a bad key or a spent budget."""
    clock, silent = _SharedClock(), 0

    async def attempt(task: Task) -> Attempt:
        nonlocal silent
        result, share = None, clock.start()
        try:
            result = await answer(task)
            error = result.error
            silent = silent + 1 if error and error.kind == TRANSIENT else 0
            stops = error is not None and (error.kind in (*FATAL, "budget") or silent >= _OUTAGE)
        except BdogError as raised:  # not a model's failure, but a file's, the disk's or a server's
            error = Failure(kind=raised.kind, message=raised.message)
            stops = error.kind not in ("input", "image", "busy")
        if error and stops:
            tally.stopped_by = tally.stopped_by or BdogError(error.message, error.kind)
        is_left = stops or (error and error.kind == "busy")
        status = "unfinished" if is_left else result.status if result else "failed"
        return Attempt(status, result, error, clock.stop(share))

    async def worker() -> None:
        while not tally.stopped_by and (job := next(tasks, None)):
            ended = await attempt(job[1])
            if ended.status != "unfinished":
                tally.statuses[ended.status] += 1
            record(job[0], ended)

    try:
        with collecting_seldom():
            async with asyncio.TaskGroup() as group:
                for _ in range(at_once):
                    group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


class _SharedClock:
    """Splits each moment evenly among the jobs running in it, so shares add up to the real time."""

    def __init__(self) -> None:
        self._running = 0
        self._share = 0.0
        self._last = time.monotonic()

    def start(self) -> float:
        return self._advance(1)

    def stop(self, started: float) -> float:
        return self._advance(-1) - started

    def _advance(self, more_running: int) -> float:
        now = time.monotonic()
        self._share += (now - self._last) / max(self._running, 1)
        self._last, self._running = now, self._running + more_running
        return self._share
