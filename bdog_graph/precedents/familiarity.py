"""Whether a file is laid out like those that were decided, where it matters for one field.

A ranker always has a favourite, even on a kind of page that it has never met. And if the decided
files are all alike, trying it on them says nothing of such a page. So a pick is also asked whether
a decided value ever stood by that label.
"""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel

from bdog_graph.precedents.candidates import Pages
from bdog_graph.precedents.traits import label_before, outline, words_of
from bdog_graph.tools.spans import Span


class Familiar(BaseModel):
    places: set[str] = set()  # of decided values. See `place_of`
    labels: set[str] = set()  # the words to their left
    shapes: set[str] = set()
    other_labels: set[str] = set()  # of all else in those files that has such a shape

    def note(self, pages: Pages, span: Span) -> None:
        self.places.add(place_of(pages, span))
        self.labels |= {_label(pages, span)} - {""}
        self.shapes.add(outline(span.text))

    def labels_of_the_like(self, pages: Pages, spans: Sequence[Span]) -> set[str]:
        return {_label(pages, each) for each in spans if outline(each.text) in self.shapes}

    def has_place(self, pages: Pages, span: Span) -> bool:
        return place_of(pages, span) in self.places

    def has_label(self, pages: Pages, span: Span) -> bool:
        return _label(pages, span) in self.labels

    def is_plainly_missing(self, pages: Pages, spans: Sequence[Span]) -> bool:
        """Not if its label is printed, or if something of its shape has a label that is new."""
        lines = [f" {' '.join(words_of(each.text))} " for each in pages.printed.lines]
        is_named = any(f" {label} " in line for label in self.labels for line in lines)
        return not is_named and self.labels_of_the_like(pages, spans) <= self.other_labels


def place_of(pages: Pages, span: Span) -> str:
    """Its label or else the line above, and whether more of a value may follow in its line."""
    above = pages.nearest(span.lines[0], -1)
    heading = "".join(filter(str.isalpha, words_of(above.text)[:4])) if above else ""
    # A reader of print drops spaces.
    label = _label(pages, span).replace(" ", "") or f"under {heading}"
    return f"{label}, cut" if words_of(span.lines[-1].text[span.end :]) else label


def heading_of(pages: Pages, span: Span) -> str:
    """Of the column whose first cell that is."""
    above = pages.nearest(span.lines[0], -1)
    return "".join(filter(str.isalpha, words_of(above.text))) if above else ""


def _label(pages: Pages, span: Span) -> str:
    return " ".join([e for e in label_before(pages, span.lines[0], span.start) if e.isalpha()][-3:])
