"""Choosing the strategy for a role, by its model or the user's function."""

from __future__ import annotations

from bdog_graph.engine.step import Step
from bdog_graph.roles.strategies import by_function, in_json, short_questions
from bdog_graph.roles.strategies.strategy import Strategy

_IN_JSON = Strategy(in_json.first_graph, in_json.second_reading, in_json.turn, in_json.rulings)
_SHORT_QUESTIONS = Strategy(
    short_questions.first_graph,
    short_questions.second_reading,
    short_questions.turn,
    short_questions.rulings,
)
_BY_FUNCTION = Strategy(
    in_json.first_graph, in_json.second_reading, by_function.turn, by_function.rulings
)


async def strategy_for(step: Step, role: str) -> Strategy:
    return (
        _BY_FUNCTION if getattr(step.settings, role, None) else await _strategy_of_model(step, role)
    )


async def second_reading_strategy(step: Step) -> Strategy:
    """That is by the opponent's model, even if a function has the opponent's seat."""
    is_short = (await step.profile("opponent")).is_very_small
    return _SHORT_QUESTIONS if is_short else _IN_JSON


async def _strategy_of_model(step: Step, role: str) -> Strategy:
    # A user who has rewritten the debate's prompts means them to be used, on any model.
    is_rewritten = (await step.prompts()).rewrites_the_debate
    is_short = (await step.profile(role)).is_very_small and not is_rewritten
    step.protocols.add("short_questions" if is_short else "edits")
    return _SHORT_QUESTIONS if is_short else _IN_JSON
