"""What an operator sets, and reads in the log."""

import threading

import pytest

from tests.fakes.provider import agreeable
from tests.server.running import QUESTION, TOKENS, Server, start
from tests.server.test_access import status_of
from tests.server.test_decisions import remote_batch
from tests.support import needs, write_pictures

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
