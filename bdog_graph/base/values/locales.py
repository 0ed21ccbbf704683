"""How languages, countries and currencies write numbers and dates, from Babel and price-parser.

Each table is built when it is first needed, since the languages take a third of a second to load.
"""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.core import get_global
from babel.dates import get_date_format
from babel.numbers import get_currency_precision, get_decimal_symbol, get_territory_currencies

_SPELLINGS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212\ufe63", "-"),
    **dict.fromkeys("\u00a0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u2019\u02bc\u066c", "'"),
    "\u066a": "%",
}
# Month names and scale words are known in these, and in the language of the setting `locale`.
_LANGUAGES = (
    "en en_IN de de_AT fr es it pt nl sv da nb fi pl cs sk hu ro hr tr id ms ru uk el ar he hi "
    "ja zh ko"
)
# English business documents have these, which Babel's tables lack.
_MORE_SCALES = {"hundred": 2, "mn": 6, "mln": 6, "bn": 9, "bln": 9, "tn": 12}
_MAY_SCALE = {"k": 3, "m": 6, "mm": 6, "b": 9, "cent": -2, "pence": -2, "p": -2, "¢": -2}
_MORE_SIGNS = {"RMB": {"CNY"}, "R": {"ZAR"}, "S/": {"PEN"}}
_EURO_COUNTRIES = ("DE", "IE")  # between them they have both decimal marks


@dataclass(frozen=True)
class Conventions:
    """How one document writes numbers and dates. With none known, `1.250` has two meanings."""

    locale: str | None = None
    # These say what "." and "," mean before exactly three digits. A mark that is in neither is
    # undecided. So is one that is `disputed`, because the document contradicts the locale.
    decimal_marks: str = ""
    group_marks: str = ""
    disputed: str = ""
    has_no_cents: bool = False  # then either mark separates the thousands of a price
    may_have_no_cents: bool = False  # its prices look so, but it names no currency
    groups_by_space: bool | None = None
    brackets_mean_minus: bool = False
    date_order: str | None = None  # DMY, MDY or YMD


UNKNOWN = Conventions()


def normalised(text: str) -> str:
    """In Unicode's compatibility form, with a hyphen for the minus sign. Its length may change."""
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def in_plain_characters(text: str) -> str:
    """With one kind of digit, dash, space and apostrophe. Each character keeps its index."""
    return text if text.isascii() else "".join(map(_plain, text))


@lru_cache(4096)
def _plain(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    # Only the wide forms are replaced, so that a raised digit does not become part of a number.
    is_wide = unicodedata.decomposition(character).startswith("<wide>")
    return unicodedata.normalize("NFKC", character)[0] if is_wide else character


def locale_named(name: str) -> Locale:
    """Also as a shell or a browser writes it: de_DE.UTF-8, or de-DE."""
    try:
        return Locale.parse(name.strip().partition(".")[0].replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f"'{name[:40]}' is no locale, such as de_DE or en_US") from None


def decimal_mark_of(locale: Locale) -> str:
    return "," if get_decimal_symbol(locale) == "," else "."


def date_order_of(locale: Locale) -> str:
    """DMY, MDY or YMD."""
    pattern = re.sub(r"'[^']*'", "", get_date_format("short", locale).pattern).upper()
    return "".join(dict.fromkeys(re.findall("[DMY]", pattern)))


def currencies_of(locale: Locale) -> frozenset[str]:
    return frozenset(get_territory_currencies(locale.territory) if locale.territory else ())


def decimals_of(currencies: frozenset[str]) -> set[int]:
    """The numbers of decimals that prices in these currencies have."""
    return set(map(get_currency_precision, currencies))


@cache
def homes_of(currencies: frozenset[str]) -> tuple[Locale, ...]:
    """The locales where these currencies are used. A currency's code begins with its country's."""
    countries = {
        each for code in currencies for each in (_EURO_COUNTRIES if code == "EUR" else [code[:2]])
    }
    likely, homes = get_global("likely_subtags"), []
    for country in sorted(countries):
        language = likely.get(f"und_{country}", "en").partition("_")[0]
        try:
            homes.append(Locale.parse(f"{language}_{country}", resolve_likely_subtags=False))
        except UnknownLocaleError:
            return ()
    return tuple(homes)


@cache
def currency_signs() -> dict[str, frozenset[str]]:
    """The codes that each sign may stand for, of the currencies in use."""
    from price_parser._currencies import CURRENCIES  # it has no public name for this table

    in_use = {
        code
        for country in get_global("territory_currencies")
        for code in get_territory_currencies(country)
    }
    signs: defaultdict[str, set[str]] = defaultdict(set)
    for code in in_use:
        known: Any = CURRENCIES.get(code, {})
        for sign in (code, known.get("s", ""), known.get("sn", ""), *known.get("sn2", ())):
            # One Latin letter is far more often a unit, or the start of a code.
            if not re.fullmatch(r"[A-Za-z-]?", sign := sign.removesuffix(".")):
                signs[sign].add(code)
        if known.get("sn") == "$":
            for sign in (f"{code[:2]}$", f"${code[:2]}", f"{code}$"):
                signs[sign].add(code)
    for sign in [each for each in signs if each.istitle() and each.isascii()]:
        signs.setdefault(sign.upper(), signs[sign])  # as a till prints it
    # $ and £ stand for many currencies, and for these above all.
    usual = {sign: {code} for code, sign in Locale("en").currency_symbols.items() if code in in_use}
    return {sign: frozenset(codes) for sign, codes in (signs | usual | _MORE_SIGNS).items()}


def units_named(word: str) -> frozenset[str]:
    """The units that a short word such as kWh may stand for. A lone capital is a tax code."""
    return _units().get(word.rstrip(".") if len(word) == 1 else _folded(word), frozenset())


@cache
def _units() -> dict[str, frozenset[str]]:
    units = defaultdict(set)
    for unit, names in Locale("en").unit_display_names.items():
        for name in names.values():
            if len(name) <= 4 and name != "in" and not (len(name) == 1 and name.isupper()):
                units[name.casefold()].add(unit)
    return {name: frozenset(meant) for name, meant in units.items()}


def _folded(word: str) -> str:
    """Without capitals, accents or a closing full stop, which printers and OCR often lose."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each)).rstrip(".")


def months_named(word: str, locale: str | None = None) -> list[int]:
    """The months that it may name. Listopad is November in Polish and October in Croatian."""
    for languages in filter(None, (locale, "en en_GB", _LANGUAGES)):
        if months := _calendar_names(languages, "months").get(_folded(word)):
            return sorted(months)
    return []


def is_a_weekday(word: str) -> bool:
    return any(_folded(word) in _calendar_names(each, "days") for each in ("en", _LANGUAGES))


def scales_named(word: str, locale: str | None = None) -> list[int]:
    """The powers of ten that a word after a number may mean. 0 means that it may be a unit."""
    name = _folded(word)
    for each in dict.fromkeys((name, name.removesuffix("s") if len(name) > 3 else name)):
        if each in _MORE_SCALES:
            return [_MORE_SCALES[each]]
        if power := _MAY_SCALE.get(each):
            return [0, power]
        if locale and each in _scales(locale):
            return sorted(_scales(locale)[each])
        if powers := _scales("en").get(each) or _scales(_LANGUAGES).get(each):
            # "Mio." can only be a scale, but "bin" and "mil" are English words too.
            is_a_word = each.isascii() and (
                len(each) == 2 or (len(each) == 3 and not word.istitle())
            )
            return [0, *sorted(powers)] if is_a_word and each != "mio" else sorted(powers)
    return []


@cache
def _calendar_names(languages: str, kind: str) -> dict[str, set[int]]:
    """For each name of a month or a weekday, the numbers that it has in those languages."""
    numbers = defaultdict(set)
    for language, context, width in product(
        languages.split(), ("format", "stand-alone"), ("wide", "abbreviated")
    ):
        for number, name in getattr(Locale.parse(language), kind)[context][width].items():
            numbers[_folded(name)].add(number)
            if width == "wide" and language in ("de", "fr", "en"):
                numbers[_folded(name)[:3]].add(number)
    return numbers


@cache
def _scales(languages: str) -> dict[str, set[int]]:
    scales = defaultdict(set)
    for language in languages.split():
        for plurals in Locale.parse(language).compact_decimal_formats.values():
            for patterns in plurals.values():
                for size, pattern in patterns.items():
                    parts = re.fullmatch(r"(0+)\s?([^\s0']+)(?:'\.')?", pattern.pattern)
                    if parts and (len(parts[2]) > 1 or not parts[2].isascii()) and parts[2] != "Cr":
                        scales[_folded(parts[2])].add(len(size) - len(parts[1]))
    return scales
