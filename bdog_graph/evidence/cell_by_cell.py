"""Taking tables apart, so that each cell is checked and witnessed like a field, and back again."""

from collections.abc import Mapping
from decimal import Decimal

from bdog_graph.base.answers import DISPUTED, Answers, FieldAnswer, Ground
from bdog_graph.base.field import Field
from bdog_graph.base.settings import READ
from bdog_graph.base.tables import (
    aligned,
    cells_in_doubt,
    empty_row,
    is_decided,
    path_of,
    row_text,
    spread,
    spread_form,
    tables_of,
)
from bdog_graph.blueprint.regions import around
from bdog_graph.documents.table_on_page import TableOnPage
from bdog_graph.evidence.answer_check import with_its_check
from bdog_graph.evidence.cell_checks import with_its_place
from bdog_graph.evidence.checks import finding
from bdog_graph.evidence.missing_rows import unaccounted
from bdog_graph.evidence.remarks import with_its_meaning
from bdog_graph.state import State


def checked_cell_by_cell(state: State, answers: Answers) -> tuple[State, Answers]:
    """The answers with their meanings and checks, and the debate as if each cell were a field."""
    tables = tables_of(state.question.fields)
    if tables:
        state = _spread_out(state, state.closed_fields | answers)
    checked = {p: with_its_meaning(state, p, e) for p, e in spread(answers).items()}
    values = (e.value for p, e in (state.closed_fields | checked).items() if "[" not in p)
    others = {Decimal(str(each)) for each in values if type(each) in (int, float)}
    for path, answer in answers.items():
        if path not in tables:
            checked[path] = with_its_check(state, path, checked[path])
            continue
        numbers, columns = range(len(answer.rows or [])), tables[path]
        rows = [{name: checked[path_of(path, n + 1, name)] for name in columns} for n in numbers]
        table = TableOnPage(state.printed, columns, rows)
        for number in numbers:
            for name in columns:
                cell = with_its_place(state, path, table, number, name)
                checked[path_of(path, number + 1, name)] = cell
        checked[path] = _with_its_rows_checked(state, path, checked[path], table, others)
    return state, checked


def gathered(form: Mapping[str, Field], flat: Answers) -> Answers:
    """With each cell back in its table, which is then as sure as the least sure of its parts."""
    answers = {path: flat[path] for path in form if path in flat}
    for path, columns in tables_of(form).items():
        rows: list[Answers] = []
        while path_of(path, len(rows) + 1, next(iter(columns))) in flat:
            rows.append({name: flat[path_of(path, len(rows) + 1, name)] for name in columns})
        if own := answers.get(path):
            answers[path] = as_its_weakest_part(own.with_rows(rows))
    return answers


def as_its_weakest_part(table: FieldAnswer) -> FieldAnswer:
    if is_decided(table):
        return table
    doubt = None if table.reviewer and not table.is_corrected else table.doubt
    parts = [table, *(cell for row in table.rows or [] for cell in row.values())]
    checks = {each.check for each in parts if each.text}
    levels = [each.confidence or 0 for each in parts if not each.reviewer]
    return table.but(
        reviewer=None,
        confidence=min([*levels, DISPUTED] if doubt and table.reviewer else levels),
        doubt=doubt or cells_in_doubt(table),
        check=max(
            checks, key=("confirmed", "unchecked", "contradicted").index, default="unchecked"
        ),
    )


def _with_its_rows_checked(
    state: State, path: str, own: FieldAnswer, table: TableOnPage, others: set[Decimal]
) -> FieldAnswer:
    if not table.anchors:
        return own.but(check="unchecked", grounds=[])
    if (lines := unaccounted(table, others)) is None:
        return own.but(check="confirmed", grounds=[])
    said = f"found '{' '.join(each.text for each in lines)}', which no row accounts for"
    place = around([each.region for each in lines])
    note = finding(state, READ, said, place).model_copy(update={"raises_doubt": True})
    ground = Ground(names=[path, "rows"], value=own.text, regions=[place], evidence=[note])
    return own.but(check="unchecked", grounds=[ground])


def _spread_out(state: State, answers: Answers) -> State:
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
