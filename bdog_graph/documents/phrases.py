"""Looking for a phrase among lines of text: the same letters and digits, in whole words."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, takewhile

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount, amounts_in
from bdog_graph.base.values.locales import in_plain_characters
from bdog_graph.documents.layout import Layout, Span

_SEPARATORS = (".", ",", "/")  # between two digits
_NEGATION = re.compile(r"(?:(?<![-=<>])[<>≤≥]|\b(?:not|non|no) )\s*$", re.IGNORECASE)
_ADDRESS = re.compile(r"\S+@\S+|\S*(?:www\.|://)\S+")
_MOST_LINES = 300  # that one text may run over


@dataclass(frozen=True)
class _Letters:
    text: str  # in plain characters
    letters: str  # only its letters and digits, in lower case
    places: tuple[int, ...]  # the index in `text` of each of those


class Phrases:
    def __init__(self, layout: Layout, values: Mapping[Finding, list[Span]]) -> None:
        """`values` has each line's amounts and dates."""
        lines = layout.lines
        self._letters = {line: known for line in lines if (known := _letters_in(line.text)).letters}
        self._lines = list(self._letters)
        # All in one text, which is searched far faster than each line in turn.
        self._all = "".join(f"{each.letters}\n" for each in self._letters.values())
        self._offsets = [0, *accumulate(len(each.letters) + 1 for each in self._letters.values())]
        self._continuations = cache(layout.continuations)
        self._values = values

    def where(self, text: str) -> list[Span]:
        wanted, spans = _letters_in(text).letters, []
        checks = _has_the_same_numbers, _has_the_same_signs, _has_the_same_address, self._is_whole
        for start in sorted(self._starts_of(wanted)):
            number = bisect(self._offsets, start) - 1
            first = start - self._offsets[number]
            for lines, last in self._runs(wanted, (self._lines[number],), first):
                span = self._span(lines, first, last)
                if all(check(span, text) for check in checks):
                    spans.append(span)
                    break
        return spans

    def _starts_of(self, wanted: str) -> Iterator[int]:
        """Where in all the letters it stands whole, or its beginning ends a line."""
        beginnings = (wanted[:length] for length in range(1, len(wanted)))
        broken = (f"{each}\n" for each in takewhile(self._all.__contains__, beginnings))
        for part in (wanted, *broken) if wanted else ():
            start = -1
            while (start := self._all.find(part, start + 1)) >= 0:
                yield start

    def _runs(
        self, wanted: str, lines: tuple[Finding, ...], first: int = 0
    ) -> Iterator[tuple[tuple[Finding, ...], int]]:
        """Each run of lines that spells `wanted`, with the index of its last letter."""
        line = lines[-1]
        letters = self._letters[line].letters
        if letters.startswith(wanted, first):
            last, places = first + len(wanted) - 1, self._letters[line].places
            if places[last + 1 : last + 2] != places[last : last + 1]:  # not inside a character
                yield lines, last
        elif wanted.startswith(letters[first:]) and len(lines) < _MOST_LINES:
            rest = wanted[len(letters) - first :]
            for following in self._continuations(line):
                if following in self._letters:
                    yield from self._runs(rest, (*lines, following))

    def _span(self, lines: tuple[Finding, ...], first: int, last: int) -> Span:
        start = self._letters[lines[0]].places[first]
        end = self._letters[lines[-1]].places[last] + 1
        whole = "\n".join(line.text for line in lines)
        text = whole[start : len(whole) - len(lines[-1].text) + end].replace("\n", " ")
        return Span(text + ")" * (text.count("(") - text.count(")")), lines, start, end)

    def _is_whole(self, span: Span, text: str) -> bool:
        """Whether the span cuts through no word or number, and leaves out no minus sign."""
        first, last = self._letters[span.lines[0]].text, self._letters[span.lines[-1]].text
        has_digits = any(map(str.isdecimal, text))
        edges = (first, span.start, span.start - 1), (last, span.end - 1, span.end)
        if any(_cuts_a_word(*edge, has_digits) for edge in edges):
            return False
        negative = set()
        for line, start, end in span.by_line():
            for each in self._values.get(line, ()):
                digits = [n for n in range(each.start, each.end) if line.text[n].isdecimal()]
                inside = [n for n in digits if start <= n < end]
                if inside and inside != digits and not each.doubt:
                    return False
                if inside and isinstance(each.value, Amount) and each.value.signs == (-1,):
                    negative.add(each.value.figure)
        return negative == {each.figure for each in amounts_in(text) if each.signs == (-1,)}


@lru_cache(8192)
def _letters_in(text: str) -> _Letters:
    plain = in_plain_characters(text)
    pairs = [(letter, n) for n, each in enumerate(plain) for letter in _letters_of(each)]
    return _Letters(plain, "".join(letter for letter, _ in pairs), tuple(n for _, n in pairs))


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


def _cuts_a_word(line: str, inside: int, outside: int, has_digits: bool) -> bool:
    """Whether a word or a code continues from index `inside` to its neighbour `outside`."""
    beyond = 2 * outside - inside
    ours, theirs, further = (
        line[n] if 0 <= n < len(line) else " " for n in (inside, outside, beyond)
    )
    # Chinese and Japanese have no spaces, so each of their characters counts as a word.
    if any(unicodedata.east_asian_width(each) == "W" for each in (ours, theirs)):
        return False
    if theirs.isalpha() or theirs.isdecimal():
        return has_digits or not theirs.isdecimal()  # OCR may run a name into a number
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
    found, wanted = _breaks(span.text), _breaks(text)
    joins, count = set(), -len(_letters_in(span.lines[0].text[: span.start]).letters)
    for line in span.lines[:-1]:
        joins.add(count := count + len(_letters_in(line.text).letters))
    needed = {n for n, mark in found.items() if mark in _SEPARATORS or n in joins}
    return needed <= wanted.keys() and all(n in found for n in wanted if wanted[n] in _SEPARATORS)


def _has_the_same_signs(span: Span, text: str) -> bool:
    """AB+ is not AB-, and <5 is not 5. What stands after "not" does not match."""
    wanted, first, last = map(_letters_in, (text, span.lines[0].text, span.lines[-1].text))

    def signs(before: str, after: str) -> tuple[str, str]:
        lead = None if after.startswith(">") else _NEGATION.search(before)
        trail = re.match(r"[-+]+(?!\w)", after)
        is_for_number = lead and lead[0].lower() == "no " and re.search(r"\d", wanted.letters)
        return lead[0].strip() if lead and not is_for_number else "", trail[0] if trail else ""

    ours = signs(wanted.text[: wanted.places[0]], wanted.text[wanted.places[-1] + 1 :])
    return ours == signs(first.text[: span.start], last.text[span.end :])


def _has_the_same_address(span: Span, text: str) -> bool:
    """In an address on the internet, a point or a hyphen counts as a letter does."""
    ours, theirs = (
        {each.strip(".,;:()<>") for each in _ADDRESS.findall(words.casefold())}
        for words in (text, span.text)
    )
    is_broken_up = span.text.count(" ") > text.count(" ")  # by OCR, or at the end of a line
    is_alike = span.text.replace(" ", "").casefold() == text.replace(" ", "").casefold()
    return not (ours and theirs) or ours == theirs or (is_broken_up and is_alike)


def _breaks(text: str) -> dict[int, str]:
    """What separates each two digits, keyed by the number of letters and digits before it."""
    plain = _letters_in(text).text
    return {
        len(_letters_in(plain[: gap.start()]).letters): gap[0]
        for gap in re.finditer(r"(?<=\d)[\W_]+(?=\d)", plain)
    }
