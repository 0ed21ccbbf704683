"""What must not pass as sure, although its value is printed."""

import pytest
from PIL import Image

from bdog_graph import Decision, ask, resume
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed
from tests.fakes.provider import NO_EDITS, agreeable


@pytest.fixture
def bill(tmp_path, provider):
    (path := tmp_path / "bill.pdf").write_bytes(pdf_of(text("Total 23.80 or 99.10")))
    fact = {"object": "bill", "attribute": "total", "value": "23.80", "source": "printed"}
    provider.plan(blueprint=[NO_EDITS | {"objects": ["bill"], "attributes": [fact]}])
    return path


def says(answer, opponent=None):
    def reply(seen):
        said = opponent if opponent and seen.role == "opponent" else answer
        said = {"A": "B", "B": "A"}.get(said, said) if seen.role == "reader" else said
        return agreeable(seen) | {"answer": said, "grounds": [1, 2]}

    return reply


@pytest.mark.parametrize(("letter", "check"), [("A", "confirmed"), ("B", "unchecked")])
def test_a_confirmed_fact_confirms_only_the_option_that_it_states(bill, provider, letter, check):
    provider.default = says(letter)
    assert ask("What is the total?", bill, choices=["23.80", "99.10"]).answers[""].check == check


@pytest.mark.parametrize(("other", "confidence"), [("23.80", 0.75), ("28.80", 0.5)])
def test_a_debater_in_prose_objects_too(bill, provider, other, confidence):
    provider.default = says("23.80", other)
    assert (
        ask("What is the total?", bill, method="mad", tools=["read"], rounds=1).confidence
        == confidence
    )


def test_stopping_a_debate_settles_no_disagreement(bill, provider):
    provider.default = says("23.80", "99.10")
    waiting = ask("What is the total?", bill, review=["verdict"], rounds=1)
    stopped = resume(waiting.id, Decision(action="stop", guidance="Look again."))
    assert (stopped.confidence or stopped.review["confidence"]) == 0.5


def test_samples_that_agree_on_an_invention_fill_no_form(bill, provider):
    provider.default = {"reasoning": "so", "answer": {"company": "Acme Rockets"}}
    result = ask(image=bill, form={"company": "Whose is it?"}, method="vote", review=["unsure"])
    assert result.status == "waiting"


@pytest.mark.parametrize("kind", ["pdf", "png", "scan"])
@pytest.mark.parametrize("is_quoted", [False, True])
def test_a_figure_that_both_readings_see_on_a_blank_page_is_in_doubt(
    provider, tmp_path, kind, is_quoted
):
    page = tmp_path / "blank.png"
    Image.new("L", (600, 400), 255).save(page)
    if kind == "scan":
        Image.effect_noise((600, 400), 3).point(lambda shade: shade + 115).save(page)
    facts = [printed("bill", "total", "48.20", "Total")] * is_quoted
    provider.default = believing({"total": "48.20"}, *facts)
    form = {"total": {"question": "What is the total?", "type": "number"}}
    result = ask(image=pdf_of("") if kind == "pdf" else page, form=form, method="adaptive")
    assert "did not find" in result.fields["total"].doubt
