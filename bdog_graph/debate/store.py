"""Images live in the LangGraph store, once each, and the state holds only their hashes."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Iterable

from langgraph.store.base import BaseStore

from bdog_graph.errors import BdogError
from bdog_graph.question.images import Picture

IMAGES = ("bdog", "images")
LOCAL_OWNER = "local"


def namespace(owner: str) -> tuple[str, ...]:
    # A namespace label may not hold a full stop, which user names often do.
    return (*IMAGES, hashlib.sha256(owner.encode()).hexdigest()[:32])


# Every store has the blocking calls; one that a synchronous host passes in may lack the others.
async def save_pictures(store: BaseStore, owner: str, pictures: Iterable[Picture]) -> None:
    for picture in pictures:
        value = {"mime_type": picture.mime_type, "base64": picture.base64}
        await asyncio.to_thread(store.put, namespace(owner), picture.hash, value, index=False)


async def load_pictures(
    store: BaseStore | None, owner: str, hashes: Iterable[str]
) -> list[Picture]:
    pictures = []
    for image_hash in hashes:
        item = await asyncio.to_thread(store.get, namespace(owner), image_hash) if store else None
        if not item:
            raise BdogError("An image of this question is no longer in the store.")
        pictures.append(Picture(**item.value))
    return pictures
