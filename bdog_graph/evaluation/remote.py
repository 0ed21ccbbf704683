"""Having a LangGraph server answer an evaluation's questions."""

from __future__ import annotations

import json
import os
import uuid
from typing import Any, cast

import httpx
from langgraph_sdk.client import LangGraphClient

from bdog_graph.debate.outcome import result_of
from bdog_graph.debate.state import State
from bdog_graph.errors import BdogError, from_checkpoint
from bdog_graph.evaluation.folder import Folder
from bdog_graph.models.meter import Meter
from bdog_graph.result import Result
from bdog_graph.runs.debates import Task, thread_of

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
            result = await self._answer(task, str(uuid.uuid5(self._run, str(task.id))))
        except httpx.HTTPError as error:
            raise BdogError(
                f"The server did not answer: {error or type(error).__name__}", "server"
            ) from None
        self._require_same_server(result, task)
        self._meter.add(result.usage)
        self._folder.keep_remote_result(thread_of(str(task.id)), result)
        return result

    async def _answer(self, task: Task, thread: str) -> Result:
        client = self._client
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
                    input=None if values.get("header") else _input(task),
                    context=task.settings.model_dump(exclude_none=True),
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
        return result_of(cast("State", state["values"]), "failed", error)

    def _require_same_server(self, result: Result, task: Task) -> None:
        """The default model and the prompts are the operator's, and could change between runs."""
        now: dict[str, object] = {"prompts_hash": result.prompts_hash}
        now |= {} if task.settings.model else {"model": result.settings.model}
        known = json.loads(self._served.read_bytes()) if self._served.exists() else {}
        if any(known.get(name, value) != value for name, value in now.items()):
            raise BdogError("The server's model or prompts have changed. Use a new --out folder.")
        if now.keys() - known.keys():
            self._folder.write(self._served.name, json.dumps(known | now))


def _input(task: Task) -> dict[str, Any]:
    question = task.question
    given = {
        "question": question.text,
        "choices": question.choices,
        "context": question.context,
        "images": [picture.data_url for picture in task.pictures],
    }
    return given | {"start_from": task.start_from.model_dump()} if task.start_from else given
