"""Whether the page text at a place clearly contradicts a quote that was not found there.

A reader misses, garbles and joins more than it gets plainly wrong. So whatever could be one of
its own slips leaves the fact unchecked.
"""

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz import fuzz

from bdog_graph.base.field import Field
from bdog_graph.base.findings import Finding
from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.base.values.amounts import Amount
from bdog_graph.base.values.locales import in_plain_characters
from bdog_graph.documents.layout import Span, lies_in
from bdog_graph.documents.page_text import PageText

_CLEAR = 0.9
_ALIKE = 75  # of 100, in RapidFuzz's measure
_GARBLED = 88
_SHORTEST_ALIKE = 4  # characters. Shorter texts resemble too much by chance
_SCRIPTS_READ = ("LATIN", "CJK", "DIGIT")


def says_otherwise(
    text: str,
    field: Field | None,
    there: Sequence[Span],
    near: Sequence[Finding],
    printed: PageText,
) -> bool:
    """`there` is the page text at the place. `near` is what the quote may have been read from."""
    lines = [each.lines[0] for each in there]
    if not there or any(each.clarity is not None and each.clarity < _CLEAR for each in lines):
        return False
    if any(line.clarity is not None for line in lines) and not _scripts(text) <= {*_SCRIPTS_READ}:
        return False
    said = printed.value_in(text, field)
    if said is None:
        return _other_words(text, there, near)
    values = [
        value
        for stretch in there
        for value in printed.values.get(stretch.lines[0], ())
        if lies_in(value, stretch) and type(value.value) is type(said)
    ]
    if len(values) != 1 or values[0].doubt:
        return False
    other, digits = values[0].value, _digits(text[said.start : said.end])
    if isinstance(said, Amount) and isinstance(other, Amount):
        digits = _digits(said.figure).lstrip("0")
        # A scale or a minus can be shown in more ways than we know: in a heading, or in red.
        has_lost_its_minus = other.signs == (-1,) and said.signs == (1,) and not other.is_bracketed
        if digits.rstrip("0") == _digits(other.figure).strip("0") and not has_lost_its_minus:
            return False
        # Nothing is often printed as a dash, and a count may stand one space before a price.
        if other.raised or not digits or (" " in other.figure and digits in _digits(other.figure)):
            return False
        seen = _digits(other.figure).lstrip("0")
        if lines[0].clarity is not None and seen and _lacks_only_digits_of(seen, said.figure):
            return False
    # A reader drops points and signs, and runs neighbouring labels into one number.
    return not any(
        line.clarity is not None and digits in _digits(line.text) for line in (*lines, *near)
    )


def look_alike(text: str, printed: PageText) -> Span | None:
    """The page text most like a quote that is printed nowhere. It is only a hint."""
    said = printed.value_in(text)
    if said is None:
        spans = [Span(line.text, (line,), 0, len(line.text)) for line in printed.lines]
    else:
        values = (each for spans in printed.values.values() for each in spans)
        spans = [each for each in values if type(each.value) is type(said)]
    wanted = letters_and_digits(said.figure if said else text)
    theirs = (each.value.figure if each.value else each.text for each in spans)
    scores = [fuzz.ratio(wanted, letters_and_digits(each)) for each in theirs]
    best = max(scores, default=0)
    is_alike = best == 100 or (best > _ALIKE and len(wanted) >= _SHORTEST_ALIKE)
    return spans[scores.index(best)] if is_alike else None


def may_have_missed(text: str, printed: PageText) -> bool:
    """Whether the reader's own limits explain why a quote is not in the page text.

    If they do not, the text may be misread or invented, however many readings give it.
    """
    wanted = letters_and_digits(text)
    # A PDF's own text misses nothing.
    if printed.lines and all(line.clarity is None for line in printed.lines):
        return False
    if len(wanted) < 2 or not _scripts(text) <= {*_SCRIPTS_READ}:
        return True
    if printed.value_in(text) or 2 * len(_digits(text)) > len(wanted):
        return False
    # It garbles a few letters of a name. A number in the name must be there all the same.
    everything = letters_and_digits("".join(line.text for line in printed.lines))
    has_its_numbers = all(each in everything for each in re.findall(r"[0-9]+", text))
    return has_its_numbers and fuzz.partial_ratio(wanted, everything) >= _GARBLED


def may_be_misread(line: Finding, text: str) -> bool:
    """Whether a line that the reader was unsure of is that text, but for marks or a few letters."""
    if line.clarity is None or line.clarity >= _CLEAR:
        return False
    wanted, seen = letters_and_digits(text), letters_and_digits(line.text)
    is_alike = 2 * len(_digits(text)) > len(wanted) > 2 or fuzz.ratio(wanted, seen) >= _ALIKE
    return is_alike and _digits(text) == _digits(line.text)


def _other_words(text: str, there: Sequence[Span], near: Sequence[Finding]) -> bool:
    wanted, seen = letters_and_digits(text), letters_and_digits("".join(e.text for e in there))
    parts = [letters_and_digits(each.text) for each in there]
    if not (wanted and seen) or wanted in seen or any(each and each in wanted for each in parts):
        return False
    if _scripts(text) - _scripts(seen) or len(wanted) > 2 * len(seen):
        return False  # it may be a translation, or a description of what is there
    lines = [each.lines[0] for each in there]
    if all(line.clarity is None for line in lines) and _digits(text) != _digits(seen):
        return not any(wanted in letters_and_digits(line.text) for line in near)
    around = ("".join(each.text for each in near), seen, *(each.text for each in near))
    return not any(
        fuzz.partial_ratio(wanted, letters) >= _ALIKE
        for letters in map(letters_and_digits, around)
        if 2 * len(letters) >= len(wanted)
    )


def _lacks_only_digits_of(seen: str, figure: str) -> bool:
    whole = _digits(figure)
    return seen in whole or any(seen == whole[:n] + whole[n + 1 :] for n in range(len(whole)))


def _digits(text: str) -> str:
    return re.sub(r"[^0-9]", "", in_plain_characters(text))


def _scripts(text: str) -> set[str]:
    return {unicodedata.name(each, "?").split()[0] for each in text if each.isalnum()}
