"""What each format's own code stored still opens, and goes on."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from bdog_graph import resume
from bdog_graph.base.migrations.records import lasting_hash
from bdog_graph.jobs.evaluation import folder
from bdog_graph.storage.task import thread_of
from tests.formats.write import BATCH, EVALUATION

RELEASED_FORMATS = [1, 2, 3]


@pytest.fixture(params=RELEASED_FORMATS)
def stored(request, tmp_path, monkeypatch, provider):
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return {result["id"]: result for result in json.loads(Path("results.json").read_text())}


def differences(now, then, place=""):
    """Later versions may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [
            each
            for key, value in then.items()
            for each in differences(now.get(key, "missing"), value, f"{place}.{key}")
        ]
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        pairs = enumerate(zip(now, then, strict=True))
        return [each for n, pair in pairs for each in differences(*pair, f"{place}[{n}]")]
    return [] if now == then else [f"{place} was {then!r} and is {now!r}"]


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_debates_open_whole(stored, bdog):
    assert not differences(json.loads(bdog("list", "--json").out), list(stored.values()))
    assert bdog("show", "done", "--html", "page.html").code == 0
    assert "data:image/" in Path("page.html").read_text()


def test_waiting_and_failed_debates_go_on_and_repeat_no_call(stored, provider):
    open_debates = [result for result in stored.values() if result["status"] != "done"]
    assert len(open_debates) == 6
    for before in open_debates:
        provider.seen.clear()
        after = resume(before["id"], {"action": "approve"} if before["review"] else None)
        accepted = [call.name for call in after.calls if call.accepted]
        earlier = sum(call["accepted"] for call in before["calls"])
        assert (after.status, len(set(accepted))) == ("done", earlier + len(provider.seen))
        assert len(after.calls) == len(before["calls"]) + len(provider.seen)
        assert all(seen.images for seen in provider.seen)


def test_a_batch_finds_its_rows_again(stored, provider, bdog):
    def table():
        return list(csv.reader(Path("answers.csv").read_text("utf-8").splitlines()))

    before = table()
    assert "1 done, 1 waiting" in bdog(*BATCH).out
    after = table()
    added = [row.pop(3) for row in after]
    assert added[0] == "assurance"
    assert (after, provider.count, list(Path().glob("answers.2*"))) == (before, 0, [])
    assert len(json.loads(bdog("list", "--batch", "answers", "--json").out)) == 2


def test_deleting_one_spares_the_picture_that_the_others_use(stored, bdog):
    assert bdog("delete", "done").code == 0
    assert resume("waiting", {"action": "approve"}).status == "done"


def test_an_evaluation_is_scored_as_it_was_and_goes_on(stored, provider, bdog):
    then = json.loads(Path("evaluation/scores.json").read_text())["methods"]
    assert not differences(json.loads(json.dumps(folder.Folder(Path("evaluation")).scores())), then)
    assert bdog("compare", "evaluation").code == 0

    is_from_before_tools = folder.Folder(Path("evaluation")).manifest().format == 1
    has_other_prompts = folder.Folder(Path("evaluation")).manifest().format < folder.FORMAT
    tools = [] if is_from_before_tools else ["zoom", "read"]
    was = "[]" if is_from_before_tools else "unset"
    assert f"tools was {was} and is now ['zoom']" in bdog(*EVALUATION, "--set", "tools=zoom").err
    ran = bdog(*EVALUATION)
    now = json.loads(ran.out)["methods"]
    assert ("earlier version's prompts" in ran.err) == has_other_prompts
    assert folder.Folder(Path("evaluation")).manifest().methods["bdog"]["own"]["tools"] == tools
    assert (then["bdog"]["accuracy"], now["bdog"]["accuracy"]) == (0.5, 1)
    assert provider.roles() == ["moderator"]


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_a_users_prompts_go_by_the_hash_that_format_1_gave_them(stored):
    assert {result["prompts_hash"] for result in stored.values()} == {lasting_hash({})}
    assert lasting_hash({"answer.txt": "Be brief."}) == "5e416086055929a2"


@pytest.mark.parametrize("stored", [1], indirect=True)  # which LangGraph's own saver can alter
def test_a_newer_format_is_refused_and_left_alone(stored, bdog):
    edit_json(Path("evaluation/run.json"), lambda manifest: manifest.update(format=99))
    with closing(sqlite3.connect("home/debates.sqlite", check_same_thread=False)) as database:
        saver = SqliteSaver(database)
        last = saver.get_tuple({"configurable": {"thread_id": thread_of("waiting")}})
        last.checkpoint["channel_values"]["header"]["format"] = 99
        saver.put(last.parent_config, last.checkpoint, last.metadata, {})
    commands = [EVALUATION, ["compare", "evaluation"], ["prune", "--older-than", "0d"]]
    for command in [*commands, ["resume", "waiting", "--approve"], ["show", "waiting"]]:
        ran = bdog(*command)
        assert (ran.code, "format 99" in ran.err, "upgrade" in ran.err) == (2, True, True), ran.err
