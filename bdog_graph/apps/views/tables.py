"""Rows of text as a terminal's table, as CSV or as LaTeX."""

import io
from collections.abc import Sequence

from rich import box
from rich.table import Table

from bdog_graph.apps.views.text import plain
from bdog_graph.jobs.spreadsheets.writing import write_csv

Rows = list[dict[str, str]]  # each cell by its column's title
_LATEX = str.maketrans(
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {char: f"\\{char}" for char in "&%$#_{}"}
)


def without_empty_columns(rows: Rows) -> Rows:
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    return [{name: row[name] for name in columns} for row in rows]


def table_view(rows: Rows, title: str = "") -> Table:
    heading = plain(title, "bold") if title else None
    table = Table(title=heading, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    rows = without_empty_columns(rows)
    for name in rows[0]:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row.values()))
    return table


def as_csv(rows: Rows) -> str:
    text = io.StringIO()
    write_csv(text, list(rows[0]), (list(row.values()) for row in rows), "\n")
    return text.getvalue()


def as_latex(rows: Rows) -> str:
    def line(cells: Sequence[str]) -> str:
        return "{}" + " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    rows = without_empty_columns(rows)
    body = [line(list(row.values())) for row in rows]
    opening = rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}"
    return "\n".join(
        [opening, r"\hline", line(list(rows[0])), r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )
