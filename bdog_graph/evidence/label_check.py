"""Checking a value against the print that belongs to its label. Elsewhere, it does not count."""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.evidence.checks import Checked, finding, notes_on, was_read
from bdog_graph.evidence.contradiction import says_otherwise
from bdog_graph.limits import MAX_PLACES
from bdog_graph.question.amount import Amount
from bdog_graph.question.field import Field
from bdog_graph.state import State
from bdog_graph.tools.labelled import (
    beside,
    in_the_column,
    is_whole,
    lies_in,
    places_of_label,
    values_in,
)
from bdog_graph.tools.printed import Print
from bdog_graph.tools.registry import READ
from bdog_graph.tools.spans import Span


def check_by_label(state: State, text: str, label: str, as_field: Field) -> Checked:
    if not was_read(state):
        return Checked()
    printed = state.printed
    said, spans = printed.value_in(text, as_field), printed.where(text, as_field)
    labels = places_of_label(label, printed)[:MAX_PLACES]
    rows = [beside(each, printed, is_a_value=bool(said)) for each in labels]
    columns = [in_the_column(each, printed, is_a_value=bool(said)) for each in labels]
    # "Total" may head a column and stand by the sum too. Then it is the sum that it names.
    theirs = list(filter(None, rows)) or columns
    if not said:  # in a row of headings, what stands beside one is only the next heading
        theirs = [
            row if row and _is_joined(each, row[0]) else row + column
            for each, row, column in zip(labels, rows, columns, strict=True)
        ]
    own = [
        span
        for some in theirs
        for span in spans
        if any(lies_in(span, each) for each in some)
        and not _only_qualifies(span, said, some, printed)
    ]
    if own:
        return Checked("confirmed", notes_on(state, READ, own))
    # A value that is printed elsewhere may belong to the label in a way that was not foreseen.
    is_plain = any(rows) and all(
        len(row) == 1 and _is_in_line(each, row[0], is_a_value=bool(said))
        for each, row in zip(labels, rows, strict=True)
        if row
    )
    near = [] if spans else printed.lines
    otherwise = [says_otherwise(text, as_field, some, near, printed) for some in theirs]
    is_sure_of_the_label = not said or all(map(is_whole, labels))
    if otherwise and all(otherwise) and is_sure_of_the_label and (is_plain or not spans):
        return Checked("contradicted", notes_on(state, READ, [e for some in theirs for e in some]))
    missed = f"this by '{label}'" if labels else f"the label '{label}'"
    return Checked("unchecked", [finding(state, READ, f"did not find {missed}")])


def _is_joined(label: Span, stretch: Span) -> bool:
    return stretch.lines[0] == label.lines[-1] or label.lines[-1].text.endswith(":")


def _is_in_line(label: Span, stretch: Span, *, is_a_value: bool) -> bool:
    """On a curled page, a value that is only roughly in a label's row may be the next row's."""
    one, other = label.lines[-1].level, stretch.lines[0].level
    return is_a_value and abs(one.centre[1] - other.centre[1]) < min(one.height, other.height) / 4


def _only_qualifies(span: Span, said: object, stretches: Sequence[Span], printed: Print) -> bool:
    """As the rate does in "Tax 8.25% 12.38", unless the answer has its unit too."""
    if not (isinstance(said, Amount) and isinstance(span.value, Amount)) or said.unit:
        return False
    others = (each.value for stretch in stretches for each in values_in(stretch, printed))
    has_a_bare_one = any(isinstance(each, Amount) and not each.unit for each in others)
    return has_a_bare_one and (span.value.unit == "%" or len(span.value.unit) > 3)
