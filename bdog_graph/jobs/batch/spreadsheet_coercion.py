"""Comparing a sheet's cell with the value that was written there.

A spreadsheet changes some cells merely by opening and saving them: 007 becomes 7, and 3-4 a day in
March. Nobody can tell that from a correction, so such a change is neither taken nor ignored.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Literal

from bdog_graph.base.values.dates import days_in
from bdog_graph.jobs.spreadsheets.cells import cell_text

Change = Literal["same", "coerced", "edited"]
_TRUE = "true yes 1 wahr vrai verdadero verdadeiro vero waar prawda sant sand tosi"
_FALSE = "false no 0 falsch faux falso onwaar fałsz falskt falsk epätosi"
TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_A_FORMULAS_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|#+|Err:\d+")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_DIGITS_KEPT, _DIGITS_SHOWN = 15, 10  # of a number, by a spreadsheet


def plain(cell: object) -> str:
    text = unicodedata.normalize("NFC", cell_text(cell))
    return " ".join(re.sub("[\x00-\x1f\ufffe\uffff]", " ", text).split())


def change_in(cell: object, value: object, *, is_csv: bool, is_a_day: bool = False) -> Change:
    """`same` includes another format of a number, a day or a truth value."""
    typed, was = plain(cell), plain(value)
    if typed == was or not (typed and was):
        return "same" if typed == was else "edited"
    if _A_FORMULAS_ERROR.fullmatch(typed):
        return "coerced"
    if isinstance(value, bool):
        return "same" if TRUTHS.get(typed.casefold()) is value else "edited"
    meanings: list[object] = []
    if isinstance(value, int | float):
        meanings = [_as_kept(each) == _as_kept(Decimal(str(value))) for each in _numbers(typed)]
    elif is_a_day:
        meanings = [str(each) == was for each in days_in(typed)] or [typed == _serial(was)]
    if meanings and all(meanings):
        return "same"
    # Only a CSV file leaves a spreadsheet to guess what a text is.
    is_guessed = is_csv or type(cell) is not str
    return "coerced" if is_guessed and (any(meanings) or _could_make(was, typed)) else "edited"


def _could_make(was: str, typed: str) -> bool:
    """Whether opening and saving a cell with `was` could have turned it into `typed`."""
    if any(_is_cut(exact, shown, typed) for exact in _numbers(was) for shown in _numbers(typed)):
        return len(set(re.findall("[$€£]", was + typed))) < 2
    if was.casefold() in ("true", "false"):
        return TRUTHS.get(typed.casefold()) == TRUTHS[was.casefold()]
    if (ours := _date_parts(was)) and (theirs := _date_parts(typed)):
        return ours <= theirs and bool(days_in(typed) or re.search("[:A-Za-z]", typed))
    # Or it was opened or saved in another encoding.
    lossy = "".join(re.escape(c) if c.isascii() else f"[?\ufffd{c}]" for c in was)
    misread = was.encode().decode("cp1252", "replace")
    return typed in (_serial(was), misread) or re.fullmatch(lossy, typed) is not None


def _numbers(text: str) -> set[Decimal]:
    """What a text may mean as a number, with either a point or a comma for decimals."""
    bare, numbers = re.sub(r"[\s$€£']", "", text), set()
    scale = Decimal("0.01") if bare.endswith("%") else 1
    bare = re.sub(r"^\((.*)\)$", r"-\1", bare.removesuffix("%"))
    for decimal, group in (".,", ",."):
        whole = rf"\d*|\d{{1,3}}(\{group}\d{{3}})+"
        if re.fullmatch(rf"[-+]?({whole})(\{decimal}\d*)?([eE][-+]?\d{{1,3}})?", bare):
            with suppress(InvalidOperation):
                numbers.add(Decimal(bare.replace(group, "").replace(decimal, ".")) * scale)
    return numbers


def _as_kept(number: Decimal) -> object:
    return number if number == int(number) else f"{number:.{_DIGITS_KEPT - 1}e}"


def _is_cut(exact: Decimal, shown: Decimal, text: str) -> bool:
    """Whether `shown` is the `exact` number, perhaps without digits that a spreadsheet drops."""
    digits = len(shown.normalize().as_tuple().digits)
    if "e" not in text.casefold():
        digits = max(digits, _DIGITS_KEPT if exact == int(exact) else _DIGITS_SHOWN)
    is_shortened = len(exact.normalize().as_tuple().digits) > digits
    step = Decimal(10) ** (exact.adjusted() - digits + 1)
    return shown == exact or (is_shortened and abs(shown - exact) < step)


def _date_parts(text: str) -> set[int]:
    """The numbers in a date or time, with two digits of a year. Empty for any other text."""
    months, text = _MONTHS.split(), re.sub(r"(?<=:\d\d)\.\d+| ?[ap]m$", "", text.lower())
    text = re.sub(r"(?<![\d:])\d\d?(?=:)", lambda hour: str(int(hour[0]) % 12), text)
    parts = [e if e.isdecimal() else e[:3] for e in re.findall(r"\d+|[^\W\d]+", text)]
    if len(parts) < 2 or not all(e in months or (e.isdecimal() and len(e) < 5) for e in parts):
        return set()
    return {months.index(each) + 1 if each in months else int(each) % 100 for each in parts}


def _serial(day: str) -> str | None:
    """The number that a spreadsheet keeps for a day."""
    return next((str((each - date(1899, 12, 30)).days) for each in days_in(day)), None)
