"""How storage scales with the debates stored, uploads to a server, and a debate's rounds.

The large folder is made by copying the rows of 300 real debates under new thread ids.
"""

import argparse
import itertools
import json
import random
import shutil
import sqlite3
import statistics
import string
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

from evals.measuring import keep, measure
from tests.fakes.provider import NO_EDITS, FakeProvider, agreeable, sets
from tests.server.running import QUESTION, Server, start
from tests.support import BDOG, clean_environment, data_url, noise_png, write_pictures

FEW, MANY, REPEATS = 300, 30_000, 5
UPLOADS, UPLOAD_SIDE = 200, 1000  # noise of this size is a PNG of 3 MB
ENTITIES = [f"thing {number}" for number in range(20)]


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def multiply(home, times):
    with closing(sqlite3.connect(home / "debates.sqlite")) as database, database:
        threads = [row[0] for row in database.execute("SELECT DISTINCT thread_id FROM checkpoints")]
        for table in ("checkpoints", "writes"):
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            rest = ", ".join(columns[1:])
            for thread, copy in itertools.product(threads, range(1, times)):
                database.execute(
                    f"INSERT INTO {table} SELECT ?, {rest} FROM {table} WHERE thread_id = ?",
                    (str(uuid.uuid5(uuid.UUID(thread), str(copy))), thread),
                )


def time_once(server):
    listed = measure([*BDOG, "list", "--limit", 20], server.environment)
    assert len(listed.output.splitlines()) == 21
    started = time.monotonic()
    with server:
        up = time.monotonic()
        assert len(server.client().threads.search(limit=20)) == 20
        return {
            "list_20": listed.seconds,
            "server_start": up - started,
            "first_search": time.monotonic() - up,
        }


def with_more_debates(scratch, model):
    servers = {count: Server(scratch / str(count), model.environment()) for count in (FEW, MANY)}
    pictures = write_pictures(scratch / "pictures", FEW)
    batch = [*BDOG, "batch", pictures, "--question", "Why?", "--out", scratch / "out.csv"]
    batch += ["--set", "tools=none"]
    measure(batch, servers[FEW].environment)
    shutil.copytree(servers[FEW].folder, servers[MANY].folder)
    multiply(servers[MANY].folder / "home", MANY // FEW)
    indexing = measure([*BDOG, "list"], servers[MANY].environment)
    assert len(indexing.output.splitlines()) == MANY + 1
    runs = [{count: time_once(server) for count, server in servers.items()} for _ in range(REPEATS)]
    figures = {"seconds_to_index_and_list_all": indexing.seconds}
    for name in runs[0][FEW]:
        figures[name] = {
            **{
                f"seconds_with_{n}": round(statistics.median(run[n][name] for run in runs), 2)
                for n in servers
            },
            "ratio": round(statistics.median(run[MANY][name] / run[FEW][name] for run in runs), 2),
        }
    return figures


def with_uploads(scratch, model):
    def upload(seed, side=UPLOAD_SIDE):
        given = QUESTION | {"images": [data_url(noise_png(side, seed))]}
        assert start(server.client(), given, tools=["none"])[1]["result"]["status"] == "done"

    with Server(scratch, model.environment()) as server:
        upload(0, side=16)  # which imports the provider's client
        memory, disk = server.resident_megabytes(), megabytes(scratch)
        for seed in range(UPLOADS):
            upload(seed)
        return {
            "uploads": UPLOADS,
            "mb_each": round(len(noise_png(UPLOAD_SIDE)) / 1e6, 1),
            "memory_growth_mb": round(server.resident_megabytes() - memory, 1),
            "disk_mb_each": round((megabytes(scratch) - disk) / UPLOADS, 1),
        }


def never_agreeing():
    """Each turn gives every entity a new value, with evidence that no compression shortens."""
    letters = random.Random(0)

    def reply(seen):
        if seen.role == "blueprint":
            return NO_EDITS | {"objects": ENTITIES}
        if seen.role == "moderator":
            return agreeable(seen)
        edits = [sets(name, "mark", text(8), text(60))["attributes"][0] for name in ENTITIES]
        return NO_EDITS | {"attributes": edits}

    def text(length):
        return "".join(letters.choices(string.ascii_lowercase, k=length))

    return reply


def with_rounds(scratch, model):
    model.default, sizes = never_agreeing(), {}
    for rounds in (5, 10):
        home = scratch / str(rounds)
        command = [*BDOG, "ask", "Why?", "--debaters", 3, "--rounds", rounds, "--json"]
        ran = measure(command, clean_environment(BDOG_HOME=str(home), **model.environment()))
        assert len(json.loads(ran.output)["rounds"]) == rounds
        sizes[rounds] = megabytes(home)
    return {
        **{f"mb_for_{n}": round(size, 2) for n, size in sizes.items()},
        "ratio": round(sizes[10] / sizes[5], 2),
    }


PARTS = {"debates": with_more_debates, "uploads": with_uploads, "rounds": with_rounds}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="print one part, and keep nothing")
    only, figures = parser.parse_args().only, {}
    for name in [only] if only else PARTS:
        with tempfile.TemporaryDirectory() as folder, FakeProvider(remember=False) as fake:
            figures[name] = PARTS[name](Path(folder), fake)
    print(figures) if only else keep("storage", figures)
