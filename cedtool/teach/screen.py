"""The page of `teach`, and the clips that it plays, from the parts of a report."""

import itertools
from base64 import b64encode
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from cedtool.io.match_tables import occurrence_table
from cedtool.io.provenance import Provenance
from cedtool.report.contents import contents_of
from cedtool.report.footage import Sources
from cedtool.report.page import PLAYER_SCRIPTS, Blobs, Layout, page_bytes
from cedtool.report.playback import playback_of
from cedtool.report.subject import Subject
from cedtool.report.views import SoundView, Traces
from cedtool.teach.lesson import Lesson
from cedtool.teach.options import Teach
from cedtool.teach.session import Span

_KEPT_CLIPS = 16


class _SentBlobs(Blobs):
    """For one clip. No two clips share a number."""

    _numbers = itertools.count()

    def __init__(self) -> None:
        self.texts: dict[int, str] = {}

    def add(self, data: bytes) -> int:
        self.texts[number := next(self._numbers)] = b64encode(data).decode()
        return number


class Screen:
    def __init__(self, lesson: Lesson, provenance: Provenance, options: Teach) -> None:
        self._clocks, self._names = lesson.clocks, list(lesson.clocks)
        at, start, end = lesson.study.spans[lesson.study.shuffled[0]].tolist()
        table = occurrence_table([(self._names[at], start, end, "", 0.0)], self._clocks)
        table.attrs["cedtool"] = provenance
        subject = Subject.load(table, None, None)
        sources = Sources(subject.listed, subject.seen.clocks, options.source, {})
        footage, self.files = sources.footage_of(self._names), sources.files
        self._views = {
            one.name: footage[one.name].views or [Traces(one)] for one in lesson.recordings
        }
        data = contents_of(subject.listed, subject.timeline, subject.seen)
        for lane in data["lanes"]:
            has_sound = any(isinstance(view, SoundView) for view in self._views[lane["name"]])
            lane["views"] = [{"type": "sound"}] * has_sound
        data |= {"kinds": [], "nouns": ("guess", "guesses"), "recordings": self._names}
        assets = files("cedtool.teach").joinpath("assets")
        layout = Layout(assets / "teach.html", [*PLAYER_SCRIPTS, assets / "teach.js"], "'self'")
        self.page = page_bytes(f"Teaching: {Path(options.output).name}", data, Blobs(), layout)
        self._cached, self._cutting = lru_cache(_KEPT_CLIPS)(self._clip), Lock()

    def clip(self, span: Span) -> dict[str, Any]:
        with self._cutting:
            return self._cached(span)

    def _clip(self, span: Span) -> dict[str, Any]:
        """`wide` is the clip with its surroundings."""
        at, start, end = span
        name, blobs = self._names[at], _SentBlobs()
        wide = [max(2 * start - end, 0), min(2 * end - start, self._clocks[name].frames)]
        rows = pd.DataFrame(
            [[name, *wide, ""]], columns=["recording", "start_frame", "end_frame", "label"]
        )
        own = ({name: self._clocks[name]}, {name: self._views[name]})
        views = playback_of(
            rows, np.zeros(1, np.int64), *own, blobs, np.inf, Path(), only_rows=True
        )
        return {"span": span, "wide": wide, "views": views[0][name], "blobs": blobs.texts}
