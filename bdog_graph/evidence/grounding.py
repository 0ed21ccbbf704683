"""Which facts of a graph an answer rests on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bdog_graph.base.answers import ROOT, Answers, ground_of, is_the_answer
from bdog_graph.base.question import Question
from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Key, canonical, is_a_row
from bdog_graph.engine.form_replies import wire_names
from bdog_graph.evidence.derived import terms_of

_MOST_NAMED = 8


def grounded(
    question: Question, answers: Answers, graph: Blueprint, named: Mapping[str, Sequence[Key]]
) -> Answers:
    """Each with the fact that states it, those that were `named` for it, and all their terms."""
    draft, with_grounds = Draft(graph), {}
    for path, answer in answers.items():
        if answer.type == "table":  # each cell has its own ground, which is its place
            with_grounds[path] = answer
            continue
        given = [key for key in named.get(path, ()) if key in draft][:_MOST_NAMED]
        stating = stating_facts(question, path, answer.text, draft)
        keys = [*([key for key in stating if key in given] or stating[:1]), *given]
        # A fact that gives another value for this very answer must not go unseen.
        own = [each.key for each in draft.items() if each.key[1:] == (canonical(path),)]
        own = [key for key in own if not is_a_row(key[0])]
        keys += own if answer.text and not set(own) & set(stating) else []
        if not stating and path == ROOT:
            keys += [each.key for each in reversed(draft.items()) if each.formula]
        for key in keys:  # which grows, so that the terms of a term are reached too
            keys += [each for each in terms_of(draft[key], draft) if each not in keys]
        with_grounds[path] = answer.but(grounds=[ground_of(draft, e) for e in dict.fromkeys(keys)])
    return with_grounds


def stating_facts(question: Question, path: str, text: str | None, draft: Draft) -> list[Key]:
    """Those whose value is that answer, the likeliest first.

    Two fields of a form may have one value, so a fact that is named after another is not counted.
    """
    fields = zip(question.form or {}, wire_names(question), strict=True)
    owners = {canonical(each): name for name, on_the_wire in fields for each in (name, on_the_wire)}
    items = [e for e in draft.items() if text and e.value and is_the_answer(e.value, text)]
    items = [each for each in items if owners.get(each.key[1], path) == path]
    items = [each for each in items if not (question.form and is_a_row(each.key[0]))]
    used = {key for each in draft.items() for key in terms_of(each, draft)} if items[1:] else set()
    items.sort(key=lambda each: (each.key[1] not in owners, each.key in used, not each.formula))
    return [each.key for each in items]
