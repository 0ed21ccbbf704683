"""Images live in the LangGraph store, once each, and the state holds only their hashes."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable

from langgraph.store.base import BaseStore

from bdog_graph.engine.owners import label_of
from bdog_graph.errors import BdogError
from bdog_graph.question.images import Picture

IMAGES = ("bdog", "images")


def picture_namespace(owner: str) -> tuple[str, ...]:
    return (*IMAGES, label_of(owner))


# These use the blocking calls in a thread, since some stores have no async ones.
async def save_pictures(store: BaseStore, owner: str, pictures: Iterable[Picture]) -> None:
    for picture in pictures:
        value = {"mime_type": picture.mime_type, "base64": picture.base64}
        await asyncio.to_thread(
            store.put, picture_namespace(owner), picture.hash, value, index=False
        )


async def load_pictures(
    store: BaseStore | None, owner: str, hashes: Iterable[str]
) -> list[Picture]:
    pictures = []
    for image_hash in hashes:
        item = (
            await asyncio.to_thread(store.get, picture_namespace(owner), image_hash)
            if store
            else None
        )
        if not item:
            raise BdogError("An image of this question is no longer in the store.")
        pictures.append(Picture(**item.value))
    return pictures
