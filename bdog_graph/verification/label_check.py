"""Checking a value against the text that belongs to its label. Elsewhere, it does not count."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz

from bdog_graph.base.field import Field
from bdog_graph.base.settings import READ
from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.base.values.amounts import Amount
from bdog_graph.blueprint.parts import canonical
from bdog_graph.blueprint.regions import Region
from bdog_graph.documents.labelled import (
    beside,
    crossing,
    heading_over,
    in_the_column,
    is_loosely_by,
    is_whole,
    on_top_of,
    options_by,
    places_of_label,
    values_in,
    words_before,
)
from bdog_graph.documents.layout import Span, lies_in
from bdog_graph.documents.page_text import PageText
from bdog_graph.limits import MAX_PLACES
from bdog_graph.verification.contradiction import may_have_missed, says_otherwise
from bdog_graph.verification.state import VerificationState
from bdog_graph.verification.text_check import (
    Checked,
    found_at,
    not_found,
    notes_on,
    unsettled,
)

_TWO_LABELS = re.compile(r" *\| *| / |, ")  # a row's and a column's
_NEARLY = 90
_GARBLED = 80  # of 100, in RapidFuzz's measure


def check_by_label(
    state: VerificationState,
    text: str,
    label: str,
    as_field: Field | None,
    names: Sequence[str],
    at: Region | None,
) -> Checked:
    """`names` are those of the fact. One of them may tell which of the label's values is meant."""
    printed = state.printed
    parts = [label] if printed.where(label) else _TWO_LABELS.split(label, maxsplit=1)
    cells = crossing(parts[0], parts[1], printed) if parts[1:] else []
    if cells := [each for each in cells if each.value or not printed.value_in(text, as_field)]:
        return _in_the_cell(state, text, label, as_field, cells)
    results = [_by_one_label(state, text, each, as_field, names, at) for each in parts]
    best = min(results, key=lambda e: ("confirmed", "unchecked", "contradicted").index(e.check))
    if len(parts) == 1 or best.check != "confirmed":
        return best
    # The two head no cell, as on a chart with a legend. One alone cannot confirm the value.
    misplaced = [_by_another(span, parts, printed) for span in printed.where(text, as_field)]
    said = f"found this by '{misplaced[0]}'" if all(misplaced) else "found this by only one label"
    return unsettled(state, READ, said, raises_doubt=all(misplaced))


def _by_another(span: Span, labels: Sequence[str], printed: PageText) -> str:
    """The label of its row or of its column, if that is neither of these."""
    headings = (heading_over(span, each, printed) for each in labels)
    for words in filter(None, (words_before(span, printed), *headings)):
        ours = (letters_and_digits(each) for each in labels)
        if all(fuzz.partial_ratio(letters_and_digits(words), each) < _NEARLY for each in ours):
            return words
    return ""


def _in_the_cell(
    state: VerificationState, text: str, label: str, as_field: Field | None, cells: Sequence[Span]
) -> Checked:
    printed = state.printed
    spans = printed.where(text, as_field)
    if own := [span for span in spans if any(lies_in(span, cell) for cell in cells)]:
        others = [e for e in cells if e.value and not any(lies_in(span, e) for span in spans)]
        if others:
            said = f"found both this and '{others[0].text}' by '{label}'"
            return unsettled(state, READ, said, raises_doubt=False, at=own[0].regions[0])
        return found_at(state, READ, own)
    if says_otherwise(text, as_field, cells, [] if spans else printed.lines, printed):
        return Checked("contradicted", notes_on(state, READ, cells))
    return unsettled(state, READ, f"found '{cells[0].text}' by '{label}'", raises_doubt=True)


def _by_one_label(
    state: VerificationState,
    text: str,
    label: str,
    as_field: Field | None,
    names: Sequence[str],
    at: Region | None,
) -> Checked:
    printed = state.printed
    said, spans = printed.value_in(text, as_field), printed.where(text, as_field)
    labels = places_of_label(label, printed)[:MAX_PLACES]
    options = [option for each in labels for option in options_by(each, printed)]
    if chosen := [each for each in spans if printed.layout.option_at(each) in options]:
        return found_at(state, READ, chosen, at)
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
    values = [value for some in theirs for each in some for value in values_in(each, printed)]
    if own and said and len(values) > 1:
        for name in (each for each in names if canonical(each) != canonical(label)):
            cells = [
                e for e in crossing(name, label, printed) if any(lies_in(v, e) for v in values)
            ]
            if cells and not any(lies_in(span, cell) for span in own for cell in cells):
                found = f"found '{cells[0].text}' by '{label}' and '{name}'"
                return unsettled(state, READ, found, raises_doubt=True)
    if said and not values:  # a bar has its value at its top, and its label at its foot
        tops = [top for each in labels for top in on_top_of(each, printed)]
        own = [span for span in spans if any(lies_in(span, top) for top in tops)]
        values = tops
    if own:
        checked = found_at(state, READ, own, at)
        # Only a PDF's own line is surely one value. OCR may have run the next label into it.
        if not checked.is_a_part or own[0].lines[-1].clarity is not None:
            return checked
        # By its label, a name that is cut short is a slip. Elsewhere, only a part may be meant.
        notes = [each.model_copy(update={"raises_doubt": True}) for each in checked.findings]
        return Checked(checked.check, notes)
    if any(is_loosely_by(span, each, printed) for span in spans for each in labels):
        return unsettled(state, READ, f"found this only near '{label}'", raises_doubt=False)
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
    if said:
        rivals = [each for each in values if type(each.value) is type(said)]
    else:
        rivals = [each for row in rows for each in row]
    if not spans and all(letters_and_digits(text) in letters_and_digits(e.text) for e in rivals):
        missing = not_found(state, text)
        # A poor reading of the value is harmless only if it stands by the label.
        if said and not rivals and printed.lines:
            return unsettled(state, READ, missing.findings[0].text, raises_doubt=True)
        return missing
    if not spans:
        said_there = f"did not find this, but found '{rivals[0].text.strip()}' by '{label}'"
        is_a_slip = bool(said) or not may_have_missed(text, printed)
        return unsettled(state, READ, said_there, raises_doubt=is_a_slip)
    # It is printed, but not by its label. That is harmless only if neither has another partner.
    before = [words_before(span, printed) for span in spans]
    is_garbled = not labels and any(_resembles(label, each) for each in before)
    missed = f"this by '{label}'" if labels else f"the label '{label}'"
    found = f", but found '{rivals[0].text.strip()}' there" if rivals else ""
    found = found or (f", but found this by '{before[0]}'" if all(before) else "")
    # A chart's legend stands apart from its values. A label in a row of other text does not.
    is_apart = labels and not any(printed.layout.right_of(each.lines[-1]) for each in labels)
    is_suspect = bool(found) or (bool(said) and not is_apart)
    return unsettled(
        state, READ, f"did not find {missed}{found}", raises_doubt=is_suspect and not is_garbled
    )


def _resembles(label: str, words: str) -> bool:
    return fuzz.ratio(letters_and_digits(label), letters_and_digits(words)) >= _GARBLED


def _is_joined(label: Span, stretch: Span) -> bool:
    return stretch.lines[0] == label.lines[-1] or label.lines[-1].text.endswith(":")


def _is_in_line(label: Span, stretch: Span, *, is_a_value: bool) -> bool:
    """On a curled page, a value that is only roughly in a label's row may be the next row's."""
    one, other = label.lines[-1].level, stretch.lines[0].level
    return is_a_value and abs(one.centre[1] - other.centre[1]) < min(one.height, other.height) / 4


def _only_qualifies(span: Span, said: object, stretches: Sequence[Span], printed: PageText) -> bool:
    """As the rate does in "Tax 8.25% 12.38", unless the answer has its unit too."""
    if not (isinstance(said, Amount) and isinstance(span.value, Amount)) or said.unit:
        return False
    others = (each.value for stretch in stretches for each in values_in(stretch, printed))
    has_a_bare_one = any(isinstance(each, Amount) and not each.unit for each in others)
    return has_a_bare_one and (span.value.unit == "%" or len(span.value.unit) > 3)
