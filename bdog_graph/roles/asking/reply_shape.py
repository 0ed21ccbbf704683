"""The schema of a capable model's replies, and the remarks that any of them may hold.

A provider's cache starts with the schema. So in a debate with witnesses all roles are given one
schema, each leaves empty what is not its own, and the pictures are paid for once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from bdog_graph.blueprint.keys import one_line
from bdog_graph.engine.form_replies import for_each_field, wire_names
from bdog_graph.engine.step import Step
from bdog_graph.models.schema import TEXT, WHOLE_NUMBER, YES_OR_NO, Schema, list_of, one_of, record
from bdog_graph.question.answered import Answers
from bdog_graph.question.field_answer import FieldAnswer, Remarks
from bdog_graph.question.question import Question
from bdog_graph.result import Json
from bdog_graph.roles.asking.pointing import Pointing
from bdog_graph.roles.asking.wire_format import turn_parts
from bdog_graph.tools.registry import ZOOM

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
        answer=for_each_field(question, TEXT),
    )


def remark_parts(step: Step) -> dict[str, Schema]:
    names = wire_names(step.state.question)
    which = {"field": one_of(names)} if names else {}
    kinds = [each for each in Remarks.model_fields if names or each != "means"]
    remark = record(**which, kind=one_of(kinds), text=TEXT)
    return {"remarks": list_of(remark)} if step.state.has_witnesses else {}


def with_remarks(question: Question, answers: Answers, data: Json) -> Answers:
    """A remark that names no field of the form, or that says it does not fit, is about them all."""
    paths = dict(zip(wire_names(question), question.fields, strict=False))
    closed = [each for each in question.all_names if each not in question.fields]
    given, said = data.get("remarks"), defaultdict[str, dict[str, str]](dict)
    for remark in given if isinstance(given, list) else []:
        if (
            isinstance(remark, Mapping)
            and (kind := str(remark.get("kind"))) in Remarks.model_fields
        ):
            text = one_line(str(remark.get("text") or ""))[:_LONGEST_REMARK] or "it gave no cause"
            path = None if kind == "misfit" else paths.get(str(remark.get("field")))
            if path is None and kind != "misfit" and remark.get("field") in closed:
                continue
            for each in question.fields if path is None else [path]:
                said[each][kind] = text
    # A model that cannot make an answer out may well leave it empty.
    answers = {p: FieldAnswer.of(question.fields[p], None) for p in said} | answers
    return {
        path: answer.but(remarks=Remarks(**said[path])) if path in said else answer
        for path, answer in answers.items()
    }
