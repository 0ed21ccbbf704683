"""Having a LangGraph server answer an evaluation's questions."""

from __future__ import annotations

import json
import os
import uuid
from typing import Any, cast

import httpx
from langgraph_sdk.client import LangGraphClient

from bdog_graph.engine.ending import calls_in, result_of
from bdog_graph.engine.intake import input_for
from bdog_graph.engine.state import Json, State
from bdog_graph.errors import BdogError, from_checkpoint
from bdog_graph.evaluation.folder import Folder
from bdog_graph.models.meter import Meter
from bdog_graph.result import Result, total_usage
from bdog_graph.runs.task import Task, thread_of
from bdog_graph.settings import Settings

_GRAPH = "bdog"


def authorization() -> dict[str, str]:
    token = os.environ.get("BDOG_TOKEN")
    return {"Authorization": f"Bearer {token}"} if token else {}


class Remote:
    """Each question has a thread of its own, so a rerun finds what the server has already done."""

    def __init__(self, client: LangGraphClient, folder: Folder, meter: Meter) -> None:
        self._client = client
        self._folder = folder
        self._meter = meter
        self._run = folder.manifest().id
        self._served = folder.path / "server.json"

    async def answer(self, task: Task) -> Result:
        self._meter.check()
        try:
            result = await self._answer(task, str(uuid.uuid5(self._run, task.id)))
        except httpx.HTTPError as error:
            raise BdogError(
                f"The server did not answer: {error or type(error).__name__}", "server"
            ) from None
        self._require_same_server(result, task)
        # The calls of an earlier, failed run were counted when the evaluation began.
        earlier = self._folder.remote_result(thread_of(task.id))
        self._meter.add(total_usage(result.calls[len(earlier.calls) if earlier else 0 :]))
        self._folder.keep_remote_result(thread_of(task.id), result)
        return result

    async def _answer(self, task: Task, thread: str) -> Result:
        client, images = self._client, [picture.fullest_data_url for picture in task.pictures]
        if (await client.threads.create(thread_id=thread, if_exists="do_nothing", graph_id=_GRAPH))[
            "status"
        ] == "busy":
            for run in await client.runs.list(thread, limit=1):
                await client.runs.join(thread, run["run_id"])
        state = await client.threads.get_state(thread)
        values = cast("dict[str, Any]", state["values"] or {})
        if not values.get("result"):
            values = cast(
                "dict[str, Any]",
                await client.runs.wait(
                    thread,
                    _GRAPH,
                    input=None
                    if values.get("header")
                    else input_for(task.question, images, task.start_from),
                    context=_context(task.settings),
                    raise_error=False,
                    on_disconnect="continue",
                ),
            )
        if values.get("result"):
            return Result.model_validate(values["result"])
        state = await client.threads.get_state(thread)
        errors = (from_checkpoint(each["error"]) for each in state["tasks"] if each["error"])
        error = next(filter(None, errors), BdogError(f"The run ended early: {values}", "server"))
        if "header" not in (state["values"] or {}):
            raise BdogError(f"The server refused the question: {error}", "server")
        return result_of(State(cast("Json", state["values"])), "failed", error, calls_in(error))

    def _require_same_server(self, result: Result, task: Task) -> None:
        """The default model and the prompts are the operator's, and could change between runs."""
        now: dict[str, object] = {"prompts_hash": result.prompts_hash}
        now |= {} if task.settings.model else {"model": result.settings.model}
        known = json.loads(self._served.read_bytes()) if self._served.exists() else {}
        if any(known.get(name, value) != value for name, value in now.items()):
            raise BdogError("The server's model or prompts have changed. Use a new --out folder.")
        if now.keys() - known.keys():
            self._folder.write(self._served.name, json.dumps(known | now))


def _context(settings: Settings) -> Json:
    """Unless the user named tools, the server uses those that it has."""
    unset = {"tools"} - settings.model_fields_set
    return settings.model_dump(exclude_none=True, exclude=unset)
