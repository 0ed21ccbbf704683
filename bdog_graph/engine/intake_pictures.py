"""The pictures of a question that is being taken in."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from langchain_core.messages import AnyMessage
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore

from bdog_graph.base.settings import most_pages
from bdog_graph.documents.images import ImageSource, referred_to
from bdog_graph.documents.loading import Spool, require_few_enough
from bdog_graph.engine.chat import last_asked
from bdog_graph.engine.host import Host, Terms
from bdog_graph.engine.pictures import load_own_text, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.models.messages import images_in
from bdog_graph.state import State

Listed = list[tuple[str, int | None]]  # each picture's hash and, in a document, its page


async def taken_in(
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


async def all_have_own_text(
    hashes: list[str], new_pictures: Spool, owner: str, store: BaseStore | None
) -> bool:
    known = {e.hash: bool(e.pdf_text and e.pdf_text["lines"]) for e in new_pictures}
    for each in (each for each in hashes if not known.get(each)):
        text = await load_own_text(store, owner, each)
        if not (text and text["lines"]):
            return False
    return True


class Conversation(NamedTuple):
    listed: Listed
    new_pictures: Spool
    note: str  # tells the model which pictures came with the question
    unread: list[str]  # why some earlier attachments are left out


async def with_earlier_pictures(
    own: Listed,
    new_pictures: Spool,
    messages: Sequence[AnyMessage],
    before: State | None,
    host: Host,
    terms: Terms,
) -> Conversation:
    """A chat's question is about all the conversation's pictures.

    A thread keeps them with its last debate. A caller without a thread sends the messages again.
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
            listed, pictures = await taken_in(list(images_in(message)), host, terms, store)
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
    return Conversation([*earlier, *own], new_pictures, note if earlier and own else "", unread)
