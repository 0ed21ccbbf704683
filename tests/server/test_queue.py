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
from tests.server.running import APPROVE, QUESTION, Server, start
from tests.support import bdog_process, data_url, needs, wait_for, write_pictures

pytestmark = needs("langgraph_api", "playwright")
expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with FakeProvider() as model:
        variables = model.environment() | {"BDOG_REVIEWER": "first checker"}
        with Server(tmp_path_factory.mktemp("local"), variables) as server:
            yield server, model


def test_three_rows_are_reviewed_by_keyboard_and_reach_the_table(local, tmp_path):
    server, model = local
    photos, out = write_pictures(tmp_path / "photos", 5), tmp_path / "answers.csv"
    votes = iter("BBBBB" + "BBBAC" + "ABBCC" + "AAAAB" + "CCCCC")
    model.default = lambda seen: {"reasoning": "so", "answer": next(votes)}
    command = ["batch", photos, "--question", "Which?", "--out", out, "--concurrency", 1]
    command += ["--choice", "ash", "--choice", "beech", "--choice", "cedar", "--method", "vote"]
    command += ["--review", "unsure", "--threshold", 0.9]
    assert "3 rows wait" in bdog_process(*command, env=server.environment).stdout

    with open_page() as page:
        page.goto(f"{server.url}/#review")

        def press_at(confidence, key):
            expect(page.locator("#debate")).to_contain_text(f"confidence {confidence}%")
            expect(page.locator("#keys")).to_contain_text("approve")
            assert page.locator(".pictures img").evaluate("image => image.naturalWidth") > 0
            page.keyboard.press(key)

        press_at(40, "a")
        press_at(60, "Space")
        press_at(80, "Enter")
        expect(page.locator("#left")).to_have_text("0 to review, 2 decided, 1 skipped")
        page.get_by_role("button", name="Go back").press("Enter")
        page.get_by_label("Your name").fill("second checker")
        page.get_by_label("Your name").blur()
        press_at(60, "3")
        expect(page.get_by_text("Nothing more waits")).to_be_visible()

    assert bdog_process(*command, env=server.environment).returncode == 0
    rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert [(row["answer"], row["reviewer"]) for row in rows] == [
        ("beech", ""),
        ("cedar", "second checker"),
        ("ash", "first checker"),
        ("ash", "first checker"),
        ("cedar", ""),
    ]
    assert model.count == 25


def test_a_row_that_somebody_else_decides_gives_way_to_the_next(local):
    server, model = local
    model.default = agreeable
    first, second = (start(server.client(), review=["verdict"])[0] for _ in range(2))
    with open_page() as page:
        page.goto(f"{server.url}/#review")
        expect(page.locator("#keys")).to_contain_text("approve")
        shown = server.get("/debates/waiting").json()["waiting"][0]["thread"]
        server.client().runs.wait(shown, "bdog", command=APPROVE)
        expect(page.locator("#keys")).to_contain_text("Somebody else")
        expect(page.locator("#keys")).to_contain_text("approve")
        page.keyboard.press("a")
        expect(page.get_by_text("Nothing more waits")).to_be_visible()
    results = {t: server.client().threads.get(t)["values"]["result"] for t in (first, second)}
    assert results.pop(shown)["answer"] == "B"
    assert [result["answer"] for result in results.values()] == ["A"]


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
    assert json.loads(after.stdout)["usage"]["calls"] == 4


def test_the_queue_holds_only_what_the_caller_may_see(guarded, model):
    def queue_of(user):
        return [each["thread"] for each in guarded.get("/debates/waiting", user).json()["waiting"]]

    thread, _ = start(guarded.client("first"), review=["unsure"])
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
        expect(page.locator("#fields input")).to_have_count(2)
        expect(page.locator("#debate .field")).to_have_count(2)
        page.get_by_role("button", name="seller is not shown").click()
        page.get_by_label("total", exact=True).fill("lots")
        page.keyboard.press("Enter")
        expect(page.locator("#review-problem")).to_contain_text("not one number")
        page.get_by_label("total", exact=True).fill("7,50")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#debate .field")).to_have_count(5)
    seller, day, total, *_ = client.threads.get(thread)["values"]["result"]["fields"].values()
    assert (seller["status"], total["value"], day["reviewer"]) == ("not_shown", 7.5, None)
