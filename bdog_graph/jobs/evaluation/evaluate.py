"""One evaluation from start to finish."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bdog_graph.base.files import storage_errors
from bdog_graph.base.settings import models_named
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.plan import Plan
from bdog_graph.jobs.evaluation.remote import Remote
from bdog_graph.jobs.evaluation.run import Evaluation
from bdog_graph.jobs.evaluation.scores import Score
from bdog_graph.jobs.runner import Tally
from bdog_graph.models.budget import Meter
from bdog_graph.models.gateway import Gateway
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.locks import claim
from bdog_graph.storage.remote import open_remote


@dataclass(frozen=True)
class Finished:
    scores: dict[str, Score]
    stopped_by: BdogError | None


async def evaluate(
    plan: Plan,
    out: Path,
    meter: Meter,
    at_once: int,
    report: Callable[[Tally], None],
    server: str | None,
    targets: Sequence[float],
) -> Finished:
    folder = Folder(out)
    with claim(out, "evaluation"):
        with storage_errors(out):
            folder.begin(plan.manifest)
        evaluation = Evaluation(plan, folder, meter, report)
        if evaluation.has_work and server:
            async with open_remote(server) as remote:
                await evaluation.run(Remote(remote, folder, meter).answer, at_once)
        elif evaluation.has_work:
            gateway = Gateway(meter=meter)
            await gateway.prepare({m for s in plan.methods.values() for m in models_named(s)})
            is_asked = any(each.precedents for each in plan.methods.values())
            async with open_debates(gateway, out, is_asked, **plan.overrides) as debates:
                await evaluation.run(debates.answer, at_once)
        scores = folder.scores(targets)
        folder.write("scores.json", json.dumps({"methods": scores}, indent=1))
    return Finished(scores, evaluation.tally.stopped_by)
