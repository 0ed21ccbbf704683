"""What checked evidence is worth on receipts and charts, on the default embedded model.

Each set is run on one thread. The runs are kept in the given folder, and go on if this is run
again. Only ids, outcomes and figures are written to results/.
"""

import argparse
import asyncio
import csv
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.blueprint.regions import Region
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.run import debate_id
from bdog_graph.jobs.evaluation.scores import paired, score_methods
from bdog_graph.models.gateway import Gateway
from bdog_graph.storage.debates import open_debates
from evals.measuring import RESULTS, keep, measure
from tests.support import BDOG, clean_environment

METRICS = {"receipts": "printed", "charts": "relaxed"}
METHODS = ["direct", "direct,tools=read", "direct,tools=read,image_edge=1024", "bdog"]
QUESTIONS = 60  # of each set
TIMED = 6  # questions. Each method answers them again alone, sharing nothing with the others
KEPT = ("questions", "accuracy", "interval", "unanswered", "against_first_answer")


def evaluate(questions, out, methods, *flags):
    command = [*BDOG, "eval", questions, "--out", out, "--seed", 0, "--concurrency", 12, *flags]
    command += [part for method in methods for part in ("--method", method)]
    return measure(command, clean_environment(OMP_NUM_THREADS="1"))


def processor_seconds(questions, out, method, *flags):
    """Of one uninterrupted run. It is measured once, and then read back."""
    record = out / "processor_seconds"
    if not record.exists():
        assert not out.exists(), f"{out} was interrupted, so its time is unknown. Delete it."
        record.write_text(str(evaluate(questions, out, [method], *flags).cpu_seconds))
    return float(record.read_text())


def run(name, questions, runs):
    """Returns each method's processor seconds a question."""
    metric = ("--metric", METRICS[name])
    evaluate(questions, runs / "all", METHODS, *metric, "--limit", QUESTIONS)
    return seconds_a_question(questions, runs, METHODS, TIMED, *metric)


def seconds_a_question(questions, runs, methods, count, *flags):
    """Of processor time, with each method alone and with start-up taken off."""
    runs.mkdir(parents=True, exist_ok=True)
    nothing = runs / "nothing.jsonl"
    nothing.write_text(json.dumps({"question": "Yes?", "choices": ["yes", "no"], "answer": "A"}))
    start_up, seconds = processor_seconds(nothing, runs / "start-up", "direct"), {}
    for method in methods:
        whole = processor_seconds(questions, runs / method, method, *flags, "--limit", count)
        seconds[method] = round((whole - start_up) / count, 2)
    return seconds


def figures_of(by_method):
    scores = score_methods(by_method, whole=False)
    return {
        method: {field: score[field] for field in KEPT}
        | {
            "surest_half": score["calibration"] and score["calibration"]["surest_half"],
            "tokens_per_question": round(score["tokens_per_question"]),
            "by_category": {
                name: round(rate["accuracy"], 4)
                for name, rate in score["categories"].get("category", {}).items()
            },
            "bdog_against_it": paired(by_method["bdog"], by_method[method]),
        }
        for method, score in scores.items()
    }


async def confirmed_grounds(questions, folder):
    """How many are printed in their regions, going by the data set's own lines and boxes."""
    labelled = questions.with_name(f"{questions.stem}-lines.jsonl").read_text().splitlines()
    pages = {page["image"]: page for page in map(json.loads, labelled)}
    verdicts, with_one = [], 0
    async with open_debates(Gateway(), folder) as debates:
        asked = {each.id for each in Folder(folder).by_method()["bdog"]}
        rows = map(json.loads, questions.read_text().splitlines())
        for row in (each for each in rows if each["id"] in asked):
            grounds = (await debates.get(debate_id("bdog", row["id"]))).grounds
            confirmed = [ground for ground in grounds if ground.check == "confirmed"]
            verdicts += [is_printed_there(ground, pages[row["image"]]) for ground in confirmed]
            with_one += bool(confirmed)
    return {"grounds": len(verdicts), "borne_out": sum(verdicts), "answers_with_one": with_one}


def is_printed_there(ground, page):
    """In letters and digits, in the labelled lines level with a region and touching it."""

    def lies_in_a_region(line):
        box = Region.clipped(
            0, [n / size for n, size in zip(line["box"], page["size"] * 2, strict=True)]
        )
        return any(
            region.touches(box) and region.box[1] <= box.centre[1] <= region.box[3]
            for region in ground.regions
        )

    there = "".join(line["text"] for line in page["lines"] if lies_in_a_region(line))
    return letters_and_digits(ground.fact.rpartition(" = ")[2]) in letters_and_digits(there)


def write_outcomes(by_set):
    with (RESULTS / "evidence.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["set", "id", "method", "correct", "confidence"])
        for name, by_method in by_set.items():
            for each in (each for outcomes in by_method.values() for each in outcomes):
                confidence = each.confidence and round(each.confidence, 4)
                writer.writerow([name, each.id, each.method, int(each.correct), confidence])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    for name in METRICS:
        parser.add_argument(name, type=Path)
    given = vars(parser.parse_args())
    runs = {name: given["runs"] / name for name in METRICS}
    with ThreadPoolExecutor() as pool:
        seconds = list(pool.map(lambda name: run(name, given[name], runs[name]), METRICS))
    by_set = {name: Folder(runs[name] / "all").by_method() for name in METRICS}
    both = {method: [e for each in by_set.values() for e in each[method]] for method in METHODS}
    keep(
        "evidence",
        {
            **{name: figures_of(by_set[name]) for name in METRICS},
            "both": figures_of(both),
            "processor_seconds_per_question": dict(zip(METRICS, seconds, strict=True)),
            "confirmed_grounds_on_receipts": asyncio.run(
                confirmed_grounds(given["receipts"], runs["receipts"] / "all")
            ),
        },
    )
    write_outcomes(by_set)
