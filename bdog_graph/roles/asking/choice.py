"""Which way a role's model is asked."""

from __future__ import annotations

from bdog_graph.engine.step import Step
from bdog_graph.roles.asking import by_function, in_json, short_questions
from bdog_graph.roles.asking.way import Way

_IN_JSON = Way(in_json.first_graph, in_json.second_reading, in_json.turn, in_json.rulings)
_SHORT_QUESTIONS = Way(
    short_questions.first_graph,
    short_questions.second_reading,
    short_questions.turn,
    short_questions.rulings,
)
_BY_FUNCTION = Way(
    in_json.first_graph, in_json.second_reading, by_function.turn, by_function.rulings
)


async def way_for(step: Step, role: str) -> Way:
    return _BY_FUNCTION if getattr(step.settings, role, None) else await _way_of_model(step, role)


async def way_for_the_second_reading(step: Step) -> Way:
    """That is by the opponent's model, even if a function has the opponent's seat."""
    is_short = (await step.profile("opponent")).is_very_small
    return _SHORT_QUESTIONS if is_short else _IN_JSON


async def _way_of_model(step: Step, role: str) -> Way:
    # A user who has rewritten the debate's prompts means them to be used, on any model.
    is_rewritten = (await step.prompts()).rewrites_the_debate
    is_short = (await step.profile(role)).is_very_small and not is_rewritten
    step.protocols.add("short_questions" if is_short else "edits")
    return _SHORT_QUESTIONS if is_short else _IN_JSON
