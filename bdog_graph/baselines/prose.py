"""What the methods without a graph share. Their steps are recorded as turns with text."""

from __future__ import annotations

from bdog_graph.engine.step import Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.result import Round, Turn
from bdog_graph.state import Update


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
        turn.text, turn.answer, turn.fields = said.reasoning, said.answer, said.fields
    step.emit("turn", round=step.round, turn=turn)
    return {"turns": [turn]}


def close_round(step: Step, verdict: Verdict, *, agreed: bool = False) -> Update:
    finished = Round(
        turns=step.state.turns, answer=verdict.answer, reasoning=verdict.reasoning, agreed=agreed
    )
    return {"rounds": [*step.state.rounds, finished], "turns": None, "verdict": verdict}


async def do_nothing(step: Step) -> Update:
    """For a node that only marks where parallel nodes start from, or meet."""
    return {}
