"""The European Data Format (EDF, EDF+) and its 24-bit twin, BDF: signals, and annotations."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cedtool.core.clock import Clock
from cedtool.core.columns import matching
from cedtool.core.errors import InputError
from cedtool.core.reading_memory import reserve
from cedtool.core.recording import Recording
from cedtool.features.resampling import at_times
from cedtool.io.annotations import Sheet, Span
from cedtool.io.contents import Annotations, Contents, Features
from cedtool.io.files import read_bytes, refusing
from cedtool.io.keypoints.tracks import distinct
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.dates import in_zone, stated_moment

_START = re.compile(rb"(0 {7}|\xffBIOSEMI).{160}(\d\d\W\d\d\W\d\d){2}", re.DOTALL)
_STATUS = re.compile("(?i)status|trigger|event( marker)?|marker")

_log = logging.getLogger(__name__)


def recognises(file: Preview) -> bool:
    return bool(_START.match(file.start))


def read(file: Preview, options: ReadOptions) -> Contents:
    if file.start.startswith(b"SR_RESEARCH"):
        raise InputError(
            f"{file.path}: this is an EyeLink file, not the European Data Format. "
            "Export its samples as a table from Data Viewer."
        )
    return _Signals(file, options)


class _Signals(Contents):
    kind = "table"
    takes = frozenset({"columns", "timezone", "time_column"})

    def __init__(self, file: Preview, options: ReadOptions) -> None:
        super().__init__(file.path, "edf", options)
        import edfio

        parse = edfio.read_bdf if file.start.startswith(b"\xff") else edfio.read_edf
        with self._reading():
            self._edf: Any = parse(read_bytes(file.path), header_encoding="latin-1")
            signals: list[Any] = list(self._edf.signals)
            self._signals: dict[str, Any] = dict(
                zip(distinct(one.label for one in signals), signals, strict=True)
            )
        self._start = file.start[168:184].decode("latin-1")
        self.kind = "table" if signals else "labels"

    def sheets(self) -> list[Sheet]:
        sheet = Sheet()
        with self._reading():
            for start, duration, text in self._edf.annotations:
                sheet.add(Span(text.strip(), start, start + (duration or 0)), str(self.where))
        return [sheet]

    def facts(self) -> dict[str, Any]:
        labels = Annotations(self.files[0], self.format, self.options, self.sheets()).facts()
        if not self._signals:
            return labels
        rates = {name: signal.sampling_frequency for name, signal in self._signals.items()}
        return {
            **self._signal_facts(self.recordings()),
            **({"rates": rates} if len(set(rates.values())) > 1 else {}),
            **(labels if labels["segments"] else {}),
        }

    def recordings(self, groups_together: bool = False) -> list[Recording]:
        """At the highest rate of the chosen signals. Slower ones are interpolated."""
        names = list(self._signals)
        if not names:
            return super().recordings()
        if self.options.columns:
            names = [names[at] for at in matching(names, self.options.columns, str(self.where))]
        elif 0 < len(status := list(filter(_STATUS.fullmatch, names))) < len(names):
            _log.info(f"{self.where}: not features: {', '.join(status)} (status; see --columns).")
            names = [name for name in names if name not in status]
        signals = [self._signals[name] for name in names]
        with self._reading():
            if "+D" in self._edf.reserved and not self._edf.is_continuous:
                raise InputError(
                    f"{self.where}: it has pauses between its records (EDF+D). "
                    "Convert it to continuous files (EDF+C), as EDFbrowser does."
                )
            fps = float(max(one.sampling_frequency for one in signals))
            frames = round(self._edf.duration * fps)
            if not frames or not 0 < fps < np.inf:
                raise ValueError("it holds no samples")
            reserve(16 * frames * len(signals), self.where)
            values = np.empty((len(signals), frames))
            for row, signal in zip(values, signals, strict=True):
                own, rate = signal.data, signal.sampling_frequency
                row[:] = own if rate == fps else at_times(own, rate, np.arange(frames) / fps)
            units = [one.physical_dimension.casefold() for one in signals]
            clock = Clock(frames, fps, self._start_s())
        return [self._recording(Features(values.T, names, units), clock)]

    def _start_s(self) -> float:
        """Local time. Anonymisers write midnight on the earliest date, which says nothing."""
        day, time = self._start[:8].replace(" ", "0"), re.sub(r"\W", ":", self._start[8:])
        start_s = stated_moment(f"{day[:6]}{19 + (day[6:] < '85')}{day[6:]} {time}")
        if start_s in (0, stated_moment("1985-01-01")) or self.options.time_column == "none":
            return 0.0
        start_s += self._edf.starttime.microsecond / 1e6  # EDF+ gives it in its first record
        return float(in_zone(np.array([start_s]), self.options.timezone, self.where)[0])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """The library warns of a truncated file, and fails in many ways on a damaged one."""
        fault = "this is not a whole EDF or BDF file ({error}). Copy it again."
        with (
            warnings.catch_warnings(record=True, action="always") as caught,
            refusing(self.where, fault, Exception),
        ):
            yield
        for message in dict.fromkeys(str(one.message) for one in caught):
            _log.warning(f"{self.where}: {message}")
