"""The debate of a very small model, in which code writes the edits."""

import pytest

from bdog_graph import Decision, Edit, ask, resume
from tests.documents import pdf_of, text
from tests.fakes.small_model import SmallModel

pytestmark = pytest.mark.usefixtures("drawn_once")
BILL = pdf_of(text("Harbour Books") + text("Total 11.60", down=200) + text("Cash 20.00", down=300))
TOTAL = "What is the total?"


def saying(*replies):
    """Gives these in turn, and then the last again and again."""
    left = list(replies)
    return SmallModel(believes=lambda _: left.pop(0) if left[1:] else left[0])


def test_a_sure_and_printed_answer_costs_two_readings_and_says_how_it_was_asked(bdog):
    result = ask(TOTAL, BILL, model=saying({"11.60": 0.99}), tools=["read"])
    (ground, *_) = result.grounds
    assert (result.answer, result.answers[""].doubt, result.usage.calls) == ("11.60", None, 2)
    assert (ground.value, ground.basis, ground.check) == ("11.60", "read", "confirmed")
    assert result.protocol == "short_questions"
    assert "code turned its replies into claims" in " ".join(bdog("show", result.id).out.split())


def test_a_capable_model_writes_its_own_edits(debate):
    assert (debate().protocol, debate(method="direct").protocol) == ("edits", None)


def test_a_printed_reply_outweighs_one_that_is_not():
    result = ask(TOTAL, BILL, model=saying({"12.00": 0.9}, {"11.60": 0.4}), tools=["read"])
    (edit,) = (each for each in result.rounds[0].turns[0].edits if each.previous)
    assert (result.first_answer.answer, result.answer) == ("12.00", "11.60")
    assert (edit.previous, edit.value, edit.author) == ("12.00", "11.60", "proponent 1")
    assert result.confidence < 0.8


def test_the_second_reading_is_not_shown_the_page_text():
    model = saying({"11.60": 0.5})
    ask(TOTAL, BILL, model=model, tools=["read"])
    assert ["Harbour" in prompt for prompt in model.prompts] == [True, False, True]


def test_its_own_liking_for_a_reply_does_not_make_that_sure(picture):
    result = ask("What colour is it?", picture, model=saying({"red": 1.0}), tools="none")
    assert (result.confidence, result.answers[""].support.share) == (0.6, 1)


def test_options_are_asked_in_two_orders_and_by_their_words(picture):
    model = saying({"push": 0.55, "pull": 0.45}, {"push": 0.1, "pull": 0.9})
    result = ask("Which force?", picture, ["push", "pull"], model=model, tools="none")
    assert (result.first_answer.answer, result.answer) == ("A", "B")
    assert (result.confidence_source, sum(result.probabilities.values())) == ("probabilities", 1)
    assert ["A. push" in each for each in model.prompts] == [True, False, False]
    assert "A. pull" in model.prompts[1]


@pytest.mark.parametrize("method", ["bdog", "direct", "graph-only"])
def test_each_field_is_asked_alone_and_gets_its_type(method):
    form = {
        "shop": "Who sold it?",
        "total": {"question": TOTAL, "type": "number"},
        "cash": {"question": "Was cash given?", "type": "boolean"},
    }
    beliefs = {"Who sold": {"Harbour Books": 0.9}, TOTAL: {"11.60": 0.9}, "Was cash": {"yes": 0.99}}
    model = SmallModel(believes=lambda prompt: next(v for k, v in beliefs.items() if k in prompt))
    result = ask(image=BILL, form=form, model=model, method=method, tools=["read"])
    assert [each.value for each in result.fields.values()] == ["Harbour Books", 11.6, True]
    assert result.fields["total"].check == "confirmed"
    assert all(sum(asked in prompt for asked in beliefs) == 1 for prompt in model.prompts)


def test_a_fact_that_a_reviewer_settles_is_the_answer():
    model = saying({"20.00": 0.9})
    waiting = ask(TOTAL, BILL, model=model, tools=["read"], review=["blueprint"])
    edit = Edit(op="update", entity="total", attribute="value", value="11.60")
    assert resume(waiting.id, Decision(edits=[edit]), model=model).answer == "11.60"


@pytest.mark.parametrize("attribute", ["value", None])
def test_a_users_opponent_is_heard_here_too(attribute):
    def objector(seat):
        return [Edit(op="prune", entity="total", attribute=attribute, reason="It is the cash.")]

    result = ask(TOTAL, BILL, model=saying({"11.60": 0.99}), tools=["read"], opponent=objector)
    assert result.confidence <= 0.5
    assert result.answers[""].doubt == "The opponent objects: It is the cash."


@pytest.mark.parametrize("method", ["bdog", "adaptive"])
def test_two_printed_values_from_two_readings_are_in_doubt(method):
    model = SmallModel(believes=lambda prompt: {"20.00" if "Harbour" in prompt else "11.60": 0.99})
    result = ask("How much is it?", BILL, model=model, method=method, tools=["read"])
    assert result.answers[""].doubt == "A second reading gave '11.60'."


def test_adaptive_reads_torn_options_in_every_order_and_clear_ones_twice(picture):
    def asked(beliefs):
        model = SmallModel(believes=lambda _: beliefs)
        return ask("Which?", picture, list(beliefs), model=model, method="adaptive", tools="none")

    clear, torn = (
        asked({"ash": 1e-9, "elm": 1, "oak": 1e-9}),
        asked({"ash": 0.3, "elm": 0.4, "oak": 0.3}),
    )
    assert (clear.answer, clear.stop_reason, clear.usage.calls) == ("B", "confident", 2)
    assert ["".join(each.order) for each in torn.first_answer.readings] == ["ABC", "BCA", "CAB", ""]
    assert (torn.answer, torn.usage.calls, len(torn.rounds)) == ("B", 4, 1)
    assert "favour it by only" in torn.answers[""].doubt
