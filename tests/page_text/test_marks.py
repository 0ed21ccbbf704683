"""Relatives of the listed layouts, and marks that give a value two meanings."""

import io

import pytest
from PIL import Image

from bdog_graph import ask, check
from bdog_graph.documents.images import opened
from bdog_graph.documents.loading import load_file
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed
from tests.support import needs, slow

pytestmark = slow

NUMBER = {"question": "How much?", "type": "number"}
RED = "1 0 0 rg "


def table(*rows, top=100, lefts=(40, 260, 380, 490), step=26):
    return "".join(
        text(cell, left, top + step * number)
        for number, row in enumerate(rows)
        for cell, left in zip(row, lefts, strict=False)
        if cell
    )


def box(left, down, *, is_ticked=False):
    x, y = left, 800 - down
    cross = f"{x} {y} m {x + 15} {y + 15} l {x} {y + 15} m {x + 15} {y} l S\n"
    return f"{x} {y} 15 15 re S\n" + cross * is_ticked


def scanned(pdf):
    (page,) = load_file(pdf, "page")
    opened(page).resize((900, 1200)).rotate(0.2, fillcolor="white").save(
        file := io.BytesIO(), "JPEG"
    )
    return Image.open(file)


def checked(file, value, label=None, field="What is it?"):
    answers = {"a": {"text": value, "label": label}}
    return check(file, form={"a": field}, answers=answers).fields["a"]


def rows_checked(file, columns, rows):
    form = {"rows": {"question": "Which?", "columns": columns}}
    given = [dict(zip(columns, row, strict=True)) for row in rows]
    return check(file, form=form, answers={"rows": given}).fields["rows"]


BOXES = {
    "before": text("Pay by:")
    + box(200, 100)
    + text("Card", 222)
    + box(340, 100, is_ticked=True)
    + text("Cash", 362),
    "after": text("Pay by:")
    + text("Card", 200)
    + box(252, 100)
    + text("Cash", 340)
    + box(396, 100, is_ticked=True),
    "below": text("Pay by")
    + box(60, 130)
    + text("Card", 82, 130)
    + box(60, 160, is_ticked=True)
    + text("Cash", 82, 160),
    "typed first": text("Pay by: [ ] Card [X] Cash"),
    "typed": text("Pay by: Card [ ] Cash [x]"),
}


@pytest.mark.parametrize("page", BOXES.values(), ids=BOXES)
@pytest.mark.parametrize("label", ["Pay by", None])
def test_only_the_ticked_option_is_confirmed(page, label):
    assert checked(pdf_of(page), "Cash", label).doubt is None
    assert "not ticked" in checked(pdf_of(page), "Card", label).doubt


def test_a_choice_is_confirmed_by_its_tick():
    file, field = pdf_of(BOXES["before"]), {"question": "How?", "choices": ["Card", "Cash"]}
    assert checked(file, "Cash", field=field).doubt is None
    assert checked(file, "Card", field=field).assurance == "disputed"


PRICES = table(["Price", "49.90", "39.90"], ["Tax", "7.98"]) + "256 707 m 314 707 l S\n"


@pytest.mark.parametrize("saved", [bytes, pytest.param(scanned, marks=needs("rapidocr"))])
def test_a_price_that_is_struck_through_is_in_doubt(saved):
    file = saved(pdf_of(PRICES))
    assert "struck through" in checked(file, "49.90", "Price", NUMBER).doubt
    assert checked(file, "39.90", "Price", NUMBER).doubt is None


def test_an_underline_strikes_nothing():
    assert checked(pdf_of(text("Total 49.90") + "60 697 m 170 697 l S\n"), "49.90").doubt is None


LEDGER = table(["Sales", "812.50"], ["Margin"]) + text("14.75", 260, 126).replace("0 g", RED)


@pytest.mark.parametrize(
    ("page", "value", "is_sure"),
    [
        (LEDGER, "14.75", False),
        (LEDGER, "-14.75", True),
        (LEDGER, "812.50", True),
        (LEDGER + text("-3.00", 260, 152).replace("0 g", RED), "14.75", True),
    ],
)
def test_red_may_be_a_minus_unless_the_page_writes_those(page, value, is_sure):
    assert (checked(pdf_of(page), value, field=NUMBER).doubt is None) == is_sure


@pytest.mark.parametrize("note", ["in millions", "Amounts in USD millions", "$m", "in Mio. EUR"])
def test_a_scale_above_a_figure_gives_it_two_meanings(note):
    file = pdf_of(text(note, 40, 60) + table(["Sales", "812"], ["Growth", "12%"]))
    assert "could be 812 or 812000000" in checked(file, "812", "Sales", NUMBER).doubt
    assert checked(file, "812000000", "Sales", NUMBER).doubt is None
    assert checked(file, "12", "Growth", NUMBER).doubt is None
    asked = {"question": "How much, in millions?", "type": "number"}
    assert checked(file, "812", "Sales", asked).doubt is None


def test_both_readings_can_settle_a_scale(provider):
    file = pdf_of(text("in thousands", 40, 60) + table(["Sales", "812"]))
    fact = printed("firm", "sales", "812", "Sales")
    provider.default = believing("812", fact)
    assert ask("What were the sales?", file).assurance == "disputed"
    means = [{"field": "sales", "kind": "means", "text": "812000"}]
    provider.default = believing({"sales": "812"}, fact, remarks=means)
    answer = ask(image=file, form={"sales": NUMBER}).fields["sales"]
    assert (answer.value, answer.doubt) == (812000, None)


@pytest.mark.parametrize(
    ("line", "label", "whole", "cut"),
    [
        ("Mail: a.b@example.com", "Mail", "a.b@example.com", "ab@example.com"),
        ("Site: www.a-b.example", "Site", "www.a-b.example", "www.ab.example"),
        ("Weight: 5 lb 8 oz", "Weight", "5 lb 8 oz", "5"),
        ("Height: 5 ft 11 in", "Height", "5 ft 11 in", "5"),
        ("Seller: Marlow Tiles Ltd", "Seller", "Marlow Tiles Ltd", "Marlow Tiles"),
    ],
)
def test_only_a_whole_value_is_confirmed(line, label, whole, cut):
    assert checked(pdf_of(text(line)), whole, label).doubt is None
    assert checked(pdf_of(text(line)), cut, label).doubt


@needs("rapidocr")
def test_a_minus_that_its_font_names_as_a_digit_is_read_from_the_picture():
    named = "1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfchar <2D> <0032> endbfchar"
    file = pdf_of(text("Balance -14.75"), font_map=f"begincmap {named} endcmap")
    assert checked(file, "-14.75", "Balance", NUMBER).doubt is None
    assert checked(file, "214.75", "Balance", NUMBER).doubt


MOVES = [["Rent", "800.00", None], ["Salary", None, "950.00"], ["Power", "88.00", None]]


@pytest.mark.parametrize(
    ("headings", "right", "swapped"),
    [
        (["Money out", "Money in"], "confirmed", "disputed"),
        (["Soll", "Haben"], "unchecked", "unsupported"),
    ],
)
def test_columns_that_could_be_swapped_go_by_their_headings(headings, right, swapped):
    file = pdf_of(table(["Text", *headings], *MOVES))
    columns = {"text": "What?", "money_out": NUMBER, "money_in": NUMBER}
    assert rows_checked(file, columns, MOVES).check == right
    wrong = rows_checked(file, columns, [[name, b, a] for name, a, b in MOVES])
    assert (wrong.check, wrong.assurance) == ("unchecked", swapped)


def test_two_full_columns_that_are_swapped_throughout_are_objected_to():
    rows = [["Nails", "10.00", "11.90"], ["Glue", "20.00", "23.80"]]
    file, columns = (
        pdf_of(table(["Item", "Net", "Gross"], *rows)),
        {"item": "What?", "net": NUMBER, "gross": NUMBER},
    )
    assert rows_checked(file, columns, rows).doubt is None
    assert "under 'Gross'" in rows_checked(file, columns, [[n, b, a] for n, a, b in rows]).doubt


GROUPS = [
    ["North", "Alby", "12"],
    ["North", "Brill", "85"],
    ["North", "Corve", "47"],
    ["South", "Denby", "31"],
]
TOWNS = {"region": "Where?", "town": "Which town?", "units": NUMBER}
GROUPED = {
    "centred": table(*([region * (town in "Brill Denby"), town, n] for region, town, n in GROUPS)),
    "headings": table(
        ["North"], *(["", *e[1:]] for e in GROUPS[:3]), ["South"], ["", *GROUPS[3][1:]]
    ),
    "labelled": table(
        ["Area: North"], *(["", *e[1:]] for e in GROUPS[:3]), ["Area: South"], ["", *GROUPS[3][1:]]
    ),
}


@pytest.mark.parametrize("page", GROUPED.values(), ids=GROUPED)
def test_a_value_that_is_printed_once_holds_for_its_own_rows_only(page):
    assert rows_checked(pdf_of(page), TOWNS, GROUPS).doubt is None
    for number, region in ((2, "South"), (3, "North")):
        wrong = [[region, *row[1:]] if n == number else row for n, row in enumerate(GROUPS)]
        assert rows_checked(pdf_of(page), TOWNS, wrong).assurance == "disputed"


def test_a_cell_that_may_go_on_is_not_confirmed():
    file = pdf_of(table(["Acme Industrial", "10.00"], ["Holdings"], ["Bolt Works", "20.00"]))
    columns, other = {"name": "Who?", "amount": NUMBER}, ["Bolt Works", "20.00"]
    assert rows_checked(file, columns, [["Acme Industrial Holdings", "10.00"], other]).doubt is None
    assert "'Holdings'" in rows_checked(file, columns, [["Acme Industrial", "10.00"], other]).doubt
    assert (
        rows_checked(
            file, columns, [["Acme Industrial Holdings", "10.00"], ["Bolt", "20.00"]]
        ).assurance
        == "disputed"
    )


@pytest.mark.parametrize("kept", [slice(6, None), slice(6), slice(-1), slice(1, None)])
def test_a_page_or_a_row_that_a_table_lacks_is_pointed_at(kept):
    rows = [
        [f"Runner {letter}", "JPN", str(1930 + n), f"Club {letter}"]
        for n, letter in enumerate("ABCDEFGHIJKL")
    ]
    file = pdf_of(table(*rows[:6], step=60), table(*rows[6:], step=60))
    columns = {"name": "Who?", "country": "From?", "born": NUMBER, "club": "Which club?"}
    assert rows_checked(file, columns, rows).doubt is None
    lacking = next(each for each in rows if each not in rows[kept])
    assert lacking[0] in rows_checked(file, columns, rows[kept]).doubt


def test_a_failing_sum_blames_only_the_wrong_cell_and_names_the_missing_row():
    rows = [[f"Screw {letter}", f"{10 + n}.50"] for n, letter in enumerate("ABCDEFGH")]
    form = {
        "lines": {"question": "What?", "columns": {"item": "What?", "amount": NUMBER}},
        "total": NUMBER | {"rule": "total == sum(lines.amount)"},
    }
    given = [{"item": item, "amount": amount} for item, amount in rows]
    given[1]["amount"] = "17.10"
    del given[5]
    file = pdf_of(table(*rows, ["Total", "112.00"]))
    lines = check(file, form=form, answers={"lines": given, "total": 112}).fields["lines"]
    assert [number for number, row in enumerate(lines.rows) if row["amount"].doubt] == [1]
    assert "Screw F" in lines.doubt


@pytest.mark.parametrize(
    ("printed_as", "right", "wrong"),
    [
        ("12:15 AM", "00:15", "12:15"),
        ("7:30 - 9:45 PM", "19:30", "07:30"),
        ("11:30 to 1:00 pm", "11:30", "23:30"),
        ("7:30 until 9:45 PM", "19:30", "07:30"),
        ("7 - 9 PM", "19:00", "07:00"),
        ("7.30-9.45pm", "19:30", "07:30"),
        ("March 5 - 7 PM", "19:00", "17:00"),
        ("7 PM", "19:00", "07:00"),
        ("6.45pm", "18:45", "06:45"),
        ("19h00", "19:00", "07:00"),
    ],
)
def test_a_time_is_confirmed_by_its_meaning(printed_as, right, wrong):
    page, field = pdf_of(table(("Start", printed_as))), {"question": "When?", "type": "time"}
    assert checked(page, right, "Start", field).doubt is None
    assert checked(page, wrong, "Start", field).doubt


@pytest.mark.parametrize("note", ["All amounts are in thousands.", "Stated in thousands."])
def test_a_footnote_gives_a_scale_too(note):
    page = pdf_of(table(("Revenue", "4,512.5")) + text(note, 40, 200))
    assert checked(page, "4512500", "Revenue", NUMBER).doubt is None
    assert checked(page, "4512.5", "Revenue", NUMBER).doubt


STATEMENT = [
    ("2024-03-01", "Salary", None, "2,100.00", "2,600.00"),
    ("2024-03-02", "Rent", "850.00", None, "1,750.00"),
    ("2024-03-05", "Grocer", "42.10", None, "1,707.90"),
    ("2024-03-09", "Refund", None, "19.99", "1,727.89"),
]


@pytest.mark.parametrize("kept", [slice(None), slice(1, None), slice(-1)])
def test_a_credit_that_is_missing_at_the_edge_of_a_statement_is_noticed(kept):
    headings = ("Date", "Text", "Debit", "Credit", "Balance")
    page = pdf_of(table(headings, *STATEMENT, lefts=(20, 160, 270, 370, 490)))
    columns = {"date": {"question": "When?", "type": "date"}, "text": "What?"}
    columns |= dict.fromkeys(("debit", "credit", "balance"), NUMBER)
    assert bool(rows_checked(page, columns, STATEMENT[kept]).doubt) == (kept != slice(None))


def test_a_later_groups_subtotal_is_no_item():
    rows = [("Oak desk", "2", "300.00"), ("Pen", "2", "4.00"), ("Ink", "1", "5.00")]
    rows.append(("Stationery", None, "9.00"))
    page, columns = pdf_of(table(*rows)), {"item": "What?", "count": NUMBER, "amount": NUMBER}
    assert "is a sum of the rows above it" in rows_checked(page, columns, rows).doubt


def test_a_subtotal_is_no_item():
    rows = [("Oak desk", "2", "300.00"), ("Lamp", "3", "60.00"), ("Subtotal", None, "360.00")]
    page, columns = pdf_of(table(*rows)), {"item": "What?", "count": NUMBER, "amount": NUMBER}
    assert rows_checked(page, columns, rows[:2]).doubt is None
    assert "is a sum of the rows above it" in rows_checked(page, columns, rows).doubt


@pytest.mark.parametrize("day", ["2024-03-01", "2024-03-05"])
def test_a_row_without_a_date_has_that_of_the_row_above(day):
    rows = [("2024-03-01", "Rent", "850.00"), (None, "Grocer", "42.10")]
    rows += [("2024-03-05", "Fuel", "7.90"), (None, "Chemist", "10.00")]
    given = [rows[0], (day, *rows[1][1:]), rows[2], ("2024-03-05", *rows[3][1:])]
    columns = {"day": {"question": "When?", "type": "date"}, "text": "What?", "amount": NUMBER}
    doubt = rows_checked(pdf_of(table(*rows)), columns, given).doubt
    assert bool(doubt) == (day == "2024-03-05")


def test_a_slash_through_a_price_strikes_it():
    page = pdf_of(table(("Price", "$49.99", "$39.99")) + "2 w 258 699 m 324 716 l S\n")
    assert checked(page, "49.99", None, NUMBER).doubt
    assert checked(page, "39.99", None, NUMBER).doubt is None


def test_a_label_may_be_quoted_with_its_figure_across_a_gap():
    page = pdf_of(table(("Subtotal", "26.80"), ("Total", "29.50"), ("Cash", "50.00")))
    assert checked(page, "Total 29.50").doubt is None
    assert checked(page, "29.50 Cash").doubt
