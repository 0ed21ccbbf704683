"""What a server keeps, lets go and shows of a batch."""

import csv
import json

from tests.server.running import APPROVE, Server, start, token_of
from tests.support import BDOG, bdog_process, clean_environment, needs, wait_for, write_pictures

pytestmark = needs("langgraph_api")


def test_a_debate_deleted_after_ctrl_c_is_gone_and_a_queued_one_outlives_a_crash(
    provider, tmp_path
):
    provider.plan(blueprint=[provider.hang, provider.hang])
    server = Server(tmp_path, provider.environment(), (*BDOG, "serve", "--jobs", "1"))
    with server:
        deleted = server.post("/debates/ask", question="A secret?").json()["thread"]
        wait_for(lambda: provider.count == 1)
        server.interrupt()
    assert bdog_process("delete", deleted, env=server.environment).returncode == 0
    assert [
        each
        for each in (tmp_path / "home/.langgraph_api").iterdir()
        if b"secret" in each.read_bytes()
    ] == []
    with server:
        server.post("/debates/ask", question="First?")
        wait_for(lambda: provider.count == 2)
        stopped, queued = (server.post("/debates/ask", question=q).json()["thread"] for q in "AB")
        assert server.post(f"/debates/{stopped}/view").json()["running"]["is_queued"]
        assert server.post(f"/debates/{stopped}/stop").is_success
        listed = server.get("/debates/list").json()["debates"]
        assert {each["question"]: each["status"] for each in listed} == {
            "First?": "running",
            "A": "unfinished",
            "B": "running",
        }
    assert bdog_process("resume", queued, env=server.environment).returncode == 0
    assert sum("secret" in each.text for each in provider.seen) == 1


def test_batches_of_one_name_stay_apart_and_a_reviewer_gets_only_their_rows(
    guarded, model, tmp_path
):
    variables = clean_environment(BDOG_HOME=str(tmp_path / "home"), BDOG_TOKEN=token_of("first"))
    for month, count in (("jan", 3), ("feb", 2)):
        command = ["batch", write_pictures(tmp_path / month, count), "--question", f"In {month}?"]
        command += ["--out", tmp_path / month / "answers.csv", "--server", guarded.url]
        bdog_process(*command, "--method", "direct", "--review", "verdict", env=variables)
    feb, jan = guarded.post("/debates/next", "third", tab="1", leaves=True).json()["batches"]
    assert [(e["name"], e["waiting"]) for e in (jan, feb)] == [
        ("jan/answers", 3),
        ("feb/answers", 2),
    ]

    def files_for(user):
        sheet = guarded.get(f"/debates/sheet?owner=first&name=answers&id={jan['id']}", user)
        rows = csv.DictReader(sheet.content.decode("utf-8-sig").splitlines() * sheet.is_success)
        return {row["file"]: row["debate_id"] for row in rows}

    for thread in list(files_for("first").values())[1:]:
        guarded.client("first").runs.wait(thread, "bdog", command=APPROVE)
    assert [list(files_for(user)) for user in ("first", "third", "second")] == [
        ["0.png", "1.png", "2.png"],
        ["0.png"],
        [],
    ]


def test_an_inbox_response_cannot_answer_a_request_that_another_decision_brought(guarded, model):
    thread, _ = start(guarded.client("first"), review=["blueprint", "verdict"])
    guarded.client("third").runs.wait(thread, "bdog", command=APPROVE)
    response = {"resume": [{"type": "response", "args": "push"}]}
    result = guarded.client("first").runs.wait(thread, "bdog", command=response)["result"]
    assert (result["status"], len(result["reviews"])) == ("waiting", 1)
    assert "third has decided on this debate before" in result["review"]["error"]


def test_a_decision_is_saved_before_it_is_acknowledged(provider, tmp_path):
    server = Server(tmp_path, provider.environment(), (*BDOG, "serve", "--jobs", "1"))
    with server:
        reviews = (["verdict"], ["blueprint"], ["verdict"])
        begun = [start(server.client(), review=each) for each in reviews]
        (ended, going_on, by_the_api), ids = zip(
            *((thread, output["result"]["review"]["id"]) for thread, output in begun), strict=True
        )
        command = {"resume": {"request": ids[2], "answer": "A"}}
        sent = server.post(f"/threads/{by_the_api}/runs", assistant_id="bdog", command=command)
        assert sent.is_success
        assert server.client().threads.get_state(by_the_api)["values"]["reviews"]
        provider.plan(blueprint=[provider.hang])
        server.post("/debates/ask", question="Keeps the only worker busy?")
        assert server.post(f"/debates/{ended}/decide", request=ids[0], answer="A").is_success
        sent = server.post(f"/debates/{going_on}/decide", request=ids[1], guidance="Look again.")
        assert sent.is_success

    def shown(thread):
        return json.loads(bdog_process("show", thread, "--json", env=server.environment).stdout)

    assert [(e["status"], e["answer"]) for e in [shown(ended)]] == [("done", "A")]
    assert [each["guidance"] for each in shown(going_on)["reviews"]] == ["Look again."]
