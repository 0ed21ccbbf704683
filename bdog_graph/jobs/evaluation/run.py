"""Running an evaluation: every question goes to every method, and each outcome is saved."""

import json
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from bdog_graph.base.files import storage_errors
from bdog_graph.base.result import Result, Usage, total_usage
from bdog_graph.base.settings import has_graph
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.outcome import OWN, Outcome, outcome_of
from bdog_graph.jobs.evaluation.plan import Plan
from bdog_graph.jobs.evaluation.rows import Row
from bdog_graph.jobs.evaluation.scores import Score
from bdog_graph.jobs.runner import Answerer, Attempt, Tally, run_tasks
from bdog_graph.models.budget import Meter
from bdog_graph.models.gateway import Gateway
from bdog_graph.models.profiles import questions_at_once
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.locks import claim
from bdog_graph.storage.remote import RemoteDebates, open_remote
from bdog_graph.storage.task import Task

_Job = tuple[Row, str, str | None]  # a row, its method's label, and its blueprint's source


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
        self._done: set[tuple[str, str]] = set()  # by method and id
        self._earlier_seconds: dict[tuple[str, str], float] = {}

    async def run(
        self, concurrency: int | None, server: str | None, targets: Sequence[float]
    ) -> dict[str, Score]:
        """Does what the folder still lacks, and scores it. `tally` tells if it stopped early."""
        plan, folder = self._plan, self._folder
        at_once = concurrency or questions_at_once(plan.models)
        with claim(folder.path, "evaluation"):
            with storage_errors(folder.path):
                folder.begin(plan.manifest)
            self._count_earlier_work()
            if len(self._done) < self.tally.total:
                async with self._answerer(server) as answer:
                    self._report(self.tally)
                    await run_tasks(self._tasks(), answer, self._record, self.tally, at_once)
            scores = folder.scores(targets)
            folder.write("scores.json", json.dumps({"methods": scores}, indent=1))
        return scores

    @asynccontextmanager
    async def _answerer(self, server: str | None) -> AsyncIterator[Answerer]:
        plan, folder, meter = self._plan, self._folder, self.tally.meter
        if server:
            async with open_remote(server) as remote:
                yield Remote(remote, folder, meter).answer
        else:
            gateway = Gateway(meter=meter)
            await gateway.prepare(set(plan.models))
            precedents = any(each.precedents for each in plan.methods.values())
            async with open_debates(gateway, folder.path, precedents, **plan.overrides) as debates:
                yield debates.answer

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
                task = Task(name, row.question, settings, graph, sources=images)
                yield (row, label, source), task

    def _record(self, job: _Job, attempt: Attempt) -> None:
        row, label, source = job
        seconds = attempt.seconds + self._earlier_seconds.get((label, row.id), 0)
        metric, source = self._plan.manifest.metric, source if attempt.result else None
        outcome = outcome_of(row, label, attempt._replace(seconds=seconds), metric, source)
        self._folder.append(outcome)
        if outcome.status != "unfinished":  # which is not scored as wrong
            self._count(outcome)
        self._report(self.tally)

    def _count(self, outcome: Outcome) -> None:
        for each in (outcome, *outcome.others):
            self.tally.ended[each.method] += 1
            self.tally.right[each.method] += each.correct


class Remote:
    """Asks a server. Each question has a fixed thread there, so a rerun finds what is done."""

    def __init__(self, debates: RemoteDebates, folder: Folder, meter: Meter) -> None:
        self._debates = debates
        self._folder = folder
        self._meter = meter
        self._run = folder.manifest().id
        self._served = folder.path / "server.json"

    async def answer(self, task: Task) -> Result:
        self._meter.check()
        thread = str(uuid.uuid5(self._run, task.id))
        # Unless the user named tools, the server uses those that it has.
        unset = {"tools"} - task.settings.model_fields_set
        context = task.settings.model_dump(exclude_none=True, exclude=unset)
        result = await self._debates.run(thread, task, context)
        self._require_same_server(result, task)
        # The calls of an earlier, failed run were counted when the evaluation began.
        earlier = self._folder.remote_result(task.id)
        self._meter.add(total_usage(result.calls[len(earlier.calls) if earlier else 0 :]))
        self._folder.keep_remote_result(task.id, result)
        return result

    def _require_same_server(self, result: Result, task: Task) -> None:
        """The default model and the prompts are the operator's, and could change between runs."""
        now: dict[str, object] = {"prompts_hash": result.prompts_hash}
        now |= {} if task.settings.model else {"model": result.settings.model}
        known = json.loads(self._served.read_bytes()) if self._served.exists() else {}
        if any(known.get(name, value) != value for name, value in now.items()):
            raise BdogError("The server's model or prompts have changed. Use a new --out folder.")
        if now.keys() - known.keys():
            self._folder.write(self._served.name, json.dumps(known | now))
