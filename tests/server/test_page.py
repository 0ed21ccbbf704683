"""The page of `bdog serve`, in a real browser."""

import base64
import threading

import pytest

from tests.browsing import MARKUP, assert_inert, open_page
from tests.fakes.provider import GRAPH, error, sets
from tests.server.running import start, token_of
from tests.support import needs

pytestmark = needs("langgraph_api", "playwright")
expect = pytest.importorskip("playwright.sync_api").expect
SEND_FILE = """([kind, data]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], `${kind}.png`));
  dispatchEvent(kind === "drop" ? new DragEvent(kind, { dataTransfer: files })
                                : new ClipboardEvent(kind, { clipboardData: files }));
}"""


def sign_in(page, server, user):
    page.goto(server.url)
    page.get_by_label("Your token").fill(token_of(user))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Ask about an image")).to_be_visible()


def test_ask_watch_correct_the_blueprint_and_read_the_answer(guarded, model, picture):
    go_on = threading.Event()
    model.plan(
        blueprint=[GRAPH | {"objects": ["girl", "wagon", MARKUP]}],
        proponent=[sets("girl", "age", "9", MARKUP)],
        opponent=[lambda seen: (go_on.wait(90), model.default)[1]],
    )
    with open_page() as page:
        sign_in(page, guarded, "first")
        page.get_by_label("Question").fill(MARKUP)
        page.get_by_label("Options, one a line").fill("push\n\npull\n")
        page.get_by_label("at the blueprint").check()
        for kind in ("drop", "paste"):
            page.evaluate(SEND_FILE, [kind, base64.b64encode(picture.read_bytes()).decode()])
            expect(page.get_by_role("img", name=f"{kind}.png")).to_be_visible()
        page.reload()
        expect(page.locator("#chosen img")).to_have_count(2)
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
        page.get_by_role("button", name="Approve").press("Enter")
        expect(page.get_by_role("tab", selected=True)).to_contain_text("Proponent 1")
        expect(page.get_by_role("status")).to_contain_text("running")
        page.reload()
        expect(step).to_contain_text(MARKUP)
        go_on.set()
        expect(page.locator(".answer")).to_contain_text("B. pull")
        expect(page.get_by_role("tab", name="Review by first")).to_be_visible()
        expect(step).to_contain_text("The paint is blue.")
        expect(page.locator(".pictures img").last).to_have_js_property("naturalWidth", 64)
        assert_inert(page)

        page.get_by_role("link", name="all debates").click()
        expect(page.locator("#past")).to_contain_text(MARKUP)
        expect(page.get_by_label("Question")).to_have_value("")
        assert_inert(page)
    assert all(
        word in model.prompts("moderator")[0] for word in ("pulls", "blue", "Mind the handle.")
    )
    assert len(model.seen) == 4


def test_a_reviewer_finds_a_waiting_debate_and_sets_the_answer(guarded, model):
    thread, _ = start(guarded.client("second"), review=["verdict"])
    assert guarded.post(f"/debates/{thread}/view", "first").json() == {}
    assert guarded.post(f"/debates/{thread}/view").status_code == 401
    with open_page() as page:
        sign_in(page, guarded, "third")
        page.locator("#waiting").get_by_role("link").click()
        page.get_by_label("give the answer yourself").select_option("A")
        page.get_by_role("button", name="Set the answer").click()
        expect(page.locator(".answer")).to_contain_text("A. push")
    assert (
        guarded.client("second").threads.get(thread)["values"]["reviews"][0]["reviewer"] == "third"
    )


def test_a_refused_question_is_kept_and_a_failed_debate_resumes(guarded, model, tmp_path):
    (tmp_path / "scan.png").write_text("%PDF-1.7")
    model.plan(moderator=[error(401, "no")])
    with open_page() as page:
        sign_in(page, guarded, "first")
        page.get_by_label("Question").fill("What is it?")
        page.get_by_label("Drop or paste").set_input_files(tmp_path / "scan.png")
        expect(page.locator("#chosen img")).to_have_count(1)
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(page.get_by_role("status")).to_contain_text("the PDF is damaged")
        page.go_back()
        page.get_by_role("button", name="Remove scan.png").click()
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(page.locator(".debate .problem")).to_contain_text("refused the key")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".answer")).to_contain_text("a wagon")
