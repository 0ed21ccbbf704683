"""What a run has besides the debate: its further state, and its host."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal, Self, get_type_hints

from langgraph.store.base import BaseStore
from pydantic import BaseModel, TypeAdapter, ValidationError

from bdog_graph.base.answer_key import AnswerKey
from bdog_graph.base.answers import Suggestion
from bdog_graph.base.migrations.answers import FORMAT, upgraded_state
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.question import Question
from bdog_graph.base.result import (
    Call,
    Failure,
    Json,
    Result,
    Review,
    Status,
    tokens_of,
    total_usage,
)
from bdog_graph.base.settings import MEASURE, Settings
from bdog_graph.debate.seams import NodeRuntime
from bdog_graph.debate.state import CLEAR, Update, Verdict, appended, update_of
from bdog_graph.documents.image_loader import ImageLoader
from bdog_graph.documents.images import ImageSource, Picture
from bdog_graph.documents.loading import Spool, from_data_url, load_file
from bdog_graph.documents.state import DocumentState
from bdog_graph.errors import BdogError, spent_calls
from bdog_graph.limits import MAX_ROUNDS
from bdog_graph.models.gateway import Gateway

_ANY = TypeAdapter[Any](Any)
_ONLY_SENT = ("seat", "tokens_spent")  # to a parallel run of a node. They are never stored


class InvalidStateError(BdogError):
    """What is stored does not fit the state's types."""


class Origin(BaseModel):
    """Where a question came from, so that people can find its debate again."""

    files: list[str] = []
    batch: str | None = None


class Earlier(BaseModel):
    question: str
    checkpoint: str  # that still holds its whole state


class RunState(DocumentState):
    origin: Origin = Origin()
    earlier: list[Earlier] = []  # the debates that this thread held before this one
    expected: AnswerKey = {}  # it is compared with the answers only once they are final
    by_chat: bool = False  # the question came as a message, so the answer goes back as one
    unread: list[str] = []  # why attachments of earlier messages were left out
    trace: str | None = None  # the LangSmith trace in which the answer was given
    trace_project: str | None = None  # the name of that trace's project

    calls: Annotated[list[Call], appended] = []
    tokens_spent: int = 0  # a parallel run is sent this sum in place of the calls
    ignoring_schemas: Annotated[list[str], appended] = []  # models whose reply was unreadable
    protocols: Annotated[list[Literal["edits", "short_questions"]], appended] = []
    reviews: list[Review] = []
    result: Result | None = None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From the JSON that LangGraph has stored, in any format."""
        if (values.get("header") or {}).get("format") != FORMAT:
            values = upgraded_state(values)
        try:
            return cls.model_validate({k: each for k, each in values.items() if each is not None})
        except ValidationError:  # on a server, a thread's owner can write any state
            raise InvalidStateError("The state of this debate is not valid.", "storage") from None

    @classmethod
    @cache
    def stored_keys(cls) -> dict[str, Any]:
        """Each with its type and any reducer, as LangGraph needs them for its channels."""
        types = get_type_hints(cls, include_extras=True)
        return {key: types[key] for key in cls.model_fields if key not in _ONLY_SENT}

    @classmethod
    def is_appended(cls, key: str) -> bool:
        return appended in cls.model_fields[key].metadata

    @classmethod
    def emptied(cls) -> Update:
        """The update that leaves nothing of an earlier question on the thread."""
        empty = cls()
        return {k: CLEAR if cls.is_appended(k) else getattr(empty, k) for k in cls.stored_keys()}

    @classmethod
    def merged(cls, values: Mapping[str, Any], updates: Sequence[Update]) -> Json:
        """The values after these updates, as the graph's reducers would leave them."""
        after, keys = dict(values), cls.stored_keys()
        for key, new in (pair for each in updates for pair in each.items() if pair[0] in keys):
            after[key] = appended(after.get(key) or [], new) if cls.is_appended(key) else new
        return after

    @classmethod
    def update_between(cls, before: Mapping[str, Any], after: Mapping[str, Any]) -> Json:
        """The one update that leads from `before` to `after`. A list has grown or been emptied."""
        update = {}
        for key in cls.stored_keys():
            if key in after and (after[key] or None) != (before.get(key) or None):
                old, new = before.get(key) or [], after[key]
                update[key] = (new[len(old) :] or CLEAR) if cls.is_appended(key) else new
        return update

    def after(self, update: Update) -> Self:
        """This state, once a node's update has been applied to it."""
        values = {key: getattr(self, key) for key in type(self).model_fields}
        return self.model_construct(**self.merged(values, [update]))

    @property
    def all_tokens(self) -> int:
        return self.tokens_spent + tokens_of(self.calls)

    @property
    def is_steered(self) -> bool:
        """Whether a reviewer has edited the graph or given guidance."""
        return any(each.edits or each.guidance for each in self.reviews)

    def for_seat(self, seat: int) -> Json:
        """The input of one parallel run. Each is stored, so it leaves out what no seat reads."""
        unread = ("calls", "expected", "result", "verdict", "first_answer", "parts")
        sent = as_stored({k: getattr(self, k) for k in self.stored_keys() if k not in unread})
        shorter = {"rounds": abridged(sent["rounds"]), "turns": _without_graphs(sent["turns"])}
        return sent | shorter | {"seat": seat, "tokens_spent": self.all_tokens}


changes = update_of(RunState)


def as_stored(update: Update) -> Json:
    """The Result is the graph's output, so only that is stored with the views of its answers."""
    return {
        key: value
        if key == "messages"
        else _ANY.dump_python(value, mode="json", exclude_computed_fields=key != "result")
        for key, value in update.items()
    }


def result_of(
    state: RunState,
    status: Status,
    error: BdogError | None = None,
    unsaved_calls: Sequence[Call] = (),
) -> Result:
    """Only a debate that is done has an answer. Tentative ones stay in its rounds.

    `unsaved_calls` were paid for by nodes that did not finish.
    """
    calls = [*state.calls, *unsaved_calls]
    graphs = [review.before for review in state.reviews if review.point == "blueprint"]
    graphs += [finished.blueprint for finished in state.rounds]
    # A key of the state that is also a field of the Result is reported, whichever feature has it.
    reported = {
        key: getattr(state, key) for key in state.stored_keys().keys() & Result.model_fields
    }
    raised = [each for finished in state.rounds for each in finished.objections]
    raised += state.verdict.objections if state.verdict else []
    worked_out = {
        **dict(state.header),
        **dict(state.verdict if state.verdict and status == "done" else Verdict()),
        "status": status,
        "protocol": max(state.protocols, default=None),  # "edits" only if every role had those
        "stop_reason": state.stop_reason if status == "done" else None,
        "review": getattr(state, "pending_review", None) if status == "waiting" else None,
        "error": Failure(kind=error.kind, message=error.message) if error else None,
        "blueprint": graphs[0] if graphs else state.blueprint,
        "open_turns": [turn for turn in state.turns if turn.role != "reviewer"],
        "objections": list({each.subject: each for each in raised}.values()),  # as each ended
        "calls": calls,
        "usage": total_usage(calls),
    }
    if state.expected and state.verdict and status == "waiting":  # a batch gives it as its reason
        worked_out["reasoning"] = state.verdict.reasoning
    return Result(**reported | worked_out)


def calls_in(error: BdogError) -> list[Call]:
    return [Call.model_validate(call) for call in spent_calls(error)]


def abridged(rounds: list[Json]) -> list[Json]:
    """Stored rounds with only what a debater reads: their number, and a part of the last one."""
    if not rounds:
        return []
    read = ("negative", "rulings", "objections", "reasoning")
    last = {key: rounds[-1][key] for key in read if key in rounds[-1]}
    return [*({} for _ in rounds[1:]), last | {"turns": _without_graphs(rounds[-1]["turns"])}]


def _without_graphs(turns: list[Json]) -> list[Json]:
    return [turn | {"graph": None} for turn in turns]


@dataclass(frozen=True)
class Terms:
    """What a question is asked under, besides the graph's input."""

    settings: Settings
    id: str | None = None  # with none, the debate goes by its thread's id
    owner: str = LOCAL_OWNER
    may_name_stored_pictures: bool = False  # by hash; only where `owner` is known to be the caller


class Host:
    """This one sets no rules. A server's host overrides the methods below to set its own."""

    most_rounds = MAX_ROUNDS  # even a reviewer cannot ask for more

    def __init__(
        self,
        gateway: Gateway,
        settings: Settings | None = None,
        *,
        overrides: Mapping[str, object] | None = None,
        home_store: BaseStore | None = None,
    ) -> None:
        """`overrides` replace a stored debate's settings, such as its timeout, in this process.

        `home_store` has the cached replies and the precedents, if debates are kept elsewhere.
        """
        self.gateway = gateway
        self.overrides = overrides or {}
        self.home_store = home_store
        self._settings = settings or Settings()

    @property
    def may_measure(self) -> bool:
        """On a server, models' programs are run only if its operator has named that tool."""
        from langgraph.runtime import get_runtime

        is_named = "tools" in self._settings.model_fields_set and MEASURE in self._settings.tools
        return is_named or get_runtime().server_info is None

    async def terms(self, context: object) -> Terms:
        """For a new question, given its run's context."""
        return Terms(self._settings)

    def read_file(self, source: ImageSource, name: str) -> Spool:
        """Text may have come from anyone, so it is never a path. Only Python can pass the rest."""
        return from_data_url(source, name) if isinstance(source, str) else load_file(source, name)

    async def suggestions(self, state: Any, store: BaseStore | None) -> dict[str, Suggestion]:
        """What the owner's precedents point to in the debate's files. This host keeps none."""
        return {}

    async def is_on_a_screen(self, state: Any) -> bool:
        """Whether a reviewer has it open. A precedent must not change its answers then."""
        return False

    def admit(self, state: RunState) -> None:
        """Raise if no node may run on this state."""

    def admit_settings(self, settings: Settings) -> None:
        """Raise if no model and no tool may be used under these."""

    def admit_call(self, tokens_spent: int) -> None:
        """Raise if a debate that has spent this much may call no model."""

    def note_refusal(self, error: BdogError) -> None:
        """Hear that a question was not taken in."""

    async def note_status(
        self, state: RunState, status: Status, error: BdogError | None = None
    ) -> None:
        """Hear that a debate has begun, waits, goes on, has failed or is done."""


@dataclass(frozen=True)
class Run:
    """The context of a run whose graph was built without a host."""

    host: Host
    stream_writer: Callable[[Any], None] | None = None  # in a subgraph, that of the graph around it
    # Of a question that this run takes in. Its nodes then need not look in the store for its
    # pictures, nor for calls that an earlier run had paid for.
    terms: Terms | None = None
    pictures: Mapping[str, Picture] | None = None


@dataclass(frozen=True)
class Resources:
    """What a node's runtime has for features."""

    host: Host
    store: BaseStore | None
    images: ImageLoader
    whole_question: Question  # also in a call that is about only one of its fields
    protocols: set[Literal["edits", "short_questions"]] = field(default_factory=set)  # of this node


Runtime = NodeRuntime[RunState, Resources]
