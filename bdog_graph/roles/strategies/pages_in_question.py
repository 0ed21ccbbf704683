"""Which pages of a document the debate is sent. Both readings have seen them all."""

from __future__ import annotations

from bdog_graph.blueprint.parts import is_a_row
from bdog_graph.evidence.cell_by_cell import checked_cell_by_cell
from bdog_graph.evidence.grounding import grounded
from bdog_graph.evidence.witnesses import hear_witnesses
from bdog_graph.limits import PAGES_IN_A_PART
from bdog_graph.state import State


def pages_in_question(state: State) -> list[int] | None:
    """Those that an open field's answers or facts are on. None stands for all of them.

    If what is in dispute has no known place, it could be on any. A long document then sends the
    pages with facts, as far as they fit one call.
    """
    pages = _in_dispute(state)
    if state.pages_with_facts is None:
        return pages
    return (pages or state.pages_with_facts or [0])[:PAGES_IN_A_PART]


def _in_dispute(state: State) -> list[int] | None:
    question, graph = state.question, state.blueprint
    is_a_document = len(question.pages) > 1 and all(question.pages)
    if not (is_a_document and graph) or state.is_steered:
        return None
    flat, first = checked_cell_by_cell(state, grounded(question, state.answered_first, graph, {}))
    heard = hear_witnesses(flat, first)
    pages = {e.region.image for e in graph.entities if e.region and is_a_row(e.name)}
    for path in question.fields.keys() - state.closed_fields.keys():
        ours, theirs = first.get(path), flat.answered_second.get(path)
        if not (ours and theirs) or any(
            e.kind == "rule" and not e.agrees for e in heard[path].witnesses
        ):
            return None
        places = [region for ground in ours.grounds for region in ground.regions]
        if ours.text and not (places or ours.type == "table"):
            return None
        if theirs.text and not question.agree(path, ours, theirs):
            if ours.type == "table" or not (
                spans := state.printed.where(theirs.text, question.fields[path])
            ):
                return None
            places += [span.regions[0] for span in spans]
        pages |= {each.image for each in places}
    pages |= {edit.region.image for turn in state.turns for edit in turn.edits if edit.region}
    return sorted(pages & set(range(len(question.pages)))) or [0]
