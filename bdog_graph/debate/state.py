"""What flows through the graph. It is JSON only, and its keys are part of the stored format."""

from typing import Annotated, Any, NotRequired

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from pydantic import Field, GetPydanticSchema
from typing_extensions import TypedDict

from bdog_graph.result import Result

Json = dict[str, Any]
# Plain JSON in the state, with the Result's fields in the schema that a server publishes.
_ResultJson = Annotated[Json | None, GetPydanticSchema(lambda _, schema: schema(Result | None))]


def _extend_or_clear(old: list[Json], new: list[Json] | None) -> list[Json]:
    return [] if new is None else [*old, *new]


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
    start_from: Annotated[Json, Field(description="A ready-made blueprint."), EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class Output(TypedDict):
    """The Result, and a readable reply if the question came as a message."""

    result: _ResultJson
    messages: Annotated[list[AnyMessage], add_messages]


class State(Input):
    header: Json  # the fields of the Result that never change, settings among them
    by_chat: bool  # the question came as a message, so the answer goes back as one
    owner: str  # whose images these are
    inline_images: dict[str, Json]  # by hash; used only when there is no store

    blueprint: Json | None  # the graph that the next proponents read
    blueprint_rejected: list[Json]
    affirmative: Json | None
    negative: Json | None
    tied: list[list[str]]  # the items that a side's vote tied on, this round
    turns: Annotated[list[Json], _extend_or_clear]  # of the round in progress
    rounds: list[Json]

    readings: Annotated[list[Json], _extend_or_clear]  # these three belong to `adaptive`
    first_answer: NotRequired[Json | None]
    candidates: NotRequired[list[str] | None]  # the first answer and its challenger

    pending_review: Json | None
    reviews: list[Json]
    locked: list[list[str]]  # the items that a reviewer has settled

    verdict: Json | None  # the answer so far, as fields of the Result
    stop_reason: str | None
    calls: Annotated[list[Json], _extend_or_clear]
    result: _ResultJson

    seat: NotRequired[int]  # only in what is sent to one of several parallel nodes
