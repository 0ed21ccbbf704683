"""Several runs side by side, each method paired with the first on the questions they share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.scores import BASELINE, Score, paired


def compare(paths: Sequence[Path]) -> list[Score]:
    """A SCORE for each run and method. The reference is that method in the first run that has it;
    for the first run itself, `direct`."""
    folders = [Folder(path) for path in paths]
    manifests = [folder.manifest() for folder in folders]
    outcomes = [folder.by_method() for folder in folders]
    commons = [
        {"data": each.dataset, **next(iter(each.methods.values()))["common"]} for each in manifests
    ]
    differing = [
        name for name in commons[0] if any(c.get(name) != commons[0][name] for c in commons)
    ]
    table = []
    for run, folder in enumerate(folders):
        for method, score in folder.scores().items():
            first = next(index for index, found in enumerate(outcomes) if method in found)
            other, name = (first, method) if first != run else (0, _first_method(list(outcomes[0])))
            # Equal ids in different data are not the same question.
            ours, theirs = manifests[run].rows, manifests[other].rows
            same = [each for each in outcomes[run][method] if ours[each.id] == theirs.get(each.id)]
            versus = None
            if same and (other, name) != (run, method):
                versus = paired(same, outcomes[other][name]) | {
                    "reference": f"{paths[other]} {name}"
                }
            settings = ", ".join(f"{name}={commons[run].get(name)}" for name in differing)
            described = {"run": str(paths[run]), "method": method, "settings": settings}
            table.append({**described, **score, "against": versus})
    return table


def _first_method(methods: list[str]) -> str:
    return BASELINE if BASELINE in methods else methods[0]
