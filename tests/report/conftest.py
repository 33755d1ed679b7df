import os
import shutil

import pytest

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}


def installed(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
    return program


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from tests.firefox import running

    with running(
        installed("firefox", "firefox-esr"), tmp_path_factory.mktemp("firefox")
    ) as browser:
        yield browser


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive its tests
def browser():
    program = installed("chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of a result, offline and paused. Any message or request fails the test."""
    from cedtool.api import report

    faults, pages = [], []

    def opened(result, *, phone=False, playing=False, may_load=(), address="", **options):
        path = tmp_path / f"report{len(pages)}.html"
        report(result, output=path, **options)
        page = browser.new_page(
            viewport=PHONE if phone else LAPTOP,
            reduced_motion="no-preference" if playing else "reduce",
            offline=True,
        )
        own = ("blob:", "data:", path.as_uri(), *(file.as_uri() for file in may_load))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        pages.append(page)
        page.goto(path.as_uri() + address)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults
