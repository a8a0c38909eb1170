"""The few things that the report's tests ask of a browser, in headless Chromium and Firefox.

Playwright drives only its own build of Firefox, so the system's is driven by Mozilla's Marionette.
"""

import base64
import json
import os
import shutil
from contextlib import contextmanager

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Chromium:
    """`trouble` gathers what a page must not do: log, raise, open a dialog or fetch."""

    def __init__(self, browser, **options):
        self.browser, self.trouble = browser, []
        self.page = browser.new_page(permissions=["clipboard-read", "clipboard-write"], **options)
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda what: self.trouble.append(what))
        self.page.on("request", lambda r: r.url.startswith(("file:", "data:")) or self.trouble.append(r.url))

    def open(self, url):
        self.page.goto(url)

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 800})

    def run(self, function, *arguments):
        return self.page.evaluate(f"all => ({function})(...all)", list(arguments))

    def point(self, x, y, click=False):
        (self.page.mouse.click if click else self.page.mouse.move)(x, y)

    def pdf(self):
        return self.page.pdf()


class Firefox:
    def __init__(self, marionette):
        self.marionette, self.trouble = marionette, []

    def open(self, url):
        self.marionette.navigate(url)
        self.run("() => addEventListener('error', ({ message }) => (window.trouble = message))")

    def resize(self, width):
        self.marionette.set_window_rect(width=width, height=900)

    def run(self, function, *arguments):
        script = f"return (async () => JSON.stringify([await ({function})(...arguments), window.trouble]))()"
        value, trouble = json.loads(self.marionette.execute_script(script, arguments, sandbox=None))
        self.trouble += [trouble] * bool(trouble)
        return value

    def point(self, x, y, click=False):
        mouse = self.marionette.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(round(x), round(y))
        (mouse.click() if click else mouse).perform()

    def pdf(self):
        return base64.b64decode(self.marionette._send_message("WebDriver:Print", {}, key="value"))


@contextmanager
def chromium(folder):
    sync_api = pytest.importorskip("playwright.sync_api")
    program = os.environ.get("PATTERNFOLD_BROWSER") or shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield Chromium(playwright.chromium.launch(executable_path=program, args=QUIET, downloads_path=folder))


@contextmanager
def firefox(folder):
    driver = pytest.importorskip("marionette_driver.marionette")
    program = shutil.which("firefox-esr")
    if not program:
        pytest.skip("firefox-esr is not installed")
    # Port 0 takes a free one, so that the test never talks to a Firefox that was already running.
    marionette = driver.Marionette(
        bin=program, port=0, headless=True, workspace=str(folder), gecko_log=str(folder / "gecko.log")
    )
    try:
        marionette.start_session()
        yield Firefox(marionette)
    finally:
        marionette.cleanup()
