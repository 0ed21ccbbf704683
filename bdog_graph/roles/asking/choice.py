"""Which way a role's model is asked."""

from __future__ import annotations

from bdog_graph.engine.step import Step
from bdog_graph.roles.asking import in_json, short_questions
from bdog_graph.roles.asking.way import Way

_IN_JSON = Way(in_json.first_graph, in_json.turn, in_json.rulings)
_SHORT_QUESTIONS = Way(short_questions.first_graph, short_questions.turn, short_questions.rulings)
_JSON_PROMPTS = {"blueprint", "proponent", "opponent", "moderator", "edits", "graph"}


async def way_for(step: Step, role: str) -> Way:
    """A user who has rewritten the debate's prompts means them to be used, on any model."""
    replaced = (await step.prompts()).replaced
    is_rewritten = any(name in _JSON_PROMPTS or name.startswith("personas/") for name in replaced)
    is_small = (await step.profile(role)).is_very_small
    return _SHORT_QUESTIONS if is_small and not is_rewritten else _IN_JSON
