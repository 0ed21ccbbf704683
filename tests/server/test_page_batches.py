"""A whole batch, and a question with its follow-up, with no terminal."""

import csv
import re
import threading
import uuid

import httpx
import pytest

from bdog_graph import BdogError
from bdog_graph.apps.server import uploaded_batches
from bdog_graph.storage.decisions import digest_of
from tests.browsing import SCREENS, assert_accessible, open_page
from tests.fakes.provider import FakeProvider, agreeable
from tests.server.pages import expect, press_on_row, sign_in
from tests.server.running import Server, token_of
from tests.support import needs, noise_png, wait_for, write_pictures

pytestmark = needs("langgraph_api", "playwright")


def upload(server, files, user=None):
    path = f"/debates/uploads/{uuid.uuid4()}"
    headers = {"Authorization": f"Bearer {token_of(user)}"} if user else {}
    for name, content in files:
        sent = httpx.post(
            f"{server.url}{path}/file", params={"name": name}, content=content, headers=headers
        )
        assert sent.is_success, sent.text
    return path


def view(server, batch, user=None):
    return server.get(f"/debates/batch?{httpx.QueryParams(batch)}", user)


def ended(server, batch, user=None):
    wait_for(lambda: not view(server, batch, user).json()["is_running"])
    return view(server, batch, user).json()


@pytest.mark.parametrize("screen", SCREENS)
def test_files_are_dropped_reviewed_audited_and_downloaded(guarded, model, tmp_path, screen):
    photos = write_pictures(tmp_path / "photos", 6)
    (photos / "torn.png").write_bytes(b"\x89PNG and no more")
    (photos / "notes.txt").write_text("not a picture")
    with open_page(viewport=SCREENS[screen]) as page:
        sign_in(page, guarded.url, "third")
        page.get_by_label("Drop or paste").set_input_files(sorted(photos.iterdir()))
        page.get_by_label("Question", exact=True).fill(f"What is it, on a {screen}?")
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(page.locator("[name=several]:invalid")).to_have_count(
            2
        )  # it asks, and never guesses
        page.get_by_label("a batch, with one row").check()
        page.get_by_label("The batch's name").fill(screen)
        page.get_by_label("if the answer is in doubt").uncheck()
        assert_accessible(page)
        page.get_by_role("button", name="See the estimate").click()
        expect(page.locator("#estimate")).to_contain_text("To ask: 6 rows")
        expect(page.locator("#estimate")).to_contain_text("neither a picture nor a PDF: notes.txt")
        assert model.seen == []
        page.get_by_role("button", name="Start the batch").click()
        expect(page.locator("#group-passed")).to_contain_text("6")
        page.locator("#group-failed").click()
        expect(page.locator(".rows tbody tr")).to_have_count(1)
        expect(page.locator(".rows")).to_contain_text("torn.png")
        expect(page.locator(".rows")).not_to_contain_text(str(guarded.folder))
        assert_accessible(page)

        page.get_by_label("Percent right").fill("50")
        page.get_by_role("button", name="Draw rows to check").click()
        first_draw = int(page.locator("#to-review:visible").inner_text().split()[1])
        page.locator("#to-review").click()
        press_on_row(page, "audit", "x")  # an error, which calls for more checks
        page.keyboard.press("Enter")
        decided = 1
        while True:
            expect(page.locator("#left")).to_contain_text(f"{decided} decided")
            if page.locator("#left").inner_text().startswith("0 to review"):
                break
            assert_accessible(page)
            press_on_row(page, "audit", "Enter")
            decided += 1
        assert decided > first_draw

        page.get_by_role("link", name="Batches").click()
        page.get_by_role("link", name=screen).click()
        expect(page.locator("#overview")).to_contain_text("each field of the sheet is at least 50%")
        expect(page.locator("#group-decided")).to_contain_text(str(decided))
        with page.expect_download() as sheet:
            page.get_by_role("button", name="Download as CSV").click()
        rows = list(csv.DictReader(sheet.value.path().read_text("utf-8-sig").splitlines()))
        with page.expect_download() as report:
            page.get_by_role("button", name="Download the report").click()
        written = report.value.path().read_text()
    assert sorted(row["answer"] for row in rows) == ["", *["a wagon"] * 5, "x"]
    assert f"<bdi>third</bdi></th><td>{decided}</td>" in written
    assert list((guarded.folder / "home/uploads").glob(f"{digest_of('third')}/*")) == []


def test_a_batch_is_its_owners_and_the_operators_rules_apply(guarded, model):
    files = [("../../a.png", noise_png(20)), ("a.png", noise_png(30)), ("a.png", noise_png(40))]
    path, order = upload(guarded, files, "first"), {"name": "../mine", "question": "Whose?"}
    assert "No file of this batch" in guarded.post(f"{path}/start", "second", **order).text
    assert guarded.post(f"{path}/start", "first", **order, review=["never"]).status_code == 422
    batch = guarded.post(f"{path}/start", "first", **order).json()
    assert guarded.post(f"{path}/start", "first", **order).json() == batch
    html = ended(guarded, batch, "first")["html"]
    assert all(f"<bdi>{name}</bdi>" in html for name in ("_.._a.png", "a.png", "a (2).png"))
    again = upload(guarded, files, "first")
    lines = guarded.post(f"{again}/estimate", "first", **order).json()["lines"]
    assert "To ask: 0 rows" in lines[0]
    assert "earlier batch: 3." in lines[1]
    for useless, cause in ((("a.txt", b"words"), "is a picture"), (("a.pdf", b""), "it is empty")):
        said = guarded.post(f"{upload(guarded, [useless], 'first')}/estimate", "first", **order)
        assert (cause in said.text, str(guarded.folder) in said.text) == (True, False)
    thread = re.search(r'href="#([-0-9a-f]{36})', html)[1]
    assert guarded.get(f"/debates/{thread}/batches", "first").json() == {"names": [batch["name"]]}
    guarded.post(f"/debates/{thread}/delete", "first")
    assert "Drop the same files again" in view(guarded, batch, "first").json()["standing"]
    for user in ("second", "third"):
        assert view(guarded, batch, user).status_code == 404
        assert guarded.post("/debates/batch/promise", user, **batch, accuracy=1).status_code == 404
        assert batch["id"] not in guarded.get("/debates/batches", user).text


@pytest.mark.parametrize("end", ["__exit__", "interrupt"])
def test_a_batch_goes_on_after_a_restart(tmp_path, end):
    with FakeProvider() as model:
        server, go_on = Server(tmp_path, model.environment()), threading.Event()
        model.plan(opponent=[lambda seen: (go_on.wait(90), agreeable)[1]])
        with server:
            path = upload(server, [(f"{n}.png", noise_png(20 + n)) for n in range(3)])
            batch = server.post(f"{path}/start", name="long", question="What?").json()
            wait_for(lambda: "<b>2</b> Answered" in view(server, batch).json()["html"])
            getattr(server, end)()
        go_on.set()
        with server:
            assert "<b>3</b> Answered" in ended(server, batch)["html"]
        assert model.roles().count("blueprint") == 3


@pytest.mark.parametrize("screen", SCREENS)
def test_an_example_is_asked_and_followed_up(guarded, model, screen):
    with open_page(viewport=SCREENS[screen]) as page:
        sign_in(page, guarded.url, "second")
        page.get_by_role("button", name="Two magnets").click()
        expect(page.get_by_role("button", name="Ask", exact=True)).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator(".answer")).to_contain_text("B. repel")
        expect(page.locator(".answer")).to_be_in_viewport()
        assert_accessible(page)
        first = page.url
        page.get_by_label("Ask a follow-up").fill("And why?")
        page.keyboard.press("Enter")
        expect(page.locator(".answer")).to_contain_text("a wagon")
        assert page.locator(".pictures img").count() == 1
        assert "Answered: repel" in model.prompts("blueprint")[-1]
        page.goto(first)
        expect(page.locator(".answer")).to_contain_text("B. repel")
        page.goto(f"{guarded.url}/#?assurance=agreed")
        expect(page.locator("#debates .assurance").first).to_have_text("agreed")
        page.get_by_label("Assurance").select_option("verified")
        expect(page.locator("#debates li")).to_have_count(0)
    follows = first.rpartition("#")[2]
    assert guarded.post("/debates/ask", "third", question="Mine?", follows=follows).is_error


@pytest.mark.parametrize(
    ("limit", "most", "cause"),
    [("MAX_UPLOADED_FILES", 2, "at most 2 files"), ("MAX_UPLOADED_BYTES", 25, "of files in all")],
)
def test_an_upload_past_its_limit_is_refused(tmp_path, monkeypatch, limit, most, cause):
    monkeypatch.setattr(uploaded_batches, limit, most)
    files = uploaded_batches.Upload(tmp_path / "owner/batch")
    for name in ("a.png", "b.png", "b.png"):
        files.add(name, b"0123456789")
    with pytest.raises(BdogError, match=cause):
        files.add("c.png", b"0123456789")
