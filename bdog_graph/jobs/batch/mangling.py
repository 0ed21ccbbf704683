"""Telling what a spreadsheet does to a cell, by opening and saving it, from what a person does."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation

from bdog_graph.jobs.batch.columns import as_read
from bdog_graph.question.values import days_in

_A_FORMULAS_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|#+|Err:\d+")
# A spreadsheet takes "3-4" or "MAR1" for a day, and saves it as "04-Mar" or as a whole date.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_LIKE_A_DAY = re.compile(
    rf"\d{{1,4}}[-/](\d\d?|\d{{4}})|\d\d?[-/ ]?{_MONTH}|{_MONTH}[-/ ]?\d{{1,4}}", re.I
)
_TIME = re.compile(r"(\d\d?):(\d\d)(?::\d\d)?(?: ?([ap])m)?", re.I)
_TRUE = "true yes 1 wahr vrai verdadero verdadeiro vero waar prawda sant sand tosi"
_FALSE = "false no 0 falsch faux falso onwaar fałsz falskt falsk epätosi"
TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_EXCELS_FIRST_DAY = date(1899, 12, 30)
_SIGNS = "$€£"


def plain(cell: object) -> str:
    text = unicodedata.normalize("NFC", as_read(cell))
    return " ".join(re.sub("[\x00-\x1f\ufffe\uffff]", " ", text).split())


def is_same(cell: object, value: object) -> bool:
    """Whether the cell is that value, or what a spreadsheet may make of it."""
    typed, was = plain(cell), plain(value)
    if typed == was or not (typed and was):
        return typed == was
    if was.casefold() in ("true", "false"):
        return TRUTHS.get(typed.casefold()) == TRUTHS[was.casefold()]
    if _A_FORMULAS_ERROR.fullmatch(typed):
        return True
    if days := days_in(was):
        serials = {str((day - _EXCELS_FIRST_DAY).days) for day in days}
        is_that_day = not set(days).isdisjoint(days_in(typed))
        return typed in serials or (is_that_day and _minutes_in(typed) == _minutes_in(was))
    if _LIKE_A_DAY.fullmatch(was):
        return bool(days_in(typed) or re.fullmatch(rf"\d+-{_MONTH}|{_MONTH}-\d+", typed, re.I))
    if ours := _numbers(was, is_ours=not isinstance(value, str)):
        signs = {each for each in typed + was if each in _SIGNS}
        pairs = ((each, exact) for each in _numbers(typed) for exact in ours)
        return len(signs) < 2 and any(_is_rounded(*pair, typed) for pair in pairs)
    if _TIME.fullmatch(was) and _TIME.fullmatch(typed):
        return _minutes_in(typed) == _minutes_in(was)
    return _is_misdecoded(typed, was)


def has_two_meanings(cell: object, value: object) -> bool:
    """Then a cell that may be the same may as well be a correction."""
    readings = (set(_numbers(plain(cell))), days_in(plain(cell)))
    own = set(_numbers(value)) if isinstance(value, str) else set()
    return any(len(each) > 1 for each in (*readings, own))


def _minutes_in(text: str) -> int:
    """Since midnight, of the first time in it."""
    if not (time := _TIME.search(text)):
        return 0
    hours = int(time[1]) % 12 + 12 * (time[3].lower() == "p") if time[3] else int(time[1])
    return 60 * hours + int(time[2])


def _numbers(text: str, *, is_ours: bool = False) -> list[Decimal]:
    """With a point or a comma for its decimals. We only ever write a point."""
    bare, numbers = re.sub(rf"[\s{_SIGNS}']", "", text), []
    scale = Decimal("0.01") if bare.endswith("%") else 1
    bare = re.sub(r"^\((.*)\)$", r"-\1", bare.removesuffix("%"))
    for decimal, group in [(".", ","), (",", ".")][: 1 if is_ours else 2]:
        whole = rf"\d*|\d{{1,3}}({re.escape(group)}\d{{3}})+"
        if re.fullmatch(rf"[-+]?({whole})({re.escape(decimal)}\d*)?([eE][-+]?\d{{1,3}})?", bare):
            with suppress(InvalidOperation):
                numbers.append(Decimal(bare.replace(group, "").replace(decimal, ".")) * scale)
    return numbers


def _is_rounded(shown: Decimal, exact: Decimal, text: str) -> bool:
    """A spreadsheet keeps 15 digits, and saves a long number as 1.23457E+11."""
    digits = len(shown.normalize().as_tuple().digits)
    if "e" in text.casefold() or len(exact.as_tuple().digits) > 10 <= digits:
        return abs(shown - exact) < Decimal(10) ** (exact.adjusted() - digits + 1)
    return shown == exact


def _is_misdecoded(text: str, was: str) -> bool:
    """As when a file is opened or saved in another encoding."""
    if was.isascii():
        return False
    lossy = re.fullmatch(
        "".join(re.escape(c) if c.isascii() else f"[?\ufffd{c}]" for c in was), text
    )
    return bool(lossy) or text == was.encode().decode("cp1252", "replace")
