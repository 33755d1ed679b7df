"""Clicks, keys, reloads and loads at random, against a plain model of the decisions."""

import random
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from dataclasses import astuple, dataclass, replace

import pytest
from playwright.sync_api import expect

from tests.report.reviewer import load, rows_in
from tests.shown import counting_table, result_of

FRAMES, STEPS = 60, 120
VERDICTS = {"a": "accepted", "r": "rejected", "c": "unreviewed"}
NAMES = ["walk", "rest", "kind 1", "kind 2"]
# What is on show, and what Save would write. It leaves the focus where it is.
LOOK = """async () => {
  const [address, click] = [URL.createObjectURL, HTMLAnchorElement.prototype.click];
  let file;
  URL.createObjectURL = (blob) => void (file = blob);
  HTMLAnchorElement.prototype.click = () => {};
  document.getElementById("save").onclick();
  [URL.createObjectURL, HTMLAnchorElement.prototype.click] = [address, click];
  const panel = document.querySelector("#player .panel");
  return [panel.querySelector("bdi").textContent, panel.dataset.frames, await file.text()];
}"""
# The page does this after a pause. Whether that was over would decide the steps that follow.
REMEMBER = """() => history.replaceState(null, "",
  `#match=${document.querySelector("tr[aria-selected=true]").dataset.match}`)"""


@dataclass
class Row:
    recording: str
    start: int
    end: int
    label: str
    verdict: str = "unreviewed"
    is_single: bool = False


class Reader:
    """Each `do_` method acts on the page, and writes into `rows` what that should decide."""

    def __init__(self, page, rows, is_ethogram, foreign, seed):
        self.page, self.rows, self.is_ethogram, self.foreign = page, rows, is_ethogram, foreign
        self.random, self.done, self.undone = random.Random(seed), [], []
        self.past, self.files = None, []
        self.look()

    def look(self):
        name, frames, self.text = self.page.evaluate(LOOK)
        assert sorted(rows_in(self.text)) == sorted(astuple(row)[:5] for row in self.rows)
        self.chosen = self.row_at(name, frames)
        used = Counter((row.recording, at) for row in self.rows for at in range(row.start, row.end))
        assert max(used.values()) == 1

    def row_at(self, name, frames):
        (row,) = (r for r in self.rows if (r.recording, f"{r.start} {r.end}") == (name, frames))
        return row

    def step(self):
        action = self.random.choice([name for name in dir(self) if name.startswith("do_")])
        before, is_edit = deepcopy(self.rows), action not in ("do_undo", "do_reload")
        getattr(self, action)()
        if is_edit and sorted(map(astuple, before)) != sorted(map(astuple, self.rows)):
            self.done, self.undone = [*self.done, before], []
        self.look()

    def use(self, key, button):
        if self.random.random() < 0.5:
            self.page.keyboard.press(key)
        else:
            self.page.get_by_role("button", name=button, exact=True).click()

    def answer(self, text):
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")

    def kind(self):
        return [row for row in self.rows if row.label == self.chosen.label]

    def expect_next(self, level):
        """Where nothing comes next, the following key must not change what was just decided."""
        before = self.chosen
        self.look()
        is_last = self.chosen is before if level == "row" else self.chosen.label == before.label
        self.past = level if is_last else None

    def do_judge(self):
        key = self.random.choice("aarrc")
        if key == "c" or self.chosen.verdict == VERDICTS[key]:  # its button would clear it
            self.page.keyboard.press(key)
        else:
            self.use(key, {"a": "Accept", "r": "Reject"}[key])
        if not self.past:
            self.chosen.verdict, self.chosen.is_single = VERDICTS[key], key != "c"
            if key != "c":
                self.expect_next("row")

    do_judge_again = do_judge

    def do_judge_kind(self):
        key = self.random.choice("aarrc")
        if key == "c":
            self.page.keyboard.press("Shift+C")
        else:
            self.use(f"Shift+{key.upper()}", {"a": "Accept all", "r": "Reject all"}[key])
        if self.past == "kind":
            return
        rows = [row for row in self.kind() if key == "c" or not row.is_single]
        is_blocked = all(row.verdict == VERDICTS[key] for row in rows) and any(
            row.verdict != VERDICTS[key] for row in self.kind()
        )
        assert is_blocked == ("Shift+C clears" in self.page.inner_text("#said"))
        for row in rows:
            row.verdict, row.is_single = VERDICTS[key], False
        if key != "c" and not is_blocked:
            self.expect_next("kind")

    def do_name(self):
        self.use("n", "Name")
        if not self.past:
            row = self.chosen
            row.label, row.verdict, row.is_single = self.random.choice(NAMES), "accepted", True
            self.answer(row.label)
            self.expect_next("row")

    def do_rename(self):
        self.use("Shift+N", "Rename")
        if self.random.random() < 0.2:
            self.page.keyboard.type("rAc")
            return self.page.keyboard.press("Escape")
        self.answer(label := self.random.choice(NAMES))
        return self.relabel(label)

    def do_merge(self):
        if len({row.label for row in self.rows}) > 2:
            self.use("m", "Merge")
            label = self.page.input_value("dialog select")
            self.page.keyboard.press("Enter")
            self.relabel(label)

    def relabel(self, label):
        self.past = self.past if label == self.chosen.label else None
        for row in self.kind():
            row.label = label

    def do_nudge(self):
        key, row = self.random.choice("qwop"), self.chosen
        edge, facing = ("start", "end") if key in "qw" else ("end", "start")
        old, step = getattr(row, edge), -1 if key in "qo" else 1
        moved = [(row, edge)]
        if self.is_ethogram or key in "qp":
            moved += [(one, facing) for one in self.beside(row) if getattr(one, facing) == old]
        self.page.keyboard.press(key)
        others = [one.start if own == "end" else one.end for one, own in moved]
        if old + step not in (-1, FRAMES + 1, *others):
            for one, own in moved:
                setattr(one, own, old + step)

    do_nudge_again = do_nudge

    def beside(self, row):
        return [one for one in self.rows if one.recording == row.recording and one is not row]

    def do_split(self):
        row, step = self.chosen, self.random.randrange(4)
        self.page.locator("#player").evaluate("one => one.scrollIntoView({ block: 'center' })")
        self.page.locator("#player [type=range]").fill("0")
        for _ in range(step):
            self.page.keyboard.press("ArrowRight")
        frame = min(row.start + step, row.end - 1)
        expect(self.page.locator("#player .frame")).to_have_text(f"frame {frame}")
        self.use("x", "Split")
        if frame > row.start:
            self.rows.append(replace(row, start=frame))
            row.end, self.past = frame, None

    def do_join(self):
        self.use("g", "Join")
        if later := [one for one in self.beside(self.chosen) if one.start > self.chosen.start]:
            self.rows.remove(after := min(later, key=astuple))
            self.chosen.end, self.past = after.end, None

    def do_add(self):
        if self.chosen.end == FRAMES:
            return
        self.use("e", "Add")
        self.page.keyboard.type(self.random.choice(["", "r", "x", "q", "p"]))
        panel = self.page.locator("#player .panel")
        start, end = map(int, panel.get_attribute("data-frames").split())
        assert start in (self.chosen.end, self.chosen.end - 1)
        self.use("n", "Add as an event")
        added = Row(self.chosen.recording, start, end, self.random.choice(NAMES), "accepted", True)
        self.answer(added.label)
        for row in self.beside(added):
            self.rows.remove(row)
            parts = replace(row, end=min(row.end, start)), replace(row, start=max(row.start, end))
            self.rows += [one for one in parts if one.start < one.end]
        self.rows.append(added)
        self.past = None

    def do_select(self):
        rows, lines = [], self.page.locator("#list tbody tr").all()
        for line in self.random.sample(lines, min(len(lines), 3)):
            line.click(modifiers=["Control"] if rows else [])
            self.look()
            rows.append(self.chosen)
        if len(rows) > 1:
            self.use("n", "Name")
            self.answer(label := self.random.choice(NAMES))
            for row in rows:
                row.label, row.verdict, row.is_single = label, "accepted", True
        self.past = None

    def do_click_example(self):
        panel = self.random.choice(self.page.locator("#kinds .panel").all())
        row = self.row_at(
            panel.locator("bdi").first.inner_text(), panel.get_attribute("data-frames")
        )
        panel.locator(".view").click()
        self.past = None
        self.look()
        assert self.chosen is row

    def do_click_row_or_kind(self):
        choices = self.page.locator(self.random.choice(["#list tbody tr", "#kinds .chips button"]))
        self.random.choice(choices.all()).click()
        self.past = None

    def do_idle_keys(self):
        for key in self.random.sample(["Enter", "Space", "Escape", "ArrowRight"], 2):
            self.page.keyboard.press(key)

    def do_move(self):
        before, key = self.chosen, self.random.choice("jjklh")
        self.page.keyboard.press(key)
        self.look()
        if key in "kh" or self.chosen is not before:
            self.past = None

    def do_undo(self):
        is_redo = self.random.random() < 0.3
        source, target = (self.undone, self.done) if is_redo else (self.done, self.undone)
        self.page.keyboard.press("Shift+U" if is_redo else "u")
        with suppress(IndexError):
            rows = source.pop()
            target.append(self.rows)
            self.rows, self.past = rows, None

    def do_reload(self):
        self.page.evaluate(REMEMBER)
        self.page.reload()
        self.done, self.undone, self.past = [], [], None

    def do_save_or_load(self):
        self.files.append(self.text)
        assert "another result" in load(self.page, self.foreign)
        text = self.random.choice(self.files)
        assert load(self.page, text) == "r.csv loaded."
        self.rows, self.past = [Row(*row) for row in rows_in(text)], None
        for row in self.rows:
            verdicts = [one.verdict for one in self.rows if one.label == row.label]
            is_rare = 2 * verdicts.count(row.verdict) < len(verdicts)
            row.is_single = row.verdict != "unreviewed" and ("unreviewed" in verdicts or is_rare)


@pytest.mark.parametrize(("seed", "is_ethogram"), [(0, False), (1, True)])
def test_the_page_decides_what_the_reader_did_and_nothing_else(show, tmp_path, seed, is_ethogram):
    rows = [
        Row(name, start, start + 6 - (at % 2 and not is_ethogram), f"kind {at % 4 + 1}")
        for name in "ab"
        for at, start in enumerate(range(0, FRAMES, 6))
    ]
    recordings = [counting_table(tmp_path / f"{name}.csv", FRAMES) for name in "ab"]
    result = result_of(recordings, *([astuple(row)[:4]] for row in rows), task="kinds")
    result.attrs["cedtool"]["parameters"]["every_frame"] = is_ethogram
    foreign = result.assign(review="accepted", result_id="r0123456789").to_csv(index=False)
    reader = Reader(show(result), rows, is_ethogram, foreign, seed)
    for _ in range(STEPS):
        reader.step()
