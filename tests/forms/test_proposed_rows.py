"""A very small model's table, whose rows code proposes from the print."""

import pytest

from bdog_graph import ask
from tests.fakes.small_model import SmallModel
from tests.forms.invoices import BUN, FORM, JAM, TEA, invoice

pytestmark = pytest.mark.usefixtures("drawn_once")
LINES, NET = [TEA, BUN, JAM], "20.50"


def reading_only_the_tea():
    return SmallModel(believes=lambda prompt: {NET if "before tax" in prompt else TEA[0]: 0.95})


def test_a_sum_chooses_the_rows_and_a_reviewer_is_given_all_of_them():
    image, model = invoice(LINES, NET), reading_only_the_tea()
    result = ask(image=image, form=FORM, model=model, method="adaptive", review=["unsure"])
    rows = result.fields["lines"].rows
    assert [tuple(cell.text for cell in row.values()) for row in rows] == LINES
    assert [bool(row["item"].doubt) for row in rows] == [False, True, True]
    assert result.review["action_requests"][0]["args"]["fields"]["lines[1].item"] == TEA[0]


def test_rows_that_no_sum_proves_are_in_doubt():
    result = ask(image=invoice(LINES[:2], NET), form=FORM, model=reading_only_the_tea())
    assert all(row["amount"].doubt for row in result.fields["lines"].rows)
    assert result.fields["lines"].doubt
