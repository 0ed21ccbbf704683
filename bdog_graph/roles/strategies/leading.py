"""The fields that a precedent answers in a very small model's place. They are not debated."""

import copy

from bdog_graph.base.answers import Answers
from bdog_graph.evidence.by_precedent import is_sure, led_answer, may_lead
from bdog_graph.evidence.rating import rated
from bdog_graph.state import State


def sure_by_precedent(state: State) -> Answers:
    """Those that no check doubts either."""
    paths = [path for path, each in state.suggestions.items() if is_sure(each) and may_lead(state)]
    led = {path: answer for path in paths if (answer := led_answer(state, path, None))}
    return {
        path: led[path] for path, e in closed_by_precedent(state, led, {}).items() if not e.doubt
    }


def likely_by_precedent(state: State, first_answers: Answers) -> Answers:
    """Of those that the model has answered once."""
    found = {path: led_answer(state, path, each) for path, each in first_answers.items()}
    return {path: each for path, each in found.items() if each and may_lead(state)}


def closed_by_precedent(state: State, led: Answers, first_answers: Answers) -> Answers:
    if not led:
        return {}
    state = copy.copy(state)
    state.answered_first = first_answers
    return rated(state, led)
