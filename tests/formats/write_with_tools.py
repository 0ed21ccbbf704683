"""The part of a fixture that format 2 added: tools, forms, documents, corrections and audits.

`stored.json` has what that format's code made of them, to compare later versions with.
"""

import asyncio
import json
import os
import shutil
import tempfile
from pathlib import Path

from bdog_graph import Decision, Settings, ask, ask_batch, resume
from tests.documents import pdf_of, text
from tests.fakes.provider import NO_EDITS, sets
from tests.forms.filling import FORM, PRINTED, filling
from tests.support import bdog_process

SETTINGS = Settings(model="openai:stored", tools=["zoom", "read"], rounds=1)
RECEIPT = pdf_of(
    text("Terms"), "".join(text(each, down=80 * n) for n, each in enumerate(PRINTED.values(), 1))
)
CORNER = {"box": [0, 0, 500, 200], "image": 2}


def thorough(seen):
    """Its blueprint needs a blind look, and its opponent a close-up. It writes enough evidence
    for the checkpoints to be stored as differences."""
    if seen.role == "blueprint":
        ink = {"object": "receipt", "attribute": "ink", "value": "black", "source": "seen"}
        return NO_EDITS | {"objects": ["receipt"], "attributes": [ink | CORNER]}
    if "from its close-up alone" in seen.text:  # as format 2 asked
        return {"answer_1": "black"}
    reply = filling()(seen)
    if seen.role == "proponent":
        marks = [sets("receipt", f"mark {n}", "faint", "So it is. " * 90) for n in range(8)]
        return reply | {"attributes": [each["attributes"][0] for each in marks]}
    looks = seen.role == "opponent" and len(seen.images) == 2
    return reply | {"look": [CORNER]} if looks else reply


def fill_the_sheet():
    asked = {"form": FORM, "out": "receipts.csv", "concurrency": 1, "cache": True}
    return ask_batch("receipts", settings=SETTINGS, **asked)


async def stop_after(steps, name):
    """Take that many steps. A kill between two steps leaves the same checkpoint."""
    from bdog_graph.question.form import form_in
    from bdog_graph.question.images import reference_to
    from bdog_graph.question.loading import load_file
    from bdog_graph.question.question import Question

    from bdog_graph.models.gateway import Gateway
    from bdog_graph.runtime.state import Run, Terms
    from bdog_graph.storage.debates import open_debates
    from bdog_graph.storage.snapshots import config_of
    from bdog_graph.storage.task import Task, thread_of

    task = Task(name, Question.checked(form=form_in(FORM)), SETTINGS, pictures=load_file(RECEIPT))
    thread, terms = thread_of(name), Terms(SETTINGS, name, may_name_stored_pictures=True)
    async with open_debates(Gateway()) as debates:
        await debates.saver.store.keep_pictures(thread, "local", task.pictures)
        given = task.as_input([reference_to(*each) for each in task.pictures.listed])
        for _ in range(steps):
            await debates._graph.ainvoke(
                given,
                config_of(thread),
                context=Run(debates._host, terms=terms),
                interrupt_after="*",
                durability="sync",
            )
            given = None
        due = sorted(set((await debates.snapshots.of(thread)).next))
        return {"due": due, "result": (await debates.get(name)).model_dump(mode="json")}


def write_with_tools(folder, model):
    (folder / "receipts").mkdir(parents=True)
    os.chdir(folder)
    os.environ.update(model.environment(), BDOG_HOME="home", BDOG_REVIEWER="checker")
    model.plan()
    model.default, stopped = thorough, {}
    for steps in range(1, 99):
        stopped[f"step-{steps}"] = debate = asyncio.run(stop_after(steps, f"step-{steps}"))
        if not debate["due"]:
            break
    ask(image=RECEIPT, form=FORM, settings=SETTINGS, review=["verdict"], id="waiting")
    ask(image=RECEIPT, form=FORM, settings=SETTINGS, id="corrected")
    assert not bdog_process("correct", "corrected", "--field", "total", "--answer", "8").returncode

    for name in "ab":
        Path(f"receipts/{name}.pdf").write_bytes(RECEIPT)
    fill_the_sheet()
    bdog_process("audit", "receipts.csv", "--sample", 1)
    (drawn,) = {row["debate_id"] for row in fill_the_sheet() if row["status"] == "waiting"}
    resume(drawn, Decision(fields={"total": "9"}))
    fill_the_sheet()
    stored = {
        "stopped": stopped,
        "listed": json.loads(bdog_process("list", "--json").stdout),
        "audit": json.loads(bdog_process("audit", "receipts.csv", "--json").stdout),
    }
    shutil.rmtree("home/locks")
    with tempfile.TemporaryDirectory() as copy:
        os.environ["BDOG_HOME"] = str(shutil.copytree("home", f"{copy}/home"))
        for name, debate in stopped.items():
            debate["finished"] = resume(name).model_dump(mode="json")
    Path("stored.json").write_text(json.dumps(stored))
