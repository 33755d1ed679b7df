"""The files behind a result's recordings, found again so that its segments can be watched."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core.clock import Clock
from cedtool.core.errors import CedtoolError, InputError
from cedtool.core.options import PathName, options_of
from cedtool.core.recording import Origin, Recording
from cedtool.features.point_pose import steady_links
from cedtool.io.formats.kinds import kind_of
from cedtool.io.formats.media import media_facts
from cedtool.io.inputs import load_recordings
from cedtool.io.labels import media_zero_s
from cedtool.io.options import ReadOptions
from cedtool.io.provenance import Provenance
from cedtool.io.recording_names import RecordingNames, listed, source_of
from cedtool.io.sources import FAMILIES
from cedtool.motifs.files import MODEL
from cedtool.report.shown_results import provenance_in
from cedtool.report.views import Film, Raster, Skeleton, Traces, View, as_seen, skeleton_in, upright

_NOT_RECORDINGS = (
    "labels",
    "matches",
    "elan",
    "boris",
    "audacity",
    "asf",
    "words",
    "evaluation",
    "model",
    "codebook",
)
_CURE = "Give --source with the file or its folder."
_UNKNOWN = f"The result does not say which file it came from. {_CURE}"


@dataclass
class Footage:
    """How a recording can be watched. `fault` says what is amiss, and the cure."""

    views: list[View] = field(default_factory=list)
    fault: str = ""


class Sources:
    """The recorded origin of each recording, and the files and folders that a user gave instead."""

    def __init__(
        self,
        matches: pd.DataFrame,
        clocks: Mapping[str, Clock],
        given: PathName | Sequence[PathName] | None,
        reading: dict[str, Any],
    ) -> None:
        provenance = matches.attrs["cedtool"]
        self._clocks, self._reading = clocks, reading
        self._entries = {entry["name"]: entry for entry in provenance.get("recordings", [])}
        self._digest = cache(_digest)
        self.digests: dict[Path, str] = {}
        """The inputs, and theirs in turn, as they were when the result was made."""
        self._note_inputs(provenance)
        self._parameters: dict[str, Any] = provenance.get("search", provenance).get(
            "parameters", {}
        )
        self._origins = {
            name: Origin(Path(origin["path"]), origin["kind"], origin["options"])
            for name, entry in self._entries.items()
            if (origin := entry["origin"])
        }
        is_joined = bool(reading.get("join") or self._parameters.get("join"))
        is_of_motifs = provenance.get("search", provenance).get("task") == "motifs"
        self._is_counted = is_of_motifs and not (
            is_joined or self._origins or provenance.get("codebook")
        )
        self._is_pooled = is_joined or self._is_counted
        self._rasters: dict[str, Raster] = {}
        self._films: dict[tuple[Path, str, float], Film] = {}
        self._given: dict[str, list[Path]] = {name: [] for name in clocks}
        paths = [Path(given)] if isinstance(given, str | os.PathLike) else map(Path, given or ())
        self._paths = list(paths)
        for path in self._paths:
            self._assign_folder(path) if path.is_dir() else self._assign_file(path)

    @property
    def files(self) -> list[Path]:
        """Everything that an output must not replace."""
        given = [path for own in self._given.values() for path in own]
        return [*self.digests, *(one.path for one in self._origins.values()), *given]

    def state_of(self, path: Path) -> str:
        """Whether an input is "unchanged", "changed" or "missing" since it was searched."""
        if not (path.is_file() and os.access(path, os.R_OK)):
            return "missing"
        digest = self.digests.get(path)
        return "unchanged" if digest is None or digest == self._digest(path) else "changed"

    def footage(self, name: str, *, only_film: bool = False) -> Footage:
        """A file that was given must be readable; one that is only on record may not be."""
        given = {"video" if kind_of(one) == "video" else "data": one for one in self._given[name]}
        origin, found = self._origins.get(name), Footage()
        if "video" in given:
            found.views.append(self._film(name, given["video"]))
        if only_film and (found.views or not origin or origin.kind != "video"):
            return found
        if self._is_pooled:
            try:
                pooled = self._pooled(name)
            except (CedtoolError, OSError) as error:
                if "data" in given:
                    raise
                pooled = Footage(fault=str(error))
            return Footage(found.views + pooled.views, pooled.fault)
        if "data" in given and not only_film:
            found.views += self._views(name, given["data"], kind_of(given["data"]))
        elif origin and not (origin.kind == "video" and found.views):
            found.fault = self._fault_of(origin.path)
            try:
                found.views += [] if found.fault else self._views(name, origin.path, origin.kind)
            except (CedtoolError, OSError) as error:
                found.fault = str(error).replace(f"{origin.path.parent}{os.sep}", "")
        elif not found.views:
            found.fault = _UNKNOWN
        return found

    def _note_inputs(self, provenance: Provenance) -> None:
        for entry in provenance.get("inputs", []):
            if entry["path"] and (path := Path(entry["path"])) not in self.digests:
                self.digests[path] = entry["sha256"]
                if path.suffix == ".parquet" and self.state_of(path) == "unchanged":
                    self._note_inputs(provenance_in(path))

    def _fault_of(self, path: Path) -> str:
        return {
            "unchanged": "",
            "missing": f"{path.name} has moved or is gone. {_CURE}",
            "changed": f"{path.name} has changed since it was searched. Search it again, or give "
            "it with --source to play it as it is now.",
        }[self.state_of(path)]

    def _assign_file(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path}: there is no such file or folder. Check its name.")
        names = self._named_by(path)
        if not names:
            names = [
                name
                for name, origin in self._origins.items()
                if origin.path in self.digests and self.digests[origin.path] == self._digest(path)
            ]
        # One video that is named after none of them shows them all, as for two people's sensors.
        is_alone = len(self._paths) == 1 and (
            kind_of(path) == "video" or len(set(map(source_of, self._clocks))) == 1
        )
        if is_alone or self._is_pooled:
            names = names or list(self._clocks)
        if not names and self._entries:  # with no provenance, it may just have had no match
            raise InputError(
                f"{path} is named after none of the recordings, {listed(self._clocks)}. "
                "Rename it, or leave it out."
            )
        for name in names:
            self._given[name].append(path)

    def _assign_folder(self, folder: Path) -> None:
        files = sorted(path for path in folder.iterdir() if path.is_file())
        for path in files:
            if self._is_pooled and any(
                part.name == path.name and self.digests[part] == self._digest(path)
                for part in self._parts
            ):
                for own in self._given.values():
                    own.append(path)
                continue
            for name in self._named_by(path):
                if self._can_stand_for(name, path):
                    self._given[name].insert(0, path)

    def _named_by(self, path: Path) -> list[str]:
        same = [name for name, origin in self._origins.items() if origin.path.name == path.name]
        if len({self._origins[name].path for name in same}) == 1:
            return same
        try:
            return RecordingNames(self._clocks).find(str(path.absolute()))
        except InputError:
            return []

    def _can_stand_for(self, name: str, path: Path) -> bool:
        """Whether a file in a folder is the recording itself, unchanged, or a video of it."""
        try:
            kind = kind_of(path)
        except InputError:
            return False
        origin = self._origins.get(name)
        if origin is None or (kind == "video" and origin.kind != "video"):
            if self._is_pooled and self._parts:
                return kind == "video"
            return kind not in _NOT_RECORDINGS and path.stem.casefold() != "labels"
        digest = self.digests.get(origin.path)
        return digest == self._digest(path) if digest else path.name == origin.path.name

    def _options(self, name: str) -> dict[str, Any]:
        origin = self._origins.get(name)
        options = {**(origin.options if origin else {}), **self._reading}
        if "skeleton" in options and not Path(str(options["skeleton"])).is_file():
            del options["skeleton"]  # it moved with its motion
        return options

    def _views(self, name: str, path: Path, kind: str) -> list[View]:
        family = FAMILIES.get(kind)
        if family == "video":
            return [self._film(name, path)]
        if family == "mocap":
            return [self._figure(name, path, kind)]
        if family == "tracks":
            return self._points(name, path, kind)
        return self._traces(self._recording(name, path, self._options(name)))

    def _traces(self, recording: Recording) -> list[View]:
        skeleton = skeleton_in(recording)
        return [skeleton, Traces(recording)] if skeleton else [Traces(recording)]

    def _pooled(self, name: str) -> Footage:
        """A recording that is made from all the inputs together."""
        if name in self._rasters:
            return Footage([self._rasters[name]])
        given = [path for path in self._given[name] if kind_of(path) != "video"]
        parts = [self._stand_in(path, given) for path in self._parts] or given
        faults = (self._fault_of(path) for path in parts if path not in given)
        if fault := next(filter(None, faults), "" if parts else _UNKNOWN):
            return Footage(fault=fault)
        if self._is_counted:
            from cedtool.report.footage_counts import rasters_in

            self._rasters = self._rasters or rasters_in(
                parts, self._parameters, self._clocks[name].fps
            )
            if name not in self._rasters:
                return Footage(fault=f"The files do not hold it. {_CURE}")
            return Footage([self._rasters[name]])
        stated = {
            key: value
            for key, value in self._parameters.items()
            if key in {one.name for one in options_of(ReadOptions)}
            and key not in ("skeleton", "landmarks")
        }
        options = {**stated, **self._reading}
        return Footage(self._traces(self._recording(name, parts, options)))

    @cached_property
    def _parts(self) -> list[Path]:
        """The inputs that hold data, and no model, labels or earlier stage."""
        named = [self._parameters.get(key) for key in ("model", "codebook", "exclude")]
        others = {Path(one).name for one in named if isinstance(one, str)} | {MODEL}
        return [
            path
            for path in self.digests
            if path.name not in others and (not path.is_file() or _holds_data(path))
        ]

    def _stand_in(self, path: Path, given: list[Path]) -> Path:
        same = [one for one in given if self._digest(one) == self.digests[path]]
        return [*same, *(one for one in given if one.name == path.name), path][0]

    def _recording(self, name: str, paths: Path | list[Path], options: dict[str, Any]) -> Recording:
        """The one that the result calls `name`, of those in the files."""
        loaded = load_recordings(paths, options)
        part = name.partition(":")[2]
        if len(loaded) == 1 and part in loaded[0].columns and not options.get("each_column"):
            loaded = load_recordings(paths, options | {"each_column": True})
        chosen = [one for one in loaded if len(loaded) == 1 or one.name.partition(":")[2] == part]
        if not chosen:
            raise InputError(
                f"{loaded[0].files[0]} holds {listed(one.name for one in loaded)}, but not "
                f"{name!r}. Give the file and the reading options that were searched."
            )
        return chosen[0]

    def _individual(self, name: str) -> dict[str, Any]:
        options, part = self._options(name), name.partition(":")[2]
        if part and name not in self._origins:
            options["individual"] = [part]
        return options

    def _raw_clock(self, name: str, path: Path, frames: int) -> Clock:
        """The clock of a file's own frames, which is the result's unless that was resampled."""
        options = self._individual(name)
        if not options.pop("resample", None) and frames == self._entries.get(name, {}).get(
            "frames"
        ):
            return self._clocks[name]
        options.pop("each_column", None)
        return load_recordings(path, options)[0].clock

    def _figure(self, name: str, path: Path, kind: str) -> Skeleton:
        from cedtool.io.sources.mocap import load_figures

        figures = load_figures(path, kind, ReadOptions(**self._individual(name)))
        first = figures[0]
        clock = self._raw_clock(name, path, len(first.points))
        turned = [upright(one.points, first.up_axis, first.up_sign) for one in figures]
        return _side_by_side(
            [
                Skeleton(points, one.names, one.bones, clock)
                for one, points in zip(figures, turned, strict=True)
            ]
        )

    def _points(self, name: str, path: Path, kind: str) -> list[View]:
        from cedtool.io.sources import bodies, tracks

        options = self._individual(name)
        # A face's action units say more than its outline, and need no landmarks.
        traces: list[View] = []
        if kind == "openface":
            traces = [Traces(self._recording(name, path, options))]
        try:
            found = tracks.load_points(path, kind, ReadOptions(**options))
        except InputError:
            if traces:
                return traces
            raise
        last = max(int(track.frames[-1]) for track in found)
        clock = self._raw_clock(name, path, last + 1)
        first = 0 if last < clock.frames else min(int(track.frames[0]) for track in found)
        span = range(first, first + max(clock.frames, last + 1 - first))
        each = []
        for track in found:
            points = as_seen(bodies.on_span(path, track.frames, track.points, span))
            each.append(Skeleton(points, track.names, track.edges or steady_links(points), clock))
        return [_side_by_side(each), *traces]

    def _film(self, name: str, path: Path) -> Film:
        from cedtool.features.regions import Region
        from cedtool.io.formats.video import open_video

        options, clock = self._options(name), self._clocks[name]
        regions = map(Region.parse, options.get("region") or ())
        region = next((one for one in regions if name.endswith(f":{one.name}")), None)
        zero_s = media_zero_s(float(clock.seconds(0))) if clock.fps else 0.0
        zero_s -= media_facts(path).lead_s(clock)
        key = (path, str(region), zero_s)  # recordings that share a picture share its clips
        if key not in self._films:
            video = open_video(path, options.get("fps"))
            if region and not region.fits(video.width, video.height):
                raise InputError(
                    f"{path}: the region {region} reaches outside its picture. "
                    "Give the video that was searched, at its own size."
                )
            self._films[key] = Film(video, region, zero_s)
        return self._films[key]


def _side_by_side(bodies: Sequence[Skeleton]) -> Skeleton:
    """The individuals of a group in one picture."""
    names: tuple[str, ...] = ()
    bones: tuple[tuple[int, int], ...] = ()
    for body in bodies:
        bones += tuple((one + len(names), other + len(names)) for one, other in body.bones)
        names += body.names
    return Skeleton(np.hstack([body.points for body in bodies]), names, bones, bodies[0].clock)


def _holds_data(path: Path) -> bool:
    try:
        return kind_of(path) not in _NOT_RECORDINGS
    except InputError:
        return False


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
