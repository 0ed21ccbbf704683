"""The progress of many debates: a bar on a terminal, and a line now and then in a log."""

import time

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from bdog_graph.apps.views.text import plain
from bdog_graph.jobs.runner import Tally

_LOG_EVERY = 30  # seconds


class ProgressBar(Progress):
    def __init__(self, console: Console) -> None:
        standing = TextColumn("{task.description}", markup=False)
        super().__init__(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            standing,
            console=console,
            disable=not console.is_terminal,
        )
        self._task = self.add_task("", total=None)
        self._logged = time.monotonic()

    def interrupted(self) -> str:
        self.stop()
        return "Stopped. The same command goes on."

    def __call__(self, tally: Tally) -> None:
        meter = tally.meter
        spent = f"${meter.dollars:.2f}" if meter.dollars else f"{meter.tokens:,} tokens"
        ended, standing = tally.statuses.total(), plain(", ".join([spent, *tally.remarks()])).plain
        self.update(self._task, total=tally.total, completed=ended, description=standing)
        if self.disable and (ended == tally.total or time.monotonic() - self._logged > _LOG_EVERY):
            self._logged = time.monotonic()
            self.console.print(f"{ended}/{tally.total}: {standing}", soft_wrap=True)
