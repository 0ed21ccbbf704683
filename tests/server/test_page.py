"""The page of `bdog serve`, in a real browser."""

import base64
import json
import re
import threading

import pytest

from tests.browsing import MARKUP, assert_inert, on_every_screen, open_page
from tests.fakes.provider import GRAPH, error, sets
from tests.forms.filling import FORM, filling
from tests.forms.test_filling import RECEIPT
from tests.server.pages import sign_in
from tests.server.running import start, token_of
from tests.support import needs, wait_for

pytestmark = needs("langgraph_api", "playwright")
expect = pytest.importorskip("playwright.sync_api").expect
SEND_FILE = """([kind, data]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], `${kind}.png`));
  dispatchEvent(kind === "drop" ? new DragEvent(kind, { dataTransfer: files })
                                : new ClipboardEvent(kind, { clipboardData: files }));
}"""


def test_ask_watch_correct_the_blueprint_and_read_the_answer(guarded, model, picture):
    go_on = threading.Event()
    model.plan(
        blueprint=[GRAPH | {"objects": ["girl", "wagon", MARKUP]}],
        proponent=[sets("girl", "age", "9", MARKUP)],
        opponent=[lambda seen: (go_on.wait(90), model.default)[1]],
    )
    with open_page() as page:
        sign_in(page, guarded.url, "first")
        page.get_by_label("Question", exact=True).fill(MARKUP)
        page.get_by_text("Give options").click()
        page.get_by_text("Review it myself").click()
        page.get_by_label("Options, one a line").fill("push\n\npull\n")
        page.get_by_label("at the blueprint").check()
        for kind in ("drop", "paste"):
            page.evaluate(SEND_FILE, [kind, base64.b64encode(picture.read_bytes()).decode()])
            expect(page.get_by_role("img", name=f"{kind}.png")).to_be_visible()
        page.reload()
        expect(page.locator("#chosen img")).to_have_count(2)
        page.get_by_label("Parts of one document").check()
        page.get_by_role("button", name="Ask", exact=True).click()

        step, details = page.get_by_role("tabpanel"), page.locator(".details section:visible")
        expect(page.get_by_role("tab", selected=True)).to_contain_text("Your review")
        step.locator(".entity", has_text="wagon").press("Enter")
        details.get_by_label("Your evidence").fill("The paint is blue.")
        details.get_by_label("colour", exact=True).fill("blue")
        page.keyboard.press("Enter")
        expect(step.locator(".label.updated")).to_contain_text("colour: blue")
        step.locator(".relation").click()
        details.get_by_label("Label").fill("pulls")
        details.get_by_role("button", name="Rename").click()
        expect(step.locator(".relation.added")).to_contain_text("pulls")
        page.get_by_label("New entity").fill("hill")
        page.keyboard.press("Enter")
        expect(step.locator(".entity.added")).to_contain_text("hill")
        page.get_by_role("button", name="Undo").click()
        expect(step.locator(".entity.added")).to_have_count(0)
        page.get_by_label("Guidance").fill("Mind the handle.")
        step.locator(".entity", has_text="girl").click()
        details.get_by_label("Name").fill("wagon")
        page.keyboard.press("Enter")
        expect(page.locator("#review-problem")).to_contain_text("already has 'wagon'")

        page.reload()
        expect(step.locator(".relation.added")).to_contain_text("pulls")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("tab", selected=True)).to_contain_text("Proponent 1")
        expect(page.locator("#standing")).to_contain_text("running")
        page.reload()
        expect(step).to_contain_text(MARKUP)
        go_on.set()
        expect(page.locator(".answer")).to_contain_text("B. pull")
        expect(page.get_by_role("tab", name="Review by first")).to_be_visible()
        expect(step).to_contain_text("The paint is blue.")
        expect(page.locator(".pictures img").last).to_have_js_property("naturalWidth", 64)
        assert_inert(page)

        page.get_by_role("link", name="Ask and find").click()
        expect(page.locator("#debates")).to_contain_text(MARKUP)
        expect(page.get_by_label("Question", exact=True)).to_have_value("")
        assert_inert(page)
    assert all(
        word in model.prompts("moderator")[0] for word in ("pulls", "blue", "Mind the handle.")
    )
    assert len(model.seen) == 5


def test_a_reviewer_finds_a_waiting_debate_and_sets_the_answer(guarded, model):
    thread, _ = start(guarded.client("second"), review=["verdict"])
    for route in ("view", "decide", "stop", "resume", "delete"):
        assert guarded.post(f"/debates/{thread}/{route}", "first").status_code == 404
        assert guarded.post(f"/debates/{thread}/{route}").status_code == 401
    assert guarded.get(f"/debates/{thread}/export", "first").status_code == 404
    assert guarded.post(f"/debates/{thread}/delete", "third").status_code == 403
    with open_page() as page:
        sign_in(page, guarded.url, "third")
        page.get_by_label("Show").select_option("waiting")
        page.locator("#debates").get_by_role("link").click()
        page.get_by_label("Your own answer").select_option("A")
        page.get_by_role("button", name="Answer A").click()
        expect(page.locator(".answer")).to_have_text("Answer: A. push")
        page.get_by_role("button", name="Correct the answer").click()
        page.get_by_label("Your own answer").select_option("B")
        page.get_by_role("button", name="Correct it").click()
        expect(page.locator(".asked")).to_contain_text("Corrected by third. It was push.")
    result = guarded.client("second").threads.get(thread)["values"]["result"]
    assert [(each["reviewer"], each["answer"]) for each in result["reviews"]] == [
        ("third", "A"),
        ("third", "B"),
    ]


def test_a_bad_question_is_refused_in_the_form_and_a_sent_one_is_gone(guarded, model, tmp_path):
    (tmp_path / "scan.png").write_text("%PDF-1.7")
    model.plan(blueprint=[model.hang])
    with open_page() as page:
        sign_in(page, guarded.url, "first")
        ask, problem = page.get_by_role("button", name="Ask"), page.locator("#ask-problem")
        page.get_by_label("Question", exact=True).fill("What is it?")
        page.get_by_label("Drop or paste").set_input_files(tmp_path / "scan.png")
        expect(page.locator("#chosen li")).to_have_count(1)
        ask.click()
        expect(problem).to_contain_text("scan.png: the PDF is damaged")
        page.get_by_role("button", name="Remove scan.png").click()
        page.get_by_text("Give options").click()
        page.get_by_label("Options").fill("\n".join(map(str, range(27))))
        ask.click()
        expect(problem).to_contain_text("26")
        page.get_by_label("Options").fill("")
        ask.click()
        page.wait_for_url(re.compile("#.{36}"))
        wait_for(lambda: model.seen)
        page.go_back()
        expect(page.locator("#debates li").first).to_contain_text("What is it?Running")
        expect(page.get_by_label("Question", exact=True)).to_have_value("")


def test_a_hanging_debate_shows_its_retry_and_is_stopped_and_resumed(guarded, model):
    go_on = threading.Event()
    slowly = lambda seen: (go_on.wait(90), model.default)[1]  # noqa: E731
    model.plan(moderator=[error(500, "down"), model.hang, error(401, "no"), slowly])
    thread = guarded.post("/debates/ask", "first", question="Stuck?").json()["thread"]
    with open_page() as page:
        sign_in(page, guarded.url, "first", thread)
        expect(page.locator("#retry")).to_contain_text("attempt 2 of 5")
        expect(page.locator("#elapsed")).to_have_text(re.compile(r"0:(0[2-9]|[1-5]\d)"))
        wait_for(lambda: model.roles().count("moderator") == 2)
        page.get_by_role("button", name="Stop", exact=True).click()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".debate .problem")).to_contain_text("refused the key")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("#standing")).to_contain_text("running")
        assert not re.search("Failed|attempt", page.locator("#one").inner_text())
        go_on.set()
        expect(page.locator(".answer")).to_contain_text("a wagon")
    assert model.roles() == ["blueprint", "reader", "proponent", "opponent", *["moderator"] * 4]


@on_every_screen
def test_a_form_is_asked_and_its_debate_exported_and_deleted(guarded, model, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "default", filling())
    (tmp_path / "receipt.pdf").write_bytes(RECEIPT)
    with open_page() as page:
        sign_in(page, guarded.url, "second")
        page.get_by_label("Several fields").check()
        page.get_by_label("Drop or paste").set_input_files(tmp_path / "receipt.pdf")
        page.get_by_role("textbox", name="The form").fill(
            "total: {question: How much?, type: money}"
        )
        page.get_by_role("button", name="Ask").click()
        expect(page.locator("#ask-problem")).to_contain_text("Line 1")
        page.get_by_role("textbox", name="The form").fill(FORM)
        page.get_by_role("button", name="Ask").click()
        expect(page.locator(".field")).to_have_count(5)
        saved, address = {}, page.url
        for kind in ("a page", "JSON"):
            with page.expect_download() as download:
                page.get_by_role("button", name=f"Save as {kind}").click()
            saved[kind] = download.value.path().read_text()
        assert json.loads(saved["JSON"])["fields"]["total"]["value"] == 7
        assert "data:image/" in saved["a page"]
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete").click()
        page.get_by_label("Search").fill("receipt.pdf")
        expect(page.locator("#debates")).to_have_attribute("data-none", "No debate matches.")
        expect(page.locator("#debates li")).to_have_count(0)
        page.goto(address)
        expect(page.locator("#problem")).to_contain_text("There is no such debate")


def test_signing_out_leaves_nothing_and_a_bad_token_gets_plain_words(guarded, picture):
    with open_page() as page:
        sign_in(page, guarded.url, "first")
        question, box = page.get_by_label("Question", exact=True), page.get_by_label("Your token")
        question.fill("Private?")
        page.get_by_label("Drop or paste").set_input_files(picture)
        expect(page.locator("#chosen img")).to_have_count(1)
        other_tab = page.context.new_page()
        sign_in(other_tab, guarded.url, "second")
        expect(other_tab.locator("#home")).to_be_visible()
        expect(other_tab.get_by_label("Question", exact=True)).to_have_value("")

        page.get_by_role("button", name="Forget my token").click()
        expect(box).to_be_visible()
        expect(box).to_have_value("")
        for wrong in ("not-a-token", "n\u00f8t a token \u2603"):
            box.fill(wrong)
            box.press("Enter")
            expect(page.locator("#problem")).to_contain_text("does not know that token")
        box.fill(f" \u201c{token_of('first')}\u201d ")
        box.press("Enter")
        expect(question).to_be_visible()
        assert (question.input_value(), page.locator("#chosen img").count()) == ("", 0)
