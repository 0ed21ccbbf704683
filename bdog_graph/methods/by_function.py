"""A user's function in a role's seat. Its edits and rulings are applied and checked like any."""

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
from pydantic import TypeAdapter, ValidationError

from bdog_graph.base.answers import Answers, FieldAnswer, is_the_answer, states
from bdog_graph.base.field import Field, unmistakable
from bdog_graph.base.result import Objection, Turn, author_of
from bdog_graph.base.settings import SEATS, file_and_function
from bdog_graph.base.tables import address_of
from bdog_graph.base.user_code import load_function
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.blueprint.edits import AppliedEdit, Edit
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import canonical, key_of
from bdog_graph.debate.prompting import message_with, prepared
from bdog_graph.debate.seams import (
    Case,
    Prompt,
    Proposal,
    Role,
    Rulings,
    Strategy,
    Testimony,
    Verifier,
)
from bdog_graph.debate.state import Verdict, required
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.extraction.form_answers import column_keys
from bdog_graph.limits import MAX_EDITS
from bdog_graph.methods.state import MethodState, Runtime
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.request import Request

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


class ByFunction(Strategy):
    async def argue(self, runtime: Runtime, role: Role, graph: Blueprint) -> Proposal:
        name = f"{author_of(role, runtime.state.seat)}, round {runtime.state.round}"
        try:
            edits = _EDITS.validate_python(await _called(runtime, role, name, graph, []))
        except ValidationError as error:
            raise _bad_return(role, f"a list of Edit: {describe_invalid(error)}") from None
        if len(edits) > MAX_EDITS:
            raise _bad_return(role, f"at most {MAX_EDITS} edits")
        return Proposal(edits)

    async def rule(self, runtime: Runtime, case: Case) -> Rulings:
        state, answer_format = runtime.state, runtime.answer_format
        question = answer_format.asked_of(state, runtime.question, "moderator")
        claims = [claim.line for claim in case.claims]
        given = await _called(runtime, "moderator", case.name, case.agreed, claims)
        keep = given.keep if isinstance(given, Judgement) else None
        if not isinstance(keep, list | tuple | set) or any(each not in claims for each in keep):
            raise _bad_return("moderator", "a Judgement that keeps only some of the seat's claims")
        said = given.answer
        if isinstance(said, Mapping):
            keys = {name: key for name, key in question.reply_keys.items() if name in said}
            said = {key: _as_json(said[name], question.fields[name]) for name, key in keys.items()}
        try:
            answers = answer_format.read(state, question, said, is_final=True)
        except UnreadableError as cause:
            raise _bad_return("moderator", f"an answer to the question, but {cause}") from None
        verdict = Verdict(answers=answers, reasoning=str(given.reasoning))
        return Rulings([line in keep for line in claims], verdict)


class FunctionsDissent(Verifier[MethodState]):
    """A function gives no answer, so its edits show whether it stands against one.

    Those of earlier rounds count too, since a round that lacks a pruned fact has not refuted that.
    """

    def testify(self, state: MethodState, answers: Answers, heard: dict[str, Testimony]) -> None:
        turns = [*(turn for finished in state.rounds for turn in finished.turns), *state.turns]
        turns = [
            e for e in turns if e.graph and e.role in SEATS and getattr(state.settings, e.role)
        ]
        for path, answer in answers.items():
            is_of_a_table = answer.type == "table" or address_of(path, state.question.fields)
            if is_of_a_table or path in state.closed_fields:
                continue
            for turn in turns:
                for edit in turn.edits:
                    if _opposes(edit, path, answer) or _took_it_along(edit, turn, answer):
                        reason = f"The {turn.role} objects: {edit.reason.rstrip('.') or edit}."
                        heard[path].objections.append(Objection(by=turn.role, reason=reason))


def _opposes(edit: AppliedEdit, path: str, answer: FieldAnswer) -> bool:
    """Whether it takes away the answer's value or a ground, or gives its field another value."""
    names = {path, *(each.names[-1] for each in answer.grounds if states(each, answer.text or ""))}
    is_its_field = key_of(edit.attribute or " ") in map(key_of, names - {""})
    if is_its_field and edit.op != "prune" and edit.value:
        return not same_answer(edit.value, answer.text or "")
    gone = (edit.value if edit.op == "prune" else edit.previous) or ""
    if gone and same_answer(gone, answer.text or ""):
        return True
    return edit.changed and any(
        key_of(*each.names)[: len(edit.key)] == edit.key
        and (edit.op == "prune" or each.value == gone)
        for each in answer.grounds
    )


def _took_it_along(edit: AppliedEdit, turn: Turn, answer: FieldAnswer) -> bool:
    """Whether it pruned an entity that had the answer as an attribute's value."""
    gone = (each.fact.partition(" = ") for each in required(turn.graph).overruled)
    return (edit.op, len(edit.key)) == ("prune", 1) and any(
        canonical(name).startswith(f"{edit.key[0]}: ") and is_the_answer(value, answer.text or " ")
        for name, _, value in gone
    )


def _as_json(value: object, field: Field) -> object:
    if isinstance(value, list):
        return [_as_json(each, field) for each in value]
    if isinstance(value, Mapping):
        keys = column_keys(field)
        return {keys.get(name, name): _as_json(each, field) for name, each in value.items()}
    if isinstance(value, Decimal):
        return unmistakable(f"{value:f}")
    return value.isoformat() if isinstance(value, date) else value


async def _called(
    runtime: Runtime, role: str, name: str, graph: Blueprint, claims: list[str]
) -> Any:
    function, loop = await _function_of(runtime, role), asyncio.get_running_loop()
    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    async def ask(text: str) -> str:
        # It sees the pictures and that text alone, so it can be a reading that saw no graph.
        prompt = await prepared(runtime, Prompt(None, role, is_blind=True))
        request = Request(name, runtime.models.spec(role), [message_with(prompt.pictures, text)])
        return await runtime.models.ask(request, lambda reply: reply.text)

    def ask_and_wait(text: str) -> str:
        return asyncio.run_coroutine_threadsafe(ask(text), loop).result()

    question, pictures = runtime.question, await runtime.resources.images.as_stored()
    seat = Seat(
        question=question.text,
        choices=question.choices,
        context=question.context,
        form=question.form,
        images=[PIL.Image.open(io.BytesIO(base64.b64decode(each.base64))) for each in pictures],
        printed=[line.text for line in runtime.state.printed.lines],
        graph=graph.model_copy(deep=True),
        claims=list(claims),
        round=runtime.state.round,
        ask=ask if is_async else ask_and_wait,
    )
    try:
        return await (function(seat) if is_async else asyncio.to_thread(function, seat))
    except BdogError:
        raise
    except (Exception, SystemExit) as error:
        raise BdogError(f"The {role}'s function failed: {error!r}", "method") from error


async def _function_of(runtime: Runtime, role: str) -> Callable[..., Any]:
    given: str | Callable[..., Any] = getattr(runtime.settings, role)
    if not isinstance(given, str):
        return given
    if own := file_and_function(given):
        return await asyncio.to_thread(load_function, *own)
    advice = f"Resume it from Python, with {role}=."
    raise BdogError(f"This debate began with a function as its {role}. {advice}", "setup")


def _bad_return(role: str, wanted: str) -> BdogError:
    return BdogError(f"The {role}'s function must return {wanted}.", "method")
