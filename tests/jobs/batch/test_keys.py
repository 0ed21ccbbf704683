"""Verifying an answer key, for one question and for a batch."""

import csv
import json

import pytest

from bdog_graph import BdogError, ask, ask_batch, resume
from tests.fakes.believer import believing
from tests.fakes.provider import agreeable, error
from tests.support import write_pictures

SECRET = "zebra crossing"


@pytest.mark.parametrize("method", ["bdog", "adaptive", "direct"])
def test_no_model_sees_the_key_and_one_that_differs_is_a_doubt(provider, picture, method):
    plain = ask("What is it?", picture, method=method)
    sent, provider.seen = [each.body for each in provider.seen], []
    result = ask("What is it?", picture, method=method, expect=SECRET)
    assert [each.body for each in provider.seen] == sent
    assert (result.status, result.answer, result.assurance) == ("done", plain.answer, "disputed")
    doubt = result.answers[""].doubt
    assert doubt.startswith(f"The key says '{SECRET}', but the debate gives 'a wagon'")
    assert doubt.endswith("because.") == (method != "direct")
    assert result.machine[""].confidence == plain.confidence


@pytest.mark.parametrize(
    ("key", "agrees"), [("B", True), ("(b)", True), ("Pull", True), ("A", False)]
)
def test_a_key_that_agrees_changes_no_confidence(debate, key, agrees):
    answer = debate(expect=key).answers[""]
    assert (answer.confidence, answer.witnesses[-1].agrees) == (0.6 if agrees else 0.5, agrees)


@pytest.mark.parametrize("key", ["C", "", ["A"], {"total": "3"}])
def test_a_bad_key_is_refused_before_any_call(debate, provider, key):
    with pytest.raises(BdogError, match="expected"):
        debate(expect=key)
    assert provider.count == 0


def test_it_outlasts_a_failure_and_a_further_round_and_stays_unseen(provider, picture):
    provider.plan(opponent=[error(401, "No.")])
    assert ask("What?", picture, expect=SECRET, review="unsure", id="a").status == "failed"
    assert SECRET in resume("a").review["answers"][""]["doubt"]
    assert SECRET in resume("a", {"action": "another_round"}).review["answers"][""]["doubt"]
    assert resume("a", {"answer": SECRET}).assurance == "reviewed"
    assert not any(SECRET in each.text for each in provider.seen)


def test_a_forms_fields_are_compared_by_their_meaning(provider, picture, bdog, tmp_path):
    provider.default = believing({"total": "1,250.50", "shop": "Acme"})
    form = {"total": {"question": "How much?", "type": "number"}, "shop": "Who?"}
    (tmp_path / "form.json").write_text(json.dumps(form))
    keys = ["--expect", "total=1250.5", "--expect", "shop=Apex", "--set", "tools=zoom"]
    ran = bdog("ask", "--form", tmp_path / "form.json", "--image", picture, "--json", *keys)
    assert [e["assurance"] for e in json.loads(ran.out)["fields"].values()] == [
        "agreed",
        "disputed",
    ]


@pytest.fixture
def bank(tmp_path, provider):
    write_pictures(tmp_path / "p", 4)

    def write(*keys, pictures=range(4), column="answer"):
        with (tmp_path / "bank.csv").open("w", newline="") as file:
            rows = (
                [f"p/{n}.png", f"Which is {n}?", "push", "pull", e]
                for n, e in zip(pictures, keys, strict=False)
            )
            csv.writer(file).writerows([["image", "question", "A", "B", column], *rows])
        return tmp_path / "bank.csv"

    return write


def test_rows_that_differ_wait_most_confident_first(bank, provider, bdog, tmp_path):
    def unsure_of_the_first(seen):
        is_odd = "Which is 0?" in seen.text and seen.role == "reader"
        return {"answer": seen.options["push"]} if is_odd else agreeable(seen)

    provider.default, out = unsure_of_the_first, tmp_path / "out.csv"
    options = ["--out", out, "--set", "tools=zoom"]
    said = bdog("batch", bank("A", "B", "A", ""), *options, "--expect", "Answer").out
    assert "differ from the key: 2 of 3" in said
    assert said.index("p/2.png: The key says 'A. push'") < said.index("p/0.png: The key says")
    rows = ask_batch(bank("A", "B", "A", ""), out=out, tools="zoom")  # which remembers the column
    assert [each["status"] for each in rows] == ["waiting", "done", "waiting", "done"]
    assert (rows[2]["proposed"], rows[2]["error"].endswith("because.")) == ("pull", True)
    listed = json.loads(bdog("list", "--status", "waiting", "--json").out)
    assert len(listed) == 2

    # One is decided, one key is mended, and two more go wrong. No model is asked for any of that.
    count = provider.count
    resume(rows[0]["debate_id"], {"answer": "A"})
    rows = ask_batch(bank("A", "7", "pull", "push"), out=out, tools="zoom")
    assert [each["status"] for each in rows] == ["done", "waiting", "done", "waiting"]
    assert ("none of the options" in rows[1]["error"], provider.count) == (True, count)
    rows = ask_batch(bank("A", "7", "pull", "push"), out=out, tools="zoom", expect="")
    assert {each["status"] for each in rows} == {"done"}
    assert json.loads(bdog("list", "--status", "waiting", "--json").out) == []


@pytest.mark.parametrize("keys", ["AB", "BA"])
def test_a_question_that_is_listed_twice_waits_if_either_key_differs(bank, tmp_path, keys):
    rows = ask_batch(bank(*keys, pictures=[0, 0]), out=tmp_path / "out.csv", expect="answer")
    assert resume(rows[0]["debate_id"], {"action": "approve"}).reviews[0].point == "unsure"


def test_the_keys_column_reaches_no_model_whatever_it_is_called(bank, provider, tmp_path):
    ask_batch(bank(SECRET, column="hint"), out=tmp_path / "out.csv", expect="hint")
    assert provider.count
    assert not any(SECRET in each.text for each in provider.seen)


def test_a_column_that_is_not_there_is_refused(bank, provider, tmp_path):
    with pytest.raises(BdogError, match="no column 'label'"):
        ask_batch(bank("A"), out=tmp_path / "out.csv", expect="label")
    with pytest.raises(BdogError, match="give a table"):
        ask_batch(tmp_path / "p", "Why?", out=tmp_path / "out.csv", expect="label")
    assert provider.count == 0
