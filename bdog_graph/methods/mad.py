"""`mad`: the same roles debating in prose. Only the moderator's summary reaches the next round."""

from __future__ import annotations

from bdog_graph.debate import routing
from bdog_graph.debate.answering import answer_schema, read_verdict
from bdog_graph.debate.debaters import persona_of
from bdog_graph.debate.moderator import stop_reason
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import Step, settings_of
from bdog_graph.debate.wiring import Wiring
from bdog_graph.methods.prose import close_round, reasoning, say, turns_so_far
from bdog_graph.models.schema import passage
from bdog_graph.question.answers import plain_words


async def open_round(step: Step) -> Json:
    return {}


async def open_rebuttal(step: Step) -> Json:
    return {}


async def prose_proponent(step: Step) -> Json:
    return await _argue(step, "proponent")


async def prose_opponent(step: Step) -> Json:
    return await _argue(step, "opponent")


async def _argue(step: Step, role: str) -> Json:
    author = f"{role} {step.seat + 1}"
    persona, sample = persona_of(step.seat)
    seen = (
        step.question.model_copy(update={"choices": []})
        if step.settings.hide_options
        else step.question
    )
    message = await step.message(
        f"mad_{role}",
        answers=False,
        question=seen,
        persona=persona,
        summary=step.state["rounds"][-1]["reasoning"] if step.state["rounds"] else "",
        arguments=turns_so_far(step),
    )
    rebuts = role == "opponent" and step.question.images
    schema = answer_schema(
        seen, reasoning=passage("The image also shows ") if rebuts else reasoning(step)
    )
    name = f"{author}, round {step.round}"
    said = await step.ask(
        name, role, message, schema, lambda r: read_verdict(r, seen), sample=sample
    )
    return say(step, role, said["reasoning"], author=author, answer=said["answer"])


async def prose_moderator(step: Step) -> Json:
    arguments = turns_so_far(step)
    verdict = await step.ask(
        f"moderator, round {step.round}",
        "moderator",
        await step.message("mad_moderator", answers=False, arguments=arguments),
        answer_schema(step.question, reasoning=reasoning(step)),
        lambda reply: read_verdict(reply, step.question),
    )
    agreed = len({plain_words(turn.answer or "") for turn in arguments}) == 1
    update = close_round(step, verdict, agreed=agreed)
    step.emit("round", round=step.round, summary=update["rounds"][-1])
    return {**update, "stop_reason": stop_reason(step, agreed=agreed)}


def to_proponents(state: State) -> routing.Next:
    return routing.in_parallel("prose_proponent", settings_of(state).debaters, state)


def to_opponents(state: State) -> routing.Next:
    return routing.in_parallel("prose_opponent", settings_of(state).debaters, state)


def after_moderator(state: State) -> str:
    return routing.review_or_finish(state) if state["stop_reason"] else "open_round"


def wire(graph: Wiring) -> str:
    graph.nodes(open_round, prose_proponent, open_rebuttal, prose_opponent, prose_moderator)
    graph.branch("open_round", to_proponents, ["prose_proponent"])
    graph.edge("prose_proponent", "open_rebuttal")
    graph.branch("open_rebuttal", to_opponents, ["prose_opponent"])
    graph.edge("prose_opponent", "prose_moderator")
    graph.branch("prose_moderator", after_moderator, ["open_round", "request_review", "finish"])
    return "open_round"
