"""In a browser: the queue gets shorter while somebody works on it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.browsing import on_every_screen, open_page
from tests.fakes.provider import FakeProvider
from tests.precedents.bills import cash, reading_the_print, values, write_bills
from tests.server.pages import expect, give_name, press_on_row, ready_to_decide
from tests.server.running import Server
from tests.support import needs

pytestmark = [needs("langgraph_api", "playwright"), pytest.mark.usefixtures("drawn_once")]


@on_every_screen
def test_rows_leave_the_queue_and_a_precedents_value_takes_one_key(provider, bdog, tmp_path):
    def reply(seen):
        return (
            {"answer": values(1, total=cash(1))}
            if "C-901" in seen.text
            else reading_the_print(seen)
        )

    folder, form = write_bills(tmp_path / "bills", [1, 2, 7, 11, 16, 17, 22, 26, 31, 32, 37])
    provider.default, out = reply, tmp_path / "bills.csv"
    # The server would not run this model or this timeout itself, and must still take decisions.
    how = ["--method", "direct", "--set", "tools=read"]
    how += ["--set", "timeout=999", "--model", "openai:own"]
    command = ["batch", folder, "--form", form, "--out", out, "--review", "unsure", *how]
    assert "11 waiting" in bdog(*command).out
    bdog("audit", out, "--promise", 0.5)
    calls, decided = provider.count, 0
    with (
        FakeProvider() as other,
        Server(tmp_path, other.environment()) as server,
        open_page() as page,
    ):
        page.goto(f"{server.url}/#review")
        give_name(page, "Ann")
        while decided < 6:
            ready_to_decide(page)
            expect(page.locator("#keys")).to_contain_text("approve")
            is_the_slip = page.locator("#origin").inner_text().startswith("1.pdf")
            page.keyboard.press(" " if is_the_slip else "Enter")
            decided += not is_the_slip
            expect(page.locator("#left")).to_contain_text(
                "1 skipped" if is_the_slip else f"{decided} decided"
            )
        expect(page.locator("#figures")).to_contain_text("left the queue")
        expect(page.locator("#figures")).to_contain_text("down from 100%")
        expect(page.locator("#figures")).to_contain_text(
            "Not shown yet: that each field is at least 50%"
        )
        page.get_by_role("link", name="Batches").click()
        page.get_by_role("link", name="bills").click()
        cleared = page.locator("#group-cleared")
        count = int(cleared.locator("b").inner_text())
        cleared.click()
        expect(page.locator(".rows tbody tr")).to_have_count(count)
        expect(page.locator("#group-decided b")).to_have_text("6")
        page.goto("about:blank")
        bdog(*command)
        assert len(server.get("/debates/waiting").json()["waiting"]) == 1
        page.goto(f"{server.url}/#review")
        expect(page.locator("#keys")).to_contain_text("take the precedent's value")
        page.keyboard.press("/")
        page.keyboard.press("=")
        expect(page.locator("#field-0")).to_have_value(values(1)["total"])
        page.keyboard.press("Enter")
        expect(page.locator("#left")).to_contain_text("0 to review, 1 decided")
    assert "11 done" in bdog(*command).out
    assert (provider.count, other.count) == (calls, 0)
    assert values(1)["total"] in out.read_text()


@on_every_screen
def test_nothing_moves_under_a_reviewer_while_the_batch_runs_again(provider, bdog, tmp_path):
    folder, form = write_bills(tmp_path / "bills", [1, 2, 7])
    provider.default = reading_the_print
    command = ["batch", folder, "--form", form, "--out", tmp_path / "bills.csv"]
    command += ["--review", "unsure", "--method", "direct", "--set", "tools=read"]
    assert "3 waiting" in bdog(*command).out
    with Server(tmp_path, provider.environment()) as server, open_page() as page:
        page.goto(f"{server.url}/#review")
        give_name(page, "Ann")
        press_on_row(page, "Unsupported", "/")
        page.keyboard.type("12.")
        box, counts = page.locator("#field-0").element_handle(), set()
        with ThreadPoolExecutor() as pool:
            # Another threshold has every waiting row rechecked.
            runs = pool.submit(lambda: [bdog(*command, "--threshold", t) for t in (0.9, 0.99)])
            while not runs.done():
                counts.add(len(server.get("/debates/waiting").json()["waiting"]))
        assert [each.code for each in runs.result()] == [0, 0]
        page.wait_for_timeout(2500)  # the page asks once a second
        page.keyboard.type("34")
        assert (counts, box.evaluate("box => box.isConnected && box.value")) == ({3}, "12.34")
