"""After a round: whether the debate has overturned the first answer."""

from __future__ import annotations

from bdog_graph.debate.moderator import judge_graph
from bdog_graph.engine.state import Update, required
from bdog_graph.engine.step import Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.methods.adaptive.pooling import pooled, reading_of
from bdog_graph.methods.adaptive.shortlist import between
from bdog_graph.methods.adaptive.state import candidates_of


async def settle(step: Step) -> Update:
    """The moderator answers again with the candidates swapped, so that their order cancels out."""
    state = step.state
    ruled, first = required(state.verdict), required(state.first_answer)
    standing, challenger = candidates_of(state)
    swapped, again = between(step.question, [challenger, standing]), ruled
    if swapped.answers:
        name = f"moderator swapped, round {state.rounds_finished}"
        again = swapped.restored(
            await judge_graph(swapped.applied_to(step), name, required(ruled.conclusion))
        )
    debated, before = pooled([reading_of(ruled), reading_of(again)]), pooled(first.readings)
    lead = debated.get(challenger, 0) - debated.get(standing, 0)
    answer = challenger if lead > step.settings.margin else standing
    # The debate divides up anew the share that the two candidates hold together. Each one's final
    # share is the mean of that and its share at the first look.
    together = before[standing] + before[challenger]
    shares = before | {
        standing: round((before[standing] + together * (1 - lead) / 2) / 2, 6),
        challenger: round((before[challenger] + together * (1 + lead) / 2) / 2, 6),
    }
    verdict = Verdict.of(
        step.question,
        answer,
        shares=shares,
        source=first.confidence_source,
        reasoning=ruled.reasoning if ruled.answer == answer else "",
        conclusion=ruled.conclusion,
    )
    *earlier, last = state.rounds
    last = last.model_copy(update={"answer": answer, "lead": round(lead, 6)})
    step.emit("round", round=state.rounds_finished, summary=last)
    return {"verdict": verdict, "rounds": [*earlier, last]}
