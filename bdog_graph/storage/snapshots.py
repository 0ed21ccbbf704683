"""Reading a stored thread as a debate, and changing it between runs."""

from typing import Any, cast

import langsmith
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import PregelTask, StateSnapshot

from bdog_graph.base.migrations import positions
from bdog_graph.base.migrations.positions import CANCELLED
from bdog_graph.base.result import Call, Result
from bdog_graph.debate.state import Update
from bdog_graph.errors import BdogError, from_checkpoint
from bdog_graph.graph import SUBGRAPHS
from bdog_graph.models.client import Ledger
from bdog_graph.review.decision import Decision
from bdog_graph.review.effects import corrected
from bdog_graph.review.feedback import send_feedback
from bdog_graph.review.state import State
from bdog_graph.runtime.schema import Input
from bdog_graph.runtime.state import as_stored, calls_in, result_of
from bdog_graph.storage.saver import config_of, invalid_state

_CHANNELS = {*State.stored_keys(), *Input.__annotations__}


class Snapshots:
    def __init__(self, graph: CompiledStateGraph[Any, Any, Any, Any]) -> None:
        self._graph = graph
        self._saver = cast("BaseCheckpointSaver[Any]", graph.checkpointer)

    async def of(self, thread: str) -> StateSnapshot:
        saved = await self._saver.aget_tuple(config_of(thread))
        values = saved.checkpoint["channel_values"] if saved else {}
        due = [name for name in values.keys() - _CHANNELS if values[name] != []]
        # With no node due there is nothing for the graph to work out, which takes far longer.
        if saved and ((values.get("result") and not due) or positions.onward(saved)):
            return _as_saved(saved)._replace(next=tuple(due))
        snapshot = await self._graph.aget_state(config_of(thread))
        for task in (e for e in snapshot.tasks if e.name in SUBGRAPHS and e.result is None):
            config = config_of(thread, checkpoint_ns=f"{task.name}:{task.id}")
            if saved := await self._saver.aget_tuple(config):  # the steps that it has taken
                inner = _as_saved(saved)
                return snapshot._replace(
                    values=snapshot.values | inner.values, tasks=inner.tasks or snapshot.tasks
                )
        return snapshot

    async def migrate(self, thread: str) -> None:
        """Call this before a run goes on with a thread, which may be in an older format."""
        if not (saved := await self._saver.aget_tuple(config_of(thread))):
            return
        values = saved.checkpoint["channel_values"]
        if onward := positions.onward(saved):
            update = State.update_between(values, State.merged(values, onward.updates))
            with langsmith.tracing_context(enabled=False):
                await self._graph.aupdate_state(
                    config_of(thread), update, onward.node, positions.TASK
                )
            return
        if positions.is_older(values):
            # Format 1 has a failed node's calls only in its error, which a rerun leaves behind.
            snapshot = await self.of(thread)
            for task in (each for each in snapshot.tasks if each.error):
                await self._ledger(snapshot, task).write(await self._unsaved_calls(snapshot, task))
        await self._forget_failures(saved)

    async def _forget_failures(self, saved: CheckpointTuple) -> None:
        """Clear the stored errors, or the debate would still read as failed while it runs again."""
        place = saved.config["configurable"]
        for task in positions.unsaved_in(saved).errors:
            await self._saver.aput_writes(saved.config, [CANCELLED], task)
            for name in SUBGRAPHS if not place["checkpoint_ns"] else ():
                config = config_of(place["thread_id"], checkpoint_ns=f"{name}:{task}")
                if inner := await self._saver.aget_tuple(config):
                    await self._forget_failures(inner)

    async def every_picture(self, thread: str) -> list[str]:
        """The hashes of the pictures of all the thread's questions."""
        state = State.of((await self.of(thread)).values)
        earlier = [await self.earlier(thread, n + 1) for n in range(len(state.earlier))]
        return [*state.question.images, *(h for each in earlier for h in each.question.images)]

    async def write(self, thread: str, update: Update, as_node: str) -> None:
        with langsmith.tracing_context(enabled=False):
            await self._graph.aupdate_state(config_of(thread), as_stored(update), as_node)

    async def correct(self, thread: str, decision: Decision, seen: str | None) -> None:
        state = State.of((await self.of(thread)).values)
        update = corrected(state, decision, seen)
        await self.write(thread, update, "finish")
        await send_feedback(state, update["reviews"][-1])

    async def earlier(self, thread: str, number: int) -> Result:
        """A debate that the thread held before its present one, counted from 1."""
        listed = State.of((await self.of(thread)).values).earlier
        if not 1 <= number <= len(listed):
            raise BdogError(f"This thread has no earlier question {number}.", "missing")
        config = config_of(thread, checkpoint_id=listed[number - 1].checkpoint)
        state = State.of((await self._graph.aget_state(config)).values)
        is_done = state.result and state.result.status == "done"
        return state.result if state.result and is_done else result_of(state, "unfinished")

    async def result(self, snapshot: StateSnapshot, error: BdogError | None = None) -> Result:
        """`error` has just ended a run. Otherwise any failure is read from the checkpoint."""
        try:
            return await self._read(snapshot, error)
        except (ValueError, LookupError, TypeError, AttributeError) as cause:
            if type(cause) is BdogError:  # which says more, as of a newer format
                raise
            raise invalid_state(snapshot.config["configurable"]["thread_id"]) from None

    async def _read(self, snapshot: StateSnapshot, error: BdogError | None) -> Result:
        state = State.of(snapshot.values)
        if state.result and state.result.status == "done":
            return state.result
        # A run may be killed after it has written the request, and before it interrupts.
        if state.pending_review and snapshot.interrupts and not error:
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
        return Ledger(self._graph.store, snapshot.config["configurable"]["thread_id"], task.id)


def _as_saved(saved: CheckpointTuple) -> StateSnapshot:
    """A snapshot made without the graph, which may lack its nodes. It lists only failed tasks."""
    unsaved = positions.unsaved_in(saved)
    values = State.merged(saved.checkpoint["channel_values"], list(unsaved.writes.values()))
    values = {key: value for key, value in values.items() if key in _CHANNELS}
    tasks = tuple(PregelTask(task, "", (), error) for task, error in unsaved.errors.items())
    return StateSnapshot(
        values, (), saved.config, saved.metadata, saved.checkpoint["ts"], None, tasks, ()
    )


def _error_of(task: PregelTask) -> BdogError | None:
    return from_checkpoint(task.error) if task.error else None
