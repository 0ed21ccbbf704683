"""Headless Chromium, from the PATH or BDOG_TEST_CHROMIUM."""

import os
import shutil
from contextlib import contextmanager

import pytest

CHROMIUM = os.environ.get("BDOG_TEST_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
MARKUP = '<img src=x onerror="window.ran=1"></text></script><script>window.ran=1</script>'
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def open_page(**options):
    """Fails on any script error."""
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        page, errors = browser.new_page(**options), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
        assert errors == []
        browser.close()


def assert_inert(page):
    assert page.evaluate("window.ran") is None
    assert page.locator("img[src=x], main script").count() == 0
