"""The keys of the state that only `adaptive` reads."""

from typing import Annotated

from bdog_graph.result import Reading
from bdog_graph.state import State, Stored, Update, extend_or_clear


class AdaptiveState(Stored):
    readings: Annotated[list[Reading], extend_or_clear]
    candidates: list[str]  # the first answer and its challenger, if they are to be debated


class AdaptiveUpdate(Update, total=False):
    readings: list[Reading]
    candidates: list[str]


def readings_of(state: State) -> list[Reading]:
    return AdaptiveState(state.values).readings


def candidates_of(state: State) -> list[str]:
    """There are none once a person has added to the debate, as that may point to any answer."""
    if any(review.edits or review.guidance for review in state.reviews):
        return []
    return AdaptiveState(state.values).candidates
