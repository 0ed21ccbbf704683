"""Making one blueprint, and one reading, of the parts of a long document. No model is called."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bdog_graph.base.answers import ROOT, Answers, FieldAnswer, Remarks, is_the_answer
from bdog_graph.base.field import Field
from bdog_graph.base.question import Question
from bdog_graph.base.tables import Row, table_of
from bdog_graph.base.values.amounts import amount_in
from bdog_graph.blueprint.edits import Rejected
from bdog_graph.blueprint.graph import Blueprint, graph_of
from bdog_graph.blueprint.parts import Draft, Item, canonical, entities_of
from bdog_graph.documents.state import Part
from bdog_graph.limits import MAX_NAME_LENGTH

GRAPH_IS_FULL = "the graph has no room for all that the document's parts gave"


def pages_with_facts(part: Part) -> list[int]:
    """It is all of them if the part has rows, or a fact or an answer with no known place."""
    draft, pages = Draft(part.graph), set[int]()
    for item in draft.items():
        own = {note.region.image for note in item.evidence if note.region}
        own = own or {e.image for name in entities_of(item.key) if (e := draft[name,].region)}
        if item.value and not own and item.basis not in ("derived", "known"):
            return part.pages
        pages |= own
    has_rows = any(each.rows for each in part.answers.values())
    has_found = draft.items() or any(each.text for each in part.answers.values())
    return part.pages if has_rows or (has_found and not pages) else sorted(pages)


def joined_graph(
    question: Question, base: Blueprint, parts: Sequence[Part], size: int
) -> tuple[Blueprint, list[Rejected]]:
    """With what was left out."""
    draft, rejected = Draft(base), [each for part in parts for each in part.rejected]
    for part in parts:
        for item in list(_new_in(question, part, draft)):
            if item.key in draft or draft.missing_for(item.key):
                continue
            if draft.is_too_full_for(item.key, size):
                rejected.append(Rejected(item=f"add {item.line}", cause=GRAPH_IS_FULL))
            else:
                draft.put(item)
    return graph_of(draft), rejected


def _new_in(question: Question, part: Part, draft: Draft) -> Iterator[Item]:
    """A field's value that a document repeats, as in its header, counts once. Any other fact may be
    one of several that are alike, so its entity gets a name of its own."""
    own, fields = Draft(part.graph), set(map(canonical, question.form or ()))
    quoted = {
        (e.key[1], e.fact[1]) for e in draft.items() if e.basis == "read" and e.key[1] in fields
    }
    formulas = " ".join(canonical(each.formula) for each in own.items() if each.formula)
    repeated = {
        each.key
        for each in own.items()
        if each.basis == "read"
        and (each.key[1], each.fact[1]) in quoted
        and each.key[0] not in formulas
    }
    names = {}
    for entity in (each for each in own.items() if len(each.key) == 1):
        facts = own.branch(entity.key)[1:]
        if facts and repeated.issuperset(facts):
            repeated.add(entity.key)
        is_apart = not facts or any(
            key in draft or own[key].basis == "seen" for key in facts if key not in repeated
        )
        if entity.key in draft and is_apart:
            names[entity.parts[0]] = (
                f"{entity.parts[0][: MAX_NAME_LENGTH - 20]} (from page {part.pages[0] + 1})"
            )
    for item in (each for each in own.items() if each.key not in repeated):
        formula = item.formula
        for old, new in names.items() if formula else ():
            formula = (
                str(formula).replace(f"{{{old}:", f"{{{new}:").replace(f"{{{old}}}", f"{{{new}}}")
            )
        parts = (e if n == 1 else names.get(e, e) for n, e in enumerate(item.parts))
        yield replace(item, parts=tuple(parts), formula=formula)


def joined_answers(question: Question, parts: Sequence[Part]) -> Answers:
    """A table has all their rows. A field has no answer if the parts differ on it, or if a further
    part may hold a piece of it. Those are left to the debate."""
    answers = {}
    for path, field in question.fields.items():
        given = [part.answers[path] for part in parts if path in part.answers]
        shown = [each for each in given if each.text]
        if field.columns and given:
            answer = table_of(
                _joined_rows(field.columns, [each.rows or [] for each in shown]), path
            )
        elif given and _is_one_answer(question, path, parts, shown):
            answer = (shown or given)[0]
        else:
            continue
        answers[path] = answer.but(remarks=_remarks_of(answer, shown or given, given))
    return answers


def _joined_rows(columns: Mapping[str, Field], parts: Sequence[list[Row]]) -> list[Row]:
    """Each part counts a nested list's outer items from 1, so they are counted afresh.

    A part's first item goes on with the last one before it, unless their own cells differ.
    """
    index = next((n for n, e in columns.items() if e.shape and e.shape.role == "index"), None)
    if index is None:
        return [row for rows in parts for row in rows]
    own = [n for n, e in columns.items() if e.depth == columns[index].depth and n != index]
    joined, number = list[Row](), 0
    for rows in parts:
        for before, row in zip([None, *rows], rows, strict=False):
            if before:
                number += not row[index].is_same_as(before[index])
            else:
                filled = [each for each in own if row[each].text]
                number += not (
                    own and joined and all(row[e].is_same_as(joined[-1][e]) for e in filled)
                )
            joined.append(row | {index: FieldAnswer.of(columns[index], str(number))})
    return joined


def _is_one_answer(
    question: Question, path: str, parts: Sequence[Part], shown: list[FieldAnswer]
) -> bool:
    # Two parts that each count 2 agree, and are both wrong. Only the debate sees them together.
    is_a_number = any(amount_in(each.said) is not None for each in shown)
    if shown[1:] and is_a_number and (parts[0].is_second or path == ROOT):
        return False
    return all(question.agree(path, shown[0], each) for each in shown) and not any(
        _has_loose_facts(part, path) and not _answers(part, path) for part in parts
    )


def _has_loose_facts(part: Part, path: str) -> bool:
    """Those that state none of its answers. They may be a piece of one that it could not give."""
    texts = [each.text for each in part.answers.values() if each.text]
    if path == ROOT or not texts:
        return bool(part.graph.entities)
    values = (each.value for entity in part.graph.entities for each in entity.attributes)
    return any(not any(is_the_answer(value, text) for text in texts) for value in values)


def _answers(part: Part, path: str) -> bool:
    return path in part.answers and part.answers[path].text is not None


def _remarks_of(
    answer: FieldAnswer, about_it: list[FieldAnswer], every: list[FieldAnswer]
) -> Remarks | None:
    """A part that does not fit the form is no news, unless that holds for all that answer."""
    own = [each.remarks or Remarks() for each in about_it]
    starts = (each.remarks.several for each in every if each.remarks and each.remarks.several)
    remarks = Remarks(
        unsure=next(filter(None, (each.unsure for each in own)), None),
        means=answer.remarks.means if answer.remarks else None,
        misfit=own[0].misfit if all(each.misfit for each in own) else None,
        several=", ".join(starts) or None,
    )
    return remarks if remarks != Remarks() else None
