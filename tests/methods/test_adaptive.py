import json

import pytest
from langchain_openai import ChatOpenAI

from bdog_graph import Decision, Edit, ask, resume
from tests.fakes.provider import NO_EDITS, agreeable, error, picks, sets

TREES = ["ash", "beech", "cedar", "date"]
WITHOUT_PROBABILITIES = ["google_genai:gemini-2.5-flash", "openai:reasoner", "responses"]


def believing(first, after=None):
    """A model that goes by the options' text, whatever their order. `after` is its moderator."""

    def reply(seen):
        if seen.role == "answerer":
            return picks(**{letter: first.get(t, 1e-9) for t, letter in seen.options.items()})
        if seen.role == "moderator":
            return agreeable(seen) | {"answer": seen.options.get(after, "A")}
        return agreeable(seen)

    return reply


TORN = {"beech": 0.45, "cedar": 0.4, "ash": 0.1, "date": 0.05}


@pytest.fixture
def adaptive(debate):
    return lambda **options: debate(**{"method": "adaptive", "choices": TREES} | options)


def test_a_clear_question_stops_after_two_orders(adaptive, provider):
    provider.default = believing({"cedar": 1.0})
    result = adaptive()
    assert (result.answer_text, result.stop_reason) == ("cedar", "confident")
    assert (result.confidence_source, result.rounds, result.conclusion) == (
        "probabilities",
        [],
        None,
    )
    assert result.confidence > 0.95
    assert [each.order for each in result.first_answer.readings] == [list("ABCD"), list("CDAB")]
    assert provider.count == result.usage.calls == 2


def test_a_liking_for_one_letter_is_no_confidence(adaptive, provider):
    provider.default = picks(A=0.997, B=0.001, C=0.001, D=0.001)
    result = adaptive(debate=False)
    assert result.probabilities == pytest.approx(dict.fromkeys("ABCD", 0.25))
    assert (result.status, result.stop_reason, provider.count) == ("done", None, 4)


@pytest.mark.parametrize(
    ("after", "answer", "lead"), [("cedar", "C", 1), ("beech", "B", -1), (None, "B", 0)]
)
def test_the_first_answer_stands_unless_overturned_in_both_orders(
    adaptive, provider, after, answer, lead
):
    provider.default = believing(TORN, after)
    result = adaptive()
    assert (result.first_answer.answer, result.answer, result.rounds[0].lead) == ("B", answer, lead)
    assert (result.answer_text, result.rounds[0].answer) == (TREES["ABCD".index(answer)], answer)
    assert result.conclusion.entities
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert provider.roles()[4:] == ["blueprint", "proponent", "opponent", "moderator", "moderator"]
    assert [list(seen.options) for seen in provider.seen[-2:]] == [
        ["beech", "cedar"],
        ["cedar", "beech"],
    ]


@pytest.mark.parametrize("winner", ["first", "challenger"])
@pytest.mark.parametrize(
    ("last", "orders"), [("None of these", ["ABCD", "BCAD", "CABD"]), ("Both A and B", ["ABCD"])]
)
def test_an_option_that_refers_to_others_keeps_its_meaning(
    adaptive, provider, last, orders, winner
):
    expected = "beech" if winner == "first" else last
    provider.default = believing({"beech": 0.52, last: 0.48}, expected)
    result = adaptive(choices=[*TREES[:3], last])
    assert sorted("".join(each.order) for each in result.first_answer.readings) == orders
    assert list(provider.seen[-1].options) == [*TREES[:3], last]
    assert (result.first_answer.answer_text, result.answer_text) == ("beech", expected)


def test_a_margin_of_one_is_never_passed(adaptive, provider):
    provider.default = believing(TORN, "cedar")
    assert [adaptive(margin=margin).answer for margin in (0.99, 1)] == ["C", "B"]


@pytest.mark.parametrize("model", WITHOUT_PROBABILITIES)
def test_without_probabilities_confidence_is_agreement(adaptive, provider, model):
    provider.default = believing({"date": 0.9}, "date")
    model = ChatOpenAI(model="m", use_responses_api=True) if model == "responses" else model
    sure = adaptive(model=model)
    assert (sure.answer, sure.confidence, sure.confidence_source) == ("D", 1, "agreement")
    assert (sure.stop_reason, sure.probabilities, sure.usage.calls) == ("confident", None, 4)
    provider.plan(answerer=[{"answer": "A"}] * 4)
    torn = adaptive(model=model, choices=["ash", "date"])
    assert (torn.first_answer.confidence, torn.first_answer.answer) == (0.5, "A")
    assert (torn.answer_text, torn.confidence) == ("date", 0.5)  # nobody conceded


@pytest.mark.parametrize(
    ("after", "answer", "confidence"), [("a cart", "a cart", 0.5), ("wagon", "wagon", 0.5)]
)
def test_free_text_is_sampled_and_its_two_leaders_are_debated(
    adaptive, provider, after, answer, confidence
):
    samples = ["wagon", "The Wagon.", "a cart", "sled"]
    later = believing({}, after)
    provider.default = lambda seen: (
        {"answer": samples[seen.body["seed"] - 1]} if seen.role == "answerer" else later(seen)
    )
    result = adaptive(choices=None, seed=1)
    assert (result.first_answer.answer, result.first_answer.confidence) == ("wagon", 0.5)
    assert [list(seen.options) for seen in provider.seen[-2:]] == [
        ["wagon", "a cart"],
        ["a cart", "wagon"],
    ]
    assert "the answer is: wagon." in provider.prompts("proponent")[0]
    assert "the answer is: a cart." in provider.prompts("opponent")[0]
    assert (result.answer, result.answer_text, result.confidence) == (answer, answer, confidence)


def test_only_a_doubtful_answer_waits(adaptive, debate, provider):
    provider.default = believing({"cedar": 1.0})
    assert adaptive(review=["unsure", "round", "blueprint"]).status == "done"
    assert adaptive(review=["unsure"], threshold=1).review["graph"] is None
    assert debate(method="direct", choices=TREES, review=["unsure"]).status == "done"
    provider.default = believing(TORN, "cedar")
    waiting = adaptive(review=["unsure"])
    assert (waiting.review["point"], waiting.review["answer"]) == ("unsure", "C")
    calls = provider.count
    assert (resume(waiting.id, Decision()).answer, provider.count) == ("C", calls)


def test_a_reviewers_correction_opens_the_debate_to_every_option(adaptive, provider):
    provider.default = believing(TORN, "date")
    waiting = adaptive(review=["unsure"])
    assert waiting.review["answer"] == "B"
    again = resume(waiting.id, Decision(edits=[Edit(op="add", entity="palm frond")]))
    assert (again.review["answer"], list(provider.seen[-1].options)) == ("D", TREES)


def test_resuming_repeats_no_reading(adaptive, provider, bdog):
    provider.default = believing(TORN, "cedar")
    provider.plan(moderator=[provider.default, error(400, "No.")])
    failed = adaptive()
    assert (failed.status, failed.answer, failed.first_answer.answer) == ("failed", None, "B")
    ran = bdog("resume", failed.id, "--json")
    assert (json.loads(ran.out)["answer"], provider.count) == ("C", 10)
    shown = bdog("show", failed.id).out
    assert "Options in the order C D A B: B (45%)" in shown
    assert "The challenger leads by 100%" in shown


def reading(*samples):
    return lambda seen: {"answer": samples[seen.body["seed"] - 1]}


def test_paraphrases_count_as_one_answer(provider):
    provider.default = reading("3", "Three", "three forces", "There are 3.")
    result = ask("How many forces are there?", method="adaptive", seed=1)
    assert (result.answer, result.confidence, result.stop_reason) == ("3", 1, "confident")


@pytest.mark.parametrize(("conceded", "confidence"), [("wagon", 0.875), ("sled", 0.5)])
def test_any_dissent_is_doubt_until_a_side_concedes(adaptive, provider, conceded, confidence):
    provider.default = believing({}, "wagon")
    provider.plan(
        answerer=[reading("wagon", "wagon", "wagon", "sled")] * 4,
        proponent=[NO_EDITS | {"answer": "wagon"}],
        opponent=[NO_EDITS | {"answer": conceded}],
    )
    result = adaptive(choices=None, seed=1)
    assert (result.first_answer.confidence, len(result.rounds)) == (0.5, 1)
    assert result.confidence == confidence


def test_the_second_moderator_gets_the_same_case_and_none_of_the_rulings(adaptive, provider):
    provider.default = believing(TORN, "cedar")
    provider.plan(opponent=[sets("wagon", "colour", "green")])
    adaptive()
    first, second = (
        p.partition("Graph:")[2].partition("Question:")[0] for p in provider.prompts("moderator")
    )
    assert first == second
    assert "2. wagon: colour = green" in second


@pytest.mark.parametrize(
    ("other", "confidence"), [("on a wooden TV stand", 1), ("not on the TV stand", 0.5)]
)
def test_one_more_detail_is_no_dissent_but_a_denial_is(adaptive, provider, other, confidence):
    provider.default = reading(*["On the TV stand"] * 3, other)
    assert adaptive(choices=None, seed=1, debate=False).confidence == confidence


@pytest.mark.parametrize(("first", "confidence"), [("5", 1), ("5 feet", 0.5)])
def test_a_unit_is_no_dissent_but_another_unit_is(adaptive, provider, first, confidence):
    provider.default = reading(*[first] * 3, "5 metres")
    assert adaptive(choices=None, seed=1, debate=False).confidence == confidence
