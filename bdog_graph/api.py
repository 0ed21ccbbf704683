"""Asking and resuming from Python."""

import logging
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import LanguageModelLike

from bdog_graph.base.answer_key import checked_key
from bdog_graph.base.answers import name_of
from bdog_graph.base.background import blocking
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.question import Question
from bdog_graph.base.result import Result
from bdog_graph.base.settings import (
    SEATS,
    Settings,
    functions_in,
    has_graph,
    models_named,
    most_pages,
    require_fit_for_forms,
    with_changes,
)
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.documents.images import Images, sources_in
from bdog_graph.documents.loading import file_names, load_all
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import FormSource, load_form
from bdog_graph.resolve_settings import gateway_for, resolved
from bdog_graph.review.decision import Decision, default_reviewer
from bdog_graph.storage.debates import Debates, open_debates
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.decisions import content_of
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.task import Task, origin_of

_MAY_BE_OBJECTS = {*SEATS, "verifiers", "tools", "blueprint_model", "moderator_model"}
_MAY_BE_OBJECTS |= {"proponent_models", "opponent_models"}


async def aask(
    question: str | None = None,
    images: Images = None,
    choices: Sequence[str] | None = None,
    *,
    image: Images = None,
    form: FormSource | None = None,
    context: str | None = None,
    model: str | LanguageModelLike | None = None,
    settings: Settings | None = None,
    blueprint: Blueprint | None = None,
    expect: object = None,
    id: str | None = None,
    on_event: Callable[[dict[str, Any]], None] | None = None,
    **changes: Any,
) -> Result:
    """Answer a question or fill in a form, keeping the debate under BDOG_HOME.

    `image` and `images` both take one picture or several. Any field of `Settings` may be given by
    name, as in `rounds=2`. Bad input raises `BdogError` before any model call. A model's failure
    does not raise: the Result is `failed`, and can be resumed.

    `expect` is an answer to verify or, for a form, a dict of them. No model sees it.
    """
    fields = None if form is None else load_form(form)
    asked = Question.checked(text=question or "", choices=choices, context=context, form=fields)
    expected = checked_key(asked, expect)
    if not isinstance(blueprint, Blueprint | None):
        raise BdogError("blueprint= takes a Blueprint. Blueprint.from_text reads one from text.")
    sources = [*sources_in(image), *sources_in(images)]
    given = with_changes(settings, changes)
    pictures = await load_all(sources, most_pages(given))
    gateway = gateway_for(model, given)
    chosen = resolved(given, gateway, model)
    if blueprint is not None and not has_graph(chosen.method):
        raise BdogError(f"The method {chosen.method} has no use for a blueprint.")
    if fields:
        require_fit_for_forms(chosen)
    name = str(uuid.uuid4()) if id is None else id
    origin = origin_of(file_names(sources))
    task = Task(name, asked, chosen, blueprint, origin, sources, pictures, expected=expected)
    notify = on_event or (lambda event: None)
    async with open_debates(gateway, None, **functions_in(chosen)) as debates:
        await debates.require_free(task.id)
        notify({"event": "loading", "models": models_named(chosen)})
        await gateway.prepare(models_named(chosen))
        names = asked.with_pictures(pictures.listed).picture_names
        notify({"event": "started", "id": task.id, "pictures": names})
        result = await debates.start(task, on_event)
        if pictures:
            await _mention_earlier_decisions(result.question, debates)
        return result


async def _mention_earlier_decisions(question: Question, debates: Debates) -> None:
    """`ask` always debates afresh, but its user should know what a person has already decided."""
    file = [content_of(question.images)], question
    decisions = await DecisionLog(RecordStore(debates.saver.store, LOCAL_OWNER)).read([file])
    for path, each in decisions.on(*file).items():
        if each.answer and not each.doubt:
            said = f"{each.answer.reviewer} decided earlier: {name_of(path)} is '{each.answer}'"
            logging.getLogger("bdog_graph").warning("For this file, %s.", said)


async def aresume(
    id: str,
    decision: Decision | dict[str, Any] | None = None,
    *,
    model: LanguageModelLike | None = None,
    on_event: Callable[[dict[str, Any]], None] | None = None,
    **seats: Any,
) -> Result:
    """Go on with a stored debate, with its own settings, repeating no accepted call.

    One that waits for review needs a `decision`. If that is invalid, the Result is `waiting` again,
    with the cause in `review["error"]`. Objects are not stored, so any that the debate began with
    are passed again under the same names: chat models, tools, verifiers, and functions in seats.
    """
    if not isinstance(id, str) or not isinstance(decision, Decision | dict | None):
        raise BdogError("resume takes a debate's id, such as result.id, and then a Decision.")
    if unknown := seats.keys() - _MAY_BE_OBJECTS:
        raise BdogError(f"A debate keeps its settings, so resume takes no {min(unknown)}.")
    sent = decision.model_dump(exclude_none=True) if isinstance(decision, Decision) else decision
    if isinstance(sent, dict):
        sent = {"reviewer": default_reviewer(), **sent}
    again = with_changes(None, seats)
    async with open_debates(gateway_for(model, again), None, **functions_in(again)) as debates:
        return await debates.run(id, on_event, sent)


ask = blocking(aask)
resume = blocking(aresume)
