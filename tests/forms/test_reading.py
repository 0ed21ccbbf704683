import enum
import json
from datetime import date
from decimal import Decimal
from typing import Literal

import pydantic
import pytest
import yaml

from bdog_graph import BdogError
from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.extraction.forms import form_in, load_form
from tests.forms.filling import FORM


class Means(enum.Enum):
    CASH = "cash"
    CARD = "card"


def test_yaml_json_a_dict_and_a_model_give_one_form(tmp_path):
    class Receipt(pydantic.BaseModel):
        seller: str = pydantic.Field(description="Which company issued this receipt?")
        day: date | None = pydantic.Field(
            description="On what day was it issued?", json_schema_extra={"day_first": True}
        )
        total: Decimal = pydantic.Field(description="What is the total to pay?")
        signed: bool = pydantic.Field(description="Is it signed?")
        paid_by: Means = pydantic.Field(description="How was it paid?")

    form = form_in(FORM)
    assert form["date"] == Field(question="On what day was it issued?", type="date", day_first=True)
    plain = {name: field.model_dump(exclude_defaults=True) for name, field in form.items()}
    (tmp_path / "a.yaml").write_bytes(FORM.replace("\n", "\r\n").encode("utf-8-sig"))
    sources = (tmp_path / "a.yaml", FORM, plain, json.dumps(plain, indent="\t"), yaml.dump(plain))
    assert [load_form(each) for each in (*sources, FORM.replace(" ", "\u00a0"))] == [form] * 6
    assert [e.asked for e in load_form(Receipt).values()] == [e.asked for e in form.values()]


def test_a_type_may_have_a_capital():
    assert form_in("a: {question: How many?, type: Number}")["a"].type == "number"


def test_every_scalar_stays_as_typed():
    class Code(pydantic.BaseModel):
        no: Literal["yes", "no", "007"] | None = pydantic.Field(description="12:30 😀")

    typed = form_in("no: {question: 12:30 😀, choices: [yes, no, 007]}")
    assert typed["no"].asked == form_in(Code)["no"].asked
    assert typed == form_in(json.dumps({"no": typed["no"].model_dump(exclude_none=True)}))


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("a: Why?\nb: {question: When?, type: day}", "Line 2: The field 'b' .* 'date'"),
        ("a: Why?\nA: How?", "Line 2: The field 'A' is given twice"),
        ("a: Why?\nb:", "Line 2: The field 'b' needs a question"),
        ("a: Why?\nb: Total: how much?", "Line 2: This is not YAML.*quotes"),
        ("a:\n\tquestion: Why?", "Line 2: This is not YAML.*spaces"),
        ("a: {question: Who, if anyone?}", "Line 1: .* comma needs quotes"),
        ("a: {question: Why?, choices: [one]}", "from 2 to 26 choices"),
        ("a: {question: Why?, day_first: true}", "day_first needs type: date"),
        ("a: &loop {question: *loop}", "Line 1: This holds more"),
        ("- Why?\n- How?", "Line 1: A form gives each field a name"),
        ("# nothing", "The form is empty"),
        ("a: " + "[" * 5000, "far more than a form"),
    ],
    ids=range(12),
)
def test_a_bad_form_gets_its_line_and_cause(form, cause):
    with pytest.raises(BdogError, match=cause):
        form_in(form)


@pytest.mark.parametrize(
    ("field", "text", "value", "is_doubtful"),
    [
        ({"type": "number"}, "1.234,50", 1234.5, False),
        ({"type": "number"}, "RM 7.00", 7.0, False),
        ({"type": "number"}, "(12.50)", -12.5, False),
        ({"type": "number"}, "three", 3, False),
        ({"type": "number"}, "4.5 million euros", 4_500_000, False),
        ({"type": "number"}, "4.5 Millions", 4_500_000, False),
        ({"type": "number"}, "5 lakh", 500_000, False),
        ({"type": "number"}, "12k", 12_000, False),
        ({"type": "number"}, "3 per thousand", 3, False),
        ({"type": "number"}, "5 PCS", 5, False),
        ({"type": "number"}, "50 cents", 50, True),
        ({"type": "number"}, "INV-123", None, True),
        ({"type": "number"}, "7 or 8", None, True),
        ({"type": "date"}, "05 MAR 2018", date(2018, 3, 5), False),
        ({"type": "date"}, "25/04/18 18:32", date(2018, 4, 25), False),
        ({"type": "date"}, "05/03/2018", date(2018, 3, 5), True),
        ({"type": "date", "day_first": False}, "05/03/2018", date(2018, 5, 3), False),
        ({"type": "date"}, "March 2018", None, True),
        ({"type": "boolean"}, "No.", False, False),
        ({"choices": ["A4", "not shown"]}, "Not shown", "not shown", False),
        ({}, "007", "007", False),
        ({}, "2018-03-05", "2018-03-05", False),
    ],
)
def test_a_text_becomes_a_value_and_survives_json(field, text, value, is_doubtful):
    answer = FieldAnswer.of(Field(question="What?", **field), text)
    again = FieldAnswer.model_validate_json(answer.model_dump_json())
    assert (again.value, type(again.value), again.text) == (value, type(value), text)
    assert (again.status, bool(again.doubt)) == ("answered", is_doubtful)
