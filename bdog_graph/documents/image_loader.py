"""A debate's pictures: as the tools open them, and as one model is shown them."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from langgraph.store.base import BaseStore

from bdog_graph.base.findings import ToolCall
from bdog_graph.base.migrations.answers import BY_PATH
from bdog_graph.base.result import Json
from bdog_graph.base.settings import MEASURE, ZOOM, has_graph
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.seams import AnyRuntime, ContextProvider, Prompt
from bdog_graph.documents.images import (
    Picture,
    as_jpeg,
    close_up,
    enlarged,
    on_the_decoder,
    resized,
    size_of,
)
from bdog_graph.documents.picture_store import (
    derived,
    load_marked,
    load_older_text,
    load_own_text,
    load_pictures,
    save_marked,
)
from bdog_graph.documents.state import DocumentState
from bdog_graph.errors import BdogError
from bdog_graph.limits import (
    MAX_CLOSE_UPS,
    MAX_IMAGE_EDGE,
    MAX_SENT_BYTES,
    MAX_TILES,
    PAGES_IN_A_PART,
)
from bdog_graph.models.profiles import TILE, Profile

_VERY_LONG = 3  # times as long as wide
_WITHIN_MARGINS = 0.85  # of a tile, which is cut with a margin as any close-up is
_QUALITIES = (80, 55, 35)  # of JPEG. Below the last, text suffers more than if it is shrunk


class Pictures(ContextProvider):
    async def provide(self, runtime: AnyRuntime, prompt: Prompt) -> None:
        if not prompt.show_pictures:
            return
        question = runtime.question
        shown = await runtime.resources.images.shown_in(runtime, prompt)
        for number, picture in shown.items():
            label = label_for(number, len(question.images), question.picture_names)
            prompt.pictures = [*prompt.pictures, *blocks_of(picture, label)]
            most = MAX_TILES // len(shown)
            prompt.pictures += await runtime.resources.images.tiles(runtime, prompt, number, most)
        if prompt.enlarges:
            sizes = [size_of(await runtime.resources.images.one(each)) for each in prompt.pages]
            is_larger = any(size_of(e) > own for e, own in zip(shown.values(), sizes, strict=True))
            prompt.values["enlarged_from"] = is_larger and sizes
        prompt.values["is_abridged"] = 0 < len(prompt.pages) < len(question.images)


class ImageLoader:
    def __init__(
        self, state: DocumentState, store: BaseStore | None, at_hand: Mapping[str, Picture] | None
    ) -> None:
        self._at_hand = at_hand or state.inline_images
        self._state = state
        self._store = store
        self._shown: dict[tuple[object, ...], Picture] = {}

    async def shown_in(self, runtime: AnyRuntime, prompt: Prompt) -> dict[int, Picture]:
        """The prompt's pages by number, at the size that its model is sent."""
        profile, edge = await _size_for(runtime, prompt)
        how = profile, edge, prompt.enlarges
        for number in (each for each in prompt.pages if (how, each) not in self._shown):
            picture = await self._fitted(number, profile, edge)
            if prompt.enlarges:
                larger = await asyncio.to_thread(enlarged, picture)
                picture = await fitted(larger, profile, edge, self._most_size)
            self._shown[how, number] = picture
        return {number: self._shown[how, number] for number in prompt.pages}

    async def as_detail(
        self, runtime: AnyRuntime, prompt: Prompt, picture: Picture, label: str | None = None
    ) -> list[Json]:
        """A further picture for that prompt, such as a close-up, as a message's content blocks."""
        profile, edge = await _size_for(runtime, prompt)
        most_size = min(self._most_size, MAX_SENT_BYTES // (2 * MAX_TILES))
        return blocks_of(await fitted(picture, profile, edge, most_size), label)

    async def tiles(
        self, runtime: AnyRuntime, prompt: Prompt, number: int, most: int
    ) -> list[Json]:
        """The parts of a picture so long that its text cannot be read once it is shrunk to fit."""
        profile, edge = await _size_for(runtime, prompt)
        width, height = size_of((await self.shown_in(runtime, prompt))[number])
        if max(width, height) < _VERY_LONG * min(width, height) or not profile.reads_many_pages:
            return []
        picture = await self._load(number, with_original=True)
        whole = size_of(replace(picture, base64=picture.original or picture.base64))
        count = min(math.ceil(max(whole) / max(_WITHIN_MARGINS * edge, min(whole))), most)
        blocks = []
        for part in range(count) if count > 1 and max(whole) > 1.5 * edge else ():
            start, end = part / count, (part + 1) / count
            box = (0, start, 1, end) if whole[1] > whole[0] else (start, 0, end, 1)
            label = f"Part {part + 1} of {count} of that image, enlarged. The parts overlap"
            tile = await self.close_up(Region.clipped(number, box))
            blocks += await self.as_detail(runtime, prompt, tile, label)
        return blocks

    @property
    def _most_size(self) -> int:
        """Of each picture, in characters of base64. It is the same in all of a debate's calls, so
        that each picture is encoded only once."""
        settings, count = self._state.settings, len(self._state.question.images)
        at_once = min(count, PAGES_IN_A_PART) if has_graph(settings.method) else count
        details = MAX_CLOSE_UPS * len({ZOOM, MEASURE} & set(settings.tools))
        return MAX_SENT_BYTES // max(at_once + details, 1)

    async def _fitted(self, number: int, profile: Profile, edge: int) -> Picture:
        """A page that has to be encoded afresh is stored like that, for the calls that follow."""
        most_size = self._most_size
        picture = await self._load(number, with_original=edge > MAX_IMAGE_EDGE)
        is_too_heavy = len(picture.base64) > most_size and not profile.runs_here
        is_scaled = (edge != MAX_IMAGE_EDGE or profile.most_pixels) and not profile.cuts_tiles
        if not (is_too_heavy or (is_scaled and len(self._state.question.images) > 1)):
            return await fitted(picture, profile, edge, most_size)

        async def make() -> Json:
            return (await fitted(picture, profile, edge, most_size)).record

        return Picture(
            **await self.once(number, f"shown {edge} {profile.most_pixels} {most_size}", make)
        )

    async def one(self, number: int) -> Picture:
        return await self._load(number, with_original=False)

    async def keep_marked(self, call: ToolCall, picture: Picture) -> None:
        await save_marked(self._store, self._state.owner, self._state.question, call, picture)

    async def marked_by(self, call: ToolCall) -> Picture | None:
        marked = await load_marked(self._store, self._state.owner, self._state.question, [call])
        return marked.get(0)

    async def as_stored(self) -> list[Picture]:
        return [await self.one(each) for each in range(len(self._state.question.images))]

    async def for_tools(self, number: int) -> Picture:
        """With its original, and a PDF's own text."""
        picture = await self._load(number, with_original=True)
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
            return await self.one(region.image)

        async def cut() -> Json:
            picture = await self._load(region.image, with_original=True)
            return (await on_the_decoder(close_up, picture, region)).record

        return Picture(**await self.once(region.image, f"zoom {region.box}", cut))

    def _hash(self, number: int) -> str:
        hashes = self._state.question.images
        if number >= len(hashes):
            raise BdogError(f"This question has no image {number + 1}.")
        return hashes[number]

    async def _load(self, number: int, *, with_original: bool) -> Picture:
        image_hash = self._hash(number)
        if self._at_hand:
            picture = self._at_hand[image_hash]
            return picture if with_original else replace(picture, original=None)
        (picture,) = await load_pictures(
            self._store, self._state.owner, [image_hash], with_originals=with_original
        )
        return picture


async def _size_for(runtime: AnyRuntime, prompt: Prompt) -> tuple[Profile, int]:
    profile = await runtime.models.profile(prompt.role)
    return profile, prompt.image_edge or runtime.settings.image_edge or profile.image_edge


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


def label_for(number: int, count: int, places: Sequence[str]) -> str | None:
    """Several pictures are numbered in the way that benchmarks' questions refer to them."""
    is_a_page = places and places[number] != f"image {number + 1}"
    return (
        f"<image {number + 1}>{f' ({places[number]})' if is_a_page else ''}" if count > 1 else None
    )


def blocks_of(picture: Picture, label: str | None) -> list[Json]:
    image = {"type": "image", "base64": picture.base64, "mime_type": picture.mime_type}
    return [{"type": "text", "text": f"{label}:"}, image] if label else [image]
