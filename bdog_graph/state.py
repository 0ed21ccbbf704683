"""The state of a debate. LangGraph stores it as JSON, and its keys are part of the stored format.

`Keys` declares each key once. A node reads them, typed, from a `State`, and returns `changes(...)`
to some of them, so mypy finds a misspelt key or a wrong value in both directions.
"""

import copy
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, cast, get_type_hints

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from pydantic import BaseModel, Field, TypeAdapter
from typing_extensions import TypedDict

from bdog_graph.base.answers import Answers, Rated, Suggestion
from bdog_graph.base.findings import Finding, ToolCall
from bdog_graph.base.migrations.answers import upgraded_state
from bdog_graph.base.question import Question
from bdog_graph.base.result import (
    Call,
    FirstAnswer,
    Json,
    Replaced,
    Result,
    Review,
    ReviewRequest,
    Round,
    Sample,
    StopReason,
    Turn,
    author_of,
)
from bdog_graph.base.settings import READ, Settings, has_witnesses
from bdog_graph.blueprint.edits import Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Key
from bdog_graph.documents.images import Picture
from bdog_graph.documents.page_text import PageText
from bdog_graph.errors import BdogError

T = TypeVar("T")
P = ParamSpec("P")
Update = dict[str, Any]
CLEAR: Any = None  # as a change to a list that is appended to, it empties the list


def appended(old: list[T], new: list[T] | None) -> list[T]:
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


class Part(BaseModel):
    """What one reading gave for some pages of a long document."""

    pages: list[int]
    is_second: bool = False
    graph: Blueprint = Blueprint()
    rejected: list[Rejected] = []
    answers: Answers = {}


class Verdict(Rated):
    """The answers so far. When the debate ends, they become those of the Result."""

    reasoning: str = ""
    conclusion: Blueprint | None = None

    def with_answers(self, answers: Answers) -> "Verdict":
        return self.model_copy(update={"answers": self.answers | answers})


@dataclass(kw_only=True)
class Keys:
    """Each with the value that it has when a question is taken in."""

    header: Header = field(default=cast("Header", None))  # only the intake has none yet
    origin: Origin = field(default_factory=Origin)
    by_chat: bool = False  # the question came as a message, so the answer goes back as one
    # Why attachments of earlier messages were left out.
    unread: list[str] = field(default_factory=list)
    # The debates that this thread held before this one.
    earlier: list[Earlier] = field(default_factory=list)
    trace: str | None = None  # the LangSmith trace in which the answer was given
    trace_project: str | None = None  # the name of that trace's project
    owner: str = ""  # whose images these are
    # By hash; used only when there is no store.
    inline_images: dict[str, Picture] = field(default_factory=dict)

    looks: Annotated[list[ToolCall], appended] = field(default_factory=list)
    # Close-ups that are yet to be cut.
    wanted_looks: Annotated[list[ToolCall], appended] = field(default_factory=list)

    # Of a long document: the pages of each part that is to be read next, and the parts as read.
    unread_parts: list[list[int]] = field(default_factory=list)
    parts: Annotated[list[Part], appended] = field(default_factory=list)
    pages_with_facts: list[int] | None = None  # once it has been read in parts
    # The answers that came with the first graph, and those of the reading that saw nothing of it.
    answered_first: Answers = field(default_factory=dict)
    answered_second: Answers = field(default_factory=dict)
    suggestions: dict[str, Suggestion] = field(default_factory=dict)  # of precedents, by path
    cleared: list[str] = field(default_factory=list)  # paths that waited, until a precedent came
    disputed_rows: list[str] = field(default_factory=list)  # of tables, that were put in the graph
    first_answer: FirstAnswer | None = None

    blueprint: Blueprint | None = None  # the graph that the next proponents read
    blueprint_rejected: list[Rejected] = field(default_factory=list)
    affirmative: Blueprint | None = None
    negative: Blueprint | None = None
    # The items that a side's vote tied on, this round.
    tied: list[Key] = field(default_factory=list)
    turns: Annotated[list[Turn], appended] = field(default_factory=list)  # of the round in progress
    rounds: list[Round] = field(default_factory=list)
    # Those of a form that are debated no further.
    closed_fields: Answers = field(default_factory=dict)
    # A very small model's samples, since a reviewer last changed anything.
    glances: Annotated[list[Sample], appended] = field(default_factory=list)

    pending_review: ReviewRequest | None = None
    reviews: list[Review] = field(default_factory=list)
    # Items that a reviewer has edited, which no debater may change.
    locked: list[Key] = field(default_factory=list)
    # Decisions on the same file that were taken elsewhere, as the last recheck found them, and the
    # paths of those that a person must decide again.
    borrowed: Answers = field(default_factory=dict)
    disputed: list[str] = field(default_factory=list)
    # The machine's own answers, where such a decision or a rule on decided values has changed them.
    replaced: Replaced = field(default_factory=dict)
    recheck: Json | None = None  # that is due on a debate which had ended
    rechecks: int = 0  # that have changed something
    is_audited: bool = False  # an audit has drawn it for its sample

    verdict: Verdict | None = None
    stop_reason: StopReason | None = None
    calls: Annotated[list[Call], appended] = field(default_factory=list)
    protocols: Annotated[list[Literal["edits", "short_questions"]], appended] = field(
        default_factory=list
    )
    # Models whose reply was unreadable.
    ignoring_schemas: Annotated[list[str], appended] = field(default_factory=list)
    result: Result | None = None


class Input(TypedDict, total=False):
    """A question with its parts, or chat messages."""

    # These last for one step, so a second question on a thread inherits nothing.
    question: Annotated[str, Field(description="What is asked."), EphemeralValue]
    images: Annotated[list[str], Field(description="Pictures, as data URLs."), EphemeralValue]
    image: Annotated[str, Field(description="One picture, in place of images."), EphemeralValue]
    choices: Annotated[
        list[str], Field(description="The options; none for free text."), EphemeralValue
    ]
    context: Annotated[str, Field(description="Background to the question."), EphemeralValue]
    form: Annotated[
        Json | str, Field(description="Typed questions by name, in place of one."), EphemeralValue
    ]
    start_from: Annotated[Json, Field(description="A ready-made blueprint."), EphemeralValue]
    answers: Annotated[
        Json, Field(description="Ready-made answers, only to be reviewed."), EphemeralValue
    ]
    file_names: Annotated[
        list[str], Field(description="Of the pictures, for finding the debate."), EphemeralValue
    ]
    batch: Annotated[str, Field(description="The batch to list it under."), EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class Output(TypedDict):
    """The Result, and a readable reply if the question came as a message."""

    result: Result | None
    messages: Annotated[list[AnyMessage], add_messages]


KEYS = get_type_hints(Keys, include_extras=True)
APPENDED = {key for key, kind in KEYS.items() if appended in getattr(kind, "__metadata__", ())}
# A TypedDict, so that LangGraph hands over the stored JSON and reads none of it itself.
Channels = cast("Any", TypedDict)(
    "State", get_type_hints(Input, include_extras=True) | KEYS, total=False
)


def _checked_like(declared: Callable[P, Keys]) -> Callable[P, Update]:
    return cast("Callable[P, Update]", dict)


changes = _checked_like(Keys)


def fresh() -> Update:
    """The changes that leave nothing of an earlier question on the thread."""
    return vars(Keys()) | dict.fromkeys(APPENDED, CLEAR)


def as_stored(update: Update) -> Json:
    """The Result is the graph's output, so only that is stored with the views of its answers."""
    return {
        key: value
        if key == "messages"
        else _ANY.dump_python(value, mode="json", exclude_computed_fields=key != "result")
        for key, value in update.items()
    }


def merged(values: Mapping[str, Any], updates: Sequence[Json]) -> Json:
    """The values after these stored updates, as the graph's reducers would leave them."""
    after = dict(values)
    for key, value in (pair for each in updates for pair in each.items() if pair[0] in KEYS):
        after[key] = appended(after.get(key) or [], value) if key in APPENDED else value
    return after


def update_between(before: Mapping[str, Any], after: Mapping[str, Any]) -> Json:
    """The one stored update that leads there. A list has only grown, or been emptied."""
    return {
        key: (after[key][len(before.get(key) or []) :] or CLEAR) if key in APPENDED else after[key]
        for key in KEYS
        if key in after and (after[key] or None) != (before.get(key) or None)
    }


class State(Keys):
    """Each key is read from its JSON when it is first used, since a node needs only a few."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = upgraded_state(values)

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

    @property
    def is_steered(self) -> bool:
        """Whether a reviewer has edited the graph or given guidance."""
        return any(each.edits or each.guidance for each in self.reviews)

    @cached_property
    def last_round(self) -> Round:
        """Empty before any round has finished. This is far quicker than reading all `rounds`."""
        return Round.model_validate(self.values["rounds"][-1]) if self.rounds_finished else Round()

    @property
    def has_witnesses(self) -> bool:
        return has_witnesses(self.settings)

    @property
    def is_final(self) -> bool:
        """Whether the answer would stand if nobody stepped in."""
        is_graph_debate = self.rounds_finished and self.values.get("blueprint") is not None
        return bool(self.values.get("verdict")) and not (is_graph_debate and not self.stop_reason)

    @cached_property
    def found(self) -> dict[str, PageText]:
        """By tool, on all the pictures together."""
        findings: defaultdict[str, list[Finding]] = defaultdict(list)
        for look in self.looks:
            findings[look.tool] += look.findings
        return {
            tool: PageText(some, self.settings.locale) for tool, some in findings.items() if some
        }

    @cached_property
    def printed(self) -> PageText:
        """What the tool `read` found. It is empty if that did not run."""
        return self.found.get(READ) or PageText((), self.settings.locale)

    def yet_to_speak(self, role: str, seats: int) -> list[int]:
        """The seats of that role that have had no turn in this round."""
        spoken = {turn["author"] for turn in self.values["turns"] if turn["role"] == role}
        return [seat for seat in range(seats) if author_of(role, seat) not in spoken]

    def for_question(self, question: Question) -> "State":
        other = copy.copy(self)
        other.found, other.printed = self.found, self.printed  # so they are worked out only once
        other.header = self.header.model_copy(update={"question": question})
        return other

    def for_field(self, path: str) -> "State":
        """As if that field were the only question."""
        part = self.for_question(self.question.alone(path))
        part.glances = [each for each in self.glances if each.path == path]
        return part

    def for_part(self, number: int) -> Json:
        """The input of the run that reads that part. It needs nothing of the other parts."""
        sent = {key: self.values.get(key) for key in ("header", "owner", "ignoring_schemas")}
        own = {"unread_parts": [self.unread_parts[number]], "tokens_spent": self.tokens_spent}
        is_second = self.pages_with_facts is not None
        own |= {"pages_with_facts": [] if is_second else None, "rounds": []}
        return sent | own | {"inline_images": self.values.get("inline_images")}

    def for_seat(self, seat: int) -> Json:
        """The input of one parallel run. Each is stored, so it leaves out what no seat reads."""
        unread = ("messages", "calls", "result", "first_answer", "parts")
        sent = {key: value for key, value in self.values.items() if key not in unread}
        rounds: list[Json] = [{} for _ in sent["rounds"]]
        if rounds:
            last = sent["rounds"][-1]
            rounds[-1] = {key: last[key] for key in ("negative", "rulings", "reasoning")}
            rounds[-1]["turns"] = _without_graphs(last["turns"])
        own = {"seat": seat, "tokens_spent": self.tokens_spent}
        return sent | {"rounds": rounds, "turns": _without_graphs(sent["turns"])} | own


def _without_graphs(turns: list[Json]) -> list[Json]:
    return [turn | {"graph": None} for turn in turns]


class _ReadOnFirstUse:
    def __init__(self, key: str) -> None:
        self._key = key
        self._validate = TypeAdapter(KEYS[key]).validate_python

    def __get__(self, state: State, _: type) -> Any:
        stored = state.values.get(self._key)
        value = getattr(Keys(), self._key) if stored is None else self._validate(stored)
        setattr(state, self._key, value)
        return value


_ANY = TypeAdapter[Any](Any)
for _key in KEYS:
    setattr(State, _key, _ReadOnFirstUse(_key))


def required(value: T | None) -> T:
    """A value that an earlier node has set. It is missing only if a caller rewrote the state."""
    if value is None:
        raise BdogError("This step needs a value that the debate's state lacks.", "storage")
    return value
