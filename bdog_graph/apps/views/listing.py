"""Stored debates as a table of one line each, which fits the terminal."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from bdog_graph.apps.views.text import plain, short_id
from bdog_graph.blueprint.parts import one_line
from bdog_graph.storage.entries import Entry

_GAP = "  "
_NARROWEST = 8
_WIDEST = {"File": 40, "Answer": 40, "Question": 70}


def list_view(entries: Sequence[Entry], width: int) -> Text:
    """An id is never cut, since people copy it."""
    columns: dict[str, list[str]] = {
        "ID": [short_id(each.id) for each in entries],
        "Started (UTC)": [each.created[:16].replace("T", " ") for each in entries],
        "Status": [each.status or "" for each in entries],
        "File": [", ".join(each.files) for each in entries],
        "Answer": [one_line(each.answer or "") for each in entries],
        "Question": [each.question for each in entries],
    }
    columns = {title: [title, *cells] for title, cells in columns.items() if any(cells)}
    widths = {title: max(map(cell_len, cells)) for title, cells in columns.items()}
    flexible = [title for title in _WIDEST if title in widths]
    widths |= {title: min(widths[title], _WIDEST[title]) for title in flexible}
    while sum(widths.values()) + len(_GAP) * (len(widths) - 1) > width:
        widest = max(flexible, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
    fitted = [
        [_fitted(cell, widths[title], keeps_end=title == "File") for cell in cells]
        for title, cells in columns.items()
    ]
    heading, *rows = (_GAP.join(row).rstrip() for row in zip(*fitted, strict=True))
    return Text("\n").join([plain(heading, "bold"), *map(plain, rows)])


def _fitted(text: str, width: int, *, keeps_end: bool) -> str:
    """Pads or cuts the text. A file keeps its end, since that is where names differ."""
    if cell_len(text) <= width:
        return set_cell_size(text, width)
    if keeps_end:
        return "\u2026" + set_cell_size(text[::-1], width - 1)[::-1]
    return set_cell_size(text, width - 1) + "\u2026"
