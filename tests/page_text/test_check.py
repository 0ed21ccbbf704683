"""`bdog check` and `check()`."""

import json
from datetime import date
from decimal import Decimal

import pytest
from PIL import Image

from bdog_graph import BdogError, Result, check
from tests.documents import pdf_of, text
from tests.support import needs, printed_page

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
        ("number", "-119.00", "Total", "unchecked"),
        ("number", "5.00", "Change", "contradicted"),
        ("date", "2024-03-26", "Date", "contradicted"),
        ("text", "Moonlight Garage", "Seller", "contradicted"),
        ("number", "191.00", None, "unchecked"),
        ("number", "30.00", None, "unchecked"),  # only the 30 of "Net 30" is printed
        ("number", "119.00", "Amount due", "unchecked"),
        ("number", "20.00", "Tax", "unchecked"),  # two numbers stand by that label
    ]
    assert checks_of(BILL, *cases) == cases


def laid_out(*rows):
    """Each row is its place down the page, and then its cells."""
    cells = ((cell, x, down) for down, *row in rows for x, cell in enumerate(row) if cell)
    return pdf_of("".join(text(cell, 40 + 190 * x, down) for cell, x, down in cells))


def checks_of(file, *cases):
    form = {f"f{n}": {"question": "What?", "type": case[0]} for n, case in enumerate(cases)}
    answers = {f"f{n}": {"text": case[1], "label": case[2]} for n, case in enumerate(cases)}
    fields = check(file, form=form, answers=answers).fields.values()
    assert all(each.doubt for each in fields if each.check != "confirmed")
    return [(*case[:3], each.check) for case, each in zip(cases, fields, strict=True)]


def test_labels_in_other_layouts():
    file = laid_out(
        (40, "Bill To:", "Ship To:"),
        (64, "Jane Doe", "Depot North"),
        (88, "4 Mill Lane"),
        (150, "Item", "", "Total"),
        (180, "Tea", "", "150.00"),
        (210, "Tax 8.25%", "", "12.38"),
        (240, "Total", "", "162.38"),
        (300, "Sort code: 20-11-19 Account: 55779911"),
        (360, "55.10"),
        (384, "Spent today"),
        (430, "901.00"),
        (454, "Spent this month"),
        (540, "", "2023", "2022"),
        (570, "Sales", "2150", "1980"),
        (600, "Impairment", "-", "\\(250.00\\)"),
    )
    cases = [
        ("text", "Jane Doe, 4 Mill Lane", "Bill To", "confirmed"),
        ("text", "Depot North", "Bill To", "unchecked"),
        ("number", "162.38", "Total", "confirmed"),
        ("number", "150.00", "Total", "contradicted"),
        ("number", "12.38", "Tax", "confirmed"),
        ("number", "8.25%", "Tax", "confirmed"),
        ("number", "8.25", "Tax", "unchecked"),
        ("text", "55779911", "Sort code", "unchecked"),
        ("text", "55779911", "Account", "confirmed"),
        ("number", "55.10", "Spent today", "confirmed"),
        ("number", "901.00", "Spent today", "unchecked"),
        ("number", "2150", "2023", "confirmed"),
        ("number", "0", "Impairment", "unchecked"),
    ]
    assert checks_of(file, *cases) == cases


def test_a_label_that_is_only_part_of_another_contradicts_nothing():
    file = laid_out((40, "Sub Total", "55.00"), (70, "Amount due now", "60.50"))
    cases = [
        ("number", "55.00", "Total", "unchecked"),
        ("number", "60.50", "Total", "unchecked"),
        ("number", "60.50", "Amount due", "confirmed"),
        ("number", "70.50", "Amount due", "unchecked"),
    ]
    assert checks_of(file, *cases) == cases


@needs("rapidocr")
@pytest.mark.parametrize("degrees", [-3, 2])
def test_a_crooked_scan_keeps_each_value_with_its_label(degrees, tmp_path):
    rows = {"Tax on goods": "92.30", "Total to pay": "1,266.30", "Cash tendered": "1,300.00"}
    lines = {(60, 60): "Harbour Books and Stationery, Whitby"}
    for number, (label, value) in enumerate(rows.items()):
        lines |= {(60, 160 + 40 * number): label, (1000, 160 + 40 * number): value}
    page = Image.open(printed_page(tmp_path / "a.png", lines, size=(1200, 400)))
    scan = page.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white")
    found = checks_of(scan, *(("number", each, "Total to pay") for each in rows.values()))
    assert [each[3] == "confirmed" for each in found] == [False, True, False]


def test_a_value_that_is_printed_very_often_is_marked_in_50_places():
    file = laid_out(*((20 + 25 * row, "0.50", "0.50") for row in range(30)))
    assert len(check(file, form=FORM, answers={"total": "0.50"}).grounds[0].regions) == 50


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
        ({"total": "1" * 30_000}, "over 20,000 characters"),
        (["1"], "Give the answers by name"),
        ("missing.json", "Cannot read missing.json"),
    ],
    ids=range(6),
)
def test_bad_answers_are_refused_with_the_cause(answers, cause):
    with pytest.raises(BdogError, match=cause):
        check(BILL, form=FORM, answers=answers)


@pytest.mark.parametrize("printed", ["2018 03 05", "2018:03:05", "201803 05"])
def test_digits_that_only_resemble_a_date_do_not_crash(printed):
    form = {"day": {"question": "When?", "type": "date"}}
    result = check(pdf_of(text(f"Date: {printed}")), form=form, answers={"day": "2018-03-05"})
    assert str(result.fields["day"].value) == "2018-03-05"
