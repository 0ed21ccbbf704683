"""Writes 4.zip, which has what format 4 added: disputes, objections, programs, keys and schemas.

It also has precedents and batches, as that format stores them. It was run with that format's own
code, and must not be run again.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

from bdog_graph import Decision, ask, ask_batch, resume
from tests.fakes.believer import believing
from tests.fakes.provider import Ended, FakeProvider, agreeable, sets
from tests.formats.write_with_precedents import MODEL, write_with_precedents
from tests.support import bdog_process, noise_png
from tests.verification.test_measuring import COUNT, drawing, program

SCHEMA = {
    "type": "object",
    "properties": {"seller": {"type": "object", "properties": {"name": {"type": "string"}}}},
}


def fill_the_schema():
    how = {"method": "direct", "review": ["verdict"]} | MODEL
    return ask_batch("files", form=SCHEMA, out="sellers.csv", **how)


def write_with_disputes(folder, model):
    (folder / "files").mkdir(parents=True)
    os.chdir(folder)
    model.default = agreeable
    model.plan(opponent=[sets("wagon", "colour", "blue", "it looks blue")])
    ask("Which force?", noise_png(32), ["push", "pull"], tools="none", id="disputed", **MODEL)
    model.plan()
    how = {"expect": "push", "review": ["unsure"], "tools": "zoom"} | MODEL
    ask("Which force?", noise_png(32), ["push", "pull"], id="key", **how)
    model.default = believing("2", reader={"answer": "3"})
    model.plan(proponent=[program(f"{COUNT}\nshow(m)"), Ended("refusal")])
    ask("How many red shapes are there?", drawing(), tools="measure", id="measured", **MODEL)

    model.plan()
    model.default = lambda seen: {"answer": dict.fromkeys(answer_keys(seen), "Quay")}
    for number in range(2):
        Path(f"files/{number}.png").write_bytes(noise_png(16, number))
    resume(fill_the_schema()[0]["debate_id"], Decision(fields={"seller.name": "Quay Ltd"}))
    stored = {"rows": fill_the_schema(), "data": Path("sellers.data.jsonl").read_text()}
    stored["listed"] = json.loads(bdog_process("list", "--json").stdout)
    shutil.rmtree("home/locks")
    Path("stored.json").write_text(json.dumps(stored))


def answer_keys(seen):
    return seen.schema["properties"]["answer"]["properties"]


if __name__ == "__main__":
    archive = Path(__file__).with_name("4").absolute()
    with tempfile.TemporaryDirectory() as scratch, FakeProvider() as fake:
        fake.holds_schemas = False
        write_with_precedents(Path(scratch, "with-precedents"), fake)
        write_with_disputes(Path(scratch, "with-disputes"), fake)
        shutil.make_archive(str(archive), "zip", scratch)
