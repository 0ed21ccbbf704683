"""A debate's pictures: as the tools open them, and as one model is shown them."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from langgraph.store.base import BaseStore

from bdog_graph.blueprint.regions import Region
from bdog_graph.engine.pictures import derived, load_older_text, load_own_text, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_EDGE, MAX_SENT_BYTES
from bdog_graph.migrations.answers import FORMAT
from bdog_graph.models.profiles import TILE, Profile
from bdog_graph.question.decoder import on_the_decoder
from bdog_graph.question.images import Picture, as_jpeg, resized
from bdog_graph.result import Json
from bdog_graph.state import State
from bdog_graph.tools.zoom import close_up

_QUALITIES = (80, 55)  # of JPEG. Below the last, print begins to suffer


@dataclass(frozen=True)
class Shown:
    picture: Picture
    label: str | None = None


class Sight:
    def __init__(
        self, state: State, store: BaseStore | None, at_hand: Mapping[str, Picture] | None
    ) -> None:
        self._at_hand = at_hand or state.inline_images
        self._state = state
        self._store = store
        self._shown: dict[tuple[Profile, int], list[Picture]] = {}

    async def shown_to(self, profile: Profile, edge: int) -> list[Picture]:
        if (profile, edge) not in self._shown:
            hashes = self._state.question.images
            pictures = await self._load(hashes, with_originals=edge > MAX_IMAGE_EDGE)
            self._shown[profile, edge] = [await fitted(each, profile, edge) for each in pictures]
        return self._shown[profile, edge]

    async def as_stored(self) -> list[Picture]:
        return await self._load(self._state.question.images)

    async def for_tools(self, number: int) -> Picture:
        """With its original, and a PDF's own text."""
        (picture,) = await self._load([self._hash(number)], with_originals=True)
        if self._at_hand:
            return picture
        own_text = await load_own_text(self._store, self._state.owner, picture.hash)
        if own_text is None and self._state.header.format < FORMAT:
            own_text = await load_older_text(self._store, self._state.owner, picture)
        return replace(picture, pdf_text=own_text)

    async def once(self, number: int, name: str, make: Callable[[], Awaitable[Json]]) -> Json:
        """What `make` derives from a picture. It is kept for every debate about that picture."""
        return await derived(self._store, self._state.owner, self._hash(number), name, make)

    async def close_up(self, region: Region) -> Picture:
        if region.is_whole:
            (whole,) = await self._load([self._hash(region.image)])
            return whole

        async def cut() -> Json:
            (picture,) = await self._load([self._hash(region.image)], with_originals=True)
            part = await on_the_decoder(close_up, picture, region)
            return {"mime_type": part.mime_type, "base64": part.base64}

        return Picture(**await self.once(region.image, f"zoom {region.box}", cut))

    def _hash(self, number: int) -> str:
        hashes = self._state.question.images
        if number >= len(hashes):
            raise BdogError(f"This question has no image {number + 1}.")
        return hashes[number]

    async def _load(self, hashes: list[str], *, with_originals: bool = False) -> list[Picture]:
        if self._at_hand:
            found = [self._at_hand[image_hash] for image_hash in hashes]
            return found if with_originals else [replace(each, original=None) for each in found]
        return await load_pictures(
            self._store, self._state.owner, hashes, with_originals=with_originals
        )


async def fitted(picture: Picture, profile: Profile, edge: int) -> Picture:
    if profile.cuts_tiles and edge >= TILE:
        edge = max(edge, MAX_IMAGE_EDGE)  # scaling it twice would only blur it
    if edge == MAX_IMAGE_EDGE and not profile.most_pixels:
        return picture
    aside = on_the_decoder if edge > MAX_IMAGE_EDGE else asyncio.to_thread
    return await aside(resized, picture, edge, profile.most_pixels)


def light_enough(shown: Sequence[Shown]) -> list[Shown]:
    """Compressed harder, if a request could not hold them. Their sizes, and so boxes, stay."""
    for quality in _QUALITIES:
        if sum(len(each.picture.base64) for each in shown) <= MAX_SENT_BYTES:
            break
        share = MAX_SENT_BYTES / len(shown)
        shown = [
            replace(each, picture=as_jpeg(each.picture, quality))
            if len(each.picture.base64) > share
            else each
            for each in shown
        ]
    return list(shown)


def labelled(pictures: Sequence[Picture], places: Sequence[str] = ()) -> list[Shown]:
    """Several pictures are numbered in the way that benchmarks' questions refer to them."""
    shown = []
    for number, (picture, place) in enumerate(zip_longest(pictures, places), 1):
        page = f" ({place})" if place and place != f"image {number}" else ""
        shown.append(Shown(picture, f"<image {number}>{page}" if len(pictures) > 1 else None))
    return shown


def blocks_of(shown: Sequence[Shown]) -> list[Any]:
    blocks: list[Any] = []
    for each in shown:
        if each.label:
            blocks.append({"type": "text", "text": f"{each.label}:"})
        picture = each.picture
        blocks.append({"type": "image", "base64": picture.base64, "mime_type": picture.mime_type})
    return blocks
