import json

import pytest

from bdog_graph import BdogError, Decision, resume
from tests.fakes.provider import error
from tests.support import ROOT

CALLS = {"direct": 1, "cot": 1, "ddcot": 3, "self-correct": 3, "vote": 5, "mad": 3, "graph-only": 2}


def says(answer, explanation="because"):
    return {"explanation": explanation, "answer": answer}


@pytest.mark.parametrize("model", ["openai:gpt-5.4", "google_genai:gemini-3.8-flash"])
@pytest.mark.parametrize("method", CALLS)
def test_every_method_gets_the_same_inputs_and_gives_a_result(debate, provider, method, model):
    result = debate(method=method, model=model, context="A hint.")
    assert (result.answer, result.usage.calls) == ("B", CALLS[method])
    assert (result.conclusion is not None) == (method == "graph-only")
    for seen in provider.seen:
        assert len(seen.images) == 1
        assert seen.text.startswith("Context: A hint.\nQuestion: Which force moves it?\nChoices:")


@pytest.mark.parametrize("method", CALLS)
def test_every_method_answers_free_text_in_the_terminal_and_can_be_reviewed(bdog, provider, method):
    assert bdog("ask", "What?", "--method", method, "--review", "verdict", "--id", "a").code == 0
    assert "Answer: a wagon" in bdog("resume", "a", "--approve").out
    assert bdog("show", "a").code == 0


def test_a_method_refuses_review_that_it_cannot_use(debate):
    with pytest.raises(BdogError, match="only at: verdict"):
        debate(method="cot", review=["round"])
    waiting = debate(method="cot", review=["verdict"])
    assert "approve or set" in resume(waiting.id, Decision(action="another_round")).review["error"]


def test_a_vote_draws_each_sample_and_takes_the_commonest(debate, provider):
    provider.plan(answerer=[says(letter) for letter in "ABABA"])
    result = debate(method="vote", seed=10, temperature=0, model="openai:any")
    assert (result.answer, result.confidence) == ("A", 0.54)
    assert sorted(seen.body["seed"] for seen in provider.seen) == [10, 11, 12, 13, 14]
    assert all(seen.body["temperature"] > 0 for seen in provider.seen)


def test_each_step_reads_the_one_before_also_after_a_failure(debate, provider):
    parts = {"sub_questions": ["Who holds it?", "Which way?"]}
    provider.plan(
        answerer=[parts, {"answer_1": "A girl.", "answer_2": "Left."}, error(500, "down")]
    )
    resume(debate(method="ddcot", attempts=1).id)
    assert "Who holds it? A girl.\nWhich way? Left." in provider.seen[3].text

    provider.plan(answerer=[says("A", "She is behind."), {"critique": "She is ahead."}])
    debate(method="self-correct")
    assert "She is behind.\nIts answer: A\nA critique: She is ahead." in provider.seen[-1].text


def test_a_prose_debate_carries_only_the_summary_into_the_next_round(debate, provider):
    provider.plan(opponent=[says("A", "She leans on it.")], moderator=[says("A", "They differ.")])
    result = debate(method="mad", debaters=2)
    assert ([each.answer for each in result.rounds], result.stop_reason) == (
        ["A", "B"],
        "agreement",
    )
    first, *_, last = provider.prompts("proponent")
    assert "pponent" not in first
    assert ("They differ." in last, "She leans on it." in last) == (True, False)


def test_a_prose_debate_takes_two_spellings_for_agreement(debate, provider):
    provider.plan(proponent=[says("1/2", "Half.")], opponent=[says("0.5", "Half.")])
    result = debate(method="mad", choices=None)
    assert (len(result.rounds), result.stop_reason) == (1, "agreement")


def test_few_shot_examples_come_first_with_their_images(debate, provider, picture, tmp_path):
    row = {
        "question": "Colour?",
        "choices": ["red", "blue"],
        "answer": "red",
        "image": picture.name,
    }
    (tmp_path / "shots.jsonl").write_text(json.dumps(row))
    debate(method="direct", examples=str(tmp_path / "shots.jsonl"))
    (seen,) = provider.seen
    assert [message["role"] for message in seen.body["messages"]] == ["user", "assistant", "user"]
    assert (len(seen.images), '{"answer": "A"}' in seen.text) == (2, True)


def test_a_researchers_own_graph_runs_on_the_metered_gateway(debate, provider):
    provider.plan(answerer=[error(500, "down"), "A girl with a wagon.", "It must be (B)."])
    result = debate(method=f"{ROOT / 'examples/describe_first.py'}:build")
    assert (result.answer, result.usage.calls, result.usage.input_tokens) == ("B", 2, 200), (
        result.error
    )
    assert "A girl with a wagon." in provider.seen[-1].text
