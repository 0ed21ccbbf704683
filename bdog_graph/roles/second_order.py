"""A debate between two candidates is judged twice, so that their order cancels out."""

from __future__ import annotations

from bdog_graph.engine.answering import support_for
from bdog_graph.engine.step import Step
from bdog_graph.evidence.confidence import Signals
from bdog_graph.evidence.rating import rated
from bdog_graph.question.answered import ROOT
from bdog_graph.question.field_answer import states
from bdog_graph.roles.asking.pooling import pooled, reading_of
from bdog_graph.roles.asking.shortlist import between
from bdog_graph.roles.docket import docket_of
from bdog_graph.roles.judging import judge
from bdog_graph.roles.stop_rule import dissent
from bdog_graph.state import State, Update, Verdict, changes, required


def is_second_order_due(state: State) -> bool:
    has_ruled = state.open_candidates and state.rounds_finished and state.verdict
    return bool(has_ruled) and state.last_round.lead is None


async def judge_in_second_order(step: Step) -> Update:
    """The moderator is shown the same case with the candidates swapped, and none of its rulings.

    The first answer stands unless the challenger then leads by more than the `margin`.
    """
    state, question = step.state, step.question
    ruled, first = required(state.verdict), required(state.first_answer)
    standing, challenger = state.open_candidates
    swapped, again = between(question, [challenger, standing]), ruled
    if swapped.answers:
        name = f"moderator swapped, round {state.rounds_finished}"
        _, again = await judge(step, name, docket_of(state, -1), swapped)
    debated = pooled([reading_of(ruled), reading_of(again)], question)
    lead = debated.get(challenger, 0) - debated.get(standing, 0)
    said = challenger if lead > step.settings.margin else standing
    # The debate divides up anew the share that the two candidates hold together. Each one's final
    # share is the mean of that and its share at the first look.
    before = {standing: 0.0, challenger: 0.0} | pooled(first.readings, question)
    together = before[standing] + before[challenger]
    shares = before | {
        standing: round((before[standing] + together * (1 - lead) / 2) / 2, 6),
        challenger: round((before[challenger] + together * (1 + lead) / 2) / 2, 6),
    }
    # Grounds that were named for the other answer are no grounds for this one.
    backing = next((each for each in (ruled, again) if each.answer == said), Verdict())
    support = support_for(said, shares, first.confidence_source)
    answer = question.answer_of(said, support).but(grounds=backing.grounds)
    *earlier, last = state.rounds
    last = last.model_copy(update={"answers": {ROOT: answer}, "lead": round(lead, 6)})
    signals = Signals()
    if first.confidence_source == "agreement":
        # Readings that differ are doubt, until a side concedes or a check bears the answer out.
        is_borne_out = any(e.check == "confirmed" and states(e, said) for e in answer.grounds)
        if is_borne_out or dissent(last, ROOT, step.settings) is None:
            signals = Signals(is_cleared=ruled.answer == again.answer == said)
        else:
            signals = Signals("The readings differed, and the debate did not settle it.")
    last.answers = {ROOT: rated(state, ROOT, answer, signals)}
    conclusion = backing.conclusion or ruled.conclusion
    step.emit("round", round=state.rounds_finished, summary=last)
    verdict = Verdict(answers=last.answers, reasoning=backing.reasoning, conclusion=conclusion)
    return changes(verdict=verdict, rounds=[*earlier, last])
