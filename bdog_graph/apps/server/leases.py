"""Leases on rows of the review queue, which say that a row is on somebody's screen."""

import time

from langgraph.store.base import BaseStore

LEASES = ("bdog", "queue"), "holds"


async def leased_threads(store: BaseStore) -> set[str]:
    item = await store.aget(*LEASES)
    return {e["thread"] for e in (item.value if item else {}).values() if e["until"] > time.time()}
