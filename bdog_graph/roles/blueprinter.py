"""Step 1: one call draws the first graph, unless the caller gave a ready-made one."""

from __future__ import annotations

from bdog_graph.blueprint.edits import Rejected, apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.engine.step import Step
from bdog_graph.evidence.fact_checks import checked_afresh, with_checks, with_formulas_checked
from bdog_graph.evidence.tool_nodes import parts_of
from bdog_graph.roles.joining import joined_answers, joined_graph, pages_with_facts
from bdog_graph.roles.strategies.selection import strategy_for
from bdog_graph.state import CLEAR, State, Update, changes


async def draw_blueprint(step: Step) -> Update:
    state, update = step.state, changes()
    if state.parts:
        graph, rejected, update = _of_its_parts(state)
        update |= changes(suggestions=await step.suggestions())
    elif state.blueprint is None:
        proposal = await (await strategy_for(step, "blueprint")).first_graph(step)
        size = step.settings.max_entities
        drawn = apply_edits(
            Blueprint(), proposal.edits, author="blueprint", round=0, max_entities=size
        )
        graph, rejected = with_checks(state, drawn).graph, proposal.malformed + drawn.rejected
        update = proposal.update | changes(answered_first=state.answered_first or proposal.answers)
    else:
        graph, rejected = checked_afresh(state, state.blueprint), state.blueprint_rejected
    step.emit("blueprint", graph=graph, rejected=rejected)
    return update | changes(blueprint=graph, blueprint_rejected=rejected)


def _of_its_parts(state: State) -> tuple[Blueprint, list[Rejected], Update]:
    """The second reading takes the pages with facts, or all if it must show what is not there."""
    parts, question = sorted(state.parts, key=lambda each: each.pages), state.question
    base = checked_afresh(state, state.blueprint or Blueprint())
    graph, rejected = joined_graph(question, base, parts, state.settings.max_entities)
    pages = [page for part in parts for page in pages_with_facts(part)]
    answers, every = joined_answers(question, parts), range(len(question.images))
    needs_all = not pages or any(e.type == "table" or not e.text for e in answers.values())
    again = parts_of(question, every if needs_all else pages) if state.has_witnesses else []
    update = changes(answered_first=answers, pages_with_facts=pages, parts=CLEAR)
    update |= changes(unread_parts=again if again[1:] else [])
    return with_formulas_checked(state, graph), [*state.blueprint_rejected, *rejected], update
