"""Our own share of the time, against a loopback model. It has three parts.

start       commands' processor time, against importing LangGraph and LangChain's OpenAI client
interfaces  each feature through each interface, on a small and on a large input
throughput  how near 64 debates at once come to the ideal, if the model takes a second a call
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path
from statistics import median

import httpx
from mcp import ClientSession, StdioServerParameters, stdio_client

import bdog_graph
from evals.measuring import RESULTS, keep, measure
from evals.speed_inputs import QUESTION, photo, report, table
from tests.fakes.provider import FakeProvider, agreeable
from tests.server.running import Server, start
from tests.support import BDOG, ROOT, clean_environment, data_url, wait_for, write_pictures

IMPORTING = [sys.executable, "-c", "import langgraph.graph, langchain_openai"]
TURNS, AT_ONCE = 5, 64
JOBS = {
    "a question on a photo of 0.3 megapixels": partial(photo, 640),
    "a question on a photo of 12 megapixels": partial(photo, 4032),
    "a question on 4 pages": partial(report, 4),
    "a question on 40 pages": partial(report, 40),
    "a table of 50 rows": partial(table, 50),
    "a table of 500 rows": partial(table, 500),
    "a table of 500 rows, one cell in dispute": partial(table, 500, is_disputed=True),
}


def written(job, folder):
    """The job's files, as the options of a command."""
    (folder / job.name).write_bytes(job.content)
    for name in ("form", "answers"):
        (folder / f"{name}.json").write_text(json.dumps(getattr(job, name)))
    return ["--form", folder / "form.json"] if job.form else [QUESTION]


def start_up(folder, model):
    model.default, paper = agreeable, ["--set", "tools=none"]
    bill, sheet = table(20), folder / "sheet.csv"
    form = written(bill, folder)
    rerun = ["batch", write_pictures(folder / "few", 20), "--question", "Why?", "--out", sheet]
    commands = {
        "ask": ["ask", "Which?", "--image", ROOT / "examples/house.png", *paper],
        "check": ["check", folder / bill.name, *form, "--answers", folder / "answers.json"],
        "rerun": rerun,
        "audit": ["audit", sheet],
        "learn": ["learn"],
        "prune": ["prune", "--older-than", "30d"],
        "list": ["list"],
    }

    def seconds(command):
        return measure(command, os.environ).cpu_seconds

    figures = {}
    for name, command in commands.items():
        seconds([*BDOG, *command])  # which writes the bytecode, and runs the batch
        pairs = [(seconds([*BDOG, *command]), seconds(IMPORTING)) for _ in range(TURNS)]
        figures[name] = {
            "seconds": median(ours for ours, _ in pairs),
            "ratio": round(median(ours / theirs for ours, theirs in pairs), 2),
        }
    return figures


class Interfaces:
    """All but the terminal are already running, and have answered once."""

    def __init__(self, folder, server, mcp):
        self.folder, self.server, self.mcp = folder, server, mcp

    def terminal(self, job):
        asked = written(job, self.folder)
        measure([*BDOG, "ask", *asked, "--image", self.folder / job.name, "--json"], os.environ)

    def python(self, job):
        result = bdog_graph.ask(None if job.form else QUESTION, job.content, form=job.form)
        assert result.status == "done"

    def sdk(self, job):
        _, output = start(self.server.client(), self._asked(job) | {"image": data_url(job.content)})
        assert output["result"]["status"] == "done"

    def page(self, job):
        """The requests that the page makes, without a browser's drawing."""
        files = [{"name": job.name, "url": data_url(job.content)}]
        asked = {"form": json.dumps(job.form)} if job.form else {"question": QUESTION}
        thread = self.server.post("/debates/ask", files=files, **asked).json()["thread"]
        while self.server.post(f"/debates/{thread}/view").json().get("status") != "done":
            time.sleep(0.5)

    def over_mcp(self, job):
        written(job, self.folder)
        assert self.mcp("ask", self._asked(job) | {"image": job.name})["status"] == "done"

    def _asked(self, job):
        return {"form": job.form} if job.form else {"question": QUESTION}

    def check_in_terminal(self, job):
        given = [*written(job, self.folder), "--answers", self.folder / "answers.json"]
        measure([*BDOG, "check", self.folder / job.name, *given, "--json"], os.environ)

    def check_in_python(self, job):
        assert bdog_graph.check(job.content, form=job.form, answers=job.answers).fields

    def check_over_mcp(self, job):
        written(job, self.folder)
        assert self.mcp("check", {"image": job.name, "form": job.form, "answers": job.answers})

    def batch_in_terminal(self, files):
        command = ["batch", files, "--question", QUESTION, "--out", f"{files}.csv"]
        measure([*BDOG, *command], os.environ)

    def batch_in_python(self, files):
        rows = bdog_graph.ask_batch(files, QUESTION, out=f"{files}.csv")
        assert {row["status"] for row in rows} == {"done"}

    def batch_by_sdk(self, files):
        command = ["batch", files, "--question", QUESTION, "--out", f"{files}.csv"]
        measure([*BDOG, *command, "--server", self.server.url], os.environ)

    def batch_on_page(self, files):
        path = f"/debates/uploads/{uuid.uuid4()}"
        with httpx.Client(base_url=self.server.url) as client:
            for file in files.iterdir():
                client.post(f"{path}/file", params={"name": file.name}, content=file.read_bytes())
        batch = self.server.post(f"{path}/start", name=files.name, question=QUESTION).json()
        view = f"/debates/batch?{httpx.QueryParams(batch)}"
        wait_for(lambda: time.sleep(0.5) or not self.server.get(view).json()["is_running"], 900)


def timed(way, given):
    started = time.monotonic()
    way(given)
    return round(time.monotonic() - started, 1)


def through(ways, folder, model):
    def fresh(make):
        job = make()
        model.default = job.reply
        return job

    def photos(count):
        files = Path(tempfile.mkdtemp(dir=folder))
        for number in range(count):
            (files / f"{number}.jpg").write_bytes(photo(640).content)
        model.default = agreeable
        return files

    asking = {"terminal": ways.terminal, "python": ways.python, "server": ways.sdk}
    asking |= {"page": ways.page, "mcp": ways.over_mcp}
    checking = {"terminal": ways.check_in_terminal, "python": ways.check_in_python}
    checking |= {"mcp": ways.check_over_mcp}
    batching = {"terminal": ways.batch_in_terminal, "python": ways.batch_in_python}
    batching |= {"server": ways.batch_by_sdk, "page": ways.batch_on_page}
    rows = {name: (asking, partial(fresh, make)) for name, make in JOBS.items()}
    rows |= {f"a check of {n} rows": (checking, partial(table, n)) for n in (50, 500)}
    rows |= {f"a batch of {n} photos": (batching, partial(photos, n)) for n in (5, 50)}
    for way in asking.values():
        way(fresh(partial(photo, 320)))
    figures = {}
    for name, (some, make) in rows.items():
        figures[name] = {interface: timed(way, make()) for interface, way in some.items()}
        print(name, figures[name], flush=True)
    return figures


async def _interfaces(folder, model):
    command = [*BDOG[1:], "mcp", "--root", str(folder)]
    mcp = StdioServerParameters(command=BDOG[0], args=command, env=dict(os.environ))
    async with stdio_client(mcp) as streams, ClientSession(*streams) as client:
        await client.initialize()
        loop = asyncio.get_running_loop()

        def call(tool, given):
            calling = asyncio.run_coroutine_threadsafe(client.call_tool(tool, given), loop)
            return calling.result().structured_content

        with Server(folder, model.environment()) as server:
            return await asyncio.to_thread(through, Interfaces(folder, server, call), folder, model)


def interfaces(folder, model):
    return asyncio.run(_interfaces(folder, model))


def throughput(folder, model):
    """Every question has a new photo with some text, so the default tools must read each."""
    calls, figures = [], {}

    def slowly(seen):
        calls.append(time.monotonic())
        time.sleep(1)
        return agreeable(seen)

    model.default = slowly
    for name, count, flags in (("tools=none", 512, ["--set", "tools=none"]), ("default", 192, [])):
        (files := folder / name).mkdir()
        for number in range(count):
            (files / f"{number}.jpg").write_bytes(photo(640).content)
        calls.clear()
        command = ["batch", files, "--question", QUESTION, "--out", f"{files}.csv", *flags]
        ran = measure([*BDOG, *command, "--concurrency", AT_ONCE], os.environ)
        figures[name] = {
            "share_of_ideal": round(len(calls) / AT_ONCE / (max(calls) + 1 - min(calls)), 2),
            "processor_ms_a_debate": round(1000 * ran.cpu_seconds / count),
            "peak_gb": ran.peak_gb,
        }
    return figures


PARTS = {"start": start_up, "interfaces": interfaces, "throughput": throughput}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="if not all of them")
    kept = RESULTS / "speed.json"
    found = json.loads(kept.read_text())["parts"] if kept.exists() else {}
    for part in parser.parse_args().parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch, FakeProvider(remember=False) as fake:
            fake.holds_schemas = False  # which would take longer than what is being timed
            variables = clean_environment(BDOG_HOME=f"{scratch}/home", **fake.environment())
            variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
            os.environ.clear()
            os.environ.update(variables)
            found[part] = PARTS[part](Path(scratch), fake)
    keep("speed", {"parts": found})
