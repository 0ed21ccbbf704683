"""A strong model on pictures: how often a debate is sure, is right, and has worked its answer out.

Name the model with BDOG_MODEL. A run that is cut short goes on from where it was.
"""

import argparse
import asyncio
import json
import os
from pathlib import Path

from bdog_graph import BdogError, aask, aresume
from bdog_graph.base.answers import FORMULA, states
from bdog_graph.base.field import number_that_is
from bdog_graph.base.values.agreement import round_alike, same_answer
from evals import drawn
from evals.measuring import keep

COUNTS = {
    "tune": {"puzzles": 1, "geometry": 1, "spatial": 2, "measured": 1, "drawn": 8},
    "report": {"puzzles": 16, "geometry": 5, "spatial": 15, "measured": 8, "drawn": 16},
}
TOLERANCES = {"measured": 0.2}  # people's own counts and masks differ too
ROUNDED = 0.005  # of a geometry problem's value


def questions(data, folder, split):
    for source, count in COUNTS[split].items():
        if source == "drawn":
            rows = list(drawn.questions(folder / "drawn", count, split))
        else:
            lines = (data / source / f"{split}.jsonl").read_text().splitlines()
            rows = [e | {"image": data / source / e["image"]} for e in map(json.loads, lines)]
        if source == "geometry":  # these diagrams print no lengths or angles, so the text must
            rows = [each for each in rows if any(map(str.isdigit, each["question"]))]
        for given in rows[:count]:
            row = {"source": source, "tolerance": TOLERANCES.get(source, 0), **given}
            if row["tolerance"]:
                row["question"] += (
                    f" An answer within {row['tolerance']:.0%} of the true value is right."
                )
            yield row


async def answered(row, method):
    name = f"{method} {row['source']} {row['id']}"
    try:
        return await aresume(name)
    except BdogError:  # it has not been asked yet
        asked = row["question"], row["image"], row.get("choices")
        return await aask(*asked, method=method, id=name, timeout=3600)


def is_right(row, result):
    if row.get("choices"):
        return result.answer == row["answer"]
    amount = number_that_is(result.answer or "", None)
    if amount and (row["tolerance"] or "value" in row):
        truth = float(row.get("value", row["answer"]))
        return abs(float(amount.size) - truth) <= truth * (row["tolerance"] or ROUNDED)
    return same_answer(result.answer or "", row["answer"], row["question"])


def worked_out_by(result):
    """A formula that code has evaluated, or a program whose output a reading then gave."""
    answer = result.answers.get("")
    text, grounds = (answer.text or "", answer.grounds) if answer else ("", [])
    stating = [
        each for each in grounds if states(each, text) or round_alike(each.value or "", text)
    ]
    for ground in (each for each in stating if each.check != "contradicted"):
        notes = [each.text for each in ground.evidence if each.author == FORMULA]
        if ground.formula and any(" gives " in each for each in notes):
            return "formula"
        if any(each.author == "measure" and "printed" in each.text for each in ground.evidence):
            return "program"
    measured = (e for e in (answer.witnesses if answer else ()) if "after measuring" in e.says)
    return "program" if any(each.agrees for each in measured) else None


def outcome(row, method, result):
    return {
        "method": method,
        "source": row["source"],
        "id": row["id"],
        "answer": result.answer,
        "is_right": is_right(row, result),
        "is_sure": (result.confidence or 0) >= 0.8,
        "is_a_quantity": "value" in row or row["source"] == "measured",
        "worked_out_by": worked_out_by(result),
        "has_a_check_against": any(not each.is_witness for each in result.objections),
        "programs": sum(each.program is not None for each in result.looks),
        "failed_programs": sum(bool(each.program and each.error) for each in result.looks),
        "calls": result.usage.calls,
        "tokens": result.usage.input_tokens + result.usage.output_tokens,
    }


def totals(outcomes):
    sure = [each for each in outcomes if each["is_sure"]]
    right = [each for each in outcomes if each["is_right"]]
    quantities = [each for each in outcomes if each["is_a_quantity"]]
    return {
        "questions": len(outcomes),
        "right": len(right),
        "sure": len(sure),
        "right among the sure": sum(each["is_right"] for each in sure),
        "right, with a check against it": sum(each["has_a_check_against"] for each in right),
        "quantities": len(quantities),
        "quantities worked out": sum(bool(each["worked_out_by"]) for each in quantities),
        "tokens a question": round(sum(each["tokens"] for each in outcomes) / len(outcomes)),
    }


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the debates and the drawn pictures")
    parser.add_argument("--split", choices=list(COUNTS), default="report")
    given = parser.parse_args()
    os.environ["BDOG_HOME"] = str(given.folder / given.split)
    rows = list(questions(given.data, given.folder, given.split))
    runs = [(row, method) for method in ("bdog", "direct") for row in rows]
    results = await asyncio.gather(*(answered(*each) for each in runs))
    outcomes = [outcome(*run, result) for run, result in zip(runs, results, strict=True)]
    figures = {
        method: {
            source: totals(
                [e for e in outcomes if e["method"] == method and source in ("all", e["source"])]
            )
            for source in ("all", *COUNTS[given.split])
        }
        for method in ("direct", "bdog")
    }
    if given.split == "report":
        keep("strong_model", figures | {"outcomes": outcomes})
    else:
        print(*map(json.dumps, outcomes), sep="\n")


if __name__ == "__main__":
    asyncio.run(main())
