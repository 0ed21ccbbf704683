"""The schema of a capable model's replies, and the remarks that any of them may hold.

A provider's cache starts with the schema. So in a debate with witnesses all roles are given one
schema, each leaves empty what is not its own, and the pictures are paid for once.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal

from bdog_graph.base.answers import Answers, FieldAnswer, Remarks
from bdog_graph.base.field import number_that_is
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json
from bdog_graph.base.settings import ZOOM
from bdog_graph.base.tables import spread
from bdog_graph.blueprint.parts import one_line
from bdog_graph.engine.form_replies import answers_part, closed_wire_names, wire_names
from bdog_graph.engine.step import Step
from bdog_graph.models.schema import TEXT, WHOLE_NUMBER, YES_OR_NO, Schema, list_of, one_of, record
from bdog_graph.roles.strategies.pointing import Pointing
from bdog_graph.roles.strategies.wire_format import turn_parts

_LONGEST_REMARK = 300


async def is_shared(step: Step, role: str) -> bool:
    """A model in this process reuses a prefix whatever the schema, and would fill every part. So
    would any model whose prompts, being a user's own, do not say which parts to leave empty."""
    is_told = not (await step.prompts()).rewrites_the_debate
    return step.state.has_witnesses and is_told and not (await step.profile(role)).runs_here


def shared_schema(step: Step, pointing: Pointing | None) -> Schema:
    question = step.state.question  # with its closed fields too, so that the schema stays the same
    return record(
        **turn_parts(pointing, may_look=ZOOM in step.settings.tools),
        explanation=TEXT,
        rulings=list_of(YES_OR_NO),
        grounds=list_of(WHOLE_NUMBER),
        **remark_parts(step),
        answer=answers_part(question),
    )


def remark_parts(step: Step) -> dict[str, Schema]:
    names = wire_names(step.state.question)
    which = {"field": one_of(names)} if names else {}
    kinds = [each for each in Remarks.model_fields if names or each != "means"]
    kinds = [each for each in kinds if each != "several" or len(step.state.question.pages) > 1]
    remark = record(**which, kind=one_of(kinds), text=TEXT)
    return {"remarks": list_of(remark)} if step.state.has_witnesses else {}


def with_remarks(question: Question, answers: Answers, data: Json) -> Answers:
    """A remark that names no field of the form, or that says it does not fit, is about them all."""
    paths = dict(zip(wire_names(question), question.fields, strict=False))
    closed = closed_wire_names(question)
    given, said = data.get("remarks"), defaultdict[str, dict[str, str]](dict)
    for remark in given if isinstance(given, list) else []:
        if (
            isinstance(remark, Mapping)
            and (kind := str(remark.get("kind"))) in Remarks.model_fields
        ):
            text = one_line(str(remark.get("text") or "")) or "it gave no cause"
            text = text if kind == "several" else text[:_LONGEST_REMARK]
            is_of_the_file = kind in ("misfit", "several")
            path = None if is_of_the_file else paths.get(str(remark.get("field")))
            if path is None and not is_of_the_file and str(remark.get("field")) in closed:
                continue
            for each in question.fields if path is None else [path]:
                earlier = said[each].get(kind) if kind == "several" else None
                said[each][kind] = f"{earlier}, {text}" if earlier else text
    # A model that cannot make an answer out may well leave it empty.
    answers = {p: FieldAnswer.of(question.fields[p], None) for p in said} | answers
    answers = {
        path: answer.but(remarks=Remarks(**said[path])) if path in said else answer
        for path, answer in answers.items()
    }
    meant = [
        one_line(str(each.get("text")))
        for each in (given if isinstance(given, list) else [])
        if isinstance(each, Mapping) and each.get("kind") == "means"
    ]
    return {path: _meant_alike(each, answers, meant) for path, each in answers.items()}


def _meant_alike(table: FieldAnswer, answers: Answers, meant: list[str]) -> FieldAnswer:
    """A model says what one 1.250 means, and that holds for every such cell of a table."""
    if not (table.rows and meant):
        return table
    amounts = (
        number_that_is(e.text or "", None) for e in spread(answers).values() if e.type == "number"
    )
    groups = {
        (each.unclear_mark, Decimal(said) != each.size)
        for each in amounts
        if each and each.unclear_mark
        for said in meant
        if re.fullmatch(r"\d+(\.\d+)?", said) and Decimal(said) in (each.size, 1000 * each.size)
    }

    def with_its_meaning(cell: FieldAnswer) -> FieldAnswer:
        amount = number_that_is(cell.text or "", None) if cell.type == "number" else None
        ways = [
            parts_thousands
            for mark, parts_thousands in groups
            if amount and mark == amount.unclear_mark
        ]
        if not (amount and len(ways) == 1):
            return cell
        value = amount.signs[0] * amount.size * (1000 if ways[0] else 1)
        return cell.but(remarks=Remarks(means=f"{value:f}"))

    return table.with_rows([{n: with_its_meaning(e) for n, e in row.items()} for row in table.rows])
