"""Checking each cell of a table against the text in its own row and column."""

from collections.abc import Collection
from decimal import Decimal
from itertools import product

from bdog_graph.base.answers import NOT_SHOWN, Answers, FieldAnswer, Ground, name_of
from bdog_graph.base.result import Objection
from bdog_graph.base.settings import READ
from bdog_graph.base.tables import Row, path_of, tables_of
from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.blueprint.regions import around
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.documents.layout import Span
from bdog_graph.documents.page_text import PageText
from bdog_graph.documents.table_on_page import TableOnPage, is_in_line
from bdog_graph.extraction.missing_rows import unaccounted
from bdog_graph.extraction.state import ExtractionState
from bdog_graph.verification.checks import doubt_of_a_check
from bdog_graph.verification.contradiction import may_have_missed, says_otherwise
from bdog_graph.verification.text_check import Checked, finding, notes_on, unsettled


class TableChecks(Verifier[ExtractionState]):
    """A table's own answer is the claim that it has just those rows."""

    def check_answers(self, state: ExtractionState, answers: Answers) -> Answers:
        values = (e.value for p, e in (state.closed_fields | answers).items() if "[" not in p)
        others = {Decimal(str(each)) for each in values if type(each) in (int, float)}
        checked = dict(answers)
        for path, columns in tables_of(state.question.fields).items():
            if path not in answers:
                continue
            table = TableOnPage(state.printed, columns, rows_among(answers, path, columns))
            for number, name in product(range(len(table.rows)), columns):
                cell_path = path_of(path, number + 1, name)
                cell = _with_its_place(state, path, table, number, name)
                checked[cell_path] = cell.but(doubt=cell.doubt or doubt_of_a_check(cell_path, cell))
            checked[path] = _with_its_rows_checked(state, path, answers[path], table, others)
        return checked

    def testify(
        self, state: ExtractionState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        for path in tables_of(state.question.fields).keys() & answers.keys():
            if reason := doubt_of_a_check(path, answers[path]):
                heard[path].objections.append(Objection(by=READ, reason=reason))


def rows_among(cells: Answers, table: str, columns: Collection[str]) -> list[Row]:
    """A table's rows, from its cells by their paths."""
    rows: list[Row] = []
    while path_of(table, len(rows) + 1, next(iter(columns))) in cells:
        rows.append({name: cells[path_of(table, len(rows) + 1, name)] for name in columns})
    return rows


def _with_its_rows_checked(
    state: ExtractionState, path: str, own: FieldAnswer, table: TableOnPage, others: set[Decimal]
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


def _with_its_place(
    state: ExtractionState, path: str, table: TableOnPage, number: int, column: str
) -> FieldAnswer:
    """That cell, with its check and its one ground."""
    cell, checked = table.rows[number][column], _checked(state, table, number, column)
    if not (cell.text or checked.findings):
        return cell.but(check="unchecked", grounds=[])
    ground = Ground(
        names=[path_of(path, number + 1), name_of(column)],
        value=cell.text or NOT_SHOWN,
        basis="read",
        check=checked.check,
        regions=[note.region for note in checked.findings if note.region],
        evidence=[] if checked.check == "confirmed" else checked.findings,
    )
    return cell.but(check=checked.check, grounds=[ground])


def _checked(state: ExtractionState, table: TableOnPage, number: int, column: str) -> Checked:
    field, text = table.columns[column], table.rows[number][column].text
    if field.options or not state.printed.lines:
        return Checked()
    span = table.spans[number].get(column)
    if field.type != "text" and (rival := _rival(table, number, column)):
        near = table.lines_around(number)
        is_beside = table.number_of(rival) == table.anchors[number]
        if (
            text
            and not span
            and is_beside
            and says_otherwise(text, field, [rival], near, state.printed)
        ):
            return Checked("contradicted", notes_on(state, READ, [rival]))
        return _doubted(state, f"found '{rival.text}' in this row and column", rival)
    if text is None:
        return Checked()
    if span is None:
        return _not_in_its_row(state, table, number, column, text)
    if table.number_of(span) != table.anchors[number] and table.is_interleaved(number):
        return _doubted(state, "found this only in another row's text", span)
    others = (name for name in table.columns if name != column and field.type != "text")
    is_astray = not is_in_line(span, course := table.course_of(column, number))
    if course and is_astray and any(_has_swapped(table, number, span, e, course) for e in others):
        return _doubted(state, "found this in another column", span)
    return Checked("confirmed", notes_on(state, READ, [span]))


def _rival(table: TableOnPage, number: int, column: str) -> Span | None:
    """A value that no cell has, where this cell belongs: in the rest of its row, in its column."""
    spans, course = table.spans[number], table.course_of(column, number)
    own = spans.get(column)
    rows = {table.number_of(each) for name, each in spans.items() if name != column}
    if table.rows[number][column].text and all(e.value is None for e in spans.values()):
        rows |= set(table.band(number, reach=1))  # its figures may have a printed row of their own
    if own and table.number_of(own) in rows and (course is None or is_in_line(own, course)):
        return None
    values = (each for row in sorted(rows) for each in table.free_values(row, column))
    text = letters_and_digits(table.rows[number][column].text or "")
    values = (each for each in values if own or letters_and_digits(each.text) != text)
    return next((e for e in values if is_in_line(e, course or (own.sides if own else None))), None)


def _has_swapped(
    table: TableOnPage, number: int, span: Span, other: str, course: tuple[float, float]
) -> bool:
    theirs = table.spans[number].get(other)
    return is_in_line(span, table.course_of(other, number)) and (
        theirs is None or is_in_line(theirs, course)
    )


def _not_in_its_row(
    state: ExtractionState, table: TableOnPage, number: int, column: str, text: str
) -> Checked:
    """That is harmless only if the reader may have missed or garbled it there."""
    lines = table.lines_around(number)
    is_elsewhere = len(letters_and_digits(text)) > 1 and bool(
        state.printed.where(text, table.columns[column])
    )
    if is_elsewhere or not lines:
        said = "found this only in another row" if lines else "found no text left for this row"
        return unsettled(state, READ, said, raises_doubt=True)
    # A long text may wrap round the figures of its row.
    around = letters_and_digits("".join(each.text for each in lines))
    words = [letters_and_digits(each) for each in text.split()]
    is_wrapped = len(words) > 2 and _are_in_order(words, around)
    is_harmless = is_wrapped or may_have_missed(text, PageText(lines))
    row = Span("", tuple(state.printed.rows[table.anchors[number]][:1]), 0, 0)
    return _doubted(state, "did not find this in its row", row, raises_doubt=not is_harmless)


def _are_in_order(words: list[str], letters: str) -> bool:
    place = 0
    for word in words:
        if (place := letters.find(word, place)) < 0:
            return False
        place += len(word)
    return True


def _doubted(state: ExtractionState, said: str, at: Span, *, raises_doubt: bool = True) -> Checked:
    (note,) = unsettled(state, READ, said, raises_doubt=raises_doubt).findings
    return Checked("unchecked", [note.model_copy(update={"region": at.regions[0]})])
