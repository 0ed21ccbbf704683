"""What a server with tokens refuses."""

import json

import httpx
import pytest

from tests.fakes.provider import Ended
from tests.server.running import APPROVE, QUESTION, start, token_of
from tests.support import data_url, needs

pytestmark = needs("langgraph_api")


def status_of(call, *arguments, **options):
    with pytest.raises(httpx.HTTPStatusError) as refused:
        call(*arguments, **options)
    return refused.value.response.status_code


@pytest.fixture
def waiting(guarded, model, picture):
    given = QUESTION | {"images": [data_url(picture.read_bytes())]}
    return start(guarded.client("first"), given, review=["verdict"])[0]


def test_a_host_other_than_loopback_needs_tokens(bdog, provider, monkeypatch):
    ran = bdog("serve", "--host", "0.0.0.0")
    assert (ran.code, "BDOG_TOKENS" in ran.err) == (2, True)
    monkeypatch.setenv("BDOG_TOKENS", "first:short")
    assert "at least 16" in bdog("serve").err


def test_nothing_is_served_without_a_token(guarded, waiting):
    for path in (f"/threads/{waiting}", f"/debates/{waiting}/images/0"):
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"x-auth-scheme": "langsmith"}):
            assert guarded.get(path, **headers).status_code == 401


def test_a_user_sees_only_their_own_threads_and_images(guarded, waiting, picture):
    other = guarded.client("second")
    assert guarded.get(f"/debates/{waiting}/images/0", "first").content == picture.read_bytes()
    assert guarded.get(f"/debates/{waiting}/images/0", "second").status_code == 404
    assert other.threads.search() == other.threads.search(status="interrupted") == []
    for call in (
        other.threads.get,
        other.threads.get_state,
        other.threads.get_history,
        other.threads.delete,
    ):
        assert status_of(call, waiting) == 404
    assert status_of(other.runs.create, waiting, "bdog", command=APPROVE) == 404
    assert status_of(other.threads.create, thread_id=waiting, if_exists="do_nothing") == 409
    assert other.threads.create(metadata={"owner": "first"})["metadata"]["owner"] == "second"


def test_what_is_not_needed_is_denied(guarded):
    client = guarded.client("first")
    assert status_of(client.store.search_items, ["bdog"]) == 403
    assert status_of(client.store.list_namespaces) == 403
    assert status_of(client.assistants.create, "bdog") == 403
    assert status_of(client.crons.create, "bdog", schedule="* * * * *") == 403
    assert status_of(client.runs.create, None, "bdog", command={"goto": "proponent"}) == 403
    assert status_of(
        client.runs.create, None, "bdog", input=QUESTION, webhook=f"{guarded.url}/ok"
    ) in (403, 422)


def test_a_reviewer_decides_waiting_debates_by_name_and_nothing_else(guarded, waiting):
    reviewer = guarded.client("third")
    done, _ = start(guarded.client("first"))
    listed = [each["thread_id"] for each in reviewer.threads.search(status="interrupted", limit=99)]
    assert (waiting in listed, done in listed, reviewer.threads.search()) == (True, False, [])
    assert guarded.get(f"/debates/{waiting}/images/0", "third").status_code == 200
    assert status_of(reviewer.threads.get, done) == 404
    assert status_of(reviewer.threads.delete, waiting) == 404
    assert status_of(reviewer.threads.copy, waiting) in (404, 409)
    assert (
        status_of(
            reviewer.runs.create, waiting, "bdog", command=APPROVE, interrupt_before=["finish"]
        )
        == 404
    )
    assert status_of(reviewer.threads.update_state, waiting, {"blueprint": None}) in (403, 404)
    assert status_of(reviewer.runs.create, waiting, "bdog", input=QUESTION) == 404
    assert (
        status_of(
            reviewer.runs.create, waiting, "bdog", command=APPROVE | {"update": {"rounds": []}}
        )
        == 404
    )

    decision = {"action": "stop", "edits": [{"op": "add", "entity": "hill"}], "reviewer": "first"}
    result = reviewer.runs.wait(waiting, "bdog", command={"resume": decision})["result"]
    assert (result["reviews"][0]["reviewer"], result["reviews"][0]["edits"][0]["author"]) == (
        "third",
        "third",
    )
    assert guarded.client("first").threads.get(waiting)["values"]["result"] == result


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        ({"model": "openai:unlisted"}, "its models are"),
        ({"opponent_models": ["local:."]}, "its models are"),
        ({"prompts": "."}, "only its operator"),
        ({"examples": "log"}, "only its operator"),
        ({"trace_images": True}, "only its operator"),
        ({"tools": ["mine.py:find"]}, "only its operator names a tool"),
        ({"image_edge": 4096}, "image_edge may be at most 2048"),
        ({"method": "mine.py:build"}, "its methods are"),
        ({"base_url": "elsewhere"}, "'base_url' is not a setting"),
        ({"rounds": 4}, "rounds may be at most 3"),
        ({"debaters": 4}, "debaters may be at most 3"),
        ({"max_entities": 41}, "max_entities may be at most 40"),
        ({"max_tokens": 9999}, "max_tokens may be at most"),
    ],
)
def test_a_request_cannot_pass_the_operators_rules(guarded, model, context, cause):
    with pytest.raises(Exception, match=cause):
        start(guarded.client("first"), **context)
    assert model.seen == []


def test_a_listed_model_can_be_chosen(guarded, model):
    start(guarded.client("first"), model="openai:other", method="direct", prompts=None)
    assert [seen.model for seen in model.seen] == ["other"]


def test_a_request_cannot_name_a_file_or_an_address(guarded, model, picture):
    address, count = f"{model.url}/cat.png", model.count
    block = {"type": "image_url", "image_url": {"url": address}}
    chat = {"messages": [{"role": "user", "content": [{"type": "text", "text": "Why?"}, block]}]}
    for given in (QUESTION | {"images": [str(picture)]}, QUESTION | {"images": [address]}, chat):
        with pytest.raises(Exception, match="never fetched"):
            start(guarded.client("first"), given)
    assert model.count == count


def test_state_written_by_a_caller_is_held_to_the_same_rules(guarded, waiting, model):
    client = guarded.client("first")
    header = client.threads.get_state(waiting)["values"]["header"]
    forged = {
        "its models": {"header": header | {"settings": header["settings"] | {"model": "openai:x"}}},
        "another user": {"header": header, "owner": "second"},
        "20 entities": {
            "owner": "first",
            "blueprint": {"entities": [{"name": f"n{n}"} for n in range(99)]},
        },
    }
    for cause, values in forged.items():
        client.threads.update_state(waiting, values | {"verdict": None}, as_node="draw_blueprint")
        with pytest.raises(Exception, match=cause):
            client.runs.wait(waiting, "bdog", input=None)
    assert len(model.seen) == 5


def test_forged_state_reaches_neither_other_users_nor_the_operator(
    guarded, waiting, model, bdog, monkeypatch
):
    forger = guarded.client("third")
    stolen = guarded.client("first").threads.get_state(waiting)["values"]
    empty = forger.threads.create(graph_id="bdog")["thread_id"]
    assert status_of(forger.threads.update_state, empty, stolen, as_node="draw_blueprint") == 403
    forged, _ = start(forger, method="direct")
    header = stolen["header"] | {"created": "yesterday", "settings": {"model": "openai:x"}}
    values = stolen | {"header": header, "result": None, "pending_review": None, "verdict": None}
    forger.threads.update_state(forged, values, as_node="draw_blueprint")
    assert guarded.get(f"/debates/{forged}/images/0", "third").status_code == 404

    for name, value in guarded.environment.items():
        monkeypatch.setenv(name, value)
    assert "does not allow" in bdog("resume", forged).err
    forger.threads.update_state(forged, {"result": {"status": "done"}}, as_node="finish")
    listed = bdog("list")
    assert (listed.code, waiting[:8] in listed.out, forged in listed.err) == (0, True, True)
    assert len(model.seen) == 6


def test_a_reviewer_cannot_pass_the_cap_on_rounds(guarded, waiting):
    for _ in range(3):
        output = guarded.client("first").runs.wait(
            waiting, "bdog", command={"resume": {"action": "another_round"}}
        )
    assert "3 rounds" in output["result"]["review"]["error"]
    assert len(output["result"]["rounds"]) == 3


def test_an_evaluation_runs_on_a_server_and_retries_only_what_failed(
    guarded, model, bdog, tmp_path, picture, monkeypatch
):
    rows = [QUESTION | {"id": n, "answer": "B", "image": picture.name} for n in range(3)]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = (
        "eval",
        tmp_path / "set.jsonl",
        "--out",
        tmp_path / "run",
        "--server",
        guarded.url,
        "--json",
    )
    refused = bdog(*command)
    assert (refused.code, "valid token" in refused.err) == (1, True)
    monkeypatch.setenv("BDOG_TOKEN", token_of("first"))
    model.plan(moderator=[Ended("refusal")])
    assert json.loads(bdog(*command).out)["methods"]["bdog"]["unanswered_by_cause"] == {
        "refused": 1
    }
    scores = json.loads(bdog(*command).out)["methods"]
    assert [score["accuracy"] for score in scores.values()] == [1, 1]
    assert len(model.seen) == 3 * 6 + 1
