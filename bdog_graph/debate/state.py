"""What the debate's nodes read and write. LangGraph stores it as JSON, so keys are never renamed.

A feature that needs keys of its own declares them in a subclass, in its own package.
"""

from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar, cast

from pydantic import BaseModel

from bdog_graph.base.answers import Answers, Rated
from bdog_graph.base.question import Question
from bdog_graph.base.result import Objection, Round, StopReason, Turn, author_of
from bdog_graph.base.settings import Settings
from bdog_graph.blueprint.edits import Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Key, optional
from bdog_graph.errors import BdogError

T = TypeVar("T")
P = ParamSpec("P")
Update = dict[str, Any]
CLEAR: Any = None  # as the update of a list that is appended to, this empties the list


def appended(old: list[T], new: list[T] | None) -> list[T]:
    """LangGraph's reducer for a list that parallel nodes add to."""
    return [] if new is None else [*old, *new]


class Header(BaseModel):
    """What is fixed when a question is taken in."""

    format: int
    id: str
    method: str
    question: Question
    settings: Settings
    version: str
    prompts_hash: str
    created: str


class Verdict(Rated):
    """The answers so far. When the debate ends, they become those of the Result."""

    reasoning: str = ""
    conclusion: Blueprint | None = None
    objections: list[Objection] = optional([])  # that still stand against these, or were overruled

    def with_answers(self, answers: Answers) -> "Verdict":
        return self.model_copy(update={"answers": self.answers | answers})


class DebateState(BaseModel):
    header: Header = cast("Header", None)  # the default only lets an update leave it out

    blueprint: Blueprint | None = None  # the graph that the next proponents edit
    blueprint_rejected: list[Rejected] = []  # the items that were left out of the first graph
    answered_first: Answers = {}  # the answers that came with the first graph, if any did

    # The round in progress.
    affirmative: Blueprint | None = None
    negative: Blueprint | None = None
    turns: Annotated[list[Turn], appended] = []
    tied: list[Key] = []  # the items on which a side's own vote was tied
    seat: int = 0  # which of a side's debaters this run of a node is. It is sent, and not stored

    rounds: list[Round] = []  # those that have ended
    verdict: Verdict | None = None
    stop_reason: StopReason | None = None
    closed_fields: Answers = {}  # of several answers, those that need no more debate
    locked: list[Key] = []  # the items that a person has settled, which no debater may change

    @property
    def question(self) -> Question:
        return self.header.question

    @property
    def settings(self) -> Settings:
        return self.header.settings

    @property
    def round(self) -> int:
        """The number of the round in progress, from 1."""
        return len(self.rounds) + 1

    @property
    def last_round(self) -> Round:
        """It is empty until a round has ended."""
        return self.rounds[-1] if self.rounds else Round()

    @property
    def is_final(self) -> bool:
        """Whether the verdict stands, unless a person steps in."""
        goes_on = self.rounds and self.blueprint is not None and not self.stop_reason
        return self.verdict is not None and not goes_on

    def yet_to_speak(self, role: str, seats: int) -> list[int]:
        """The seats of that role that have had no turn in this round."""
        spoken = {turn.author for turn in self.turns if turn.role == role}
        return [seat for seat in range(seats) if author_of(role, seat) not in spoken]


def update_of(state_class: Callable[P, BaseModel]) -> Callable[P, Update]:
    """Gives `dict`, typed so that mypy checks an update's keys and values against that class."""
    return cast("Callable[P, Update]", dict)


changes = update_of(DebateState)


def required(value: T | None) -> T:
    """A value that an earlier node has set. It is missing only if a caller rewrote the state."""
    if value is None:
        raise BdogError("This step needs a value that the debate's state lacks.", "storage")
    return value
