"""LangGraph's auth hooks. Whatever is not allowed here is denied."""

import asyncio
import contextvars
from typing import Any

from langgraph_sdk import Auth, get_client

from bdog_graph.apps.server.langgraph_server import has_callers_context
from bdog_graph.apps.server.users import REVIEWER, identify, listed_users, may_review
from bdog_graph.base.owners import DECIDING, LOCAL_OWNER
from bdog_graph.base.settings import Settings
from bdog_graph.debate.state import required
from bdog_graph.errors import BdogError
from bdog_graph.review.state import State

auth = Auth()
Context = Auth.types.AuthContext
Filter = dict[str, Any] | None
listed_users()  # a malformed list stops the server now, not at the first request


@auth.authenticate
async def authenticate(headers: dict[Any, Any], path: str = "") -> Auth.types.MinimalUserDict:
    def text(raw: bytes | str) -> str:
        return raw.decode("latin-1") if isinstance(raw, bytes) else raw

    try:
        user = identify({text(name).lower(): text(value) for name, value in headers.items()})
    except BdogError as error:
        raise Auth.exceptions.HTTPException(401, error.message) from None
    # To the hooks below, copying a thread looks like reading it, so reviewers' rights are dropped.
    reviews = user.reviews and not path.rstrip("/").endswith("/copy")
    permissions = [REVIEWER] * reviews + [f"{DECIDING}{user.deciding}"] * bool(user.deciding)
    return {"identity": user.name, "permissions": permissions}


@auth.on
async def deny(ctx: Context, value: Any) -> bool:
    return False


@auth.on.assistants
async def on_assistants(ctx: Context, value: Any) -> bool:
    return ctx.action in ("read", "search") or ctx.user.identity == LOCAL_OWNER


@auth.on.threads
async def on_threads(ctx: Context, value: Any) -> Filter:
    """Returns the filter that limits which threads the request may reach. None allows all."""
    name = ctx.user.identity
    run = value.get("kwargs") or value
    if ctx.action == "create_run":
        _check_run(run)
    writes_state = ctx.action == "update" and "metadata" not in value and name != LOCAL_OWNER
    if writes_state and await _state_of(value.get("thread_id")) == {}:
        # Only a run stamps the thread's owner on its first checkpoint.
        raise Auth.exceptions.HTTPException(403, "Ask a question on this thread first.")
    if (
        name != LOCAL_OWNER
        and REVIEWER in ctx.permissions
        and await _is_for_review(ctx, value, run)
    ):
        return None
    if ctx.action in ("create", "create_run") or "owner" in (value.get("metadata") or {}):
        if value.get("metadata") is None:
            value["metadata"] = {}
        value["metadata"]["owner"] = name
    return None if name == LOCAL_OWNER else {"owner": name}


def _check_run(run: dict[str, Any]) -> None:
    if run.get("webhook") or (run.get("command") or {}).get("goto"):
        raise Auth.exceptions.HTTPException(
            403, "This server takes no webhook and no goto. To end a debate that waits, decide it."
        )
    # The server would drop a name that is not a setting, and the caller would never know.
    if has_callers_context(run):
        for name in (run.get("context") or {}).keys() - Settings.model_fields.keys():
            raise Auth.exceptions.HTTPException(422, f"'{name}' is not a setting.")
    if not run.get("temporary"):  # a temporary run has no checkpoints to wait for
        run["durability"] = "sync"  # so that no accepted call is lost to a crash


async def _is_for_review(ctx: Context, value: Any, run: dict[str, Any]) -> bool:
    """Whether a reviewer may do this on another user's thread: find it, read it or decide it."""
    if ctx.action == "search":
        return bool(value.get("status") == "interrupted")
    if ctx.action == "read":
        return may_review(ctx.user.identity, (await _state_of(value.get("thread_id")) or {}))
    if ctx.action != "create_run":
        return False
    command = {name for name, part in (run.get("command") or {}).items() if part is not None}
    config = run.get("config") or {}
    more = [run.get(name) for name in ("input", "interrupt_before", "interrupt_after")]
    more += ["owner" in (each.get("metadata") or {}) for each in (value, config)]
    if command != {"resume"} or any(more):
        return False
    state = await _read_state(value.get("thread_id"))
    if not (state and state["values"].get("pending_review")):
        return False
    # Agent Chat UI names the checkpoint that it shows. Any but the latest would fork the debate.
    place = config.get("configurable", {})
    if place.get("checkpoint_id") not in (None, state["checkpoint"]["checkpoint_id"]):
        return False
    if place.pop("checkpoint_id", None) and isinstance(decision := run["command"]["resume"], dict):
        decision.setdefault("request", required(State.of(state["values"]).pending_review)["id"])
    return True


async def _state_of(thread: object) -> dict[str, Any] | None:
    state = await _read_state(thread)
    return state and state["values"]


async def _read_state(thread: object) -> dict[str, Any] | None:
    """Read inside the server, with no user's filter. None if the thread cannot be read."""
    if thread is None:
        return None
    try:
        # In the caller's context, this read would come back through these hooks without end.
        read = get_client(api_key=None).threads.get_state(str(thread))
        state: dict[str, Any] = dict(await asyncio.create_task(read, context=contextvars.Context()))
    except Exception:  # also on a server without in-process calls, which then admits no reviewer
        return None
    return state if isinstance(state["values"], dict) else state | {"values": {}}
