"""On a server, a decision applies only to what its sender saw, and all of it applies."""

import asyncio
import csv
import re
import subprocess

import pytest

from bdog_graph.storage.entries import Entry
from bdog_graph.storage.index import DebateIndex
from bdog_graph.storage.saver import open_storage
from tests.browsing import open_page
from tests.forms.filling import FORM, filling
from tests.forms.test_filling import RECEIPT
from tests.server.pages import expect, ready_to_decide, sign_in
from tests.server.reviewers import assert_each_decided_once, review_together
from tests.server.running import APPROVE, QUESTION, start, token_of
from tests.support import bdog_process, clean_environment, data_url, needs, write_pictures

pytestmark = needs("langgraph_api", "playwright")


def result_of(server, thread):
    return server.client("first").threads.get_state(thread)["values"]["result"]


def remote_batch(server, source, out, *flags, user="first"):
    """From a machine that has no key and none of the server's debates."""
    home = {"BDOG_HOME": str(out.parent / "home"), "BDOG_TOKEN": token_of(user)}
    command = ["batch", source, "--out", out, "--server", server.url, *flags]
    ran = bdog_process(*command, env=clean_environment(**home), stdin=subprocess.DEVNULL)
    assert ran.returncode == 0, ran.stderr
    return list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))


def test_four_reviewers_decide_each_row_of_a_remote_batch_once(guarded, model, tmp_path):
    photos, out = write_pictures(tmp_path / "photos", 20), tmp_path / "trees.csv"
    flags = ["--question", "Which?", "--choice", "ash", "--choice", "beech", "--method", "direct"]
    rows = remote_batch(guarded, photos, out, *flags, "--review", "verdict")
    sent = review_together([guarded.url])
    results = {row["debate_id"]: result_of(guarded, row["debate_id"]) for row in rows}
    assert_each_decided_once(sent, results)
    rows = remote_batch(guarded, photos, out, *flags)
    assert [row["answer"] for row in rows] == [each["answer_text"] for each in results.values()]
    assert model.count == len(rows) == 20
    sheet = "/debates/sheet?owner=first&name=trees"
    assert [guarded.get(sheet, user).status_code for user in ("second", "third")] == [404, 200]


def test_a_remote_batch_sends_documents_whole_and_keeps_users_apart(
    guarded, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(model, "default", filling())
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/a.pdf").write_bytes(RECEIPT)
    (tmp_path / "form.yaml").write_text(FORM)
    job = (guarded, tmp_path / "scans", tmp_path / "a.csv", "--form", tmp_path / "form.yaml")
    (ours,), (theirs,) = remote_batch(*job), remote_batch(*job, user="second")
    assert (ours["total"], ours["debate_id"] != theirs["debate_id"]) == ("7.0", True)
    assert result_of(guarded, ours["debate_id"])["question"]["pages"][0] == 1
    assert remote_batch(*job, "--review", "verdict")[0]["status"] == "waiting"


def test_a_clients_retry_is_refused_with_who_decided(guarded, model):
    client = guarded.client("first")
    thread, _ = start(client, review=["blueprint", "verdict"])
    for point in ("blueprint", "verdict"):
        request = result_of(guarded, thread)["review"]
        command = {"resume": {"request": request["id"]}}
        guarded.client("third").runs.wait(thread, "bdog", command=command)
        for user, status in (("first", 409), ("fourth", 409), ("second", 404)):
            again = guarded.post(
                f"/threads/{thread}/runs", user, assistant_id="bdog", command=command
            )
            assert (again.status_code, "decided by third" in again.text) == (status, status == 409)
        assert request["point"] == point
    assert len(result_of(guarded, thread)["reviews"]) == 2


@pytest.mark.parametrize("hears_first", [False, True])
def test_a_tab_that_is_behind_is_refused_and_keeps_its_edits(guarded, model, hears_first):
    thread, _ = start(guarded.client("first"), review=["blueprint", "verdict"])
    with open_page() as page:
        sign_in(page, guarded.url, "first", thread)
        page.get_by_label("New entity").fill("hill")
        page.keyboard.press("Enter")
        added = page.get_by_role("tabpanel").locator(".entity.added")
        expect(added).to_contain_text("hill")
        if not hears_first:
            page.route("**/view", lambda route: route.abort())
        guarded.client("third").runs.wait(thread, "bdog", command={"resume": {"action": "approve"}})
        if not hears_first:
            page.get_by_role("button", name="Approve").click()
        expect(page.locator("#overtaken")).to_contain_text("decided by third at 2")
        expect(page.locator("#approve")).to_be_disabled()
        assert result_of(guarded, thread)["status"] == "waiting"
        page.unroute("**/view")
        page.get_by_role("button", name="Show it as it is now").click()
        expect(page.locator(".asked")).to_contain_text("Proposed answer")
        expect(page.locator("#unsent")).to_contain_text("Add hill")
        page.get_by_role("button", name="Use them here").click()
        expect(added).to_contain_text("hill")


def test_approve_drops_nothing_that_was_typed_or_is_on_its_way(guarded, model):
    thread, _ = start(guarded.client("first"), review=["blueprint"])
    with open_page() as page:
        sign_in(page, guarded.url, "first", thread)
        ready_to_decide(page)
        approve, problem = page.locator("#approve"), page.locator("#review-problem")
        page.get_by_label("Your own answer").select_option("A")
        page.get_by_role("button", name="Stop now").click()
        expect(problem).to_contain_text("You have given an answer")
        page.get_by_label("Your own answer").select_option("")

        page.get_by_role("tabpanel").locator(".entity", has_text="wagon").click()
        page.get_by_label("colour", exact=True).fill("blue")
        page.get_by_label("New entity").fill("hill")
        page.keyboard.press("Enter")  # which draws the editor again
        expect(page.get_by_role("tabpanel").locator(".entity.added")).to_contain_text("hill")
        approve.click()
        expect(problem).to_contain_text("\u201cblue\u201d is typed under \u201ccolour\u201d")

        held = []
        is_edit = lambda route: "blue" in route.request.post_data  # noqa: E731
        page.route(
            "**/view", lambda route: held.append(route) if is_edit(route) else route.continue_()
        )
        page.keyboard.press("Enter")
        approve.click()
        page.wait_for_timeout(300)
        held[0].continue_()
        expect(page.locator(".answer")).to_contain_text("Answer")
    edits = result_of(guarded, thread)["reviews"][0]["edits"]
    assert [(each["entity"], each["value"]) for each in edits] == [
        ("hill", None),
        ("wagon", "blue"),
    ]


def test_nothing_is_decided_until_its_picture_has_loaded(guarded, model, picture):
    given = QUESTION | {"image": data_url(picture.read_bytes())}
    thread, _ = start(guarded.client("first"), given, review=["verdict"], method="direct")
    with open_page() as page:
        page.route("**/images/0", lambda route: route.fulfill(body="not a picture"))
        sign_in(page, guarded.url, "first", thread)
        expect(page.locator("#review-problem")).to_contain_text("could not be loaded")
        expect(page.locator("#approve")).to_be_disabled()
        page.unroute("**/images/0")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator(".answer")).to_contain_text("Answer")


@pytest.mark.parametrize(
    "shape",
    [
        lambda request: {"0" * 32: {"request": request}},
        lambda request: {
            "decisions": [{"type": "edit", "edited_action": {"args": {"request": request}}}]
        },
    ],
)
def test_a_late_decision_is_refused_wherever_its_id_lies(guarded, model, shape):
    thread, output = start(guarded.client("first"), review=["verdict"], method="direct")
    guarded.client("first").runs.wait(thread, "bdog", command=APPROVE)
    command = {"resume": shape(output["result"]["review"]["id"])}
    late = guarded.post(f"/threads/{thread}/runs", "first", assistant_id="bdog", command=command)
    assert late.status_code == 409


def test_a_decision_counts_only_if_the_record_has_it_under_its_sender(guarded, model):
    thread, output = start(guarded.client("first"), review=["verdict"], method="direct")
    sent = {"tab": "a", "leaves": True, "unsaved": {thread: output["result"]["review"]["id"]}}

    def problem(user):
        return guarded.post("/debates/next", user, **sent).json()["fates"][thread]["problem"]

    assert "never reached" in problem("third")
    guarded.client("fourth").runs.wait(thread, "bdog", command=APPROVE)
    assert (problem("fourth"), "decided by fourth" in problem("third")) == (None, True)
    assert "fourth" not in problem("second")


def test_a_reviewer_gets_no_answers_to_other_questions_under_a_batchs_name(guarded, model):
    client = guarded.client("second")
    start(client, {"question": "Private?", "batch": "out"}, method="direct")
    start(client, {"question": "Shared?", "batch": "out"}, method="direct", review=["verdict"])
    ours, theirs = (
        guarded.get("/debates/sheet?owner=second&name=out", u) for u in ("second", "third")
    )
    assert ("Private?" in ours.text, "Private?" in theirs.text) == (True, False)
    assert ("Shared?" in theirs.text, theirs.headers["x-left-out"]) == (True, "1")


def test_a_reviewer_who_is_overtaken_still_sees_their_changes(guarded, model):
    thread, _ = start(guarded.client("first"), review=["verdict"])
    with open_page() as page:
        sign_in(page, guarded.url, "fourth", thread)
        page.get_by_label("Guidance").fill("Look again.")
        guarded.client("third").runs.wait(thread, "bdog", command=APPROVE)
        page.get_by_role("button", name="Show it as it is now").click()
        expect(page.locator("#unsent")).to_contain_text("Look again.")
        expect(page.locator(".answer")).to_have_text(re.compile("^Answer"))


def test_a_decision_whose_reply_was_lost_is_not_offered_again(guarded, model):
    thread, _ = start(guarded.client("first"), review=["blueprint", "verdict"])
    with open_page() as page:
        page.route("**/decide", lambda route: (route.fetch(), route.abort()))
        sign_in(page, guarded.url, "third", thread)
        page.get_by_label("Guidance").fill("Look again.")
        page.get_by_role("button", name="Approve with my changes").click()
        expect(page.locator("#overtaken")).to_contain_text("decided by third")
        assert "Nothing of yours" not in page.locator("#overtaken").inner_text()
        page.get_by_role("button", name="Show it as it is now").click()
        expect(page.locator(".asked")).to_contain_text("Proposed answer")
        expect(page.locator("#unsent")).to_be_hidden()


def test_a_debate_whose_entry_is_ahead_of_its_checkpoint_is_shown_as_queued(guarded):
    """So it is for a moment on a server where the nodes keep the index."""
    thread = guarded.client("first").threads.create()["thread_id"]

    async def index_it():
        async with open_storage(guarded.folder / "home") as saver:
            entry = Entry(thread=thread, owner="first", changed="2026-01-01", status="unfinished")
            await DebateIndex(saver.store).put([entry])

    assert guarded.post(f"/debates/{thread}/view", "first").status_code == 404
    asyncio.run(index_it())
    assert guarded.post(f"/debates/{thread}/view", "first").json() == {"is_queued": True}
    assert guarded.post(f"/debates/{thread}/view", "second").status_code == 404
