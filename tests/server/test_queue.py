"""Working through a batch's doubtful rows, in a real browser."""

import csv
import json
import subprocess
import threading

import pytest

from tests.browsing import open_page
from tests.fakes.provider import FakeProvider, agreeable
from tests.forms.filling import ANSWERS, FORM, filling
from tests.forms.test_filling import RECEIPT
from tests.server.pages import give_name, press_on_row, ready_to_decide
from tests.server.running import APPROVE, QUESTION, Server, start
from tests.support import BDOG, bdog_process, data_url, needs, wait_for, write_pictures

pytestmark = needs("langgraph_api", "playwright")
expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with FakeProvider() as model:
        variables = model.environment()
        with Server(tmp_path_factory.mktemp("local"), variables) as server:
            yield server, model


@pytest.fixture
def trees(local, tmp_path):
    """A batch of five, of which 1.png, 2.png and 3.png wait, with 3, 2 and 4 votes of 5."""
    server, model = local
    for each in server.get("/debates/waiting").json()["waiting"]:
        server.client().threads.delete(each["thread"])
    photos, out = write_pictures(tmp_path / "photos", 5), tmp_path / "trees.csv"
    votes = iter("BBBBB" + "BBBAC" + "ABBCC" + "AAAAB" + "CCCCC")
    model.default = lambda seen: {"reasoning": "so", "answer": next(votes)}
    command = ["batch", photos, "--question", f"Which, in {tmp_path.name}?", "--out", out]
    command += ["--choice", "ash", "--choice", "beech", "--choice", "cedar", "--method", "vote"]
    command += ["--review", "unsure", "--threshold", 0.9, "--concurrency", 1]
    assert "3 rows wait" in bdog_process(*command, env=server.environment).stdout
    model.default = agreeable

    def sheet():
        assert bdog_process(*command, env=server.environment).returncode == 0
        return decisions_in(out)

    return sheet


def decisions_in(sheet):
    rows = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    return [(row["file"], row["answer"], row["reviewer"]) for row in rows]


def test_a_batch_is_reviewed_by_keyboard_with_a_wrong_key_put_right(local, trees):
    server, model = local
    start(server.client(), review=["verdict"], method="direct")  # which is in no batch
    calls = model.count
    with open_page() as page:
        page.goto(f"{server.url}/#review")
        give_name(page, "checker")
        page.get_by_label("Batch", exact=True).select_option(label="trees (3)")
        expect(page.locator("#origin")).to_have_text("2.png \u00b7 batch trees")
        press_on_row(page, "confidence 36%", "c")
        page.keyboard.press("c")  # by accident, before the next row can have been seen
        press_on_row(page, "confidence 54%", "Control+z")
        press_on_row(page, "Answer: C. cedar", "a")
        press_on_row(page, "confidence 54%", "Space")
        press_on_row(page, "confidence 72%", "Enter")
        expect(page.locator("#left")).to_have_text("0 to review, 2 decided, 1 skipped")
        expect(page.locator("#queue-end")).to_have_text(
            "Only the one that you skipped still waits."
        )
        page.get_by_role("button", name="Show the skipped").click()
        press_on_row(page, "confidence 54%", "3")
        expect(page.get_by_text("Nothing more waits in this batch")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
        downloaded = decisions_in(download.value.path())
        page.get_by_role("link", name="What I have decided").click()
        expect(page.locator("#debates li")).to_have_count(3)
    assert downloaded == trees()
    assert downloaded == [
        ("0.png", "beech", ""),
        ("1.png", "cedar", "checker"),
        ("2.png", "ash", "checker"),
        ("3.png", "ash", "checker"),
        ("4.png", "cedar", ""),
    ]
    assert model.count == calls


def test_two_reviewers_get_different_rows_and_a_phone_can_skip(local, trees):
    server, _ = local
    with open_page() as page:
        page.goto(f"{server.url}/#review")
        give_name(page, "checker")
        expect(page.locator("#origin")).to_contain_text("2.png")
        phone = page.context.new_page()
        phone.set_viewport_size({"width": 390, "height": 700})
        phone.goto(f"{server.url}/#review")
        expect(phone.locator("#origin")).to_contain_text("1.png")
        for name in ("3.png", None):
            expect(phone.get_by_role("button", name="Skip", exact=True)).to_be_in_viewport()
            phone.get_by_role("button", name="Skip", exact=True).click()
            expect(phone.locator("main")).to_contain_text(name or "is with other reviewers")

        shown = server.get("/debates/waiting").json()["waiting"][0]["thread"]
        ready_to_decide(page)
        server.client().runs.wait(shown, "bdog", command={"resume": {"reviewer": "quicker"}})
        expect(page.locator("#overtaken")).to_contain_text("decided by quicker")
        page.keyboard.press("a")
        page.keyboard.press("Space")
        expect(page.locator("#origin")).to_contain_text("1.png")
        expect(page.locator("#left")).to_have_text("2 to review, 0 decided")
    assert trees()[2][2] == "quicker"


def test_the_list_has_thumbnails_and_a_search_and_back_keeps_ones_place(local, tmp_path):
    server, model = local
    model.default = agreeable
    command = ["batch", write_pictures(tmp_path / "photos", 26), "--question", "Listed?"]
    command += ["--out", tmp_path / "many.csv", "--method", "direct", "--concurrency", 1]
    bdog_process(*command, env=server.environment)
    with open_page(viewport={"width": 1280, "height": 500}) as page:
        page.goto(server.url)
        rows = page.locator("#debates li")
        rows.first.get_by_role("link", name="many").click()
        page.get_by_role("link", name="Older").click()
        expect(rows.last).to_contain_text("2.png")
        expect(rows.last.locator("img")).to_have_js_property("naturalWidth", 16)
        rows.last.scroll_into_view_if_needed()
        place = page.evaluate("scrollY")
        rows.last.get_by_role("link", name="Listed?").click()
        expect(page.locator("#origin")).to_contain_text("2.png")
        page.go_back()
        page.wait_for_function("(place) => place > 0 && scrollY === place", arg=place)
        page.get_by_label("Search").fill("17.PNG")
        expect(rows).to_have_count(1)


def test_a_debate_that_runs_in_a_terminal_is_shown_as_running(local):
    server, model = local
    model.default, calls = agreeable, model.count
    model.plan(blueprint=[model.hang])
    command = [*BDOG, "ask", "Elsewhere?"]
    with subprocess.Popen(command, env=server.environment) as asking, open_page() as page:
        try:
            wait_for(lambda: model.count > calls)
            page.goto(server.url)
            expect(page.locator("#debates li").first).to_contain_text("Elsewhere?Running")
            page.get_by_role("link", name="Elsewhere?").click()
            expect(page.locator("#standing")).to_contain_text("running in a terminal")
            expect(page.get_by_role("button", name="Resume")).to_be_hidden()
        finally:
            asking.kill()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".answer")).to_contain_text("a wagon")


def test_a_debate_that_the_server_runs_cannot_be_resumed_beside_it(local):
    server, model = local
    client, go_on = server.client(), threading.Event()
    model.default = agreeable
    model.plan(opponent=[lambda seen: (go_on.wait(90), agreeable)[1]])
    thread = client.threads.create()["thread_id"]
    run = client.runs.create(thread, "bdog", input=QUESTION)
    wait_for(lambda: model.roles()[-1:] == ["opponent"])
    beside = bdog_process("resume", thread, env=server.environment, stdin=subprocess.DEVNULL)
    go_on.set()
    assert (beside.returncode, "running elsewhere" in beside.stderr) == (1, True)
    client.runs.join(thread, run["run_id"])
    after = bdog_process("resume", thread, "--json", env=server.environment)
    assert json.loads(after.stdout)["usage"]["calls"] == 5


def test_the_queue_holds_only_what_the_caller_may_see(guarded, model):
    def queue_of(user):
        return [each["thread"] for each in guarded.get("/debates/waiting", user).json()["waiting"]]

    thread, _ = start(guarded.client("first"), review=["unsure"], threshold=1)
    assert [thread in queue_of(user) for user in ("first", "second", "third")] == [1, 0, 1]
    assert guarded.get("/debates/waiting").status_code == 401
    guarded.client("third").runs.wait(thread, "bdog", command=APPROVE)
    assert thread not in queue_of("third")


def test_a_form_about_a_pdf_is_reviewed_by_field(local):
    server, model = local
    model.default = filling(ANSWERS | {"seller": "Moonlight", "total": "99"})
    client, given = server.client(), {"form": FORM, "image": data_url(RECEIPT)}
    thread = client.threads.create()["thread_id"]
    client.runs.wait(thread, "bdog", input=given, context={"review": ["unsure"]})
    with open_page() as page:
        page.goto(f"{server.url}/#{thread}")
        ready_to_decide(page)
        expect(page.locator(".field input")).to_have_count(2)
        expect(page.locator("#debate .field")).to_have_count(2)
        page.get_by_role("button", name="seller is not shown").click()
        page.get_by_label("total", exact=True).fill("lots")
        page.keyboard.press("Enter")
        give_name(page, "checker")
        expect(page.locator("#review-problem")).to_contain_text("not one number")
        page.get_by_label("total", exact=True).fill("7,50")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#debate .field")).to_have_count(5)
    seller, day, total, *_ = client.threads.get(thread)["values"]["result"]["fields"].values()
    assert (seller["status"], total["value"], day["reviewer"]) == ("not_shown", 7.5, None)
