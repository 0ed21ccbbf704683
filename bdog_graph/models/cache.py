"""Accepted replies, kept in a LangGraph store and given again to identical requests."""

import asyncio
import hashlib
import json
from collections import Counter
from weakref import WeakValueDictionary

from langgraph.store.base import BaseStore

from bdog_graph.base.result import Call
from bdog_graph.base.settings import Settings
from bdog_graph.models.providers import endpoint_of, split_spec
from bdog_graph.models.replies import Reply
from bdog_graph.models.request import Request

REPLIES = ("bdog", "replies")
_being_asked: WeakValueDictionary[tuple[object, ...], asyncio.Lock] = WeakValueDictionary()


class ReplyCache:
    """One user's replies, as one run of one node sees them."""

    def __init__(self, store: BaseStore, owner_label: str) -> None:
        self._store = store
        self._namespace = (*REPLIES, owner_label)
        self._times_asked: Counter[str] = Counter()

    def key_for(self, request: Request, settings: Settings) -> str:
        """It covers all that shapes a reply, the server's address and the images included."""
        endpoint = endpoint_of(split_spec(request.spec)[0])
        asked = {
            "model": [request.spec, endpoint and endpoint.url],
            "messages": [[each.type, each.content] for each in request.messages],
            "reply": [request.schema, request.recite, settings.max_tokens],
            "sampling": [request.sample, settings.temperature, settings.top_p, settings.seed],
            "thinking": settings.reasoning_effort,
            "image_edge": request.image_edge or settings.image_edge,
        }
        digest = hashlib.sha256(json.dumps(asked, default=str).encode()).hexdigest()
        # A user's own method may draw its samples by sending one request several times.
        self._times_asked[digest] += 1
        return f"{digest}-{self._times_asked[digest]}"

    def turn_for(self, key: str) -> asyncio.Lock:
        """While one of several identical requests is being answered, the others wait for it."""
        name = (asyncio.get_running_loop(), self._namespace, key)
        return _being_asked.setdefault(name, asyncio.Lock())

    async def get(self, key: str, name: str) -> tuple[Reply, Call] | None:
        """The call keeps its original tokens and cost. It has no time, since none was measured."""
        item = await asyncio.to_thread(self._store.get, self._namespace, key)
        if item is None:
            return None
        call = item.value["call"] | {"name": name, "cached": True, "seconds": None}
        return Reply.from_record(item.value["reply"]), Call.model_validate(call)

    async def put(self, key: str, reply: Reply, call: Call) -> None:
        value = {"reply": reply.as_record(), "call": call.model_dump()}
        await asyncio.to_thread(self._store.put, self._namespace, key, value, index=False)
