"""What a person types on the page is never lost or ignored, and what the page says is true."""

import re
import threading

import pytest
from PIL import Image

from tests.browsing import assert_accessible, on_every_screen, open_page
from tests.documents import pdf_of, text
from tests.fakes.provider import NO_EDITS, agreeable, error
from tests.forms import invoices
from tests.forms.filling import ANSWERS, FORM, filling
from tests.forms.test_filling import RECEIPT
from tests.forms.test_tables import VALUES
from tests.server.pages import give_name, press_on_row, ready_to_decide, sign_in
from tests.server.running import APPROVE, Server, start
from tests.support import bdog_process, data_url, needs, noise_png, wait_for, write_pictures

pytestmark = needs("langgraph_api", "playwright")
expect = pytest.importorskip("playwright.sync_api").expect
WAITS = {"review": ["verdict"], "method": "direct"}


@pytest.fixture(scope="module")
def unguarded(shared_provider, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("unguarded"), shared_provider.environment()) as server:
        yield server


@pytest.fixture
def local(unguarded, model):
    for each in unguarded.get("/debates/waiting").json()["waiting"]:
        unguarded.client().threads.delete(each["thread"])
    yield unguarded
    model.default = agreeable


def result_of(server, thread, user=None):
    def ended():
        result = server.client(user).threads.get_state(thread)["values"]["result"]
        return result and result["status"] == "done" and result

    wait_for(ended)
    return ended()


def open_queue(page, server):
    page.goto(f"{server.url}/#review")
    give_name(page, "checker")


def test_tab_goes_to_the_next_box(local, model):
    model.default = filling(ANSWERS | {"seller": "Moonlight", "total": "99"})
    thread, _ = start(local.client(), {"form": FORM, "image": data_url(RECEIPT)}, review=["unsure"])
    with open_page() as page:
        open_queue(page, local)
        press_on_row(page, "Moonlight", "/")
        page.keyboard.type("Harbour Books")
        page.keyboard.press("Tab")
        page.keyboard.type("RM 7.00\n")
        fields = result_of(local, thread)["fields"]
    assert (fields["seller"]["value"], fields["total"]["value"]) == ("Harbour Books", 7)


@on_every_screen
def test_typing_goes_on_in_the_box_last_used_after_a_look_at_the_picture(local, model):
    model.default = filling(ANSWERS | {"seller": "Moonlight", "total": "99"})
    thread, _ = start(local.client(), {"form": FORM, "image": data_url(RECEIPT)}, review=["unsure"])
    with open_page() as page:
        open_queue(page, local)
        press_on_row(page, "Moonlight", "/")
        page.keyboard.type("Harbour")
        page.get_by_label("Zoom in").click()
        page.keyboard.type(" Books")
        page.keyboard.press("Tab")
        page.keyboard.press("Escape")
        page.keyboard.type("7.")
        page.keyboard.press("Tab")  # past the last box
        page.keyboard.type("50\n")
        fields = result_of(local, thread)["fields"]
    assert (fields["seller"]["value"], fields["total"]["value"]) == ("Harbour Books", 7.5)


def test_an_answer_typed_without_a_slash_is_the_answer(local):
    thread, _ = start(local.client(), {"question": "What is it?"}, **WAITS)
    with open_page() as page:
        open_queue(page, local)
        press_on_row(page, "Proposed answer", "r")
        page.keyboard.type("ed cart\n")
        assert result_of(local, thread)["answer"] == "red cart"


def test_words_typed_where_a_letter_is_wanted_decide_nothing(local):
    thread, _ = start(local.client(), **WAITS)
    with open_page() as page:
        open_queue(page, local)
        press_on_row(page, "Proposed answer", "p")
        page.keyboard.type("ush b")
        expect(page.locator("#review-problem")).to_contain_text("“push b” is not an option")
        page.keyboard.type("\na")
        assert result_of(local, thread)["answer"] == "A"


def test_a_tab_decides_under_the_name_that_it_shows(local):
    thread, _ = start(local.client(), {"question": "What is it?"}, **WAITS)
    with open_page() as page:
        open_queue(page, local)
        press_on_row(page, "Proposed answer", "x")
        other = page.context.new_page()
        other.goto(f"{local.url}/#{thread}")
        expect(other.get_by_label("Your own answer")).to_have_value("x")
        other.get_by_role("button", name="Change", exact=True).click()
        give_name(other, "second checker")
        expect(other.get_by_label("Your own answer")).to_have_value("")
        page.keyboard.press("Enter")
        assert result_of(local, thread)["reviews"][0]["reviewer"] == "checker"


def test_a_reviewer_who_was_overtaken_can_still_apply_their_correction(guarded, model):
    thread, _ = start(guarded.client("first"), {"question": "What is it?"}, **WAITS)
    with open_page() as page:
        sign_in(page, guarded.url, "third", thread)
        ready_to_decide(page)
        page.get_by_label("Your own answer").fill("a cart")
        guarded.client("first").runs.wait(thread, "bdog", command=APPROVE)
        page.get_by_role("button", name="Show it as it is now").click()
        page.get_by_role("button", name="Use them here").click()
        page.get_by_role("button", name="Correct it").click()
        expect(page.locator(".answer")).to_contain_text("a cart")
    assert guarded.post(f"/debates/{thread}/view", "fourth").status_code == 404
    guess = {"x-shown-request": "0" * 12}
    assert guarded.get(f"/debates/{thread}/export", "fourth", **guess).status_code == 404


def test_an_empty_queue_says_what_is_still_to_come(local, guarded, model, tmp_path):
    model.plan(answerer=[agreeable, error(400, "Not this one.")])
    command = ["batch", write_pictures(tmp_path / "photos", 2), "--question", "Which of these?"]
    command += ["--out", tmp_path / "half.csv", "--method", "direct", "--review", "verdict"]
    bdog_process(*command, env=local.environment)
    with open_page() as page:
        open_queue(page, local)
        page.get_by_label("Batch", exact=True).select_option(label="half (1)")
        expect(page.locator("#sheet")).to_be_visible()
        press_on_row(page, "Proposed answer", "Enter")
        expect(page.locator("#queue-end")).to_contain_text("1 of this batch has no answer yet")
        sign_in(page, guarded.url, "second", "review")
        expect(page.locator("#queue-end")).to_contain_text("Without the reviewer's role")


def test_a_failure_after_a_decision_is_said_and_a_stop_after_that_is_no_failure(local, model):
    thread, _ = start(local.client(), review=["blueprint"])
    model.plan(proponent=[error(400, "Out of order."), model.hang])
    with open_page() as page:
        open_queue(page, local)
        press_on_row(page, "of the blueprint", "Enter")
        expect(page.locator("#problem")).to_contain_text(re.compile("was kept, but.*Out of order"))
        expect(page.locator("#left")).to_contain_text("0 decided")
        page.locator("#problem a").click()
        page.get_by_role("button", name="Resume").click()
        wait_for(lambda: len(model.seen) == 3)
        failed = local.get("/debates/list?show=failed").json()["debates"]
        assert thread not in [each["thread"] for each in failed]
        page.get_by_role("button", name="Stop", exact=True).click()
        expect(page.locator("#standing")).to_have_text("The debate stopped before its end.")
        expect(page.locator("#debate")).not_to_contain_text("Out of order")


@on_every_screen
def test_it_opens_at_the_mark_with_its_label_and_is_found_by_its_text(local, model):
    pages = pdf_of(text("Covering letter zeppelin"), text("Amount due") + text("41.70", left=400))
    model.default = lambda seen: NO_EDITS | agreeable(seen) | {"answer": "41.70"}
    given = {"question": "How much?", "image": data_url(pages), "file_names": ["bill.pdf"]}
    thread, output = start(local.client(), given)
    with open_page() as page:
        page.goto(f"{local.url}/#?search=%22Zéppelin%22+{thread}")
        expect(page.locator("#debates img")).to_have_css("object-fit", "contain")
        page.get_by_role("link", name="How much?").click()
        first, second = page.locator(".picture").first, page.locator(".picture").last
        expect(second).to_be_in_viewport(ratio=0.9)
        expect(page.locator(".close-up")).to_have_attribute(
            "data-label", re.compile(r"\[0\.(09|1)")
        )
        left = output["result"]["grounds"][0]["regions"][0]["box"][0]
        assert float(page.locator(".places rect").get_attribute("x")[:-1]) < 100 * left - 0.4
        page.get_by_label("Previous page").press("Enter")
        expect(page.get_by_label("Previous page")).to_be_focused()
        expect(page.get_by_text("Page 1 of 2")).to_be_visible()
        expect(first).to_be_in_viewport(ratio=0.9)
    about = f"bill.pdf · asked {output['result']['created'][:10]}"
    assert re.search(f"{about}.* debate {thread}", local.get(f"/debates/{thread}/export").text)


@on_every_screen
def test_a_zoom_outlives_the_next_step_and_a_deletion_keeps_the_lists_place(local, model):
    go_on = threading.Event()
    model.plan(opponent=[lambda seen: (go_on.wait(90), agreeable)[1]])
    client, given = local.client(), {"question": "Zoomed?", "image": data_url(noise_png(300))}
    given["context"] = "So long that it begins folded. " * 9
    thread = client.threads.create()["thread_id"]
    client.runs.create(thread, "bdog", input=given, context={"tools": []})
    with open_page() as page:
        page.goto(f"{local.url}/#?search=zoomed")
        page.get_by_role("link", name="Zoomed?").click()
        expect(page.get_by_role("tab", name="Proponent 1")).to_be_visible()
        expect(page.locator("#standing")).to_contain_text("Round 1: the opponent is speaking.")
        page.get_by_label("Zoom in").click()
        page.get_by_text("Context", exact=True).click()
        go_on.set()
        expect(page.locator(".answer")).to_be_visible()
        expect(page.locator(".context p")).to_be_visible()
        expect(page.locator(".frame")).to_have_class("frame zoomed")
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete").click()
        expect(page).to_have_url(f"{local.url}/#?search=zoomed")


COUNT_WRITTEN = """() => {
  const put = IDBObjectStore.prototype.put;
  window.written = 0;
  IDBObjectStore.prototype.put = function (value, key) {
    window.written += JSON.stringify(value).length;
    return put.call(this, value, key);
  };
}"""


def test_each_tab_keeps_its_question_and_one_sent_twice_is_paid_once(local, model, tmp_path):
    Image.effect_noise((400, 400), 60).save(photo := tmp_path / "photo.png")
    with open_page() as page:
        other = page.context.new_page()
        for tab in (page, other):
            tab.goto(local.url)
            expect(tab.locator("#home")).to_be_visible()
        other.get_by_label("Drop or paste").set_input_files(photo)
        expect(other.locator("#chosen img")).to_have_count(1)
        other.evaluate(COUNT_WRITTEN)
        other.get_by_label("Question", exact=True).press_sequentially("Mine?")
        page.get_by_label("Question", exact=True).fill("Sent twice?")
        page.route("**/debates/ask", lambda route: (route.fetch(), route.abort()), times=1)
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(page.locator("#ask-problem")).to_contain_text("cannot be reached")
        page.reload()
        expect(page.get_by_label("Question", exact=True)).to_have_value("Sent twice?")
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(page.locator(".answer")).to_be_visible()
        assert 0 < other.evaluate("window.written") < photo.stat().st_size
        other.reload()
        expect(other.get_by_label("Question", exact=True)).to_have_value("Mine?")
        expect(other.locator("#chosen img")).to_have_count(1)
    assert len(model.seen) == 5


@on_every_screen
def test_a_table_is_mended_by_keyboard_and_its_rules_are_seen_to_hold(local, model, tmp_path):
    lines = [invoices.TEA, invoices.TEA, invoices.BUN, invoices.BUN, (*invoices.OIL[:3], "9.80")]
    model.default = invoices.reading(lines)
    asked = {"form": invoices.FORM, "image": data_url(invoices.INVOICE)}
    thread, _ = start(local.client(), asked, review=["unsure"], method="adaptive", debate_below=0)
    with open_page() as page:
        open_queue(page, local)
        press_on_row(page, "What was bought?", "/")
        expect(page.locator("#rules")).to_contain_text(
            "Row 5: The rule amount == quantity * price fails"
        )
        page.get_by_label("lines[2].item").press("Alt+Backspace")
        page.get_by_label("lines[4].amount").press("ArrowDown")
        page.keyboard.type("9.90")
        page.keyboard.press("ArrowUp")
        page.keyboard.press("Alt+Enter")
        page.keyboard.type(invoices.JAM[0])
        for cell in invoices.JAM[1:]:
            page.keyboard.press("Tab")
            page.keyboard.type(cell)
        expect(page.locator("#rules .confirmed")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.reload()
        ready_to_decide(page)
        page.get_by_label("lines[4.01].price").press("Enter")
        assert result_of(local, thread)["fields"]["lines"]["value"] == VALUES


@on_every_screen
def test_long_names_in_a_grid_are_legible_and_the_focused_cell_is_in_sight(local, model):
    name = "Stainless steel hexagon head screw, fully threaded, M8 by {} mm"
    lines = [(name.format(n), *invoices.OIL[1:3], "9.80") for n in range(20, 45)]
    model.default = invoices.reading(lines)
    asked = {"form": invoices.FORM, "image": data_url(invoices.INVOICE)}
    start(local.client(), asked, review=["unsure"], method="adaptive", debate_below=0)
    with open_page() as page:
        open_queue(page, local)
        press_on_row(page, "What was bought?", "/")
        for _ in range(20):
            page.keyboard.press("ArrowDown")
            assert page.evaluate(IS_FOCUS_IN_SIGHT)
        assert page.get_by_label("lines[9].item").evaluate(
            "box => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight + 1"
        )


IS_FOCUS_IN_SIGHT = """() => {
  const { x, y, width, height } = document.activeElement.getBoundingClientRect();
  return document.elementFromPoint(x + width / 2, y + height / 2) === document.activeElement;
}"""


@on_every_screen
def test_a_doubtful_field_and_its_box_are_on_the_first_screen(local, model):
    model.default = filling(ANSWERS | {"total": "99"})
    given = {"form": FORM.replace("to pay", "in all"), "image": data_url(RECEIPT), "batch": "bills"}
    start(local.client(), given, review=["unsure"])
    with open_page() as page:
        open_queue(page, local)
        ready_to_decide(page)
        expect(page.get_by_label("total", exact=True)).to_be_in_viewport(ratio=1)
        assert_accessible(page)
