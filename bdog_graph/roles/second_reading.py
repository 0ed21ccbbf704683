"""The opponent's model answers from the pictures alone: with no graph, answer or tool's text.

A model that is shown its own graph agrees with it. This reading is the opponent's case where it
differs, and a witness where it agrees. `adaptive` debates only the answers that are then not sure.
"""

from __future__ import annotations

from bdog_graph.base.answers import ROOT, starts_in
from bdog_graph.base.result import FirstAnswer
from bdog_graph.base.settings import has_a_function
from bdog_graph.engine.step import Step
from bdog_graph.evidence.by_precedent import is_by_precedent
from bdog_graph.evidence.disputed_rows import tables_read, with_disputed_rows
from bdog_graph.evidence.grounding import grounded
from bdog_graph.evidence.rating import rated
from bdog_graph.roles.joining import joined_answers
from bdog_graph.roles.strategies.selection import second_reading_strategy
from bdog_graph.roles.strategies.strategy import SecondReading
from bdog_graph.state import CLEAR, State, Update, Verdict, as_stored, changes, merged, required


async def second_reading(step: Step) -> Update:
    state = step.state
    if not state.has_witnesses:
        return changes()
    closed = state.closed_fields
    if len(closed) == len(state.question.fields) and any(map(is_by_precedent, closed.values())):
        answers = rated(state, {})
        is_sure = not any(each.doubt for each in answers.values())
        verdict = Verdict(answers=answers, conclusion=state.blueprint)
        return changes(
            verdict=verdict, stop_reason="confident" if is_sure else None, closed_fields={}
        )
    read = SecondReading(state.answered_second)
    if state.parts:
        read = SecondReading(
            joined_answers(state.question, sorted(state.parts, key=lambda e: e.pages))
        )
    elif step.question.fields and not read.answers:
        strategy = await second_reading_strategy(step)
        read = await strategy.second_reading(step.on_pages(state.pages_with_facts or None))
    if read.answers and not state.answered_second:
        step.emit("second_reading", answers=read.answers)
    update = read.update | changes(answered_second=read.answers)
    update |= changes(parts=CLEAR, unread_parts=[]) if state.parts else {}
    state = State(merged(state.values, [as_stored(update)]))
    if step.settings.method == "adaptive":
        update |= _with_the_sure_ones(step, state, read)
    if tables_read(state) and "verdict" not in update and "short_questions" not in state.protocols:
        first = {p: e for p, e in state.answered_first.items() if p in step.question.fields}
        first = grounded(state.question, first, required(state.blueprint), {})
        update |= with_disputed_rows(state, rated(state, first))
    return update


def _with_the_sure_ones(step: Step, state: State, read: SecondReading) -> Update:
    """A verdict if nothing is left to debate. Otherwise the fields that are sure are closed."""
    settings, graph, update = step.settings, required(state.blueprint), changes()
    first = state.answered_first | read.favoured
    if not (first or settings.debate):  # a ready-made graph comes with no answer
        first = read.answers
        state.answered_second = {}
    first = {path: each for path, each in first.items() if path in step.question.fields}
    answers = rated(state, grounded(state.question, first, graph, {}))
    if ROOT in answers and read.readings:
        update = changes(first_answer=FirstAnswer.of(answers[ROOT], read.readings))
        step.emit("first_answer", first_answer=update["first_answer"])
    if settings.debate and has_a_function(settings):
        return update  # a user's function may know what no reading does, so it always has its turn
    sure = {p: e for p, e in answers.items() if (e.confidence or 0) >= settings.debate_below}
    closed = state.closed_fields | sure
    # No debate can make one answer of several documents.
    is_in_vain = not settings.debate or any(map(starts_in, answers.values()))
    if len(answers if is_in_vain else closed) < len(state.question.fields):
        return update | changes(closed_fields=closed)
    verdict = Verdict(
        answers=answers, reasoning=read.explanation if sure.get(ROOT) else "", conclusion=graph
    )
    return update | changes(verdict=verdict, stop_reason="confident" if sure == answers else None)
