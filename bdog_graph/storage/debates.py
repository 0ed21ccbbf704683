"""The debates in one folder. The CLI, the Python API, batches and evaluations all run them here."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import langsmith
from langgraph.store.base import BaseStore

from bdog_graph.base.answers import Suggestion
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Json, Result
from bdog_graph.base.settings import SEATS, models_named
from bdog_graph.documents.images import Picture, reference_to
from bdog_graph.documents.loading import Spool
from bdog_graph.documents.picture_store import load_marked, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_EDGE
from bdog_graph.models.gateway import Gateway
from bdog_graph.policy import policy
from bdog_graph.review.decision import Decision, request_named, require_current
from bdog_graph.review.rechecking import Recheck
from bdog_graph.review.state import AFTER_A_REVIEW, BEFORE_A_REVIEW, State, changes
from bdog_graph.runtime.state import Host, Origin, Run, Terms
from bdog_graph.storage.batches import Batches, forget_debate, pruned_debates
from bdog_graph.storage.entries import home
from bdog_graph.storage.index import Catalogue
from bdog_graph.storage.leases import is_on_a_screen
from bdog_graph.storage.locks import claim
from bdog_graph.storage.precedents import suggestions_for
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.saver import Saver, config_of, open_storage
from bdog_graph.storage.task import Task, thread_of

if TYPE_CHECKING:
    from langgraph.graph.state import CompiledStateGraph

    from bdog_graph.storage.snapshots import Snapshots

Listener = Callable[[Json], None]
_SHORTEST_PREFIX = 4
_LONGEST_ID = 200


class _LocalHost(Host):
    async def terms(self, context: object) -> Terms:
        # A run's context is not stored, so a debate that was killed before its intake has none.
        if not (isinstance(context, Run) and context.terms):
            raise BdogError("This question was never taken in. Ask it again.")
        return context.terms

    async def suggestions(self, state: State, store: BaseStore | None) -> dict[str, Suggestion]:
        return await suggestions_for(state, self.home_store or store)

    async def is_on_a_screen(self, state: Any) -> bool:
        return bool(state.pending_review) and await is_on_a_screen()  # of `bdog serve`


@cache
def _compiled() -> CompiledStateGraph[Any, Any, Any, Any]:
    from bdog_graph.graph import debate_graph

    return debate_graph().compile(name="bdog")


def _resuming(sent: object) -> object:
    from langgraph.types import Command

    return Command(resume=sent)


@asynccontextmanager
async def open_debates(
    gateway: Gateway,
    folder: Path | None = None,
    with_precedents: bool = False,
    /,
    **overrides: object,
) -> AsyncIterator[Debates]:
    """`overrides` are settings that hold in this process, whatever a debate was begun with."""
    async with AsyncExitStack() as stack:
        saver = await stack.enter_async_context(open_storage(folder or home()))
        home_store = None
        if folder and (overrides.get("cache") or with_precedents):
            home_store = (await stack.enter_async_context(open_storage(home()))).store
        yield Debates(saver, _LocalHost(gateway, overrides=overrides, home_store=home_store))


class Debates:
    def __init__(self, saver: Saver, host: Host) -> None:
        self.saver = saver
        self.catalogue = Catalogue(saver, lambda: self.snapshots)
        self._host = host

    # Loading LangGraph's runtime takes longer than all the work of a command that runs no debate.
    @cached_property
    def _graph(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        return _compiled().copy({"checkpointer": self.saver, "store": self.saver.store})

    @cached_property
    def snapshots(self) -> Snapshots:
        from bdog_graph.storage.snapshots import Snapshots

        return Snapshots(self._graph)

    async def start(self, task: Task, listener: Listener | None = None) -> Result:
        """Run a new debate until it ends, fails or waits for a person."""
        async with self._claimed(thread_of(task.id)):
            await self.require_free(task.id)
            return await self._begin(task, listener)

    async def take_in(self, thread: str, given: Json, terms: Terms) -> None:
        """Store a question that somebody else will run."""
        config = config_of(thread)
        config["metadata"] = {"owner": terms.owner}
        with langsmith.tracing_context(enabled=False):
            await self._graph.ainvoke(
                given,
                config,
                context=Run(self._host, terms=terms),
                interrupt_after=["intake"],
                durability="sync",
            )

    async def run(
        self, debate_id: str, listener: Listener | None = None, decision: object = None
    ) -> Result:
        """Go on from the last checkpoint until the debate ends, fails or waits for a person."""
        thread = await self._find(debate_id)
        async with self._claimed(thread):
            snapshot = await self.snapshots.of(thread)
            before = await self.snapshots.result(snapshot)
            require_current(State.of(snapshot.values), request_named(decision))
            if decision is not None and before.status != "waiting":
                raise BdogError(
                    f"This debate is not waiting for a decision: it is {before.status}."
                )
            if decision is None and before.status in ("done", "waiting"):
                return before
            if await self.saver.owner_of(thread) != LOCAL_OWNER:
                policy().check(before.settings)  # a server's user could have written them
            given_seats = self._host.overrides.keys() & set(SEATS)
            if vacant := [seat for seat in given_seats if not getattr(before.settings, seat)]:
                raise BdogError(
                    f"This debate began with a model as its {min(vacant)}, and keeps it."
                )
            if decision is None and not State.of(snapshot.values).is_final:
                await self._host.gateway.prepare(models_named(before.settings))
            await self.snapshots.migrate(thread)
            given = None if decision is None else _resuming(decision)
            return await self._stream(thread, before, given, listener)

    async def answer(self, task: Task) -> Result:
        """Start a task, or go on with it."""
        thread = thread_of(task.id)
        async with self._claimed(thread):
            begun = await self._result(thread) if await self.has(task.id) else None
            if begun and begun.status in ("done", "waiting"):
                return begun
            if begun and begun.calls:
                await self.snapshots.migrate(thread)
                return await self._stream(thread, begun, None)
            if begun:  # it got no reply at all, so it may as well have the task's settings
                await self.saver.aside(self.saver.delete_thread, thread)
            return await self._begin(task)

    async def take_decision(self, thread: str, decision: Decision) -> Result:
        """Apply it and save it. Whatever then needs a model is left for somebody else to run."""
        async with self._claimed(thread):
            before = await self._result(thread)
            await self.snapshots.migrate(thread)
            given = _resuming(decision.model_dump(exclude_none=True))
            return await self._stream(thread, before, given, stop_before=AFTER_A_REVIEW)

    async def recheck(self, debate_id: str, wanted: Recheck) -> Result:
        """Recheck a debate that is done or waits. Any other is left as it is."""
        thread = thread_of(debate_id)
        async with self._claimed(thread):
            before = await self._result(thread)
            if before.status not in ("done", "waiting"):
                return before
            await self.snapshots.migrate(thread)
            sent = wanted.model_dump(mode="json")
            if not before.review:
                await self.snapshots.write(thread, changes(recheck=sent), BEFORE_A_REVIEW)
            return await self._stream(thread, before, _resuming(sent) if before.review else None)

    async def correct(self, debate_id: str, decision: Decision, seen: str | None = None) -> Result:
        thread = await self._find(debate_id)
        async with self._claimed(thread):
            await self.snapshots.correct(thread, decision, seen)
        return await self._result(thread)

    async def relabel(self, debate_id: str, origin: Origin) -> None:
        await self.catalogue.relabel(thread_of(debate_id), origin)

    async def require_free(self, debate_id: str) -> None:
        if not (
            isinstance(debate_id, str)
            and debate_id.isprintable()
            and 0 < len(debate_id.strip()) <= _LONGEST_ID
        ):
            raise BdogError(f"An id is 1 to {_LONGEST_ID} printable characters.")
        if await self.has(debate_id):
            raise BdogError(f"There is already a debate '{debate_id}'. Resume or delete it.")

    @asynccontextmanager
    async def records(self) -> AsyncIterator[RecordStore]:
        await self.catalogue.catch_up()  # which also keeps the latest decisions
        yield RecordStore(self.saver.store, LOCAL_OWNER)

    async def has(self, debate_id: str) -> bool:
        """A thread that was killed before its question was taken in holds no debate."""
        saved = await self.saver.aget_tuple(config_of(thread_of(debate_id)))
        return saved is not None and "header" in saved.checkpoint["channel_values"]

    async def get(self, debate_id: str, earlier: int | None = None) -> Result:
        thread = await self._find(debate_id)
        return await (self.snapshots.earlier(thread, earlier) if earlier else self._result(thread))

    async def earlier_questions(self, debate_id: str) -> list[str]:
        state = State.of((await self.snapshots.of(await self._find(debate_id))).values)
        return [each.question for each in state.earlier]

    async def delete(self, debate_id: str) -> int:
        """Delete a debate and its decisions, and count those. It works on a pruned debate too."""
        left: dict[str, RecordStore] = {}
        if not await self.has(debate_id):
            for records in await RecordStore.of_every_owner(self.saver.store):
                left |= dict.fromkeys(await pruned_debates(records), records)
        thread = await self._find(debate_id, left)
        records = left.get(thread) or RecordStore(
            self.saver.store, await self.saver.owner_of(thread)
        )
        count = 0
        for each in (*await Batches(records).sources_of(thread), thread):
            async with self._claimed(each):
                await self.catalogue.catch_up(each)
                await self.saver.adelete_thread(each)
                count += await forget_debate(records, each)
        return count

    async def pictures(self, debate_id: str, earlier: int | None = None) -> list[Picture]:
        thread = await self._find(debate_id)
        hashes = (await self.get(thread, earlier)).question.images
        return await load_pictures(self.saver.store, await self.saver.owner_of(thread), hashes)

    async def marked(self, result: Result) -> dict[int, Picture]:
        """The pictures that its programs have marked."""
        owner = await self.saver.owner_of(await self._find(result.id))
        return await load_marked(self.saver.store, owner, result.question, result.looks)

    @asynccontextmanager
    async def _claimed(self, thread: str) -> AsyncIterator[None]:
        """The thread is indexed afterwards, so that the next listing has nothing to catch up on."""
        with claim(self.saver.folder, thread):
            yield
            await self.catalogue.catch_up(thread)

    async def _begin(self, task: Task, listener: Listener | None = None) -> Result:
        """Pictures are stored first and named by hash, since a graph's input is checkpointed."""
        thread = thread_of(task.id)
        pictures, settings = await task.loaded(), task.settings
        if not settings.tools and (settings.image_edge or 0) <= MAX_IMAGE_EDGE:
            # Nothing would open an original.
            pictures = Spool(replace(each, original=None) for each in pictures)
        await self.saver.store.keep_pictures(thread, LOCAL_OWNER, pictures)
        given = task.as_input([reference_to(*each) for each in pictures.listed])
        terms = Terms(task.settings, task.id, may_name_stored_pictures=True)
        at_hand = {each.hash: each for each in pictures} if pictures.is_in_memory else None
        run = Run(self._host, terms=terms, pictures=at_hand)
        return await self._stream(thread, task, given, listener, run)

    async def _stream(
        self,
        thread: str,
        debate: Task | Result,
        given: Any,
        listener: Listener | None = None,
        run: Run | None = None,
        stop_before: Sequence[str] | None = None,
    ) -> Result:
        config = config_of(thread)
        config["metadata"] = {"debate_id": debate.id, "question": debate.question.text[:500]}
        context, ended = run or Run(self._host), None
        try:
            async for event in self._graph.astream(
                given,
                config,
                context=context,
                stream_mode="custom",
                durability="sync",
                interrupt_before=stop_before,
            ):
                ended = event.get("result")
                if listener:
                    listener(event)
        except BdogError as error:
            snapshot = await self.snapshots.of(thread)
            if "header" not in snapshot.values:  # the intake refused it, so nothing is kept
                await self.saver.adelete_thread(thread)
                raise
            return await self.snapshots.result(snapshot, error)
        return Result.model_validate(ended) if ended else await self._result(thread)

    async def _find(self, debate_id: str, pruned: Collection[str] = ()) -> str:
        if thread_of(debate_id) in pruned or await self.has(debate_id):
            return thread_of(debate_id)
        long_enough = len(debate_id) >= _SHORTEST_PREFIX
        stored = await self.saver.threads_starting(debate_id) if long_enough else []
        matches = sorted({*stored, *(e for e in pruned if long_enough and e.startswith(debate_id))})
        if len(matches) > 1:
            raise BdogError(f"Give more of the id: it could be {' or '.join(matches[:3])}.")
        if not matches:
            raise BdogError(f"There is no debate '{debate_id}' in {self.saver.folder}.")
        return matches[0]

    async def _result(self, thread: str) -> Result:
        return await self.snapshots.result(await self.snapshots.of(thread))
