"""`bdog` and `adaptive` on the embedded model against the authors' way, interleaved.

All answer the first questions of each JSONL data set given. `adaptive` answers more of them, as
its time depends on the share that it debates. Loading is not timed.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from evals.measuring import keep, measure
from tests.support import BDOG, ROOT, clean_environment


def first_rows(path, count):
    rows = map(json.loads, path.read_text().splitlines()[:count])
    return [row | {"image": str(path.resolve().parent / row["image"])} for row in rows]


def write(path, rows):
    path.write_text("\n".join(json.dumps(row | {"id": n}) for n, row in enumerate(rows)))
    return path


def our_figures(runs, method, their_seconds):
    scores = [json.loads(each.output)["methods"][method] for each in runs]
    assert not any(score["unanswered"] for score in scores)
    seconds = [score["seconds_per_question"] for score in scores]
    shown = ("questions", "stop_reasons", "calls_per_question", "output_tokens_per_question")
    return {
        "speed_up": round(their_seconds / fmean(seconds), 2),
        "seconds_per_question": [round(each, 2) for each in seconds],
        **{field: scores[0][field] for field in shown},
        "peak_gb": max(each.peak_gb for each in runs),
    }


def authors_way(questions, dtype, environment):
    return measure([sys.executable, "-m", "evals.authors_way", questions, dtype], environment)


def faster_dtype(question, environment):
    """The baseline gets whichever plain type is faster on this processor."""

    def seconds_per_token(dtype):
        figures = json.loads(authors_way(question, dtype, environment).output)
        return figures["seconds"] / figures["output_tokens"]

    return min(("float32", "bfloat16"), key=seconds_per_token)


def compare(few, many, scratch, blocks, dtype, environment):
    """The baseline takes a share of its questions in each block; ours take all theirs each time."""
    given = {"bdog": (few, ["--rounds", 2]), "adaptive": (many, [])}
    ours, theirs = {method: [] for method in given}, []
    for block in range(blocks):
        for method, (rows, flags) in given.items():
            dataset, out = write(scratch / f"{method}.jsonl", rows), scratch / f"{method}-{block}"
            command = [*BDOG, "eval", dataset, "--out", out, "--json", "--method", method, *flags]
            ours[method].append(measure(command, environment))
        share = write(scratch / "share.jsonl", few[block::blocks])
        theirs.append(authors_way(share, dtype, environment))
    baseline = [json.loads(each.output) for each in theirs]
    their_seconds = sum(each["seconds"] for each in baseline) / len(few)
    return {
        **{method: our_figures(runs, method, their_seconds) for method, runs in ours.items()},
        "authors_way": {
            "questions": len(few),
            "dtype": dtype,
            "seconds_per_question": round(their_seconds, 2),
            "output_tokens_per_question": sum(e["output_tokens"] for e in baseline) / len(few),
            "peak_gb": max(each.peak_gb for each in theirs),
        },
    }


def one_debate(environment):
    question = ["What colour is the roof?", "--image", ROOT / "examples/house.png"]
    measured = measure(
        [*BDOG, "ask", *question, "--choice", "red", "--choice", "blue"], environment
    )
    return {"seconds_with_loading": measured.seconds, "peak_gb": measured.peak_gb}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--each", type=int, default=8, help="questions from each data set")
    parser.add_argument("--each-adaptive", type=int, default=20)
    parser.add_argument("--blocks", type=int, default=2)
    parser.add_argument("--dtype", help="of the baseline, if the faster one is known")
    options = parser.parse_args()
    few, many = (
        [row for path in options.datasets for row in first_rows(path, count)]
        for count in (options.each, options.each_adaptive)
    )
    with tempfile.TemporaryDirectory() as scratch:
        environment = clean_environment(BDOG_HOME=scratch)
        first = write(Path(scratch, "first.jsonl"), few[:1])
        dtype = options.dtype or faster_dtype(first, environment)
        figures = compare(few, many, Path(scratch), options.blocks, dtype, environment)
        keep("embedded_speed", figures | {"one_debate": one_debate(environment)})
