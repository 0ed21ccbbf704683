"""A user's function in a role's seat. Its edits and rulings are applied and checked like any."""

from __future__ import annotations

import asyncio
import base64
import inspect
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

import PIL.Image
from langchain_core.messages import HumanMessage
from pydantic import TypeAdapter, ValidationError

from bdog_graph.base.field import Field, unmistakable
from bdog_graph.base.result import author_of
from bdog_graph.base.settings import model_for
from bdog_graph.base.user_code import file_and_function, load_function
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.engine.form_replies import read_all_answers, wire_columns, wire_names
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.evidence.disputed_rows import tables_read
from bdog_graph.limits import MAX_EDITS
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.request import Request
from bdog_graph.roles.strategies.strategy import Case, Proposal, Role, Rulings
from bdog_graph.state import Verdict

_EDITS = TypeAdapter(list[Edit])


@dataclass(frozen=True)
class Seat:
    """What a function in a role's seat is given. docs/seats.md describes each part."""

    question: str
    choices: list[str]
    context: str
    form: dict[str, Field] | None
    images: list[PIL.Image.Image]
    printed: list[str]
    graph: Blueprint
    claims: list[str]
    round: int
    ask: Callable[[str], Any]


@dataclass(frozen=True)
class Judgement:
    """What a function in the moderator's seat returns."""

    answer: str | Mapping[str, object]  # for a form, each field's by name
    keep: list[str] = field(default_factory=list)  # those of the seat's `claims` that stand
    reasoning: str = ""


async def turn(step: Step, role: Role, graph: Blueprint) -> Proposal:
    given = await _called(
        step, role, f"{author_of(role, step.seat)}, round {step.round}", graph, []
    )
    try:
        edits = _EDITS.validate_python(given)
    except ValidationError as error:
        raise _bad_return(role, f"a list of Edit: {describe_invalid(error)}") from None
    if len(edits) > MAX_EDITS:
        raise _bad_return(role, f"at most {MAX_EDITS} edits")
    return Proposal(edits)


async def rulings(step: Step, case: Case) -> Rulings:
    question = step.question.without(tables_read(step.state))
    claims = [claim.line for claim in case.claims]
    given = await _called(step, "moderator", case.name, case.agreed, claims)
    is_listed = isinstance(given, Judgement) and isinstance(given.keep, list | tuple | set)
    if not (isinstance(given, Judgement) and is_listed and all(e in claims for e in given.keep)):
        raise _bad_return("moderator", "a Judgement that keeps only some of the seat's claims")
    said = given.answer
    if isinstance(said, Mapping):
        keys = dict(zip(question.fields, wire_names(question), strict=False))
        said = {
            key: _as_json(said[name], question.fields[name])
            for name, key in keys.items()
            if name in said
        }
    try:
        answers = read_all_answers(step.state, question, said)
    except UnreadableError as cause:
        raise _bad_return("moderator", f"an answer to the question, but {cause}") from None
    verdict = Verdict(answers=answers, reasoning=str(given.reasoning))
    return Rulings([line in given.keep for line in claims], verdict, {})


def _as_json(value: object, field: Field) -> object:
    if isinstance(value, list):
        return [_as_json(each, field) for each in value]
    if isinstance(value, Mapping):
        keys = dict(zip(field.columns or (), wire_columns(field), strict=False))
        return {keys.get(name, name): _as_json(each, field) for name, each in value.items()}
    if isinstance(value, Decimal):
        return unmistakable(f"{value:f}")
    return value.isoformat() if isinstance(value, date) else value


async def _called(step: Step, role: str, name: str, graph: Blueprint, claims: list[str]) -> object:
    function, loop = await _function_of(step, role), asyncio.get_running_loop()
    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    async def ask(text: str) -> str:
        # It sees the pictures and that text alone, so it can be a reading that saw no graph.
        shown = await step.message(Prompt(None, show_findings=False, show_question=False), role)
        message = HumanMessage([*shown.content[:-1], {"type": "text", "text": text}])
        request = Request(name, model_for(step.settings, role, step.seat), [message])
        return await step.send(request, lambda reply: reply.text)

    def ask_and_wait(text: str) -> str:
        return asyncio.run_coroutine_threadsafe(ask(text), loop).result()

    question, pictures = step.question, await step.image_loader.as_stored()
    seat = Seat(
        question=question.text,
        choices=question.choices,
        context=question.context,
        form=question.form,
        images=[PIL.Image.open(io.BytesIO(base64.b64decode(each.base64))) for each in pictures],
        printed=[line.text for line in step.state.printed.lines],
        graph=graph.model_copy(deep=True),
        claims=list(claims),
        round=step.round,
        ask=ask if is_async else ask_and_wait,
    )
    try:
        return await (function(seat) if is_async else asyncio.to_thread(function, seat))
    except BdogError:
        raise
    except (Exception, SystemExit) as error:
        raise BdogError(f"The {role}'s function failed: {error!r}", "method") from error


async def _function_of(step: Step, role: str) -> Callable[..., Any]:
    given: str | Callable[..., Any] = getattr(step.settings, role)
    if not isinstance(given, str):
        return given
    if own := file_and_function(given):
        return await asyncio.to_thread(load_function, *own)
    advice = f"Resume it from Python, with {role}=."
    raise BdogError(f"This debate began with a function as its {role}. {advice}", "setup")


def _bad_return(role: str, wanted: str) -> BdogError:
    return BdogError(f"The {role}'s function must return {wanted}.", "method")
