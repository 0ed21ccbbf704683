"""The one way in: from the graph's input to the state that a debate starts in.

The command line, Python, batches, evaluations, servers and subgraphs all start at this node.
"""

import asyncio
import json
import logging
import uuid
from collections.abc import Sequence
from functools import cache
from typing import Any

from langchain_core.messages import AnyMessage, BaseMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore
from pydantic import ValidationError

from bdog_graph.base.answer_key import checked_key
from bdog_graph.base.migrations.answers import FORMAT
from bdog_graph.base.question import Question
from bdog_graph.base.result import VERSION, Json, now
from bdog_graph.base.settings import (
    MEASURE,
    READ,
    Settings,
    has_graph,
    most_pages,
    require_fit_for_forms,
    with_changes,
)
from bdog_graph.blueprint.edits import Rejected, fit
from bdog_graph.blueprint.graph import Blueprint, without_checks
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.state import Header, Update, Verdict
from bdog_graph.documents.images import ImageSource, referred_to
from bdog_graph.documents.loading import Spool, require_few_enough
from bdog_graph.documents.picture_store import load_own_text, load_pictures, save_pictures
from bdog_graph.errors import BdogError, describe_invalid, missing_extra
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_PAGES, MAX_TEXT_LENGTH
from bdog_graph.models.client import prompts_of
from bdog_graph.models.request import has_attachments, images_in, without_images
from bdog_graph.runtime.chat import (
    background_in,
    is_progress,
    last_asked,
    progress_message,
    question_in,
    removal,
)
from bdog_graph.runtime.nodes import AsyncNode, Setup
from bdog_graph.runtime.state import Earlier, Host, Origin, RunState, Terms, as_stored, changes

Listed = list[tuple[str, int | None]]  # each picture's hash and, in a document, its page


class Intake(AsyncNode):
    def __init__(self, setup: Setup, *, takes_a_key: bool) -> None:
        super().__init__(setup)
        self._takes_a_key = takes_a_key

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        host, state_class = self.setup.run.host, self.setup.state_class
        try:
            if input.get("expect") and not self._takes_a_key:
                raise BdogError("To verify a key, build the graph with review='unsure'.")
            opening = state_class.emptied() | await _opening(input, self.setup)
        except BdogError as error:
            host.note_refusal(error)
            raise
        await host.note_status(state_class().after(opening), "unfinished")
        return as_stored(opening)


async def _opening(given: Json, setup: Setup) -> Update:
    host, runtime = setup.run.host, get_runtime()
    terms, place = await host.terms(runtime.context), runtime.execution_info
    settings, messages = terms.settings, given.get("messages") or []
    by_chat = not given.get("question") and bool(messages) and messages[-1].type != "ai"
    question, sources = _question_in(given, setup, by_chat=by_chat)
    before = RunState.of(given) if given.get("header") else None
    if question.form:
        require_fit_for_forms(settings)
    key = given.get("expect")
    expected = checked_key(question, None if key in ("", {}) else key)
    blueprint, rejected = _first_graph(given.get("start_from"), settings)
    prompts = await prompts_of(settings)
    listed, new_pictures = await _taken_in(sources, host, terms, runtime.store)
    unread: list[str] = []
    if by_chat:
        listed, note, unread = await _with_earlier_pictures(
            listed, new_pictures, messages, before, host, terms
        )
        question = question.model_copy(update={"context": f"{question.context}\n{note}".strip()})
    question = question.with_pictures(listed)
    if runtime.store is not None:
        await save_pictures(runtime.store, terms.owner, new_pictures)

    has_usual_tools = settings.tools and "tools" not in settings.model_fields_set
    if question.images and READ not in settings.tools and has_usual_tools:
        if await _all_have_own_text(question.images, new_pictures, terms.owner, runtime.store):
            settings = with_changes(settings, {"tools": [*settings.tools, READ]})
        else:
            _say_how_to_install()
    if MEASURE in settings.tools and not host.may_measure:
        others = [each for each in settings.tools if each != MEASURE]
        settings = with_changes(settings, {"tools": others})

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
    changed: list[BaseMessage | Json] = [RemoveMessage(REMOVE_ALL_MESSAGES)]
    if not is_subgraph:
        changed = [without_images(message) for message in messages if has_attachments(message)]
        changed += [removal(message.id) for message in messages if is_progress(message)]
        changed += [progress_message(header, "Looking at this.")] if by_chat else []
    earlier = before.earlier if before else []
    if before and place:
        title = one_line(before.question.title)[:MAX_NAME_LENGTH]
        earlier = [*earlier, Earlier(question=title, checkpoint=place.checkpoint_id)]
    return {"messages": changed} | changes(
        header=header,
        origin=_origin_in(given),
        expected=expected,
        by_chat=by_chat,
        unread=unread,
        earlier=earlier,
        owner=terms.owner,
        inline_images={} if runtime.store else {each.hash: each for each in new_pictures},
        blueprint=blueprint,
        blueprint_rejected=rejected,
        verdict=_ready_made(given.get("answers"), question),
    )


@cache
def _say_how_to_install() -> None:
    """Once in a process."""
    cause = missing_extra("ocr", "Reading and checking the text in pictures")
    logging.getLogger("bdog_graph").warning(cause.message)


def _question_in(given: Json, setup: Setup, *, by_chat: bool) -> tuple[Question, list[ImageSource]]:
    text, choices, images = given.get("question") or "", list[str](), list[str]()
    context = given.get("context")
    if by_chat:
        asked = last_asked(given["messages"])
        (text, choices), images = question_in(asked), images_in(asked)
        context = "\n".join(filter(None, (context, background_in(given["messages"]))))
    form = None if given.get("form") in (None, "", {}) else setup.read_form(given["form"])
    if form and by_chat:  # the form holds the questions, so the message's words are background
        context = "\n".join(filter(None, (context, text, *choices)))
        text, choices = "", []
    choices = given.get("choices") or choices
    question = Question.checked(text=text, choices=choices, context=context, form=form)
    sources = given.get("images") or ([given["image"]] if given.get("image") else [])
    if not isinstance(sources, list):
        raise BdogError("images is a list of data URLs.")
    return question, [*sources, *images]


def _origin_in(given: Json) -> Origin:
    files, batch = given.get("file_names") or [], given.get("batch") or ""
    if not (isinstance(files, list) and all(isinstance(each, str) for each in (*files, batch))):
        raise BdogError("file_names is a list of texts, and batch is a text.")
    return Origin(
        files=[one_line(name[:MAX_TEXT_LENGTH]) for name in files[:MAX_PAGES]],
        batch=one_line(batch[:MAX_TEXT_LENGTH]) or None,
    )


def _ready_made(given: object, question: Question) -> Verdict | None:
    """Only a review can put a person's name to an answer."""
    if not given:
        return None
    try:
        answers = Verdict.model_validate({"answers": given}).answers
    except ValidationError as error:
        raise BdogError(f"The answers are not valid: {describe_invalid(error)}.") from None
    if not answers.keys() <= question.fields.keys():
        raise BdogError("The answers name a field that is not asked.")
    return Verdict(
        answers={path: each.throughout(reviewer=None) for path, each in answers.items()},
        reasoning="These answers are from earlier debates on the same file.",
    )


def _first_graph(given: object, settings: Settings) -> tuple[Blueprint | None, list[Rejected]]:
    """As much of a ready-made graph as can be used, and what was left out."""
    if not given:
        return None, []
    if not isinstance(given, Blueprint):
        given = Blueprint.from_text(given if isinstance(given, str) else json.dumps(given))
    if not has_graph(settings.method):
        cause = f"the method {settings.method} has no use for a blueprint"
        return None, [Rejected(item="the ready-made graph", cause=cause)]
    fitted = fit(without_checks(given), settings.max_entities)
    return fitted.graph, fitted.rejected


async def _taken_in(
    sources: list[ImageSource], host: Host, terms: Terms, store: BaseStore | None
) -> tuple[Listed, Spool]:
    """Every picture's hash and page, and those pictures that are not in the store yet."""
    stored = [referred_to(each) if terms.may_name_stored_pictures else None for each in sources]
    most = most_pages(terms.settings)
    require_few_enough(sum(not each or (each[1] or 1) == 1 for each in stored), len(sources), most)
    listed, new_pictures = [], Spool()
    for number, (source, known) in enumerate(zip(sources, stored, strict=True), 1):
        if known:
            await load_pictures(store, terms.owner, known[:1])  # raises if it is not there
            listed.append(known)
        else:
            pictures = await asyncio.to_thread(host.read_file, source, f"image {number}")
            await asyncio.to_thread(new_pictures.extend, pictures)
            listed += pictures.listed
        require_few_enough(0, len(listed), most)
    return listed, new_pictures


async def _all_have_own_text(
    hashes: list[str], new_pictures: Spool, owner: str, store: BaseStore | None
) -> bool:
    known = {e.hash: bool(e.pdf_text and e.pdf_text["lines"]) for e in new_pictures}
    for each in (each for each in hashes if not known.get(each)):
        text = await load_own_text(store, owner, each)
        if not (text and text["lines"]):
            return False
    return True


async def _with_earlier_pictures(
    own: Listed,
    new_pictures: Spool,
    messages: Sequence[AnyMessage],
    before: RunState | None,
    host: Host,
    terms: Terms,
) -> tuple[Listed, str, list[str]]:
    """A chat's question is about all the conversation's pictures.

    A thread keeps them with its last debate. A caller without a thread sends the messages again.
    Returns them all, a note that tells the model which came with the question, and why any earlier
    attachments are left out. It adds to `new_pictures`.
    """
    earlier: Listed = []
    store, asked = get_runtime().store, last_asked(messages)
    if before and before.by_chat:
        hashes = before.question.images
        earlier = list(zip(hashes, before.question.pages or [None] * len(hashes), strict=True))
        new_pictures.extend(before.inline_images.values())
    unread: list[str] = []
    for message in (each for each in messages if each.type == "human" and each is not asked):
        try:
            listed, pictures = await _taken_in(list(images_in(message)), host, terms, store)
        except BdogError as error:
            # A refused message stays on its thread, and must not fail every later question.
            unread.append(error.message)
            continue
        earlier += listed
        new_pictures.extend(pictures)
    earlier = [each for each in dict.fromkeys(earlier) if each not in own]
    if len(earlier) + len(own) > (most := most_pages(terms.settings)):
        raise BdogError(f"A conversation holds at most {most} pictures. Begin a new one.")
    numbers = ", ".join(f"<image {len(earlier) + number}>" for number in range(1, len(own) + 1))
    note = f"Sent with this question: {numbers}. The other images came earlier."
    return [*earlier, *own], note if earlier and own else "", unread
