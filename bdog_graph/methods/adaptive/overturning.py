"""After a round: whether the debate has overturned the first answer."""

from __future__ import annotations

from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.moderator import rule
from bdog_graph.debate.shortlist import between
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.methods.adaptive.pooling import pooled
from bdog_graph.result import FirstAnswer, Reading


async def settle(step: Step) -> Json:
    """The moderator answers again with the candidates swapped, so that their order cancels out."""
    ruled, candidates = step.state["verdict"] or {}, step.state["candidates"] or []
    graph = Blueprint.model_validate(ruled["conclusion"])
    swapped, again = between(step.question, candidates[::-1]), ruled
    if swapped.answers:
        name = f"moderator swapped, round {step.round - 1}"
        _, again = await rule(step, name, graph, [], swapped)
    debated = pooled([Reading(kind="letters", **verdict) for verdict in (ruled, again)])
    first = FirstAnswer.model_validate(step.state["first_answer"])
    before = pooled(first.readings)
    standing, challenger = candidates
    lead = debated.get(challenger, 0) - debated.get(standing, 0)
    answer = challenger if lead > step.settings.margin else standing
    # The debate's word counts as much as the first look's, for the share that these two hold.
    share = before[standing] + before[challenger]
    odds = before | {
        standing: round((before[standing] + share * (1 - lead) / 2) / 2, 6),
        challenger: round((before[challenger] + share * (1 + lead) / 2) / 2, 6),
    }
    verdict = {
        "answer": answer,
        "answer_text": step.question.text_of(answer),
        "confidence": odds[answer],
        "confidence_source": first.confidence_source,
        "probabilities": first.probabilities and dict(sorted(odds.items())),
        "reasoning": ruled["reasoning"] if ruled["answer"] == answer else "",
        "conclusion": ruled["conclusion"],
    }
    *earlier, last = step.state["rounds"]
    settled = {**last, "answer": answer, "lead": round(lead, 6)}
    step.emit("round", round=step.round - 1, summary=settled)
    return {"verdict": verdict, "rounds": [*earlier, settled]}
