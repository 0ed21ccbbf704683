"""Asking from the page. All that can be wrong with a question is found before it is a debate."""

from __future__ import annotations

import asyncio
import uuid

from pydantic import BaseModel

from bdog_graph.apps.server.routes.visit import Visit
from bdog_graph.apps.server.runs import Runs
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json
from bdog_graph.base.settings import require_fit_for_forms, with_changes
from bdog_graph.documents.images import reference_to
from bdog_graph.documents.loading import Spool, from_data_url, require_few_enough
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import form_in
from bdog_graph.policy import policy
from bdog_graph.runtime.intake import input_for
from bdog_graph.runtime.state import Terms
from bdog_graph.storage.task import origin_of

_ASKED = uuid.UUID("c3f1a7d4-6b28-4e95-a0d3-58e7b2c94f16")


class _File(BaseModel):
    name: str
    url: str


class _Asked(BaseModel):
    question: str = ""
    choices: list[str] = []
    form: str | None = None
    context: str = ""
    review: list[str] = []
    files: list[_File] = []
    key: str | None = None  # the same if the page sends it again, not having heard the reply


async def ask(visit: Visit) -> Json:
    asked = await visit.body(_Asked)
    form = None if asked.form is None else form_in(asked.form)
    question = Question.checked(
        text=asked.question, choices=asked.choices, context=asked.context, form=form
    )
    context = {"review": asked.review} if asked.review else {}
    settings = await asyncio.to_thread(policy().settings_for, with_changes(None, context))
    if form:
        require_fit_for_forms(settings)
    pictures = await asyncio.to_thread(_pictures, asked.files)

    owner = visit.user.name
    thread = str(uuid.uuid5(_ASKED, f"{owner} {asked.key}") if asked.key else uuid.uuid4())
    origin = origin_of(file.name for file in asked.files)
    given = input_for(question, [reference_to(*each) for each in pictures.listed], None, origin)
    runs, terms = Runs(visit.request.scope, thread, owner), Terms(settings, None, owner, True)
    async with visit.archive.turn(f"asking {thread}"):
        if not (await visit.archive.entry(thread) or await runs.running()):
            await visit.archive.keep_pictures(thread, owner, pictures)
            await runs.open_thread()
            try:
                await runs.start(
                    **await visit.archive.take_in(thread, given, terms), context=context
                )
            except BdogError:
                await runs.delete_thread()
                raise
    return {"thread": thread}


def _pictures(files: list[_File]) -> Spool:
    require_few_enough(len(files))
    pictures = Spool()
    for file in files:
        pictures.extend(from_data_url(file.url, file.name))
        require_few_enough(len(files), len(pictures))
    return pictures
