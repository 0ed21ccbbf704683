"""The second reading, a value's label, and what a model says of its own answer."""

import pytest

from bdog_graph import ask
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed
from tests.fakes.provider import NO_EDITS

pytestmark = pytest.mark.usefixtures("drawn_once")


def page(*rows):
    cells = ((n, m, cell) for n, row in enumerate(rows, 1) for m, cell in enumerate(row))
    return "".join(text(cell, 60 + 170 * m, 40 * n) for n, m, cell in cells if cell)


BILL = pdf_of(page(["Harbour Books"], ["Tax", "1.60"], ["Total", "11.60"], ["Cash", "20.00"]))
TABLE = pdf_of(
    page(["Fruit", "2023", "2024"], ["Pears", "12.50", "13.10"], ["Plums", "3.20", "3.90"])
)
TOTAL, CASH = printed("bill", "total", "11.60", "Total"), printed("bill", "total", "20.00", "Cash")
both = pytest.mark.parametrize("method", ["bdog", "adaptive"])


def answer_to(image=BILL, **options):
    return ask("What is the total?", image, **{"method": "adaptive"} | options).answers[""]


def test_the_second_reading_sees_the_pictures_and_the_turned_options_alone(provider):
    provider.default = believing("11.60", TOTAL)
    answer = answer_to(choices=["11.60", "7", "8", "9"], opponent_models=["openai:other"])
    _, second = provider.seen
    assert (second.model, len(second.images), list(second.options)) == (
        "other",
        1,
        ["8", "9", "11.60", "7"],
    )
    assert not any(word in second.text for word in ("Harbour", "bill", "Cash"))
    assert (answer.letter, answer.confidence, answer.check) == ("A", 0.95, "confirmed")
    assert [(each.says, each.agrees) for each in answer.witnesses] == [
        ("second reading: '11.60'", True)
    ]


def test_a_liking_for_one_letter_is_not_sure(provider):
    provider.default = believing("A")
    assert answer_to(choices=["push", "pull"]).doubt == "A second reading gave 'pull'."


@both
def test_where_it_differs_it_is_the_opponents_case_even_if_that_only_nods(provider, method):
    provider.default = believing("20.00", CASH, reader={"answer": "11.60"})
    result = ask("What is the total?", BILL, method=method, review=["unsure"])
    (objection,) = result.objections
    assert (objection.by, objection.item) == ("second reading", "bill: total = 20.00")
    assert ["gave '11.60'" in provider.prompts(role)[0] for role in ("proponent", "opponent")] == [
        False,
        True,
    ]
    assert (result.status, result.review["answer"]) == ("waiting", "20.00")


@pytest.mark.parametrize(("first", "is_sure"), [(CASH, False), (CASH | {"label": "Total"}, True)])
def test_an_answer_that_is_taken_from_it_is_sure_only_if_code_refuted_the_first(
    provider, first, is_sure
):
    provider.default = believing("11.60", first, blueprint={"answer": "20.00"})
    corrects = NO_EDITS | {"attributes": [TOTAL], "answer": "11.60"}
    provider.plan(
        proponent=[NO_EDITS | {"answer": "20.00"}],
        opponent=[corrects],
        moderator=[{"rulings": [False, True], "answer": "11.60"}],
    )
    answer = answer_to(method="bdog")
    assert (answer.text, answer.doubt is None) == ("11.60", is_sure)
    assert [each.says for each in answer.witnesses] == [
        "first reading: '20.00'",
        "second reading: '11.60'",
    ]


@pytest.mark.parametrize(
    ("first", "second", "agrees"),
    [
        ("3", "There are three.", True),
        ("on the TV stand", "On a wooden TV stand", True),
        ("on the TV stand", "not on the TV stand", False),
        ("5", "5 metres", True),
        ("5 feet", "5 metres", False),
        ("5", "5 bn", False),
        ("5", "5 millions", False),
        ("$5.00", "€5.00", False),
        ("paid in full", "never paid in full", False),
        ("Pears", "Pears cost more.", True),
        ("Plums cost more", "Pears cost more", False),
        ("Pears", "Plums cost more than pears", False),
        ("Ann is taller than Bob", "Bob is taller than Ann", False),
    ],
)
def test_other_words_for_one_answer_are_no_objection(provider, first, second, agrees):
    seen = printed("cat", "place", first, source="seen")
    provider.default = believing(first, seen, reader={"answer": second})
    result = ask("Which costs more, pears or plums?", BILL, method="adaptive")
    assert (result.answers[""].doubt is None) == agrees


@pytest.mark.parametrize(
    ("image", "fact", "is_sure"),
    [
        (BILL, TOTAL, True),
        (BILL, printed("bill", "total", "20.00", "Total"), False),
        (BILL, printed("bill", "total", "1.60", "Total:"), False),
        (BILL, printed("bill", "total", "20.00", "Amount due"), False),
        (TABLE, printed("it", "price", "3.90", "Plums | 2024"), True),
        (TABLE, printed("it", "price", "3.90", "2024 | Plums"), True),
        (TABLE, printed("it", "price", "13.10", "Plums | 2024"), False),
        (TABLE, printed("it", "price", "3.20", "Plums | 2024"), False),
        (TABLE, printed("plums", "price", "3.90", "2024"), True),
        (TABLE, printed("plums", "price", "13.10", "2024"), False),
        (TABLE, printed("price", "2024", "3.20", "Plums"), False),
    ],
    ids=lambda each: f"{each['value']} by {each['label']}" if isinstance(each, dict) else "",
)
def test_a_value_must_stand_by_its_label(provider, image, fact, is_sure):
    provider.default = believing(fact["value"], fact)
    answer = answer_to(image)
    assert (answer.doubt is None, answer.check == "confirmed") == (is_sure, is_sure)


@pytest.mark.parametrize(
    ("rows", "value", "label", "is_sure"),
    [
        ([["Plums", "3.20"]], "13.10", "Plums | 2024", False),
        ([["Plums", "3.20", "n/a"]], "3.20", "Plums | 2024", False),
        ([], "13.10", "Figs | 2024", False),
        ([["Total (incl. 19% VAT)", "", "11.90"]], "11.90", "Total", True),
        ([["Total", "3 Items", "11.90"]], "11.90", "Total", True),
        ([["2", "Pens", "11.90"]], "2", "Pens", True),
        ([["Pens", "Box", "11.90"]], "11.90", "Pens", True),
        ([["Tax 1.90", "Total", "11.90"]], "11.90", "Tax", False),
        ([["Plums", "3.20"]], "Plums", "Fruit", True),
    ],
)
def test_odd_rows_neither_let_a_slip_pass_nor_stop_a_right_value(
    provider, rows, value, label, is_sure
):
    provider.default = believing(value, printed("it", "is", value, label))
    table = pdf_of(page(["Fruit", "2023", "2024"], ["Pears", "12.50", "13.10"], *rows))
    assert (answer_to(table).doubt is None) == is_sure


def test_a_misfit_in_the_debate_of_one_field_reopens_the_others(provider):
    answers, remark = (
        {"shop": "Harbour Books", "total": "11.60"},
        {"field": "total", "kind": "misfit", "text": "A menu"},
    )
    roles = {"reader": {"answer": answers | {"total": "20.00"}}, "opponent": {"remarks": [remark]}}
    provider.default = believing(answers, TOTAL, **roles)
    fields = ask(image=BILL, form={"shop": "Who?", "total": "How much?"}, method="adaptive").fields
    assert "A menu" in fields["shop"].doubt


def test_a_rows_label_in_a_title_is_no_row(provider):
    title = text("Views of the U.S. have fallen in most of the places asked", 20, 90)
    chart = pdf_of(text("Bad", 300, 50) + title + text("U.S.", 60, 200) + text("84", 150, 200))
    provider.default = believing("84", printed("bar", "share", "84", "U.S. | Bad"))
    assert answer_to(chart).doubt is None


def test_a_bars_value_belongs_to_the_label_at_its_foot(provider):
    chart = pdf_of(text("41", 70, 100) + text("17", 240, 300) + page(*[[]] * 11, ["May", "June"]))
    checks = []
    for value in ("41", "17"):
        provider.default = believing(value, printed("bar", "height", value, "May"))
        answer = answer_to(chart)
        checks.append((answer.check, answer.doubt is None))
    assert checks == [("confirmed", True), ("unchecked", False)]


@both
def test_dropping_a_contradicted_fact_and_keeping_its_value_does_not_clear_it(provider, method):
    slip = printed("bill", "total", "20.00", "Total")
    provider.default = believing("20.00", slip, moderator={"rulings": [False]})
    assert "contradicts it: the reader found '11.60'" in answer_to(method=method).doubt


def test_restating_a_fact_without_its_label_does_not_clear_it(provider):
    slip = printed("bill", "total", "20.00", "Total")
    provider.default = believing("20.00", slip, proponent={"attributes": [slip | {"label": ""}]})
    assert answer_to().check == "contradicted"


@both
@pytest.mark.parametrize("role", ["blueprint", "reader", "moderator"])
@pytest.mark.parametrize(
    ("kind", "doubtful"), [("unsure", ["total"]), ("misfit", ["shop", "total"])]
)
def test_a_models_own_doubt_reaches_the_confidence(provider, method, role, kind, doubtful):
    remark = {"remarks": [{"field": "total", "kind": kind, "text": "It is smudged."}]}
    provider.default = believing(
        {"shop": "Harbour Books", "total": "11.60"}, TOTAL, **{role: remark}
    )
    fields = ask(image=BILL, form={"shop": "Who?", "total": "How much?"}, method=method).fields
    has_spoken = (method, role) != ("adaptive", "moderator")
    assert [
        name for name, e in fields.items() if "smudged" in (e.doubt or "")
    ] == doubtful * has_spoken


@pytest.mark.parametrize(
    ("shown", "first", "second", "value", "is_sure"),
    [
        ("1.250", "1250", "1250", 1250, True),
        ("1.250", "1.25", "1.25", 1.25, True),
        ("1.250", "1250", None, 1250, False),
        ("1.250", "1250", "1.25", 1.25, False),
        ("1.250", "125", "125", 1.25, False),
        ("12.50", "1250", "1250", 12.5, False),
        ("12.50", "twelve", None, 12.5, True),
    ],
)
def test_both_readings_can_settle_what_a_number_means_but_never_against_the_page_text(
    provider, shown, first, second, value, is_sure
):
    said = {
        role: {"remarks": [{"field": "n", "kind": "means", "text": means}] if means else []}
        for role, means in (("blueprint", first), ("reader", second))
    }
    provider.default = believing({"n": shown}, printed("order", "n", shown, "Units"), **said)
    form = {"n": {"question": "How many?", "type": "number"}}
    answer = ask(image=pdf_of(page(["Units", shown])), form=form, method="adaptive").fields["n"]
    assert (answer.value, answer.doubt is None) == (value, is_sure)


def test_the_papers_debate_has_no_witness_and_so_is_never_sure(provider):
    provider.default = believing("11.60")
    answer = answer_to(method="bdog", tools="none")
    assert provider.roles() == ["blueprint", "proponent", "opponent", "moderator"]
    assert (answer.confidence, answer.witnesses) == (0.6, [])
