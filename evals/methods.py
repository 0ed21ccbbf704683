"""Every method on the first questions of some data sets, on the default embedded model.

The runs are kept in the given folder, and go on if this is run again. Only ids and outcomes are
written to results/.
"""

import argparse
import csv
from pathlib import Path

from bdog_graph.evaluation.folder import Folder
from bdog_graph.evaluation.scores import score_methods
from bdog_graph.methods.registry import METHODS
from evals.measuring import RESULTS, keep, measure
from tests.support import BDOG, clean_environment

KEPT = (
    *(
        "questions",
        "accuracy",
        "interval",
        "unanswered",
        "against_direct",
        "stop_reasons",
        "by_round",
    ),
    *(f"{cost}_per_question" for cost in ("calls", "tokens", "seconds")),
)


def run(dataset, out, limit):
    command = [*BDOG, "eval", dataset, "--out", out, "--limit", limit, "--seed", 0]
    command += ["--concurrency", 16, *(part for name in METHODS for part in ("--method", name))]
    measure(command, clean_environment())
    return Folder(out)


def write_outcomes(path, pooled):
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "method", "answer", "correct", "rounds", "tokens"])
        for each in (each for outcomes in pooled.values() for each in outcomes):
            tokens = each.usage.input_tokens + each.usage.output_tokens
            writer.writerow(
                [each.id, each.method, each.answer, int(each.correct), len(each.rounds), tokens]
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--limit", type=int, default=30)
    options = parser.parse_args()
    pooled, accuracies = {name: [] for name in METHODS}, {}
    for dataset in options.datasets:
        name = f"{dataset.stem}-{dataset.parent.name}"
        folder = run(dataset, options.runs / name, options.limit)
        accuracies[name] = {method: score["accuracy"] for method, score in folder.scores().items()}
        for method, outcomes in folder.by_method().items():
            pooled[method] += [
                each.model_copy(update={"id": f"{name}/{each.id}"}) for each in outcomes
            ]
    scores = score_methods(pooled, whole=False)
    keep(
        "methods",
        {
            "prompts_hash": folder.manifest().methods["bdog"]["files"]["prompts"],
            "accuracy_by_data_set": accuracies,
            "pooled": {method: {k: score[k] for k in KEPT} for method, score in scores.items()},
        },
    )
    write_outcomes(RESULTS / "methods.csv", pooled)
