"""Whether a file is laid out like those that were decided, where it matters for one field.

A ranker always has a favourite, even on a kind of page that it has never met. And if the decided
files are all alike, trying it on them says nothing of such a page. So a pick is also asked whether
a decided value ever stood by that label, and whether the page has a rival of a new kind.
"""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount
from bdog_graph.documents.layout import Span
from bdog_graph.extraction.precedents.candidates import Pages, is_a_code
from bdog_graph.extraction.precedents.traits import label_before, outline, words_of


class Familiar(BaseModel):
    places: set[str] = set()  # of decided values. See `place_of`
    labels: set[str] = set()  # the words to their left
    shapes: set[str] = set()
    other_labels: set[str] = set()  # of the other values in those files. See `labels_of_the_like`
    captions: set[str] = set()  # of every candidate in those files. See `caption_of`
    rivals: set[str] = set()  # the kinds that the decided values have been chosen over

    def note(self, pages: Pages, span: Span) -> None:
        self.places.add(place_of(pages, span))
        self.labels |= {_label(pages, span)} - {""}
        self.shapes.add(outline(span.text))

    def labels_of_the_like(self, pages: Pages, spans: Sequence[Span]) -> set[str]:
        """Any amount, day or code is like another. Words must have a decided value's shape."""
        alike = (e for e in spans if _is_a_value(e) or outline(e.text) in self.shapes)
        return {_label(pages, each) for each in alike}

    def rivals_of(self, pages: Pages, span: Span, others: Sequence[Span]) -> dict[Span, str]:
        """Other values, by the same caption or by one that no decided file had.

        Any page may have new captions, such as the names of its goods. So each rival has a kind,
        which says how it stands to the value: "Grand total" under "Total" is not like an item.
        """
        own, found = caption_of(pages, span), {}
        for rival in filter(_is_whole, others):
            caption = caption_of(pages, rival)
            if not caption or (caption in self.captions and caption != own):
                continue
            has_own_words = bool(own) and own in caption  # as "Grand total" has "Total"
            size = _size_of(rival, span)
            is_after = pages.row_of[id(rival.lines[0])] > pages.row_of[id(span.lines[0])]
            has_same_layout = bool(_label(pages, rival)) == bool(_label(pages, span))
            if has_same_layout and (has_own_words or _shape_of(rival) == _shape_of(span)):
                found[rival] = f"{size}, after {is_after}, labelled alike {has_own_words}"
            else:
                found[rival] = f"{size}, after {is_after}, of another form"
        return found

    def rules_out(self, pages: Pages, other: Span, span: Span | None) -> bool:
        """Whether `other` has a label that decided files had too, and people passed over."""
        caption = caption_of(pages, other)
        is_known = bool(_label(pages, other)) and caption in self.captions
        is_usual = self.has_label(pages, other) or (span and caption == caption_of(pages, span))
        return is_known and _is_whole(other) and not is_usual

    def has_place(self, pages: Pages, span: Span) -> bool:
        return place_of(pages, span) in self.places

    def has_label(self, pages: Pages, span: Span) -> bool:
        return _label(pages, span) in self.labels

    def is_plainly_missing(self, pages: Pages, spans: Sequence[Span]) -> bool:
        """Not if its label is printed, or if something of its shape has a label that is new."""
        lines = [f" {' '.join(words_of(each.text))} " for each in pages.printed.lines]
        is_named = any(f" {label} " in line for label in self.labels for line in lines)
        return not is_named and self.labels_of_the_like(pages, spans) <= self.other_labels


def _is_whole(span: Span) -> bool:
    """The last words of a sentence are no value, and its first words no label."""
    before = span.lines[0].text[: span.start].rstrip()
    return not before or before.endswith(":") or any(map(str.isdecimal, span.text))


def _is_a_value(span: Span) -> bool:
    return bool(span.value) or is_a_code(span.text)


def _shape_of(span: Span) -> object:
    """Any day may rival another, but no telephone number a price. All words are alike."""
    if isinstance(span.value, Amount):
        return bool(span.value.decimal_mark)
    if span.value:
        return type(span.value)
    return outline(span.text) if is_a_code(span.text) else "words"


def _size_of(rival: Span, span: Span) -> str:
    if isinstance(span.value, Amount) and isinstance(rival.value, Amount):
        return "greater" if rival.value.size > span.value.size else "less"
    return "no amount"


def caption_of(pages: Pages, span: Span) -> str:
    """The letters of its label, or else of the line above. Words to its right are its label if
    their row has nothing else.

    Spaces are left out, since OCR drops them.
    """
    row = pages.rows[pages.row_of[id(span.lines[-1])]]
    right = row[1] if len(row) == 2 and row[0] is span.lines[-1] else None
    above = pages.nearest(span.lines[0], -1)
    return _label(pages, span).replace(" ", "") or _first_letters(right) or _first_letters(above)


def place_of(pages: Pages, span: Span) -> str:
    """Its label or else the line above, and whether more of a value may follow in its line."""
    above = pages.nearest(span.lines[0], -1)
    label = _label(pages, span).replace(" ", "") or f"under {_first_letters(above)}"
    return f"{label}, cut" if words_of(span.lines[-1].text[span.end :]) else label


def _first_letters(line: Finding | None) -> str:
    return "".join(filter(str.isalpha, words_of(line.text)[:4])) if line else ""


def heading_of(pages: Pages, span: Span) -> str:
    """Of the column whose first cell that is."""
    above = pages.nearest(span.lines[0], -1)
    return "".join(filter(str.isalpha, words_of(above.text))) if above else ""


def _label(pages: Pages, span: Span) -> str:
    return " ".join([e for e in label_before(pages, span.lines[0], span.start) if e.isalpha()][-3:])
