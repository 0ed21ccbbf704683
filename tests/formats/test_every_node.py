"""A debate of format 1 goes on from whichever node it stands before."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from bdog_graph import build_graph
from bdog_graph.models.gateway import Gateway
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.saver import Saver
from bdog_graph.storage.task import thread_of
from tests.formats.test_formats import differences
from tests.formats.write_every_node import contrary, finished
from tests.server.running import APPROVE, TOKENS, Server
from tests.support import needs

# A checkpoint names the nodes that are due. These are those of format 1.
NODES = {
    *("intake", "finish", "request_review", "await_review", "answer_from_graph"),
    *("draw_blueprint", "proponent", "merge_proponents", "opponent", "merge_opponents"),
    *("moderator", "weigh_readings", "take_reading", "settle"),
    *("open_round", "prose_proponent", "open_rebuttal", "prose_opponent", "prose_moderator"),
    *("direct_answer", "cot_answer", "ddcot_questions", "ddcot_answers", "ddcot_answer"),
    *("first_attempt", "critique", "corrected_answer", "open_vote", "sample", "tally"),
    "custom_method",
}
SINCE_FORMAT_2 = {"use_tool", "zoom", "zoom_on_facts", "blind_look"}


@pytest.fixture
def stopped(tmp_path, monkeypatch, provider):
    shutil.unpack_archive(Path(__file__).with_name("1-every-node.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BDOG_REVIEWER", "checker")
    provider.default = contrary
    return json.loads(Path("stopped.json").read_text())


def without(keys, value):
    if isinstance(value, dict):
        return {key: without(keys, part) for key, part in value.items() if key not in keys}
    return [without(keys, part) for part in value] if isinstance(value, list) else value


def goes_on_in_todays_way(debate, ended, new_calls):
    """`adaptive` has changed, so it need not end as it did. It repeats none of its calls."""
    before, names = debate["result"]["calls"], [each["name"] for each in ended["calls"]]
    is_kept = not differences(ended["calls"][: len(before)], before)
    has_read_twice = sum(each["name"].startswith("reading") for each in before) > 1
    is_repeated = len(set(names)) < len(names) or (has_read_twice and "second reading" in names)
    return (
        is_kept
        and not is_repeated
        and (ended["status"], new_calls) == ("done", len(names) - len(before))
    )


def test_the_fixture_stands_before_every_node(stopped):
    due = {name for debate in stopped["debates"].values() for name in debate["due"]}
    assert due | {"intake"} == NODES  # the served thread stands before the intake


def test_each_debate_opens_whole_and_ends_as_it_did_in_its_own_version(stopped, provider, bdog):
    listed = {result["id"]: result for result in json.loads(bdog("list", "--json").out)}
    for name, debate in stopped["debates"].items():
        assert not differences(listed[name], debate["result"]), name
        calls_before = provider.count
        ended = finished(name).model_dump(mode="json")
        if ended["method"] == "adaptive" and debate["due"]:
            assert goes_on_in_todays_way(debate, ended, provider.count - calls_before), name
            continue
        # Format 1 left a dropped value, or its evidence, in a conclusion.
        is_concluded = len(debate["result"]["rounds"]) == len(ended["rounds"])
        mended = set() if is_concluded else {"conclusion"}
        mended |= {"confidence", "confidence_source"} if debate["due"] else set()
        assert not differences(ended, without({"seconds", *mended}, debate["finished"])), name
        for now, then in zip(ended["rounds"], debate["result"]["rounds"], strict=False):
            assert not differences(now["conclusion"], then["conclusion"]), name
        assert (ended["settings"]["tools"], ended["looks"]) == ([], []), name
        due = len(debate["finished"]["calls"]) - len(debate["result"]["calls"])
        assert provider.count - calls_before == due, name


def test_a_kill_before_a_checkpoint_or_during_the_migration_repeats_no_call(
    stopped, provider, monkeypatch
):
    """Each debate loses its last checkpoint, and keeps what the nodes before that had written."""
    debates = {n: e for n, e in stopped["debates"].items() if not n.endswith("-0") and e["due"]}
    with closing(sqlite3.connect("home/debates.sqlite")) as database, database:
        for thread in map(thread_of, debates):
            last = "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?"
            database.execute(f"DELETE FROM checkpoints WHERE checkpoint_id = ({last})", (thread,))

    async def killed(*_, **__):
        raise InterruptedError

    for name, debate in debates.items():
        with monkeypatch.context() as patch, suppress(InterruptedError):
            patch.setattr(Saver, "aput", killed)
            asyncio.run(migrate(name))
        calls_before, ended = provider.count, finished(name)
        if ended.method == "adaptive":
            dumped = ended.model_dump(mode="json")
            assert goes_on_in_todays_way(debate, dumped, provider.count - calls_before), name
            continue
        assert [each.name for each in ended.calls] == [
            e["name"] for e in debate["finished"]["calls"]
        ], name
        assert provider.count - calls_before == len(ended.calls) - len(debate["result"]["calls"]), (
            name
        )
        assert len(ended.reviews) == len(debate["finished"]["reviews"]), name


@pytest.mark.parametrize("due", ["direct_answer", "sample", "prose_moderator", "answer_from_graph"])
def test_in_a_checkpointer_of_the_users_own_it_goes_on_too(stopped, provider, due):
    name, debate = next(e for e in stopped["debates"].items() if set(e[1]["due"]) == {due})

    async def go_on():
        async with open_debates(Gateway()) as debates:
            graph = build_graph(checkpointer=debates.saver, store=debates.saver.store)
            return await graph.ainvoke(None, {"configurable": {"thread_id": thread_of(name)}})

    assert asyncio.run(go_on())["result"]["answer"] == debate["finished"]["answer"]
    assert provider.count == len(debate["finished"]["calls"]) - len(debate["result"]["calls"])


async def migrate(name):
    async with open_debates(Gateway()) as debates:
        await debates.snapshots.migrate(thread_of(name))


@needs("langgraph_api")
def test_a_server_takes_up_a_debate_before_a_node_that_is_gone(stopped, provider, tmp_path):
    name, debate = next(e for e in stopped["debates"].items() if e[1]["due"] == ["ddcot_answers"])
    with Server(tmp_path, provider.environment() | {"BDOG_MODEL": "openai:stored"}) as server:
        assert server.client().threads.get(thread_of(name))["status"] == "error"
        result = server.client().runs.wait(thread_of(name), "bdog", input=None)["result"]
    assert (result["answer"], provider.count) == (debate["finished"]["answer"], 2)


@needs("langgraph_api")
def test_a_token_users_threads_are_still_theirs_and_go_on(stopped, provider, tmp_path):
    variables = provider.environment() | {"BDOG_TOKENS": TOKENS, "BDOG_MODEL": "openai:stored"}
    waiting, before_intake = stopped["served"].values()
    with Server(tmp_path, variables) as server:
        client = server.client("first")
        assert server.client("second").threads.search() == []
        assert {each["thread_id"] for each in client.threads.search()} == {waiting, before_intake}
        assert server.get(f"/debates/{waiting}/images/0", "first").status_code == 200
        assert client.runs.wait(waiting, "bdog", command=APPROVE)["result"]["answer"] == "B"
        assert provider.count == 0
        result = client.runs.wait(before_intake, "bdog", input=None)["result"]
    assert (result["answer"], len(result["question"]["images"])) == ("B", 1)
