"""Pictures live in the LangGraph store, once each, and the state holds only their hashes.

Beside a picture lies what is derived from it: its original, a PDF's own text, its close-ups,
the tools' findings, and the copies that programs have marked.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, cast
from weakref import WeakValueDictionary

from langgraph.store.base import BaseStore

from bdog_graph.base.findings import ToolCall
from bdog_graph.base.migrations.records import OWN_TEXT_OF_FORMAT_2, upgraded_own_text
from bdog_graph.base.owners import label_of
from bdog_graph.base.question import Question
from bdog_graph.documents.images import HASH_PREFIX, OwnText, Picture
from bdog_graph.errors import BdogError

IMAGES = ("bdog", "images")
DERIVED = ("bdog", "derived")
_ORIGINAL, _OWN_TEXT = "original", "visible text"
_being_made: WeakValueDictionary[tuple[object, ...], asyncio.Lock] = WeakValueDictionary()


def picture_namespace(owner: str) -> tuple[str, ...]:
    return (*IMAGES, label_of(owner))


def derived_namespace(owner: str, image_hash: str) -> tuple[str, ...]:
    return (*DERIVED, label_of(owner), image_hash.removeprefix(HASH_PREFIX))


async def save_pictures(store: BaseStore, owner: str, pictures: Iterable[Picture]) -> None:
    for picture in pictures:
        await _put(store, picture_namespace(owner), picture.hash, picture.record)
        beside = derived_namespace(owner, picture.hash)
        if picture.original:
            await _put(store, beside, _ORIGINAL, {"base64": picture.original})
        if picture.pdf_text:
            await _put(store, beside, _OWN_TEXT, dict(picture.pdf_text))


async def load_own_text(store: BaseStore | None, owner: str, image_hash: str) -> OwnText | None:
    item = await _get(store, derived_namespace(owner, image_hash), _OWN_TEXT)
    return cast("OwnText | None", item)


async def load_older_text(store: BaseStore | None, owner: str, picture: Picture) -> OwnText | None:
    item = await _get(store, derived_namespace(owner, picture.hash), OWN_TEXT_OF_FORMAT_2)
    return cast("OwnText", upgraded_own_text(item, picture.base64)) if item else None


async def load_pictures(
    store: BaseStore | None, owner: str, hashes: Iterable[str], *, with_originals: bool = False
) -> list[Picture]:
    pictures = []
    for image_hash in hashes:
        item = await _get(store, picture_namespace(owner), image_hash)
        if not item:
            raise BdogError("An image of this question is no longer in the store.")
        picture = Picture(item["mime_type"], item["base64"])
        if with_originals and (
            original := await _get(store, derived_namespace(owner, image_hash), _ORIGINAL)
        ):
            picture = replace(picture, original=original["base64"])
        pictures.append(picture)
    return pictures


async def save_marked(
    store: BaseStore | None, owner: str, question: Question, call: ToolCall, picture: Picture
) -> None:
    await _put(store, *_place_of(owner, question, call), picture.record)


async def load_marked(
    store: BaseStore | None, owner: str, question: Question, calls: Sequence[ToolCall]
) -> dict[int, Picture]:
    """The pictures that those calls' programs have marked, by each call's place in the list."""
    return {
        place: Picture(item["mime_type"], item["base64"])
        for place, call in enumerate(calls)
        if call.marked and call.image < len(question.images)
        if (item := await _get(store, *_place_of(owner, question, call)))
    }


def _place_of(owner: str, question: Question, call: ToolCall) -> tuple[tuple[str, ...], str]:
    name = f"marked {label_of(f'{question.images} {call.program}')}"
    return derived_namespace(owner, question.images[call.image]), name


async def derived(
    store: BaseStore | None,
    owner: str,
    image_hash: str,
    name: str,
    make: Callable[[], Awaitable[dict[str, Any]]],
) -> dict[str, Any]:
    """What `make` gives, made once for a picture however many debates ask for it."""
    namespace = derived_namespace(owner, image_hash)
    async with _being_made.setdefault(
        (asyncio.get_running_loop(), namespace, name), asyncio.Lock()
    ):
        value = await _get(store, namespace, name)
        if value is None:
            value = await make()
            await _put(store, namespace, name, value)
        return value


# These use the blocking calls in a thread, since some stores have no async ones.
async def _put(
    store: BaseStore | None, namespace: tuple[str, ...], key: str, value: dict[str, Any]
) -> None:
    if store:
        await asyncio.to_thread(store.put, namespace, key, value, index=False)


async def _get(
    store: BaseStore | None, namespace: tuple[str, ...], key: str
) -> dict[str, Any] | None:
    item = await asyncio.to_thread(store.get, namespace, key) if store else None
    return item.value if item else None
