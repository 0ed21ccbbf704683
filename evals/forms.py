"""A four-field form on the default embedded model: over receipts, and over photos that show none.

It runs `bdog batch` and `bdog audit` as a user would, on one thread. The runs are kept in the
given folder, and go on if this is run again.
"""

import argparse
import csv
import json
import shutil
from pathlib import Path

from bdog_graph.question.form import load_form
from bdog_graph.settings import Settings
from evals.measuring import keep, measure
from tests.support import BDOG, ROOT, clean_environment

FORM = ROOT / "examples/receipt.yaml"
FIELDS = load_form(FORM)
THRESHOLD = Settings().threshold
TIMED = 6  # receipts


def bdog(home, *arguments):
    return measure([*BDOG, *arguments], clean_environment(OMP_NUM_THREADS="1", BDOG_HOME=str(home)))


def fill(source, runs):
    runs.mkdir(parents=True, exist_ok=True)
    bdog(runs, "batch", source, "--form", FORM, "--out", runs / "sheet.jsonl", "--concurrency", 4)
    return [json.loads(line) for line in (runs / "sheet.jsonl").read_text().splitlines()]


def on_receipts(labels, runs):
    fill(labels.with_suffix(""), runs)
    audit = json.loads(bdog(runs, "audit", runs / "sheet.jsonl", "--gold", labels, "--json").output)
    assert not audit["left_out"]
    assert not audit["unused"]
    kept = ("checked", "accuracy", "interval", "thresholds")
    return {name: {key: field[key] for key in kept} for name, field in audit["fields"].items()}


def on_photos(folder, runs):
    rows = fill(folder, runs)
    assert {row["status"] for row in rows} == {"done"}
    answers = [(row[name], row[f"{name}_confidence"]) for row in rows for name in FIELDS]
    kinds = [(value is not None, confidence >= THRESHOLD) for value, confidence in answers]
    return {
        "fields": len(kinds),
        "answered_above_threshold": kinds.count((True, True)),
        "answered_in_doubt": kinds.count((True, False)),
        "not_shown_above_threshold": kinds.count((False, True)),
        "not_shown_in_doubt": kinds.count((False, False)),
    }


def processor_seconds(labels, runs):
    """A receipt, with start-up taken off. The four single questions share one home, and so one
    reading of each receipt's print, as a user's four batches would."""
    record, folder = runs / "seconds.json", runs / "receipts"
    if not record.exists():
        shutil.rmtree(runs, ignore_errors=True)
        folder.mkdir(parents=True)
        for row in list(csv.DictReader(labels.read_text().splitlines()))[:TIMED]:
            shutil.copy(labels.parent / row["image"], folder)

        def batch(home, name, *asked):
            out = ("--out", runs / f"{name}.csv", "--concurrency", 4)
            return bdog(runs / home, "batch", folder, *asked, *out).cpu_seconds - start_up

        start_up = bdog(runs, "ask", "Yes?", "--method", "direct").cpu_seconds
        singles = [batch("singles", n, "--question", f.question) for n, f in FIELDS.items()]
        seconds = {"form": batch("form", "form", "--form", FORM), "four_questions": sum(singles)}
        record.write_text(json.dumps({k: round(each / TIMED, 1) for k, each in seconds.items()}))
    return json.loads(record.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("labels", type=Path, help="a CSV, beside a folder of the same name")
    parser.add_argument("photos", type=Path)
    given = parser.parse_args()
    keep(
        "forms",
        {
            "receipts": on_receipts(given.labels, given.runs / "receipts"),
            "photos": on_photos(given.photos, given.runs / "photos"),
            "processor_seconds": processor_seconds(given.labels, given.runs / "timed"),
        },
    )
