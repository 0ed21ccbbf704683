"""Choosing the few words by which the reader can tell whether a PDF's fonts name what they draw."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from PIL import Image

from bdog_graph.question.images import as_png
from bdog_graph.question.own_text import Sample
from bdog_graph.question.pdf_characters import Character
from bdog_graph.question.pdf_text import box_of

_LONGEST = 14  # characters
_ENOUGH_LETTERS = 4


def samples_of(
    words: Sequence[list[Character]], page: Image.Image, earlier: Sequence[Sample]
) -> list[Sample]:
    """For each font, words that hold all its digits and some of its Latin letters.

    Those of the page before are used again, so that the reader need read each only once.
    """
    by_font: defaultdict[int, dict[str, list[Character]]] = defaultdict(dict)
    for word in words:
        text, known = "".join(each.text for each in word), by_font[word[0].font]
        if text.isascii() and 1 < len(text) <= _LONGEST:
            known[text] = word
    samples = [each for each in earlier if each["font"] in by_font]
    for font, known in by_font.items():
        for kind in (str.isalpha, str.isdigit):
            seen = {c for e in samples if e["font"] == font for c in filter(kind, e["text"])}
            while (kind is str.isdigit or len(seen) < _ENOUGH_LETTERS) and (
                best := _with_most_unseen(known, kind, seen)
            ):
                seen.update(filter(kind, best))
                samples.append({"font": font, "text": best, "picture": _cut(known[best], page)})
    return samples


def _with_most_unseen(
    words: dict[str, list[Character]], kind: Callable[[str], bool], seen: set[str]
) -> str | None:
    counts = {text: len(set(filter(kind, text)) - seen) for text in words}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _cut(word: list[Character], page: Image.Image) -> str:
    (left, top, right, bottom), margin = box_of(word), word[0].size / 7
    box = (max(0, left - margin), max(0, top - margin), right + margin, bottom + margin)
    return as_png(page.crop(box).rotate(word[0].turn or 0, expand=True)).base64
