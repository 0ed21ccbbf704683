"""`bdog eval --method bdog --rounds 2` on the embedded model against the authors' way, interleaved.

Both answer the same questions: the first few of each JSONL data set given. Loading is not timed.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from evals.measuring import keep, measure
from tests.support import BDOG, ROOT, clean_environment


def first_rows(path, count):
    rows = map(json.loads, path.read_text().splitlines()[:count])
    return [row | {"image": str(path.resolve().parent / row["image"])} for row in rows]


def write(path, rows):
    path.write_text("\n".join(json.dumps(row | {"id": n}) for n, row in enumerate(rows)))
    return path


def compare(rows, scratch, blocks, environment):
    """The baseline takes a share of the questions in each block; ours takes them all each time."""
    everything, ours, theirs = write(scratch / "all.jsonl", rows), [], []
    for block in range(blocks):
        command = [*BDOG, "eval", everything, "--out", scratch / f"run-{block}", "--json"]
        ours.append(measure([*command, "--method", "bdog", "--rounds", 2], environment))
        share = write(scratch / "share.jsonl", rows[block::blocks])
        theirs.append(measure([sys.executable, "-m", "evals.authors_way", share], environment))
    scores = [json.loads(each.output)["methods"]["bdog"] for each in ours]
    assert not any(score["unanswered"] for score in scores)
    our_seconds = [round(score["seconds_per_question"], 2) for score in scores]
    baseline = [json.loads(each.output) for each in theirs]
    their_seconds = sum(each["seconds"] for each in baseline) / len(rows)
    return {
        "questions": len(rows),
        "speed_up": round(their_seconds * blocks / sum(our_seconds), 2),
        "bdog": {
            "seconds_per_question": our_seconds,
            "cpu_seconds_per_question_with_loading": [
                round(e.cpu_seconds / len(rows), 1) for e in ours
            ],
            "calls_per_question": scores[0]["calls_per_question"],
            "output_tokens_per_question": scores[0]["output_tokens_per_question"],
            "peak_gb": max(each.peak_gb for each in ours),
        },
        "authors_way": {
            "seconds_per_question": round(their_seconds, 2),
            "cpu_seconds_per_question_with_loading": round(
                sum(e.cpu_seconds for e in theirs) / len(rows), 1
            ),
            "output_tokens_per_question": sum(e["output_tokens"] for e in baseline) / len(rows),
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
    parser.add_argument("--each", type=int, default=4, help="questions from each data set")
    parser.add_argument("--blocks", type=int, default=2)
    options = parser.parse_args()
    rows = [row for path in options.datasets for row in first_rows(path, options.each)]
    with tempfile.TemporaryDirectory() as scratch:
        environment = clean_environment(BDOG_HOME=scratch)
        figures = compare(rows, Path(scratch), options.blocks, environment)
        keep("embedded_speed", figures | {"one_debate": one_debate(environment)})
