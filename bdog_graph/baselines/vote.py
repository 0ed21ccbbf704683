"""`vote`: self-consistency. Of several sampled chains of thought, the commonest answer wins."""

from __future__ import annotations

from collections import Counter

from bdog_graph.baselines.cot import THINK_THEN_ANSWER
from bdog_graph.baselines.prose import close_round, do_nothing, say
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.flow import Flow
from bdog_graph.engine.step import Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.values import meaning_of, plainest
from bdog_graph.state import Update, required


async def sample(step: Step) -> Update:
    name = f"sample {step.seat + 1}"
    verdict = await ask_for_verdict(step, name, "answerer", THINK_THEN_ANSWER, sample=step.seat)
    return say(step, "sample", verdict, author=name)


async def tally(step: Step) -> Update:
    """A tie goes to the answer that was drawn first. The confidence is its share of the votes."""
    samples = step.state.turns
    if form := step.question.form:
        fields = {name: _commonest([required(s.fields)[name] for s in samples]) for name in form}
        return close_round(
            step, Verdict.of_form(fields), agreed=len({s.answer for s in samples}) == 1
        )
    votes = [
        meaning_of(turn.answer or "") if not step.question.choices else turn.answer
        for turn in samples
    ]
    ((winner, count),) = Counter(votes).most_common(1)
    winners = [turn for turn, vote in zip(samples, votes, strict=True) if vote == winner]
    first = winners[0]
    answer, share = plainest(required(turn.answer) for turn in winners), count / len(votes)
    verdict = Verdict.of(
        step.question, answer, shares={answer: share}, source="agreement", reasoning=first.text
    )
    return close_round(step, verdict, agreed=count == len(votes))


def _commonest(answers: list[FieldAnswer]) -> FieldAnswer:
    meanings = [each.meaning for each in answers]
    ((winner, count),) = Counter(meanings).most_common(1)
    return answers[meanings.index(winner)].at_most(count / len(answers))


def vote_flow() -> Flow:
    flow = Flow()
    flow.add_sequence({"open_vote": do_nothing, "sample": sample, "tally": tally})
    flow.seats["sample"] = lambda state: range(state.settings.samples)
    return flow
