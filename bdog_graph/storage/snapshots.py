"""Reading a stored thread as a debate, and changing it between runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import langsmith
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import PregelTask, StateSnapshot

from bdog_graph.engine.assembly import MOST_STEPS
from bdog_graph.engine.ending import calls_in, result_of
from bdog_graph.engine.flow import FINISH
from bdog_graph.engine.ledger import Ledger
from bdog_graph.engine.schemas import state_schema
from bdog_graph.errors import BdogError, from_checkpoint
from bdog_graph.methods import METHODS
from bdog_graph.result import Call, Result
from bdog_graph.review.correction import corrected
from bdog_graph.review.decision import Decision
from bdog_graph.review.feedback import send_feedback
from bdog_graph.state import State, Update, as_stored

_STATE_KEYS = state_schema([method.flow for method in METHODS.values()]).__annotations__.keys()


def config_of(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}, "recursion_limit": MOST_STEPS}


class Snapshots:
    def __init__(
        self,
        saver: BaseCheckpointSaver[Any],
        store: BaseStore,
        graph: Callable[[], CompiledStateGraph[Any, Any, Any, Any]],
    ) -> None:
        """`graph` gives one that has every method's nodes. It is built only if it is needed."""
        self._saver = saver
        self._store = store
        self._graph = graph

    async def of(self, thread: str) -> StateSnapshot:
        saved = await self._saver.aget_tuple(config_of(thread))
        values = saved.checkpoint["channel_values"] if saved else {}
        due = [name for name in values.keys() - _STATE_KEYS if values[name] != []]
        if saved and values.get("result") and not due:
            # No node is due, so there is nothing for the graph to work out, which takes far longer.
            return StateSnapshot(
                values, (), saved.config, saved.metadata, saved.checkpoint["ts"], None, (), ()
            )
        return await self._graph().aget_state(config_of(thread))

    async def write(self, thread: str, update: Update, as_node: str) -> None:
        with langsmith.tracing_context(enabled=False):
            await self._graph().aupdate_state(config_of(thread), as_stored(update), as_node)

    async def correct(self, thread: str, decision: Decision, seen: str | None) -> None:
        state = State((await self.of(thread)).values)
        update = corrected(state, decision, seen)
        await self.write(thread, update, FINISH)
        await send_feedback(state, update["reviews"][-1])

    async def earlier(self, thread: str, number: int) -> Result:
        """A debate that the thread held before its present one, counted from 1."""
        listed = State((await self.of(thread)).values).earlier
        if not 1 <= number <= len(listed):
            raise BdogError(f"This thread has no earlier question {number}.", "missing")
        config = config_of(thread)
        config["configurable"]["checkpoint_id"] = listed[number - 1].checkpoint
        state = State((await self._graph().aget_state(config)).values)
        is_done = state.result and state.result.status == "done"
        return state.result if state.result and is_done else result_of(state, "unfinished")

    async def result(self, snapshot: StateSnapshot, error: BdogError | None = None) -> Result:
        """`error` has just ended a run. Otherwise any failure is read from the checkpoint."""
        try:
            return await self._read(snapshot, error)
        except BdogError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise invalid_state(snapshot) from None

    async def keep_failed_calls(self, snapshot: StateSnapshot) -> None:
        """Format 1 has a failed node's calls only in its error, which a rerun leaves behind."""
        for task in snapshot.tasks:
            if task.error:
                await self._ledger(snapshot, task).write(await self._unsaved_calls(snapshot, task))

    async def _read(self, snapshot: StateSnapshot, error: BdogError | None) -> Result:
        state = State(snapshot.values)
        if state.result and state.result.status == "done":
            return state.result
        if (
            state.pending_review and snapshot.interrupts and not error
        ):  # a kill can fall between the two
            return result_of(state, "waiting")
        unfinished = [task for task in snapshot.tasks if task.result is None]
        error = error or next(filter(None, map(_error_of, unfinished)), None)
        unsaved = [
            call for task in unfinished for call in await self._unsaved_calls(snapshot, task)
        ]
        return result_of(state, "failed" if error else "unfinished", error, unsaved)

    async def _unsaved_calls(self, snapshot: StateSnapshot, task: PregelTask) -> list[Call]:
        error = _error_of(task)
        return await self._ledger(snapshot, task).read() or (calls_in(error) if error else [])

    def _ledger(self, snapshot: StateSnapshot, task: PregelTask) -> Ledger:
        return Ledger(self._store, snapshot.config["configurable"]["thread_id"], task.id)


def invalid_state(snapshot: StateSnapshot) -> BdogError:
    thread = snapshot.config["configurable"]["thread_id"]
    return BdogError(f"The state of debate {thread} is not valid.", "storage")


def _error_of(task: PregelTask) -> BdogError | None:
    return from_checkpoint(task.error) if task.error else None
