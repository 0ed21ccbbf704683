"""The simpler methods that the debate is measured against. Each is a small graph of its own.

direct        one call that only answers, optionally after worked examples
cot           chain of thought: one call reasons, then answers
ddcot         split the question, answer the parts from the picture, then answer the whole
self-correct  answer, criticise that answer, then answer again
vote          of several sampled chains of thought, the commonest answer wins
mad           the debate's roles in prose. Only the moderator's summary reaches the next round

Their steps are recorded as turns with text.
"""

from functools import cache, partial
from itertools import pairwise
from typing import Any

from langgraph.graph import END, START
from langgraph.graph.state import CompiledStateGraph

from bdog_graph.base.answers import Answers, FieldAnswer, Support
from bdog_graph.base.result import Round, Turn, author_of
from bdog_graph.base.values.agreement import plainest, same_answer
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.json_edits import persona_of
from bdog_graph.debate.nodes import stop_reason
from bdog_graph.debate.prompting import ask_model, prepared
from bdog_graph.debate.seams import DEBATERS, Prompt, Testimony, Verifier
from bdog_graph.debate.state import CLEAR, Update, Verdict
from bdog_graph.debate.verdict import assess, dissent
from bdog_graph.methods.answering import ask_for_verdict, for_each_field, refuse_tables, together
from bdog_graph.methods.custom import ask_users_graph
from bdog_graph.methods.examples import worked_examples
from bdog_graph.methods.state import MethodState, Runtime, changes
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.request import TEXT, list_of, record
from bdog_graph.runtime.nodes import Graph, Next, Node, NodeFunction, Router, Setup, in_parallel

_THINK_THEN_ANSWER = Prompt("cot", show_options=True)
_MOST_PARTS = 5


async def _ask_for_texts(
    runtime: Runtime, name: str, prompt: Prompt, fields: list[str]
) -> list[str]:
    def read(reply: Reply) -> list[str]:
        texts = {field: reply.json(field)[field] for field in fields}
        if bad := [f for f, said in texts.items() if not (isinstance(said, str) and said.strip())]:
            raise UnreadableError(f"its {bad[0]} was not text")
        return [said.strip() for said in texts.values()]

    schema = record(**dict.fromkeys(fields, TEXT))
    return await ask_model(runtime, name, await prepared(runtime, prompt), schema, read)


def _say(runtime: Runtime, role: str, said: str | Verdict, *, author: str | None = None) -> Update:
    turn = Turn(role=role, author=author or role)
    if isinstance(said, str):
        turn.text = said
    else:
        turn.text, turn.answers = said.reasoning, said.answers
    runtime.emit("turn", round=runtime.state.round, turn=turn)
    return changes(turns=[turn])


def _conclude(runtime: Runtime, verdict: Verdict) -> Update:
    """In `mad`, a debater's other answer is a doubt. No other method has debaters."""
    state, answers = runtime.state, verdict.answers
    doubts = {path: dissent(state, state.turns, path, each) for path, each in answers.items()}
    assessed = assess(runtime.seams, state, answers, doubts)
    assessed.reasoning = verdict.reasoning
    return changes(verdict=assessed)


def _close_round(runtime: Runtime, verdict: Verdict, *, agreed: bool = False) -> Update:
    turns, reasoning = runtime.state.turns, verdict.reasoning
    finished = Round(turns=turns, answers=verdict.answers, reasoning=reasoning, agreed=agreed)
    return _conclude(runtime, verdict) | changes(
        rounds=[*runtime.state.rounds, finished], turns=CLEAR
    )


async def direct_answer(state: MethodState, runtime: Runtime) -> Update:
    file = state.settings.examples
    shots = await worked_examples(runtime, file) if file else []
    prompt = Prompt("direct", show_options=True, examples=shots)
    return _conclude(runtime, await ask_for_verdict(runtime, "answer", prompt, reasons=False))


async def custom_method(state: MethodState, runtime: Runtime) -> Update:
    """Each field of a form is put to the user's graph as a question of its own."""
    refuse_tables(runtime, "A method of your own")
    return _conclude(runtime, together(runtime, await for_each_field(runtime, ask_users_graph)))


async def wait_for_all(state: MethodState, runtime: Runtime) -> Update:
    """A node that only marks where parallel ones meet."""
    return changes()


async def cot_answer(state: MethodState, runtime: Runtime) -> Update:
    return _conclude(runtime, await ask_for_verdict(runtime, "answer", _THINK_THEN_ANSWER))


async def ddcot_questions(state: MethodState, runtime: Runtime) -> Update:
    def read(reply: Reply) -> list[str]:
        parts = reply.json("sub_questions")["sub_questions"]
        texts = (
            [one_line(p) for p in parts if isinstance(p, str)] if isinstance(parts, list) else []
        )
        if not any(texts):
            raise UnreadableError("it listed no sub-questions")
        return list(dict.fromkeys(filter(None, texts)))[:_MOST_PARTS]

    prompt = await prepared(runtime, Prompt("ddcot_questions", values={"most": _MOST_PARTS}))
    schema = record(sub_questions=list_of(TEXT, least=1))
    parts = await ask_model(runtime, "sub-questions", prompt, schema, read)
    return _say(runtime, "sub-questions", "\n".join(parts))


async def ddcot_answers(state: MethodState, runtime: Runtime) -> Update:
    parts = state.turns[-1].text.split("\n")
    fields = [f"answer_{number}" for number in range(1, len(parts) + 1)]
    prompt = Prompt("ddcot_answers", values={"parts": parts})
    answers = await _ask_for_texts(runtime, "sub-answers", prompt, fields)
    pairs = [f"{part} {one_line(answer)}" for part, answer in zip(parts, answers, strict=True)]
    return _say(runtime, "sub-answers", "\n".join(pairs))


async def ddcot_answer(state: MethodState, runtime: Runtime) -> Update:
    prompt = Prompt("ddcot", values={"findings": state.turns[-1].text})
    return _close_round(runtime, await ask_for_verdict(runtime, "answer", prompt))


async def first_attempt(state: MethodState, runtime: Runtime) -> Update:
    verdict = await ask_for_verdict(runtime, "first attempt", _THINK_THEN_ANSWER)
    return _say(runtime, "first attempt", verdict)


async def critique(state: MethodState, runtime: Runtime) -> Update:
    prompt = Prompt("critique", values={"attempt": state.turns[0]}, show_options=True)
    (text,) = await _ask_for_texts(runtime, "critique", prompt, ["critique"])
    return _say(runtime, "critique", text)


async def corrected_answer(state: MethodState, runtime: Runtime) -> Update:
    attempt, criticism = state.turns
    prompt = Prompt("corrected", values={"attempt": attempt, "critique": criticism.text})
    return _close_round(runtime, await ask_for_verdict(runtime, "answer", prompt))


async def sample(state: MethodState, runtime: Runtime) -> Update:
    name = f"sample {state.seat + 1}"
    verdict = await ask_for_verdict(runtime, name, _THINK_THEN_ANSWER, sample=state.seat)
    return _say(runtime, "sample", verdict, author=name)


async def tally(state: MethodState, runtime: Runtime) -> Update:
    """A tie goes to the answer that was drawn first. Its support is its share of the votes."""
    samples = state.turns
    answers = {
        p: _commonest([turn.answers[p] for turn in samples]) for p in runtime.question.fields
    }
    winners = [t for t in samples if all(t.answers[p].is_same_as(e) for p, e in answers.items())]
    verdict = Verdict(answers=answers, reasoning=winners[0].text if winners else "")
    return _close_round(runtime, verdict, agreed=len(winners) == len(samples))


class Votes(Verifier[MethodState]):
    """The samples of `vote` have not seen each other, so they are witnesses. But they repeat an
    invention, so any answer other than an option must also have been found in the page text."""

    def testify(self, state: MethodState, answers: Answers, heard: dict[str, Testimony]) -> None:
        for path, answer in answers.items():
            is_voted = answer.support is not None and answer.support.source == "agreement"
            is_no_invention = answer.letter is not None or answer.check == "confirmed"
            heard[path].is_borne_out |= is_voted and state.settings.samples > 1 and is_no_invention


def _commonest(answers: list[FieldAnswer]) -> FieldAnswer:
    winners = max(([e for e in answers if e.is_same_as(each)] for each in answers), key=len)
    by_words = {each.said: each for each in reversed(winners)}
    support = Support(source="agreement", share=len(winners) / len(answers))
    return by_words[plainest(each.said for each in winners)].but(support=support)


def _next_sample(state: MethodState) -> Next:
    seats = state.yet_to_speak("sample", state.settings.samples)
    return in_parallel("sample", state, seats) if seats else "tally"


def _next_in_prose(state: MethodState) -> Next:
    if state.stop_reason:
        return END
    for role in DEBATERS:
        if seats := state.yet_to_speak(role, state.settings.debaters):
            return in_parallel(f"prose_{role}", state, seats)
    return "prose_moderator"


async def _argue(role: str, state: MethodState, runtime: Runtime) -> Update:
    author = author_of(role, state.seat)
    persona, sample = persona_of(state.seat)
    if runtime.settings.hide_options:
        runtime = runtime.asking(runtime.question.model_copy(update={"choices": []}))
    values = {"persona": persona, "summary": state.last_round.reasoning, "arguments": state.turns}
    prompt = Prompt(f"mad_{role}", role, values)
    said = await ask_for_verdict(runtime, f"{author}, round {state.round}", prompt, sample=sample)
    return _say(runtime, role, said, author=author)


async def prose_moderator(state: MethodState, runtime: Runtime) -> Update:
    arguments = state.turns
    prompt = Prompt("mad_moderator", "moderator", {"arguments": arguments})
    verdict = await ask_for_verdict(runtime, f"moderator, round {state.round}", prompt)
    agreed = all(same_answer(arguments[0].answer or "", turn.answer or "") for turn in arguments)
    update = _close_round(runtime, verdict, agreed=agreed)
    runtime.emit("round", round=state.round, summary=update["rounds"][-1])
    return update | changes(stop_reason=stop_reason(state, agreed=agreed))


_IN_A_ROW: dict[str, list[NodeFunction]] = {
    "direct": [direct_answer],
    "cot": [cot_answer],
    "ddcot": [ddcot_questions, ddcot_answers, ddcot_answer],
    "self-correct": [first_attempt, critique, corrected_answer],
    "custom": [custom_method],
}


@cache
def baseline_graph(method: str, setup: Setup) -> CompiledStateGraph[Any, Any, Any, Any]:
    """The graph that the node `baseline` runs. Its nodes' names are stored, so keep them."""
    if method == "vote":
        graph = _graph_of(setup, sample=sample, tally=tally)
        graph.add_conditional_edges(START, Router(setup, _next_sample), ["sample", "tally"])
        graph.add_edge("sample", "tally")
    elif method == "mad":
        debaters = {f"prose_{role}": partial(_argue, role) for role in DEBATERS}
        graph = _graph_of(
            setup, **debaters, wait_for_all=wait_for_all, prose_moderator=prose_moderator
        )
        for name in (START, "wait_for_all", "prose_moderator"):
            graph.add_conditional_edges(name, Router(setup, _next_in_prose))
        for name in debaters:
            graph.add_edge(name, "wait_for_all")
    else:
        method = method if method in _IN_A_ROW else "custom"
        steps = {each.__name__: each for each in _IN_A_ROW[method]}
        graph = _graph_of(setup, **steps)

        def next_step(state: MethodState) -> str:
            """Each step but the last adds one turn, so the turns so far tell which is next."""
            return list(steps)[len(state.turns)]

        graph.add_conditional_edges(START, Router(setup, next_step))
        for name, following in pairwise(steps):
            graph.add_edge(name, following)
    return graph.compile(name=method)


def _graph_of(setup: Setup, **functions: NodeFunction) -> Graph:
    return setup.new_graph({name: Node(setup, each) for name, each in functions.items()})
