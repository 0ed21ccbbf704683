"""A group of methods on some data sets, on the default embedded model, with one thread a set.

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
# Each group's methods, by how many questions of each set they get. None is all of them.
GROUPS = {
    "debates": {None: ["direct", "adaptive", ABLATION, "bdog"]},
    "baselines": {50: ["direct", "vote", "mad", "cot", "ddcot", "self-correct"]},
}
TIMED = 20  # each method answers these alone; after that, methods share each encoded image
KEPT = (
    *("questions", "accuracy", "interval", "unanswered", "against_direct", "stop_reasons"),
    *(
        "by_round",
        "calibration",
        "against_first_answer",
        "calls_per_question",
        "tokens_per_question",
    ),
)


def methods_given(tiers, count):
    return [
        method
        for size, methods in tiers.items()
        for method in methods
        if size is None or (count is not None and size >= count)
    ]


def run(tiers, dataset, out):
    def evaluate(methods, limit, *flags):
        command = [*BDOG, "eval", dataset, "--out", out, "--seed", 0, "--concurrency", 16, *flags]
        command += [part for method in methods for part in ("--method", method)]
        command += ["--limit", limit] if limit else []
        measure(command, clean_environment(OMP_NUM_THREADS="1", BDOG_HOME=str(out.parent / "home")))

    for method in methods_given(tiers, TIMED):
        evaluate([method], TIMED)
    for size in reversed(tiers):
        methods = methods_given(tiers, size)
        evaluate([each for each in methods if each != ABLATION], size, "--cache")
        if ABLATION in methods:  # it makes only calls that `adaptive` has left in the cache
            evaluate(methods, size, "--cache")
    return Folder(out)


def first(tiers, by_set, count):
    """Each method's outcomes on the first questions of every set, if it was given that many."""
    return {
        method: [
            each.model_copy(update={"id": f"{name}/{each.id}"})
            for name, by_method in by_set.items()
            for each in by_method[method][:count]
        ]
        for method in methods_given(tiers, count)
    }


def tier_figures(tiers, by_set, count):
    """Of a tier's own methods in full, and the accuracy of the others on the same questions."""
    scores, timed = (
        score_methods(first(tiers, by_set, count), whole=False),
        first(tiers, by_set, TIMED),
    )
    figures = {
        method: {
            "accuracy": score["accuracy"],
            "tokens_per_question": score["tokens_per_question"],
            "by_data_set": {
                name: fmean(each.correct for each in by_method[method][:count])
                for name, by_method in by_set.items()
            },
        }
        for method, score in scores.items()
    }
    for method in tiers[count]:
        figures[method] |= {field: scores[method][field] for field in KEPT}
        figures[method]["calibration"].pop("handing_over")  # the CSV has each confidence
        figures[method]["seconds_per_question"] = fmean(each.seconds for each in timed[method])
    return figures


def write_outcomes(tiers, path, by_set):
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "method", "answer", "correct", "confidence", "rounds", "tokens"])
        for size, methods in tiers.items():
            outcomes = first(tiers, by_set, size)
            for each in (each for method in methods for each in outcomes[method]):
                confidence = each.confidence and round(each.confidence, 4)
                said = [each.id, each.method, each.answer, int(each.correct), confidence]
                tokens = each.usage.input_tokens + each.usage.output_tokens
                writer.writerow([*said, len(each.rounds), tokens])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("runs", type=Path)
    parser.add_argument("datasets", nargs="+", type=Path)
    options = parser.parse_args()
    tiers, runs = GROUPS[options.group], options.runs / options.group
    sets = {f"{path.stem}-{path.parent.name}": path for path in options.datasets}
    with ThreadPoolExecutor() as pool:
        folders = list(pool.map(lambda name: run(tiers, sets[name], runs / name), sets))
    by_set = {name: folder.by_method() for name, folder in zip(sets, folders, strict=True)}
    figures = {size or "all": tier_figures(tiers, by_set, size) for size in tiers}
    keep(options.group, {"by_questions_of_each_set": figures})
    write_outcomes(tiers, RESULTS / f"{options.group}.csv", by_set)
