"""After a round: whether the debate has overturned the first answer."""

from __future__ import annotations

from bdog_graph.adaptive.doubt import CLEARED, is_cleared
from bdog_graph.adaptive.state import candidates_of
from bdog_graph.engine.step import Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.question.field_answer import IN_DOUBT
from bdog_graph.roles.asking.pooling import pooled, reading_of
from bdog_graph.roles.asking.shortlist import between
from bdog_graph.roles.docket import docket_of
from bdog_graph.roles.moderator import judge
from bdog_graph.state import Update, required


async def settle(step: Step) -> Update:
    """The moderator judges the round again, with the candidates swapped so that their order cancels
    out. It is shown the same case, and nothing of its first rulings."""
    state = step.state
    ruled, first = required(state.verdict), required(state.first_answer)
    standing, challenger = candidates_of(state)
    swapped, again = between(step.question, [challenger, standing]), ruled
    if swapped.answers:
        name, docket = f"moderator swapped, round {state.rounds_finished}", docket_of(state, -1)
        again = swapped.restored((await judge(swapped.applied_to(step), name, docket)).verdict)
    debated = pooled([reading_of(ruled), reading_of(again)], step.question)
    # In format 2, a challenger could come from the print and have no share among the readings.
    before = {standing: 0.0, challenger: 0.0} | pooled(first.readings, step.question)
    lead = debated.get(challenger, 0) - debated.get(standing, 0)
    answer = challenger if lead > step.settings.margin else standing
    # The debate divides up anew the share that the two candidates hold together. Each one's final
    # share is the mean of that and its share at the first look.
    together = before[standing] + before[challenger]
    shares = before | {
        standing: round((before[standing] + together * (1 - lead) / 2) / 2, 6),
        challenger: round((before[challenger] + together * (1 + lead) / 2) / 2, 6),
    }
    # Grounds that were named for the other answer are no grounds for this one.
    backing = next((each for each in (ruled, again) if each.answer == answer), None)
    *earlier, last = state.rounds
    grounds = backing.grounds if backing else []
    last = last.model_copy(update={"answer": answer, "lead": round(lead, 6), "grounds": grounds})
    is_contradicted = any(ground.check == "contradicted" for ground in grounds)
    is_by_agreement = first.confidence_source == "agreement"
    if is_contradicted or (is_by_agreement and not is_cleared(last)):
        shares[answer] = min(shares[answer], IN_DOUBT)
    elif is_by_agreement and ruled.answer == again.answer == answer:
        shares[answer] = max(shares[answer], CLEARED)
    verdict = Verdict.of(
        step.question,
        answer,
        shares=shares,
        source=first.confidence_source,
        reasoning=backing.reasoning if backing else "",
        conclusion=(backing or ruled).conclusion,
        grounds=grounds,
    )
    step.emit("round", round=state.rounds_finished, summary=last)
    return {"verdict": verdict, "rounds": [*earlier, last]}
