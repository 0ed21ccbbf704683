"""`vote`: self-consistency. Of several sampled chains of thought, the commonest answer wins."""

from __future__ import annotations

from collections import Counter

from bdog_graph.debate.routing import Next, in_parallel
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import Step, settings_of
from bdog_graph.debate.wiring import Wiring
from bdog_graph.methods.prose import close_round, reasoned_answer, say, turns_so_far
from bdog_graph.question.answers import plain_words


async def open_vote(step: Step) -> Json:
    return {}


def to_samples(state: State) -> Next:
    return in_parallel("sample", settings_of(state).samples, state)


async def sample(step: Step) -> Json:
    name = f"sample {step.seat + 1}"
    verdict = await reasoned_answer(step, name, "cot", sample=step.seat)
    return say(step, "sample", verdict["reasoning"], author=name, answer=verdict["answer"])


async def tally(step: Step) -> Json:
    """A tie goes to the answer that was drawn first. The confidence is its share of the votes."""
    samples = turns_so_far(step)
    votes = [plain_words(turn.answer or "") for turn in samples]
    ((winner, count),) = Counter(votes).most_common(1)
    first = samples[votes.index(winner)]
    verdict = {
        "answer": first.answer,
        "answer_text": step.question.text_of(first.answer or ""),
        "confidence": count / len(votes),
        "confidence_source": "agreement",
        "reasoning": first.text,
    }
    return close_round(step, verdict, agreed=count == len(votes))


def wire(graph: Wiring) -> str:
    graph.nodes(open_vote, sample, tally)
    graph.branch("open_vote", to_samples, ["sample"])
    graph.edge("sample", "tally")
    graph.answers(tally)
    return "open_vote"
