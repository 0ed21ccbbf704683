"""Whether two readings are the same answer."""

import pytest

from bdog_graph.question.agreement import agree
from bdog_graph.question.field import Field
from bdog_graph.question.question import Question


@pytest.mark.parametrize(
    ("first", "second", "is_the_same"),
    [
        ("$(1,200)", "$1,200", False),
        ("5.00-", "5.00", False),
        ("AB-", "AB", False),
        ("-5.00", "5.00-", True),
        ("There are three bananas", "3", True),
    ],
)
def test_a_sign_is_part_of_an_answer(first, second, is_the_same):
    question = Question.checked(text="How many bananas are there?")
    assert agree(question, "", *map(question.answer_of, (first, second))) == is_the_same


def test_a_grade_with_a_minus_is_not_the_plain_grade():
    assert Field(question="Which grade?", choices=["A", "B", "C"]).typed("B-").doubt
