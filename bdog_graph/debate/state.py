"""What flows through the graph. It is JSON only, and its keys are part of the stored format."""

from typing import Annotated, Any, NotRequired

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from typing_extensions import TypedDict

Json = dict[str, Any]


def _extend_or_clear(old: list[Json], new: list[Json] | None) -> list[Json]:
    return [] if new is None else [*old, *new]


class Input(TypedDict, total=False):
    """These last for one step, so a second question on a thread inherits nothing."""

    question: Annotated[str, EphemeralValue]
    images: Annotated[list[str], EphemeralValue]
    choices: Annotated[list[str], EphemeralValue]
    context: Annotated[str, EphemeralValue]
    start_from: Annotated[Json, EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class Output(TypedDict):
    result: Json | None
    messages: Annotated[list[AnyMessage], add_messages]


class State(Input):
    header: Json  # the fields of the Result that never change, settings among them
    owner: str  # whose images these are
    inline_images: dict[str, Json]  # by hash; used only when there is no store

    blueprint: Json | None  # the graph that the next proponents read
    blueprint_rejected: list[Json]
    affirmative: Json | None
    negative: Json | None
    tied: list[list[str]]  # the items that a side's vote tied on, this round
    turns: Annotated[list[Json], _extend_or_clear]  # of the round in progress
    rounds: list[Json]

    pending_review: Json | None
    reviews: list[Json]
    locked: list[list[str]]  # the items that a reviewer has settled

    verdict: Json | None  # the answer so far, as fields of the Result
    stop_reason: str | None
    calls: Annotated[list[Json], _extend_or_clear]
    result: Json | None

    seat: NotRequired[int]  # only in what is sent to one of several parallel nodes
