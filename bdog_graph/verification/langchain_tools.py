"""A user's LangChain tools. A debater asks for calls in its reply, and is then asked again.

Each call runs in a node of its own, so it is traced and checkpointed like a model's call.
"""

import asyncio
import contextvars
import json
import re
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_core import to_json

from bdog_graph.base.answers import CUT_SHORT
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.settings import TOOL, file_and_function
from bdog_graph.base.user_code import load_tool
from bdog_graph.base.values.agreement import letters_and_digits, same_answer
from bdog_graph.base.values.amounts import amounts_in
from bdog_graph.base.values.locales import UNKNOWN, in_plain_characters
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.parts import Draft, one_line
from bdog_graph.debate.seams import DEBATERS, ContextProvider, Prompt, Verifier
from bdog_graph.debate.state import required
from bdog_graph.documents.tools import short_name
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_TOOL_OUTPUT
from bdog_graph.verification.requests import calls_left
from bdog_graph.verification.state import Runtime, VerificationState
from bdog_graph.verification.text_check import finding

_LONGEST_ERROR = 300
_SHORTEST_FACT = 3  # letters and digits. A shorter one is in most outputs by chance
# These make one value of two parts, as in 1/120, 12:30:45, 120-150 and m/s.
_JOINED_BEFORE = re.compile(r"(?<=\d[/:'^])")
_GOES_ON = re.compile(r"(?<=\d)[-/:'^]\d|(?<=[^\W\d])(?:[-^]\d|/\w)")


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
        if not tools or prompt.name not in (*DEBATERS, "moderator"):
            return
        # As JSON, nothing that a tool returns can pass for a line of the prompt.
        shown = {"asked_by", "tool", "arguments", "output", "error"}
        calls = (each for each in state.looks if each.arguments is not None)
        prompt.values["tool_results"] = [
            each.model_dump_json(include=shown, exclude_none=True) for each in calls
        ]
        if prompt.name in DEBATERS:
            prompt.values["calls_left"] = calls_left(state, prompt)
            prompt.values["tools"] = [_described(name, each) for name, each in tools.items()]


def _described(name: str, tool: BaseTool) -> str:
    return json.dumps(convert_to_openai_tool(tool)["function"] | {"name": name}, ensure_ascii=False)


async def call_users_tool(runtime: Runtime, call: ToolCall) -> None:
    """Makes the call, and records what came of it."""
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
            except Exception as error:
                result.set_exception(error)
            except SystemExit as error:
                result.set_exception(RuntimeError(repr(error)))

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(result)


class ReturnedByATool(Verifier[VerificationState]):
    """Confirms a piece of knowledge that a tool returned, unless the tool was itself given it."""

    def check_facts(self, state: VerificationState, graph: Draft, stated: Sequence[Edit]) -> None:
        for item in (graph[edit.key] for edit in stated):
            if item.basis != "known" or len(letters_and_digits(item.value)) < _SHORTEST_FACT:
                continue
            for call in (each for each in state.looks if each.arguments and each.output):
                if _has_whole(str(call.output), item.value) and not _was_given(call, item.value):
                    graph.mark(item.key, "confirmed", [finding(state, call.tool, "returned it")])


def _mentions(text: str, value: str) -> list[re.Match[str]]:
    pattern = rf"(?<![\w.,-]){re.escape(in_plain_characters(value))}(?!\w|[.,]\d)"
    return list(re.finditer(pattern, in_plain_characters(text), re.IGNORECASE))


def _was_given(call: ToolCall, value: str) -> bool:
    """JSON's escapes are undone first, since one could hide the value."""
    arguments = json.loads(str(call.arguments), parse_float=str)
    return bool(_mentions(json.dumps(arguments, ensure_ascii=False).replace("\\n", " "), value))


def _has_whole(output: str, value: str) -> bool:
    """Whether the value is there by itself, and not as a part of a longer one."""
    if output.endswith(CUT_SHORT):  # perhaps in the middle of its last word
        output = output.removesuffix(CUT_SHORT).rpartition(" ")[0]
    meant = {each for amount in amounts_in(value) for each in amount.meanings(UNKNOWN)}
    for found in _mentions(output, value):
        start, end = found.span()
        is_joined = _JOINED_BEFORE.match(found.string, start) or _GOES_ON.match(found.string, end)
        # A sign, a scale or more digits may stand apart, as in "1.25 million" and "120 000".
        amounts = (each for each in amounts_in(output) if each.start < end and start < each.end)
        is_another = meant and any(meant.isdisjoint(each.meanings(UNKNOWN)) for each in amounts)
        if not (is_joined or is_another) and same_answer(output[start:end], value):
            return True
    return False
