"""Looking for a phrase among lines of text: the same letters and digits, in whole words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount, amounts_in
from bdog_graph.base.values.conventions import in_plain_characters
from bdog_graph.documents.layout import Span, is_close_under, under

_TELLING_BREAKS = (".", ",", "/")  # between two digits
_TURNS_IT_ROUND = re.compile(r"(?:(?<![-=<>])[<>≤≥]|☐|□|\b(?:not|non|no) )\s*$", re.IGNORECASE)
_MOST_LINES = 12  # that one text may run over


@dataclass(frozen=True)
class _Spelt:
    text: str  # in plain characters
    letters: str  # and digits
    places: tuple[int, ...]  # of each of those in the text


class Phrases:
    def __init__(self, lines: Sequence[Finding], values: Mapping[Finding, list[Span]]) -> None:
        """`lines` are in reading order. `values` has each line's amounts and dates."""
        self._spelt = {line: spelt for line in lines if (spelt := _spelt(line.text)).letters}
        self._lines = list(self._spelt)
        self._next = dict(zip(self._lines, self._lines[1:], strict=False))
        self._values = values
        self._pages = {n: list(some) for n, some in groupby(self._lines, lambda e: e.region.image)}

    def where(self, text: str) -> list[Span]:
        wanted, spans = _spelt(text).letters, []
        opening, starts = wanted[:3], (wanted[:1], wanted[:2])
        for line, spelt in self._spelt.items() if wanted else ():
            if opening not in spelt.letters and not spelt.letters.endswith(starts):
                continue
            first = spelt.letters.find(wanted[0])
            while first >= 0:
                for lines, last in self._runs(wanted, (line,), first):
                    span = self._span(lines, first, last)
                    is_the_same = _has_the_same_numbers(span, text) and _has_the_same_signs(
                        span, text
                    )
                    if is_the_same and self._is_whole(span, text):
                        spans.append(span)
                        break
                first = spelt.letters.find(wanted[0], first + 1)
        return spans

    def _runs(
        self, wanted: str, lines: tuple[Finding, ...], first: int = 0
    ) -> Iterator[tuple[tuple[Finding, ...], int]]:
        """A text goes on in the next line to read or, as an address does, in the one below."""
        line = lines[-1]
        letters = self._spelt[line].letters
        if letters.startswith(wanted, first):
            last, places = first + len(wanted) - 1, self._spelt[line].places
            if places[last + 1 : last + 2] != places[last : last + 1]:  # it takes a whole character
                yield lines, last
        elif wanted.startswith(letters[first:]) and len(lines) < _MOST_LINES:
            rest, following = wanted[len(letters) - first :], self._next.get(line)
            if following and following.region.image == line.region.image:
                yield from self._runs(rest, (*lines, following))
            # One letter that ends a line begins too many texts to be worth the search.
            page = self._pages[line.region.image]
            for below in under(line, page)[:2] if len(letters) - first > 1 else ():
                if below != following and is_close_under(line, below):
                    yield from self._runs(rest, (*lines, below))

    def _span(self, lines: tuple[Finding, ...], first: int, last: int) -> Span:
        start, end = self._spelt[lines[0]].places[first], self._spelt[lines[-1]].places[last] + 1
        whole = "\n".join(line.text for line in lines)
        text = whole[start : len(whole) - len(lines[-1].text) + end].replace("\n", " ")
        return Span(text + ")" * (text.count("(") - text.count(")")), lines, start, end)

    def _is_whole(self, span: Span, text: str) -> bool:
        first, last = span.lines[0], span.lines[-1]
        has_digits = any(map(str.isdecimal, text))
        if _cuts(self._spelt[first].text, span.start, span.start - 1, has_digits) or _cuts(
            self._spelt[last].text, span.end - 1, span.end, has_digits
        ):
            return False
        negative = set()
        for line in span.lines:
            start = span.start if line is first else 0
            end = span.end if line is last else len(line.text)
            for each in self._values.get(line, ()):
                digits = [n for n in range(each.start, each.end) if line.text[n].isdecimal()]
                inside = [n for n in digits if start <= n < end]
                if inside and inside != digits and not each.doubt:
                    return False
                if inside and isinstance(each.value, Amount) and each.value.signs == (-1,):
                    negative.add(each.value.figure)
        return negative == {each.figure for each in amounts_in(text) if each.signs == (-1,)}


@lru_cache(8192)
def _spelt(text: str) -> _Spelt:
    plain = in_plain_characters(text)
    pairs = [(letter, n) for n, each in enumerate(plain) for letter in _letters_of(each)]
    return _Spelt(plain, "".join(letter for letter, _ in pairs), tuple(n for _, n in pairs))


@lru_cache(4096)
def _letters_of(character: str) -> str:
    """An accent counts by itself, since it may come joined to its letter or after it."""
    if unicodedata.category(character) == "Sk":  # an accent alone, typed for an apostrophe
        return ""
    parts = unicodedata.normalize("NFKD", character.casefold()).casefold()
    # The vowel points of Hebrew and Arabic are optional.
    return "".join(
        each
        for each in parts
        if each.isalnum()
        or (unicodedata.category(each)[0] == "M" and not "\u0590" < each < "\u0700")
    )


def _cuts(line: str, inside: int, outside: int, has_digits: bool) -> bool:
    """Whether a word or a code goes on past the place between those two neighbours."""
    beyond = 2 * outside - inside
    ours, theirs, further = (
        line[n] if 0 <= n < len(line) else " " for n in (inside, outside, beyond)
    )
    # Chinese and Japanese have no spaces, so each of their characters counts as a word.
    if any(unicodedata.east_asian_width(each) == "W" for each in (ours, theirs)):
        return False
    if theirs.isalpha() or theirs.isdecimal():
        return has_digits or not theirs.isdecimal()  # a reader may run a name into a number
    if theirs == " " and ours.isdecimal():  # an account's or a telephone's number is in groups
        rest = line[outside:] if outside > inside else line[: outside + 1][::-1]
        return re.match(r" \d+(?![^\s+])", rest) is not None
    if not (further.isalpha() or further.isdecimal()):
        return theirs == "-" and ours.isdecimal() and beyond == len(line)
    if theirs in ".,:":
        return ours.isdecimal() and further.isdecimal()
    return theirs in "_@-" or (theirs == "/" and (has_digits or further.isdecimal()))


def _has_the_same_numbers(span: Span, text: str) -> bool:
    """Spaces may differ, but 1.5 is not 15, and nor are the 1 and the 5 of two lines."""
    printed, said = _breaks(span.text), _breaks(text)
    joins, count = set(), -len(_spelt(span.lines[0].text[: span.start]).letters)
    for line in span.lines[:-1]:
        joins.add(count := count + len(_spelt(line.text).letters))
    needed = {n for n, mark in printed.items() if mark in _TELLING_BREAKS or n in joins}
    return needed <= said.keys() and all(n in printed for n in said if said[n] in _TELLING_BREAKS)


def _has_the_same_signs(span: Span, text: str) -> bool:
    """AB+ is not AB-, <5 is not 5, and an option is not given by its empty box or after "not"."""
    said, first, last = _spelt(text), _spelt(span.lines[0].text), _spelt(span.lines[-1].text)

    def signs(before: str, after: str) -> tuple[str, str]:
        lead = None if after.startswith(">") else _TURNS_IT_ROUND.search(before)
        trail = re.match(r"[-+]+(?!\w)", after)
        is_for_number = lead and lead[0].lower() == "no " and re.search(r"\d", said.letters)
        return lead[0].strip() if lead and not is_for_number else "", trail[0] if trail else ""

    ours = signs(said.text[: said.places[0]], said.text[said.places[-1] + 1 :])
    return ours == signs(first.text[: span.start], last.text[span.end :])


def _breaks(text: str) -> dict[int, str]:
    """What stands between two digits, by how many letters and digits come before it."""
    plain = _spelt(text).text
    return {
        len(_spelt(plain[: gap.start()]).letters): gap[0]
        for gap in re.finditer(r"(?<=\d)[\W_]+(?=\d)", plain)
    }
