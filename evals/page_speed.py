"""How long the page's list, a search and the queue take to open, with 300 and 30,000 debates.

Both folders have the same 50 rows waiting. The large one's other debates are copies of the small
one's. The search is for one file, so that it has to look at every debate.
"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from evals.measuring import keep, measure
from evals.storage import FEW, MANY, multiply
from tests.browsing import open_page
from tests.fakes.provider import FakeProvider
from tests.server.pages import give_name
from tests.server.running import Server
from tests.support import BDOG, write_pictures

WAITING, REPEATS = 50, 9
SEARCH = "search=doubtful+17.png"
# Each view's address, what is true once it is open, and the request that it mainly waits for.
VIEWS = {
    "list": ("", "document.querySelectorAll('#debates img').length === 12", "list"),
    "search": (
        f"?{SEARCH}",
        "document.querySelectorAll('#debates img').length === 1",
        f"list?{SEARCH}",
    ),
    "queue": ("review", "document.querySelector('.pictures img')?.naturalWidth", "waiting"),
}


def ask(server, folder, question, *flags):
    command = [*BDOG, "batch", folder, "--question", question, "--out", f"{folder}.csv", *flags]
    measure([*command, "--method", "direct"], server.environment)


def seconds(page, server, view):
    place, is_open, route = VIEWS[view]
    page.goto("about:blank")
    started = time.monotonic()
    page.goto(f"{server.url}/#{place}", wait_until="commit")
    page.wait_for_function(f"() => {is_open}")
    opened = time.monotonic()
    answered = server.get(f"/debates/{route}").raise_for_status().elapsed.total_seconds()
    return {"to_open": opened - started, "its_request": answered}


def run(scratch, model):
    few, many = (Server(scratch / str(count), model.environment()) for count in (FEW, MANY))
    ask(few, write_pictures(scratch / "sure", FEW), "Why?")
    shutil.copytree(few.folder, many.folder)
    multiply(many.folder / "home", MANY // FEW)
    doubtful = write_pictures(scratch / "doubtful", WAITING, 96)
    for server in (few, many):
        ask(server, doubtful, "Doubtful?", "--review", "verdict")
        measure([*BDOG, "list", "--limit", 1], server.environment)  # which indexes the copies
    figures = {}
    with few, many, open_page() as page:
        for server in (few, many):
            page.goto(f"{server.url}/#review")
            give_name(page, "timer")
        for view in VIEWS:
            pairs = [[seconds(page, each, view) for each in (few, many)] for _ in range(REPEATS)]
            figures[view] = {
                name: {
                    "few": round(statistics.median(a[name] for a, _ in pairs), 3),
                    "many": round(statistics.median(b[name] for _, b in pairs), 3),
                    "ratio": round(statistics.median(b[name] / a[name] for a, b in pairs), 2),
                }
                for name in pairs[0][0]
            }
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, FakeProvider(remember=False) as fake:
        keep("page_speed", run(Path(folder), fake))
