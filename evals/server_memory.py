"""How much `bdog serve` grows with each debate, once it has warmed up. It needs Linux."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from evals.measuring import keep
from tests.fakes.provider import FakeProvider
from tests.server.running import Server, start

WARM_UP, DEBATES = 200, 500

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        FakeProvider(remember=False) as model,
        Server(Path(scratch), model.environment()) as server,
        ThreadPoolExecutor(8) as pool,
    ):
        sizes, threads = [], []
        for count in (WARM_UP, DEBATES):
            threads += pool.map(lambda _: start(server.client(), tools=[])[0], range(count))
            sizes.append(server.resident_megabytes())
        assert server.client().threads.get(threads[0])["values"]["result"]["status"] == "done"
        found = server.client().threads.search(limit=1000)
        assert sum(bool(each["values"]["result"]) for each in found) == len(threads)
    keep(
        "server_memory",
        {"debates": DEBATES, "kb_each": round((sizes[1] - sizes[0]) * 1000 / DEBATES, 1)},
    )
