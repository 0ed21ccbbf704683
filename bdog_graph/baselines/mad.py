"""`mad`: the same roles debating in prose. Only the moderator's summary reaches the next round."""

from __future__ import annotations

from functools import partial

from langgraph.graph import END, START
from langgraph.types import Send

from bdog_graph.base.result import author_of
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.baselines.prose import close_round, say, wait_for_all
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.nodes import Graph, Router, in_parallel, small_graph
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.roles.stop_rule import stop_reason
from bdog_graph.roles.strategies.in_json import persona_of
from bdog_graph.state import State, Update, changes


def mad_graph() -> Graph:
    graph = small_graph(
        prose_proponent=partial(_argue, "proponent"),
        prose_opponent=partial(_argue, "opponent"),
        wait_for_all=wait_for_all,
        prose_moderator=prose_moderator,
    )
    speakers = ["prose_proponent", "prose_opponent", "prose_moderator"]
    graph.add_conditional_edges(START, Router(next_speaker), speakers)
    graph.add_edge("prose_proponent", "wait_for_all")
    graph.add_edge("prose_opponent", "wait_for_all")
    graph.add_conditional_edges("wait_for_all", Router(next_speaker), speakers)
    graph.add_conditional_edges("prose_moderator", Router(next_speaker), ["prose_proponent", END])
    return graph


def next_speaker(state: State) -> str | list[Send]:
    if state.stop_reason:
        return END
    for role in ("proponent", "opponent"):
        if seats := state.yet_to_speak(role, state.settings.debaters):
            return in_parallel(f"prose_{role}", state, seats)
    return "prose_moderator"


async def _argue(role: str, step: Step) -> Update:
    author = author_of(role, step.seat)
    persona, sample = persona_of(step.seat)
    if step.settings.hide_options:
        step = step.reframed(step.question.model_copy(update={"choices": []}))
    summary, arguments = step.state.last_round.reasoning, step.state.turns
    prompt = Prompt(f"mad_{role}", {"persona": persona, "summary": summary, "arguments": arguments})
    said = await ask_for_verdict(step, f"{author}, round {step.round}", role, prompt, sample=sample)
    return say(step, role, said, author=author)


async def prose_moderator(step: Step) -> Update:
    arguments = step.state.turns
    prompt = Prompt("mad_moderator", {"arguments": arguments})
    verdict = await ask_for_verdict(step, f"moderator, round {step.round}", "moderator", prompt)
    agreed = all(same_answer(arguments[0].answer or "", turn.answer or "") for turn in arguments)
    update = close_round(step, verdict, agreed=agreed)
    step.emit("round", round=step.round, summary=update["rounds"][-1])
    return update | changes(stop_reason=stop_reason(step, agreed=agreed))
