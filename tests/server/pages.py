"""Steps that people take on the page."""

import pytest

from tests.server.running import token_of

expect = pytest.importorskip("playwright.sync_api").expect


def sign_in(page, url, user, place=""):
    page.goto(f"{url}/#{place}")
    page.get_by_label("Your token").fill(token_of(user))
    page.keyboard.press("Enter")
    expect(page.locator("#who")).to_contain_text(f"Signed in as {user}")


def give_name(page, name):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def ready_to_decide(page):
    expect(page.locator("#approve")).to_be_visible()
    expect(page.locator("#approve")).to_be_enabled()


def press_on_row(page, shown, key):
    """In the queue, once the row with this text takes keys."""
    expect(page.locator("#one")).to_contain_text(shown)
    expect(page.locator("#keys")).to_contain_text("go back")
    page.keyboard.press(key)
