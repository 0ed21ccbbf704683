"""Writes 3-decisions.zip: decisions that format 3 kept without their field, or kept wrongly.

It was run with that format's own code, and must not be run again.
"""

import os
import shutil
import tempfile
from pathlib import Path

from bdog_graph import Decision, ask_batch, resume
from tests.fakes.provider import FakeProvider
from tests.forms import invoices
from tests.precedents.bills import cash, values, write_bills
from tests.support import bdog_process, noise_png

HOW = {"method": "direct", "model": "openai:stored", "concurrency": 1}
TWINS = {"seller": "Which number?", "buyer": "Which number?", "town": "Which town?"}
TOTAL = {"total": {"question": "What is the total?", "type": "number"}}


def run(folder, form, **how):
    return ask_batch(folder, form=form, out=f"{folder}.csv", **HOW | how)


def run_the_bills():
    return run("bills", TOTAL, tools=["read"], review=["unsure"])


def taking_the_cash(seen):
    return {"answer": {"total": cash(next(n for n in range(99) if f"C-{900 + n}" in seen.text))}}


def decide_twins(model, folder, seed):
    Path(folder).mkdir()
    Path(folder, "a.png").write_bytes(noise_png(16, seed))
    model.default = {"answer": {"seller": "S", "buyer": "B", "town": "T"}}
    (row,) = run(folder, TWINS, review=["verdict"])
    resume(row["debate_id"], Decision(fields={"seller": "S1", "buyer": "B1", "town": "T1"}))
    run(folder, TWINS)


def write(model):
    decide_twins(model, "pruned", 1)
    Path("tables").mkdir()
    Path("tables/a.pdf").write_bytes(invoices.INVOICE)
    model.default = {"answer": invoices.answers()}
    (row,) = run("tables", invoices.NO_RULES, review=["verdict"])
    resume(row["debate_id"], Decision(fields={"lines[1].item": "Black tea"}))
    run("tables", invoices.NO_RULES)
    bdog_process("prune", "--older-than", "0.001s")
    decide_twins(model, "kept", 2)

    write_bills(Path("bills"), range(1, 8))
    model.default = taking_the_cash
    approved = run_the_bills()[:5]
    for row in approved:
        resume(row["debate_id"], Decision())
    run_the_bills()
    for number, row in enumerate(approved, 1):
        right = values(number)["total"]
        bdog_process("correct", row["debate_id"], "--field", "total", "--answer", right)
    assert {row["status"] for row in run_the_bills()} == {"done"}


if __name__ == "__main__":
    archive = Path(__file__).with_name("3-decisions").absolute()
    with tempfile.TemporaryDirectory() as folder, FakeProvider() as model:
        os.chdir(folder)
        os.environ.update(model.environment(), BDOG_HOME="home", BDOG_REVIEWER="checker")
        write(model)
        shutil.rmtree("home/locks")
        shutil.make_archive(str(archive), "zip", folder)
