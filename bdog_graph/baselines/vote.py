"""`vote`: self-consistency. Of several sampled chains of thought, the commonest answer wins."""

from __future__ import annotations

from langgraph.graph import END, START
from langgraph.types import Send

from bdog_graph.base.answers import FieldAnswer, Support
from bdog_graph.base.values.plain import plainest
from bdog_graph.baselines.cot import THINK_THEN_ANSWER
from bdog_graph.baselines.prose import close_round, say
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.nodes import Graph, Router, in_parallel, small_graph
from bdog_graph.engine.step import Step
from bdog_graph.state import State, Update, Verdict


async def sample(step: Step) -> Update:
    name = f"sample {step.seat + 1}"
    verdict = await ask_for_verdict(step, name, "answerer", THINK_THEN_ANSWER, sample=step.seat)
    return say(step, "sample", verdict, author=name)


async def tally(step: Step) -> Update:
    """A tie goes to the answer that was drawn first. Its support is its share of the votes."""
    samples = step.state.turns
    answers = {p: _commonest([turn.answers[p] for turn in samples]) for p in step.question.fields}
    winners = [t for t in samples if all(t.answers[p].is_same_as(e) for p, e in answers.items())]
    verdict = Verdict(answers=answers, reasoning=winners[0].text if winners else "")
    return close_round(step, verdict, agreed=len(winners) == len(samples))


def _commonest(answers: list[FieldAnswer]) -> FieldAnswer:
    winners = max(([e for e in answers if e.is_same_as(each)] for each in answers), key=len)
    by_words = {each.said: each for each in reversed(winners)}
    support = Support(source="agreement", share=len(winners) / len(answers))
    return by_words[plainest(each.said for each in winners)].but(support=support)


def draw_samples(state: State) -> str | list[Send]:
    seats = state.yet_to_speak("sample", state.settings.samples)
    return in_parallel("sample", state, seats) if seats else "tally"


def vote_graph() -> Graph:
    graph = small_graph(sample=sample, tally=tally)
    graph.add_conditional_edges(START, Router(draw_samples), ["sample", "tally"])
    graph.add_edge("sample", "tally")
    graph.add_edge("tally", END)
    return graph
