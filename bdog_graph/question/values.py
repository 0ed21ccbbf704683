"""Reading amounts and days as people print them, and telling when two texts say the same."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from decimal import Decimal

from bdog_graph.question.answers import without_article

_MONTHS = "january february march april may june july august september october november december"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split()) + "|sept"
_YEAR = r"(?:(?:1[89]|20)\d\d(?!:\d)|\d\d)"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
# A reader of print often runs a date into the time that follows it.
DAY = re.compile(
    rf"(?<!\d)(?:\d{{4}}([-/.])\d{{1,2}}\1\d{{1,2}}|\d{{1,2}}([-/.])\d{{1,2}}\2{_YEAR}"
    rf"|{_DAY}[-/. ]*(?:{_MONTH})[-/., ]*{_YEAR}|(?:{_MONTH})\.? *{_DAY}(?:, *| +){_YEAR})"
    r"(?=\D|$|\d?\d:\d\d)",
    re.IGNORECASE,
)
# Digits in groups of three or, as in India, of two. Then decimals, after the other separator.
NUMBER = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?:(?:,\d\d)*,\d{3})+(?!\d)|[1-9]\d{0,2}(?:[ ']\d{3})+(?!\d)"
    r"|[1-9]\d{0,2}(?:\.\d{3})+(?=,\d)|[1-9]\d{0,2}(?:\.\d{3}){2,}(?!\d)|\d+|(?=\.\d))"
    r"(?:[.,](?P<decimals>\d+))?"
)
# Widely used ISO 4217 codes. Any other capitals make a code, as in the number plate "AB 123".
_CURRENCY_CODE = (
    "AED|ARS|AUD|BDT|BGN|BHD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|DZD|EGP|ETB|EUR|GBP|GHS|HKD|HUF|IDR|"
    "ILS|INR|IQD|IRR|ISK|JOD|JPY|KES|KRW|KWD|KZT|LKR|MAD|MXN|MYR|NGN|NOK|NPR|NZD|OMR|PEN|PHP|PKR|"
    "PLN|QAR|RON|RSD|RUB|SAR|SEK|SGD|THB|TND|TRY|TWD|TZS|UAH|UGX|USD|VND|XAF|XOF|ZAR|RMB"
)
_CURRENCY = rf"(?:[A-Z]{{0,3}}[$€£¥₹]|{_CURRENCY_CODE}|R[MPSmps]\.?)"
_AMOUNT = re.compile(
    rf"(?P<sign>-?)(?:{_CURRENCY} ?)?(?P<inner_sign>-?){NUMBER.pattern}"
    rf"(?: ?(?:%|[$€£¥₹]|{_CURRENCY_CODE}))?"
)
_TIME = re.compile(r"(,? *(at )?\d?\d:\d\d(:\d\d)? ?([ap]m)?)?", re.IGNORECASE)
_MEASURE = re.compile(r"(.*\d%?)(?: (?:[a-z][a-z.]*|U\.S\.))(?: [A-Za-z.]+){0,4}")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
# English words that say little by themselves. In any other language, every word counts.
_FILLERS = (
    "a an and are as at be by did do does for from has have how in is it its many much of on or "
    "that the there this to was were what when where which who with"
)
DIGITS_OF_WORD = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def value_of(number: re.Match[str]) -> Decimal:
    """Of a match of `NUMBER`."""
    whole = re.sub(r"\D", "", number["whole"])
    return Decimal(f"{whole or 0}.{number['decimals'] or 0}")


def amount_in(text: str) -> Decimal | None:
    """If the whole text is one number, perhaps with a currency or a percent sign."""
    match = _AMOUNT.fullmatch(normal(text).strip().removesuffix("."))
    if match is None:
        return None
    return -value_of(match) if match["sign"] or match["inner_sign"] else value_of(match)


def days_in(text: str) -> list[date]:
    """The days that the whole text can mean. Of two, the reading with the day first comes first."""
    text = normal(text).strip().removesuffix(".")
    if not DAY.fullmatch(text):
        return []
    digits = re.findall(r"\d+", text)
    numbers = [int(each) for each in digits]
    if named := re.search(_MONTH, text, re.IGNORECASE):
        month = [name[:3] for name in _MONTHS.split()].index(named[0][:3].lower()) + 1
        orders = [(numbers[-1], month, numbers[0])] if len(numbers) == 2 else []
    elif len(digits[0]) == 4:
        orders = [(numbers[0], numbers[1], numbers[2])]
    else:
        orders = [(numbers[2], numbers[1], numbers[0]), (numbers[2], numbers[0], numbers[1])]
    days = []
    for year, month, day in orders:
        century = 0 if year > 99 else 2000 if year < 69 else 1900  # as POSIX has it
        with suppress(ValueError):
            days.append(date(century + year, month, day))
    return list(dict.fromkeys(days))


def letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, normal(text).casefold()))


def same_as_printed(first: str, second: str) -> bool:
    """Equal as amounts if both are, as days if both are, and otherwise in letters and digits."""
    amounts = amount_in(first), amount_in(second)
    is_a_code = any(re.fullmatch(r"0\d+", each.strip()) for each in (first, second))  # as 007 is
    if None not in amounts and not is_a_code:
        return amounts[0] == amounts[1]
    days = days_in(first), days_in(second)
    if all(days):
        return days[0][0] == days[1][0]
    return (letters_and_digits(first) or first) == (letters_and_digits(second) or second)


def meaning_of(answer: str) -> object:
    """Equal for answers that differ only in form: "Two" and "2.0", or "the cat" and "Cat"."""
    words = [DIGITS_OF_WORD.get(word, word) for word in without_article(answer).split()]
    for amount in (amount_in(answer), amount_in(" ".join(words))):
        if amount is not None:
            return amount
    if fraction := re.fullmatch(r"(-?\d{1,3}) ?/ ?([1-9]\d{0,2})", answer.strip()):
        return Decimal(fraction[1]) / Decimal(fraction[2])
    if days := days_in(answer):
        return days[0]
    # Spaces between words are dropped, since a reader of print loses them.
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words)) or answer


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
    text = normal(answer).strip()
    day = DAY.match(text)
    if day and days_in(day[0]) and _TIME.fullmatch(text, day.end()):
        return day[0]
    measure = _MEASURE.fullmatch(text)
    return measure[1] if measure and amount_in(measure[1]) is not None and not day else answer
