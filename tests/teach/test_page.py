"""`teach` as a user runs it: the program, its own server on loopback, and a real browser."""

import json
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError
from tests import chromium


@pytest.fixture
def teach(tmp_path, samples):
    started = []

    def start(*options, inputs=("take1.csv", "take2.csv")):
        command = [
            "teach",
            *(samples / name for name in inputs),
            "-o",
            "review.csv",
            "--no-browser",
        ]
        started.append(
            subprocess.Popen(
                [sys.executable, "-m", "cedtool", *command, *options],
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                text=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            )
        )
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def tab():
    with chromium.running() as browser:
        yield chromium.new_tab(browser, faults := []), faults


@pytest.fixture
def page(tab):
    opened, faults = tab
    faults.clear()
    opened.emulate_media(reduced_motion="reduce")  # clips then start paused
    yield opened
    opened.goto("about:blank")
    assert not faults


def shown(page):
    panel = page.wait_for_selector("body[aria-busy=false] .panel")
    start, end = map(int, panel.get_attribute("data-frames").split())
    return [page.inner_text(".panel b"), start, end]


def saved(folder):
    return pd.read_csv(folder / "review.csv")[["recording", "start_frame", "end_frame", "label"]]


def request(address, action, body=None, **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc)
    method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
    connection.request(method, f"/{action}?{parts.query}", text, headers)
    with connection.getresponse() as response:
        reply = response.status, response.read()
    connection.close()
    return reply


def test_answers_survive_a_kill_and_end_in_a_model(teach, page, tmp_path, samples):
    truth, answers = pd.read_csv(samples / "labels.csv"), []

    def answer(count):
        for _ in range(count):
            name, start, end = clip = shown(page)
            own, middle = truth[truth["recording"] == name], (start + end) / 2
            own = own[(own["start_frame"] < middle) & (middle < own["end_frame"])]
            label = own["label"].iloc[0] if len(own) else "other"
            if label in keys:
                page.keyboard.press(str(keys.index(label)))
            else:
                keys.append(label)
                page.keyboard.type(f"n{label}\n")
            answers.append([*clip, label])
            assert shown(page) != clip
            assert saved(tmp_path).to_numpy().tolist() == answers

    keys, (first, address) = ["other", "walk"], teach("--label", "walk")
    page.goto(address)
    answer(8)
    skipped = shown(page)
    page.keyboard.press("s")
    assert shown(page) != skipped
    for clip in (skipped, answers.pop()[:3]):
        page.keyboard.press("u")
        assert shown(page) == clip
    page.goto("about:blank")
    first.kill()

    second, address = teach("--save-model", "model.json")
    page.goto(address)
    shown(page)
    keys = [text.split()[-1] for text in page.locator("#choices button").all_inner_texts()]
    keys.insert(0, keys.pop())
    answer(24)
    assert len({tuple(row[:3]) for row in answers}) == 31
    page.wait_for_selector("#accuracy b")
    assert "walk" in page.inner_text("#legend")
    page.click("#finish")
    assert second.wait(60) == 0
    found = api.discover_ed(samples / "take3.csv", model=tmp_path / "model.json")
    assert api.evaluate_events(found, truth)["f1"] > 0.6


def test_a_video_plays_and_any_moment_can_be_answered(teach, page, tmp_path):
    page.emulate_media(reduced_motion="no-preference")
    page.goto(teach(inputs=["exercise.mp4"])[1])
    shown(page)
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0.2")
    canvas = page.locator("#lanes canvas")
    canvas.click(position={"x": canvas.bounding_box()["width"] - 8, "y": 12})
    _, start, end = shown(page)
    page.keyboard.press("w")
    page.wait_for_selector(f".panel:not([data-frames='{start} {end}'])")
    with chromium.held_back(page):
        page.keyboard.type("n=<b>x\nnearly\n")
        assert page.is_disabled("#finish")
    assert page.input_value("#name") == "early"  # it has answered no clip unseen, and is not lost
    page.wait_for_selector("#choices :text('=<b>x')")
    assert start > 900
    assert saved(tmp_path).to_numpy().tolist() == [["exercise", start, end, "'=<b>x"]]


def test_only_the_page_itself_is_served_and_other_edits_are_kept(teach, tmp_path):
    process, address = teach()
    assert urlsplit(address).hostname == "127.0.0.1"
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    status, state = request(address, "state", {}, **tunnel)
    answer = {"span": json.loads(state)["clip"]["span"], "label": "walk"}
    refused = [
        request(address[:-1], "")[0],
        request(address.split("?")[0], "answer", answer)[0],
        request(address, "answer", answer, Host="example.org")[0],
        request(address, "answer", answer, Origin="http://example.org")[0],
        request(address, "review.csv")[0],
        request(address, "answer", {"span": "x"})[0],
    ]
    assert (status, refused) == (200, [403, 403, 403, 403, 404, 400])
    assert saved(tmp_path).empty
    assert b"fault" not in request(address, "answer", answer)[1]
    assert b"no longer" in request(address, "answer", answer)[1]

    edited = (tmp_path / "review.csv").read_text().replace("walk", "run")
    (tmp_path / "review.csv").write_text(edited)
    assert b"another program" in request(address, "undo", {})[1]
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    assert (tmp_path / "review.csv").read_text() == edited


def test_another_table_is_never_overwritten(samples, tmp_path):
    (path := tmp_path / "labels.csv").write_bytes(before := (samples / "labels.csv").read_bytes())
    with pytest.raises(InputError, match="left as it is"):
        api.teach(samples / "take1.csv", output=path)
    assert path.read_bytes() == before
