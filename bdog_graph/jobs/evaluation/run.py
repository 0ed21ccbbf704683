"""Putting every question to every method, and saving each outcome as it comes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from bdog_graph.base.result import Usage
from bdog_graph.base.settings import has_graph
from bdog_graph.jobs.evaluation.blueprints import OWN
from bdog_graph.jobs.evaluation.datasets.rows import Row
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.outcome import Outcome, outcome_of
from bdog_graph.jobs.evaluation.plan import Plan
from bdog_graph.jobs.runner import Answerer, Attempt, Tally, run_tasks
from bdog_graph.models.budget import Meter
from bdog_graph.storage.task import Task

_Job = tuple[Row, str, str | None]  # with its method's label, and where its blueprint is from


@dataclass
class ScoredTally(Tally):
    ended: Counter[str] = field(default_factory=Counter)  # answers, by method
    right: Counter[str] = field(default_factory=Counter)

    def remarks(self) -> list[str]:
        accuracies = [f"{name} {self.right[name] / n:.0%}" for name, n in self.ended.items()]
        return accuracies + super().remarks()


def debate_id(label: str, row_id: str) -> str:
    return f"{label}/{row_id}"


class Evaluation:
    def __init__(
        self, plan: Plan, folder: Folder, meter: Meter, report: Callable[[Tally], None]
    ) -> None:
        self._plan = plan
        self._folder = folder
        self._report = report
        self.tally = ScoredTally(plan.manifest.questions * len(plan.methods), meter)
        self._done: set[tuple[str, str]] = set()
        self._earlier_seconds: dict[tuple[str, str], float] = {}
        self._count_earlier_work()

    @property
    def has_work(self) -> bool:
        return len(self._done) < self.tally.total

    async def run(self, answer: Answerer, at_once: int) -> None:
        self._report(self.tally)
        await run_tasks(self._tasks(), answer, self._record, self.tally, at_once)

    def _count_earlier_work(self) -> None:
        spent: dict[tuple[str, str], Usage] = {}
        for outcome in self._folder.outcomes():
            key = (outcome.method, outcome.id)
            spent[key] = outcome.usage
            if outcome.status != "done":
                self._earlier_seconds[key] = outcome.seconds or 0
            elif outcome.id in self._plan.manifest.rows and outcome.method in self._plan.methods:
                self._done.add(key)
                self.tally.statuses[outcome.status] += 1
                self._count(outcome)
        for usage in spent.values():
            self.tally.meter.add(usage)

    def _tasks(self) -> Iterator[tuple[_Job, Task]]:
        """Question by question, so that methods cover the same rows and share an encoded image."""
        dataset, graphs = self._plan.dataset, self._plan.blueprints
        for row in dataset.rows():
            for label, settings in self._plan.methods.items():
                if (label, row.id) in self._done:
                    continue
                graph, source = None, None
                if has_graph(settings.method):
                    graph, source = graphs.for_row(row) if graphs else (None, OWN)
                name, images = debate_id(label, row.id), dataset.images(row)
                yield (
                    (row, label, source),
                    Task(name, row.question, settings, graph, sources=images),
                )

    def _record(self, job: _Job, attempt: Attempt) -> None:
        row, label, source = job
        seconds = attempt.seconds + self._earlier_seconds.get((label, row.id), 0)
        metric, source = self._plan.manifest.metric, source if attempt.result else None
        outcome = outcome_of(
            row, label, attempt._replace(seconds=seconds), metric, blueprint_source=source
        )
        self._folder.append(outcome)
        if outcome.status != "unfinished":  # which is not scored as wrong
            self._count(outcome)
        self._report(self.tally)

    def _count(self, outcome: Outcome) -> None:
        for each in (outcome, *outcome.others):
            self.tally.ended[each.method] += 1
            self.tally.right[each.method] += each.correct
