"""The part of a fixture that format 3 added: tables, parts, decisions, batches and precedents."""

import json
import os
import shutil
from pathlib import Path

from bdog_graph import Decision, ask, ask_batch, resume
from tests.fakes.provider import Ended
from tests.forms import invoices, test_long_documents
from tests.precedents import bills
from tests.support import bdog_process

MODEL = {"model": "openai:stored"}
HOW = {"method": "direct", "tools": ["read"], "review": ["unsure"], "concurrency": 1} | MODEL


def fill_the_sheet():
    return ask_batch("new", form="form.yaml", out="bills.xlsx", **HOW)


def fill_the_tables():
    return ask_batch("invoices", form=invoices.FORM, out="invoices.csv", method="adaptive", **MODEL)


def write_with_precedents(folder, model):
    (folder / "invoices").mkdir(parents=True)
    os.chdir(folder)
    os.environ.update(model.environment(), BDOG_HOME="home", BDOG_REVIEWER="checker")
    model.plan()
    model.default = bills.reading_the_print
    bills.write_bills(Path("new"), range(10, 14))
    resume(fill_the_sheet()[0]["debate_id"], Decision(fields={"shop": "Harbour Books Ltd"}))
    bills.write_labels(bills.write_bills(Path("old"), range(9))[0] / "labels.csv", range(9))
    bdog_process("learn", "old", "--form", "form.yaml", "--gold", "old/labels.csv")
    fill_the_sheet()
    bdog_process("audit", "bills.xlsx", "--promise", 0.5)

    model.default = invoices.reading(second=invoices.LINES[1:])
    ask(image=invoices.INVOICE, form=invoices.NO_RULES, review=["unsure"], id="table", **MODEL)
    model.default = invoices.reading()
    Path("invoices/a.pdf").write_bytes(invoices.INVOICE)
    fill_the_tables()
    model.default = test_long_documents.TOTAL
    model.plan(blueprint=[model.default, Ended("refusal")])
    ask("What is the total?", test_long_documents.REPORT, id="long", **MODEL)
    stored = {
        "listed": json.loads(bdog_process("list", "--json").stdout),
        "rows": json.loads(json.dumps(fill_the_sheet(), default=str)),
        "audit": json.loads(bdog_process("audit", "bills.xlsx", "--promise", 0.5, "--json").stdout),
        "learned": json.loads(bdog_process("learn", "--json").stdout),
    }
    for place in ("old", "home/locks"):
        shutil.rmtree(place)
    Path("stored.json").write_text(json.dumps(stored))
