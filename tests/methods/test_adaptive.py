import json

import pytest

from bdog_graph import Decision, Edit, ask, resume
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed
from tests.fakes.provider import error

TREES = ["ash", "beech", "cedar", "date"]
TORN = believing("cedar", blueprint={"answer": "beech"})


@pytest.fixture
def adaptive(debate):
    return lambda **options: debate(**{"method": "adaptive", "choices": TREES} | options)


def test_it_leaves_as_soon_as_all_is_sure(adaptive, provider):
    provider.default = believing("cedar")
    result = adaptive(review=["unsure", "round", "blueprint"])
    assert (result.answer, result.stop_reason, result.confidence) == ("C", "confident", 0.9)
    assert (provider.roles(), result.rounds) == (["blueprint", "reader"], [])
    assert [each.order for each in result.first_answer.readings] == [list("ABCD"), list("CDAB")]
    assert result.conclusion == result.blueprint


def test_only_the_fields_that_are_not_sure_are_debated(provider):
    answers = {"shop": "Harbour Books", "total": "11.60"}
    facts = [printed("bill", name, each) for name, each in answers.items()]
    provider.default = believing(answers, *facts, reader={"answer": answers | {"total": "20.00"}})
    page = pdf_of(text("Harbour Books") + text("11.60 or 20.00", down=200))
    result = ask(image=page, form={"shop": "Who sold it?", "total": "How much?"}, method="adaptive")
    assert ["Who sold" in each.text for each in provider.seen] == [True, True, False, False, False]
    assert [each.confidence for each in result.fields.values()] == [0.95, 0.5]


@pytest.mark.parametrize(
    ("settings", "answer", "calls", "stop_reason"),
    [
        ({}, "C", 5, "agreement"),
        ({"margin": 1}, "B", 5, "agreement"),
        ({"debate": False}, "B", 2, None),
        ({"debate_below": 0.5}, "B", 2, "confident"),
    ],
)
def test_its_settings_decide_what_becomes_of_a_torn_answer(
    adaptive, provider, settings, answer, calls, stop_reason
):
    provider.default = TORN
    result = adaptive(**settings)
    assert (result.first_answer.answer, result.answer) == ("B", answer)
    assert (provider.count, result.stop_reason) == (calls, stop_reason)


@pytest.mark.parametrize(("last", "order"), [("None of these", "BCAD"), ("Both A and B", "ABCD")])
def test_an_option_that_refers_to_others_keeps_its_meaning(adaptive, provider, last, order):
    provider.default = believing(last)
    result = adaptive(choices=[*TREES[:3], last])
    assert ("".join(result.first_answer.readings[1].order), result.answer) == (order, "D")


def test_a_reviewer_can_open_a_sure_answer_to_debate(adaptive, provider):
    provider.default = believing("cedar")
    waiting = adaptive(review=["verdict"])
    provider.default = believing("date")
    again = resume(waiting.id, Decision(edits=[Edit(op="add", entity="palm frond")]))
    assert (again.review["answer"], again.review["confidence"], provider.count) == ("D", 0.5, 5)


def test_resuming_repeats_no_reading(adaptive, provider, bdog):
    provider.default = TORN
    provider.plan(moderator=[error(400, "No.")])
    failed = adaptive()
    assert (failed.status, failed.answer, failed.first_answer.answer) == ("failed", None, "B")
    ran = bdog("resume", failed.id, "--json")
    assert (json.loads(ran.out)["answer"], provider.count) == ("C", 6)
    shown = bdog("show", failed.id).out
    assert "Shown the options as C, D, A, B: C" in shown
    assert "The challenger leads by 100%" in shown
