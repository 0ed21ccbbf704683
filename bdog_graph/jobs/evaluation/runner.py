"""Putting every question to every method, and saving each outcome as it comes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.blueprints import OWN
from bdog_graph.jobs.evaluation.datasets.rows import Row
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.outcome import Outcome, judge, outcome_of
from bdog_graph.jobs.evaluation.plan import Plan
from bdog_graph.jobs.many import SharedClock, run_many
from bdog_graph.jobs.tally import Tally
from bdog_graph.methods import has_graph
from bdog_graph.models.meter import Meter
from bdog_graph.question.loading import load_all
from bdog_graph.result import Result, Usage
from bdog_graph.storage.task import Task

# Answers a task, going on with it if it was begun before.
Answerer = Callable[[Task], Awaitable[Result]]


@dataclass
class ScoredTally(Tally):
    ended: Counter[str] = field(default_factory=Counter)  # by method
    right: Counter[str] = field(default_factory=Counter)

    def remarks(self) -> list[str]:
        accuracies = [f"{name} {self.right[name] / n:.0%}" for name, n in self.ended.items()]
        return accuracies + super().remarks()


def debate_id(label: str, row_id: str) -> str:
    return f"{label}/{row_id}"


class Runner:
    def __init__(
        self, plan: Plan, folder: Folder, meter: Meter, report: Callable[[Tally], None]
    ) -> None:
        self._plan = plan
        self._folder = folder
        self._report = report
        self._clock = SharedClock()
        self.tally = ScoredTally(plan.manifest.questions * len(plan.methods), meter)
        self._done: set[tuple[str, str]] = set()
        self._earlier_seconds: dict[tuple[str, str], float] = {}
        self._count_earlier_work()

    @property
    def has_work(self) -> bool:
        return self.tally.ended.total() < self.tally.total

    async def run(self, answer: Answerer, at_once: int) -> None:
        async def work(job: tuple[Row, str]) -> None:
            with self._clock.running() as share:
                outcome = await self._attempt(*job, answer)
                seconds = share() + self._earlier_seconds.get((outcome.method, outcome.id), 0)
            measured = None if outcome.usage.seconds is None else round(seconds, 3)
            self._record(outcome.model_copy(update={"seconds": measured}))

        self._report(self.tally)
        await run_many(self._jobs(), work, at_once)

    def _count_earlier_work(self) -> None:
        spent: dict[tuple[str, str], Usage] = {}
        for outcome in self._folder.outcomes():
            key = (outcome.method, outcome.id)
            spent[key] = outcome.usage
            if outcome.status != "done":
                self._earlier_seconds[key] = outcome.seconds or 0
            elif outcome.id in self._plan.manifest.rows and outcome.method in self._plan.methods:
                self._done.add(key)
                self._count(outcome)
        for usage in spent.values():
            self.tally.meter.add(usage)

    def _jobs(self) -> Iterator[tuple[Row, str]]:
        """Question by question, so that methods cover the same rows and share an encoded image."""
        for row in self._plan.dataset.rows():
            for label in self._plan.methods:
                if self.tally.stopped_by:
                    return
                if (label, row.id) not in self._done:
                    yield row, label

    async def _attempt(self, row: Row, label: str, answer: Answerer) -> Outcome:
        settings, graphs = self._plan.methods[label], self._plan.blueprints
        try:
            images = self._plan.dataset.images(row)
            pictures = await load_all(images)
        except BdogError as error:
            return outcome_of(
                row, label, "failed", error={"kind": "image", "message": error.message}
            )
        start_from, source = None, None
        if has_graph(settings.method):
            start_from, source = graphs.for_row(row) if graphs else (None, OWN)
        task = Task(
            debate_id(label, row.id), row.question, pictures, settings, start_from, sources=images
        )
        try:
            return judge(row, label, await answer(task), source, self._plan.manifest.metric)
        except BdogError as error:
            # Not a model's failure, which comes as a Result: the disk, a server or a budget.
            self.tally.stop(error)
            return outcome_of(row, label, "unfinished")

    def _record(self, outcome: Outcome) -> None:
        if self.tally.stops_at(outcome.error):
            outcome = outcome.model_copy(update={"status": "unfinished"})  # so not scored as wrong
        self._folder.append(outcome)
        if outcome.status != "unfinished":
            self._count(outcome)
        self._report(self.tally)

    def _count(self, outcome: Outcome) -> None:
        self.tally.ended[outcome.method] += 1
        self.tally.right[outcome.method] += outcome.correct
        self.tally.statuses[outcome.status] += 1
