"""The one way in: from the graph's input to the state that a debate starts in.

The command line, Python, batches, evaluations, servers and subgraphs all start at this node.
"""

from __future__ import annotations

import asyncio
import json
import logging
import uuid
from collections.abc import Callable
from functools import cache
from importlib.metadata import version

from langchain_core.messages import RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore

from bdog_graph.blueprint.edits import Rejected, fit
from bdog_graph.blueprint.graph import Blueprint, without_checks
from bdog_graph.blueprint.keys import one_line
from bdog_graph.engine.chat import question_in
from bdog_graph.engine.flow import Flow
from bdog_graph.engine.host import Host, Terms
from bdog_graph.engine.pictures import load_own_text, load_pictures, save_pictures
from bdog_graph.engine.state import Header, Json, Origin, Update
from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.limits import MAX_PAGES, MAX_TEXT_LENGTH
from bdog_graph.models.messages import images_in, without_images
from bdog_graph.question.form import form_in
from bdog_graph.question.images import ImageSource, Picture, referred_to
from bdog_graph.question.loading import require_few_enough
from bdog_graph.question.question import Question
from bdog_graph.result import FORMAT, now
from bdog_graph.settings import Settings, require_fit_for_forms, with_changes
from bdog_graph.templates import load_prompts
from bdog_graph.tools.registry import READ

VERSION = version("bdog-graph")


async def intake(given: Json, host: Host, flow_of: Callable[[str], Flow]) -> Update:
    """It sets every key, so that nothing is left over from an earlier question on the thread."""
    runtime = get_runtime()
    terms, place = await host.terms(runtime.context), runtime.execution_info
    settings, messages = terms.settings, given.get("messages") or []
    by_chat = not given.get("question") and bool(messages) and messages[-1].type != "ai"
    question, sources = _question_in(given, by_chat=by_chat)
    if question.form:
        require_fit_for_forms(settings)
    blueprint, rejected = _first_graph(given.get("start_from"), settings, flow_of(settings.method))
    prompts = await asyncio.to_thread(load_prompts, settings.prompts)
    listed, new_pictures = await _pictures(sources, host, terms, runtime.store)
    question = question.with_pictures(listed)
    if runtime.store is not None:
        await save_pictures(runtime.store, terms.owner, new_pictures)

    if question.images and READ not in settings.tools and _has_usual_tools(settings):
        if await _all_have_own_text(question.images, new_pictures, terms.owner, runtime.store):
            settings = with_changes(settings, {"tools": [*settings.tools, READ]})
        else:
            _say_how_to_install()

    is_subgraph = place is not None and "|" in place.checkpoint_ns
    thread = place.thread_id if place and not is_subgraph else None
    header = Header(
        format=FORMAT,
        id=terms.id or str(thread or uuid.uuid4()),
        method=settings.method,
        question=question,
        settings=settings,
        version=VERSION,
        prompts_hash=prompts.hash,
        created=now(),
    )
    # An image left in a message would be stored again at every step. A parent graph has its own
    # copy of the messages, and is handed back only those that are still here at the end.
    lighter = [without_images(message) for message in messages if images_in(message)]
    return {
        "header": header,
        "origin": _origin_in(given),
        "by_chat": by_chat,
        "owner": terms.owner,
        "inline_images": {each.hash: each for each in new_pictures if runtime.store is None},
        "messages": [RemoveMessage(REMOVE_ALL_MESSAGES)] if is_subgraph else lighter,
        "looks": None,
        "wanted_looks": None,
        "blueprint": blueprint,
        "blueprint_rejected": rejected,
        "affirmative": None,
        "negative": None,
        "tied": [],
        "turns": None,
        "rounds": [],
        "closed_fields": None,
        "glances": None,
        "pending_review": None,
        "reviews": [],
        "locked": [],
        "is_audited": None,
        "first_answer": None,
        "verdict": None,
        "stop_reason": None,
        "calls": None,
        "ignoring_schemas": None,
        "result": None,
    }


def _has_usual_tools(settings: Settings) -> bool:
    return bool(settings.tools) and "tools" not in settings.model_fields_set


@cache
def _say_how_to_install() -> None:
    """Once in a process."""
    cause = missing_extra("ocr", "Reading and checking the print in pictures")
    logging.getLogger("bdog_graph").warning(cause.message)


def input_for(
    question: Question, images: list[str], start_from: Blueprint | None, origin: Origin
) -> Json:
    """The input that asks this question. Each image is a data URL or a `Picture.reference`."""
    given: Json = {"context": question.context, "images": images}
    given |= {"file_names": origin.files, "batch": origin.batch}
    if question.form:
        given["form"] = question.model_dump(exclude_none=True)["form"]
    else:
        given |= {"question": question.text, "choices": question.choices}
    return given | {"start_from": start_from.model_dump()} if start_from else given


def _question_in(given: Json, *, by_chat: bool) -> tuple[Question, list[ImageSource]]:
    text, choices, images = (
        question_in(given["messages"]) if by_chat else (given.get("question") or "", [], [])
    )
    form = None if given.get("form") in (None, "") else form_in(given["form"])
    context = given.get("context")
    if form and by_chat:  # the form holds the questions, so the message's words are background
        context = "\n".join(filter(None, (context, text, *choices)))
        text, choices = "", []
    choices = given.get("choices") or choices
    question = Question.checked(text=text, choices=choices, context=context, form=form)
    sources = given.get("images") or ([given["image"]] if given.get("image") else images)
    if not isinstance(sources, list):
        raise BdogError("images is a list of data URLs.")
    return question, list(sources)


def _origin_in(given: Json) -> Origin:
    files, batch = given.get("file_names") or [], given.get("batch") or ""
    if not (isinstance(files, list) and all(isinstance(each, str) for each in (*files, batch))):
        raise BdogError("file_names is a list of texts, and batch is a text.")
    return Origin(
        files=[one_line(name[:MAX_TEXT_LENGTH]) for name in files[:MAX_PAGES]],
        batch=one_line(batch[:MAX_TEXT_LENGTH]) or None,
    )


def _first_graph(
    given: object, settings: Settings, flow: Flow
) -> tuple[Blueprint | None, list[Rejected]]:
    """As much of a ready-made graph as can be used, and what was left out."""
    if not given:
        return None, []
    if not isinstance(given, Blueprint):
        given = Blueprint.from_text(given if isinstance(given, str) else json.dumps(given))
    if not flow.takes_blueprint:
        cause = f"the method {settings.method} has no use for a blueprint"
        return None, [Rejected(item="the ready-made graph", cause=cause)]
    fitted = fit(without_checks(given), settings.max_entities)
    return fitted.graph, fitted.rejected


async def _pictures(
    sources: list[ImageSource], host: Host, terms: Terms, store: BaseStore | None
) -> tuple[list[tuple[str, int | None]], list[Picture]]:
    """Every picture's hash and page, and those pictures that are not in the store yet."""
    stored = [referred_to(each) if terms.may_name_stored_pictures else None for each in sources]
    require_few_enough(sum(not each or (each[1] or 1) == 1 for each in stored), len(sources))
    listed, new_pictures = [], []
    for number, (source, known) in enumerate(zip(sources, stored, strict=True), 1):
        if known:
            await load_pictures(store, terms.owner, known[:1])  # raises if it is not there
            listed.append(known)
        else:
            pictures = await asyncio.to_thread(host.read_file, source, f"image {number}")
            new_pictures += pictures
            listed += [(each.hash, each.page) for each in pictures]
        require_few_enough(0, len(listed))
    return listed, new_pictures


async def _all_have_own_text(
    hashes: list[str], new_pictures: list[Picture], owner: str, store: BaseStore | None
) -> bool:
    known = {each.hash for each in new_pictures if each.own_text}
    return all([each in known or await load_own_text(store, owner, each) for each in hashes])
