"""A user's LangChain tools. A debater asks for calls in its reply, and is then asked again.

Each call runs in a node of its own, so it is traced and checkpointed like a model's call.
"""

import asyncio
import contextvars
import json
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import Send
from pydantic_core import to_json

from bdog_graph.base.answers import CUT_SHORT
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.result import author_of
from bdog_graph.base.settings import TOOL, ZOOM, file_and_function
from bdog_graph.base.user_code import load_tool
from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.parts import Draft, one_line
from bdog_graph.debate.seams import ContextProvider, Prompt, Verifier
from bdog_graph.debate.state import Update, required
from bdog_graph.documents.tools import short_name
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_TOOL_CALLS, MAX_TOOL_OUTPUT
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.request import TEXT, Schema, enum_of, list_of, record
from bdog_graph.runtime.state import as_stored
from bdog_graph.verification.state import Runtime, VerificationState, changes
from bdog_graph.verification.text_check import finding

_DEBATERS = ("proponent", "opponent")
_LONGEST_ERROR = 300
_SHORTEST_FACT = 3  # letters and digits. A shorter one is in most outputs by chance


async def offered_tools(runtime: Runtime) -> dict[str, BaseTool]:
    """By the names that debaters call them."""
    offered = {}
    for name in runtime.settings.tools:
        if own := file_and_function(name):
            tool = await asyncio.to_thread(load_tool, *own)
        else:
            tool = runtime.models.gateway.objects.get(name)
        if tool is None and name.startswith(TOOL):
            advice = "Resume it from Python, with tools=."
            raise BdogError(
                f"This debate began with the tool {short_name(name)}. {advice}", "setup"
            )
        if isinstance(tool, BaseTool):
            offered[short_name(name)] = tool
    return offered


class ToolResults(ContextProvider):
    """Both sides and the moderator are shown every call so far, and debaters what they may call."""

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        state, tools = runtime.state, await offered_tools(runtime)
        prompt.values["tool_names"] = list(tools)
        if not tools or prompt.name not in (*_DEBATERS, "moderator"):
            return
        # As JSON, nothing that a tool returns can pass for a line of the prompt.
        shown = {"asked_by", "tool", "arguments", "output", "error"}
        calls = (each for each in state.looks if each.arguments is not None)
        prompt.values["tool_results"] = [
            each.model_dump_json(include=shown, exclude_none=True) for each in calls
        ]
        if prompt.name in _DEBATERS:
            this_turn = (author_of(prompt.role, state.seat), state.round)
            made = sum((e.asked_by, e.round) == this_turn and e.tool != ZOOM for e in state.looks)
            prompt.values["calls_made"], prompt.values["calls_left"] = made, MAX_TOOL_CALLS - made
            prompt.values["tools"] = [_described(name, each) for name, each in tools.items()]


def _described(name: str, tool: BaseTool) -> str:
    return json.dumps(convert_to_openai_tool(tool)["function"] | {"name": name}, ensure_ascii=False)


def calls_schema(names: list[str]) -> Schema:
    """The arguments are a text, since a provider would refuse most tools' own schemas here."""
    return list_of(record(tool=enum_of(names), arguments=TEXT))


def calls_asked_for(given: object, state: VerificationState, prompt: Prompt) -> list[ToolCall]:
    """As many of those that a reply asks for as its debater has left."""
    calls = []
    for each in given[: prompt.values.get("calls_left", 0)] if isinstance(given, list) else ():
        if not (isinstance(each, dict) and each.get("tool") in prompt.values["tool_names"]):
            raise UnreadableError("one of its calls named none of the tools")
        arguments = each.get("arguments") or "{}"
        calls.append(
            ToolCall(
                tool=each["tool"],
                image=0,
                arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
                asked_by=author_of(prompt.role, state.seat),
                round=state.round,
            )
        )
    return calls


def to_each_call(state: VerificationState) -> list[Send]:
    """Where a router leads while debaters wait for calls."""
    wanted = (each for each in state.wanted_looks if each.arguments is not None)
    inputs = (changes(header=state.header, owner=state.owner, wanted_looks=[e]) for e in wanted)
    return [Send("call_tool", as_stored(each)) for each in inputs]


async def call_tool(state: VerificationState, runtime: Runtime) -> Update:
    """The node that makes one call. If that fails or takes too long, its debater is told so."""
    call, started = state.wanted_looks[0], time.monotonic()
    tool, seconds = (await offered_tools(runtime)).get(call.tool), runtime.settings.timeout
    try:
        async with asyncio.timeout(seconds):
            output = await _invoked(required(tool), json.loads(call.arguments or ""))
        text = (
            output if isinstance(output, str) else to_json(output, serialize_unknown=True).decode()
        )
        call.output = one_line(text[:MAX_TOOL_OUTPUT]) + CUT_SHORT * (len(text) > MAX_TOOL_OUTPUT)
    except TimeoutError:
        call.error = f"it gave nothing in {seconds:g} seconds"
    except Exception as error:
        call.error = one_line(f"{type(error).__name__}: {error}")[:_LONGEST_ERROR]
    call.seconds = round(time.monotonic() - started, 3)
    runtime.emit("look", look=call)
    return changes(looks=[call])


async def _invoked(tool: BaseTool, arguments: Any) -> object:
    # LangChain would take these as a whole tool call, whose result is a message.
    if isinstance(arguments, dict) and arguments.get("type") == "tool_call":
        raise ValueError("give only the tool's own arguments")
    is_async = getattr(tool, "coroutine", type(tool)._arun is not BaseTool._arun)
    if is_async:
        return await tool.ainvoke(arguments)
    # A pool's thread that hangs would keep the process from ending. A daemon thread does not.
    result: Future[object] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(tool.invoke(arguments))
            except (Exception, SystemExit) as error:
                result.set_exception(
                    error if isinstance(error, Exception) else RuntimeError(repr(error))
                )

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(result)


class ReturnedByATool(Verifier[VerificationState]):
    """Confirms a piece of knowledge that a tool returned, unless the tool was itself given it."""

    def check_facts(self, state: VerificationState, graph: Draft, stated: Sequence[Edit]) -> None:
        for item in (graph[edit.key] for edit in stated):
            if item.basis != "known" or len(letters_and_digits(item.value)) < _SHORTEST_FACT:
                continue
            whole = re.compile(
                rf"(?<![\w.,-]){re.escape(item.value)}(?![\w]|[.,]\d)", re.IGNORECASE
            )
            for call in state.looks:
                if whole.search(call.output or "") and not whole.search(call.arguments or ""):
                    graph.mark(item.key, "confirmed", [finding(state, call.tool, "returned it")])
