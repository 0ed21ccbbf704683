"""The amount, the day or the words that an answer's text gives."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from functools import lru_cache

from bdog_graph.base.values.amounts import Amount, amounts_in
from bdog_graph.base.values.conventions import UNKNOWN
from bdog_graph.base.values.dates import date_that_is

_MEASURE = re.compile(r"(.*\d%?)(?: (?:[a-z][a-z.]*|U\.S\.))(?: [A-Za-z.]+){0,4}")
_LONGEST_AMOUNT = 100  # characters, with its unit
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
# English words that say little by themselves. In any other language, every word counts.
_FILLERS = (
    "a an and are as at be by did do does for from has have how in is it its many much of on or "
    "that the there this to was were what when where which who with"
)
DIGITS_OF_WORD = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
MISREAD = 85  # similarity, of 100, from which two texts may differ only by an OCR error


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")


@lru_cache(4096)
def amount_that_is(text: str, locale: str | None = None) -> Amount | None:
    """If the text begins with a number, and has no other. Words may follow it, as its unit."""
    text = text.strip()
    if len(text) > _LONGEST_AMOUNT:
        return None
    amount = next(amounts_in(text, locale), None)
    if amount is None or amount.start:
        return None
    rest = text[amount.end :].removesuffix(".")
    is_a_unit = re.fullmatch(r"(?:[ /]*[^\W\d_](?:[^\W\d]|[ ./'()-])*)?", rest)
    return amount if is_a_unit else None


def amount_in(text: str) -> Decimal | None:
    """If the whole text is one number, perhaps with a currency or a percent sign.

    It is for comparing answers, so it takes no document into account: 1.250 is a little over 1.
    """
    amount = amount_that_is(text)
    if amount is None or amount.scales != (0,) or len(amount.signs) > 1 or amount.raised:
        return None
    is_all = not text.strip()[amount.end :].removesuffix(".") and amount.unit in ("", "%")
    return amount.signs[0] * amount.plain_size if is_all else None


def days_in(text: str) -> list[date]:
    """The days that the whole text can mean. Of two, the reading with the day first comes first."""
    printed = date_that_is(text.strip())
    return printed.meanings(UNKNOWN) if printed else []


def letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, normal(text).casefold()))


def plainest(answers: Iterable[str]) -> str:
    """Of several that mean the same, the one to report."""
    return min(answers, key=lambda answer: ("/" in answer, len(answer)))


def gist_of(text: str) -> frozenset[str]:
    """The words that carry its meaning, with numbers in digits."""
    words = re.findall(
        r"(?:(?<![\w-])-)?\d+(?:[.,]\d+)+|(?<![\w-])-\d+|[^\W_]+", normal(text).casefold()
    )
    return frozenset(DIGITS_OF_WORD.get(word, word) for word in words).difference(_FILLERS.split())


def value_within(answer: str) -> str:
    """The day in "28 Mar 18 18:32", or the number in "42.5 million euros". Or else all of it."""
    text = answer.strip()
    if day := date_that_is(text):
        return text[day.start : day.end]
    measure = _MEASURE.fullmatch(text)
    return measure[1] if measure and amount_in(measure[1]) is not None else answer
