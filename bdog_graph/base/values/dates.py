"""Finding the dates in a line of text, and the days that each can mean."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from bdog_graph.base.values.locales import (
    UNKNOWN,
    Conventions,
    in_plain_characters,
    is_a_weekday,
    months_named,
)

_YEAR = r"(?:1[6-9]|2[01])\d\d"
_ANY_YEAR = rf"(?P<year>{_YEAR}(?!:\d)|'?\d\d)(?![.,:]\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|°)?"
_NAME = r"(?P<name>[^\s\d.,/()':-]{3,12})"
_END = r"(?=\D|$|\d?\d:\d\d)"  # OCR often runs a date into the time that follows it
_SHAPES = [
    re.compile(rf"(?<!\d){shape}{_END}", re.IGNORECASE)
    for shape in (
        rf"(?P<year>{_YEAR}) ?(?P<mark>[-/.]) ?(?P<month>\d\d?) ?(?P=mark) ?(?P<day>\d\d?)",
        rf"(?P<year>{_YEAR}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?)(?: ?[日일])?",
        r"(?P<first>\d\d?) ?(?P<mark>[-/.]) ?(?P<second>\d\d?) ?(?P=mark) ?"
        rf"(?P<year>{_YEAR})(?!:\d)",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d\d)",
        rf"(?<!\d[.,]){_DAY}[-/. ]*(?:(?:day )?of |de )?{_NAME}[-/., ]*(?:del? )?{_ANY_YEAR}",
        rf"(?<![^\W\d]){_NAME}[-/.]? *{_DAY}(?:, *|[-/]| +){_ANY_YEAR}",
        rf"(?<![^\W\d]){_NAME} +{_DAY} \d\d:\d\d:\d\d (?:[A-Z]{{3,4}} )?(?P<year>{_YEAR})",
        rf"(?P<year>{_YEAR})[-/. ]+{_NAME}[-/. ]+{_DAY}",
    )
]
_TIME = r"(?:[,T]? *(?:at |um |à |- )?\d?\d[:h]\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]\.?m\.?|Uhr)?)"
_AFTER_A_DATE = re.compile(
    rf"\.?(?: ?[\u0433r]\.?)?(?: ?\(\w+\))?(?:{_TIME} ?(?:Z|UTC|GMT)?(?:[-+]\d\d:?\d\d)?)?\.?",
    re.IGNORECASE,
)
_YEARS_AHEAD = 10  # a short year that is further ahead than this may be of the last century


@dataclass(frozen=True)
class PrintedDate:
    """A date that was found at `line[start:end]`."""

    start: int
    end: int
    figure: str  # that text, in plain characters
    readings: tuple[tuple[str, date], ...]  # each day that it can mean, with its order
    mark: str  # between its numbers, if its month has no name

    def meanings(self, conventions: Conventions, day_first: bool | None = None) -> list[date]:
        """The days that it can mean, the likeliest first. `day_first` overrides the conventions."""
        order = conventions.date_order if day_first is None else "DMY" if day_first else "MDY"
        # With a short year, only hyphens leave it likely that the year comes first.
        usual = [day for each, day in self.readings if each != "YMD" or self.mark == "-"]
        is_order_given = conventions.locale or day_first is not None
        orders = (order,) if is_order_given or self.mark != "-" else (order, "YMD")
        chosen = [day for each, day in self.readings if order and each in orders]
        return list(dict.fromkeys(chosen or usual or [day for _, day in self.readings]))


def dates_in(line: str, locale: str | None = None) -> list[PrintedDate]:
    text = in_plain_characters(line)
    found: list[PrintedDate] = []
    for shape in _SHAPES if re.search(r"\d\D+\d", text) else ():
        start = 0
        while match := shape.search(text, start):
            start = match.start() + 1
            is_taken = any(each.start < match.end() and match.start() < each.end for each in found)
            if not (is_taken or _is_in_a_code(match)) and (readings := _readings(match, locale)):
                mark = match.groupdict().get("mark", "")
                found.append(PrintedDate(*match.span(), match[0], readings, mark))
    return sorted(found, key=lambda each: each.start)


def date_that_is(text: str, locale: str | None = None) -> PrintedDate | None:
    """The date, if the whole text is one, perhaps with its weekday and a time."""
    dates = dates_in(text, locale) if len(text) < 80 else []
    if len(dates) != 1:
        return None
    tail = _AFTER_A_DATE.match(text, dates[0].end)
    around = f"{text[: dates[0].start]} {text[tail.end() :] if tail else ''}"
    words = around.replace(",", " ").split()
    is_bare = all(word.lower() in ("the", "le", "den") or is_a_weekday(word) for word in words)
    return dates[0] if is_bare else None


def days_in(text: str) -> list[date]:
    """The days that the whole text can mean. Of two, the reading with the day first comes first."""
    found = date_that_is(text.strip())
    return found.meanings(UNKNOWN) if found else []


def _is_in_a_code(match: re.Match[str]) -> bool:
    mark = match.groupdict().get("mark")
    before, after = match.string[: match.start()], match.string[match.end() :]
    if not mark:
        return False
    if re.search(r"\b[A-Z]$", before):  # Japan's era, as in R6.4.18, or the start of a code
        return True
    joiner = re.escape(mark)
    inside = r"\d" if mark == "." else r"\w"  # a label may end in a full stop
    return bool(re.search(rf"{inside}{joiner}$", before) or re.match(rf"{joiner}{inside}", after))


def _readings(match: re.Match[str], locale: str | None) -> tuple[tuple[str, date], ...]:
    parts = match.groupdict()
    year = parts["year"].lstrip("'")
    if "first" in parts:
        first, second = parts["first"], parts["second"]
        orders = [("DMY", year, second, first), ("MDY", year, first, second)]
        if len(year) == len(first) == 2:
            orders.append(("YMD", first, second, year))
    elif "name" in parts:
        months = months_named(parts["name"], locale) if _may_be_a_month(match) else []
        orders = [("", year, str(month), parts["day"]) for month in months]
    else:
        orders = [("YMD", year, parts["month"], parts["day"])]
    readings = []
    for order, written, month, day in orders:
        for full_year in _years(written):
            with suppress(ValueError):
                readings.append((order, date(full_year, int(month), int(day))))
    return tuple(readings)


def _may_be_a_month(match: re.Match[str]) -> bool:
    """Many short words are a month in some language, as in "2 set 10" and "10 out 12"."""
    name = match["name"]
    is_loose = len(match["year"]) == 2 and len(name) == 3 and not re.search("[-/.]", match[0])
    return not is_loose or name.lower() in "jan feb mar apr may jun jul aug sep oct nov dec"


def _years(written: str) -> list[int]:
    year = int(written)
    if len(written) == 4:
        return [year]
    ahead = 2000 + year - date.today().year
    if ahead <= _YEARS_AHEAD:
        return [2000 + year]
    return [1900 + year] if ahead > 5 * _YEARS_AHEAD else [1900 + year, 2000 + year]
