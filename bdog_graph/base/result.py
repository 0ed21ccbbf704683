"""What every method returns, and the records it is made of."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, computed_field, model_validator
from typing_extensions import TypedDict

from bdog_graph.base.answers import (
    ROOT,
    Answered,
    Answers,
    ConfidenceSource,
    FieldAnswer,
    Grounded,
    Rated,
    by_name,
    name_of,
)
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.migrations.answers import BY_PATH, FORMAT, upgraded_result
from bdog_graph.base.nested import data_of
from bdog_graph.base.question import Question
from bdog_graph.base.settings import ReviewPoint, Settings
from bdog_graph.blueprint.edits import AppliedEdit, Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Key, optional
from bdog_graph.errors import BdogError

Model = TypeVar("Model", bound=BaseModel)
VERSION = version("bdog-graph")
Json = dict[str, Any]
Replaced = dict[str, FieldAnswer | None]  # None where the machine gave no answer
Status = Literal["done", "waiting", "unfinished", "failed"]
StopReason = Literal[
    "agreement", "answers_differ", "same_answer", "round_cap", "confident", "reviewer"
]
STOP_REASONS = {
    "agreement": "the two sides agreed",
    "answers_differ": "the two sides' graphs matched, but they gave different answers",
    "same_answer": "the two sides gave the same answer, on grounds that neither disputed",
    "round_cap": "the sides had not agreed by the last round allowed",
    "confident": "the first answers were sure",
    "reviewer": "a reviewer ended it",
}
SHORT_QUESTIONS = (
    "A very small model took part. It cannot argue by itself, so it was asked short questions, "
    "and code turned its replies into claims."
)
SECOND_READING = "second reading"  # the name of its call, and the author of what it gives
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
    timed_out: bool = optional(False)  # no reply came, but it may be paid for, by an estimate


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


class Rival(BaseModel):
    """The strongest other answer that an opponent could find."""

    answer: str
    ruled_out_by: str


class Turn(Answered):
    """What one debater or reviewer did. In a prose method it has `text` and no graph."""

    role: str
    author: str
    edits: list[AppliedEdit] = []
    rejected: list[Rejected] = []
    graph: Blueprint | None = None
    text: str = ""
    rival: Rival | None = optional(None)


def author_of(role: str, seat: int) -> str:
    return f"{role} {seat + 1}"


class Ruling(BaseModel):
    item: str
    kept: bool


class Objection(BaseModel):
    """What a verifier holds against an item of the graph or an answer. It changes neither."""

    by: str  # the verifier's name, such as "formula" or "second reading"
    reason: str
    argument: str = optional("")  # a witness's own words on why
    item: str | None = None  # as a line
    path: str | None = None  # of the answer, if it is against one
    is_witness: bool = False  # the moderator may overrule a witness, but not what code worked out
    status: Literal["open", "mended", "removed", "overruled"] = "open"
    key: Key | None = None  # of the item
    instead: FieldAnswer | None = Field(default=None, exclude=True)  # a witness's own answer

    @property
    def subject(self) -> tuple[str | None, ...]:
        """Equal for one objection that is raised again."""
        return self.by, self.reason, self.path, self.item if self.path is None else None


class Position(BaseModel):
    side: str  # "proponents", "opponents" or a witness
    holds: str | None  # None for a side whose graph lacks the item
    reason: str


class Dispute(BaseModel):
    """An item of the graph, or an answer, that the sides differed on in one round."""

    round: int
    item: str  # its name without its value, or else "answer" or a field's name
    is_an_answer: bool = False
    positions: list[Position]
    prevailed: str | None  # the side whose position the moderator took, if any


class Round(Grounded):
    blueprint: Blueprint | None = None
    affirmative: Blueprint | None = None
    negative: Blueprint | None = None
    conclusion: Blueprint | None = None
    turns: list[Turn] = []
    rulings: list[Ruling] = []
    disputes: list[Dispute] = optional([])
    objections: list[Objection] = optional([])  # each as it stood when the round ended
    reasoning: str = ""
    agreed: bool = False
    lead: float | None = None  # in `adaptive`: of another answer over the first, from -1 to 1


class Reading(BaseModel):
    """One of the ways in which the question was put, and the answer that it drew."""

    kind: Literal["letters", "words", "phrase"]
    order: list[str] = []  # in which the options were shown
    answer: str
    probabilities: dict[str, float] | None = None


class Sample(BaseModel):
    """A very small model's reply to one short question. Options go by their text."""

    author: str
    reading: Reading
    is_close: bool = False  # it saw a close-up, and not the whole picture at its usual size
    saw_findings: bool = False
    path: str = ROOT  # of the field that it was asked


class FirstAnswer(BaseModel):
    answer: str
    answer_text: str
    confidence: float
    confidence_source: ConfidenceSource
    probabilities: dict[str, float] | None
    readings: list[Reading]

    @classmethod
    def of(cls, answer: FieldAnswer, readings: list[Reading]) -> Self:
        return cls(**Rated(answers={ROOT: answer}).model_dump(), readings=readings)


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
    edits: list[AppliedEdit] = []
    before: Blueprint | None = None
    after: Blueprint | None = None
    answers: Answers = {}  # those that they confirmed or corrected, as they left them
    proposals: Answers = {}  # the same, as the machine gave them
    # Only format 3 set these. It recorded a decision that was taken elsewhere as a review too.
    is_inherited: bool = False
    is_sampled: bool = False

    @computed_field
    @property
    def answer(self) -> str | None:
        sole = self.answers.get(ROOT)
        return sole.said if sole and self.action == "answer" else None

    @computed_field
    @property
    def fields(self) -> Answers:
        return by_name(self.answers)

    @computed_field
    @property
    def proposed(self) -> Answers:
        return {name_of(path): each for path, each in self.proposals.items()}


def machine_answers(standing: Answers, replaced: Replaced, reviews: Sequence[Review]) -> Answers:
    """Those answers as they were before any person. Format 1 did not keep one that was set."""
    answers = standing | replaced
    for review in reversed(reviews):
        answers |= review.proposals
    return {path: each for path, each in answers.items() if each and not each.reviewer}


class Difference(TypedDict):
    item: str
    side: Literal["affirmative", "negative"]
    kept: bool


class ReviewRequest(TypedDict):
    """Plain JSON, exactly as a reviewer's app receives it. docs/review.md describes each key."""

    # These two are LangChain's human-in-the-loop shape.
    action_requests: list[Json]
    review_configs: list[Json]
    id: str
    point: ReviewPoint | Literal["audit"]
    round: int
    final: bool
    error: str | None
    answers: dict[str, Json]
    to_review: list[str]  # paths
    graph: Json | None
    affirmative: Json | None
    negative: Json | None
    conclusion: Json | None
    differences: list[Difference]
    # The rest are views of `answers` and `to_review`.
    answer: str | None
    answer_text: str | None
    confidence: float | None
    grounds: list[Json]
    fields: dict[str, Json] | None
    fields_to_review: list[str]


class Failure(BaseModel):
    kind: str
    message: str


class Result(Rated):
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
    reasoning: str = ""
    protocol: Literal["edits", "short_questions"] | None = None
    stop_reason: StopReason | None = None
    review: ReviewRequest | None = None
    error: Failure | None = None
    first_answer: FirstAnswer | None = None
    blueprint: Blueprint | None = None
    blueprint_rejected: list[Rejected] = []
    conclusion: Blueprint | None = None
    rounds: list[Round] = []
    open_turns: list[Turn] = []
    objections: list[Objection] = []
    reviews: list[Review] = []
    expected: dict[str, str] = {}
    cleared: list[str] = []
    replaced: Replaced = {}
    rechecks: int = 0
    is_audited: bool = False
    looks: list[ToolCall] = []
    calls: list[Call] = []
    usage: Usage = Usage()

    @model_validator(mode="before")
    @classmethod
    def _in_todays_format(cls, given: Any) -> Any:
        is_older = isinstance(given, dict) and given.get("format", FORMAT) < BY_PATH
        return upgraded_result(given) if is_older else given

    @property
    def standing(self) -> Rated:
        """Its answers or, while it waits for review, those that it proposes."""
        return Rated.model_validate(self.review) if self.review else self

    @property
    def machine(self) -> Answers:
        """The machine's last word, before any person. It is empty until there is one."""
        is_final = self.review["final"] if self.review else self.status == "done"
        return (
            machine_answers(self.standing.answers, self.replaced, self.reviews) if is_final else {}
        )

    @computed_field
    @property
    def fields(self) -> Answers | None:
        return by_name(self.standing.answers) or None

    @computed_field
    @property
    def disputes(self) -> list[Dispute]:
        return [each for finished in self.rounds for each in finished.disputes]

    @computed_field
    @property
    def data(self) -> Any:
        """A form's values as JSON, nested as its schema is. It has them also while it waits."""
        form, answers = self.question.form, self.standing.answers
        return data_of(form, answers) if form and answers else None

    # These two conveniences belong to later packages, which are imported only when they are used.

    def as_model(self, model: type[Model]) -> Model:
        """A finished form as an instance of that Pydantic model, which may refuse it."""
        from bdog_graph.extraction.forms import as_instance

        if self.status != "done" or self.question.form is None:
            raise BdogError("Only a form that is done has an instance, and this is not one.")
        return as_instance(model, self.question.form, self.answers)

    def _repr_html_(self) -> str:
        from bdog_graph.apps.views.notebook import notebook_html

        return notebook_html(self)
