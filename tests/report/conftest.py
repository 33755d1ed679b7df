from pathlib import Path

import pytest

from tests import chromium

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from tests.firefox import running

    program = chromium.installed("firefox", "firefox-esr")
    with running(program, tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


class Tabs:
    """A new tab costs more than most tests, so they are emptied and used again."""

    def __init__(self, browser, blank):
        self.browser, self.blank, self.free, self.used = browser, blank, [], []
        self.faults, self.requests = [], []
        blank.write_text("<script>localStorage.clear()</script>")

    def take(self):
        if not self.free:
            self.free.append(tab := chromium.new_tab(self.browser, self.faults, offline=True))
            tab.on("request", lambda sent: self.requests.append(sent.url))
        self.used.append(self.free.pop())
        return self.used[-1]

    def empty(self):
        while self.used:
            (tab := self.used.pop()).goto(self.blank.as_uri())
            self.free.append(tab)


@pytest.fixture(scope="package")
def tabs(tmp_path_factory):
    with chromium.running() as browser:
        yield Tabs(browser, tmp_path_factory.mktemp("tabs") / "blank.html")


@pytest.fixture
def show(tabs, tmp_path):
    """Opens a report or a result, offline and paused. Any message or request fails the test."""
    from cedtool.api import report

    allowed = ["blob:", "data:", tabs.blank.as_uri()]

    def opened(result, *, phone=False, playing=False, may_load=(), address="", **options):
        path = result
        if not (isinstance(result, Path) and result.suffix == ".html"):
            report(result, output=(path := tmp_path / f"report{len(tabs.used)}.html"), **options)
        allowed.extend(file.as_uri() for file in (path, *may_load))
        page = tabs.take()
        if page.viewport_size != (size := PHONE if phone else LAPTOP):
            page.set_viewport_size(size)
        motion = "no-preference" if playing else "reduce"
        page.emulate_media(color_scheme="light", reduced_motion=motion)
        page.goto(path.as_uri() + address)
        return page

    tabs.faults.clear()
    tabs.requests.clear()
    yield opened
    tabs.empty()
    assert not tabs.faults
    assert not [url for url in tabs.requests if not url.startswith(tuple(allowed))]
