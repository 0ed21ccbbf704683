import json
import os
import subprocess
from contextlib import suppress

import pytest

from bdog_graph import BdogError, Decision, Edit, ask, resume
from bdog_graph.blueprint.graph import lines
from tests.fakes.provider import prunes, sets
from tests.support import BDOG

BLUE = Edit(op="update", entity="wagon", attribute="colour", value="blue", reason="I checked")


def objects_forever(provider):
    provider.plan(opponent=[sets("girl", "age", str(n)) for n in range(30)])


def test_each_point_waits_once_and_no_call_is_repeated(debate, provider):
    objects_forever(provider)
    result, points = debate(review=["blueprint", "round", "verdict", "deadlock"], rounds=2), []
    while result.status == "waiting":
        assert result.answer is None
        assert resume(result.id) == result
        points.append(result.review["point"])
        result = resume(result.id, Decision())
    assert points == ["blueprint", "round", "deadlock"]
    assert (result.stop_reason, provider.count, len(result.reviews)) == ("round_cap", 7, 3)


def test_deadlock_does_not_wait_when_the_sides_agree(debate):
    assert debate(review=["deadlock"]).status == "done"


def test_the_request_shows_the_graphs_and_their_differences(debate, provider):
    provider.plan(opponent=[sets("wagon", "colour", "![x](green)")])
    request = debate(review=["round"]).review
    assert [(each["item"], each["side"]) for each in request["differences"]] == [
        ("wagon: colour = red", "affirmative"),
        ("wagon: colour = ![x](green)", "negative"),
    ]
    (action,), (config,) = request["action_requests"], request["review_configs"]
    assert action["args"]["graph"] == request["negative"]
    assert "![x]" not in action["description"]
    assert config["action_name"] == action["name"]
    assert config["allowed_decisions"] == ["approve", "edit", "reject", "respond"]


def test_a_reviewers_edit_is_theirs_and_debaters_cannot_undo_it(debate, provider):
    provider.plan(proponent=[sets("wagon", "colour", "red")], opponent=[prunes("wagon")])
    waiting = debate(review=["blueprint"], rounds=1)
    result = resume(waiting.id, Decision(edits=[BLUE], guidance="Mind the handle.", reviewer="me"))
    own, *debaters = result.rounds[0].turns
    assert (own.role, own.author, own.edits[0].author) == ("reviewer", "me", "me")
    assert [turn.rejected[0].cause for turn in debaters] == ["a reviewer has settled this"] * 2
    assert "wagon: colour = blue" in lines(result.conclusion).values()
    assert result.blueprint == waiting.blueprint
    assert all(
        "Mind the handle." in seen.text and "blue" in seen.text for seen in provider.seen[1:]
    )


def test_an_inbox_can_send_back_the_edited_form(debate):
    waiting = debate(review=["verdict"])
    action = waiting.review["action_requests"][0]
    action["args"]["graph"]["entities"].append({"name": "hill"})
    action["args"]["graph"] = json.dumps(action["args"]["graph"])
    again = resume(waiting.id, {"decisions": [{"type": "edit", "edited_action": action}]})
    assert (again.status, len(again.rounds)) == ("waiting", 2)
    assert [str(edit) for edit in again.reviews[0].edits] == ["hill"]


@pytest.mark.parametrize(
    ("point", "decision", "answer", "stop", "calls"),
    [
        ("verdict", {"type": "respond", "message": "push"}, "A", "reviewer", 4),
        ("blueprint", {"answer": "a"}, "A", "reviewer", 1),
        ("blueprint", {"type": "reject"}, "B", "reviewer", 2),
        ("round", {"action": "stop"}, "B", "reviewer", 4),
        ("verdict", {"action": "stop", "edits": [BLUE.model_dump()]}, "B", "reviewer", 5),
        ("deadlock", {"type": "reject", "message": "Look again."}, "B", "agreement", 7),
    ],
)
def test_decisions_that_end_or_extend_a_debate(
    debate, provider, point, decision, answer, stop, calls
):
    provider.plan(opponent=[sets("girl", "age", "9")])
    result = resume(debate(review=[point], rounds=1).id, decision)
    assert (result.answer, result.stop_reason, provider.count) == (answer, stop, calls)
    assert result.conclusion.entities


@pytest.mark.parametrize(
    ("decision", "cause"),
    [
        ({"answer": "Z"}, "one of A, B"),
        ({"edits": [BLUE.model_dump(), {"op": "prune", "entity": "moon"}]}, "prune moon"),
        ({"edits": [{"op": "add"}]}, "edits.0.entity"),
        ({"graph": "no graph"}, "no JSON"),
        ({"decisions": []}, "exactly one"),
        ({"decisions": [{"type": "shrug"}]}, "approve, reject"),
        ({"aprove": True}, "aprove: unknown name"),
        ({"decisions": ["yes"]}, "JSON object"),
    ],
)
def test_an_invalid_decision_gets_its_cause_and_the_same_question(
    debate, provider, decision, cause
):
    waiting = debate(review=["verdict"])
    again = resume(waiting.id, decision)
    assert cause in again.review["error"]
    assert (again.review["graph"], again.reviews) == (waiting.review["graph"], [])
    assert (resume(waiting.id, Decision()).answer, provider.count) == ("B", 4)
    with pytest.raises(BdogError, match="not waiting"):
        resume(waiting.id, Decision())


def test_without_a_terminal_the_debate_waits_for_bdog_resume(bdog, provider, tmp_path, monkeypatch):
    monkeypatch.setenv("BDOG_REVIEWER", "the reviewer")
    points = ("--review", "blueprint", "--review", "verdict")
    asked = bdog("ask", "Which?", "--choice", "push", "--choice", "pull", *points, "--id", "a")
    assert (asked.code, "bdog resume a --request " in asked.out) == (0, True)
    assert "waiting" in bdog("list", "--status", "waiting").out
    (tmp_path / "decision.json").write_text(
        Decision(edits=[BLUE]).model_dump_json(exclude_none=True)
    )
    assert bdog("resume", "a", "--decision", tmp_path / "decision.json").code == 0
    refused = bdog("resume", "a", "--answer", "Z")
    assert (refused.code, "still waiting" in refused.err) == (2, True)
    assert json.loads(bdog("resume", "a", "--approve", "--json").out)["answer"] == "B"
    assert "Review at blueprint, the reviewer" in bdog("show", "a").out


def test_on_a_terminal_the_reviewer_is_prompted(provider):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    typed = [
        "what?",
        "- moon",
        "+ hill # behind her",
        "+ girl -> on -> hill",
        "say Look up.",
        "approve",
    ]
    os.write(ours, "\n".join([*typed, "answer Z", "answer push", ""]).encode())
    command = [*BDOG, "ask", "Which?", "--choice", "push", "--choice", "pull", "--json"]
    command += ["--review", "blueprint", "--review", "verdict"]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while os.read(ours, 4096):
                pass
        result = json.load(process.stdout)
    os.close(ours)
    first, second = result["reviews"]
    assert [(edit["entity"], edit["reason"]) for edit in first["edits"]] == [
        ("hill", "behind her"),
        ("girl", ""),
    ]
    assert (first["guidance"], second["answer"], result["answer"]) == ("Look up.", "A", "A")


def test_a_number_from_python_is_not_read_by_the_locale(provider, picture):
    form = {"weight": {"question": "How heavy?", "type": "number"}}
    waiting = ask(image=picture, form=form, locale="de_DE", review=["verdict"], tools="none")
    assert resume(waiting.id, Decision(fields={"weight": 1.234})).fields["weight"].value == 1.234
