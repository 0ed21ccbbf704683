"""How long the review queue takes to open, with 300 rows waiting among the 3,000 of a batch.

The time runs from opening the address until the first picture is shown and its keys work. Four
scripted reviewers then work through the queue together, with delays and retries.
"""

import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect

from evals.measuring import keep, measure
from tests.browsing import open_page
from tests.fakes.believer import believing
from tests.fakes.provider import FakeProvider
from tests.server.pages import sign_in
from tests.server.reviewers import assert_each_decided_once, review_together
from tests.server.running import TOKENS, Server
from tests.support import BDOG, write_pictures

ROWS, DOUBTFUL = 3000, 300


def seconds_to_open(server):
    with open_page() as page:
        sign_in(page, server.url, "third")
        page.goto("about:blank")
        started = time.monotonic()
        page.goto(f"{server.url}/#review")
        page.wait_for_function("() => document.getElementById('keys').textContent")
        opened = time.monotonic()
        expect(page.locator("#left")).to_contain_text(f"{DOUBTFUL} to review")
        page.keyboard.press("Space")
        page.wait_for_function("() => document.getElementById('keys').textContent")
        return {"open": round(opened - started, 2), "next": round(time.monotonic() - opened, 2)}


def decide_together(server):
    threads = [each["thread"] for each in server.get("/debates/waiting", "third").json()["waiting"]]
    started, sent = time.monotonic(), review_together([server.url])
    seconds = round(time.monotonic() - started)
    decided_by = {each["thread"]: each["user"] for each in sent if each["status"] == 200}
    exported = {t: server.get(f"/debates/{t}/export?format=json", decided_by[t]) for t in threads}
    assert_each_decided_once(sent, {thread: each.json() for thread, each in exported.items()})
    return {"rows": len(threads), "decisions_sent": len(sent), "seconds": seconds}


def run(folder):
    pictures = write_pictures(folder / "pictures", ROWS, 96)
    doubtful = {path.read_bytes() for path in sorted(pictures.iterdir())[:: ROWS // DOUBTFUL]}

    def reply(seen):
        differs = seen.role == "reader" and seen.images[0][1] in doubtful
        return believing("no" if differs else "yes")(seen)

    command = [*BDOG, "batch", pictures, "--question", "Damaged?", "--out", folder / "out.csv"]
    command += ["--choice", "yes", "--choice", "no", "--method", "adaptive", "--review", "unsure"]
    command += ["--set", "tools=none"]
    with FakeProvider(reply, remember=False) as model:
        server = Server(folder, model.environment() | {"BDOG_TOKENS": TOKENS})
        with server:
            batch = measure(command, server.environment)
            running = [seconds_to_open(server) for _ in range(3)]
        with server:
            restarted = [seconds_to_open(server) for _ in range(3)]
            reviewed = decide_together(server)
        again = measure(command, server.environment)
    return {
        "batch": {"seconds": batch.seconds, "peak_gb": batch.peak_gb, "again": again.seconds},
        "server_running_during_the_batch": running,
        "server_started_afterwards": restarted,
        "four_reviewers": reviewed,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        keep("review_queue", run(Path(scratch)))
