"""The page of `teach`, and the clips that it plays, from the parts of a report."""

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
from cedtool.report.page import PLAYER_SCRIPTS, page_bytes
from cedtool.report.playback import playback_of
from cedtool.report.subject import Subject
from cedtool.report.views import SoundView, Traces
from cedtool.teach.lesson import Lesson
from cedtool.teach.options import Teach
from cedtool.teach.session import Span

_KEPT_CLIPS = 16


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
        title, scripts = f"Teaching: {Path(options.output).name}", [assets / "teach.js"]
        self.page = page_bytes(
            title, data, assets / "teach.html", PLAYER_SCRIPTS + scripts, "'self'"
        )
        self._cached, self._cutting = lru_cache(_KEPT_CLIPS)(self._clip), Lock()

    def clip(self, span: Span) -> dict[str, Any]:
        with self._cutting:
            return self._cached(span)

    def _clip(self, span: Span) -> dict[str, Any]:
        """`wide` is the clip with its surroundings."""
        at, start, end = span
        name = self._names[at]
        wide = [max(2 * start - end, 0), min(2 * end - start, self._clocks[name].frames)]
        rows = pd.DataFrame(
            [[name, *wide, ""]], columns=["recording", "start_frame", "end_frame", "label"]
        )
        own = ({name: self._clocks[name]}, {name: self._views[name]})
        views = playback_of(rows, np.zeros(1, np.int64), *own, np.inf, Path(), only_rows=True)
        return {"span": span, "wide": wide, "views": views[0][name]}
