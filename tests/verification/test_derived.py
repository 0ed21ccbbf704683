"""Sums, comparisons and counts. Every seat makes the same slip, so only code can catch it."""

import pytest

from bdog_graph import Blueprint, Edit, ask
from bdog_graph.runtime.chat import reply_text
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, derived, printed

pytestmark = pytest.mark.usefixtures("drawn_once")
ROWS = {"Pears": "12.50", "Plums": "3.20", "Rate": "20%", "Sales": "4.5 million"}
ROWS |= {"Costs": "800 thousand"}
PAGE = pdf_of("".join(text(f"{a}    {b}", down=60 * n) for n, (a, b) in enumerate(ROWS.items(), 1)))
FACTS = [printed(name.lower(), "is", value, name) for name, value in ROWS.items()]
SUM = "{pears: is} + {plums: is}"


@pytest.fixture
def answered(provider):
    def run(answer, *facts, objects=(), **options):
        provider.default = believing(answer, *facts, objects=objects)
        return ask("How much?", PAGE, **{"method": "adaptive"} | options)

    return run


@pytest.mark.parametrize(
    ("formula", "right", "wrong"),
    [
        (SUM, "15.70", "15.80"),
        ("{Pears:is} - {plums: is}", "$9.30", "-9.30"),
        ("{plums: is} / {pears: is} * 100", "25.6%", "26.6%"),
        ("{plums: is} / {pears: is}", "26%", "2.56%"),
        ("{pears: is} * {rate: is}", "2.50", "25.0"),
        ("{sales: is} * 2", "9 million", "9.5 million"),
        (SUM, "about 15.70", "They cost $18.00"),
        ("{sales: is} > {costs: is}", "yes", "no"),
        ("{pears: is} > {plums: is}", "yes", "no"),
        ("max({pears: is}, {plums: is})", "Pears", "Plums"),
    ],
)
def test_a_formula_confirms_its_value_and_no_other(answered, formula, right, wrong):
    sure, slip = (
        answered(e, *FACTS, derived("result", e, formula)).answers[""] for e in (right, wrong)
    )
    assert (sure.check, sure.doubt, sure.grounds[0].basis) == ("confirmed", None, "derived")
    assert (slip.check, slip.text, slip.confidence) == ("contradicted", wrong, 0.5)


@pytest.mark.parametrize("method", ["bdog", "adaptive"])
def test_a_wrong_sum_is_objected_to_and_every_view_shows_its_terms(answered, bdog, method):
    result = answered("15.80", *FACTS, derived("total", "15.80", SUM), method=method, id="a")
    (objection,) = result.objections
    assert (objection.by, objection.reason) == ("formula", "12.50 + 3.20 gives 15.70")
    assert (result.stop_reason, result.assurance, result.confidence) == (
        "agreement",
        "disputed",
        0.5,
    )
    assert [each.check for each in result.grounds] == ["contradicted", "confirmed", "confirmed"]
    for view in (" ".join(bdog("show", "a").out.split()), reply_text(result)):
        assert "12.50 + 3.20 gives 15.70" in view


@pytest.mark.parametrize(
    ("answer", "facts", "doubt"),
    [
        ("15.80", [derived("total", "15.70", SUM)], "work out as"),
        ("yes", [derived("dearer", "no", "{plums: is} > {pears: is}")], "work out as"),
        ("Plums", [derived("dearest", "Pears", "max({plums: is}, {pears: is})")], "work out as"),
        ("Pears", [derived("total", "15.70", SUM)], "work out as"),
        ("15.80", [derived("total", "15.80", "")], "no formula"),
        ("15.80", [derived("total", "15.80", "{figs: is} + 1")], "not in the graph"),
        ("15.80", [derived("total", "15.80", "{reasoning: total}")], "circle"),
        ("15.80", [printed("bill", "total", "15.80")], "did not find"),
        (
            "15.80",
            [printed("plums", "is", "3.30", "Plums"), derived("total", "15.80", SUM)],
            "3.20",
        ),
        (
            "31.60",
            [derived("a", "15.80", SUM), derived("b", "31.60", "{reasoning: a} * 2")],
            "15.70",
        ),
    ],
)
def test_an_answer_is_as_well_checked_as_its_weakest_ground(answered, answer, facts, doubt):
    assert doubt in answered(answer, *FACTS, *facts).answers[""].doubt


def test_a_figure_for_the_thing_that_is_the_answer_does_not_speak_against_it(answered):
    doubled = derived("twice", "25", "{pears: is} * 2") | {"object": "pears"}
    assert "work out as" not in (answered("Pears", *FACTS, doubled).answers[""].doubt or "")
    for other in ("Plums", "Not pears", "Plums, not pears"):
        assert "work out as" in answered(other, *FACTS, doubled).answers[""].doubt


def test_a_field_must_have_the_value_of_the_fact_that_is_named_after_it(provider):
    provider.default = believing({"total": "12.50"}, *FACTS, derived("total", "15.70", SUM))
    result = ask(image=PAGE, form={"total": "What do both cost?"}, method="adaptive")
    assert result.fields["total"].doubt == "The graph has 'reasoning: total = 15.70'."


def test_a_number_that_is_only_written_in_the_formula_confirms_nothing(answered):
    answer = answered("29.50", *FACTS, derived("total", "29.50", "{pears: is} + 17")).answers[""]
    assert answer.check == "unchecked"


@pytest.mark.parametrize(
    ("listed", "said", "doubt"),
    [
        ("123", "3", None),
        ("123", "2", "gives 3"),
        ("12", "2", "leaves out cat 3"),
        ("1223", "4", "gives 3"),
    ],
)
def test_a_count_is_the_number_of_things_that_it_lists(answered, listed, said, doubt):
    formula = f"count({', '.join(f'{{cat {each}}}' for each in listed)})"
    cats = ["cat 1", "cat 2", "cat 3", "dog 1"]
    answer = answered(said, derived("cats", said, formula), objects=cats).answers[""]
    assert doubt in answer.doubt if doubt else answer.doubt is None


def test_a_count_may_leave_out_what_a_fact_sets_apart(answered):
    colours = {"cat 1": "black", "cat 2": "black", "cat 3": "white"}
    facts = [printed(name, "colour", each, source="seen") for name, each in colours.items()]
    result = answered("2", *facts, derived("black cats", "2", "count({cat 1}, {cat 2})"))
    assert result.stop_reason == "confident"


def test_a_formula_is_worked_out_again_when_a_term_changes(answered):
    def changes_a_term(seat):
        return [Edit(op="update", entity="plums", attribute="is", value="4.00")]

    result = answered("15.70", *FACTS, derived("total", "15.70", SUM), proponent=changes_a_term)
    assert "12.50 + 4.00 gives 16.50" in result.answers[""].doubt


def test_a_ready_made_graph_is_checked_afresh(answered):
    attributes = [
        {"name": "pears", "value": "12.50", "label": "Pears"},
        {"name": "twice", "value": "26", "formula": "{bill: pears} * 2", "check": "confirmed"},
    ]
    graph = Blueprint.model_validate({"entities": [{"name": "bill", "attributes": attributes}]})
    (bill,) = answered("26", blueprint=graph).blueprint.entities
    assert [each.check for each in bill.attributes] == ["confirmed", "contradicted"]


def test_a_wrong_sum_is_not_saved_by_being_one_of_its_own_terms(provider):
    facts = [*FACTS, derived("sum", "12.50", SUM)]
    provider.default = believing("12.50", *facts, moderator={"rulings": [False]})
    sole = ask("How much?", PAGE, method="adaptive").answers[""]
    assert "gives 15.70" in (sole.doubt or "")
