"""What Agent Chat UI and Agent Inbox send, replayed against `bdog serve`."""

import base64
import json

import pytest

from tests.forms.filling import FORM, filling
from tests.forms.test_filling import RECEIPT
from tests.server.running import start
from tests.server.test_access import status_of
from tests.support import bdog_process, needs, noise_png

pytestmark = needs("langgraph_api")


def upload(data, kind="image", mime_type="image/png"):
    return {
        "type": kind,
        "mimeType": mime_type,
        "data": base64.b64encode(data).decode(),
        "metadata": {},
    }


def say(client, thread, text, *attached, **options):
    message = {"type": "human", "content": [{"type": "text", "text": text}, *attached]}
    return client.runs.wait(thread, "bdog", input={"messages": [message]}, **options)


@pytest.fixture
def chat(guarded, model):
    client = guarded.client("first")
    return client, client.threads.create()["thread_id"]


def test_a_follow_up_keeps_the_pictures_and_what_was_said(chat, guarded, model):
    client, thread = chat
    system = {"type": "system", "content": "Answer in few words."}
    client.runs.wait(
        thread, "bdog", input={"messages": [system, {"type": "human", "content": "Hi?"}]}
    )
    say(client, thread, "What is it?", upload(noise_png(32)))
    output = say(client, thread, "And the door?")
    assert len(model.seen[-1].images) == 1
    assert all(
        words in model.seen[-1].text
        for words in ("Answer in few words.", "Asked: What is it?", "Answered: a wagon")
    )
    assert [look["seconds"] for look in output["result"]["looks"]] == [None]  # read once, before
    assert [each["type"] for each in output["messages"]] == ["system", *["human", "ai"] * 3]
    say(client, thread, "And this one?", upload(RECEIPT, "file", "application/pdf"))
    assert "Sent with this question: <image 2>" in model.seen[-1].text

    shown = bdog_process("show", thread, "--earlier", 2, "--json", env=guarded.environment)
    assert json.loads(shown.stdout)["question"]["text"] == "What is it?"
    page = guarded.get(f"/debates/{thread}/export?earlier=3", "first")
    assert "And the door?" in page.text
    clean = client.runs.wait(thread, "bdog", input={"question": "Afresh?"})["result"]["question"]
    assert (clean["images"], clean["context"]) == ([], "")


def test_nothing_attached_is_ignored_in_silence(chat):
    client, thread = chat
    with pytest.raises(Exception, match="Only pictures and PDFs"):
        say(client, thread, "What is said?", upload(b"sound", "audio", "audio/wav"))
    reply = say(client, thread, "Never mind.", upload(noise_png(32)))["messages"][-1]["content"]
    assert "An earlier attachment was left out" in reply


def test_progress_is_shown_until_the_answer_replaces_it(chat):
    client, thread = chat
    given = {"messages": [{"type": "human", "content": "What is it?"}]}
    parts = client.runs.stream(thread, "bdog", input=given, stream_mode="values")
    shown = [[m["content"] for m in p.data["messages"][1:]] for p in parts if p.event == "values"]
    assert ["*Round 1: opponent 1 has had a turn.*"] in shown
    assert (max(map(len, shown)), shown[-1][0].startswith("**Answer:**")) == (1, True)


def test_a_reviewer_may_name_the_latest_checkpoint_and_no_other(guarded, model):
    thread, _ = start(guarded.client("first"), review=["blueprint", "verdict"])
    reviewer, approve = guarded.client("third"), {"resume": {"decisions": [{"type": "approve"}]}}
    first = reviewer.threads.get_state(thread)["checkpoint"]
    reviewer.runs.wait(thread, "bdog", input={}, command=approve, checkpoint=first)
    assert status_of(reviewer.runs.create, thread, "bdog", command=approve, checkpoint=first) == 404
    latest = reviewer.threads.get_state(thread)["checkpoint"]
    result = reviewer.runs.wait(thread, "bdog", input={}, command=approve, checkpoint=latest)[
        "result"
    ]
    assert (result["status"], len(result["reviews"]), len(model.seen)) == ("done", 2, 5)


def inbox_action(client, thread):
    (request,) = client.threads.get_state(thread)["interrupts"][0]["value"]["action_requests"]
    return {"action": request["name"], "args": request["arguments"]}


def test_agent_inbox_accepts_edits_and_responds(guarded, model):
    client = guarded.client("first")
    thread, _ = start(client, review=["blueprint", "round"], rounds=2, tolerance=0)

    def send(kind, args):
        return client.runs.wait(thread, "bdog", command={"resume": [{"type": kind, "args": args}]})

    action = inbox_action(client, thread)
    graph = json.dumps(action["args"]["graph"]).replace("red", "blue")
    edited = action | {"args": action["args"] | {"graph": graph}}
    assert send("edit", edited)["result"]["reviews"][0]["edits"][0]["value"] == "blue"
    assert status_of(send, "accept", action) == 409
    assert send("response", "push")["result"]["answer"] == "A"
    thread, _ = start(client, review=["verdict"])
    assert send("accept", inbox_action(client, thread))["result"]["answer"] == "B"


def test_an_app_sends_an_edited_form_back_as_text(guarded, model, monkeypatch):
    monkeypatch.setattr(model, "default", filling())
    client = guarded.client("first")
    thread, _ = start(client, {"form": FORM}, review=["verdict"])
    action = inbox_action(client, thread)
    action["args"]["fields"] = json.dumps(action["args"]["fields"] | {"total": "9"})
    output = client.runs.wait(
        thread, "bdog", command={"resume": [{"type": "edit", "args": action}]}
    )
    assert output["result"]["fields"]["total"]["value"] == 9
