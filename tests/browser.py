"""Chromium for tests, with a record of whatever a page should not do."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 844}

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)
_OFFLINE = ("file:", "data:", "blob:", "about:")


@contextmanager
def chromium():
    """A headless browser that resolves no name but localhost. Skips the test if there is none."""
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=list(_QUIET))
        try:
            yield browser
        finally:
            browser.close()


@dataclass
class Tab:
    page: object
    errors: list = field(default_factory=list)
    """Console errors, uncaught exceptions and dialogs."""
    blocked: list = field(default_factory=list)
    """Requests for anything but local files and the allowed origin. None of them is sent."""


@contextmanager
def tab(browser, viewport=DESKTOP, origin=None):
    """A fresh page. `origin` is a server that the test started, such as http://127.0.0.1:3000."""
    allowed = _OFFLINE + ((f"{origin.rstrip('/')}/",) if origin else ())
    context = browser.new_context(viewport=viewport)
    context.set_default_timeout(90_000)
    opened = Tab(context.new_page())

    def block(route):
        opened.blocked.append(route.request.url)
        route.abort()

    def on_console(message):
        if message.type == "error":
            opened.errors.append(message.text)

    def on_dialog(dialog):
        opened.errors.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    context.route(lambda url: not url.startswith(allowed), block)
    opened.page.on("console", on_console)
    opened.page.on("pageerror", lambda error: opened.errors.append(str(error)))
    opened.page.on("dialog", on_dialog)
    try:
        yield opened
    finally:
        context.close()
