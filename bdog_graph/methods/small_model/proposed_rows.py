"""A very small model's tables. Code proposes rows from the page text, and the form's rules choose.

The model only reads cells again, each from a close-up, and only if a rule has proved the rows.
"""

import asyncio
from decimal import Decimal

from bdog_graph.base.answers import Answers, FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.base.result import SECOND_READING
from bdog_graph.base.settings import READ, ZOOM
from bdog_graph.base.tables import (
    Row,
    empty_row,
    field_of,
    path_of,
    spread,
    spread_form,
    table_of,
    tables_of,
)
from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.blueprint.regions import around
from bdog_graph.debate.seams import Prompt
from bdog_graph.documents.images import on_a_square
from bdog_graph.documents.layout import Span
from bdog_graph.documents.rows_on_page import PrintedRow, cells_for, runs_in
from bdog_graph.documents.table_on_page import TableOnPage
from bdog_graph.extraction.rules import exact_values, rules_of
from bdog_graph.methods.answering import refuse_tables
from bdog_graph.methods.small_model.sampling import read_a_phrase, showing_only
from bdog_graph.methods.state import MethodState, Runtime

_MOST_TRIED = 12  # runs of rows
_MOST_READ_AGAIN = 40  # rows. Each takes a second or two


def proposed_tables(runtime: Runtime, answers: Answers) -> Answers:
    """`answers` are those to the form's other fields."""
    if READ not in runtime.settings.tools:
        refuse_tables(runtime, "A very small model that is not given the page text")
    tables = tables_of(runtime.question.fields)
    return {
        path: _proposed(runtime.state, path, columns, answers) for path, columns in tables.items()
    }


def _proposed(
    state: MethodState, path: str, columns: dict[str, Field], answers: Answers
) -> FieldAnswer:
    form = state.question.fields
    if not any(each.type == "number" for each in columns.values()):
        return table_of([])
    amount = _summed_column(state, path)
    figures = {Decimal(str(e.value)) for e in answers.values() if type(e.value) in (int, float)}
    others = " ".join(each.question for each in form.values() if each.type == "number")
    tables = [
        table_of([_row(state, path, row, amount) for row in run.rows])
        for run in runs_in(state.printed, figures, others)[:_MOST_TRIED]
    ]
    proved = (each for each in tables if _is_proved(state, path, answers | {path: each}))
    return next(proved, tables[0] if tables else table_of([]))


def _summed_column(state: MethodState, path: str) -> str:
    """The one that a rule is about, or else the last with numbers."""
    form = state.question.fields
    numbers = [name for name, each in tables_of(form)[path].items() if each.type == "number"]
    rules = " ".join(each.rule or "" for each in form.values())
    return next((name for name in numbers if f"{path}.{name}" in rules), numbers[-1])


def _row(state: MethodState, path: str, printed: PrintedRow, amount: str) -> Row:
    columns = state.question.fields[path].columns or {}
    rows = [
        empty_row(columns)
        | {n: FieldAnswer.of(columns[n], e, state.printed) for n, e in cells.items()}
        for cells in cells_for(printed, columns, amount)
    ]
    has_a_choice = rows[1:] and any(each.rule for each in columns.values())
    sound = (
        e for e in rows if has_a_choice and not _failing(state, {path: table_of([e])}, f"{path}[1]")
    )
    return next(sound, rows[0])


def _failing(state: MethodState, answers: Answers, owner: str) -> bool:
    form = spread_form(state.question.fields, answers)
    values = exact_values(form, spread(answers))
    rules = (e for e in rules_of(form) if (e.owner or "").startswith(owner))
    return any(e.failures(values, True) for e in rules if values.keys() >= set(e.paths))


def _is_proved(state: MethodState, path: str, answers: Answers) -> bool:
    """Whether a rule that sets its rows against another field holds, and none fails."""
    form = spread_form(state.question.fields, answers)
    values = exact_values(form, spread(answers))
    due = [e for e in rules_of(form) if path in e.paths and values.keys() >= set(e.paths)]
    others = (p for rule in due if rule.owner for p in rule.paths if field_of(p, form) != path)
    shown = [values[each] is not None for each in others]
    return bool(shown) and all(shown) and not any(each.failures(values, False) for each in due)


async def read_cells_again(runtime: Runtime, answers: Answers) -> Answers:
    """Each proved table, with only the cells that a close-up can bear out.

    It shows a cell's characters, and not which column a number belongs to. So it is for texts, and
    for the amount of a lone row, which no sum vouches for.
    """
    state, read, tables = runtime.state, {}, tables_of(runtime.question.fields)
    for path, columns in tables.items() if ZOOM in runtime.settings.tools else ():
        rows = answers[path].rows or [] if path in answers else []
        if not (0 < len(rows) <= _MOST_READ_AGAIN and _is_proved(state, path, answers)):
            continue
        table, again = TableOnPage(state.printed, columns, rows), list[Row]()
        wanted = [name for name, each in columns.items() if each.type == "text"]
        wanted += [] if rows[1:] else [_summed_column(state, path)]
        for number, (row, spans) in enumerate(zip(rows, table.spans, strict=True), 1):
            names = [name for name in wanted if name in spans]
            cells = (_read(runtime, path_of(path, number, e), row[e], spans[e]) for e in names)
            again.append(dict(zip(names, await asyncio.gather(*cells), strict=True)))
        read[path] = table_of(again)
    return read


async def _read(runtime: Runtime, path: str, cell: FieldAnswer, span: Span) -> FieldAnswer:
    text = (await runtime.models.prompts()).render("transcribe").strip()
    asked = runtime.asking(runtime.question.model_copy(update={"form": None, "text": text}))
    # The model would stretch one line of text to fill its square.
    line = on_a_square(await runtime.resources.images.close_up(around(span.regions)))
    prompt = await showing_only(runtime, Prompt(None, "opponent", is_blind=True), line)
    said = (await read_a_phrase(asked, f"{SECOND_READING}: {path}", prompt)).answer
    # The close-up may hold a little more than the cell, such as a count before a name.
    is_the_same = letters_and_digits(cell.said) in letters_and_digits(said)
    return cell if is_the_same else cell.but(text=said, value=None)
