"""The debate as a tool for somebody else's LangChain agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, Field

from bdog_graph.engine.assembly import MOST_STEPS
from bdog_graph.engine.chat import reply_text
from bdog_graph.engine.state import Json
from bdog_graph.errors import BdogError
from bdog_graph.models.messages import images_in
from bdog_graph.result import Result
from bdog_graph.settings import Settings
from bdog_graph.subgraph import build_graph


class _ToolInput(BaseModel):
    question: str = Field(description="The question about the latest image in the conversation.")
    choices: list[str] | None = Field(
        default=None, description="Options, if it is multiple choice."
    )
    messages: Annotated[list[AnyMessage], InjectedState("messages")]


def as_tool(
    settings: Settings | None = None, *, model: str | LanguageModelLike | None = None
) -> BaseTool:
    """Debates the images of the last message that has any. The artifact is the Result."""
    graph = build_graph(settings, model=model)
    config: RunnableConfig = {"recursion_limit": MOST_STEPS}

    def debate(**arguments: Any) -> tuple[str, Json]:
        with _as_tool_error():
            return _tool_reply(graph.invoke(_tool_input(**arguments), config))

    async def adebate(**arguments: Any) -> tuple[str, Json]:
        with _as_tool_error():
            return _tool_reply(await graph.ainvoke(_tool_input(**arguments), config))

    return StructuredTool(
        name="debate_image",
        description="Have vision models debate a question about an image that is in this "
        "conversation. Returns the answer and the evidence for it.",
        args_schema=_ToolInput,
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


def _tool_input(
    question: str, messages: list[AnyMessage], choices: list[str] | None = None
) -> Json:
    images = next(filter(None, map(images_in, reversed(messages))), None)
    if images is None:
        raise BdogError("There is no image in this conversation.")
    return {"question": question, "choices": choices or [], "images": images}


def _tool_reply(output: Json) -> tuple[str, Json]:
    return reply_text(Result.model_validate(output["result"])), output["result"]
