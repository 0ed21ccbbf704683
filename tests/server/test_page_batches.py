"""A whole batch, and a question with its follow-up, with no terminal."""

import csv
import re
import tempfile
import threading
import uuid
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdog_graph import BdogError
from bdog_graph.apps.server import uploaded_batches
from bdog_graph.storage.decisions import digest_of
from tests.browsing import assert_accessible, open_page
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


def test_files_are_dropped_reviewed_audited_and_downloaded(guarded, model, tmp_path, screen):
    photos = write_pictures(tmp_path / "photos", 12)
    (photos / "torn.png").write_bytes(b"\x89PNG and no more")
    (photos / "notes.txt").write_text("not a picture")
    with open_page() as page:
        sign_in(page, guarded.url, "third")
        page.get_by_label("Drop or paste").set_input_files(sorted(photos.iterdir()))
        page.get_by_label("Question", exact=True).fill(f"What is it, on a {screen}?")
        page.get_by_role("button", name="Ask", exact=True).click()
        # It asks, and never guesses.
        expect(page.locator("[name=several]:invalid")).to_have_count(2)
        page.get_by_label("a batch, with one row").check()
        page.get_by_label("The batch's name").fill(screen)
        page.get_by_label("if the answer is in doubt").uncheck()
        assert_accessible(page)
        page.get_by_role("button", name="See the estimate").click()
        expect(page.locator("#estimate")).to_contain_text("To ask: 12 rows")
        expect(page.locator("#estimate")).to_contain_text("neither a picture nor a PDF: notes.txt")
        assert model.seen == []
        page.get_by_role("button", name="Start the batch").click()
        expect(page.locator("#group-passed")).to_contain_text("12")
        page.locator("#group-failed").click()
        expect(page.locator(".rows tbody tr")).to_have_count(1)
        expect(page.locator(".rows")).to_contain_text("torn.png")
        expect(page.locator(".rows")).not_to_contain_text(str(guarded.folder))
        assert_accessible(page)

        page.get_by_label("Percent right").fill("50")
        page.get_by_role("button", name="Draw rows to check").click()
        expect(page.locator("#to-review")).to_have_text("Review 4 rows")
        page.locator("#to-review").click()
        press_on_row(page, "audit", "x")  # an error, which calls for two more checks
        assert_accessible(page)
        page.keyboard.press("Enter")
        for decided in range(2, 7):
            expect(page.locator("#left")).to_contain_text(f"{decided - 1} decided")
            press_on_row(page, "audit", "Enter")
        expect(page.locator("#left")).to_have_text("0 to review, 6 decided")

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
    assert sorted(row["answer"] for row in rows) == ["", *["a wagon"] * 11, "x"]
    assert f"<bdi>third</bdi></th><td>{decided}</td>" in written
    assert list((guarded.folder / "home/uploads").glob(f"{digest_of('third')}/*")) == []


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(90):
        if target.evaluate("it => it === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def test_a_whole_batch_takes_only_a_keyboard(guarded, model, tmp_path):
    def press(target, key="Enter"):
        tab_to(page, target)
        page.keyboard.press(key)

    with open_page() as page:
        sign_in(page, guarded.url, "first")
        with page.expect_file_chooser() as choosing:
            press(page.get_by_label("Drop or paste"))
        choosing.value.set_files(sorted(write_pictures(tmp_path / "photos", 2).iterdir()))
        press(page.get_by_label("a batch, with one row"), "Space")
        tab_to(page, page.get_by_label("Question", exact=True))
        page.keyboard.type("By keyboard?")
        press(page.get_by_role("button", name="See the estimate"))
        press(page.get_by_role("button", name="Start the batch"))
        press(page.get_by_role("button", name="Draw rows to check"))
        expect(page.locator("#to-review")).to_have_text("Review 2 rows")
        press(page.locator("#to-review"))
        for decided in (1, 2):
            press_on_row(page, "audit", "Enter")
            expect(page.locator("#left")).to_contain_text(f"{decided} decided")
        press(page.get_by_role("link", name="The batch's page"))
        expect(page.locator("#overview")).to_contain_text("each field of the sheet is at least 95%")
        with page.expect_download() as sheet:
            press(page.get_by_role("button", name="Download as CSV"))
        assert sheet.value.path().read_text().count("reviewed") == 2


NAMES = st.text() | st.sampled_from(
    ["", ".", "..", "a/../../b", "CON", " .png", "\ud800", "é" * 300]
)


@given(st.lists(st.tuples(NAMES, st.binary(max_size=3)), min_size=1, max_size=6))
def test_uploads_of_any_name_stay_in_their_folder_and_none_is_lost(files):
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "owner/batch")
        for name, content in files:
            uploaded_batches.Upload(folder).add(name, content)
        kept = [each for each in Path(root).rglob("*") if each.is_file()]
        assert {(each.parent, each.name[0] == ".") for each in kept} == {(folder / "files", False)}
        assert {each.read_bytes() for each in kept} == {content for _, content in files}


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


def test_an_example_is_asked_and_followed_up(guarded, model, screen):
    with open_page() as page:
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
