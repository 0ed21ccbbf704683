"""From a caller's input to the state that a debate starts in."""

from __future__ import annotations

import asyncio
import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version

from langchain_core.messages import RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.store.base import BaseStore

from bdog_graph.blueprint.edits import fit
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.chat import question_in
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.debate.store import LOCAL_OWNER, save_pictures
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGES
from bdog_graph.models.messages import images_in, without_images
from bdog_graph.question.images import ImageSource, Picture, from_data_url, load_picture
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


async def take_question(step: Step, settings: Settings, owner: str = LOCAL_OWNER) -> Json:
    """The opening state for a graph's own input: a question and its parts, or chat messages."""
    state, place = step.state, step.runtime.execution_info
    messages = state.get("messages") or []
    by_chat = not state.get("question") and bool(messages) and messages[-1].type != "ai"
    text, choices, images = (
        question_in(messages) if by_chat else (state.get("question") or "", [], [])
    )
    question = Question.checked(
        text=text, choices=state.get("choices") or choices, context=state.get("context")
    )
    images = state.get("images") or ([state["image"]] if state.get("image") else images)
    if not isinstance(images, list):
        raise BdogError("images is a list of data URLs.")
    graph = state.get("start_from")
    nested = place is not None and "|" in place.checkpoint_ns
    opening = await opening_state(
        str(place.thread_id if place and place.thread_id and not nested else uuid.uuid4()),
        question,
        await read_images(images, _from_caller),
        settings,
        step.runtime.store,
        start_from=_graph_in(graph) if graph else None,
        owner=owner,
    )
    # An image in a message would be stored again at every step. A parent graph keeps its own
    # messages: it sees only those that are left here at the end.
    lighter = [without_images(message) for message in messages if images_in(message)]
    cleared = [RemoveMessage(REMOVE_ALL_MESSAGES)] if nested else lighter
    return opening | {"by_chat": by_chat, "messages": cleared}


def _from_caller(source: ImageSource, name: str) -> Picture:
    """Text may have come from anyone, so it is never a path. Only Python can pass the rest."""
    return from_data_url(source, name) if isinstance(source, str) else load_picture(source, name)


def _graph_in(given: object) -> Blueprint:
    if isinstance(given, Blueprint):
        return given
    return Blueprint.from_text(given if isinstance(given, str) else json.dumps(given))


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
        "by_chat": False,
        "owner": owner,
        "inline_images": {p.hash: asdict(p) for p in pictures if store is None},
        "blueprint": fitted and fitted.graph.model_dump(),
        "blueprint_rejected": [item.model_dump() for item in fitted.rejected] if fitted else [],
        **{key: [] for key in ("tied", "rounds", "reviews", "locked")},
        **dict.fromkeys(("affirmative", "negative", "turns", "pending_review", "verdict")),
        **dict.fromkeys(
            ("stop_reason", "calls", "result", "readings", "first_answer", "candidates")
        ),
    }
