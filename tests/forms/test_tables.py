"""A form's tables: read, checked, debated by row, and corrected."""

import json
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field, model_validator

from bdog_graph import BdogError, Decision, Result, ask, check, resume
from bdog_graph.base.question import Question
from bdog_graph.extraction.form_answers import FormAnswers
from bdog_graph.extraction.forms import load_form
from bdog_graph.models.grammar import bounded_schema
from bdog_graph.models.profiles import Profile
from bdog_graph.models.request import record
from tests.documents import pdf_of
from tests.fakes.believer import believing
from tests.forms.invoices import (
    BUN,
    FORM,
    HEADINGS,
    INVOICE,
    JAM,
    LINES,
    NET,
    NO_RULES,
    OIL,
    TEA,
    answers,
    ending,
    invoice,
    page,
    reading,
    rows,
)
from tests.support import slow

pytestmark = pytest.mark.usefixtures("drawn_once")
VALUES = [
    {"item": e[0], "quantity": int(e[1]), "price": float(e[2]), "amount": float(e[3])}
    for e in LINES
]
SLIPS = {
    "first dropped": LINES[1:],
    "one of two equal rows dropped": [TEA, BUN, JAM, OIL],
    "last dropped": LINES[:-1],
    "doubled": [TEA, BUN, BUN, JAM, JAM, OIL],
    "last doubled": [*LINES, OIL],
    "names shifted": [TEA, BUN, BUN, (OIL[0], *JAM[1:]), (JAM[0], *OIL[1:])],
    "two columns swapped": [("Green tea", "3.50", "2", "7.00"), *LINES[1:]],
    "the price as the amount": [("Green tea", "2", "3.50", "3.50"), *LINES[1:]],
    "a cell left out": [("Green tea", "", "3.50", "7.00"), *LINES[1:]],
    "the sum as a row": [*LINES, ("Net", "1", NET, NET)],
    "out of order": [JAM, TEA, BUN, BUN, OIL],
}


def filled(image=INVOICE, form=FORM, **options):
    return ask(image=image, form=form, **{"method": "adaptive"} | options)


def doubtful(table):
    return [(n, name) for n, row in enumerate(table.rows, 1) for name, e in row.items() if e.doubt]


@pytest.mark.parametrize(("method", "calls"), [("adaptive", 2), ("bdog", 5)])
def test_each_cell_has_its_value_place_check_and_confidence(provider, method, calls):
    provider.default = reading()
    result = filled(method=method, max_entities=2)
    table = Result.model_validate_json(result.model_dump_json()).fields["lines"]
    assert (table.value, table.confidence, table.check) == (VALUES, 0.95, "confirmed")
    cells = [cell for row in table.rows for cell in row.values()]
    assert {(each.check, each.confidence) for each in cells} == {("confirmed", 0.95)}
    assert len({tuple(each.grounds[0].regions[0].box) for each in cells}) == 20
    assert (len(result.calls), [e.name for e in result.conclusion.entities]) == (calls, ["invoice"])
    assert "rule holds: net == sum(lines.amount)" in table.witnesses[0].says


@pytest.mark.parametrize("form", [FORM, NO_RULES])
@pytest.mark.parametrize("slip", SLIPS)
@slow
def test_a_slip_that_every_seat_shares_is_a_doubt(provider, slip, form):
    provider.default = reading(SLIPS[slip])
    table = filled(form=form).fields["lines"]
    assert table.confidence < 0.8
    assert table.doubt


def test_print_that_no_row_accounts_for_is_shown(provider):
    provider.default = reading([TEA, BUN, BUN, OIL])
    table = filled(form=NO_RULES).fields["lines"]
    assert "'Plum jam 3 4.10 12.30', which no row accounts for" in table.doubt
    assert (len(table.grounds[0].regions), doubtful(table)) == (1, [])


def test_it_runs_over_pages_with_headings_and_sums_carried_forward(provider):
    first = page(HEADINGS, TEA, BUN, BUN, ending("Carried forward", "9.40"), ending("Page", "1"))
    second = page(HEADINGS, ending("Brought forward", "9.40"), JAM, OIL, ending("Net", NET))
    provider.default = reading()
    table = filled(pdf_of(first, second)).fields["lines"]
    assert table.doubt is None
    assert [row["amount"].grounds[0].regions[0].image for row in table.rows] == [0, 0, 0, 1, 1]
    provider.default = reading(LINES[:3])
    assert "Plum jam" in filled(pdf_of(first, second), NO_RULES).fields["lines"].doubt


def test_a_document_that_does_not_add_up_keeps_its_figures(provider):
    provider.default = reading(net="32.60")
    fields = filled(invoice(net="32.60")).fields
    assert (fields["lines"].value, fields["net"].value) == (VALUES, 32.6)
    assert all(
        "32.60 against 31.60, a difference of 1.00" in each.doubt for each in fields.values()
    )


@pytest.mark.parametrize("method", ["adaptive", "bdog"])
def test_only_a_disputed_row_is_debated_and_the_moderator_rules_on_both_readings(provider, method):
    misread = [TEA, BUN, BUN, ("Plum jam", "3", "4.10", "12.80"), OIL]
    provider.default = reading(misread, LINES, moderator={"rulings": [False, True, True]})
    result = filled(method=method, max_entities=1)
    assert [each.name for each in result.blueprint.entities] == ["invoice", "lines[4]"]
    assert [each.item for each in result.rounds[0].rulings] == [
        "lines[4]: amount = 12.80",
        "lines[4]: amount = 12.30",
        "invoice: net = 31.60",  # which a rule objects to
    ]
    assert (result.fields["lines"].value, result.fields["lines"].doubt) == (VALUES, None)


def test_a_row_that_only_the_second_reading_has_is_put_in_its_place(provider):
    provider.default = reading([TEA, BUN, BUN, OIL], LINES)
    table = filled().fields["lines"]
    assert (table.value, doubtful(table)) == (VALUES, [(4, "item")])  # no rule vouches for a name


def test_a_rule_settles_a_row_that_the_second_reading_missed(provider):
    provider.default = reading(LINES, LINES[:-1])
    assert (
        filled(debate_below=0, form=NO_RULES)
        .fields["lines"]
        .doubt.startswith("A second reading gave '4 rows, without Olive oil")
    )
    assert filled(debate_below=0).fields["lines"].rows[4]["amount"].doubt is None


@pytest.mark.parametrize(
    "options", [{"method": "bdog", "tools": "none"}, {"method": "direct"}, {"method": "vote"}]
)
def test_every_method_fills_a_table(provider, options):
    provider.default = believing(answers())
    assert filled(**options).fields["lines"].value == VALUES


def test_a_form_may_be_only_a_table(provider):
    form = {"lines": load_form(NO_RULES)["lines"]}
    provider.default = believing({"lines": rows(LINES)})
    assert filled(form=form, method="bdog").fields["lines"].confidence == 0.95


def test_a_row_that_cannot_be_read_is_not_left_out(provider):
    provider.holds_schemas = False
    provider.default = believing({"lines": [*rows(LINES), "Plum jam"], "net": NET})
    assert "not a list of rows" in filled().error.message


def test_what_one_amount_means_holds_for_the_table(provider):
    lines = [("Rice", "1", "28.182", "28.182"), ("Soup", "1", "14.545", "14.545")]
    provider.default = reading(lines, net="42.727")
    assert "could be" in filled(invoice(lines, "42.727")).fields["lines"].doubt
    remarks = [{"field": "net", "kind": "means", "text": "42727"}]
    provider.default = reading(lines, net="42.727", remarks=remarks)
    table = filled(invoice(lines, "42.727")).fields["lines"]
    assert ([row["amount"] for row in table.value], table.doubt) == ([28182, 14545], None)


def test_a_long_text_is_never_cut(provider):
    long = "; ".join(f"line {number} 273,70" for number in range(90))
    provider.default = believing({"all": long, "lines": [{"text": long}]})
    form = {"all": "What are the lines?", "lines": {"question": "?", "columns": {"text": "?"}}}
    fields = filled(form=form).fields
    assert (fields["all"].value, fields["lines"].value) == (long, [{"text": long}])


@pytest.fixture
def waiting(provider):
    provider.default = reading([TEA, BUN, BUN, BUN, ("Olive oil", "1", "9.90", "9.80")])
    return filled(review=["unsure"], debate_below=0)


def test_a_reviewer_corrects_adds_and_removes_rows(waiting):
    assert (waiting.status, len(waiting.fields["lines"].rows)) == ("waiting", 5)
    new = {f"lines[4.1].{name}": text for name, text in rows([JAM])[0].items()}
    typed = {"lines[5].amount": "9.90", "lines[4]": None, **new}
    table = resume(waiting.id, Decision(fields=typed, reviewer="Ann")).fields["lines"]
    assert (table.value, table.is_corrected) == (VALUES, True)
    assert [row["amount"].is_corrected for row in table.rows] == [False, False, False, True, True]
    assert {cell.reviewer for row in table.rows for cell in row.values()} == {"Ann"}


def test_a_reviewer_gives_the_whole_table(waiting):
    table = resume(waiting.id, Decision(fields={"lines": VALUES})).fields["lines"]
    assert (table.value, table.rows[0]["item"].is_corrected) == (VALUES, False)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"lines[1].cost": "1"}, "Name one of the columns"),
        ({"lines[1].amount": "much"}, r"lines\[1\].amount cannot be 'much'"),
        ({"lines[9]": None}, "has no row 9"),
        ({"lines[33].amount": "1.20"}, "has no row 33"),
        ({"lines": "7.00"}, "is a table"),
        ({"net": [{"amount": "1"}]}, "takes one value"),
    ],
)
def test_a_bad_correction_changes_nothing(waiting, typed, cause):
    assert cause.replace("\\", "") in resume(waiting.id, Decision(fields=typed)).review["error"]


def test_the_terminal_shows_and_corrects_cells(provider, bdog, tmp_path):
    provider.default = reading([*LINES[:4], ("Olive oil", "1", "9.90", "9.80")])
    result = filled(debate_below=0)
    shown = bdog("show", result.id).out
    assert "9.80 ?" in shown
    assert "lines[5].amount" in shown
    ran = bdog("correct", result.id, "--field", "lines[5].amount=9.90", "--json")
    assert json.loads(ran.out)["fields"]["lines"]["value"] == VALUES


def test_check_takes_tables():
    table = check(INVOICE, form=FORM, answers=answers()).fields["lines"]
    assert (table.value, table.doubt, doubtful(table)) == (VALUES, None, [])
    assert check(INVOICE, form=NO_RULES, answers=answers()).fields["lines"].doubt is None
    for name, slip in SLIPS.items():
        assert check(INVOICE, form=NO_RULES, answers=answers(slip)).fields["lines"].doubt, name
    with pytest.raises(BdogError, match="Row 1 of lines must give its cells by name"):
        check(INVOICE, form=FORM, answers={"lines": [{"cost": "1"}]})


class Line(BaseModel):
    item: str
    quantity: int = Field(le=2)
    price: Decimal
    amount: Decimal


class Party(BaseModel):
    name: str
    since: date | None = None


class Order(BaseModel):
    seller: Party
    buyer: Party | None = None
    lines: list[Line] = Field(description="What was bought?", min_length=1)
    words: list[str] = Field(description="Which headings are there?")

    @model_validator(mode="after")
    def _adds_up(self):
        assert sum(each.amount for each in self.lines) < 100
        return self


def test_a_pydantic_model_comes_back_with_its_nested_models_lists_and_decimals(provider):
    lines = [TEA, BUN, OIL]
    said = dict.fromkeys(("seller_since", "buyer_name", "buyer_since"), "not_shown")
    said |= {"seller_name": "Harbour Stores", "lines": rows(lines), "words": ["Item"]}
    provider.default = believing(said)
    result = filled(invoice(lines), Order)
    order = Result.model_validate_json(result.model_dump_json()).as_model(Order)
    assert (order.seller, order.buyer, order.words) == (
        Party(name="Harbour Stores"),
        None,
        ["Item"],
    )
    assert [str(each.amount) for each in order.lines] == ["7.00", "1.20", "9.90"]
    assert (result.fields["words"].value, result.confidence) == (["Item"], 0.9)
    provider.default = believing(said | {"lines": rows(LINES)})
    assert doubtful(filled(form=Order).fields["lines"]) == [(4, "quantity")]


@pytest.mark.parametrize(
    ("was", "becomes", "cause"),
    [
        ("sum(lines.amount)", "sum(lines.cost)", "'net' names 'lines.cost'"),
        ("sum(lines.amount)", "lines.amount", "a whole column needs a function"),
        ("quantity * price", "quantity * cost", "'lines.amount' names 'cost'"),
        (
            "item: What is it?",
            "item: {question: W, columns: {a: B}}",
            "more than a field can|cannot be a table",
        ),
        ("item: What", "Price: What", "given twice"),
        ("  columns:", "  type: number\n  columns:", "leave its type out"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(was, becomes, cause):
    with pytest.raises(BdogError, match=cause):
        load_form(FORM.replace(was, becomes))


@pytest.mark.parametrize("kept", [slice(1, None), slice(None, -1)])
def test_a_row_far_from_the_others_is_missed_by_a_sum_that_no_field_asks_for(kept):
    notes = [["Note: fragile"]] * 5
    file = pdf_of(page(TEA, *notes, JAM, *notes, OIL, ending("Sum", "29.20")))
    form = {"lines": load_form(NO_RULES)["lines"]}
    for lines, is_sure in (([TEA, JAM, OIL], True), ([TEA, JAM, OIL][kept], False)):
        table = check(file, form=form, answers={"lines": rows(lines)}).fields["lines"]
        assert (table.doubt is None) == is_sure


def test_a_second_thing_that_costs_the_same_is_no_sum():
    file = pdf_of(page(ending("Tea", "5.00"), ending("Coffee", "5.00"), ending("Sum", "10.00")))
    form = {
        "lines": {
            "question": "?",
            "columns": {"item": "?", "amount": {"question": "?", "type": "number"}},
        }
    }
    given = {"lines": [{"item": "Tea", "amount": "5.00"}]}
    assert "Coffee 5.00" in check(file, form=form, answers=given).fields["lines"].doubt


def test_a_larger_local_model_may_write_any_number_of_rows():
    schema = record(
        answer=FormAnswers().schema(Question.checked(form=load_form(FORM)), is_final=True)
    )
    assert bounded_schema(schema, "direct", Profile(), has_images=True) == schema


LONG = ("Plum jam in a glass", *JAM[1:])
FOOTER = [[""], [""], ["Harbour Stores, sheet one"]]
CARRIED, BROUGHT = ending("Carried forward", "19.30"), ending("Brought forward", "19.30")


def over_two_pages(first, second, lines):
    file = pdf_of(page(HEADINGS, TEA, *first), page(*second))
    return check(file, form=NO_RULES, answers={"lines": rows(lines)}).fields["lines"]


@pytest.mark.parametrize(
    ("first", "second", "lines"),
    [
        ([JAM], [HEADINGS, ["Gift Box"], OIL], [TEA, JAM, OIL]),
        ([LONG], [["Gift Box"], OIL], [TEA, LONG, OIL]),
        ([LONG, *FOOTER], [["Sheet two"], HEADINGS, ["with a lid"], OIL], [TEA, LONG, OIL]),
        ([LONG, CARRIED], [HEADINGS, BROUGHT, ["Gift Box"], OIL], [TEA, LONG, OIL]),
        ([LONG, *FOOTER], [HEADINGS, ["Gift Box"], ending("Net", "19.30")], [TEA, LONG]),
    ],
)
def test_a_cells_last_line_on_the_next_page_is_missed(first, second, lines):
    table = over_two_pages(first, second, lines)
    assert doubtful(table) == [(2, "item")]
    assert "on the next page" in table.doubt


def test_a_cell_that_goes_on_under_the_next_pages_headings_is_confirmed():
    whole = (f"{LONG[0]} with a lid", *JAM[1:])
    table = over_two_pages([LONG], [HEADINGS, ["with a lid"], OIL], [TEA, whole, OIL])
    assert (table.doubt, table.rows[1]["item"].check) == (None, "confirmed")


@pytest.mark.parametrize("second", [[["Terms Of Sale"]], [["Sheet two"], HEADINGS, OIL]])
def test_a_title_on_the_next_page_is_no_part_of_a_cell(second):
    lines = [TEA, JAM, OIL] if OIL in second else [TEA, JAM]
    assert "on the next page" not in (over_two_pages([JAM], second, lines).doubt or "")


@pytest.mark.parametrize("cut", [(JAM[:1], ("", *JAM[1:])), (("", *JAM[1:]), JAM[:1])])
def test_a_row_that_is_cut_by_a_pages_end_is_missed(cut):
    table = over_two_pages([cut[0]], [HEADINGS, cut[1], OIL], [TEA, OIL])
    assert "no row accounts for" in table.doubt
