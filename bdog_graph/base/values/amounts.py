"""Finding the numbers in a line of text, with sign, currency and unit, and what each can mean."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, lru_cache

from bdog_graph.base.values.locales import (
    Conventions,
    currency_signs,
    decimal_mark_of,
    decimals_of,
    homes_of,
    in_plain_characters,
    normalised,
    scales_named,
    units_named,
)

_ARABIC_POINT = "\u066b"
# A whole number with separators, as in 1,234,567 or India's 12,34,567.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(\D)\d{3}(?:\1\d{3})*)|[1-9]\d?(?:,\d\d)+,\d{3}")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # its mark may begin decimals or thousands
_FIGURE = re.compile(
    rf"(?:[1-9]\d{{0,2}}(?: \d{{3}})+(?:[.,]\d+)?(?!\d|[-/:.,]\d)"
    r"|\d+€\d\d(?![\d.,])"
    rf"|\d+(?:[.,'{_ARABIC_POINT}]\d+)*|(?<![\w.,)])\.\d+)"
    r"(?P<power>(?<=\d)[eE][-+]\d\d?(?!\d))?"
)
# As in 5 1/2 or 3/4. Other denominators are more often a date's, a score's or a page's.
_FRACTION = re.compile(
    r"(?<![\w/.,])(?:(\d{1,3})[ -])?([1-9]\d?)/(2|3|4|8|16|32|64)(?![\d/]|[.,]\d)"
)
_WORD = re.compile(r" ?(%|‰|¢|°[CF]?|[^\W\d_⁰¹²³⁴-⁹]+\.?)")
_RAISED = re.compile(r"[⁰¹²³⁴-⁹⁻]+")
_TIMES_TEN = re.compile(r" ?[x\u00d7·*] ?10(?:\^(-?\d\d?)|(⁻?[⁰¹²³⁴-⁹]{1,2}))")
_MINUS_AFTER = re.compile(r"-(?![\w-]|\S\d)")
# As in TEUR, k€ and Md€. They mean this only when they are joined to a currency.
_SCALE_OF_MONEY = {"T": 3, "t": 3, "k": 3, "K": 3, "M": 6, "m": 6, "Md": 9, "Mrd": 9}
_LONGEST_FIGURE = 40  # characters
_AROUND = 24  # characters on each side of a figure that can affect its meaning
_LONGEST_AMOUNT = 100  # characters, with its unit


@dataclass(frozen=True)
class Amount:
    """A number that was found at `line[start:end]`."""

    start: int
    end: int
    figure: str  # its digits and separators
    size: Decimal  # the figure's value. An ambiguous 1.250 is taken to have decimals
    signs: tuple[int, ...] = (1,)  # what the sign may be, the likelier first
    scales: tuple[int, ...] = (0,)  # what the power of ten may be, likewise
    currencies: frozenset[str] = frozenset()
    currency_sign: str = ""
    unit: str = ""
    raised: str = ""  # superscript digits after it: a footnote's mark, cents or a power
    is_bracketed: bool = False

    @property
    def unclear_mark(self) -> str:
        """The "." or "," of an ambiguous figure such as 1.250, and otherwise empty."""
        ambiguous = _AMBIGUOUS.fullmatch(self.figure)
        return ambiguous[1] if ambiguous else ""

    @property
    def decimal_mark(self) -> str:
        """Empty unless the figure itself shows which character is its decimal mark."""
        is_whole = self.unclear_mark or "/" in self.figure or _GROUPED.fullmatch(self.figure)
        return "" if is_whole else "".join(re.findall(r"\D", self.figure)[-1:])

    @property
    def is_a_measure(self) -> bool:
        return self.unit == "%" or bool(units_named(self.unit))

    @property
    def plain_size(self) -> Decimal:
        """The figure's value as an English speaker would read it."""
        return Decimal(self.figure.replace(",", "")) if self.unclear_mark == "," else self.size

    def meanings(self, conventions: Conventions) -> list[Decimal]:
        """Its possible values, the likeliest first. There are several only if it is ambiguous."""
        return self.valued(self.sizes(conventions), conventions)

    def valued(self, sizes: list[Decimal], conventions: Conventions) -> list[Decimal]:
        """Those sizes with each of its possible signs and scales."""
        signs = (-1,) if self.is_bracketed and conventions.brackets_mean_minus else self.signs
        values = (
            sign * (size.scaleb(scale) if scale else size)
            for size in sizes
            for scale in self.scales
            for sign in signs
        )
        return list(dict.fromkeys(values))

    def sizes(self, conventions: Conventions) -> list[Decimal]:
        """The figure's possible values without sign or scale, the likeliest first."""
        if self.raised and self.figure.isdigit():
            if self.currencies and len(self.raised) == 2 and self.raised.isdigit():
                return [Decimal(f"{self.figure}.{self.raised}"), self.size]
            if self.size <= 10 and not self.currencies and re.fullmatch(r"-?\d\d?", self.raised):
                return [self.size, self.size ** int(self.raised)] if self.size else [self.size]
        if not (mark := self.unclear_mark):
            return [self.size]
        small, large = self.size, Decimal(self.figure.replace(mark, ""))
        decimals, homes = decimals_of(self.currencies), homes_of(self.currencies)
        is_a_bare_price = not (decimals or self.is_a_measure)
        if self.scales == (0,) and (
            decimals == {0} or (is_a_bare_price and conventions.has_no_cents)
        ):
            return [large]
        if self.scales == (0,) and is_a_bare_price and conventions.may_have_no_cents:
            return [large] if mark in conventions.group_marks else [large, small]
        is_at_home = [decimal_mark_of(home) == mark for home in homes]
        if mark in conventions.decimal_marks:
            is_foreign = bool(homes) and not any(is_at_home) and not conventions.locale
            return [small, large] if mark in conventions.disputed or is_foreign else [small]
        if mark in conventions.group_marks:
            return [large, small] if mark in conventions.disputed or 3 in decimals else [large]
        if decimals == {3}:
            return [small] if homes and all(is_at_home) else [small, large]
        if homes and not any(is_at_home):
            return [large]
        is_likely_large = mark == "," or self.currencies or self.figure.endswith("000")
        return [large, small] if is_likely_large else [small, large]


def amounts_in(line: str, locale: str | None = None) -> Iterator[Amount]:
    """Digits that are part of a code, a time or a range are no amount."""
    text = in_plain_characters(line)
    fractions = [each for each in _FRACTION.finditer(text) if int(each[2]) < int(each[3])]
    for figure in _FIGURE.finditer(text):
        if part := next((e for e in fractions if e.start() <= figure.start() < e.end()), None):
            value = int(part[1] or 0) + round(Decimal(part[2]) / int(part[3]), 6).normalize()
            amount = _with_what_precedes(Amount(*part.span(), part[0], value), text)
            if figure.start() == part.start() and amount:
                yield from filter(None, [_with_what_follows(amount, text, locale)])
            continue
        digits = figure[0].removesuffix(figure["power"] or "")
        size = _size_of(digits) if len(digits) <= _LONGEST_FIGURE else None
        if size is None:
            continue
        if figure["power"]:
            digits, size = figure[0], size.scaleb(int(figure["power"][1:]))
        amount = _with_what_precedes(Amount(*figure.span(), digits, size), text)
        if amount and (amount := _with_what_follows(amount, text, locale)):
            yield _with_its_brackets(amount, text, locale)


@lru_cache(4096)
def amount_that_is(text: str, locale: str | None = None) -> Amount | None:
    """The number that the text begins with, if nothing but the words of a unit follows it."""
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
    """The value of a text that is one number, perhaps with a currency or a percent sign.

    It is for comparing answers, so it takes no document into account: 1.250 is a little over 1.
    """
    amount = amount_that_is(text)
    if amount is None or amount.scales != (0,) or len(amount.signs) > 1 or amount.raised:
        return None
    is_all = not text.strip()[amount.end :].removesuffix(".") and amount.unit in ("", "%")
    return amount.signs[0] * amount.plain_size if is_all else None


def _size_of(figure: str) -> Decimal | None:
    if _GROUPED.fullmatch(figure) and not _AMBIGUOUS.fullmatch(figure):
        return Decimal(re.sub(r"\D", "", figure))
    parts = re.fullmatch(rf"(.*)([.,€{_ARABIC_POINT}])(\d+)", figure)
    if parts is None:
        return Decimal(figure) if figure.isdigit() else None
    whole, mark, decimals = parts.groups()
    if whole and not whole.isdigit() and (mark in whole or not _GROUPED.fullmatch(whole)):
        return None
    return Decimal(f"{''.join(filter(str.isdigit, whole)) or 0}.{decimals}")


def _with_what_precedes(amount: Amount, line: str) -> Amount | None:
    """Adds a currency before it, and a minus on either side of that. None if it is in a code."""
    before = line[max(0, amount.start - _AROUND) : amount.start]
    parts = _prefix().search(before)
    assert parts is not None  # every part of the pattern is optional
    rest, sign = before[: parts.start()], parts["currency"] or ""
    has_marks = not amount.figure.isdigit()
    if len(sign) == 3 and sign.isalpha() and parts["inner"] == "-" and not has_marks:
        return None  # ALL-123 and TOP-10 are codes, though they begin with a currency's
    if sign == "R" and before[-1] != " " and not has_marks:
        return None
    dash = parts["inner"] or parts["outer"] or ""
    is_glued = bool(re.search(r"[^\W\d_]$", rest)) and rest[-1].lower() != rest[-1].upper()
    signs: tuple[int, ...] = (1,)
    if dash.startswith(("(-)", "./.")):
        signs = (-1,)
    elif dash.startswith(("△", "▲")):  # minus in Japan, and a rise elsewhere
        signs = (-1, 1)
    elif not dash and re.search(r"\b(?:CR|DR)\.? $", rest) and has_marks:
        signs = (1, -1)
    elif dash.startswith("-") and parts["inner"] and sign:
        signs = (-1,) if dash == "-" else (-1, 1)
    elif dash.startswith("-") and not rest.endswith("-"):  # several dashes are a leader line
        if rest[-1:].isdigit() and not sign:
            return None
        if is_glued and dash == "-" and not (has_marks or sign):
            return None
        if re.search(r"\d[.%]?$", rest):
            signs = (1,)  # the end of a range
        elif dash == "-":
            signs = (-1, 1) if is_glued else (-1,)
        else:
            # After a space, the dash may only separate the number from its label or begin a list.
            is_alone = not rest.strip() and len(line[amount.end :].strip()) <= 4
            signs = (-1,) if is_alone else (1, -1)
    elif not (sign or dash):
        if re.search(r"(?:^|\s)-[^\W\d_]{1,3}\.? ?$", rest):  # before an unknown currency
            signs = (1, -1)
        is_a_price = has_marks and re.search(r"[^\W\d_]{2}$", rest)
        if is_glued and not (is_a_price or re.search(r"(?<![^\W\d_])[xX]$", rest)):
            return None
        if re.search(r"\d[/:.,'万億亿만]$|\w_$", rest) or (
            not has_marks and re.search(r"\w/$", rest)
        ):
            return None
    lead = parts[0] if signs != (1,) or not parts["outer"] else parts[0][len(parts["outer"]) :]
    return replace(
        amount,
        start=amount.start - len(lead),
        signs=signs,
        currency_sign=sign,
        currencies=currency_signs().get(parts["code"] or sign, frozenset()),
        scales=(_SCALE_OF_MONEY.get(parts["scale"], 0),),
    )


def _with_what_follows(amount: Amount, line: str, locale: str | None) -> Amount | None:
    """Adds the scale, currency, unit and minus that come after it. None if it is in a code."""

    def take(pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        nonlocal amount
        if taken := re.compile(pattern).match(line, amount.end):
            amount = replace(amount, end=taken.end())
        return taken

    after, is_whole = line[amount.end : amount.end + _AROUND], amount.figure.isdigit()
    if re.match(r"[-:]\d|_\w", after):
        return None
    if is_whole and re.match(r"/\d|-[^\W\d_]|[A-JLN-WYZ]\b| \d/\d\b", after):
        return None
    if re.match(r"[^\W\d_xX⁰¹²³⁴-⁹]+\d", after) and (is_whole or len(amount.figure) < 4):
        return None
    take(r"(?:[.,]|/)-+(?!\d)")  # 45.- and 1,500/- only say that there are no cents
    if raised := take(_RAISED):
        amount = replace(amount, raised=normalised(raised[0]))
    if is_whole and (part := take(r" ?([¼-¾⅐-⅞])")):
        fraction = Decimal(str(round(unicodedata.numeric(part[1]), 6)))
        amount = replace(amount, size=amount.size + fraction)
    if power := take(_TIMES_TEN):  # on a laboratory's report, "x 10^9" may be only the unit
        amount = replace(amount, scales=(int(normalised(power[1] or power[2])), 0))
    if take(r"-[A-Z]$"):  # a till puts its tax code after the minus
        return replace(amount, signs=(-1,))
    has_minus = take(_MINUS_AFTER)
    amount = _with_its_scale_and_currency(amount, line, locale)
    if "INR" in amount.currencies and take(r" ?[Cc]r\b"):  # a crore, or a credit
        return replace(amount, scales=(7, 0))
    # A bank's debit and credit marks. Which of them is minus depends on whose account it is.
    marks = "CR|DR|Cr|Dr|DB|OD|D" + ("|S|H" if amount.decimal_mark == "," else "")
    if not is_whole and (side := take(rf" ?({marks})\b")):
        return replace(amount, signs=(1, -1) if side[1] in ("H", "CR", "Cr") else (-1, 1))
    if (unit := _WORD.match(line, amount.end)) and not amount.currencies:
        is_a_symbol = not unit[1][0].isalpha()
        amount = replace(amount, unit=unit[1], end=unit.end() if is_a_symbol else amount.end)
    if has_minus or take(_MINUS_AFTER):
        return replace(amount, signs=(-1,))
    if amount.signs == (1,) and take(r" -$"):
        return replace(amount, signs=(-1, 1))
    return amount


def _with_its_scale_and_currency(amount: Amount, line: str, locale: str | None) -> Amount:
    while scales := _scales_at(amount, line, locale):
        end, powers = scales
        both = tuple(first + second for first in amount.scales for second in powers)
        amount = replace(amount, end=end, scales=both)
    if amount.currencies or not (parts := _suffix().match(line, amount.end)):
        return amount
    return replace(
        amount,
        end=parts.end(),
        currency_sign=parts["currency"],
        currencies=currency_signs()[parts["currency"]],
        scales=tuple(each + _SCALE_OF_MONEY.get(parts["scale"], 0) for each in amount.scales),
    )


def _scales_at(amount: Amount, line: str, locale: str | None) -> tuple[int, list[int]] | None:
    """Where the scale word that follows ends, and the powers that it may mean."""
    word = _WORD.match(line, amount.end)
    if word is None or len(amount.scales) > 2 or abs(amount.scales[-1]) > 12:
        return None
    name = word[1]
    if unicodedata.east_asian_width(name[0]) == "W":  # no space separates 万 from 円
        name = name[0]
    powers = scales_named(name, locale)
    is_glued = not word[0].startswith(" ")
    is_money = amount.currencies or _suffix().match(line, word.start(1) + len(name))
    is_a_unit = line.startswith("/", word.end()) or (len(name) > 1 and units_named(name))
    is_a_tax_code = name in ("B", "K", "M") and not is_glued and re.search(r",\d\d$", amount.figure)
    if 0 in powers and (is_a_unit or is_a_tax_code) and not is_money:
        return None
    if len(powers) > 1 and powers[1] > 0 and (is_money or (is_glued and name in "kK")):
        # A price's tax code stands apart from it, as in "$3.99 B".
        powers = powers[1:] if is_glued or len(name) > 1 or not amount.currencies else powers
    return (word.start(1) + len(name), powers) if powers else None


def _with_its_brackets(amount: Amount, line: str, locale: str | None) -> Amount:
    """Accountants put what is negative in brackets. Others put a count or a share there."""
    opening = re.search(rf"(?:{_currency()}\.? ?)?[(<] ?$", line[: amount.start][-_AROUND:])
    closing = re.compile(r" ?[)>]").match(line, amount.end)
    if not (opening and closing) or amount.signs != (1,):
        return amount
    sign = amount.currency_sign or opening["currency"] or ""
    amount = replace(
        amount,
        start=amount.start - len(opening[0]),
        end=closing.end(),
        currency_sign=sign,
        currencies=amount.currencies or currency_signs().get(sign, frozenset()),
    )
    amount = _with_its_scale_and_currency(amount, line, locale)
    is_alone = not (line[: amount.start].strip() or line[amount.end :].strip())
    is_money = bool(amount.currencies) or not (amount.figure.isdigit() or amount.unit)
    signs = (-1,) if is_money else (-1, 1) if is_alone else (1, -1)
    return replace(amount, signs=signs, is_bracketed=is_money or is_alone)


@cache
def _currency() -> str:
    """A pattern for any currency. Its letters must begin a word, so FARM does not end in RM."""
    signs = sorted(currency_signs(), key=len, reverse=True)
    words = [each for each in signs if each[0].isalpha() and each[0].lower() != each[0].upper()]
    others = [each for each in signs if each not in words]
    of_words, of_others = ("|".join(map(re.escape, some)) for some in (words, others))
    scale = rf"(?<![^\W\d_])(?P<scale>{'|'.join(_SCALE_OF_MONEY)})(?=[A-Z]{{3}}|kr|[$€£])"
    return rf"(?:{scale}|(?<![^\W\d_])|(?={of_others}))(?P<currency>{of_words}|{of_others})"


@cache
def _prefix() -> re.Pattern[str]:
    sign = r"(?:[-+△▲]|\(-\)|\./\.) ?"
    codes = "|".join(each for each in currency_signs() if re.fullmatch("[A-Z]{3}", each))
    code = rf"(?:\b(?P<code>{codes}) (?=[$€£¥]))?"
    return re.compile(rf"(?:(?P<outer>{sign})?{code}{_currency()}\.? {{0,3}})?(?P<inner>{sign})?$")


@cache
def _suffix() -> re.Pattern[str]:
    """A currency after a number, unless it begins the next, as in "2 $4.50". R is only a prefix."""
    return re.compile(rf" ?(?!R\b(?!\$)){_currency()}(?![^\W\d_]|\.? ?-?\d)")
