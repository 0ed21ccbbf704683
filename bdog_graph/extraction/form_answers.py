"""A form as an answer format: one reply answers every field, and a table is a list of rows."""

import json
from collections.abc import Callable, Mapping
from itertools import islice

from bdog_graph.base.answers import Answers, FieldAnswer, Rating
from bdog_graph.base.field import Field, says_not_shown, unmistakable
from bdog_graph.base.question import Question, keys_for
from bdog_graph.base.tables import (
    aligned,
    as_its_weakest_part,
    empty_row,
    path_of,
    row_text,
    rows_among,
    spread,
    spread_form,
    table_of,
    tables_of,
)
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.answer_formats import text_in
from bdog_graph.debate.seams import AnswerFormat, ContextProvider, Prompt, Verifiers
from bdog_graph.debate.state import required
from bdog_graph.debate.verdict import objections_to_answers
from bdog_graph.extraction.disputed_rows import tables_in, tables_read
from bdog_graph.extraction.rule_check import RuleCheck
from bdog_graph.extraction.state import ExtractionState, Runtime
from bdog_graph.limits import MAX_CELLS_AT_ONCE
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.request import TEXT, Schema, list_of, record

_MOST_ROWS_SHOWN = 200


class FormAnswers(AnswerFormat[ExtractionState]):
    def schema(self, question: Question, *, is_final: bool) -> Schema:
        def schema_of(field: Field) -> Schema:
            cells = dict.fromkeys(column_keys(field).values(), TEXT)
            return list_of(record(**cells) if cells else TEXT) if field.columns else TEXT

        keys = question.reply_keys
        return record(**{keys[path]: schema_of(each) for path, each in question.fields.items()})

    def read(
        self, state: ExtractionState, question: Question, given: object, *, is_final: bool
    ) -> Answers:
        answers: Answers = {}
        for path, key in question.reply_keys.items():
            field = question.fields[path]
            if isinstance(given, dict) and key in given:
                if field.columns:
                    answers[path] = _table_in(state, path, field, given[key])
                elif (text := _text_in(given[key], field)) or given[key] is None:
                    answers[path] = FieldAnswer.of(field, text, state.printed)
            answer = answers.get(path)
            is_unreadable = not answer or (answer.text and answer.value is None)
            if is_final and field.options and is_unreadable:
                raise UnreadableError(f"its {key} was not one of {', '.join(field.options)}")
            if is_final and not answer:
                raise UnreadableError(f"its {key} was not given")
        return answers

    def asked_of(self, state: ExtractionState, question: Question, role: str) -> Question:
        """No model writes a table out a second time. Debaters edit its rows in the graph."""
        tables = tables_read(state) if role == "moderator" else tables_of(question.fields)
        return question.without(tables)

    def parts_of(self, question: Question) -> list[Question]:
        parts, size = [list[str]()], 0
        for path, field in question.fields.items():
            own = 1 + len(field.columns or ())
            if size + own > MAX_CELLS_AT_ONCE and parts[-1]:
                parts, size = [*parts, []], 0
            parts[-1].append(path)
            size += own
        return [question.without(question.fields.keys() - set(each)) for each in parts]

    def from_graph(self, state: ExtractionState, conclusion: Blueprint) -> Answers:
        return tables_in(state, conclusion)

    def spread(self, state: ExtractionState, answers: Answers) -> tuple[ExtractionState, Answers]:
        """Each cell becomes a field, so that it is checked and witnessed like one."""
        if tables_of(state.question.fields):
            state = _spread_out(state, state.closed_fields | answers)
        return state, spread(answers)

    def gather(
        self, state: ExtractionState, verifiers: Verifiers, rate: Callable[[Verifiers], Answers]
    ) -> Answers:
        """With each cell back in its table, which is as sure as the least sure of its parts."""
        form, flat = state.question.fields, rate(verifiers)
        # A correction can change what a rule says, so the rating without the rules is kept too.
        ruled = [p for p, each in flat.items() if any(e.kind == "rule" for e in each.witnesses)]
        ruled = [path for path in ruled if flat[path] is not state.closed_fields.get(path)]
        others = tuple(each for each in verifiers if not isinstance(each, RuleCheck))
        apart = rate(others) if ruled else {}
        for path in ruled:
            rating = Rating(confidence=apart[path].confidence, doubt=apart[path].doubt)
            flat[path] = flat[path].but(apart_from_rules=rating)

        answers = {path: flat[path] for path in form if path in flat}
        for path, columns in tables_of(form).items():
            if own := answers.get(path):
                answers[path] = as_its_weakest_part(own.with_rows(rows_among(flat, path, columns)))
        return answers


class FormContext(ContextProvider):
    """The values of form.txt and rows.txt."""

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        state, question = runtime.state, runtime.question
        form = {key: question.fields[path] for path, key in question.reply_keys.items()}
        prompt.values["form"] = form
        prompt.values["tables"] = {
            key: {column_keys(field)[name]: each for name, each in field.columns.items() if name}
            for key, field in form.items()
            if field.columns
        }
        if prompt.name not in ("proponent", "opponent", "moderator"):
            return
        tables, is_a_turn = tables_read(state), prompt.name != "moderator"
        # Debaters are shown all of a table's rows only if the table is objected to as a whole.
        graph, rows = required(state.blueprint), dict[str, str]()
        objections = objections_to_answers(runtime, graph) if tables and is_a_turn else []
        for path in (path for path in tables if any(each.path == path for each in objections)):
            numbered = islice(enumerate(tables[path].rows or [], 1), _MOST_ROWS_SHOWN)
            rows |= {path_of(path, number): row_text(row) for number, row in numbered}
        prompt.values |= {
            "has_closed_fields": bool(state.closed_fields),
            "tables_read": list(tables),
            "rows": rows and json.dumps(rows, ensure_ascii=False),
            "leaves_tables": is_a_turn or bool(tables),
        }


def column_keys(field: Field) -> dict[str, str]:
    """Each column's key in a reply. A list of plain values has none."""
    return keys_for([name for name in field.columns or () if name], "column")


def _text_in(said: object, field: Field) -> str | None:
    is_a_number = field.type == "number" and isinstance(said, int | float)
    return unmistakable(json.dumps(said)) if is_a_number else text_in(said)


def _table_in(state: ExtractionState, path: str, field: Field, said: object) -> FieldAnswer:
    """A row that cannot be read is never left out in silence, so it costs the whole reply."""
    columns, keys = field.columns or {}, list(column_keys(field).values())
    if said is None or (isinstance(said, str) and (says_not_shown(said) or not said)):
        said = []
    if not isinstance(said, list) or any(isinstance(each, dict) != bool(keys) for each in said):
        raise UnreadableError(f"its table {path} was not a list of rows")
    if unknown := [key for each in said if keys for key in each if key not in keys]:
        raise UnreadableError(f"its table {path} has no column '{one_line(unknown[0])[:80]}'")
    rows = [
        {
            name: FieldAnswer.of(column, _text_in(cell, column), state.printed)
            for (name, column), cell in zip(
                columns.items(), map(each.get, keys) if keys else [each], strict=True
            )
        }
        for each in said
    ]
    return table_of(list(filter(row_text, rows)), path)


def _spread_out(state: ExtractionState, answers: Answers) -> ExtractionState:
    form = state.question.fields
    flat = state.for_question(
        state.question.model_copy(update={"form": spread_form(form, answers)})
    )
    flat.closed_fields = spread(state.closed_fields)
    flat.answered_first = spread(_in_step_with(answers, state.answered_first, form))
    flat.answered_second = spread(_in_step_with(answers, state.answered_second, form))
    flat.suggestions = {
        cell: each.model_copy(update={"answer": answer})
        for path, each in state.suggestions.items()
        for cell, answer in spread(_in_step_with(answers, {path: each.answer}, form)).items()
    }
    return flat


def _in_step_with(answers: Answers, reading: Answers, form: Mapping[str, Field]) -> Answers:
    """A reading with its rows where the answers have them. Its own text says how they differ."""
    moved = dict(reading)
    for path, columns in tables_of(form).items():
        if path not in reading or path not in answers:
            moved.pop(path, None)
            continue
        ours, theirs = answers[path].rows or [], reading[path].rows or []
        pairs = aligned(ours, theirs)
        rows = [
            empty_row(columns) if n is None else theirs[n] for own, n in pairs if own is not None
        ]
        differences = [
            f"with {row_text(theirs[n or 0])}" if own is None else f"without {row_text(ours[own])}"
            for own, n in pairs
            if own is None or n is None
        ]
        text = ", ".join([str(reading[path]), *differences[:2]]) if theirs else None
        moved[path] = reading[path].but(rows=rows, text=text)
    return moved
