from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdog_graph.blueprint.formulas import FormulaError, formula_in
from bdog_graph.blueprint.quantities import Quantity

TERMS = {
    "a": Quantity(Decimal("0.1")),
    "b": Quantity(Decimal("0.2")),
    "May 2020: sales (net)": Quantity(Decimal(12)),
    "start": date(2020, 2, 1),
    "end": date(2020, 3, 1),
    "paid": True,
    "means": "Card",
    "größe": Quantity(Decimal(3)),
}


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("a + b == 0.3", "True"),
        ("a + b = 0.3", "True"),
        ("{May 2020: sales (net)} × größe ÷ 8", "4.5"),
        ("sum([a, b], 1) - -1", "2.3"),
        ("mean(1, 2) + median(9, 1, 2, 4)", "4.5"),
        ("MAX(a, b) - min(a, b)", "0.1"),
        ("round(2.345, 2) + round(2.5) + abs(a - b)", "5.45"),
        ("count(means, means, a > b, b > a)", "3"),
        ("größe * 1,000 * 19% - $5", "565.00"),
        ("sum(100,200)", "300"),
        ("'car' in means", "True"),
        ("5972000000000000000000000 / 7", "853142857142857142857142.857143"),
        ("end - start", "29"),
        ("start + 29 == end and end >= '2020-03-01'", "True"),
        ("not paid or means in ['card', 'cash']", "True"),
        ("paid == 'yes' and paid == true", "True"),
        ("'up' if b > a else 'down'", "up"),
        ("1 / 3", "0.333333"),
    ],
)
def test_it_is_worked_out_in_decimals(formula, value):
    assert str(formula_in(formula).value(TERMS)) == value


@pytest.mark.parametrize(
    "formula",
    [
        *("", "a +", "9 ** 9 ** 9", "a.__class__", "open('x')", "[x for x in a]", "lambda: 1"),
        *("means * 9999999999", "a / 0", "max()", "a; b", "a # b", "round(a, 99999)", "[a]"),
        *("end + 9999999999", "a[0]", "means < 3", "sum(a, start=1)", "f'{a}'", "1 << 9"),
        *("(" * 400 + "a" + ")" * 400, "-" * 900 + "a", "*".join(["9" * 30] * 9), "a+" * 999),
    ],
    ids=lambda formula: formula[:20],
)
def test_nothing_else_runs_and_nothing_grows_without_bound(formula):
    with pytest.raises(FormulaError):
        formula_in(formula).value(TERMS)


PIECES = [*"ab+-*/()<>=,.{}'[] 019", "start", "means", "paid", "sum(", "round(", " if ", " in "]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_value_or_its_cause(text):
    try:
        formula = formula_in(text)
        value = formula.value({name: TERMS.get(name, "?") for name in formula.names})
    except FormulaError as error:
        value = str(error)
    assert isinstance(value, Quantity | date | bool | str)
