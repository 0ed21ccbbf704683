"""Several processes on one folder, a full disk, and pruning."""

import asyncio
import json
import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import pytest

from bdog_graph import Decision, resume
from bdog_graph.storage.locks import claim
from bdog_graph.storage.saver import open_storage
from tests.fakes.provider import agreeable, error, sets
from tests.support import BDOG, bdog_process, noise_png, wait_for, write_pictures


def side_by_side(*commands):
    """Each one's exit code and messages."""
    with ExitStack() as stack:
        piped = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        started = [subprocess.Popen([*BDOG, *map(str, each)], **piped) for each in commands]
        said = [stack.enter_context(process).communicate()[1] for process in started]
    return sorted(zip((process.returncode for process in started), said, strict=True))


def test_two_processes_share_a_new_folder(provider, bdog, tmp_path):
    photos = write_pictures(tmp_path / "photos", 20)
    batches = (("batch", photos, "--question", q, "--out", tmp_path / f"{q}.csv") for q in "XY")
    assert [code for code, _ in side_by_side(*batches)] == [0, 0]
    stored = json.loads(bdog("list", "--status", "done", "--json").out)
    assert (len(stored), provider.count) == (40, 200)


def test_of_two_that_resume_one_debate_only_one_calls_the_model(debate, provider):
    provider.plan(moderator=[error(400, "No.")])
    failed, go_on = debate(), threading.Event()
    provider.plan(moderator=[lambda seen: (go_on.wait(90), agreeable)[1]])
    piped = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    command = [*BDOG, "resume", failed.id]
    with subprocess.Popen(command, **piped) as one, subprocess.Popen(command, **piped) as other:
        loser = wait_for(lambda: next((p for p in (one, other) if p.poll() is not None), None))
        go_on.set()
        said = {process: process.communicate()[1] for process in (one, other)}
    assert "running elsewhere" in said[loser]
    assert sorted([one.returncode, other.returncode]) == [0, 1]
    assert (resume(failed.id).usage.calls, provider.count) == (4, 5)


def on_a_disk_of(size):
    """No file can grow past `size`, which is as near as a test gets without mounting one."""
    resource = pytest.importorskip("resource")
    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    }


@pytest.mark.parametrize("command", ["batch", "eval"])
def test_a_full_disk_is_named_and_the_run_goes_on_later(provider, bdog, tmp_path, command):
    write_pictures(tmp_path / "photos", 12)
    rows = (
        {"question": "Why?", "image": f"photos/{n}.png", "answer": "a wagon"} for n in range(12)
    )
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out = tmp_path / ("answers.csv" if command == "batch" else "run")
    arguments = (command, tmp_path / "rows.jsonl", "--out", out, "--method", "bdog")
    arguments += ("--concurrency", 2, "--set", "tools=none")
    full = bdog_process(*arguments, **on_a_disk_of(700_000))
    assert (full.returncode, "Traceback" in full.stderr) == (1, False), full.stderr
    assert "disk" in full.stderr
    assert 0 < provider.count < 48
    assert bdog(*arguments).code == 0
    assert 48 <= provider.count <= 48 + 2  # those whose replies could not be saved


def test_an_image_that_does_not_fit_the_disk_leaves_no_debate(provider, bdog, tmp_path):
    (tmp_path / "large.png").write_bytes(noise_png())
    full = bdog_process("ask", "Why?", "--image", tmp_path / "large.png", **on_a_disk_of(700_000))
    assert (full.returncode, provider.count) == (1, 0)
    assert "disk" in full.stderr.splitlines()[-1]
    assert json.loads(bdog("list", "--json").out) == []


@pytest.mark.skipif(sys.platform == "win32", reason="sizes of open files lag there")
def test_prune_spares_what_waits_what_is_new_and_their_images(debate, provider, bdog, home):
    def stored():
        return {each["id"] for each in json.loads(bdog("list", "--json").out)}

    alone, shared = noise_png(seed=1), noise_png(seed=2)
    provider.plan(moderator=[error(400, "No.")])
    debate(image=alone, id="failed")
    debate(image=shared, id="done")
    debate(image=shared, id="waiting", review=["blueprint"])
    assert "Deleted 0" in bdog("prune", "--older-than", "1h").err
    old = time.time()
    time.sleep(2)
    debate(id="new")
    assert "Deleted 2" in bdog("prune", "--older-than", f"{time.time() - old - 0.1:.2f}s").err
    assert stored() == {"waiting", "new"}
    assert sum(path.stat().st_size for path in home.glob("images.sqlite*")) < 1.5 * len(shared)
    assert resume("waiting", Decision()).answer == "B"
    for unclear in ("3m", "soon", "-1"):
        assert bdog("prune", "--older-than", unclear).code == 2
    assert stored() == {"waiting", "new"}


def test_no_lock_file_outlives_its_debate(debate, bdog, home):
    debate()
    assert [path.name for path in (home / "locks").iterdir()] == ["folder"]
    (home / "locks/left-by-a-kill").touch()
    with claim(home, "running"):
        bdog("prune", "--older-than", "1w")
        assert {path.name for path in (home / "locks").iterdir()} == {"folder", "running"}


def test_a_long_debate_is_stored_as_differences_and_every_checkpoint_reads_back(
    debate, provider, bdog, home, monkeypatch
):
    monkeypatch.setattr("bdog_graph.storage.packing._DEEPEST", 7)
    values = map(str, range(999))
    provider.default = lambda seen: (
        sets("wagon", "colour", value := next(values), f"{value} " * 200)
        if seen.role == "opponent"
        else agreeable(seen)
    )
    waiting = debate(id="long", rounds=6, debaters=2, review=["deadlock"])
    assert json.loads(bdog("show", "long", "--json").out) == waiting.model_dump(mode="json")
    assert resume("long", Decision()).rounds == waiting.rounds

    async def history():
        async with open_storage(home) as saver:
            return [each.checkpoint["channel_values"] async for each in saver.alist(None)]

    states = asyncio.run(history())
    rounds = [each.model_dump(mode="json", exclude_computed_fields=True) for each in waiting.rounds]
    assert {len(state.get("rounds", [])) for state in states} == set(range(7))
    assert all(state["rounds"] == rounds[: len(state["rounds"])] for state in states[:-2])
    assert (home / "debates.sqlite").stat().st_size < len(json.dumps(states, default=str)) / 4
    bdog("delete", "long")
    with closing(sqlite3.connect(home / "debates.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM packed").fetchone() == (0,)
