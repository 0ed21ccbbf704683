import base64
import json

import pytest

from bdog_graph.runtime.nodes import scrubbed
from tests.fakes import langsmith
from tests.fakes.langsmith import PROJECT
from tests.fakes.provider import KEY, error
from tests.support import bdog_process, noise_png


@pytest.fixture
def smith(monkeypatch):
    with langsmith.FakeLangSmith() as fake:
        for name, value in fake.environment().items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def ask(provider, tmp_path):
    (tmp_path / "big.png").write_bytes(noise_png())
    command = ("ask", "Why?", "--image", tmp_path / "big.png", "--json")
    return lambda *more: json.loads(bdog_process(*command, *more).stdout)


def test_a_key_alone_sends_nothing(smith, ask):
    assert ask()["status"] == "done"
    assert smith.paths == []


def test_a_trace_reads_like_the_debate_and_holds_no_image_or_key(smith, ask, provider, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    provider.plan(moderator=[error(500, f"a proxy quotes {KEY}")])
    result = ask()
    (root,) = [run for run in smith.runs() if "parent_run_id" not in run]
    calls = [run for run in smith.runs() if run["run_type"] == "llm"]
    assert [(smith.parent(run)["name"], run["name"], "error" in run) for run in calls] == [
        ("draw_blueprint", "blueprint", False),
        ("second_reading", "second reading", False),
        ("proponent", "proponent 1, round 1", False),
        ("opponent", "opponent 1, round 1", False),
        ("moderator", "moderator, round 1", True),
        ("moderator", "moderator, round 1", False),
    ]
    assert all(smith.parent(smith.parent(run)) is root for run in calls)
    assert calls[0]["extra"]["metadata"]["usage_metadata"]["total_tokens"] == 120
    assert (root["name"], root["extra"]["metadata"]["thread_id"]) == ("bdog", result["id"])
    assert root["outputs"]["result"]["stop_reason"] == "agreement"
    assert len(smith.received) < 200_000
    assert KEY.encode() not in smith.received
    assert langsmith.KEY.encode() not in smith.received


def test_a_setting_includes_the_images(smith, ask, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    ask("--method", "direct", "--set", "trace_images=true")
    assert base64.b64encode(noise_png()) in smith.received


def test_a_trace_shows_the_tools_and_none_of_their_pictures(
    smith, ask, provider, monkeypatch, tmp_path
):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    (tmp_path / "mine.py").write_text("def parts(picture): return [('valve', [0, 0, 1, 1])]")
    provider.plan(opponent=[{"look": [{"box": [0, 0, 900, 900]}]}])
    ask("--set", f"tools=zoom,{tmp_path / 'mine.py'}:parts")
    own, zoom = (run for run in smith.runs() if run["run_type"] == "tool")
    assert [(smith.parent(run)["name"], run["name"]) for run in (own, zoom)] == [
        ("read", "parts"),
        ("zoom", "zoom"),
    ]
    assert ("valve" in json.dumps(own["outputs"]), zoom["inputs"]["region"]["box"][0]) == (True, 0)
    assert len(provider.seen[4].images) == 2
    assert len(smith.received) < 300_000


def test_a_persons_word_becomes_feedback_on_the_trace_that_gave_the_answer(smith, ask, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    waiting = ask("--review", "verdict", "--method", "direct")
    (root,) = [run for run in smith.runs() if "parent_run_id" not in run]
    bdog_process("resume", waiting["id"], "--approve")
    bdog_process("correct", waiting["id"], "--answer", "a sled")
    verdicts = [each for each in smith.feedback if each.get("key") == "correct"]
    assert [(each["run_id"], each["score"]) for each in verdicts] == [
        (root["id"], 1),
        (root["id"], 0),
    ]
    assert b"a sled" in smith.received
    assert {each["session_id"] for each in verdicts} == {PROJECT}
    assert set(smith.projects) == {root["session_name"]}


def test_a_file_is_left_out_however_it_is_encoded():
    data = bytes(range(256)) * 4
    wrapped = base64.encodebytes(data).decode()
    given = [data, wrapped, f"data:application/pdf;pages=3-4;base64,{wrapped}"]
    assert scrubbed([*given, "A question."]) == ["[image left out]"] * 3 + ["A question."]
