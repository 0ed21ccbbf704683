"""A server's rules for each question and each node."""

import asyncio
from datetime import UTC, datetime
from typing import Any

from langgraph.config import get_config
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore

from bdog_graph.apps.server.log import log_run
from bdog_graph.apps.server.uploads import REFUSED
from bdog_graph.apps.server.users import REVIEWER
from bdog_graph.base.answers import Suggestion
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Status
from bdog_graph.base.settings import Settings
from bdog_graph.blueprint.parts import Draft
from bdog_graph.documents.images import ImageSource
from bdog_graph.documents.loading import Spool
from bdog_graph.errors import BdogError
from bdog_graph.policy import Policy
from bdog_graph.resolve_settings import gateway_for
from bdog_graph.review.state import State
from bdog_graph.runtime.state import Host, RunState, Terms
from bdog_graph.runtime.users import current_user
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.index import DebateIndex, described
from bdog_graph.storage.leases import is_on_a_screen
from bdog_graph.storage.precedents import suggestions_for
from bdog_graph.storage.store import Store


class ServerHost(Host):
    def __init__(self, rules: Policy) -> None:
        super().__init__(gateway_for(None))
        self._rules = rules
        self.most_rounds = int(rules.caps["rounds"])

    @property
    def may_measure(self) -> bool:
        return self._rules.may_measure

    async def terms(self, context: Any) -> Terms:
        settings = await asyncio.to_thread(self._rules.settings_for, context)
        return Terms(settings, owner=current_user() or LOCAL_OWNER, may_name_stored_pictures=True)

    def read_file(self, source: ImageSource, name: str) -> Spool:
        if isinstance(source, str) and source.startswith(REFUSED):
            raise BdogError(source.removeprefix(REFUSED))
        return super().read_file(source, name)

    async def suggestions(self, state: State, store: BaseStore | None) -> dict[str, Suggestion]:
        return await suggestions_for(state, store)

    async def is_on_a_screen(self, state: Any) -> bool:
        return bool(state.pending_review) and await is_on_a_screen()

    def admit(self, state: RunState) -> None:
        """A caller can write any state onto their thread, so every node checks its own."""
        user, server = current_user(), get_runtime().server_info
        reviews = server and server.user and REVIEWER in server.user.permissions
        if user and state.owner not in (user, _owner_of_thread() if reviews else user):
            raise BdogError("This debate's images belong to another user.", "forbidden")
        size = state.settings.max_entities
        graphs = filter(None, (state.blueprint, state.affirmative, state.negative))
        if any(Draft(graph).entity_count() > size for graph in graphs):
            raise BdogError(f"This debate's graph may have {size} entities.", "forbidden")
        if state.inline_images:
            raise BdogError("Send images with the question.", "forbidden")

    def admit_settings(self, settings: Settings) -> None:
        self._rules.check(settings)

    def admit_call(self, tokens_spent: int) -> None:
        if (most := self._rules.most_tokens) and tokens_spent >= most:
            raise BdogError(f"A debate on this server may spend {most:,} tokens.", "forbidden")

    def note_refusal(self, error: BdogError) -> None:
        log_run("refused", error.message)

    async def note_status(self, state: Any, status: Status, error: BdogError | None = None) -> None:
        """On a server with storage of its own, the nodes keep the index.

        A node that was killed is run again, and then puts the entry right. In `bdog serve`, the
        index follows the checkpoints instead.
        """
        if status != "unfinished":
            log_run(status, error.message if error else f"{state.all_tokens:,} tokens")
        runtime = get_runtime()
        thread = runtime.execution_info and runtime.execution_info.thread_id
        if thread and runtime.store and not isinstance(runtime.store, Store):
            now = datetime.now(UTC).isoformat()
            entry = Entry(thread=str(thread), owner=state.owner, changed=now)
            await DebateIndex(runtime.store).keep_decisions(entry, state)
            await DebateIndex(runtime.store).put([described(entry, state, status)])


def _owner_of_thread() -> str | None:
    """As the server stamped it, whatever the state says."""
    return get_config().get("metadata", {}).get("owner")
