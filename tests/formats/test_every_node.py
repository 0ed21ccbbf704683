"""A debate of format 1 goes on from whichever node it stands before."""

import json
import shutil
from pathlib import Path

import pytest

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


def test_the_fixture_stands_before_every_node(stopped):
    due = {name for debate in stopped["debates"].values() for name in debate["due"]}
    assert due | {"intake"} == NODES  # the served thread stands before the intake


def test_each_debate_opens_whole_and_ends_as_it_did_in_its_own_version(stopped, provider, bdog):
    listed = {result["id"]: result for result in json.loads(bdog("list", "--json").out)}
    for name, debate in stopped["debates"].items():
        assert not differences(listed[name], debate["result"]), name
        calls_before = provider.count
        ended = finished(name).model_dump(mode="json")
        # Format 1 left a dropped value, or its evidence, in a conclusion. It also gave no
        # reasoning when only the moderator's second reading backed the answer.
        is_concluded = len(debate["result"]["rounds"]) == len(ended["rounds"])
        mended = set() if is_concluded else {"conclusion"}
        mended |= (
            {"confidence", "confidence_source"} if not debate["finished"]["confidence"] else set()
        )
        mended |= {"reasoning"} if ended["method"] == "adaptive" else set()
        assert not differences(ended, without({"seconds", *mended}, debate["finished"])), name
        for now, then in zip(ended["rounds"], debate["result"]["rounds"], strict=False):
            assert not differences(now["conclusion"], then["conclusion"]), name
        assert (ended["settings"]["tools"], ended["looks"]) == ([], []), name
        due = len(debate["finished"]["calls"]) - len(debate["result"]["calls"])
        assert provider.count - calls_before == due, name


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
