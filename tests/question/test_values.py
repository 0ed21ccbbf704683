from datetime import date
from decimal import Decimal

import pytest

from bdog_graph.base.values.agreement import meaning_of, same_answer, value_within
from bdog_graph.base.values.amounts import amount_in
from bdog_graph.base.values.dates import days_in

AMOUNTS = {
    "1.234,50": "1234.5",
    "1,234.50": "1234.5",
    "51 258": "51258",
    "1,23,456": "123456",
    "RM 7.00": "7",
    "$8.20": "8.2",
    "7,00 €": "7",
    "64.9%": "64.9",
    ".5": "0.5",
    "−3": "-3",
    "RM-0.02": "-0.02",
    "1,234": "1234",
    "1.234": "1.234",
    "0,125": "0.125",
}


@pytest.mark.parametrize(("text", "value"), AMOUNTS.items())
def test_amounts(text, value):
    assert amount_in(text) == Decimal(value)


@pytest.mark.parametrize("text", ["", "RM", "25/04/18", "10.94 0.66", "3 cats", "12:30", "1.2.3"])
def test_what_is_no_amount(text):
    assert amount_in(text) is None


@pytest.mark.parametrize(
    "text", ["25/04/18", "2018-04-25", "25 APR 2018", "April 25, 2018", "25/Apr/18", "04/25/2018"]
)
def test_days(text):
    assert days_in(text) == [date(2018, 4, 25)]


def test_a_day_that_could_be_two_has_the_day_first_and_an_impossible_one_is_none():
    assert days_in("05/03/2018") == [date(2018, 3, 5), date(2018, 5, 3)]
    assert days_in("31/02/2018") == []
    assert not same_answer("05/03/2018", "03/05/2018")


def test_equal_answers_mean_the_same_and_others_do_not():
    groups = [
        ("Two", "2", "2.0"),
        ("the Cat.", "cat"),
        ("-2",),
        ("20",),
        ("2 0",),
        ("x > 1",),
        ("x < 1",),
    ]
    meanings = [{meaning_of(each) for each in group} for group in groups]
    assert [len(each) for each in meanings] == [1] * len(groups)
    assert len(set().union(*meanings)) == len(groups)


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("42.5 million U.S. dollars", "42.5"),
        ("28 Mar 18 18:32:36", "28 Mar 18"),
        ("99 Speed Mart", "99 Speed Mart"),
        ("5 march 2018", "5 march 2018"),
        ("3 cats and 2 dogs", "3 cats and 2 dogs"),
    ],
)
def test_the_value_within_an_answer(said, value):
    assert value_within(said) == value
