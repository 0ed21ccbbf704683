"""The debate inside somebody else's LangGraph app: as a subgraph, or as an agent's tool."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import InjectedState
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer
from pydantic import BaseModel, Field

from bdog_graph.debate.chat import reply_text
from bdog_graph.debate.intake import take_question
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Host, Step
from bdog_graph.errors import BdogError
from bdog_graph.methods.choosing import gateway_for, settled
from bdog_graph.methods.registry import MOST_STEPS, assemble, method_named
from bdog_graph.models.messages import images_in
from bdog_graph.result import Result
from bdog_graph.settings import Settings, with_changes


def build_graph(
    settings: Settings | None = None,
    *,
    model: str | LanguageModelLike | None = None,
    checkpointer: Checkpointer = None,
    store: BaseStore | None = None,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """A compiled graph with the server's input and output.

    As a node of another graph it inherits that graph's checkpointer and store, and needs neither.
    """
    gateway = gateway_for(model)
    chosen = settled(with_changes(settings, {}), gateway, model)

    async def intake(step: Step) -> Json:
        return await take_question(step, chosen)

    builder = assemble(intake, Host(gateway), [method_named(chosen.method)])
    return builder.compile(checkpointer, store=store, name="bdog")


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
