"""The debate against simpler methods on some data sets, on the embedded model, a thread a set.

The runs are kept in the given folder, and go on if this is run again. Only ids and outcomes are
written to results/.
"""

import argparse
import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.scores import score_methods
from evals.measuring import RESULTS, keep, measure
from tests.support import BDOG, clean_environment

ABLATION = "adaptive,debate=false"
METHODS = ["direct", "adaptive", "bdog", ABLATION]
KEPT = (
    *("questions", "accuracy", "interval", "unanswered", "against_direct", "against_first_answer"),
    *("stop_reasons", "by_round", "calibration", "calls_per_question", "tokens_per_question"),
)


def run(dataset, out):
    # The ablation goes last, since it makes only calls that `adaptive` has left in the cache.
    for methods in (METHODS[:-1], METHODS):
        command = [*BDOG, "eval", dataset, "--out", out, "--seed", 0, "--concurrency", 16]
        command += ["--cache", *(part for method in methods for part in ("--method", method))]
        measure(command, clean_environment(OMP_NUM_THREADS="1", BDOG_HOME=str(out.parent / "home")))
    return Folder(out).by_method()


def publish(by_set):
    outcomes = {
        method: [
            each.model_copy(update={"id": f"{name}/{each.id}"})
            for name, by_method in by_set.items()
            for each in by_method[method]
        ]
        for method in METHODS
    }
    figures = {}
    for method, score in score_methods(outcomes, whole=False).items():
        score["calibration"].pop("handing_over")  # the CSV has each confidence
        figures[method] = {field: score[field] for field in KEPT}
        figures[method]["by_data_set"] = {
            name: fmean(each.correct for each in by_method[method])
            for name, by_method in by_set.items()
        }
    keep("debates", figures)
    with (RESULTS / "debates.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "method", "answer", "correct", "confidence", "rounds", "tokens"])
        for each in (each for some in outcomes.values() for each in some):
            confidence = each.confidence and round(each.confidence, 4)
            said = [each.id, each.method, each.answer, int(each.correct), confidence]
            tokens = each.usage.input_tokens + each.usage.output_tokens
            writer.writerow([*said, len(each.rounds), tokens])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("datasets", nargs="+", type=Path)
    options = parser.parse_args()
    sets = {f"{path.stem}-{path.parent.name}": path for path in options.datasets}
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda name: run(sets[name], options.runs / name), sets)
        publish(dict(zip(sets, runs, strict=True)))
