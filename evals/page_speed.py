"""How long the page's views take to open on a small, idle server and on a large, busy one.

The small one has 300 debates. The large one has 30,000, which are copies of those, and is checking
one table of 200 rows after another. Both have the same 50 rows waiting. The search is for one file,
so that it has to look at every debate.
"""

import itertools
import shutil
import sqlite3
import statistics
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from evals.measuring import keep, measure
from evals.speed_inputs import TABLE, table
from tests.browsing import open_page
from tests.fakes.provider import FakeProvider
from tests.server.pages import give_name
from tests.server.running import Server, start
from tests.support import BDOG, data_url, write_pictures

FEW, MANY = 300, 30_000
WAITING, REPEATS, TABLE_ROWS = 50, 5, 200
SEARCH, BATCH = "search=doubtful+17.png", "owner=local&name=doubtful"
# Each view's address, what is true once it is open, and the request that it mainly waits for.
VIEWS = {
    "list": ("", "document.querySelectorAll('#debates img').length === 12", "list"),
    "search": (
        f"?{SEARCH}",
        "document.querySelectorAll('#debates img').length === 1",
        f"list?{SEARCH}",
    ),
    "queue": ("review", "document.querySelector('.pictures img')?.naturalWidth", "waiting"),
    "batches": ("batches", "document.querySelector('#batch-list li')", "batches"),
    "batch": (f"batch?{BATCH}", "document.querySelector('.rows tbody tr')", f"batch?{BATCH}"),
}


def multiply(home, times):
    with closing(sqlite3.connect(home / "debates.sqlite")) as database, database:
        threads = [row[0] for row in database.execute("SELECT DISTINCT thread_id FROM checkpoints")]
        for name in ("checkpoints", "writes"):
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
            rest = ", ".join(columns[1:])
            for thread, copy in itertools.product(threads, range(1, times)):
                database.execute(
                    f"INSERT INTO {name} SELECT ?, {rest} FROM {name} WHERE thread_id = ?",
                    (str(uuid.uuid5(uuid.UUID(thread), str(copy))), thread),
                )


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


@contextmanager
def checking_tables(server, model):
    stop = threading.Event()

    def check():
        while not stop.is_set():
            job = table(TABLE_ROWS)
            model.default = job.reply
            start(server.client(), {"form": TABLE, "image": data_url(job.content)})

    with ThreadPoolExecutor() as pool:
        checking = pool.submit(check)
        time.sleep(2)
        try:
            yield
        finally:
            stop.set()
        checking.result()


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
        runs = []
        for turn in range(REPEATS):
            # Each view comes first once, so that each meets every stage of a table's check.
            views = [*VIEWS][turn:] + [*VIEWS][:turn]
            idle = {view: seconds(page, few, view) for view in views}
            with checking_tables(many, model):
                runs.append((idle, {view: seconds(page, many, view) for view in views}))
        for view in VIEWS:
            pairs = [(idle[view], busy[view]) for idle, busy in runs]
            figures[view] = {
                name: {
                    "few": round(statistics.median(a[name] for a, _ in pairs), 3),
                    "many": round(statistics.median(b[name] for _, b in pairs), 3),
                    "slowest": round(max(b[name] for _, b in pairs), 3),
                    "ratio": round(statistics.median(b[name] / a[name] for a, b in pairs), 2),
                }
                for name in pairs[0][0]
            }
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, FakeProvider(remember=False) as fake:
        fake.holds_schemas = False
        keep("page_speed", run(Path(folder), fake))
