"""Which pages of a document the debate is sent. Both readings have seen them all."""

from __future__ import annotations

from bdog_graph.evidence.grounding import grounded
from bdog_graph.evidence.witnesses import testimony_on
from bdog_graph.question.agreement import agree
from bdog_graph.question.tables import tables_of
from bdog_graph.state import State


def pages_in_question(state: State) -> list[int] | None:
    """Those that an open field's answers or facts are on. None stands for all of them.

    All are sent if what is in dispute has no known place, since it could then be on any.
    """
    question, graph = state.question, state.blueprint
    is_a_document = len(question.pages) > 1 and all(question.pages)
    if (
        not (is_a_document and graph)
        or tables_of(question.fields)
        or any(e.edits or e.guidance for e in state.reviews)
    ):
        return None
    first = grounded(question, state.answered_first, graph, {})
    heard, pages = testimony_on(state, first), set[int]()
    for path in question.fields.keys() - state.closed_fields.keys():
        ours, theirs = first.get(path), state.answered_second.get(path)
        if not (ours and theirs) or any(
            e.kind == "rule" and not e.agrees for e in heard[path].witnesses
        ):
            return None
        places = [region for ground in ours.grounds for region in ground.regions]
        if ours.text and not places:
            return None
        if theirs.text and not agree(question, path, ours, theirs):
            if not (spans := state.printed.where(theirs.text, question.fields[path])):
                return None
            places += [span.regions[0] for span in spans]
        pages |= {each.image for each in places}
    pages |= {edit.region.image for turn in state.turns for edit in turn.edits if edit.region}
    return sorted(pages & set(range(len(question.pages)))) or [0]
