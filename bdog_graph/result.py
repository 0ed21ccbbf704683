"""What every method returns, and the records it is made of."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from bdog_graph.blueprint.edits import AppliedEdit, Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.grounds import Ground
from bdog_graph.question.field_answer import Fields
from bdog_graph.question.question import Question
from bdog_graph.settings import ReviewPoint, Settings
from bdog_graph.tools.findings import Look

FORMAT = 3
Status = Literal["done", "waiting", "unfinished", "failed"]
StopReason = Literal["agreement", "same_answer", "round_cap", "confident", "reviewer"]
ConfidenceSource = Literal["probabilities", "agreement"]
STOP_REASONS = {
    "agreement": "the two sides agreed",
    "same_answer": "the two sides gave the same answer, on grounds that neither disputed",
    "round_cap": "the round cap was reached without agreement",
    "confident": "the first answer was confident",
    "reviewer": "a reviewer ended it",
}
MODERATED = ("bdog", "adaptive", "mad")  # the methods whose rounds end with a moderator
REVIEW_ACTIONS = {
    "approve": "approves",
    "another_round": "asks for another round",
    "stop": "stops it",
    "answer": "corrects it",
}


class Call(BaseModel):
    """One reply from a model. One that could not be used is paid for all the same."""

    name: str
    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    seconds: float | None = 0.0  # None for a cached reply
    accepted: bool = False
    cached: bool = False


class Usage(BaseModel):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    seconds: float | None = 0.0


def tokens_of(calls: Sequence[Call]) -> int:
    return sum(call.input_tokens + call.output_tokens for call in calls)


def total_usage(calls: Sequence[Call]) -> Usage:
    """The cost, in US dollars, and the time are known only if they are known for every call."""
    times = [call.seconds for call in calls if call.seconds is not None]
    costs = [call.cost for call in calls if call.cost is not None]
    return Usage(
        calls=len(calls),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        cost=sum(costs) if calls and len(costs) == len(calls) else None,
        seconds=round(sum(times), 3) if len(times) == len(calls) else None,
    )


class Turn(BaseModel):
    """What one debater or reviewer did. In a prose method it has `text` and no graph."""

    role: str
    author: str
    edits: list[AppliedEdit] = []
    rejected: list[Rejected] = []
    graph: Blueprint | None = None
    text: str = ""
    answer: str | None = None
    fields: Fields | None = None  # its answers to a form


def author_of(role: str, seat: int) -> str:
    return f"{role} {seat + 1}"


class Ruling(BaseModel):
    item: str
    kept: bool


class Round(BaseModel):
    blueprint: Blueprint | None = None
    affirmative: Blueprint | None = None
    negative: Blueprint | None = None
    conclusion: Blueprint | None = None
    answer: str | None = None
    turns: list[Turn] = []
    rulings: list[Ruling] = []
    reasoning: str = ""
    grounds: list[Ground] = []
    fields: Fields | None = None
    agreed: bool = False
    lead: float | None = None  # in `adaptive`: of the challenger over the first answer, -1 to 1


class Reading(BaseModel):
    """One of the ways in which the question was put, and the answer that it drew."""

    kind: Literal["letters", "words", "phrase"]
    order: list[str] = []  # in which the options were shown
    answer: str
    probabilities: dict[str, float] | None = None


class Glance(BaseModel):
    """A very small model's reply to one short question. Options go by their text."""

    author: str
    reading: Reading
    is_close: bool = False  # it saw a close-up, and not the whole picture at its usual size
    saw_findings: bool = False
    field: str | None = None  # of a form


class FirstAnswer(BaseModel):
    answer: str
    answer_text: str
    confidence: float
    confidence_source: ConfidenceSource
    probabilities: dict[str, float] | None
    readings: list[Reading]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Review(BaseModel):
    """A decision that a person took."""

    point: ReviewPoint | Literal["audit", "correction"]
    request: str | None = None  # the id of the request that it answered
    time: str | None = None  # in ISO format. Format 1 did not keep it
    round: int
    reviewer: str
    action: Literal["approve", "another_round", "stop", "answer"]
    guidance: str = ""
    answer: str | None = None
    edits: list[AppliedEdit] = []
    before: Blueprint | None = None
    after: Blueprint | None = None
    proposed: Fields = {}  # the answers that they confirmed or replaced, as the machine gave them
    fields: Fields = {}  # those of a form, as they left them


class Failure(BaseModel):
    kind: str
    message: str


class Result(BaseModel):
    """A question's answer and everything that led to it. docs/results.md describes each field."""

    format: int = FORMAT
    id: str
    status: Status
    method: str
    question: Question
    settings: Settings
    version: str
    prompts_hash: str
    created: str
    answer: str | None = None
    answer_text: str | None = None
    confidence: float | None = None
    confidence_source: ConfidenceSource | None = None
    probabilities: dict[str, float] | None = None
    reasoning: str = ""
    grounds: list[Ground] = []
    fields: Fields | None = None
    stop_reason: StopReason | None = None
    review: dict[str, Any] | None = None
    error: Failure | None = None
    first_answer: FirstAnswer | None = None
    blueprint: Blueprint | None = None
    blueprint_rejected: list[Rejected] = []
    conclusion: Blueprint | None = None
    rounds: list[Round] = []
    open_turns: list[Turn] = []
    reviews: list[Review] = []
    looks: list[Look] = []
    calls: list[Call] = []
    usage: Usage = Usage()

    @model_validator(mode="before")
    @classmethod
    def _had_no_tools(cls, given: Any) -> Any:
        """Settings that name no tools would otherwise be read as using the usual ones."""
        if isinstance(given, dict) and isinstance(given.get("settings"), dict):
            return given | {"settings": {"tools": []} | given["settings"]}
        return given

    def _repr_html_(self) -> str:
        from bdog_graph.views.notebook import notebook_html

        return notebook_html(self)
