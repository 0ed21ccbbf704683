"""Two Aegra workers on PostgreSQL and Redis, and a team that uses them.

One user runs a batch of 200 with `--server`, and a worker is killed midway. Both workers are then
restarted. Another user reviews through the page, and four scripted reviewers finish the queue on
both workers. Everything listens on loopback, and is installed from conda-forge and PyPI into the
tools folder. It needs `micromamba` on the PATH, and Chromium.
"""

import argparse
import csv
import os
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from playwright.sync_api import expect

from evals.measuring import keep
from tests.browsing import open_page
from tests.fakes.loopback import free_port
from tests.fakes.provider import FakeProvider, agreeable
from tests.server.pages import press_on_row, sign_in
from tests.server.reviewers import assert_each_decided_once, review_together
from tests.server.running import TOKENS, Client, token_of
from tests.support import (
    BDOG,
    ROOT,
    clean_environment,
    data_url,
    noise_png,
    wait_for,
    write_pictures,
)

DEBATES, CALLS_EACH, PATIENCE = 200, 4, 900
# PostgreSQL refuses to run as root.
AS_USER = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}


def install(tools):
    if not (tools / "bin/aegra-installed").exists():
        packages = ["python=3.12", "pip", "postgresql", "redis-server"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", tools, "-c", "conda-forge", *packages], check=True
        )
        pip = [tools / "bin/python", "-m", "pip", "install", "-q"]
        subprocess.run(
            [*pip, "aegra-api>=0.11", "opentelemetry-instrumentation>=0.49b0", "-e", ROOT],
            check=True,
        )
        (tools / "bin/aegra-installed").touch()


@contextmanager
def running(command, log, **options):
    with log.open("a") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def start_services(stack, tools, scratch):
    data, postgres, redis = scratch / "postgres", free_port(), free_port()
    scratch.chmod(0o777)
    init = [tools / "bin/initdb", "-D", data, "-U", "bdog", "-A", "trust", "-E", "UTF8"]
    subprocess.run(init, check=True, capture_output=True, **AS_USER)
    command = [tools / "bin/postgres", "-D", data, "-h", "127.0.0.1", "-p", postgres, "-k", data]
    stack.enter_context(running(command, scratch / "postgres.log", **AS_USER))
    command = [tools / "bin/redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", ""]
    stack.enter_context(running(command, scratch / "redis.log"))
    ready = [tools / "bin/pg_isready", "-q", "-h", "127.0.0.1", "-p", str(postgres)]
    wait_for(lambda: subprocess.run(ready, check=False).returncode == 0)
    return {
        "DATABASE_URL": f"postgresql://bdog@127.0.0.1:{postgres}/postgres",
        "REDIS_URL": f"redis://127.0.0.1:{redis}/0",
        "REDIS_BROKER_ENABLED": "true",
        "AEGRA_CONFIG": str(ROOT / "aegra.json"),
        "BDOG_TOKENS": TOKENS,
    }


def start_worker(stack, tools, scratch, environment):
    port = free_port()
    command = [tools / "bin/uvicorn", "aegra_api.main:app", "--host", "127.0.0.1", "--port", port]
    log = scratch / "workers.log"
    process = stack.enter_context(running(command, log, env=environment, cwd=ROOT))

    def is_up():
        assert process.poll() is None, log.read_text()[-3000:]
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    wait_for(is_up, 180)
    return process, Client(f"http://127.0.0.1:{port}")


class Batch:
    """The user `first`, at a machine with no key and no debates."""

    def __init__(self, scratch):
        self.sheet = scratch / "trees.csv"
        self._command = [*BDOG, "batch", write_pictures(scratch / "photos", DEBATES, 96)]
        self._command += ["--question", "Which?", "--choice", "ash", "--choice", "beech"]
        self._command += ["--out", self.sheet, "--review", "verdict", "--set", "tools=none"]
        self._environment = clean_environment(
            BDOG_HOME=str(scratch / "home"), BDOG_TOKEN=token_of("first")
        )

    def start(self, url):
        command = map(str, [*self._command, "--concurrency", 20, "--server", url])
        return subprocess.Popen([*command], env=self._environment)


def rows_in(sheet):
    return list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))


def results_of(server, rows):
    client = server.client("first")
    threads = [row["debate_id"] for row in rows]
    return {each: client.threads.get_state(each)["values"]["result"] for each in threads}


def survive_a_kill(batch, victim, server, model):
    started = time.monotonic()
    with batch.start(server.url) as asking:
        wait_for(lambda: model.count > DEBATES * CALLS_EACH / 2 or asking.poll(), PATIENCE)
        victim.kill()
        killed = time.monotonic()
    seconds, rows = time.monotonic() - started, rows_in(batch.sheet)
    assert Counter(row["status"] for row in rows) == {"waiting": DEBATES}
    return {
        "waiting": len(rows),
        "calls_in_results": sum(r["usage"]["calls"] for r in results_of(server, rows).values()),
        "calls_received": model.count,
        "killed_at_seconds": round(killed - started, 1),
        "seconds": round(seconds, 1),
    }


def review_in_the_page(server):
    """One row is given a wrong answer, which is then corrected. Returns its file."""
    with open_page() as page:
        sign_in(page, server.url, "third", "review")
        expect(page.locator("#left")).to_contain_text(f"{DEBATES} to review")
        expect(page.locator("#origin")).to_contain_text("batch trees")
        file = page.locator("#origin").inner_text().split()[0]
        press_on_row(page, "Proposed answer", "b")
        expect(page.locator("#left")).to_contain_text("1 decided")
        page.keyboard.press("Backspace")
        press_on_row(page, "Set by third", "a")
        expect(page.locator("#one")).to_contain_text("Proposed answer")
        page.get_by_role("link", name="What I have decided").click()
        expect(page.locator("#debates li")).to_contain_text([f"ash{file}"])
        expect(page.locator("#debates img")).to_have_js_property("naturalWidth", 96)
    return file


def ask_stop_resume_and_delete(server, model):
    model.plan(opponent=[model.hang])
    before, calls = model.count, CALLS_EACH + 1  # with its tools, a debate has a second reading
    with open_page() as page:
        sign_in(page, server.url, "second")
        page.get_by_label("Question", exact=True).fill("What is it?")
        page.get_by_label("Drop or paste").set_input_files(ROOT / "examples/house.png")
        expect(page.locator("#chosen img")).to_have_count(1)
        page.get_by_role("button", name="Ask").click()
        expect(page.get_by_role("tab", name="Proponent 1")).to_be_visible()
        wait_for(lambda: model.count == before + calls - 1)
        page.get_by_role("button", name="Stop", exact=True).click()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".answer")).to_contain_text("a wagon")
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete").click()
        expect(page.locator("#home")).to_be_visible()
    assert server.get("/debates/list", "second").json()["debates"] == []
    assert model.count - before == calls + 1


def ask_twice_and_delete(server):
    client = server.client("second")
    thread = client.threads.create()["thread_id"]
    for side in (30, 31):
        given = {"question": "What is it?", "image": data_url(noise_png(side))}
        client.runs.wait(thread, "bdog", input=given, context={"method": "direct"})
    client.threads.delete(thread)


def query(tools, environment, sql):
    return subprocess.check_output([tools / "bin/psql", "-Atc", sql, environment["DATABASE_URL"]])


def main(tools, scratch, stack):
    model = stack.enter_context(
        FakeProvider(lambda s: time.sleep(1) or agreeable(s), remember=False)
    )
    environment = clean_environment(**start_services(stack, tools, scratch), **model.environment())
    batch = Batch(scratch)
    (victim, _), (survivor, server) = (
        start_worker(stack, tools, scratch, environment) for _ in "12"
    )
    figures = survive_a_kill(batch, victim, server, model)

    survivor.kill()
    # Half the debates now stand as those of a version without the index did.
    query(tools, environment, "DELETE FROM store WHERE prefix = 'bdog.debates' AND key < '8'")
    query(tools, environment, "DELETE FROM store WHERE prefix = 'bdog.index'")
    one, other = (start_worker(stack, tools, scratch, environment)[1] for _ in "12")
    assert one.get("/debates/waiting", "second").json()["waiting"] == []
    calls, corrected = model.count, review_in_the_page(one)
    sent = review_together([one.url, other.url])
    assert batch.start(other.url).wait() == 0
    rows = {row["file"]: row for row in rows_in(batch.sheet)}
    (scratch / "downloaded.csv").write_bytes(
        one.get("/debates/sheet?owner=first&name=trees", "first").content
    )
    assert rows_in(scratch / "downloaded.csv") == list(rows.values())
    figures["review"] = {
        "rows_done": sum(row["status"] == "done" for row in rows.values()),
        "decisions_sent_by_scripts": len(sent),
        "refused_as_stale": sum(each["status"] == 409 for each in sent),
        "model_calls": model.count - calls,
    }
    assert rows.pop(corrected).items() >= {"answer": "ash", "reviewer": "third"}.items()
    assert_each_decided_once(sent, results_of(one, rows.values()))
    ask_stop_resume_and_delete(other, model)
    ask_twice_and_delete(other)
    pictures = "SELECT count(*) FROM store WHERE prefix LIKE 'bdog.images.%'"
    assert int(query(tools, environment, pictures)) == DEBATES
    decided = "SELECT count(*) FROM store WHERE prefix LIKE 'bdog.decisions.%'"
    assert int(query(tools, environment, decided)) == DEBATES
    keep("cluster", figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, default=Path(tempfile.gettempdir()) / "bdog-cluster")
    tools = parser.parse_args().tools
    install(tools)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        main(tools, Path(scratch), stack)
