"""Leases on rows of the review queue, which say that a row is on somebody's screen."""

import time

from langgraph.store.base import BaseStore

from bdog_graph.base.result import Json

LEASES = ("bdog", "queue"), "holds"  # the namespace and key of the one item that has them all


async def current_leases(store: BaseStore) -> dict[str, Json]:
    """Those that have not expired, by user and browser tab."""
    item = await store.aget(*LEASES)
    return {tab: e for tab, e in (item.value if item else {}).items() if e["until"] > time.time()}


async def leased_threads(store: BaseStore) -> set[str]:
    return {lease["thread"] for lease in (await current_leases(store)).values()}


async def is_on_a_screen() -> bool:
    """Whether the debate whose node calls this is leased."""
    from langgraph.runtime import get_runtime

    store, run = get_runtime().store, get_runtime().execution_info
    return bool(store and run and str(run.thread_id) in await leased_threads(store))
