"""What the world's languages, countries and currencies print, from Babel and price-parser.

Each table is built when it is first needed, since the languages take a third of a second to load.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.core import get_global

# Loading a locale would import this, which reads a link. `langgraph dev` fails a node that does so.
from babel.dates import get_date_format
from babel.numbers import get_currency_precision, get_decimal_symbol, get_territory_currencies

# Month names and scale words are known in these, and in the language of the setting `locale`.
_LANGUAGES = (
    "en en_IN de de_AT fr es it pt nl sv da nb fi pl cs sk hu ro hr tr id ms ru uk el ar he hi "
    "ja zh ko"
)
# English business documents have these, which Babel's tables lack.
_MORE_SCALES = {"hundred": 2, "mn": 6, "mln": 6, "bn": 9, "bln": 9, "tn": 12}
_MAY_SCALE = {"k": 3, "m": 6, "mm": 6, "b": 9, "cent": -2, "pence": -2, "p": -2, "¢": -2}
_MORE_SIGNS = {"RMB": {"CNY"}, "R": {"ZAR"}, "S/": {"PEN"}}
_EURO_COUNTRIES = ("DE", "IE")  # between them they have each of the euro's ways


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
    """How many decimals their prices have."""
    return set(map(get_currency_precision, currencies))


@cache
def homes_of(currencies: frozenset[str]) -> tuple[Locale, ...]:
    """A currency's code begins with its country's."""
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
    """The measures that a short word such as kWh may stand for. A lone capital is a tax code."""
    return _units().get(word.rstrip(".") if len(word) == 1 else folded(word), frozenset())


@cache
def _units() -> dict[str, frozenset[str]]:
    units = defaultdict(set)
    for unit, names in Locale("en").unit_display_names.items():
        for name in names.values():
            if len(name) <= 4 and name != "in" and not (len(name) == 1 and name.isupper()):
                units[name.casefold()].add(unit)
    return {name: frozenset(meant) for name, meant in units.items()}


def folded(word: str) -> str:
    """Without capitals, accents or a closing full stop, which printers and OCR often lose."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each)).rstrip(".")


def months_named(word: str, locale: str | None = None) -> list[int]:
    """Seldom more than one: listopad is November in Polish and October in Croatian."""
    for languages in filter(None, (locale, "en en_GB", _LANGUAGES)):
        if months := _months(languages).get(folded(word)):
            return sorted(months)
    return []


def is_a_weekday(word: str) -> bool:
    return any(folded(word) in _weekdays(languages) for languages in ("en", _LANGUAGES))


def scales_named(word: str, locale: str | None = None) -> list[int]:
    """The powers of ten that a word after a number may mean. 0 is for a unit that it may be."""
    name = folded(word)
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
def _months(languages: str) -> dict[str, set[int]]:
    months = defaultdict(set)
    for number, name in _names(languages, "months"):
        months[name].add(number)
    return months


@cache
def _weekdays(languages: str) -> set[str]:
    return {name for _, name in _names(languages, "days")}


def _names(languages: str, kind: str) -> Iterator[tuple[int, str]]:
    for language in languages.split():
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in getattr(Locale.parse(language), kind)[context][width].items():
                    yield number, folded(name)
                    if width == "wide" and language in ("de", "fr", "en"):
                        yield number, folded(name)[:3]


@cache
def _scales(languages: str) -> dict[str, set[int]]:
    scales = defaultdict(set)
    for language in languages.split():
        for plurals in Locale.parse(language).compact_decimal_formats.values():
            for patterns in plurals.values():
                for size, pattern in patterns.items():
                    parts = re.fullmatch(r"(0+)\s?([^\s0']+)(?:'\.')?", pattern.pattern)
                    if parts and (len(parts[2]) > 1 or not parts[2].isascii()) and parts[2] != "Cr":
                        scales[folded(parts[2])].add(len(size) - len(parts[1]))
    return scales
