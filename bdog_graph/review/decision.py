"""What a reviewer decides, in our own shape or in that of LangChain's human-in-the-loop inboxes."""

import getpass
import os
import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bdog_graph.base.field import unmistakable
from bdog_graph.base.files import parse_json
from bdog_graph.base.result import Review
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Name
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.limits import MAX_EDITS, MAX_QUESTION_LENGTH, MAX_ROWS, MAX_TEXT_LENGTH
from bdog_graph.review.state import State

CONTINUE, ACCEPT = "continue_debate", "accept_answer"  # the action that a request proposes
_WRAPPER = re.compile("decisions|edited_action|args|[0-9a-f]{32}")
_DEEPEST = 5
STALE = "stale"


def _graph_from_form(value: object) -> object:
    return Blueprint.from_text(value) if isinstance(value, str) else value


def _fields_from_form(value: object) -> object:
    return parse_json(value) if isinstance(value, str) else value


def _as_text(value: object) -> object:
    is_typed = isinstance(value, bool | int | float | Decimal | date)
    return unmistakable(str(value)) if is_typed else value


_Said = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
_Value = Annotated[_Said | None, BeforeValidator(_as_text)]
_Rows = Annotated[list[dict[str, _Value] | _Value], Field(max_length=MAX_ROWS)]


class Decision(BaseModel):
    """`Decision()` approves. Edits and guidance go with any action; an answer ends the debate."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    action: Literal["approve", "another_round", "stop"] = "approve"
    """Let the debate go its way, give it one more round, or end it with the moderator's answer."""
    edits: list[Edit] = Field(default=[], max_length=MAX_EDITS)
    """Changes to the graph that the next step reads."""
    graph: Annotated[Blueprint | None, BeforeValidator(_graph_from_form)] = None
    """That graph as it should be; the differences become edits."""
    guidance: str = Field(default="", max_length=MAX_QUESTION_LENGTH)
    """Shown to the debaters and the moderator from now on."""
    answer: str | None = Field(default=None, max_length=MAX_QUESTION_LENGTH)
    """The final answer: a letter, an option's text, or free text."""
    fields: Annotated[dict[str, _Value | _Rows], BeforeValidator(_fields_from_form)] = {}
    """For a form: a field's right value, or null if it is not shown. The others are confirmed.

    A table takes a list of rows, or single cells under names such as `lines[3].amount`.
    """
    request: Name | None = None
    """The `id` of the request that this answers. If that no longer stands, this is refused."""
    reviewer: Name | None = None
    """Who decides. A server with tokens records the token's owner instead."""


def default_reviewer() -> str:
    """The name of whoever is at this machine."""
    with suppress(OSError, KeyError):  # a container's user may have no name
        return os.environ.get("BDOG_REVIEWER") or getpass.getuser()
    return "reviewer"


def read_decision(sent: object, asked: str = ACCEPT) -> Decision:
    """`asked` is the name of the action under review, which gives "reject" its meaning."""
    if isinstance(sent, Decision):
        return sent
    if isinstance(sent, list):
        sent = {"decisions": [_from_agent_inbox(each) for each in sent]}
    if isinstance(sent, dict) and "decisions" in sent:
        decisions = sent["decisions"]
        if not (isinstance(decisions, list) and len(decisions) == 1):
            raise BdogError("Send a list of exactly one decision.")
        sent = {**_envelope(sent), **decisions[0]} if isinstance(decisions[0], dict) else None
    if not isinstance(sent, dict):
        raise BdogError(
            'A decision is a JSON object, such as {"decisions": [{"type": "approve"}]}.'
        )
    try:
        return Decision.model_validate(_from_inbox(sent, asked) if "type" in sent else sent)
    except ValidationError as error:
        raise BdogError(f"The decision is not valid: {describe_invalid(error)}.") from None


def request_named(sent: object, depth: int = 0) -> str | None:
    """The request that a decision answers, even if it is otherwise not valid.

    The id may lie in an inbox's wrappers, or under the id of an interrupt, as LangGraph allows.
    """
    if isinstance(sent, list):
        inner = sent[:1]
    elif isinstance(sent, dict):
        if isinstance(named := sent.get("request"), str) and named:
            return named
        inner = [value for key, value in sent.items() if _WRAPPER.fullmatch(str(key))]
    else:
        return None
    found = (request_named(each, depth + 1) for each in inner if depth < _DEEPEST)
    return next(filter(None, found), None)


def _from_agent_inbox(sent: object) -> object:
    """That app has words of its own for the same decisions."""
    match sent:
        case {"type": "accept"}:
            return {"type": "approve", "request": request_named(sent)}
        case {"type": "edit", "args": action}:
            return {"type": "edit", "edited_action": action}
        case {"type": "response", "args": message}:
            return {"type": "respond", "message": message}
    return sent


def _envelope(sent: dict[str, Any]) -> dict[str, Any]:
    return {name: sent[name] for name in ("reviewer", "request") if name in sent}


def _from_inbox(sent: dict[str, Any], asked: str) -> dict[str, Any]:
    signed = _envelope(sent)
    match sent:
        case {"type": "approve"}:
            return signed
        case {"type": "edit", "edited_action": {"args": dict(args)}}:
            return signed | {name: value for name, value in args.items() if value not in (None, "")}
        case {"type": "respond", "message": str(answer)}:
            return signed | {"answer": answer}
        case {"type": "reject"} if asked == CONTINUE:
            return signed | {"action": "stop", "guidance": sent.get("message") or ""}
        case {"type": "reject"}:
            return signed | {"action": "another_round", "guidance": sent.get("message") or ""}
    raise BdogError(
        "A decision's type is approve, reject, respond (with a message) or edit "
        "(with edited_action.args)."
    )


def require_current(state: State, request: str | None) -> None:
    """`request` is the id that a decision names. One that names none is never stale."""
    if request is None or (state.pending_review and request == state.pending_review["id"]):
        return
    review = review_of(state, request)
    cause = decided_by(review) if review else "The request that you answered no longer stands."
    raise BdogError(cause, STALE)


def require_no_other_decider(state: State, sender: str | None) -> None:
    """For Agent Inbox's responses, which name no request and may come from a page long open."""
    if state.reviews and state.reviews[-1].reviewer != sender:
        raise BdogError(
            f"{state.reviews[-1].reviewer} has decided on this debate before, and a response does "
            "not say which request it answers. Give the answer with Edit.",
            STALE,
        )


def review_of(state: State, request: str) -> Review | None:
    return next((each for each in state.reviews if each.request == request), None)


def decided_by(review: Review) -> str:
    when = f" at {review.time[:19].replace('T', ' ')} UTC" if review.time else ""
    return f"This was already decided by {review.reviewer}{when}."


def stage_of(created: str, decisions: int) -> str:
    """Changes when a debate is decided or corrected, and when its thread gets a new question."""
    return f"{created} {decisions}"
