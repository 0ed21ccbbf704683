"""Headless Chromium, from the PATH or BDOG_TEST_CHROMIUM."""

import os
import shutil
from contextlib import contextmanager

import pytest

CHROMIUM = os.environ.get("BDOG_TEST_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
MARKUP = '<img src=x onerror="window.ran=1"></text></script><script>window.ran=1</script>'
SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 750}}
PATIENCE = 60_000  # milliseconds
on_every_screen = pytest.mark.usefixtures("screen")
viewport = SCREENS["desktop"]  # which the fixture `screen` changes
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def open_page(**options):
    """Fails on any script error."""
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        context, errors = browser.new_context(**{"viewport": viewport} | options), []
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda event: errors.append(event.error.message))
        yield context.new_page()
        assert errors == []
        browser.close()


def assert_inert(page):
    assert page.evaluate("window.ran") is None
    assert page.locator("img[src=x], main script").count() == 0


def assert_accessible(page):
    """No serious fault by axe-core, in light and dark, and nothing wider than the screen."""
    from axe_playwright_python.sync_playwright import Axe

    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(e["id"], e["nodes"][0]["html"][:200]) for e in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
