"""A debate's pictures: as the tools open them, and as one model is shown them."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langgraph.store.base import BaseStore

from bdog_graph.base.migrations.answers import BY_PATH
from bdog_graph.base.result import Json
from bdog_graph.blueprint.regions import Region
from bdog_graph.documents.images import Picture, as_jpeg, close_up, on_the_decoder, resized, size_of
from bdog_graph.engine.pictures import derived, load_older_text, load_own_text, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_EDGE, MAX_SENT_BYTES
from bdog_graph.models.profiles import TILE, Profile
from bdog_graph.state import State

_QUALITIES = (80, 55, 35)  # of JPEG. Below the last, text suffers more than if it is shrunk


@dataclass(frozen=True)
class Shown:
    picture: Picture
    label: str | None = None


class ImageLoader:
    def __init__(
        self, state: State, store: BaseStore | None, at_hand: Mapping[str, Picture] | None
    ) -> None:
        self._at_hand = at_hand or state.inline_images
        self._state = state
        self._store = store
        self._shown: dict[tuple[Profile, int, int, int], Picture] = {}

    async def shown_to(
        self, profile: Profile, edge: int, pages: Sequence[int], most_size: int
    ) -> list[Picture]:
        """Each of those pictures, in at most `most_size` characters of base64."""
        for number in pages:
            if (profile, edge, most_size, number) not in self._shown:
                self._shown[profile, edge, most_size, number] = await self._fitted(
                    number, profile, edge, most_size
                )
        return [self._shown[profile, edge, most_size, number] for number in pages]

    async def _fitted(self, number: int, profile: Profile, edge: int, most_size: int) -> Picture:
        """A page that has to be encoded afresh is kept like that, for the calls that follow."""
        (picture,) = await self._load([self._hash(number)], with_originals=edge > MAX_IMAGE_EDGE)
        is_too_heavy = len(picture.base64) > most_size and not profile.runs_here
        is_scaled = (edge != MAX_IMAGE_EDGE or profile.most_pixels) and not profile.cuts_tiles
        if not (is_too_heavy or (is_scaled and len(self._state.question.images) > 1)):
            return await fitted(picture, profile, edge, most_size)

        async def make() -> Json:
            made = await fitted(picture, profile, edge, most_size)
            return {"mime_type": made.mime_type, "base64": made.base64}

        return Picture(
            **await self.once(number, f"shown {edge} {profile.most_pixels} {most_size}", make)
        )

    async def as_stored(self) -> list[Picture]:
        return await self._load(self._state.question.images)

    async def for_tools(self, number: int) -> Picture:
        """With its original, and a PDF's own text."""
        (picture,) = await self._load([self._hash(number)], with_originals=True)
        if self._at_hand:
            return picture
        own_text = await load_own_text(self._store, self._state.owner, picture.hash)
        if own_text is None and self._state.header.format < BY_PATH:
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


async def fitted(
    picture: Picture, profile: Profile, edge: int, most_size: int = MAX_SENT_BYTES
) -> Picture:
    edge = min(edge, profile.longest_edge or edge)
    if profile.cuts_tiles and edge >= TILE:
        edge = max(edge, MAX_IMAGE_EDGE)  # scaling it twice would only blur it
    if edge != MAX_IMAGE_EDGE or profile.most_pixels:
        aside = on_the_decoder if edge > MAX_IMAGE_EDGE else asyncio.to_thread
        picture = await aside(resized, picture, edge, profile.most_pixels)
    if len(picture.base64) <= most_size or profile.runs_here:
        return picture
    return await asyncio.to_thread(_light_enough, picture, most_size)


def _light_enough(picture: Picture, most_size: int) -> Picture:
    """Compressed harder and, only if that is not enough, made smaller."""
    while True:
        for quality in _QUALITIES:
            if len((lighter := as_jpeg(picture, quality)).base64) <= most_size:
                return lighter
        scale = min(math.sqrt(most_size / len(lighter.base64)), 0.9)
        picture = resized(replace(picture, original=None), int(scale * max(size_of(picture))))


def labelled(pictures: Sequence[Picture]) -> list[Shown]:
    return [Shown(each, label_for(n, len(pictures), ())) for n, each in enumerate(pictures)]


def label_for(number: int, count: int, places: Sequence[str]) -> str | None:
    """Several pictures are numbered in the way that benchmarks' questions refer to them."""
    is_a_page = places and places[number] != f"image {number + 1}"
    return (
        f"<image {number + 1}>{f' ({places[number]})' if is_a_page else ''}" if count > 1 else None
    )


def blocks_of(shown: Sequence[Shown]) -> list[Any]:
    blocks: list[Any] = []
    for each in shown:
        if each.label:
            blocks.append({"type": "text", "text": f"{each.label}:"})
        picture = each.picture
        blocks.append({"type": "image", "base64": picture.base64, "mime_type": picture.mime_type})
    return blocks
