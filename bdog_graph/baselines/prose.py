"""What the methods without a graph share. Their steps are recorded as turns with text."""

from __future__ import annotations

from itertools import pairwise

from langgraph.graph import END, START

from bdog_graph.base.result import Round, Turn
from bdog_graph.engine.nodes import Graph, Router, small_graph
from bdog_graph.engine.step import Step, Work
from bdog_graph.evidence.dissent import dissent
from bdog_graph.evidence.rating import rated
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.state import CLEAR, State, Update, Verdict, changes


def read_text(reply: Reply, field: str) -> str:
    said = reply.json(field)[field]
    if not (isinstance(said, str) and said.strip()):
        raise UnreadableError(f"its {field} was not text")
    return said.strip()


def say(step: Step, role: str, said: str | Verdict, *, author: str | None = None) -> Update:
    turn = Turn(role=role, author=author or role)
    if isinstance(said, str):
        turn.text = said
    else:
        turn.text, turn.answers = said.reasoning, said.answers
    step.emit("turn", round=step.round, turn=turn)
    return changes(turns=[turn])


def conclude(step: Step, verdict: Verdict, debate: Round | None = None) -> Update:
    """`debate` holds the turns of debaters, whose other answers are objections."""
    objections = {p: dissent(debate, p, step.state) for p in verdict.answers} if debate else {}
    return changes(verdict=verdict.with_answers(rated(step.state, verdict.answers, objections)))


def close_round(step: Step, verdict: Verdict, *, agreed: bool = False) -> Update:
    turns, reasoning = step.state.turns, verdict.reasoning
    finished = Round(turns=turns, answers=verdict.answers, reasoning=reasoning, agreed=agreed)
    debate = finished if step.settings.method == "mad" else None
    rounds = [*step.state.rounds, finished]
    return conclude(step, verdict, debate) | changes(rounds=rounds, turns=CLEAR)


def one_after_another(**steps: Work) -> Graph:
    """Each step but the last adds one turn, so the turns so far tell which step is next."""
    graph, names = small_graph(**steps), list(steps)

    def next_step(state: State) -> str:
        return names[len(state.turns)]

    graph.add_conditional_edges(START, Router(next_step), names)
    for name, following in pairwise([*names, END]):
        graph.add_edge(name, following)
    return graph


async def wait_for_all(step: Step) -> Update:
    """A node that only marks where parallel ones meet."""
    return changes()
