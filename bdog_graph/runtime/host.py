"""What the process that runs a graph gives to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from langgraph.store.base import BaseStore
from langgraph.types import StreamWriter

from bdog_graph.base.answers import Suggestion
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.question import Question
from bdog_graph.base.result import Status
from bdog_graph.base.settings import Settings
from bdog_graph.debate.seams import NodeRuntime
from bdog_graph.documents.image_loader import ImageLoader
from bdog_graph.documents.images import ImageSource, Picture
from bdog_graph.documents.loading import Spool, from_data_url, load_file
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_ROUNDS
from bdog_graph.models.gateway import Gateway
from bdog_graph.runtime.state import RunState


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
    stream_writer: StreamWriter | None = None  # in a subgraph, that of the graph around it
    # Of a question that this run takes in. Its nodes then need not look in the store for its
    # pictures, nor for calls that an earlier run had paid for.
    terms: Terms | None = None
    pictures: Mapping[str, Picture] | None = None


@dataclass(frozen=True)
class Resources:
    """What a node's runtime has for features."""

    host: Host
    images: ImageLoader
    whole_question: Question  # also in a call that is about only one of its fields
    protocols: set[Literal["edits", "short_questions"]] = field(default_factory=set)  # of this node


Runtime = NodeRuntime[RunState, Resources]
