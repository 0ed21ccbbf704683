"""`bdog` against one look at the embedded model's full resolution, on a few charts."""

import argparse
from pathlib import Path

from bdog_graph.jobs.evaluation.folder import Folder
from evals.evidence import figures_of, seconds_a_question
from evals.measuring import keep

METHODS = ["bdog", "direct,image_edge=2048"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("charts", type=Path)
    parser.add_argument("--limit", type=int, default=20, help="only the first so many charts")
    given = parser.parse_args()
    runs = given.runs / "full-resolution"
    seconds = seconds_a_question(given.charts, runs, METHODS, given.limit, "--metric", "relaxed")
    outcomes = {method: Folder(runs / method).by_method()[method] for method in METHODS}
    keep("full_resolution", figures_of(outcomes) | {"processor_seconds_per_question": seconds})
