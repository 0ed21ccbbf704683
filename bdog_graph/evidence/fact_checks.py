"""Giving each fact of a graph the check that its basis calls for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from bdog_graph.base.field import Field
from bdog_graph.blueprint.draft import Draft, Item
from bdog_graph.blueprint.edits import Edited
from bdog_graph.blueprint.graph import Blueprint, graph_of
from bdog_graph.blueprint.parts import Evidence, basis_of
from bdog_graph.blueprint.regions import Region
from bdog_graph.evidence.checks import Checked, check_text, was_read
from bdog_graph.evidence.derived import check_formulas
from bdog_graph.evidence.label_check import check_by_label
from bdog_graph.state import State


def with_checks(state: State, edited: Edited) -> Edited:
    """The same edits, with each item that they added or restated checked."""
    if not state.settings.tools:
        return edited
    draft = Draft(edited.graph)
    stated = [edit for edit in edited.edits if edit.op != "prune" and edit.key in draft]
    for edit in stated:
        _check(state, draft, draft[edit.key], is_quote=basis_of(edit) == "read", at=edit.region)
    check_formulas(state, draft)
    edits = [
        edit.model_copy(update={"check": draft[edit.key].check}) if edit in stated else edit
        for edit in edited.edits
    ]
    return replace(edited, graph=graph_of(draft), edits=edits)


def checked_afresh(state: State, graph: Blueprint) -> Blueprint:
    """For a ready-made graph, whose own checks have been discarded."""
    draft = Draft(graph)
    for item in draft.items() if state.settings.tools else []:
        _check(state, draft, item, is_quote=item.basis == "read")
    return with_formulas_checked(state, graph_of(draft))


def with_formulas_checked(state: State, graph: Blueprint) -> Blueprint:
    """For a graph that was put together from others, so that a term may have changed or gone."""
    has_formulas = any(each.formula for entity in graph.entities for each in entity.attributes)
    if not (state.settings.tools and has_formulas):
        return graph
    check_formulas(state, draft := Draft(graph))
    return graph_of(draft)


def check_quote(
    state: State,
    text: str,
    label: str | None,
    names: Sequence[str],
    at: Region | None,
    as_field: Field | None = None,
) -> Checked:
    if label and was_read(state):
        return check_by_label(state, text, label, as_field, names, at)
    return check_text(state, text, is_quote=True, at=at, as_field=as_field)


def place_given(evidence: Sequence[Evidence]) -> Region | None:
    """A debater who restates a fact without its place still means the place given before."""
    return next((e.region for e in reversed(evidence) if e.region and not e.is_finding), None)


def _check(
    state: State, draft: Draft, item: Item, *, is_quote: bool, at: Region | None = None
) -> None:
    if len(item.key) == 3 or item.formula:
        return
    text, at = item.value or item.parts[0], at or place_given(item.evidence)
    if is_quote:
        result = check_quote(state, text, item.label, item.parts, at)
    else:
        result = check_text(state, text, is_quote=False, at=at)
    if result.findings:
        draft.mark(item.key, result.check, result.findings)
