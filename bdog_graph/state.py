"""The state of a debate, as nodes read and change it.

LangGraph stores it as plain JSON, and its keys are part of the stored format. A node reads typed
values from a `State` and returns them in an `Update`, so mypy checks every key and value.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_origin, get_type_hints

from langchain_core.messages import BaseMessage
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from bdog_graph.blueprint.edits import Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.keys import Key
from bdog_graph.engine.upgrades import upgraded
from bdog_graph.engine.verdict import Verdict
from bdog_graph.errors import BdogError
from bdog_graph.question.field_answer import Fields
from bdog_graph.question.images import Picture
from bdog_graph.question.question import Question
from bdog_graph.result import Call, FirstAnswer, Glance, Result, Review, Round, StopReason, Turn
from bdog_graph.settings import Settings
from bdog_graph.tools.findings import Finding, Look
from bdog_graph.tools.printed import Print
from bdog_graph.tools.registry import READ

T = TypeVar("T")
Json = dict[str, Any]


def extend_or_clear(old: list[T], new: list[T] | None) -> list[T]:
    return [] if new is None else [*old, *new]


class Header(BaseModel):
    """The fields of the Result that never change."""

    format: int
    id: str
    method: str
    question: Question
    settings: Settings
    version: str
    prompts_hash: str
    created: str


class Origin(BaseModel):
    """Where a question came from, so that people can find its debate again."""

    files: list[str] = []
    batch: str | None = None


class Earlier(BaseModel):
    question: str
    checkpoint: str  # that still holds its whole state


class Stored:
    """Reads stored JSON as the types that a subclass declares, each key on first use."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    if not TYPE_CHECKING:  # or else mypy would accept any misspelt name

        def __getattr__(self, key):
            if key not in _readers(type(self)):
                raise AttributeError(key)
            value = _readers(type(self))[key](self.values.get(key))
            setattr(self, key, value)
            return value


@cache
def _readers(kind: type[Stored]) -> dict[str, Callable[[Any], Any]]:
    def reader(annotation: Any) -> Callable[[Any], Any]:
        validate = TypeAdapter(annotation).validate_python
        return (lambda value: validate(value or [])) if get_origin(annotation) is list else validate

    return {key: reader(annotation) for key, annotation in get_type_hints(kind).items()}


class State(Stored):
    header: Header
    origin: Origin
    by_chat: bool  # the question came as a message, so the answer goes back as one
    unread: list[str]  # why attachments of earlier messages were left out
    earlier: list[Earlier]  # the debates that this thread held before this one
    trace: str | None  # the LangSmith trace in which the answer was given
    owner: str  # whose images these are
    inline_images: dict[str, Picture]  # by hash; used only when there is no store

    looks: Annotated[list[Look], extend_or_clear]
    wanted_looks: Annotated[list[Look], extend_or_clear]  # close-ups that are yet to be cut

    blueprint: Blueprint | None  # the graph that the next proponents read
    blueprint_rejected: list[Rejected]
    affirmative: Blueprint | None
    negative: Blueprint | None
    tied: list[Key]  # the items that a side's vote tied on, this round
    turns: Annotated[list[Turn], extend_or_clear]  # of the round in progress
    rounds: list[Round]
    closed_fields: Fields | None  # those of a form that are debated no further
    glances: Annotated[list[Glance], extend_or_clear]  # since a reviewer last changed anything

    pending_review: Json | None  # the request, exactly as a reviewer's app receives it
    reviews: list[Review]
    locked: list[Key]  # the items that a reviewer has edited, which no debater may change
    is_audited: bool | None  # an audit has drawn it for its sample

    first_answer: FirstAnswer | None
    verdict: Verdict | None
    stop_reason: StopReason | None
    calls: Annotated[list[Call], extend_or_clear]
    ignoring_schemas: Annotated[list[str], extend_or_clear]  # models that gave an unreadable reply
    result: Result | None

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(upgraded(values))

    @property
    def question(self) -> Question:
        return self.header.question

    @property
    def settings(self) -> Settings:
        return self.header.settings

    @property
    def seat(self) -> int:
        """Which of several parallel runs of a node this is, from 0."""
        return int(self.values.get("seat", 0))

    @property
    def tokens_spent(self) -> int:
        """A seat is given the sum, and not the calls."""
        calls = self.values.get("calls") or []
        spent = sum(call["input_tokens"] + call["output_tokens"] for call in calls)
        return int(self.values.get("tokens_spent", spent))

    @property
    def rounds_finished(self) -> int:
        return len(self.values["rounds"])

    @cached_property
    def last_round(self) -> Round:
        """Empty before any round has finished. This is far quicker than reading all `rounds`."""
        return Round.model_validate(self.values["rounds"][-1]) if self.rounds_finished else Round()

    @cached_property
    def found(self) -> dict[str, Print]:
        """By tool, on all the pictures together."""
        findings: defaultdict[str, list[Finding]] = defaultdict(list)
        for look in self.looks:
            findings[look.tool] += look.findings
        return {tool: Print(some, self.settings.locale) for tool, some in findings.items() if some}

    @cached_property
    def printed(self) -> Print:
        """What the tool `read` found. It is empty if that did not run."""
        return self.found.get(READ) or Print((), self.settings.locale)

    def for_question(self, question: Question) -> "State":
        other = copy.copy(self)
        other.found, other.printed = self.found, self.printed  # so they are worked out only once
        other.header = self.header.model_copy(update={"question": question})
        return other

    def for_field(self, name: str) -> "State":
        """As if that field of the form were the only question."""
        part = self.for_question(self.question.alone(name))
        part.glances = [each for each in self.glances if each.field == name]
        return part

    def for_seat(self, seat: int) -> Json:
        """The input of one parallel run. Each is stored, so it leaves out what no seat reads."""
        unread = ("messages", "calls", "result", "first_answer")
        sent = {key: value for key, value in self.values.items() if key not in unread}
        rounds: list[Json] = [{} for _ in sent["rounds"]]
        if rounds:
            last = sent["rounds"][-1]
            rounds[-1] = {key: last[key] for key in ("negative", "rulings", "reasoning", "answer")}
            rounds[-1]["turns"] = _without_graphs(last["turns"])
        own = {"seat": seat, "tokens_spent": self.tokens_spent}
        return sent | {"rounds": rounds, "turns": _without_graphs(sent["turns"])} | own


def _without_graphs(turns: list[Json]) -> list[Json]:
    return [turn | {"graph": None} for turn in turns]


class Update(TypedDict, total=False):
    """What a node changes. A list that may be None here is appended to, and None clears it."""

    header: Header
    origin: Origin
    by_chat: bool
    unread: list[str]
    earlier: list[Earlier]
    trace: str | None
    owner: str
    inline_images: dict[str, Picture]
    looks: list[Look] | None
    wanted_looks: list[Look] | None
    blueprint: Blueprint | None
    blueprint_rejected: list[Rejected]
    affirmative: Blueprint | None
    negative: Blueprint | None
    tied: list[Key]
    turns: list[Turn] | None
    rounds: list[Round]
    closed_fields: Fields | None
    glances: list[Glance] | None
    pending_review: Json | None
    reviews: list[Review]
    locked: list[Key]
    is_audited: bool | None
    first_answer: FirstAnswer | None
    verdict: Verdict | None
    stop_reason: StopReason | None
    calls: list[Call] | None
    ignoring_schemas: list[str] | None
    result: Result | None
    messages: Sequence[BaseMessage | Json]


def as_stored(update: Update) -> Json:
    return {
        key: value if key == "messages" else to_jsonable_python(value)
        for key, value in update.items()
    }


def required(value: T | None) -> T:
    """A value that an earlier node has set. It is missing only if a caller rewrote the state."""
    if value is None:
        raise BdogError("This step needs a value that the debate's state lacks.", "storage")
    return value
