"""Whether a file is laid out like the decided ones, as far as one field is concerned.

A ranker always has a favourite, even on a kind of page that it has never seen, and
cross-validation on similar files says nothing about such a page. So a pick is also checked for
whether a decided value ever had its label, and whether the page has a rival of a new kind.
"""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount
from bdog_graph.documents.layout import Span
from bdog_graph.documents.page_text import PageText
from bdog_graph.extraction.precedents.candidates import is_a_code
from bdog_graph.extraction.precedents.ranker import Candidates
from bdog_graph.extraction.precedents.traits import label_before, outline, words_of

Chosen = tuple[Candidates, Span]  # a decided file's candidates, and the one that people chose


class Familiar(BaseModel):
    """What the decided files looked like around the field."""

    places: set[str] = set()  # of the decided values. See `_place_of` and `heading_of`
    labels: set[str] = set()  # the words to their left
    shapes: set[str] = set()  # their outlines
    other_labels: set[str] = set()  # of all the similar values in those files
    captions: set[str] = set()  # of every candidate in those files. See `_caption_of`
    rivals: set[str] = set()  # the kinds of rival that the decided values were chosen over

    def learn_labels(self, files: Sequence[Candidates], chosen: Sequence[Chosen]) -> None:
        for candidates, span in chosen:
            self.places.add(_place_of(candidates.pages, span))
            self.labels |= {_label(candidates.pages, span)} - {""}
            self.shapes.add(outline(span.text))
        self.other_labels = {e for each in files for e in self._labels_of_similar_values(each)}

    def learn_rivals(self, files: Sequence[Candidates], chosen: Sequence[Chosen]) -> None:
        by_file = ({_caption_of(each.pages, span) for span in each.spans} for each in files)
        counts = Counter(caption for captions in by_file for caption in captions)
        # A decided file's rivals are those that it would have had as a new file. So while they are
        # found, a caption is known only if a second file has it too.
        self.captions = {caption for caption, count in counts.items() if count > 1}
        self.rivals = {kind for pair in chosen for kind in self._rivals_of(*pair).values()}
        self.captions = set(counts)

    def knows(self, candidates: Candidates, value: object) -> bool:
        """Whether that value stands where a decided one did.

        For None, whether the field is plainly missing: its label is not printed, and no similar
        value has a label that is new.
        """
        pages = candidates.pages
        if value is not None:
            spans = (span for span, each in candidates.with_values() if each == value)
            return any(_place_of(pages, span) in self.places for span in spans)
        lines = [f" {' '.join(words_of(each.text))} " for each in pages.lines]
        is_named = any(f" {label} " in line for label in self.labels for line in lines)
        return not is_named and self._labels_of_similar_values(candidates) <= self.other_labels

    def labelled_values(self, candidates: Candidates) -> set[object]:
        """Those that have a label which a decided value had."""
        pairs = candidates.with_values()
        return {value for span, value in pairs if _label(candidates.pages, span) in self.labels}

    def new_rivals(self, candidates: Candidates, picked: Span | None) -> list[Span]:
        """The pick's rivals that are of a kind which no decided file had."""
        kinds = self._rivals_of(candidates, picked) if picked else {}
        return [span for span, kind in kinds.items() if kind not in self.rivals]

    def ruled_out(self, candidates: Candidates, picked: Span | None) -> list[Span]:
        """The values under labels that the decided files had too, and that people passed over."""
        pages = candidates.pages
        own = _caption_of(pages, picked) if picked else None

        def is_passed_over(span: Span) -> bool:
            label, caption = _label(pages, span), _caption_of(pages, span)
            is_usual = label in self.labels or caption == own
            return bool(label) and caption in self.captions and _is_whole(span) and not is_usual

        # A value that is printed twice is ruled out only if it is so in both places.
        still_open = {value for e, value in candidates.with_values() if not is_passed_over(e)}
        return [span for span, value in candidates.with_values() if value not in still_open]

    def _labels_of_similar_values(self, candidates: Candidates) -> set[str]:
        """Every amount, date and code is similar. Words must have a decided value's shape."""
        return {
            _label(candidates.pages, span)
            for span in candidates.spans
            if span.value or is_a_code(span.text) or outline(span.text) in self.shapes
        }

    def _rivals_of(self, candidates: Candidates, span: Span) -> dict[Span, str]:
        """The other values that have the same caption, or one that no decided file had.

        Any page may have new captions, such as the names of its goods. So each rival has a kind,
        which says how it relates to the value: "Grand total" under "Total" is not like an item.
        """
        pages, own_value = candidates.pages, candidates.values[candidates.spans.index(span)]
        own, found = _caption_of(pages, span), {}
        for rival, value in candidates.with_values():
            if value == own_value or rival.lines[0] in span.lines or not _is_whole(rival):
                continue
            caption = _caption_of(pages, rival)
            if not caption or (caption in self.captions and caption != own):
                continue
            has_own_words = bool(own) and own in caption  # as "Grand total" has "Total"
            size = _size_of(rival, span)
            is_after = pages.layout.row_number(rival.lines[0]) > pages.layout.row_number(
                span.lines[0]
            )
            has_same_layout = bool(_label(pages, rival)) == bool(_label(pages, span))
            if has_same_layout and (has_own_words or _shape_of(rival) == _shape_of(span)):
                found[rival] = f"{size}, after {is_after}, labelled alike {has_own_words}"
            else:
                found[rival] = f"{size}, after {is_after}, of another form"
        return found


def _is_whole(span: Span) -> bool:
    """False for the last words of a sentence, whose first words would be taken for a label."""
    before = span.lines[0].text[: span.start].rstrip()
    return not before or before.endswith(":") or any(map(str.isdecimal, span.text))


def _shape_of(span: Span) -> object:
    """Any date may rival another, and any words, but a telephone number never rivals a price."""
    if isinstance(span.value, Amount):
        return bool(span.value.decimal_mark)
    if span.value:
        return type(span.value)
    return outline(span.text) if is_a_code(span.text) else "words"


def _size_of(rival: Span, span: Span) -> str:
    if isinstance(span.value, Amount) and isinstance(rival.value, Amount):
        return "greater" if rival.value.size > span.value.size else "less"
    return "no amount"


def _caption_of(pages: PageText, span: Span) -> str:
    """The letters of its label. It may be on its left, alone on its right, or above it.

    Spaces are left out, since OCR drops them.
    """
    row = pages.layout.row_of(span.lines[-1])
    right = row[1] if len(row) == 2 and row[0] is span.lines[-1] else None
    above = pages.layout.nearest(span.lines[0], -1)
    return _label(pages, span).replace(" ", "") or _first_letters(right) or _first_letters(above)


def _place_of(pages: PageText, span: Span) -> str:
    """Its label, or else the line above, and whether more text follows it in its line."""
    above = pages.layout.nearest(span.lines[0], -1)
    label = _label(pages, span).replace(" ", "") or f"under {_first_letters(above)}"
    return f"{label}, cut" if words_of(span.lines[-1].text[span.end :]) else label


def _first_letters(line: Finding | None) -> str:
    return "".join(filter(str.isalpha, words_of(line.text)[:4])) if line else ""


def heading_of(pages: PageText, span: Span) -> str:
    """The heading of the column that has this first cell."""
    above = pages.layout.nearest(span.lines[0], -1)
    return "".join(filter(str.isalpha, words_of(above.text))) if above else ""


def _label(pages: PageText, span: Span) -> str:
    return " ".join([e for e in label_before(pages, span.lines[0], span.start) if e.isalpha()][-3:])
