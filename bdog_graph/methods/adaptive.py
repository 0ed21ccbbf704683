"""The node `second_reading`, and `adaptive`, which then debates only what is not sure."""

from dataclasses import replace

from bdog_graph.base.answers import ROOT, Answers, Support, starts_in
from bdog_graph.base.result import FirstAnswer
from bdog_graph.base.settings import has_a_function
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.seams import Case, Rulings, Strategy
from bdog_graph.debate.state import CLEAR, Update, Verdict, required
from bdog_graph.debate.verdict import assess, grounded
from bdog_graph.extraction.disputed_rows import tables_read, with_disputed_rows
from bdog_graph.extraction.joining import joined_answers
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.methods.small_model.strategy import ShortQuestions
from bdog_graph.methods.state import MethodState, Runtime, changes
from bdog_graph.verification.second_reading import is_by_precedent
from bdog_graph.verification.witnessed_edits import SecondReading, WitnessedEdits


async def second_reading(state: MethodState, runtime: Runtime) -> Update:
    """The opponent's model answers from the pictures alone, with no graph and no answer."""
    if not state.has_witnesses:
        return changes()
    closed = state.closed_fields
    if len(closed) == len(state.question.fields) and any(map(is_by_precedent, closed.values())):
        verdict = assess(runtime.seams, state, {}, graph=state.blueprint)
        is_sure = not any(each.doubt for each in verdict.answers.values())
        return changes(
            verdict=verdict, stop_reason="confident" if is_sure else None, closed_fields={}
        )

    reading = await _read_again(state, runtime)
    if reading.is_postponed:
        return reading.update
    if reading.answers and not state.answered_second:
        runtime.emit("second_reading", answers=reading.answers)
    update = reading.update | changes(answered_second=reading.answers)
    if reading.explanation:
        update |= changes(explained_second=one_line(reading.explanation)[:MAX_TEXT_LENGTH])
    if state.parts:
        update |= changes(parts=CLEAR, unread_parts=[])
    state = state.after(update)
    if state.settings.method == "adaptive":
        update |= _with_the_sure_ones(state, runtime, reading)
    if tables_read(state) and "verdict" not in update and not state.has_rows_by_code:
        update |= with_disputed_rows(state, _assessed(state, runtime, state.answered_first).answers)
    return update


async def _read_again(state: MethodState, runtime: Runtime) -> SecondReading:
    if state.parts:
        parts = sorted(state.parts, key=lambda each: each.pages)
        return SecondReading(joined_answers(state.question, parts))
    if state.answered_second or not runtime.question.fields:
        return SecondReading(state.answered_second)
    runtime = runtime.on_pages(state.pages_with_facts or None)
    # It is the opponent's model that reads, even if a function has the opponent's seat.
    if (await runtime.models.profile("opponent")).is_very_small:
        return await ShortQuestions().read_again(runtime)
    return await WitnessedEdits().read_again(runtime)


def _assessed(state: MethodState, runtime: Runtime, first: Answers) -> Verdict:
    graph = required(state.blueprint)
    first = {path: each for path, each in first.items() if path in runtime.question.fields}
    return assess(runtime.seams, state, grounded(state.question, first, graph), graph=graph)


def _with_the_sure_ones(state: MethodState, runtime: Runtime, reading: SecondReading) -> Update:
    """A verdict if nothing is left to debate. Otherwise the fields that are sure are closed."""
    settings, update = runtime.settings, changes()
    first = state.answered_first | reading.favoured
    if not (first or settings.debate):  # a ready-made graph comes with no answer
        first, state = reading.answers, state.after(changes(answered_second={}))
    verdict = _assessed(state, runtime, first)
    answers = verdict.answers
    if ROOT in answers and reading.readings:
        update = changes(first_answer=FirstAnswer.of(answers[ROOT], reading.readings))
        runtime.emit("first_answer", first_answer=update["first_answer"])
    if settings.debate and has_a_function(settings):
        return update  # a user's function may know what no reading does, so it always has its turn
    sure = {p: e for p, e in answers.items() if (e.confidence or 0) >= settings.debate_below}
    closed = state.closed_fields | sure
    # No debate can make one answer of several documents.
    is_in_vain = not settings.debate or any(map(starts_in, answers.values()))
    if len(answers if is_in_vain else closed) < len(state.question.fields):
        return update | changes(closed_fields=closed)
    verdict.reasoning = reading.explanation if sure.get(ROOT) else ""
    return update | changes(verdict=verdict, stop_reason="confident" if sure == answers else None)


class WithMargin(Strategy):
    """`adaptive`'s moderator. Another answer must lead the first by `margin` to overturn it."""

    def __init__(self, moderator: Strategy) -> None:
        self._moderator = moderator

    async def rule(self, runtime: Runtime, case: Case) -> Rulings:
        rulings, state = await self._moderator.rule(runtime, case), runtime.state
        if state.first_answer is None or state.negative is None or state.is_steered:
            return rulings
        first, question = state.first_answer.answer, state.question
        answer, odds = rulings.verdict.answers[ROOT], rulings.verdict.probabilities
        if question.agree(ROOT, answer, question.answer_of(first)):
            return rulings
        lead = round(odds[answer.said] - odds[first], 6) if odds else 1
        if state.settings.margin and lead <= state.settings.margin:
            kept = question.answer_of(first, Support.of(first, odds) if odds else None)
            rulings = Rulings(rulings.keeps, Verdict(answers={ROOT: kept}))
        return replace(rulings, recorded={"lead": lead})
