"""An objection is a record: the item stays, the debaters see it, and its ending is kept."""

import pytest

from bdog_graph import Result, ask
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, derived, printed
from tests.fakes.provider import NO_EDITS

pytestmark = pytest.mark.usefixtures("drawn_once")
ROWS = ("Pears    12.50", "Plums    3.20", "Total    15.70", "Cash    20.00")
BILL = pdf_of("".join(text(row, down=60 * n) for n, row in enumerate(ROWS, 1)))
PRICES = [printed("pears", "price", "12.50", "Pears"), printed("plums", "price", "3.20", "Plums")]
SUM = "{pears: price} + {plums: price}"
TOTAL, CASH = printed("bill", "total", "15.70", "Total"), printed("bill", "total", "20.00", "Cash")
WRONG_SUM, RIGHT_SUM = (derived("sum", each, SUM) for each in ("15.80", "15.70"))
both = pytest.mark.parametrize("method", ["bdog", "adaptive"])


def asked(**options):
    return ask("What is the total?", BILL, **options)


def outcomes(result):
    return [(each.by, each.status) for each in result.objections]


@both
@pytest.mark.parametrize("keeps", [True, False])
def test_a_contradicted_answer_keeps_its_fact_whatever_the_moderator_rules(provider, method, keeps):
    moderator = {"rulings": [keeps], "overruled": [1]}
    provider.default = believing("15.80", *PRICES, WRONG_SUM, moderator=moderator)
    result = asked(method=method)
    assert (outcomes(result), result.assurance) == ([("formula", "open")], "disputed")
    assert (result.grounds[0].fact, result.conclusion.overruled) == ("reasoning: sum = 15.80", [])
    assert [turn.edits for turn in result.rounds[0].turns] == [[], []]
    for role in ("proponent", "opponent", "moderator"):
        assert "12.50 + 3.20 gives 15.70" in provider.prompts(role)[0]


def test_a_debater_mends_the_item(provider):
    provider.default = believing("15.70", *PRICES, WRONG_SUM)
    provider.plan(proponent=[NO_EDITS | {"attributes": [RIGHT_SUM], "answer": "15.70"}])
    result = asked()
    assert (outcomes(result), result.assurance) == ([("formula", "mended")], "verified")


@both
@pytest.mark.parametrize(
    ("keeps", "status", "assurance"), [(True, "open", "disputed"), (False, "removed", "verified")]
)
def test_any_open_objection_counts_against_a_single_answer(
    provider, method, keeps, status, assurance
):
    provider.default = believing("15.70", TOTAL, *PRICES, WRONG_SUM, moderator={"rulings": [keeps]})
    result = asked(method=method)
    assert (outcomes(result), result.assurance) == ([("formula", status)], assurance)
    assert [each.fact for each in result.grounds] == ["bill: total = 15.70"]


def test_an_objection_to_one_field_leaves_the_others_sure(provider):
    answers = {"total": "15.70", "sum": "15.80"}
    provider.default = believing(answers, TOTAL, *PRICES, WRONG_SUM)
    result = ask(image=BILL, form={"total": "The total?", "sum": "The sum of the prices?"})
    assert [each.assurance for each in result.fields.values()] == ["verified", "disputed"]


@pytest.mark.parametrize(
    ("overruled", "status", "assurance"),
    [([], "open", "disputed"), ([1], "overruled", "unsupported"), ([2], "open", "disputed")],
)
def test_the_moderator_may_overrule_a_witness_but_that_makes_nothing_sure(
    provider, overruled, status, assurance
):
    roles = {"reader": {"answer": "20.00"}, "moderator": {"overruled": overruled}}
    provider.default = believing("15.70", TOTAL, **roles)
    result = asked(review=["unsure"])
    assert (outcomes(result), result.status) == ([("second reading", status)], "waiting")
    assert result.standing.assurance == assurance
    assert "A second reading gave '20.00'" in result.standing.answers[""].doubt


def test_a_rule_cannot_be_overruled(provider):
    form = {"total": {"question": "The total?", "type": "number", "rule": "total < 10"}}
    provider.default = believing({"total": "15.70"}, TOTAL, moderator={"overruled": [1]})
    result = ask(image=BILL, form=form)
    assert (outcomes(result), result.assurance) == ([("rule", "open")], "disputed")


def test_the_proponents_hear_a_witness_only_in_the_next_round(provider):
    provider.default = believing("20.00", CASH, reader={"answer": "15.70"})
    provider.plan(opponent=[NO_EDITS | {"objects": ["till"], "answer": "20.00"}])
    result = asked()
    assert ["gave '15.70'" in each for each in provider.prompts("proponent")] == [False, True]
    assert outcomes(result) == [("second reading", "open")]
    assert Result.model_validate_json(result.model_dump_json()).objections == result.objections


@pytest.mark.parametrize(
    ("fact", "options", "assurance", "confidence"),
    [
        (TOTAL, {}, "verified", 0.95),
        (TOTAL | {"source": "seen"}, {}, "agreed", 0.9),
        (TOTAL, {"method": "graph-only", "tools": ["read"]}, "unsupported", 0.75),
        (TOTAL, {"tools": []}, "unsupported", 0.6),
    ],
)
def test_the_assurance_says_how_much_is_known(provider, fact, options, assurance, confidence):
    provider.default = believing("15.70", fact)
    (answer,) = asked(**options).model_dump()["answers"].values()
    assert (answer["assurance"], answer["confidence"]) == (assurance, confidence)


def test_an_objection_to_an_answer_ends_when_a_later_round_gives_another(provider):
    provider.default = believing("15.70", TOTAL, reader={"answer": "15.70"})
    at_first = believing("20.00", CASH)
    mends = NO_EDITS | {"attributes": [TOTAL], "answer": "15.70"}
    provider.plan(
        blueprint=[at_first],
        proponent=[at_first, mends],
        opponent=[NO_EDITS | {"objects": ["till"], "answer": "20.00"}],
        moderator=[at_first],
    )
    result = asked()
    assert [each.objections[0].status for each in result.rounds] == ["open", "mended"]
    assert outcomes(result) == [("second reading", "mended")]


@pytest.mark.parametrize(
    "options", [{"method": "graph-only"}, {"method": "adaptive", "debate": False}]
)
def test_a_method_with_no_rounds_records_its_objections_too(provider, options):
    provider.default = believing("15.80", *PRICES, WRONG_SUM)
    assert outcomes(asked(tools=["read"], **options)) == [("formula", "open")]
