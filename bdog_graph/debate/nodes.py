"""The paper's five steps. Each node is a function from the state to an update of it.

1. Blueprint     `draw_blueprint`  one call draws a graph of what bears on the question
2. Affirmative   `proponent`       proponents edit the blueprint
3. Negative      `opponent`        opponents edit the affirmative graph
4. Moderator     `moderator`       it rules on what the two graphs differ on, and answers
5. Stop or loop  `stop_reason`     the answer is final if the graphs match, or at the round cap

With several debaters on a side, they run in parallel, and `merge` makes one graph of theirs.
`bdog_graph/graph.py` has the edges between the nodes.
"""

from bdog_graph.base.answers import ROOT, Answers
from bdog_graph.base.result import Round, Ruling, StopReason, Turn, author_of
from bdog_graph.blueprint.graph import Blueprint, by_majority, lines
from bdog_graph.debate.disputes import answers_in_dispute, disputes_in
from bdog_graph.debate.docket import Docket
from bdog_graph.debate.seams import Case, Role, Runtime
from bdog_graph.debate.state import CLEAR, DebateState, Update, changes, required
from bdog_graph.debate.verdict import apply_checked, checked, dissent, verdict_on


async def draw_blueprint(state: DebateState, runtime: Runtime) -> Update:
    strategy = await runtime.strategy("blueprint")
    proposal = await strategy.draw(runtime)
    drawn = apply_checked(runtime, proposal.graph, proposal.edits, author="blueprint", round=0)
    rejected = [*state.blueprint_rejected, *proposal.rejected, *drawn.rejected]
    runtime.emit("blueprint", graph=drawn.graph, rejected=rejected)
    return proposal.update | changes(
        blueprint=drawn.graph,
        blueprint_rejected=rejected,
        answered_first=state.answered_first or proposal.answers,
    )


async def proponent(state: DebateState, runtime: Runtime) -> Update:
    update, graph = await _take_turn(state, runtime, "proponent", required(state.blueprint))
    return (update | changes(affirmative=graph)) if graph else update


async def opponent(state: DebateState, runtime: Runtime) -> Update:
    update, graph = await _take_turn(state, runtime, "opponent", required(state.affirmative))
    return (update | changes(negative=graph)) if graph else update


async def _take_turn(
    state: DebateState, runtime: Runtime, role: Role, graph: Blueprint
) -> tuple[Update, Blueprint | None]:
    """The debater proposes edits, and code applies those that keep to the constraints.

    The edited graph is returned too if it is the whole side's, so that there is nothing to merge.
    """
    strategy = await runtime.strategy(role)
    proposal = await strategy.argue(runtime, role, graph)
    if proposal.is_postponed:
        return proposal.update, None
    author = author_of(role, state.seat)
    edited = apply_checked(runtime, graph, proposal.edits, author=author, round=state.round)
    turn = Turn(
        role=role,
        author=author,
        edits=edited.edits,
        rejected=proposal.rejected + edited.rejected,
        graph=edited.graph,
        text=proposal.explanation,
        rival=proposal.rival if role == "opponent" else None,
        answers=proposal.answers,
    )
    runtime.emit("turn", round=state.round, turn=turn)
    is_alone = state.settings.debaters == 1
    return proposal.update | changes(turns=[turn]), edited.graph if is_alone else None


async def merge(state: DebateState, runtime: Runtime) -> Update:
    """A side's graphs become one by majority, once all its debaters have had their turn."""
    role = "opponent" if state.affirmative else "proponent"
    if state.yet_to_speak(role, state.settings.debaters):
        return changes()
    proposals = [required(turn.graph) for turn in state.turns if turn.role == role]
    before = required(state.affirmative or state.blueprint)
    side = by_majority(before, proposals, state.settings.max_entities)
    graph = checked(runtime, side.graph)
    made = changes(negative=graph) if state.affirmative else changes(affirmative=graph)
    return made | changes(tied=[*state.tied, *side.tied])


async def moderator(state: DebateState, runtime: Runtime) -> Update:
    strategy = await runtime.strategy("moderator")
    if state.negative is None:  # there was no debate, or a person has stopped it
        graph = checked(runtime, required(state.blueprint))
        rulings = await strategy.rule(runtime, Case("moderator", graph))
        return changes(verdict=verdict_on(runtime, rulings, graph))

    docket = Docket(runtime)
    rulings = await strategy.rule(runtime, docket.case)
    conclusion = checked(runtime, docket.conclusion(rulings))
    verdict = verdict_on(runtime, rulings, conclusion)
    finished = Round(
        blueprint=state.blueprint,
        affirmative=state.affirmative,
        negative=state.negative,
        conclusion=conclusion,
        answers=verdict.answers,
        turns=state.turns,
        rulings=[Ruling(item=each.line, kept=each.is_in(conclusion)) for each in docket.claims],
        disputes=disputes_in(state, docket, verdict),
        objections=docket.outcomes(verdict),
        reasoning=verdict.reasoning,
        agreed=graphs_match(state),
        **rulings.recorded,
    )
    runtime.emit("round", round=state.round, summary=finished)

    closed = state.closed_fields | _undisputed(state, finished)
    all_undisputed = len(closed) == len(verdict.answers)
    return changes(
        rounds=[*state.rounds, finished],
        verdict=verdict,
        stop_reason=stop_reason(state, agreed=finished.agreed, all_undisputed=all_undisputed),
        closed_fields={} if all_undisputed else closed,  # a further round is about the others
        # As in the paper, the next round starts from the negative graph, not from the conclusion.
        blueprint=docket.next_blueprint(conclusion),
        affirmative=None,
        negative=None,
        turns=CLEAR,
        tied=[],
    )


def stop_reason(
    state: DebateState, *, agreed: bool, all_undisputed: bool = False
) -> StopReason | None:
    """None means that another round follows.

    The paper does not stop just because all answers are undisputed. That is a setting, and always
    applies if there are several answers, since a further round would have nothing to be about.
    """
    if agreed:
        return "answers_differ" if answers_in_dispute(state) else "agreement"
    if all_undisputed and (state.settings.stop == "answers" or ROOT not in state.question.fields):
        return "same_answer"
    return "round_cap" if state.round >= state.settings.rounds else None


def graphs_match(state: DebateState) -> bool:
    """Every opponent's own graph must match the affirmative one, even if they were outvoted."""
    affirmative, tolerance = required(state.affirmative), state.settings.tolerance
    return all(
        required(turn.graph).matches(affirmative, tolerance) and not _argued_in_vain(turn)
        for turn in state.turns
        if turn.role == "opponent"
    )


def _argued_in_vain(turn: Turn) -> bool:
    """An opponent whose only changes were rejected has the same graph, but does not agree."""
    return bool(turn.rejected) and not any(edit.changed for edit in turn.edits)


def _undisputed(state: DebateState, finished: Round) -> Answers:
    """The answers that every debater gives too, with no objection and no ground in dispute."""
    # An item that only the negative graph has is disputed too, if it replaced a value.
    replaced = {str(edit) for turn in finished.turns for edit in turn.edits if edit.previous}
    held = set(lines(required(finished.affirmative)).values())
    opposed = {ruling.item for ruling in finished.rulings} & (held | replaced)
    objected_to = {each.path for each in finished.objections if each.status == "open"}
    return {
        path: answer
        for path, answer in finished.answers.items()
        if path not in objected_to
        and dissent(state, finished.turns, path, answer) is None
        and not any(each.fact in opposed or each.check == "contradicted" for each in answer.grounds)
    }
