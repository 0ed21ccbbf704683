"""In a browser: the queue gets shorter while somebody works on it."""

import pytest

from tests.browsing import open_page
from tests.fakes.provider import FakeProvider
from tests.precedents.bills import cash, reading_the_print, values, write_bills
from tests.server.pages import expect, give_name, ready_to_decide
from tests.server.running import Server
from tests.support import needs, wait_for

pytestmark = [needs("langgraph_api", "playwright"), pytest.mark.usefixtures("drawn_once")]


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
        page.goto("about:blank")
        bdog(*command)
        # The server may still be checking the row again, and does not list it while that runs.
        assert len(wait_for(lambda: server.get("/debates/waiting").json()["waiting"])) == 1
        page.goto(f"{server.url}/#review")
        expect(page.locator("#keys")).to_contain_text("take the precedent's value")
        page.keyboard.press("=")
        expect(page.locator("#field-0")).to_have_value(values(1)["total"])
        page.keyboard.press("Enter")
        expect(page.locator("#left")).to_contain_text("0 to review, 1 decided")
    assert "11 done" in bdog(*command).out
    assert (provider.count, other.count) == (calls, 0)
    assert values(1)["total"] in out.read_text()
