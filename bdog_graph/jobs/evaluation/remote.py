"""Having a LangGraph server answer an evaluation's questions."""

from __future__ import annotations

import json
import uuid

from bdog_graph.base.result import Json, Result, total_usage
from bdog_graph.base.settings import Settings
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.models.budget import Meter
from bdog_graph.storage.remote import RemoteDebates
from bdog_graph.storage.task import Task, thread_of


class Remote:
    """Each question has a thread of its own, so a rerun finds what the server has already done."""

    def __init__(self, debates: RemoteDebates, folder: Folder, meter: Meter) -> None:
        self._debates = debates
        self._folder = folder
        self._meter = meter
        self._run = folder.manifest().id
        self._served = folder.path / "server.json"

    async def answer(self, task: Task) -> Result:
        self._meter.check()
        thread = str(uuid.uuid5(self._run, task.id))
        result = await self._debates.run(thread, task, _context(task.settings))
        self._require_same_server(result, task)
        # The calls of an earlier, failed run were counted when the evaluation began.
        earlier = self._folder.remote_result(thread_of(task.id))
        self._meter.add(total_usage(result.calls[len(earlier.calls) if earlier else 0 :]))
        self._folder.keep_remote_result(thread_of(task.id), result)
        return result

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
