"""The graph's input and output, and the channels that LangGraph keeps between them."""

from collections.abc import Iterable
from typing import Annotated, Any, cast, get_type_hints

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from pydantic import Field
from typing_extensions import TypedDict

from bdog_graph.engine.flow import Flow
from bdog_graph.result import Result
from bdog_graph.state import Json, State


class Input(TypedDict, total=False):
    """A question with its parts, or chat messages."""

    # These last for one step, so a second question on a thread inherits nothing.
    question: Annotated[str, Field(description="What is asked."), EphemeralValue]
    images: Annotated[list[str], Field(description="Pictures, as data URLs."), EphemeralValue]
    image: Annotated[str, Field(description="One picture, in place of images."), EphemeralValue]
    choices: Annotated[
        list[str], Field(description="The options; none for free text."), EphemeralValue
    ]
    context: Annotated[str, Field(description="Background to the question."), EphemeralValue]
    form: Annotated[
        Json | str, Field(description="Typed questions by name, in place of one."), EphemeralValue
    ]
    start_from: Annotated[Json, Field(description="A ready-made blueprint."), EphemeralValue]
    file_names: Annotated[
        list[str], Field(description="Of the pictures, for finding the debate."), EphemeralValue
    ]
    batch: Annotated[str, Field(description="The batch to list it under."), EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class Output(TypedDict):
    """The Result, and a readable reply if the question came as a message."""

    result: Result | None
    messages: Annotated[list[AnyMessage], add_messages]


def state_schema(flows: Iterable[Flow]) -> Any:
    """The input's keys, those of the `State`, and any that a method keeps for itself."""
    keys: dict[str, Any] = {}
    for part in (Input, State, *(flow.own_state for flow in flows if flow.own_state)):
        keys |= get_type_hints(part, include_extras=True)
    return cast("Any", TypedDict)("State", keys, total=False)
