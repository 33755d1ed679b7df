"""The files behind a result's recordings, found again so that its segments can be watched."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedtool.core import progress
from cedtool.core.clock import Clock
from cedtool.core.errors import CedtoolError, InputError
from cedtool.core.options import options_of
from cedtool.core.recording import Origin, Recording
from cedtool.io import workbooks
from cedtool.io.contents import Contents, Figure
from cedtool.io.files import digest_of
from cedtool.io.inputs import Input, Inputs, load_recordings, named_inputs
from cedtool.io.labels import media_zero_s
from cedtool.io.media.facts import media_beside, media_facts
from cedtool.io.options import ReadOptions
from cedtool.io.preview import Preview
from cedtool.io.provenance import Provenance
from cedtool.io.recording_names import RecordingNames, listed, source_of
from cedtool.io.registry import format_of, read_file
from cedtool.report.shown_results import provenance_in
from cedtool.report.skeletons import Skeleton, share_anatomy, skeleton_in, skeleton_of
from cedtool.report.views import Film, Raster, SoundView, Traces, View

_CURE = "Give --source with the file or its folder."
_UNKNOWN = "The result does not say which file it came from. Give --source with its file or array."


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
        given: "Inputs | None",
        reading: dict[str, Any],
    ) -> None:
        provenance = matches.attrs["cedtool"]
        self._clocks, self._reading = clocks, reading
        self._entries = {entry["name"]: entry for entry in provenance.get("recordings", [])}
        self._digest = cache(digest_of)
        self.digests: dict[Path, str] = {}
        """The inputs, and theirs in turn, as they were when the result was made."""
        self.note_inputs(provenance)
        search = provenance.get("search", provenance)
        self._parameters: dict[str, Any] = search.get("parameters", {})
        self._origins = {
            name: Origin(Path(origin["path"]), origin["kind"], origin["options"])
            for name, entry in self._entries.items()
            if (origin := entry["origin"])
        }
        is_joined = bool(reading.get("join") or self._parameters.get("join"))
        has_features = is_joined or self._origins or provenance.get("codebook")
        self._is_counted = search.get("task") == "motifs" and not has_features
        self._is_pooled = is_joined or self._is_counted
        self._rasters: dict[str, Raster] = {}
        self._films: dict[tuple[Path, str, float], Film] = {}
        self._given: dict[str, list[Path]] = {name: [] for name in clocks}
        self._paths: list[Path] = []
        self._in_memory: dict[str, Input] = {}
        for number, (name, one) in enumerate(named_inputs(given), 1):
            if isinstance(one, str | os.PathLike):
                self._paths.append(Path(one))
            else:
                unnamed = one.name if isinstance(one, Recording) else f"input{number}"
                self._in_memory[name or unnamed] = one
        for path in self._paths:
            is_many = path.is_dir() and not _holds_data(path)
            self._assign_folder(path) if is_many else self._assign_file(path)

    @property
    def files(self) -> list[Path]:
        """Everything that an output must not replace."""
        given = [path for own in self._given.values() for path in own]
        return [*self.digests, *(one.path for one in self._origins.values()), *given]

    def state_of(self, path: Path) -> str:
        """Whether an input is "unchanged", "changed" or "missing" since it was searched."""
        if not ((path.is_file() or path.is_dir()) and os.access(path, os.R_OK)):
            return "missing"
        digest = self.digests.get(path)
        return "unchanged" if digest is None or digest == self._digest(path) else "changed"

    def footage_of(self, names: Sequence[str]) -> dict[str, Footage]:
        found = {}
        with progress.task("Reading the recordings", len(names)) as advance:
            for name in names:
                found[name] = self.footage(name)
                self._lay_on_film(name, found[name].views)
                advance(1)
        every = (view for one in found.values() for view in one.views)
        share_anatomy(view for view in every if isinstance(view, Skeleton))
        return found

    def footage(self, name: str) -> Footage:
        """A file that was given must be readable; one that is only on record may not be."""
        if (array := self._in_memory.get(name, self._in_memory.get(source_of(name)))) is not None:
            options = self._stated | self._reading
            return Footage(self._traces(self._recording(name, array, options)))
        given = {"video" if _is_video(one) else "data": one for one in self._given[name]}
        origin, found = self._origins.get(name), Footage()
        if "video" in given:
            found.views.append(self._film(name, given["video"]))
        if self._is_pooled:
            try:
                pooled = self._pooled(name)
            except (CedtoolError, OSError) as error:
                if "data" in given:
                    raise
                pooled = Footage(fault=str(error))
            return Footage(found.views + pooled.views, pooled.fault)
        if "data" in given:
            found.views += self._views(name, given["data"])
        elif origin and not (origin.kind == "video" and found.views):
            found.fault = self._fault_of(origin.path)
            try:
                found.views += [] if found.fault else self._views(name, origin.path)
            except (CedtoolError, OSError) as error:
                found.fault = str(error).replace(f"{origin.path.parent}{os.sep}", "")
        elif not found.views:
            found.fault = _UNKNOWN
        if origin and origin.kind == "video" and not self._fault_of(origin.path):
            found.views += self._people(name, origin.path)
        return found

    def medium(self, name: str) -> Film | SoundView | None:
        """A recording's film, or else its sound."""
        given, origin = {_holds(one): one for one in self._given[name]}, self._origins.get(name)
        if "video" in given or "sound" in given:
            return (
                self._film(name, given["video"]) if "video" in given else SoundView(given["sound"])
            )
        if not origin or origin.kind not in ("video", "sound"):
            return None
        if fault := self._fault_of(origin.path):
            raise InputError(f"No clips of {name!r}: {fault.replace('--source', '--media')}")
        return self._film(name, origin.path) if origin.kind == "video" else SoundView(origin.path)

    def _people(self, name: str, video: Path) -> list[View]:
        """The skeletons that `--features body` or `face` tracked."""
        from cedtool.io.formats.video import tracked_kind

        if tracked_kind((options := self._options(name)).get("features"))[0]:
            with suppress(CedtoolError):  # without the extra, the film is still shown
                figures = read_file(video, ReadOptions(**options)).figures()
                flat = [replace(one, points=one.points[..., :2]) for one in figures]
                return [skeleton_of(flat, flat, flat[0].clock)]
        return []

    def note_inputs(self, provenance: Provenance) -> None:
        for entry in provenance.get("inputs", []):
            if entry["path"] and (path := Path(entry["path"])) not in self.digests:
                self.digests[path] = entry["sha256"]
                if path.suffix == ".parquet" and self.state_of(path) == "unchanged":
                    self.note_inputs(provenance_in(path))

    def _fault_of(self, path: Path) -> str:
        return {
            "unchanged": "",
            "missing": f"{path.name} has moved or is gone. {_CURE}",
            "changed": f"{path.name} has changed since it was searched. Search it again, or give "
            "it with --source to play it as it is now.",
        }[self.state_of(path)]

    def _assign_file(self, path: Path) -> None:
        if not path.exists():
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
            _is_video(path) or len(set(map(source_of, self._clocks))) == 1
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
            is_video = _is_video(path)
        except InputError:
            return False
        origin = self._origins.get(name)
        if origin is None or (is_video and origin.kind != "video"):
            if self._is_pooled and self._parts:
                return is_video
            return _holds_data(path) and path.stem.casefold() != "labels"
        digest = self.digests.get(origin.path)
        return digest == self._digest(path) if digest else path.name == origin.path.name

    def _options(self, name: str) -> dict[str, Any]:
        origin = self._origins.get(name)
        options = {**(origin.options if origin else {}), **self._reading}
        if "skeleton" in options and not Path(str(options["skeleton"])).is_file():
            del options["skeleton"]  # it moved with its motion
        return options

    def _views(self, name: str, path: Path) -> list[View]:
        if (holds := _holds(path)) == "video":
            return [self._film(name, path)]
        if holds == "sound":
            return [SoundView(path)]
        options, part = self._options(name), name.partition(":")[2]
        contents = read_file(path, ReadOptions(**options))
        if part and name not in self._origins and contents.kind == "pose":
            contents.options = replace(contents.options, individual=[part])
        figures = contents.figures()
        shown: list[View] = [self._skeleton(name, figures, contents)] if figures else []
        if figures and contents.figures_show_features:
            return shown
        return shown + self._traces(self._recording(name, [path], options, contents), not figures)

    def _skeleton(self, name: str, figures: Sequence[Figure], contents: Contents) -> Skeleton:
        """One individual, or those of a group in one picture."""
        doubted = figures
        if "min_confidence" in contents.takes and any(
            np.isnan(one.points).any() for one in figures
        ):
            options = replace(contents.options, min_confidence=0)
            doubted = read_file(contents.files[0], options).figures()
        clock = figures[0].clock if figures[0].clock.fps else self._clocks[name]
        clock = replace(clock.source or clock, frames=len(figures[0].points))
        return skeleton_of(figures, doubted, clock)

    def _lay_on_film(self, name: str, views: list[View]) -> None:
        """A flat skeleton goes on the video that was given, or is beside its file, if it fits."""
        skeleton = next((one for one in views if isinstance(one, Skeleton)), None)
        if not skeleton or skeleton.bodies[0].sure.shape[2] != 2:
            return
        paths = [*self._given[name], *(one.path for one in [self._origins.get(name)] if one)]
        beside = next(filter(None, (media_beside(path, "video") for path in paths)), None)
        if beside and not isinstance(views[0], Film):
            with suppress(CedtoolError):
                film = self._film(name, beside)
                end_s = film.seconds(skeleton.clock, np.array([skeleton.clock.frames]))[0]
                if end_s < (film.video.duration_s or np.inf) + 1:  # else it is not what was tracked
                    views.insert(0, film)
        if isinstance(under := views[0], Film):
            places = np.hstack([one.sure for one in skeleton.bodies]) * [1, -1]
            outside = (places < 0) | (places > [under.video.width, under.video.height])
            is_scaled = not (places > 2).any()  # to shares of the picture
            is_within = outside.sum() < 0.02 * np.isfinite(places).sum()
            skeleton.is_on_film = bool(is_within and not is_scaled)

    def _traces(self, recording: Recording, may_be_a_body: bool = True) -> list[View]:
        skeleton = skeleton_in(recording) if may_be_a_body else None
        return [skeleton, Traces(recording)] if skeleton else [Traces(recording)]

    def _pooled(self, name: str) -> Footage:
        """A recording that is made from all the inputs together."""
        if name in self._rasters:
            return Footage([self._rasters[name]])
        given = [path for path in self._given[name] if not _is_video(path)]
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
        return Footage(self._traces(self._recording(name, parts, self._stated | self._reading)))

    @cached_property
    def _stated(self) -> dict[str, Any]:
        """The reading options of the search."""
        names = {one.name for one in options_of(ReadOptions)} - {"skeleton", "landmarks"}
        return {key: value for key, value in self._parameters.items() if key in names}

    @cached_property
    def _parts(self) -> list[Path]:
        """The inputs that hold data, and no model, labels or earlier stage."""
        from cedtool.motifs.model_file import MODEL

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

    def _recording(
        self, name: str, paths: Inputs, options: dict[str, Any], opened: Contents | None = None
    ) -> Recording:
        """The one that the result calls `name`, of those in the files, which may be `opened`."""
        loaded = load_recordings(opened or paths, options, is_part=True)
        part = name.partition(":")[2]
        if len(loaded) == 1 and part in loaded[0].columns and not options.get("each_column"):
            loaded = load_recordings(paths, options | {"each_column": True}, is_part=True)
        chosen = [one for one in loaded if len(loaded) == 1 or one.name.partition(":")[2] == part]
        if not chosen:
            raise InputError(
                f"{loaded[0].where} holds {listed(one.name for one in loaded)}, but not "
                f"{name!r}. Give the file and the reading options that were searched."
            )
        return chosen[0]

    def _film(self, name: str, path: Path) -> Film:
        from cedtool.features.regions import Region
        from cedtool.io.media.video import open_video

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


def _holds(path: Path) -> str:
    """A spreadsheet, which is slow to open, holds neither video nor sound."""
    return "" if path.suffix.lower() in workbooks.EXTENSIONS else format_of(path).holds


def _is_video(path: Path) -> bool:
    return _holds(path) == "video"


def _holds_data(path: Path) -> bool:
    """Whether a file is a recording, and no labels, model, words or bare skeleton."""
    try:
        is_recording = format_of(path).holds not in ("labels", "other")
        return (
            is_recording and Preview(path).stored_kind != "words" and path.suffix.lower() != ".asf"
        )
    except InputError:
        return False
