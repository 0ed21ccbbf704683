"""An evaluation's progress: a bar on a terminal, and a line now and then in a log."""

from __future__ import annotations

import time

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from bdog_graph.evaluation.runner import Tally
from bdog_graph.views.terminal import plain

_LOG_EVERY = 30  # seconds


class EvaluationProgress(Progress):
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

    def __call__(self, tally: Tally) -> None:
        parts = [f"{name} {tally.right[name] / count:.0%}" for name, count in tally.ended.items()]
        parts.insert(
            0,
            f"${tally.meter.dollars:.2f}"
            if tally.meter.dollars
            else f"{tally.meter.tokens:,} tokens",
        )
        parts += [f"{tally.failed} failed"] if tally.failed else []
        ended, standing = tally.ended.total(), plain(", ".join(parts)).plain
        self.update(self._task, total=tally.total, completed=ended, description=standing)
        if self.disable and (ended == tally.total or time.monotonic() - self._logged > _LOG_EVERY):
            self._logged = time.monotonic()
            self.console.print(f"{ended}/{tally.total}: {standing}", soft_wrap=True)
