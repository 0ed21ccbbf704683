"""A decision, and which field of a form it applies to. Nothing here reads or writes.

A decision is about a file's content and a field. It is about no path, model, setting or debate, so
it outlives them all.
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

from pydantic import BaseModel

from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.field import Field, in_words
from bdog_graph.base.question import Question
from bdog_graph.base.result import Review
from bdog_graph.blueprint.parts import canonical
from bdog_graph.extraction.identity import earlier_names, names_now, questions_of, twins_of


class Decided(BaseModel):
    key: str  # see `keys_for`
    time: str
    answer: FieldAnswer  # as the person left it, and with their name
    thread: str | None = None  # of the debate that it was taken in, or that gave its sheet's cell
    is_audit: bool = False
    # For one typed into a sheet: another person's decision that the sheet did not show yet.
    against: FieldAnswer | None = None
    # The field as its form had it. Format 3 recorded none of these.
    question: str = ""
    name: str | None = None
    twins: list[str] = []  # the names of all its fields with that question
    columns: dict[str, str] = {}  # for a table, each column's question

    @classmethod
    def on(cls, content: str, asked: Question, path: str, answer: FieldAnswer, **more: Any) -> Self:
        questions = questions_of(asked.fields)
        return cls(
            key=keys_for(content, asked)[path],
            answer=answer.without_evidence(),
            question=questions[path],
            name=path,
            twins=twins_of(questions, questions[path]),
            columns=questions_of(asked.fields[path].columns),
            **more,
        )


@dataclass(frozen=True)
class Standing:
    """The latest decision that may be about a field."""

    decided: Decided
    earlier: tuple[Decided, ...]  # the decisions that it replaced
    answer: FieldAnswer | None  # in that field's type. None if it may belong to another field
    doubt: str | None = None  # why a person must decide the field again

    def first_in(self, threads: Collection[str]) -> Decided:
        """The first decision that was taken in those debates, or else the latest."""
        return next((each for each in self.earlier if each.thread in threads), self.decided)


def standing_of(
    history: Sequence[Decided], name: str, twins: Sequence[str], field: Field
) -> Standing | None:
    """`history` holds the decisions on one content and question, the latest last."""
    found: Standing | None = None
    for each in history:
        # Names that have once stood side by side are different fields, in any form.
        before = {*each.twins, *(n for e in history if each.name in e.twins for n in e.twins)}
        names, is_certain = names_now(each.name, before, twins)
        if name not in names:
            continue
        if not _has_the_columns(each, field):
            if found and found.answer and _has_other_cells(each, found.answer, field):
                later = f"{each.answer.reviewer} later decided some of its columns otherwise."
                found = replace(found, doubt=later)
            continue
        answer, doubt = _retyped(each.against or each.answer, each, field), None
        said = f"{(each.against or each.answer).reviewer} decided '{each.against or each.answer}'"
        if each.against:
            doubt = f"The sheet has '{each.answer}', but {said}."
        if not is_certain or (field.columns and answer and answer.rows and not each.columns):
            answer, doubt = None, f"{said}, but perhaps for another field or other columns."
        found = Standing(each, (*found.earlier, found.decided) if found else (), answer, doubt)
    # The field may now have a type or choices that the decision does not fit.
    return found if found and (found.answer or found.doubt) else None


def _has_the_columns(decided: Decided, field: Field) -> bool:
    """Whether a decision covers all of a table's columns. A new or changed one is undecided."""
    wanted = questions_of(field.columns)
    return not decided.columns or earlier_names(decided.columns, wanted).keys() == wanted.keys()


def _has_other_cells(decided: Decided, table: FieldAnswer, field: Field) -> bool:
    """Whether a decision on another version of the table differs in the columns they share."""
    shared = earlier_names(decided.columns, questions_of(field.columns))
    ours = [[row[name].value for name in shared] for row in table.rows or []]
    theirs = [[row[name].value for name in shared.values()] for row in decided.answer.rows or []]
    return bool(shared) and ours != theirs


def _retyped(answer: FieldAnswer, decided: Decided, field: Field) -> FieldAnswer | None:
    """Convert a decided answer to the field's present type and columns. None if it won't fit."""
    if not (field.columns or answer.rows):
        return _with_its_type(answer, field)
    columns = field.columns or {}
    was = earlier_names(decided.columns, questions_of(columns))
    rows = [
        {
            name: cell
            for name, column in columns.items()
            if (own := row.get(was.get(name, name))) and (cell := _with_its_type(own, column))
        }
        for row in answer.rows or []
    ]
    is_whole = columns and (rows or not answer.text) and all(len(e) == len(columns) for e in rows)
    return answer.with_rows(rows) if is_whole else None


def _with_its_type(answer: FieldAnswer, field: Field) -> FieldAnswer | None:
    if answer.text is None:
        return answer.but(type=field.type, value=None, rows=None)
    if answer.type == field.type and not field.choices:
        return answer
    # Its value has one meaning, which the text that it was read from may not have.
    is_number = answer.type == "number" and field.type != "text"
    text = in_words(Decimal(str(answer.value))) if is_number else answer.text
    fresh = FieldAnswer.of(field, text)
    kept = {"reviewer": answer.reviewer, "confidence": answer.confidence, "check": answer.check}
    return None if fresh.doubt else fresh.but(**kept)


def content_of(images: Sequence[str], thread: str = "") -> str:
    """A hash of a question's pictures, which ignores a file's name and metadata.

    A question with no picture is about no file, so its decisions stay with its thread.
    """
    return digest_of(list(images) or thread)


def keys_for(content: str, question: Question) -> dict[str, str]:
    """The log's key for each field, by path. Twins (fields with one question) share a key."""
    context, questions = canonical(question.context), questions_of(question.fields)
    return {path: digest_of([content, each, context]) for path, each in questions.items()}


def decisions_in(
    question: Question, reviews: Sequence[Review], thread: str, created: str
) -> list[Decided]:
    """The decisions in a debate's reviews. Format 1 kept no time, so `created` stands in."""
    content = content_of(question.images, thread)
    audits = [review.point == "audit" for review in reviews]
    return [
        Decided.on(
            content,
            question,
            path,
            answer,
            time=review.time or created,
            thread=thread,
            is_audit=any(audits[: number + 1]),  # a correction after an audit is a part of it
        )
        for number, review in enumerate(reviews)
        for path, answer in review.answers.items()
        if not review.is_inherited
    ]


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]
