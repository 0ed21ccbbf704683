"""The graph's input and output."""

from typing import Annotated

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from pydantic import Field
from typing_extensions import TypedDict

from bdog_graph.base.result import Json, Result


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
    answers: Annotated[
        Json, Field(description="Ready-made answers, only to be reviewed."), EphemeralValue
    ]
    expect: Annotated[
        Json | str, Field(description="An answer key, which no model sees."), EphemeralValue
    ]
    file_names: Annotated[
        list[str], Field(description="Of the pictures, for finding the debate."), EphemeralValue
    ]
    batch: Annotated[str, Field(description="The batch to list it under."), EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class Output(TypedDict):
    """The Result, and a readable reply if the question came as a message."""

    result: Result | None
    messages: Annotated[list[AnyMessage], add_messages]
