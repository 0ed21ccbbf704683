"""Debating through the SDK."""

import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bdog_graph.api import ask
from tests.fakes.langsmith import FakeLangSmith
from tests.fakes.provider import GRAPH, sets
from tests.server.running import APPROVE, QUESTION, Server, start
from tests.support import ROOT, bdog_process, data_url, needs, noise_png, wait_for

pytestmark = needs("langgraph_api")


@pytest.fixture(scope="module")
def smith():
    with FakeLangSmith() as fake:
        yield fake


@pytest.fixture(scope="module")
def client(shared_provider, smith, tmp_path_factory):
    """`langgraph dev` on the project's langgraph.json, with its keys in .env."""
    folder = tmp_path_factory.mktemp("dev")
    (folder / "bdog_graph").symlink_to(ROOT / "bdog_graph")
    (folder / "langgraph.json").write_bytes((ROOT / "langgraph.json").read_bytes())
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    variables = shared_provider.environment()
    keys = smith.environment() | {"OPENAI_API_KEY": variables.pop("OPENAI_API_KEY")}
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in keys.items()))
    variables |= {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    with Server(folder, variables, command) as server:
        yield server.client()


def test_a_langsmith_key_alone_sends_no_trace(client, smith, model):
    start(client, QUESTION | {"question": "Whose secret is it?"})
    time.sleep(2)  # traces are sent in the background
    assert b"secret" not in smith.received


def test_schemas_are_documented(client):
    schemas = client.assistants.get_schemas(client.assistants.search()[0]["assistant_id"])
    inputs, settings = (schemas[name]["properties"] for name in ("input_schema", "context_schema"))
    assert all(inputs[name]["description"] for name in ("question", "images", "choices", "context"))
    assert all(field["description"] for field in settings.values())
    assert ("vote" in settings["method"]["enum"], settings["rounds"]["minimum"]) == (True, 1)
    assert "stop_reason" in schemas["output_schema"]["$defs"]["Result"]["properties"]


def test_each_turn_is_streamed(client, model, picture):
    given = QUESTION | {"images": [data_url(picture.read_bytes())]}
    parts = client.runs.stream(
        None, "bdog", input=given, context={"debaters": 2}, stream_mode="custom"
    )
    events = [part.data for part in parts if part.event == "custom"]
    assert [event["event"] for event in events] == [
        "look",
        "blueprint",
        "second_reading",
        *["turn"] * 4,
        "round",
        "result",
    ]
    assert events[-1]["result"]["answer"] == "B"
    assert {len(seen.images) for seen in model.seen} == {1}


def test_a_chat_client_gets_a_readable_reply_and_a_clean_second_question(client, model, picture):
    image = {"type": "image_url", "image_url": {"url": data_url(picture.read_bytes())}}
    message = {"role": "user", "content": [{"type": "text", "text": "What is it?"}, image]}
    thread, _ = start(client, QUESTION | {"context": "A hint."}, rounds=1)
    parts = list(
        client.runs.stream(
            thread, "bdog", input={"messages": [message]}, stream_mode="messages-tuple"
        )
    )
    (reply,) = [
        part.data[0]["content"]
        for part in parts
        if part.event == "messages" and part.data[0]["type"] != "human"
    ]
    assert reply.startswith("**Answer:** a wagon")
    assert "girl -> holds -> wagon" in reply
    result = client.runs.wait(thread, "bdog", input={"question": "And now?"})["result"]
    assert {key: part for key, part in result["question"].items() if part} == {"text": "And now?"}
    assert (len(result["rounds"]), result["usage"]["calls"], result["settings"]["rounds"]) == (
        1,
        5,
        3,
    )
    assert [len(seen.images) for seen in model.seen] == [0] * 5 + [1] * 5 + [0] * 5


def test_every_review_point_and_decision(client, model):
    model.plan(opponent=[sets("girl", "age", "9"), sets("girl", "age", "10")])
    thread, _ = start(client, rounds=2, review=["blueprint", "round", "deadlock", "verdict"])
    edit = {"edits": [{"op": "add", "entity": "hill"}], "guidance": "Mind the slope."}
    steps = [
        ("blueprint", {"type": "edit", "edited_action": {"name": "continue_debate", "args": edit}}),
        ("round", {"type": "approve"}),
        ("deadlock", {"type": "respond", "message": "sideways"}),
        ("deadlock", {"type": "reject", "message": "Once more."}),
        ("verdict", {"type": "respond", "message": "push"}),
    ]
    errors = []
    for point, decision in steps:
        assert client.threads.get(thread)["status"] == "interrupted"
        (interrupt,) = client.threads.get_state(thread)["interrupts"]
        assert interrupt["value"]["point"] == point
        errors.append(bool(interrupt["value"]["error"]))
        output = client.runs.wait(thread, "bdog", command={"resume": {"decisions": [decision]}})
    assert errors == [False, False, False, True, False]
    assert (output["result"]["answer"], output["result"]["stop_reason"], len(model.seen)) == (
        "A",
        "reviewer",
        11,
    )

    thread, output = start(client, review=["blueprint"])
    assert output["result"]["status"] == "waiting"
    stopped = client.runs.wait(
        thread, "bdog", command={"resume": {"decisions": [{"type": "reject"}]}}
    )
    assert (stopped["result"]["answer"], stopped["result"]["rounds"]) == ("B", [])


@pytest.mark.parametrize("debaters", [1, 2])
def test_a_fork_with_a_changed_blueprint_replays_from_there(client, model, debaters):
    thread, _ = start(client, debaters=debaters)
    history = client.threads.get_history(thread, limit=50)
    drawn = next(state for state in history if "proponent" in state["next"])
    changed = {"entities": [{"name": "sledge", "attributes": [], "evidence": []}], "relations": []}
    fork = client.threads.update_state(
        thread, {"blueprint": changed}, checkpoint=drawn["checkpoint"]
    )
    model.seen.clear()
    result = client.runs.wait(thread, "bdog", input=None, checkpoint=fork["checkpoint"])["result"]
    assert result["blueprint"] == result["conclusion"] == changed
    assert model.roles() == ["proponent"] * debaters + ["opponent"] * debaters + ["moderator"]


def test_bdog_serve_runs_jobs_at_once_survives_a_kill_and_shares_with_the_cli(
    model, tmp_path, picture
):
    server = Server(tmp_path, model.environment())

    def cli(*arguments):
        return json.loads(bdog_process(*arguments, "--json", env=server.environment).stdout)

    with server, ThreadPoolExecutor(4) as pool:
        client = server.client()
        together = threading.Barrier(4, timeout=60)
        model.plan(blueprint=[lambda _: (together.wait(), GRAPH)[1]] * 4)
        given = QUESTION | {"images": [data_url(picture.read_bytes())]}
        threads = [
            t for t, _ in pool.map(lambda _: start(client, given, review=["verdict"]), range(4))
        ]
        assert not together.broken
        model.plan(moderator=[model.hang])
        running = client.threads.create()["thread_id"]
        client.runs.create(running, "bdog", input=given)
        wait_for(lambda: len(model.seen) == 25)
        assert server.get("/threads/x", Origin="https://example.com").status_code == 401
        assert server.get("/threads/x", Host="example.com").status_code == 401
    with server:
        client = server.client()
        assert {each["thread_id"] for each in client.threads.search(status="interrupted")} == set(
            threads
        )
        assert client.runs.wait(threads[0], "bdog", command=APPROVE)["result"]["answer"] == "B"
        assert client.runs.wait(running, "bdog", input=None)["result"]["usage"]["calls"] == 5
        assert model.roles()[25:] == ["moderator"]

        assert cli("resume", threads[1], "--answer", "A")["status"] == "done"
        assert client.threads.get(threads[1])["values"]["result"]["answer"] == "A"
        from_cli = cli("ask", "Why?", "--review", "verdict")["id"]
        assert client.runs.wait(from_cli, "bdog", command=APPROVE)["result"]["status"] == "done"
        listed = bdog_process("list", "--status", "waiting", env=server.environment).stdout
        assert cli("show", listed.splitlines()[1].split()[0])["id"] in threads
        client.threads.delete(threads[2])
        assert sorted(each["status"] for each in cli("list")) == ["done"] * 4 + ["waiting"]


@pytest.mark.parametrize("tracing", [False, True])
def test_the_server_traces_only_when_told_to_and_without_images(model, tmp_path, tracing):
    with FakeLangSmith() as smith:
        variables = model.environment() | smith.environment()
        with Server(
            tmp_path, variables | ({"LANGSMITH_TRACING": "true"} if tracing else {})
        ) as server:
            thread, _ = start(server.client(), QUESTION | {"images": [data_url(noise_png())]})
            if not tracing:
                start(server.client())  # time for a first trace to have been sent
                assert smith.paths == []
                return
            wait_for(lambda: smith.runs() and "outputs" in smith.runs()[0])
    assert smith.runs()[0]["extra"]["metadata"]["thread_id"] == thread
    assert "opponent 1, round 1" in [run["name"] for run in smith.runs()]
    assert len(smith.received) < 200_000
    assert set(smith.paths) <= {"/info", "/runs/multipart"}


def test_a_restarted_server_finds_stored_threads_by_every_kind_of_search(provider, tmp_path):
    names = [ask(f"Q{n}?", method="direct", review=["verdict"] * (n == 0)).id for n in range(6)]

    def found(**query):
        return [names.index(each["thread_id"]) for each in client.threads.search(**query)]

    with Server(tmp_path, provider.environment()) as server:
        client = server.client()
        assert (found(limit=1), found(limit=1, offset=2)) == ([5], [3])
        assert (found(status="interrupted"), found(ids=[names[1]])) == ([0], [1])
        bdog_process("delete", names[5])
        assert found(limit=1) == [4]
    with server:
        client = server.client()
        assert found(values={"header": {"question": {"text": "Q1?"}}}, limit=1) == [1]
        assert found(sort_by="updated_at", sort_order="asc", limit=2) == [0, 1]
    with server:
        with pytest.raises(Exception, match="already exists"):
            server.client().threads.create(thread_id=names[2])
        assert server.client().threads.count() == 5
