"""Listing from the index, which must always agree with the checkpoints."""

import asyncio
import json
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from langgraph.store.memory import InMemoryStore

from bdog_graph.api import aresume, ask, resume
from bdog_graph.models.gateway import Gateway
from bdog_graph.review.decision import Decision
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.entries import Entry, folded
from bdog_graph.storage.index import DebateIndex
from bdog_graph.storage.saver import Saver
from bdog_graph.storage.task import thread_of
from tests.fakes.provider import error
from tests.support import BDOG, wait_for, write_pictures


@pytest.fixture
def listed(bdog):
    return lambda *options: [
        each["id"] for each in json.loads(bdog("list", "--json", *options).out)
    ]


def test_the_list_is_limited_searched_and_filtered(provider, picture, bdog, listed):
    ask("Which STRASSE is it?", picture, id="street")
    ask("Is it 100% 'red'?", id="red", review=["verdict"])
    provider.plan(blueprint=[error(400, "No.")])
    ask("Is it blue?", id="blue")
    assert (listed(), listed("--limit", 2)) == (["blue", "red", "street"], ["blue", "red"])
    for words, found in {
        "straße which": ["street"],
        "CAFE\u0301": ["street"],  # the file's name
        "wagon": ["street"],  # only one that is done has an answer
        "0% 'r": ["red"],
        "%": ["red"],
        "_": [],
    }.items():
        assert listed("--search", words) == found, words
    assert listed("--search", "is it", "--status", "failed") == ["blue"]
    assert bdog("list", "--limit", 0).code == 2
    resume("red", Decision())
    assert listed("--status", "done") == ["red", "street"]


def test_a_batchs_debates_are_found_by_its_sheet_and_their_files(provider, bdog, listed, tmp_path):
    photos = write_pictures(tmp_path / "photos", 70)  # more than the index's first page
    ask("Alone?")
    command = ("batch", photos, "--question", "Why?", "--method", "direct", "--out")
    bdog(*command, tmp_path / "first.csv")
    assert len(set(listed("--batch", "first"))) == len(listed("--batch", "first.csv")) == 70
    assert len(listed("--batch", "first", "--search", "69.png")) == 1
    bdog(*command, tmp_path / "second.jsonl")
    assert len(listed("--batch", "second")) == len(listed("--batch", "first")) == 70


def test_a_table_of_debates_reads_no_checkpoint(debate, bdog, monkeypatch):
    debate(id="done")
    debate(id="waiting", review=["blueprint"])
    monkeypatch.setattr(Saver, "get_tuple", None)
    rows = [line.split() for line in bdog("list").out.splitlines()[1:]]
    assert [(row[0], row[3]) for row in rows] == [("waiting", "waiting"), ("done", "done")]


def test_after_a_kill_the_index_agrees_with_the_checkpoints(debate, provider, bdog, listed):
    debate(id="mine", review=["blueprint"])
    assert listed("--status", "waiting") == ["mine"]
    provider.plan(opponent=[provider.hang])
    with subprocess.Popen([*BDOG, "resume", "mine", "--approve"], stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: provider.count == 3)
        run.send_signal(signal.SIGKILL)
    assert (listed("--status", "waiting"), listed("--status", "unfinished")) == ([], ["mine"])


def test_a_deletion_that_was_cut_short_is_completed(debate, listed, home):
    debate(id="mine")
    with closing(sqlite3.connect(home / "debates.sqlite")) as database, database:
        database.execute("DELETE FROM checkpoints")
    assert listed() == []
    with closing(sqlite3.connect(home / "images.sqlite")) as database:
        assert database.execute("SELECT prefix FROM store").fetchall() == []


def test_a_change_during_indexing_is_not_missed(debate, home, listed):
    debate(id="mine", review=["verdict"])

    async def index_while_it_is_decided():
        async with open_debates(Gateway()) as debates:
            stale = [entry async for entry in debates.catalogue.find()]
            await aresume("mine", Decision())
            await DebateIndex(debates.saver.store).put(stale)
            debates.saver.note_indexed({thread_of("mine"): 0})

    asyncio.run(index_while_it_is_decided())
    assert listed("--status", "done") == ["mine"]


def test_the_index_works_on_any_store():
    async def find(**wanted):
        index = DebateIndex(InMemoryStore())
        await index.put(
            Entry(thread=str(n), owner="ab"[n % 2], changed="", status="done", question=f"Q{n}?")
            for n in range(200)
        )
        return [entry.thread async for entry in index.find(**wanted)]

    assert len(asyncio.run(find(owner="a"))) == 100
    assert asyncio.run(find(search="q199", status="done")) == ["199"]


def test_the_list_names_files_and_fits_80_columns(provider, bdog, tmp_path, monkeypatch):
    from rich.cells import cell_len

    from bdog_graph.apps.cli.output import out

    monkeypatch.setattr(out, "width", 80)
    photo = write_pictures(tmp_path / "photos", 1) / "0.png"
    photo = photo.rename(photo.with_name("\u9818\u53ce\u66f8" * 9 + "-0417.png"))
    provider.default = {"answer": "a long answer " * 9}
    bdog("ask", "A long question? " * 9, "--image", photo, "--method", "direct")
    heading, row = bdog("list").out.splitlines()
    assert ("File" in heading, "-0417.png" in row, cell_len(row) <= 80) == (True, True, True)


def test_a_search_needs_no_accent_or_stroke():
    assert folded("Søren Łęcki, KÄUFER “Œuvre”") == "soren lecki, kaufer oeuvre"
