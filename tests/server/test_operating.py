"""What an operator sets, and reads in the log."""

import threading

import pytest

from tests.fakes.provider import NO_EDITS, agreeable
from tests.server.running import QUESTION, TOKENS, Server, start
from tests.server.test_access import status_of
from tests.server.test_decisions import remote_batch
from tests.support import data_url, needs, noise_png, write_pictures

pytestmark = needs("langgraph_api")


@pytest.fixture(scope="module")
def capped(shared_provider, tmp_path_factory):
    rules = {"BDOG_TOKENS": TOKENS, "BDOG_MAX_DEBATE_TOKENS": "400", "BDOG_MAX_USER_RUNS": "1"}
    with Server(tmp_path_factory.mktemp("capped"), shared_provider.environment() | rules) as server:
        yield server


def test_a_debate_stops_calling_at_its_cap_and_each_run_is_one_line_of_the_log(capped, model):
    client = capped.client("first")
    done, output = start(client, tools=["none"])
    assert output["result"]["usage"]["calls"] == 4  # the last began below the cap
    with pytest.raises(Exception, match="may spend 400 tokens"):
        start(client, debaters=3, tools=["none"])
    assert len(model.seen) == 4 + 4
    with pytest.raises(Exception, match="empty"):
        start(client, {"question": " "})
    log = (capped.folder / "log").read_text()
    assert f"{done} first done: 480 tokens" in log
    assert (log.count("first refused: "), log.count("first failed: ")) == (1, 1)
    assert "Traceback" not in log


def test_a_user_has_so_many_runs_at_once_and_a_batch_waits_its_turn(capped, model, tmp_path):
    first, go_on = capped.client("first"), threading.Event()
    model.plan(blueprint=[lambda seen: (go_on.wait(90), agreeable)[1]])
    thread = first.threads.create()["thread_id"]
    run = first.runs.create(thread, "bdog", input=QUESTION)
    assert status_of(start, first) == 429
    assert "Wait for one to end" in capped.post("/debates/ask", "first", question="?").text
    assert start(capped.client("second"), method="direct")[1]["result"]["status"] == "done"
    go_on.set()
    first.runs.join(thread, run["run_id"])
    photos, flags = (
        write_pictures(tmp_path / "photos", 3),
        ["--question", "?", "--method", "direct"],
    )
    rows = remote_batch(capped, photos, tmp_path / "a.csv", *flags)
    assert [row["status"] for row in rows] == ["done"] * 3


def test_health_and_metrics_need_no_token(capped):
    assert [capped.get(path).status_code for path in ("/ok", "/metrics")] == [200, 200]


@needs("pydantic_monty", "cv2")
@pytest.mark.parametrize("settings", ["{}", '{"tools": ["zoom", "measure"]}'])
def test_programs_are_run_only_if_the_operator_says_so(model, tmp_path, settings):
    is_on, given = "measure" in settings, QUESTION | {"images": [data_url(noise_png(32))]}
    with Server(tmp_path, model.environment() | {"BDOG_SETTINGS": settings}) as server:
        model.plan(proponent=[NO_EDITS | {"program": "print(size(picture()))", "answer": "B"}])
        result = start(server.client(), given)[1]["result"]
        assert ("measure" in result["settings"]["tools"]) == is_on
        assert [e["output"] for e in result["looks"] if "program" in e] == ["(32, 32)"] * is_on
        if not is_on:
            with pytest.raises(Exception, match="only its operator switches on"):
                start(server.client(), given, tools=["measure"])


def test_rows_that_differ_from_a_key_lead_the_queue_most_confident_first(guarded, model):
    client = guarded.client("first")
    asked = [({}, "none"), ({"expect": "A"}, "none"), ({"expect": "A"}, "zoom")]
    threads = [start(client, QUESTION | key, tools=[e], review=["unsure"])[0] for key, e in asked]
    waiting = [
        each["thread"] for each in guarded.get("/debates/waiting", "first").json()["waiting"]
    ]
    assert waiting == threads[::-1]
