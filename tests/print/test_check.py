"""`bdog check` and `check()`."""

import json
from datetime import date
from decimal import Decimal

import pytest

from bdog_graph import BdogError, Result, check
from tests.documents import pdf_of, text

ROWS = [
    ("Invoice", "Date", "Terms"),
    ("A-1042", "25/03/2024", "Net 30"),
    ("Sub Total", "", "100.00"),
    ("Tax 19%", "", "19.00"),
    ("Total", "", "119.00"),
    ("Cash 200.00", "", ""),
    ("Change 81.00 Tip 5.00", "", ""),
    ("Seller:", "Harbour Books", ""),
]
BILL = pdf_of(
    "".join(
        text(cell, 40 + 200 * x, 60 + 30 * y)
        for y, row in enumerate(ROWS)
        for x, cell in enumerate(row)
        if cell
    )
)
FORM = """
seller: Who sold it?
day: {question: When?, type: date}
total: {question: How much?, type: number}
"""


def test_a_value_must_belong_to_its_label():
    cases = [
        ("number", "119.00", "Total", "confirmed"),
        ("number", "19", "Tax", "confirmed"),
        ("number", "81.00", "Change", "confirmed"),
        ("date", "2024-03-25", "Date", "confirmed"),
        ("text", "A-1042", "Invoice", "confirmed"),
        ("text", "Harbour Books", "Seller", "confirmed"),
        ("number", "200.00", None, "confirmed"),
        ("number", "200.00", "Total", "contradicted"),
        ("number", "100.00", "Total", "contradicted"),
        ("number", "191.00", "Total", "contradicted"),
        ("number", "-119.00", "Total", "contradicted"),
        ("number", "5.00", "Change", "contradicted"),
        ("date", "2024-03-26", "Date", "contradicted"),
        ("text", "Moonlight Garage", "Seller", "contradicted"),
        ("number", "191.00", None, "unchecked"),
        ("number", "119.00", "Amount due", "unchecked"),
        ("number", "20.00", "Tax", "unchecked"),  # two numbers stand by that label
    ]
    form = {f"f{n}": {"question": "What?", "type": case[0]} for n, case in enumerate(cases)}
    answers = {f"f{n}": {"text": case[1], "label": case[2]} for n, case in enumerate(cases)}
    fields = check(BILL, form=form, answers=answers).fields.values()
    assert [(*case[:3], each.check) for case, each in zip(cases, fields, strict=True)] == cases
    assert [each.doubt is None for each in fields] == [case[3] == "confirmed" for case in cases]


def test_the_command_gives_a_result_and_calls_no_model(bdog, provider, tmp_path):
    (tmp_path / "bill.pdf").write_bytes(BILL)
    (tmp_path / "form.yaml").write_text(FORM)
    (tmp_path / "a.json").write_text('{"seller": null, "total": 119}', "utf-8-sig")
    command = ("check", tmp_path / "bill.pdf", "--form", tmp_path / "form.yaml", "--answers")
    result = Result(**json.loads(bdog(*command, tmp_path / "a.json", "--json").out))
    assert [(each.value, each.check, each.doubt) for each in result.fields.values()] == [
        (None, "unchecked", "No check can confirm that it is not shown."),
        (None, "unchecked", "No answer was given for it."),
        (119, "confirmed", None),
    ]
    assert (result.status, result.usage.calls, provider.count) == ("done", 0, 0)
    assert "no doubt: 1 of 3 fields" in bdog(*command, tmp_path / "a.json").out
    assert "only locale" in bdog(*command, tmp_path / "a.json", "--set", "rounds=2").err


def test_a_number_that_is_given_as_a_number_has_one_meaning():
    german = pdf_of(text("1.250") + text("84,50", down=200))
    fields = [
        check(german, form=FORM, answers={"total": each, "day": date(2024, 1, 2)}).fields["total"]
        for each in (Decimal("1.250"), "1.250")
    ]
    assert [(e.value, e.check) for e in fields] == [(1.25, "unchecked"), (1250, "confirmed")]


def test_the_locale_reaches_the_check():
    file, answers = pdf_of(text("1.250")), {"total": "1.250"}
    totals = [
        check(file, form=FORM, answers=answers, locale=e).fields["total"] for e in (None, "de")
    ]
    assert [(e.value, e.doubt) for e in totals] == [
        (1.25, "It could be 1.25 or 1250."),
        (1250, None),
    ]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"totl": "1"}, "no field 'totl'. It has: seller, day, total"),
        ({"total": ["1"]}, "total is a list"),
        ({"total": {"value": "1"}}, "other keys than text and label"),
        ({"total": "1" * 2000}, "over 1,000 characters"),
        (["1"], "Give the answers by name"),
        ("missing.json", "Cannot read missing.json"),
    ],
    ids=range(6),
)
def test_bad_answers_are_refused_with_the_cause(answers, cause):
    with pytest.raises(BdogError, match=cause):
        check(BILL, form=FORM, answers=answers)
