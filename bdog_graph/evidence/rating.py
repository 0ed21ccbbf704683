"""Gathering the signals about each answer, from checks, witnesses and the models' own remarks."""

from __future__ import annotations

from collections.abc import Mapping

from bdog_graph.base.answers import Answers, FieldAnswer, Rating, states
from bdog_graph.evidence.answer_check import objection_by_a_check
from bdog_graph.evidence.cell_by_cell import checked_cell_by_cell, gathered
from bdog_graph.evidence.confidence import Signals, with_confidence
from bdog_graph.evidence.grounding import grounded
from bdog_graph.evidence.other_documents import with_other_documents
from bdog_graph.evidence.remarks import misfit_in, unsureness_of
from bdog_graph.evidence.witnesses import hear_witnesses
from bdog_graph.state import State

GRAPH_IS_FULL = "the graph has no room for all that the document's parts gave"


def rated(
    state: State, answers: Answers, dissent: Mapping[str, str | None] | None = None
) -> Answers:
    """Those answers and the closed ones, in the form's order. `dissent` is that of the debaters."""
    form = state.question.fields
    state, answers = checked_cell_by_cell(state, answers)
    whole, several = with_other_documents(state, {p: e for p, e in answers.items() if p in form})
    checked = state.closed_fields | answers | whole
    heard, with_confidences = hear_witnesses(state, checked), {}
    ruled = {p for p, each in heard.items() if any(e.kind == "rule" for e in each.witnesses)}
    without_rules = hear_witnesses(state, checked, with_rules=False) if ruled else heard
    is_cut = any(each.cause == GRAPH_IS_FULL for each in state.blueprint_rejected)
    misfit = (
        several
        or misfit_in(state, answers)
        or (f"{GRAPH_IS_FULL.capitalize()}." if is_cut else None)
    )
    for path in (each for each in state.question.fields if each in checked):
        answer, testimony = checked[path], heard[path]
        # A closed field keeps its confidence, unless the debate of another has undone that.
        is_undone = testimony.objections or misfit
        if path not in answers and (answer.reviewer or answer.doubt or not is_undone):
            with_confidences[path] = answer
            continue
        by_checks = objection_by_a_check(path, answer) or (
            _earlier_objection(state, path, answer) if path in form else None
        )
        by_models = misfit or unsureness_of(state, path, answer) or (dissent or {}).get(path)
        answer = answer.but(witnesses=testimony.witnesses, doubt=several or answer.doubt)
        own, apart = (
            with_confidence(
                answer,
                Signals(
                    objection=by_checks or next(iter(each.objections), by_models),
                    is_witnessed=each.is_borne_out or _has_samples_as_witnesses(state, answer),
                ),
            )
            for each in (testimony, without_rules[path])
        )
        fallback = Rating(confidence=apart.confidence, doubt=apart.doubt) if path in ruled else None
        with_confidences[path] = own.but(apart_from_rules=fallback)
    return gathered(form, with_confidences)


def _earlier_objection(state: State, path: str, answer: FieldAnswer) -> str | None:
    """To drop a fact that a check objected to, and keep its value as the answer, settles nothing.

    Only a check that confirms the value by a label or a formula does. And a result that was worked
    out wrongly is not saved by being printed too, as when it equals one of its own terms.
    """
    now = [e for e in answer.grounds[:1] if e.check == "confirmed" and (e.label or e.formula)]
    graphs = [state.blueprint, state.affirmative]
    graphs += [graph for each in state.rounds for graph in (each.blueprint, each.affirmative)]
    for graph in filter(None, graphs):
        then = grounded(state.question, {path: answer}, graph, {})[path]
        stating = [each for each in then.grounds[:1] if states(each, answer.text or "")]
        is_settled = now and (now[0].formula or not any(each.formula for each in stating))
        if stating and not is_settled and (objection := objection_by_a_check(path, then)):
            return objection
    return None


def _has_samples_as_witnesses(state: State, answer: FieldAnswer) -> bool:
    """Those of `vote` have not seen each other. But they repeat an invention, so any answer
    other than a question's option must also have been found in the page text."""
    is_voted = answer.support is not None and answer.support.source == "agreement"
    is_no_invention = answer.letter is not None or answer.check == "confirmed"
    return is_voted and state.settings.samples > 1 and is_no_invention
