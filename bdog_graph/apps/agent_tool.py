"""The debate as a tool for somebody else's LangChain agent."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from bdog_graph.base.result import Json, Result
from bdog_graph.base.settings import Settings
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import FormSource, load_form
from bdog_graph.limits import MOST_STEPS
from bdog_graph.models.request import images_in
from bdog_graph.runtime.chat import reply_text
from bdog_graph.subgraph import build_graph

_SCRATCHPAD = "__pregel_scratchpad"


class _Conversation(BaseModel):
    messages: Annotated[list[AnyMessage], InjectedState("messages")]


class _ToolInput(_Conversation):
    question: str = Field(
        default="", description="The question about the latest image or PDF in the conversation."
    )
    choices: list[str] | None = Field(
        default=None, description="Options, if it is multiple choice."
    )
    form: str | None = Field(
        default=None,
        description="In place of a question, several as YAML: one `name: question` a line, or "
        "`name: {question: ..., type: number}`. Types: text, number, date, boolean.",
    )


def as_tool(
    settings: Settings | None = None,
    *,
    model: str | LanguageModelLike | None = None,
    form: FormSource | None = None,
) -> BaseTool:
    """Debates the images of the last message that has any. The artifact is the Result.

    With a `form`, the tool always fills that in, and the agent chooses no question.
    """
    graph = build_graph(settings, model=model)
    fields = None if form is None else load_form(form)
    fixed = {"form": to_jsonable_python(fields, exclude_none=True)} if fields else {}
    purpose = f"fill in a form ({', '.join(fields)})" if fields else "debate a question"

    def debate(**arguments: Any) -> tuple[str, Json]:
        with _as_tool_error():
            return _tool_reply(graph.invoke(_tool_input(**arguments | fixed), _config(**arguments)))

    async def adebate(**arguments: Any) -> tuple[str, Json]:
        with _as_tool_error():
            given = _tool_input(**arguments | fixed)
            return _tool_reply(await graph.ainvoke(given, _config(**arguments)))

    return StructuredTool(
        name="debate_image",
        description=f"Have vision models {purpose} about an image that is in this "
        "conversation. Returns the answer and the evidence for it.",
        args_schema=_Conversation if fields else _ToolInput,
        func=debate,
        coroutine=adebate,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )


@contextmanager
def _as_tool_error() -> Iterator[None]:
    """The agent is told what went wrong, and its run goes on."""
    try:
        yield
    except BdogError as error:
        raise ToolException(error.message) from None


def _config(messages: list[AnyMessage], **asked: object) -> RunnableConfig:
    """LangGraph numbers the graphs that one node runs in the order in which they start.

    Calls that run in threads may start in another order when they are resumed, and would then get
    each other's debates. So each of several different calls takes its number from what it asks.
    """
    config: RunnableConfig = {"recursion_limit": MOST_STEPS}
    calls = [repr((c["name"], c["args"])) for c in getattr(messages[-1], "tool_calls", [])]
    place = ensure_config().get("configurable", {})
    if 1 < len(calls) == len(set(calls)) and place.get(_SCRATCHPAD):
        number = zlib.crc32(repr(sorted(asked.items())).encode()) + 1
        numbered = replace(place[_SCRATCHPAD], subgraph_counter=lambda: number)
        config["configurable"] = place | {_SCRATCHPAD: numbered}
    return config


def _tool_input(
    messages: list[AnyMessage],
    question: str = "",
    choices: list[str] | None = None,
    form: object = None,
) -> Json:
    images = next(filter(None, map(images_in, reversed(messages))), None)
    if images is None:
        raise BdogError("There is no image in this conversation.")
    return {"question": question, "choices": choices or [], "form": form, "images": images}


def _tool_reply(output: Json) -> tuple[str, Json]:
    return reply_text(Result.model_validate(output["result"])), output["result"]
