"""The adapter for LangGraph's server, which `bdog serve` and `langgraph dev` run on.

Only this module may rely on the private parts of `langgraph_api` and `langgraph_runtime_inmem`.
It imports them inside its functions, since Aegra loads it too and has neither.
"""

import asyncio
import json
import multiprocessing
import os
import shutil
import uuid
from contextlib import suppress
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import langsmith
from langgraph.types import StateSnapshot

from bdog_graph.storage.debates import Debates
from bdog_graph.storage.remote import GRAPH_ID

WORKER_LOGGER = "langgraph_api.worker"  # which logs a failed run
_APP = "bdog_graph.apps.server.app"
_NO_TELEMETRY = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_CONTROL_PLANE_API_KEY": "",  # or the server would trace and report its usage
}
_TRACING_SWITCHES = {f"{a}_TRACING{b}" for a in ("LANGSMITH", "LANGCHAIN") for b in ("", "_V2")}
_RECENT = 50  # how many ended runs, and how many threads' states, stay in memory


def is_installed() -> bool:
    return find_spec("langgraph_api") is not None


def run(host: str, port: int, jobs: int) -> None:
    """Serve until interrupted. The server makes a folder of its own in the working directory."""
    os.environ.update(_NO_TELEMETRY)
    os.environ.setdefault("LOG_LEVEL", "ERROR")
    from langgraph_api.cli import run_server

    # An older release let the server save its runs there, and it would start them again.
    shutil.rmtree(".langgraph_api", ignore_errors=True)
    disabled = dict.fromkeys(("disable_mcp", "disable_a2a", "disable_ui", "disable_webhooks"), True)
    run_server(
        host,
        port,
        graphs={GRAPH_ID: f"{_APP}:claimed_graph"},
        n_jobs_per_worker=jobs,
        auth={"path": "bdog_graph.apps.server.auth:auth", "disable_studio_auth": True},
        http={"app": f"{_APP}:app", "enable_custom_route_auth": True, **disabled},
        checkpointer={"backend": "custom", "path": f"{_APP}.checkpointer"},
        store={"path": f"{_APP}.store"},
        # Its own snapshots would rerun an unfinished debate from its input after a crash.
        disable_persistence=True,
        allow_blocking=True,
    )


async def keep_runs_off_the_disk() -> None:
    """Even without persistence, the server saves its tables as it stops, questions included."""
    from langgraph_runtime_inmem.database import connect

    async with connect() as connection:
        connection.store.flag = "r"


def has_callers_context(run: dict[str, Any]) -> bool:
    """Whether the caller sent this run's context. If not, the server copied it from the config."""
    return bool((run.get("config") or {}).get("configurable", {}).get("__context_provided__"))


def trace_only_if_asked() -> None:
    """Undo the tracing that the local server turns on whenever it finds a LangSmith key.

    A trace holds the documents' text, and Studio needs a key even of users who want no traces.
    """
    is_local = os.environ.get("LANGSMITH_LANGGRAPH_API_VARIANT") == "local_dev"
    if is_local and langsmith.utils.tracing_is_enabled() and not _TRACING_SWITCHES & _set_by_user():
        os.environ["LANGSMITH_TRACING"] = "false"
        langsmith.configure(enabled=False)


def _set_by_user() -> set[str]:
    """The variables that the command started with, before the server added its own."""
    import psutil
    from dotenv import dotenv_values

    reloader = multiprocessing.parent_process()
    names = set(psutil.Process(reloader.pid if reloader else None).environ())
    with suppress(OSError, ValueError):
        own = json.loads(Path("langgraph.json").read_bytes()).get("env") or {}
        names |= set(dotenv_values(own) if isinstance(own, str) else own)
    return names


class ThreadTable:
    """The server's in-memory table of threads, which we fill from the debates on disk.

    The server has no public way to restore a thread's status, so this writes to the table itself.
    """

    def __init__(self, debates: Debates) -> None:
        self._debates = debates
        self._loaded: dict[str, str] = {}  # each thread's checkpoint when it was last read
        self._evicted: set[str] = set()  # those of them whose state was dropped to save memory
        self._lock = asyncio.Lock()

    async def refresh(self, threads: set[str], *, and_listed: bool = False) -> None:
        """Add, update or remove these threads. `and_listed` includes all that the table has."""
        from langgraph_runtime_inmem.database import connect

        debates = self._debates
        async with self._lock, connect() as connection:
            self._evict(connection.store, threads)
            wanted_again = threads & self._evicted
            if and_listed:
                threads |= {str(record["thread_id"]) for record in connection.store["threads"]}
            latest = await debates.saver.latest_checkpoints(threads)
            changed = [t for t in latest if t in wanted_again or self._loaded.get(t) != latest[t]]
            snapshots = {thread: await debates.snapshots.of(thread) for thread in changed}
            owners = {thread: await debates.saver.owner_of(thread) for thread in changed}
            # Nothing below awaits, so the server cannot change its table meanwhile.
            table: list[dict[str, Any]] = connection.store["threads"]
            deleted = (threads & self._loaded.keys()) - latest.keys()
            if not (changed or deleted):
                return
            records = {str(record["thread_id"]): record for record in table}
            for thread, snapshot in snapshots.items():
                if thread not in records:
                    records[thread] = _new_record(thread, snapshot, owners[thread])
                    table.append(records[thread])
                if records[thread]["status"] != "busy":
                    records[thread].update(_current_fields(snapshot))
                    self._loaded[thread] = latest[thread]
                    self._evicted.discard(thread)
            for thread in deleted:
                del self._loaded[thread]
                if thread in records:
                    table.remove(records[thread])

    def _evict(self, tables: Any, needed: set[str]) -> None:
        """Drop old runs and states, which the server never does. States are reloaded on demand."""
        ended = [run for run in tables["runs"] if run["status"] not in ("pending", "running")]
        if len(ended) > 2 * _RECENT:
            old = {id(run) for run in sorted(ended, key=lambda run: run["updated_at"])[:-_RECENT]}
            tables["runs"][:] = [run for run in tables["runs"] if id(run) not in old]
        held = [e for e in tables["threads"] if e.get("values") and e["status"] != "busy"]
        if len(held) > 2 * _RECENT + len(needed):
            for record in sorted(held, key=lambda each: each["updated_at"])[:-_RECENT]:
                if (thread := str(record["thread_id"])) not in needed:
                    record.update(values=None, interrupts={})
                    self._evicted.add(thread)


def _new_record(thread: str, snapshot: StateSnapshot, owner: str) -> dict[str, Any]:
    return {
        "thread_id": uuid.UUID(thread),
        "created_at": datetime.fromisoformat(str(snapshot.created_at)),
        "metadata": {"graph_id": GRAPH_ID, "owner": owner},
        "status": "idle",
        "config": {},
    }


def _current_fields(snapshot: StateSnapshot) -> dict[str, Any]:
    """The fields that change. As in the server, any run that broke off leaves the status error."""
    interrupts = {
        task.id: [{"id": each.id, "value": each.value} for each in task.interrupts]
        for task in snapshot.tasks
        if task.interrupts
    }
    changed = datetime.fromisoformat(str(snapshot.created_at))
    waiting = snapshot.values.get("pending_review")
    return {
        "status": "interrupted" if waiting else "error" if snapshot.next else "idle",
        "values": snapshot.values,
        "interrupts": interrupts,
        "updated_at": changed,
        "state_updated_at": changed,
    }
