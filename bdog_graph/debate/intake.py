"""From a caller's input to the state that a debate starts in."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version

from langgraph.store.base import BaseStore

from bdog_graph.blueprint.edits import fit
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.state import Json
from bdog_graph.debate.store import LOCAL_OWNER, save_pictures
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGES
from bdog_graph.question.images import ImageSource, Picture
from bdog_graph.question.question import Question
from bdog_graph.result import FORMAT
from bdog_graph.settings import Settings
from bdog_graph.templates import load_prompts

VERSION = version("bdog-graph")


async def read_images(
    sources: Sequence[ImageSource], read: Callable[..., Picture]
) -> list[Picture]:
    if len(sources) > MAX_IMAGES:
        raise BdogError(f"A question takes at most {MAX_IMAGES} images, not {len(sources)}.")
    return [
        await asyncio.to_thread(read, source, f"image {number}")
        for number, source in enumerate(sources, 1)
    ]


async def opening_state(
    debate_id: str,
    question: Question,
    pictures: list[Picture],
    settings: Settings,
    store: BaseStore | None,
    *,
    start_from: Blueprint | None = None,
    owner: str = LOCAL_OWNER,
) -> Json:
    """It sets every key, so that nothing is left over from an earlier question on the thread."""
    prompts = await asyncio.to_thread(load_prompts, settings.prompts)
    question = question.model_copy(update={"images": [picture.hash for picture in pictures]})
    fitted = None if start_from is None else fit(start_from, settings.max_entities)
    if store is not None:
        await save_pictures(store, owner, pictures)
    return {
        "header": {
            "format": FORMAT,
            "id": debate_id,
            "method": settings.method,
            "question": question.model_dump(),
            "settings": settings.model_dump(),
            "version": VERSION,
            "prompts_hash": prompts.hash,
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
        },
        "owner": owner,
        "inline_images": {p.hash: asdict(p) for p in pictures if store is None},
        "blueprint": fitted and fitted.graph.model_dump(),
        "blueprint_rejected": [item.model_dump() for item in fitted.rejected] if fitted else [],
        **{key: [] for key in ("tied", "rounds", "reviews", "locked")},
        **dict.fromkeys(("affirmative", "negative", "turns", "pending_review", "verdict")),
        **dict.fromkeys(("stop_reason", "calls", "result")),
    }
