"""The four interfaces through which features join the debate, and the runtime that carries them.

Strategy         how a role's turn is obtained
AnswerFormat     the shape of the answer, and how a reply is read
Verifier         what is confirmed, what is objected to, and who agrees
ContextProvider  what a call is shown besides the graph

To add one, subclass it, override the methods that you need, and list it in
`bdog_graph/features.py`. That file decides which are on for a debate.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, Self, TypeVar

from langchain_core.messages import BaseMessage
from pydantic_core import to_jsonable_python

from bdog_graph.base.answers import ROOT, Answers, Witness
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json, Objection, Rival, Turn
from bdog_graph.base.settings import Settings
from bdog_graph.blueprint.edits import Edit, Rejected
from bdog_graph.blueprint.graph import Blueprint, Claim
from bdog_graph.blueprint.parts import Draft, Key
from bdog_graph.debate.state import DebateState, Update, Verdict
from bdog_graph.models.client import ModelClient
from bdog_graph.models.pointing import Pointing
from bdog_graph.models.request import Schema

Role = Literal["proponent", "opponent"]
DEBATERS: tuple[Role, ...] = ("proponent", "opponent")
S = TypeVar("S", bound=DebateState)
S_co = TypeVar("S_co", bound=DebateState, covariant=True)
R_co = TypeVar("R_co", covariant=True)


@dataclass(frozen=True)
class Proposal:
    """A first graph or a turn, as edits that code has yet to apply."""

    edits: list[Edit] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)  # what could not be read as an edit
    answers: Answers = field(default_factory=dict)  # those that its author now believes
    explanation: str = ""
    rival: Rival | None = None
    graph: Blueprint = field(default_factory=Blueprint)  # of a first graph, what needs no edits
    update: Update = field(default_factory=dict)  # what the strategy keeps in its own state
    is_postponed: bool = False  # the debater is asked again, once `update` has been acted on


@dataclass(frozen=True)
class Case:
    """What is put to the moderator."""

    name: str  # of the call
    agreed: Blueprint
    claims: list[Claim] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)  # one for each claim
    objections: list[Objection] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)  # with each debater's answer


@dataclass(frozen=True)
class Rulings:
    """What the moderator makes of a case."""

    keeps: list[bool]  # one for each claim
    verdict: Verdict
    grounds: dict[str, list[Key]] = field(default_factory=dict)  # by each answer's path
    overruled: list[Objection] = field(default_factory=list)
    recorded: Json = field(default_factory=dict)  # further fields of the `Round`


class Strategy:
    """It need have only the method of the role that it is used for."""

    async def draw(self, runtime: AnyRuntime) -> Proposal:
        raise NotImplementedError

    async def argue(self, runtime: AnyRuntime, role: Role, graph: Blueprint) -> Proposal:
        raise NotImplementedError

    async def rule(self, runtime: AnyRuntime, case: Case) -> Rulings:
        raise NotImplementedError


@dataclass
class Testimony:
    """What the verifiers say of one answer. Each of them adds to it."""

    witnesses: list[Witness] = field(default_factory=list)  # shown with the answer
    objections: list[Objection] = field(default_factory=list)  # put to the debaters, and recorded
    doubts: list[str] = field(default_factory=list)  # causes for a person to look, and no more
    is_borne_out: bool = False  # a witness that had not seen the answer agrees with it
    is_rival_refuted: bool = False  # another reading's answer is known to be wrong


class Verifier(Generic[S]):
    """Checks by code. It calls no model and never edits the graph. All its methods are optional.

    They are called several times in a debate, so they should be quick and have no side effects.
    """

    def check_facts(self, state: S, graph: Draft, stated: Sequence[Edit]) -> None:
        """Call `graph.contradict` to object to an item, or `graph.mark` to give it any check.

        `stated` are the edits that have just added or restated an item. There are none when the
        graph has only been put together from others.
        """

    def check_answers(self, state: S, answers: Answers) -> Answers:
        """Return the answers with their `check` set, and a `doubt` if the check raises one."""
        return answers

    def testify(self, state: S, answers: Answers, heard: dict[str, Testimony]) -> None:
        """Add to `heard[path]` whatever speaks for or against `answers[path]`."""

    def alternatives(self, state: S, graph: Blueprint) -> list[Edit]:
        """What a witness would have the graph say. The moderator may take these up."""
        return []


class AnswerFormat(Generic[S]):
    """Only `schema` and `read` are required. `answer_formats.py` has two short examples.

    The moderator's answer `is_final`. A debater's is not, and may be loosely put or missing.
    """

    def schema(self, question: Question, *, is_final: bool) -> Schema:
        """Of the field `answer` in a reply."""
        raise NotImplementedError

    def read(self, state: S, question: Question, given: object, *, is_final: bool) -> Answers:
        """The answers in that field, by path. Raise `UnreadableError` to have it asked again."""
        raise NotImplementedError

    def asked_of(self, state: S, question: Question, role: str) -> Question:
        """As much of the question as that role must answer."""
        return question

    def parts_of(self, question: Question) -> list[Question]:
        """Several, if a provider would refuse the schema of the whole."""
        return [question]

    def from_graph(self, state: S, conclusion: Blueprint) -> Answers:
        """The answers that code reads off the conclusion, so that no model has to write them."""
        return {}

    def spread(self, state: S, answers: Answers) -> tuple[S, Answers]:
        """Take apart any answer whose parts are verified one by one."""
        return state, answers

    def gather(
        self, state: S, verifiers: Verifiers, rate: Callable[[Verifiers], Answers]
    ) -> Answers:
        """Put those parts together again. `rate` gives each of them its confidence."""
        return rate(verifiers)


@dataclass
class Prompt:
    """One call's prompt. Its caller sets the first fields, and context providers fill the rest."""

    name: str | None  # of the prompt file that follows the pictures and the question
    role: str = "answerer"  # whose model is asked
    values: Json = field(default_factory=dict)  # for the prompt files
    show_options: bool | None = None  # None leaves it to the setting `hide_options`
    show_pictures: bool = True
    is_blind: bool = False  # it is told nothing that has been found out about the pictures
    enlarges: bool = False  # any picture that has few pixels
    image_edge: int | None = None  # in place of the setting's or the model's
    examples: Sequence[BaseMessage] = ()  # messages that come before it

    pages: Sequence[int] = ()  # the numbers of the pictures that are sent
    pictures: list[Json] = field(default_factory=list)  # those, as a message's content blocks
    details: list[Json] = field(default_factory=list)  # further pictures, for this call alone
    preface: str = ""  # text between the pictures and the question
    longest_preface: int = 20_000  # characters
    pointing: Pointing | None = None  # how the model writes places, if it is asked for them


class ContextProvider:
    async def provide(self, runtime: AnyRuntime, prompt: Prompt) -> None:
        """Add to the prompt. Each provider sees what the earlier ones have added."""
        raise NotImplementedError


Verifiers = tuple[Verifier[Any], ...]


@dataclass(frozen=True)
class Seams:
    """The features that are on for one debate."""

    strategy_for: Callable[[AnyRuntime, str], Awaitable[Strategy]]  # by role
    format_for: Callable[[Question], AnswerFormat[Any]]
    verifiers: Verifiers
    context_providers: Sequence[ContextProvider]


@dataclass(frozen=True)
class NodeRuntime(Generic[S_co, R_co]):
    """What one run of a node has to work with."""

    state: S_co
    question: Question  # as models are asked it, which leaves out any closed fields
    pages: Sequence[int]  # the numbers of the pictures that it is about
    seams: Seams
    models: ModelClient
    stream_writer: Callable[[Json], None]
    resources: R_co  # for features. The debate itself never uses them
    path: str = ROOT  # of the one answer that it is about, if there are several

    @property
    def settings(self) -> Settings:
        """The debate's, with whatever the process that runs it overrides."""
        return self.models.settings

    @property
    def answer_format(self) -> AnswerFormat[Any]:
        return self.seams.format_for(self.question)

    async def strategy(self, role: str) -> Strategy:
        return await self.seams.strategy_for(self, role)

    def asking(self, question: Question) -> Self:
        return replace(self, question=question)

    def in_parts(self, name: str) -> list[tuple[Self, str]]:
        """One runtime for each call that it takes to answer the question, with that call's name."""
        parts = self.answer_format.parts_of(self.question)
        if len(parts) < 2:
            return [(self, name)]
        return [(self.asking(part), f"{name}, part {n}") for n, part in enumerate(parts, 1)]

    def on_pages(self, pages: Sequence[int] | None) -> Self:
        return self if pages is None else replace(self, pages=pages)

    def call_name(self, name: str) -> str:
        return f"{name}: {self.path}" if self.path else name

    def emit(self, event: str, **fields: object) -> None:
        """Tell whoever is streaming the run in LangGraph's `custom` mode."""
        self.stream_writer({"event": event, **to_jsonable_python(fields)})


Runtime = NodeRuntime[DebateState, object]
AnyRuntime = NodeRuntime[Any, Any]  # a feature narrows this to its own state and resources
