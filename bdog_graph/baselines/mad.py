"""`mad`: the same roles debating in prose. Only the moderator's summary reaches the next round."""

from __future__ import annotations

from functools import partial
from typing import Literal

from langgraph.graph import START

from bdog_graph.baselines.prose import close_round, do_nothing, say
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.flow import Flow
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.question.values import meaning_of
from bdog_graph.result import author_of
from bdog_graph.roles.asking.in_json import persona_of
from bdog_graph.roles.graph import debaters_of_a_side, stop_reason
from bdog_graph.state import State, Update


def mad_flow() -> Flow:
    flow = Flow()
    flow.add_node("open_round", do_nothing)
    flow.add_node("prose_proponent", partial(_argue, "proponent"), seats=debaters_of_a_side)
    flow.add_node("open_rebuttal", do_nothing)
    flow.add_node("prose_opponent", partial(_argue, "opponent"), seats=debaters_of_a_side)
    flow.add_node("prose_moderator", prose_moderator)

    flow.add_edge(START, "open_round")
    flow.add_edge("open_round", "prose_proponent")
    flow.add_edge("prose_proponent", "open_rebuttal")
    flow.add_edge("open_rebuttal", "prose_opponent")
    flow.add_edge("prose_opponent", "prose_moderator")
    flow.add_conditional_edges("prose_moderator", after_moderator)
    return flow


def after_moderator(state: State) -> Literal["finish", "open_round"]:
    return "finish" if state.stop_reason else "open_round"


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
    agreed = len({meaning_of(turn.answer or "") for turn in arguments}) == 1
    update = close_round(step, verdict, agreed=agreed)
    step.emit("round", round=step.round, summary=update["rounds"][-1])
    return {**update, "stop_reason": stop_reason(step, agreed=agreed)}
