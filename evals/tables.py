"""What the checks let pass of a table. Like `witnesses`, it measures no model.

A loopback model gives each file's labelled rows, and then those rows with one dropped, doubled or
shifted. Every seat makes the same slip. Each is tried with a rule for the sum, and with none.
"""

import argparse
import json
import os
import random
import re
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

from bdog_graph import ask
from evals.checks import rows_of
from evals.measuring import keep
from evals.placed_labels import asks, lines_of
from evals.witnesses import Belief, reply_of
from tests.fakes.provider import FakeProvider

COLUMNS = {
    "name": asks("What is it?"),
    "quantity": asks("How many?", "number"),
    "amount": asks("What does the line come to?", "number"),
}


def form_with(rule):
    subtotal = asks("What is the subtotal, before tax?", "number")
    return {
        "lines": {"question": "What was bought?", "columns": COLUMNS},
        "subtotal": subtotal | ({"rule": "subtotal == sum(lines.amount)"} if rule else {}),
    }


def itemised(folder, split):
    """Each file with its rows, its subtotal, and what its first amount means."""
    for each in rows_of(folder / f"{split}.jsonl"):
        rows = [
            {
                "name": item["name"] or "",
                "quantity": re.sub(r"[^\d.,]", "", item["count"] or ""),
                "amount": item["price"]["printed"] if item["price"] else "",
            }
            for item in each["items"]
        ]
        means = next((item["price"]["value"] for item in each["items"] if item["price"]), None)
        yield folder / each["image"], rows, (each["subtotal"] or {}).get("printed", ""), means


def invoices(folder, _):
    """Their labels are plain values, so each is looked up in the way that its file prints it."""
    for each in rows_of(folder / "labels.jsonl"):
        path = folder / each["image"]
        words = {
            word
            for page in lines_of(path)
            for text, _ in page
            for word in re.findall(r"-?[\d.,]*\d", text)
        }

        def printed(label, words=words):
            ways = (
                [
                    f"{sign * Decimal(label):{g}.{n}f}"
                    for sign in (1, -1)
                    for n in (2, 0, 1, 3, 4)
                    for g in (",", "")
                    if round(Decimal(label), n) == Decimal(label)
                ]
                if label
                else []
            )
            ways = [
                way for plain in ways for way in (plain.translate(str.maketrans(",.", ".,")), plain)
            ]
            return next((way for way in ways if way in words), ways[0] if ways else "")

        rows = [
            {
                "name": " ".join((e["name"] or "").split()),
                "quantity": printed(e["quantity"]),
                "amount": printed(e["amount"]),
            }
            for e in each["lines"]
        ]
        yield path, rows, printed(each["net"]), None


def trials_of(rows, chance):
    yield "no slip", rows
    at = chance.randrange(len(rows))
    yield "doubled", [*rows[: at + 1], *rows[at:]]
    if len(rows) > 1:
        yield "dropped", [*rows[:at], *rows[at + 1 :]]
    shifted = [row | {"amount": rows[n - 1]["amount"]} for n, row in enumerate(rows)]
    if shifted != rows:
        yield "shifted", shifted


def outcomes_of(path, rows, subtotal, means, provider):
    for kind, given in trials_of(rows, random.Random(path.name)):
        answers = {"lines": given, "subtotal": subtotal or "not_shown"}
        belief = Belief(answers, [], means={"lines": str(means)} if means else {})
        provider.default = lambda seen, belief=belief: reply_of(belief, seen)
        for rule in (True, False):
            result = ask(
                image=path, form=form_with(rule), method="adaptive", model="openai:gpt-5.6"
            )
            assert result.status == "done", result.error
            table = result.fields["lines"]
            cells = [cell for row in table.rows for cell in row.values() if cell.text]
            yield {"file": path.name, "kind": kind, "rule": rule, "doubt": table.doubt} | {
                "cells": [[each.text, each.doubt] for each in cells]
            }


def figures_of(outcomes):
    figures = defaultdict(Counter)
    for each in outcomes:
        counts = figures[f"{each['kind']}, {'with a rule' if each['rule'] else 'with none'}"]
        counts.update(tables=1, tables_passed=int(each["doubt"] is None))
        if each["kind"] == "no slip":
            passed = sum(doubt is None for _, doubt in each["cells"])
            counts.update(cells=len(each["cells"]), cells_passed=passed)
    return dict(sorted(figures.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds itemised and invoices")
    parser.add_argument("runs", type=Path)
    parser.add_argument("--split", choices=("tune", "report"), default="report")
    given = parser.parse_args()
    given.runs.mkdir(parents=True, exist_ok=True)
    # The invoices have no split, so they are never tuned on.
    sets, by_set = [itemised, invoices] if given.split == "report" else [itemised], {}
    with FakeProvider(remember=False) as provider:
        os.environ |= provider.environment() | {"BDOG_HOME": str(given.runs / "home")}
        for files in sets:
            filed = (e for e in files(given.data / files.__name__, given.split) if e[1])
            by_set[files.__name__] = [one for e in filed for one in outcomes_of(*e, provider)]
    (given.runs / f"tables-{given.split}.json").write_text(json.dumps(by_set))
    by_set["all"] = [each for outcomes in by_set.values() for each in outcomes]
    figures = {name: figures_of(outcomes) for name, outcomes in by_set.items()}
    keep("tables", figures) if given.split == "report" else print(json.dumps(figures["all"]))


if __name__ == "__main__":
    main()
