"""The installed Chromium, driven by Playwright.

With CEDTOOL_TEST_DELAY_MS set, every asynchronous step of a page takes that much longer, which
fails a test that reads the page without waiting for it.
"""

import os
import shutil
from contextlib import contextmanager

import pytest

# A page's own steps wait for `window.delay()`. Playwright's keep their pace.
DELAYS = """{
  window.delay = () => new Promise((done) => setTimeout(done, %s));
  const steps = [[window, "fetch"], [window, "createImageBitmap"], [Blob.prototype, "text"],
    [Response.prototype, "arrayBuffer"], [HTMLImageElement.prototype, "decode"]];
  for (const [owner, name] of steps) {
    const step = owner[name];
    owner[name] = function (...given) { return delay().then(() => step.apply(this, given)); };
  }
  const frame = requestAnimationFrame;
  window.requestAnimationFrame = (draw) => delay().then(() => frame(draw));
}"""


def installed(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
    return program


@contextmanager
def running():
    """Meanwhile Playwright's event loop runs in this thread, so no other can."""
    program = installed("chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-software-rasterizer"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


def new_tab(browser, faults, **options):
    """With storage of its own. What its pages log or throw is added to `faults`."""
    tab = browser.new_page(**options)
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    if delay_ms := os.environ.get("CEDTOOL_TEST_DELAY_MS"):
        tab.add_init_script(DELAYS % int(delay_ms))
    return tab


@contextmanager
def held_back(page):
    """No asynchronous step of the page ends before this block does."""
    if not page.evaluate("'delay' in window"):
        page.evaluate(f"() => {DELAYS % 0}")
    page.evaluate("""() => {
      const [usual, held] = [delay, Promise.withResolvers()];
      window.delay = () => held.promise;
      window.release = () => held.resolve(void (window.delay = usual));
    }""")
    yield
    page.evaluate("release()")
