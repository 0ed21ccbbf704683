"""Working out a document's conventions, from the setting `locale` and from what else it prints."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from bdog_graph.base.values.amounts import Amount
from bdog_graph.base.values.dates import PrintedDate
from bdog_graph.base.values.locales import (
    Conventions,
    currencies_of,
    currency_signs,
    date_order_of,
    decimal_mark_of,
    decimals_of,
    homes_of,
    locale_named,
)

_OTHER = {".": ",", ",": "."}
_MOST_ADDED = 100
_CLEAR_LEAD = 4  # times as many votes. OCR sometimes takes a point for a comma


def conventions_of(
    amounts: Sequence[Amount], dates: Sequence[PrintedDate], text: str, locale: str | None
) -> Conventions:
    """`amounts` and `dates` are all those in `text`, which is the document's."""
    home = locale_named(locale) if locale else None
    currencies = _currencies(amounts) or (currencies_of(home) if home else frozenset())
    point = _decimal_mark(amounts)
    groups = {_OTHER[point]} if point else set()
    decimals = {point} if point and _may_have_three_decimals(amounts, point) else set()
    if not point and (homes := homes_of(currencies)):
        # A currency never proves decimals: $3.459 buys a gallon in Ohio, and lunch in Chile.
        unused = _OTHER.keys() - {each.decimal_mark for each in amounts}
        groups = unused - set(map(decimal_mark_of, homes))
    has_no_cents = _has_no_cents(amounts, currencies, text)
    disputed = set()
    if home:
        point = decimal_mark_of(home)
        disputed = groups & {point} | decimals - {point}
        groups, decimals = {_OTHER[point]}, {point}
        by_space = home.number_symbols["latn"]["group"].isspace()
        if decimals_of(currencies_of(home)) == {0}:
            # Tills in a country without cents print thousands with either mark.
            disputed |= {point} if len(_unclear_prices(amounts)) > 1 else set()
        elif has_no_cents:
            has_no_cents, disputed = False, disputed | {point}
    return Conventions(
        locale=locale,
        decimal_marks="".join(decimals),
        group_marks="".join(sorted(groups)),
        disputed="".join(sorted(disputed)),
        has_no_cents=has_no_cents and bool(currencies),
        may_have_no_cents=has_no_cents and not currencies,
        groups_by_space=by_space if home else _groups_by_space(amounts),
        brackets_mean_minus=any(each.is_bracketed and each.signs == (-1,) for each in amounts),
        date_order=date_order_of(home) if home else _date_order(dates, point, currencies, text),
    )


def _currencies(amounts: Sequence[Amount]) -> frozenset[str]:
    """A code in capitals counts only if it recurs, since PEN and CUP are also goods."""
    signs = Counter(each.currency_sign for each in amounts if each.currency_sign)
    sure = [s for s, count in signs.items() if count > 1 or not re.fullmatch("[A-Z]+", s)]
    return frozenset(code for sign in sure for code in currency_signs()[sign])


def _decimal_mark(amounts: Sequence[Amount]) -> str | None:
    votes = Counter[str]()
    for each in amounts:
        marks = re.findall("[.,]", each.figure)
        if each.decimal_mark in _OTHER:
            # A bare 1.2 or 2,4 is as likely a section's number or a list.
            is_weak = each.figure[-2] in _OTHER and not (each.currencies or each.unit == "%")
            votes[each.decimal_mark] += 1 if is_weak else 2 * len(marks)
        elif len(marks) > 1:
            votes[_OTHER[marks[0]]] += 2
    for mark, other in _OTHER.items():
        if votes[mark] >= max(2, _CLEAR_LEAD * votes[other]):
            return mark
    return None


def _may_have_three_decimals(amounts: Sequence[Amount], point: str) -> bool:
    """Three decimals are rare, so a lone 19.45, perhaps a time, does not make 25.000 mean 25."""
    with_point = [each for each in amounts if each.decimal_mark == point]
    is_proved = any(
        each.currencies or _OTHER[point] in each.figure or len(each.figure.split(point)[1]) > 2
        for each in with_point
    )
    unclear = [each for each in amounts if each.unclear_mark == point]
    # Three decimals that end in 00 are less likely still, so each needs two others to outweigh it.
    return is_proved or len(with_point) >= sum(1 + e.figure.endswith("00") for e in unclear)


def _unclear_prices(amounts: Sequence[Amount]) -> list[Amount]:
    return [each for each in amounts if each.unclear_mark and not each.is_a_measure]


def _has_no_cents(amounts: Sequence[Amount], currencies: frozenset[str], text: str) -> bool:
    """Whether it is a bill in a money such as the rupiah, whose prices are in thousands.

    Most such bills name no currency. They show it by round prices that come again or add up,
    with nothing such as 0.750 among them. A bill in dinars has three decimals, and looks alike.
    So without a currency, this only tells which of two meanings is the likelier.
    """
    prices = _unclear_prices(amounts)
    if not prices or _may_be_in_dinars(amounts, text):
        return False
    if currencies:
        if decimals_of(currencies) != {0}:
            return False
        if any(each.currencies for each in prices):
            return True
    sizes = Counter(each.size for each in prices)
    are_round = 3 * sum(each.figure.endswith("00") for each in prices) >= len(prices)
    with_cents = sum(len(e.figure.partition(e.decimal_mark or "?")[2]) == 2 for e in amounts)
    sums = (one + other in sizes for one, other in combinations(list(sizes)[:_MOST_ADDED], 2))
    return (
        are_round
        and len(prices) > max(2, with_cents)
        and max(sizes) >= 10
        and (bool(currencies) or len(sizes) > 1)
        and (max(sizes.values()) > 1 or any(sums))
    )


def _may_be_in_dinars(amounts: Sequence[Amount], text: str) -> bool:
    signs = currency_signs()
    named = set(re.findall(r"\w+", text.upper().replace(".", ""))) & signs.keys()
    return (
        any(3 in decimals_of(signs[each]) for each in named)
        or any(re.fullmatch(r"0[.,]\d{3}|\d+,\d{3}\.\d{3}", each.figure) for each in amounts)
        or bool(re.search(r"[\u0600-\u06ff]|(?i:dinar|kuwait|bahrain|\boman\b|jordan|tunis)", text))
    )


def _groups_by_space(amounts: Sequence[Amount]) -> bool | None:
    figures = [each.figure for each in amounts]
    if any(re.match(r"\d{3} |\d+ \d{3} ", each) for each in figures):
        return True
    return False if any(re.fullmatch(r"\d+\.?\d{3},\d\d", each) for each in figures) else None


def _date_order(
    dates: Sequence[PrintedDate], point: str | None, currencies: frozenset[str], text: str
) -> str | None:
    """Decided by the unambiguous dates, or else by the currency or the decimal comma."""
    shown = set()
    for each in dates:
        orders = {order for order, _ in each.readings}
        if each.mark and len(orders - {"YMD"}) == 1 and not (each.mark == "-" and "YMD" in orders):
            shown |= orders - {"YMD"}
    if re.search(r"[年月日円元\uac00-\ud7a3]", text) and shown <= {"DMY"}:
        return "YMD"
    if shown:
        return shown.pop() if len(shown) == 1 else None
    # Dollars are spent in countries of either order, so no currency decides for the month first.
    orders = set(map(date_order_of, homes_of(currencies)))
    return "DMY" if orders == {"DMY"} or (point == "," and not currencies) else None
