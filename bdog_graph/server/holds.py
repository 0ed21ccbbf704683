"""The rows of the review queue that are on somebody's screen."""

import time

from langgraph.store.base import BaseStore

HOLDS = ("bdog", "queue"), "holds"


async def held_in(store: BaseStore) -> set[str]:
    item = await store.aget(*HOLDS)
    return {e["thread"] for e in (item.value if item else {}).values() if e["until"] > time.time()}
