"""The rows that the default embedded model gives for receipts, on one thread.

A labelled row is found if some row has its name and its amount. The run is kept in the given
folder, and goes on if this is run again.
"""

import argparse
import json
import os
from collections import Counter
from pathlib import Path

from bdog_graph import ask_batch, resume
from bdog_graph.base.values.agreement import letters_and_digits
from evals.checks import rows_of
from evals.measuring import keep
from evals.placed_labels import asks
from evals.tables import form_with


def figures_of(labels, tables):
    counts = Counter()
    for label, table in zip(labels, tables, strict=True):
        wanted = Counter(
            (letters_and_digits(each["name"]), each["price"]["value"])
            for each in label["items"]
            if each["name"] and each["price"]
        )
        counts.update(files=1, labelled=wanted.total(), given=len(table.rows))
        is_whole = len(table.rows) == wanted.total()
        for row in table.rows:
            key = letters_and_digits(row["name"].text or ""), row["amount"].value
            is_right, passes = wanted[key] > 0, not (row["name"].doubt or row["amount"].doubt)
            wanted[key] -= is_right
            is_whole &= is_right
            counts.update(right=+is_right, passed=+passes, passed_and_right=+(passes and is_right))
        passes = table.doubt is None
        counts.update(
            tables_right=+is_whole,
            tables_passed=+passes,
            tables_passed_and_right=+(passes and is_whole),
        )
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="tune.jsonl or report.jsonl of itemised")
    parser.add_argument("runs", type=Path)
    given = parser.parse_args()
    given.runs.mkdir(parents=True, exist_ok=True)
    os.environ["BDOG_HOME"] = str(given.runs / "home")
    labels, files = rows_of(given.labels), given.runs / "files.jsonl"
    images = ({"image": str(given.labels.resolve().parent / e["image"])} for e in labels)
    files.write_text("\n".join(map(json.dumps, images)))
    form = form_with(rule=True) | {"total": asks("What is the total?", "number")}
    rows = ask_batch(files, form=form, out=given.runs / "out.jsonl", method="adaptive")
    figures = figures_of(labels, [resume(each["debate_id"]).fields["lines"] for each in rows])
    keep("embedded_rows", figures) if given.labels.stem == "report" else print(figures)


if __name__ == "__main__":
    main()
