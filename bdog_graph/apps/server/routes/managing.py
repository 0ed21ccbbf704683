"""Starting, stopping, resuming and deleting a debate."""

import asyncio
import uuid
from collections.abc import Sequence

from pydantic import BaseModel

from bdog_graph.apps.server.archive import FROM_LATEST
from bdog_graph.apps.server.routes.context import RouteContext
from bdog_graph.apps.server.runs import Runs
from bdog_graph.apps.server.uploaded_batches import Asked
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json
from bdog_graph.base.settings import require_fit_for_forms
from bdog_graph.documents.images import reference_to
from bdog_graph.documents.loading import Spool, from_data_url, require_few_enough
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import form_in
from bdog_graph.limits import MAX_QUESTION_LENGTH
from bdog_graph.policy import policy
from bdog_graph.runtime.state import Terms
from bdog_graph.storage.task import input_for, origin_of

_ASKED = uuid.UUID("c3f1a7d4-6b28-4e95-a0d3-58e7b2c94f16")


class _File(BaseModel):
    name: str
    url: str


class _Asked(Asked):
    follows: uuid.UUID | None = None  # a debate of the caller's, about whose pictures this asks
    files: Sequence[_File] = ()
    key: str | None = None  # an idempotency key, for when the page resends after a lost reply


async def ask(ctx: RouteContext) -> Json:
    """The question is checked in full before anything is stored."""
    asked = await ctx.body(_Asked)
    form = None if asked.form is None else form_in(asked.form)
    names, images = [file.name for file in asked.files], list[str]()
    if asked.follows:
        names, images, asked.context = await _carried_over(ctx, str(asked.follows))
    question = Question.checked(
        text=asked.question, choices=asked.choices, context=asked.context, form=form
    )
    context = asked.settings.model_dump(exclude_unset=True)
    settings = await asyncio.to_thread(policy().settings_for, asked.settings)
    if form:
        require_fit_for_forms(settings)
    pictures = await asyncio.to_thread(_pictures, asked.files)

    owner = ctx.user.name
    thread = str(uuid.uuid5(_ASKED, f"{owner} {asked.key}") if asked.key else uuid.uuid4())
    images += [reference_to(*each) for each in pictures.listed]
    given = input_for(question, images, None, origin_of(names))
    runs = Runs(ctx.scope, thread, owner)
    terms = Terms(settings, owner=owner, may_name_stored_pictures=True)
    async with ctx.archive.lock(f"asking {thread}"):
        if not (await ctx.archive.index.get(thread) or await runs.running()):
            await ctx.archive.keep_pictures(thread, owner, pictures)
            await runs.open_thread()
            try:
                await runs.start(**await ctx.archive.take_in(thread, given, terms), context=context)
            except BdogError:
                await runs.delete_thread()
                raise
    return {"thread": thread}


async def _carried_over(ctx: RouteContext, thread: str) -> tuple[list[str], list[str], str]:
    """A follow-up's file names, pictures and context. It is a debate of its own, since the earlier
    one may be a row of a batch, and must keep its answer."""
    entry = await ctx.archive.index.get(thread)
    if not (entry and entry.status == "done" and entry.owner == ctx.user.name):
        raise BdogError("Only a finished debate of your own takes a follow-up.", "missing")
    result = await ctx.result(thread)
    earlier = result.question
    pages = zip(earlier.images, earlier.pages or [None] * len(earlier.images), strict=True)
    said = f"Asked earlier: {earlier.title}\nAnswered: {result.answer_text}"
    context = f"{earlier.context}\n{said}".strip()
    return entry.files, [reference_to(*each) for each in pages], context[-MAX_QUESTION_LENGTH:]


def _pictures(files: Sequence[_File]) -> Spool:
    require_few_enough(len(files))
    pictures = Spool()
    for file in files:
        pictures.extend(from_data_url(file.url, file.name))
        require_few_enough(len(files), len(pictures))
    return pictures


async def stop(ctx: RouteContext) -> Json:
    runs = ctx.runs(await ctx.own_entry())
    running = await runs.running()
    if running and running.run is None:
        raise BdogError("This debate was started in a terminal. Stop it there.", "busy")
    if running and running.run:
        await runs.cancel(running.run)
    return {}


async def resume(ctx: RouteContext) -> Json:
    async with ctx.archive.lock(ctx.thread):
        entry = await ctx.own_entry()
        await ctx.runs(entry).require_idle()
        if (await ctx.result(entry.thread)).status in ("failed", "unfinished"):
            await ctx.runs(entry).start(**FROM_LATEST)
    return {}


async def delete(ctx: RouteContext) -> Json:
    async with ctx.archive.lock(ctx.thread):
        runs = ctx.runs(await ctx.own_entry())
        await runs.require_idle()
        await runs.delete_thread()
    return {}
