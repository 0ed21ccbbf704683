"""A decision applies only to what its sender saw, and a wrong one can be corrected."""

import json
import re

import pytest

from bdog_graph import BdogError, Decision, Settings, ask, ask_batch, build_graph, resume
from tests.forms.filling import FORM, filling
from tests.support import write_pictures

SHAPES = [
    lambda request: Decision(request=request),
    lambda request: {"request": request, "decisions": [{"type": "approve"}]},
    lambda request: {"decisions": [{"type": "approve", "request": request}]},
]


@pytest.mark.parametrize("answering", SHAPES)
def test_a_repeated_approval_does_not_sign_off_the_next_request(debate, answering, monkeypatch):
    monkeypatch.setenv("BDOG_REVIEWER", "the first")
    blueprint = debate(review=["blueprint", "verdict"])
    verdict = resume(blueprint.id, answering(blueprint.review["id"]))
    with pytest.raises(BdogError, match=r"decided by the first at \d{4}-.* UTC") as refused:
        resume(blueprint.id, answering(blueprint.review["id"]))
    assert (refused.value.kind, resume(blueprint.id)) == ("stale", verdict)
    done = resume(blueprint.id, answering(verdict.review["id"]))
    assert [each.request for each in done.reviews] == [blueprint.review["id"], verdict.review["id"]]
    with pytest.raises(BdogError, match="decided by the first"):
        resume(blueprint.id, Decision(answer="A", request=verdict.review["id"]))


def test_a_request_keeps_its_id_through_a_decision_that_is_not_valid(debate):
    waiting = debate(review=["verdict"])
    again = resume(waiting.id, Decision(answer="Z", request=waiting.review["id"]))
    assert (again.review["id"], bool(again.review["error"])) == (waiting.review["id"], True)


def test_the_graph_itself_refuses_a_stale_decision(provider):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    graph = build_graph(Settings(review=["blueprint", "verdict"]), checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "a"}}
    first = graph.invoke({"question": "Which?"}, config)["__interrupt__"][0].value["id"]
    for _ in range(2):
        request = graph.invoke(Command(resume={"request": first}), config)["__interrupt__"][0].value
    assert (request["point"], "already decided" in request["error"]) == ("verdict", True)


def test_the_command_that_is_suggested_works_only_once(bdog, provider):
    said = bdog("ask", "Which?", "--review", "blueprint", "--review", "verdict").out
    command = re.search(r"bdog (resume \w+ --request \w+)", said)[1].split()
    assert bdog(*command, "--approve").code == 0
    again = bdog(*command, "--approve")
    assert (again.code, "already decided" in again.err) == (1, True)
    assert "waiting" in bdog("list").out


def test_a_correction_keeps_both_decisions_and_the_sheet_gets_the_later(bdog, provider, tmp_path):
    photos, out = write_pictures(tmp_path / "photos", 1), tmp_path / "sheet.csv"

    def row():
        choices = ["ash", "beech", "cedar"]
        return ask_batch(photos, "Which?", choices, out=out, review=["verdict"])[0]

    debate = row()["debate_id"]
    assert "waits for review" in bdog("correct", debate, "--answer", "C").err
    resume(debate, Decision(answer="A", reviewer="hasty"))
    assert row()["answer"] == "ash"
    assert "must be one of" in bdog("correct", debate, "--answer", "oak").err
    assert "not a form" in bdog("correct", debate, "--answer", "C", "--field", "tree").err
    result = json.loads(bdog("correct", debate, "--answer", "cedar", "--json").out)
    assert [(each["point"], each["answer"]) for each in result["reviews"]] == [
        ("verdict", "A"),
        ("correction", "C"),
    ]
    assert (row()["answer"], provider.count, [*tmp_path.glob("sheet*")]) == ("cedar", 5, [out])
    assert "cedar" in bdog("list").out


def test_one_field_of_a_form_is_corrected(bdog, provider, picture):
    provider.default = filling()
    before = ask(form=FORM, image=picture, id="a").fields
    assert "seller, date" in bdog("correct", "a", "--answer", "9").err
    assert "not one number" in bdog("correct", "a", "--answer", "lots", "--field", "total").err
    assert bdog("correct", "a", "--answer", "9,50", "--field", "total").code == 0
    assert bdog("correct", "a", "--answer", "not shown", "--field", "seller").code == 0
    after = resume("a").fields
    assert (after["total"].value, after["seller"].status) == (9.5, "not_shown")
    assert after["date"] == before["date"]
