"""Two Aegra workers on PostgreSQL and Redis: 200 debates, with one worker killed midway.

Then both are restarted under a debate that waits for review. Everything listens on loopback, and
is installed from conda-forge and PyPI into the tools folder. It needs `micromamba` on the PATH.
"""

import argparse
import asyncio
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from langgraph_sdk import get_client

from evals.measuring import keep
from tests.fakes.loopback import free_port
from tests.fakes.provider import FakeProvider, agreeable
from tests.server.running import APPROVE, TOKENS, token_of
from tests.support import ROOT, clean_environment, data_url, wait_for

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
    return process, f"http://127.0.0.1:{port}"


def client_for(url, user="first"):
    return get_client(url=url, api_key=None, headers={"Authorization": f"Bearer {token_of(user)}"})


async def submit(client, name, **context):
    image = data_url((ROOT / "examples/house.png").read_bytes())
    given = {"question": name, "choices": ["x", "y"], "images": [image]}
    thread = (await client.threads.create())["thread_id"]
    run = await client.runs.create(thread, "bdog", input=given, context=context, durability="sync")
    return thread, run["run_id"]


async def result_of(client, thread, run):
    deadline = time.monotonic() + PATIENCE
    while (await client.runs.get(thread, run))["status"] in ("pending", "running"):
        assert time.monotonic() < deadline, "a run never ended"
        await asyncio.sleep(1)
    return (await client.threads.get_state(thread))["values"].get("result") or {"status": "failed"}


async def survive_a_kill(victim, url, model):
    client, started, before = client_for(url), time.monotonic(), model.count

    async def kill_midway():
        async with asyncio.timeout(PATIENCE):
            while model.count - before < DEBATES * CALLS_EACH / 2:
                await asyncio.sleep(0.02)
        victim.kill()
        return time.monotonic() - started

    killing = asyncio.create_task(kill_midway())
    runs = [await submit(client, f"Question {number}") for number in range(DEBATES)]
    results = [await result_of(client, *run) for run in runs]
    done = [result for result in results if result["status"] == "done"]
    return {
        "statuses": Counter(result["status"] for result in results),
        "distinct_questions_answered": len({result["question"]["text"] for result in done}),
        "calls_in_results": sum(result["usage"]["calls"] for result in done),
        "calls_received": model.count - before,
        "killed_at_seconds": round(await killing, 1),
        "seconds": round(time.monotonic() - started, 1),
    }


def indexed_statuses(tools, database):
    """What the index on PostgreSQL says, read with the workers' own packages."""
    program = """if True:
        import asyncio, collections, json, sys
        from langgraph.store.postgres import AsyncPostgresStore
        from bdog_graph.runs.index import DebateIndex

        async def statuses():
            async with AsyncPostgresStore.from_conn_string(sys.argv[1]) as store:
                return [entry.status async for entry in DebateIndex(store).find()]

        print(json.dumps(collections.Counter(asyncio.run(statuses()))))
    """
    return json.loads(subprocess.check_output([tools / "bin/python", "-c", program, database]))


async def main(tools, scratch, stack):
    model = stack.enter_context(
        FakeProvider(lambda s: time.sleep(1) or agreeable(s), remember=False)
    )
    environment = clean_environment(**start_services(stack, tools, scratch), **model.environment())
    (victim, _), (survivor, url) = (start_worker(stack, tools, scratch, environment) for _ in "12")
    thread, run = await submit(client_for(url), "Reviewed", review=["verdict"])
    assert (await result_of(client_for(url), thread, run))["status"] == "waiting"
    figures = await survive_a_kill(victim, url, model)

    survivor.kill()
    *_, (_, url) = [start_worker(stack, tools, scratch, environment) for _ in "12"]
    before = model.count
    others = await client_for(url, "second").threads.search()
    reviewed = (await client_for(url).runs.wait(thread, "bdog", command=APPROVE))["result"]
    figures["after_restarting_both"] = {
        "status": reviewed["status"],
        "reviewer": reviewed["reviews"][0]["reviewer"],
        "calls_repeated": model.count - before,
        "threads_another_user_sees": len(others),
    }
    figures["index"] = indexed_statuses(tools, environment["DATABASE_URL"])
    keep("cluster", figures)
    assert figures["index"] == {"done": DEBATES + 1}
    assert (figures["distinct_questions_answered"], reviewed["status"]) == (DEBATES, "done")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, default=Path(tempfile.gettempdir()) / "bdog-cluster")
    tools = parser.parse_args().tools
    install(tools)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        asyncio.run(main(tools, Path(scratch), stack))
