"""Checking each cell of a table against the text in its own row and column."""

from decimal import Decimal
from itertools import product

from bdog_graph.base.answers import NOT_SHOWN, Answers, FieldAnswer, Ground, name_of
from bdog_graph.base.result import Objection
from bdog_graph.base.settings import READ
from bdog_graph.base.tables import path_of, rows_among, tables_of
from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.blueprint.regions import around
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.debate.state import required
from bdog_graph.documents.layout import Span, rest_of
from bdog_graph.documents.page_text import PageText, is_about_a_scale
from bdog_graph.documents.table_on_page import TableOnPage, is_in_line, is_printed_as_given
from bdog_graph.extraction.cell_checks import (
    Headings,
    begins_in_the_row_above,
    has_swapped,
    left_out_above,
    left_out_of,
    left_out_overleaf,
)
from bdog_graph.extraction.missing_rows import sum_among_its_rows, unaccounted
from bdog_graph.extraction.state import ExtractionState
from bdog_graph.verification.checks import doubt_of_a_check
from bdog_graph.verification.contradiction import may_be_misread, may_have_missed, says_otherwise
from bdog_graph.verification.text_check import Checked, found_at, notes_on, unsettled

_NOTHING = ("NA", "N/A", "n/a")  # which extractors write where nothing is printed
_FEWEST_UNPRINTED = 3  # columns
_TELLING = 5  # letters and digits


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
            headings = None if _is_no_copy(table) else Headings(table)
            for number, name in product(range(len(table.rows)), columns):
                cell_path = path_of(path, number + 1, name)
                found = _checked(state, table, headings, number, name)
                cell = _with_its_place(path, number, name, table.rows[number][name], found)
                checked[cell_path] = cell.but(doubt=cell.doubt or doubt_of_a_check(cell_path, cell))
            own = answers[path].but(check="unchecked", grounds=[])
            checked[path] = (
                _with_its_rows_checked(state, path, own, table, others) if headings else own
            )
        return checked

    def testify(
        self, state: ExtractionState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        for path in tables_of(state.question.fields).keys() & answers.keys():
            if reason := doubt_of_a_check(path, answers[path]):
                heard[path].objections.append(Objection(by=READ, reason=reason))


def _with_its_rows_checked(
    state: ExtractionState, path: str, own: FieldAnswer, table: TableOnPage, others: set[Decimal]
) -> FieldAnswer:
    if not table.anchors:
        return own
    if (number := sum_among_its_rows(table)) is not None and number in table.anchors:
        lines, why = table.printed.rows[table.anchors[number]], "is a sum of the rows above it"
    elif found := unaccounted(table, others):
        lines, why = found, "no row accounts for"
    else:
        return own.but(check="confirmed", grounds=[])
    said = f"found '{' '.join(each.text for each in lines)}', which {why}"
    place = around([each.region for each in lines])
    # A map's entries are often chosen from among other labelled values.
    is_a_map = any(each.shape and each.shape.role == "name" for each in table.columns.values())
    (note,) = unsettled(state, READ, said, raises_doubt=not is_a_map, at=place).findings
    ground = Ground(names=[path, "rows"], value=own.text, regions=[place], evidence=[note])
    return own.but(check="unchecked", grounds=[ground])


def _with_its_place(
    path: str, number: int, column: str, cell: FieldAnswer, checked: Checked
) -> FieldAnswer:
    """That cell, with its check and its one ground."""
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


def _checked(
    state: ExtractionState, table: TableOnPage, headings: Headings | None, number: int, column: str
) -> Checked:
    """There are no `headings` for a list that is no printed table."""
    field, text = table.columns[column], table.rows[number][column].text
    span = table.spans[number].get(column)
    is_a_filler = text and (text in _NOTHING or (field.shape and text == field.shape.default))
    if not (is_printed_as_given(field) and state.printed.lines) or (is_a_filler and not span):
        return Checked()
    if is_about_a_scale(column) and (note := _scale_in(table, number, column)):
        return found_at(state, READ, [note])
    if headings is None or (
        text and not span and len(table.columns) == 1 and table.free_places(number, column)
    ):
        return _among_its_neighbours(state, table, number, column) if text else Checked()
    is_its_own_value = field.type != "text" and (number, column) not in table.shared
    if is_its_own_value and (rival := _rival(table, number, column)):
        if text and not span:
            if may_be_misread(rival.lines[0], text):
                said = f"could not make out '{rival.text}'"
                return _doubted(state, said, rival, raises_doubt=False)
            is_beside = table.number_of(rival) == table.anchors[number]
            near = table.lines_around(number)
            if is_beside and says_otherwise(text, field, [rival], near, state.printed):
                return Checked("contradicted", notes_on(state, READ, [rival]))
        return _doubted(state, f"found '{rival.text}' in this row and column", rival)
    if text is None:
        return Checked()
    if span is None:
        return _not_in_its_row(state, table, number, column, text)
    if (number, column) in table.shared or table.is_outer(column):
        return found_at(state, READ, [span])
    if table.number_of(span) != table.anchors[number] and table.is_interleaved(number):
        return _doubted(state, "found this only in another row's text", span)
    if heading := headings.another_over(number, column):
        return _doubted(state, f"found this under '{heading}'", span)
    if has_swapped(table, number, column):
        return _doubted(state, "found this in another column", span)
    if headings.is_unsettled(column):
        said = "found this, but no heading that tells its column"
        return _doubted(state, said, span, raises_doubt=False)
    if span.value is None:
        if begins_in_the_row_above(table, number, column):
            return _doubted(state, f"found '{span.lines[0].text}' in the cell above", span)
        if first_line := left_out_above(table, number, column):
            return _doubted(state, f"found '{first_line.text}' in this cell too", first_line)
        if last_line := left_out_overleaf(table, number, column):
            said = f"found '{last_line.text}' on the next page, where this cell may go on"
            return _doubted(state, said, last_line)
        if left_out := left_out_of(table, span, column):
            rest, is_certain = left_out
            said = f"found '{rest.text}' {'in this cell too' if is_certain else 'next to it'}"
            return _doubted(state, said, rest, raises_doubt=is_certain)
        if not (span.is_struck or state.printed.layout.option_at(span)):
            return Checked("confirmed", notes_on(state, READ, [span]))
    return found_at(state, READ, [span])


def _scale_in(table: TableOnPage, number: int, column: str) -> Span | None:
    """The note above one of the row's figures that gives the scale which this cell has."""
    figures = (table.places_of(number, each) for each in table.columns if each != column)
    spans = (span for places in figures for some in places.values() for span in some)
    notes = filter(None, map(table.printed.scale_of, spans))
    scale = table.rows[number][column].value
    return next((rest_of(each.line) for each in notes if 10**each.power == scale), None)


def _is_no_copy(table: TableOnPage) -> bool:
    """Whether its rows describe figures from here and there, as a period, a unit and a value may.

    Most of its columns are then printed in none of its rows.
    """
    filled = [name for name in table.columns if any(row[name].text for row in table.rows)]
    placed = [name for name in filled if any(name in spans for spans in table.spans)]
    telling = [e for e in placed if any(len(row[e].text or "") > 2 for row in table.rows)]
    is_schemas = any(each.shape for each in table.columns.values())
    return is_schemas and len(filled) - len(telling) >= max(_FEWEST_UNPRINTED, len(telling))


def _among_its_neighbours(
    state: ExtractionState, table: TableOnPage, number: int, column: str
) -> Checked:
    """For a value of a list that is no printed table. It is confirmed only in one printed row with
    another of the list, or if it has so many characters that it is not found by chance."""
    field, text = table.columns[column], required(table.rows[number][column].text)
    places = table.places_of(number, column)
    others = (e for e in (number - 1, number + 1) if 0 <= e < len(table.rows))
    others = (each for each in others if table.rows[each][column].text != text)
    rows = places.keys() & {row for each in others for row in table.places_of(each, column)}
    if not rows and len(letters_and_digits(text).strip("0")) >= _TELLING:
        rows = set(places)
    if rows and len(text) > 1:
        return found_at(state, READ, [span for row in sorted(rows) for span in places[row]])
    # A figure with decimals or of many digits is copied, where a period or a scale is worked out.
    is_a_figure = state.printed.value_in(text, field) and len(text.strip("0-")) > 2
    said = "found this, but not beside the others" if places else "did not find this"
    return unsettled(state, READ, said, raises_doubt=bool(is_a_figure and not places))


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


def _not_in_its_row(
    state: ExtractionState, table: TableOnPage, number: int, column: str, text: str
) -> Checked:
    """That is harmless only if the reader may have missed or garbled it there."""
    lines = table.lines_around(number)
    if poor := next((e for e in lines if table.is_unused(e) and may_be_misread(e, text)), None):
        return _doubted(
            state, f"could not make out '{poor.text}'", rest_of(poor), raises_doubt=False
        )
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
    return unsettled(state, READ, said, raises_doubt=raises_doubt, at=at.regions[0])
