"""Checking a fact against what the tools found. No model is asked, and none has a say."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from bdog_graph.blueprint.draft import Draft, Item
from bdog_graph.blueprint.edits import Edited
from bdog_graph.blueprint.graph import graph_of
from bdog_graph.blueprint.keys import Key
from bdog_graph.blueprint.parts import Check, Evidence
from bdog_graph.blueprint.regions import Region
from bdog_graph.engine.state import State
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.question.values import letters_and_digits
from bdog_graph.tools.mentions import mentions
from bdog_graph.tools.printed import Print, Span, differs_by_a_slip
from bdog_graph.tools.registry import READ, ZOOM

_MOST_PLACES = 3
_SHORTEST_TELLING = 3  # letters and digits
_SLACK = 0.03  # of the picture, around a model's box


@dataclass(frozen=True)
class Checked:
    check: Check = "unchecked"
    findings: list[Evidence] = field(default_factory=list)
    instead: str | None = None  # what is printed, if the text seems a misreading of it


def check_text(state: State, text: str, *, is_quote: bool, at: Region | None = None) -> Checked:
    """Print bears only on a text that is given as a quote: "red" on a sign confirms no colour.

    What a user's own tool has found bears on any text.
    """
    for tool, found in state.found.items():
        if (tool != READ or is_quote) and (spans := found.where(text)):
            if at and _is_found_by_chance(text, spans, at):
                return Checked()  # a close-up of the place itself decides
            best = _best_places(spans, found, state.question.text, at)
            return Checked("confirmed", [n for span in best for n in _notes(state, tool, span)])
    readings = [look for look in state.looks if look.tool == READ]
    if not (is_quote and readings) or any(look.error for look in readings):
        return Checked()
    found = state.found.get(READ, Print([]))
    there = tuple(line for line in found.lines if at and at.touches(line.region))
    is_unread = at and not any(_lie_together(at, line.region) for line in there)
    if at and (is_unread or _runs_upwards(text, at)) and ZOOM in state.settings.tools:
        return Checked()  # the reader misses small print and garbles turned print
    if alike := found.nearest(text):
        if at and differs_by_a_slip(text, alike.text):
            return Checked("unchecked", _notes(state, READ, alike))
        return Checked("contradicted", _notes(state, READ, alike), alike.text)
    notes = _notes(state, READ, Span("", there[:_MOST_PLACES]))
    return Checked("contradicted", [finding(state, READ, "did not find this in the print"), *notes])


def with_checks(state: State, edited: Edited, quotes: Collection[Key]) -> Edited:
    """The same edits, with each item that they added or restated checked."""
    if not state.looks:
        return edited
    draft, edits = Draft(edited.graph), []
    for edit in edited.edits:
        if edit.op == "prune" or edit.key not in draft:
            edits.append(edit)
            continue
        if len(edit.key) < 3:
            text, is_quote = text_of(draft[edit.key]), edit.key in quotes
            result = check_text(state, text, is_quote=is_quote, at=edit.region)
            if result.findings:
                draft.mark(edit.key, result.check, result.findings)
        edits.append(edit.model_copy(update={"check": draft[edit.key].check}))
    return replace(edited, graph=graph_of(draft), edits=edits)


def text_of(item: Item) -> str:
    """What there is to look for: an attribute's value, or an entity's name."""
    return item.value or item.parts[0]


def finding(state: State, tool: str, text: str, region: Region | None = None) -> Evidence:
    return Evidence(
        text=text[:MAX_TEXT_LENGTH],
        author=tool,
        round=state.rounds_finished + bool(state.blueprint),
        region=region,
        is_finding=True,
    )


def _is_found_by_chance(text: str, spans: Sequence[Span], at: Region) -> bool:
    """A model's box can be far off, but a letter or a small number is printed in many places."""
    near = at.widened(_SLACK, _SLACK)
    is_there = any(near.touches(region) for span in spans for region in span.regions)
    return not is_there and len(letters_and_digits(text)) < _SHORTEST_TELLING


def _lie_together(one: Region, other: Region) -> bool:
    return one.holds(other) or other.holds(one)


def _runs_upwards(text: str, at: Region) -> bool:
    return len(text) >= _SHORTEST_TELLING and at.height > 3 * at.width


def _notes(state: State, tool: str, span: Span) -> list[Evidence]:
    return [finding(state, tool, f"found '{line.text}'", line.region) for line in span.lines]


def _best_places(
    spans: Sequence[Span], found: Print, question: str, at: Region | None
) -> list[Span]:
    """Where the model pointed, or else in line with what the question mentions, or else any."""
    pointed = at and at.widened(_SLACK, _SLACK)
    beside = {line for each in mentions(question, found) for line in (each.label, *each.in_line)}
    choices = (
        [span for span in spans if at and any(map(at.holds, span.regions))],
        [span for span in spans if pointed and any(map(pointed.touches, span.regions))],
        [span for span in spans if beside.intersection(span.lines)],
        list(spans),
    )
    return next(filter(None, choices))[:_MOST_PLACES]
