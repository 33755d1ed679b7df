"""`report`: a result as one HTML file that works offline."""

import logging
from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

from cedtool import __version__
from cedtool.core.atomic import STANDARD_STREAM, check_output, writing
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import PathName, flag_of
from cedtool.core.paths import relative_to
from cedtool.io.provenance import Provenance
from cedtool.io.recording_names import listed
from cedtool.report.comparisons import comparison_contents
from cedtool.report.contents import contents_of, examples_of, ranks_of
from cedtool.report.curves import evaluation_contents
from cedtool.report.footage import Sources
from cedtool.report.options import Report, video_seconds
from cedtool.report.page import page_bytes
from cedtool.report.pairs import pairs_contents, sessions_contents
from cedtool.report.playback import playback_of
from cedtool.report.shown_results import MOTIF_MATCHES
from cedtool.report.subject import Subject
from cedtool.report.timeline import with_query

_HEADINGS = {
    "ced": "Shared events",
    "sd": "Synchrony",
    "synchrony": "Synchrony",
    "vs": "Look-alikes of a query",
    "ed": "Detected events",
    "unusual": "Unusual stretches",
    "suggest": "Clips to label",
    "group": "Groups of events",
    "kinds": "Kinds of event",
    "comparison": "Comparison of groups",
    "evaluation": "Evaluation",
    "motifs": "Motifs",
}
_NOUNS = {
    "ed": ("detection", "detections"),
    "unusual": ("stretch", "stretches"),
    **dict.fromkeys(("group", "kinds", "motifs"), ("occurrence", "occurrences")),
}
_MOST_ROWS = 500_000
_MOST_FAULTS = 3

_log = logging.getLogger(__name__)


class Page(str):
    """The text of a report, which a notebook shows in a frame."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return f'<iframe style="width:100%;height:760px;border:0" srcdoc="{escape(self)}"></iframe>'

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(f"A report of {len(self):,} characters")


def write_report(options: Report) -> Page:
    target, subject = _checked(options.output), _subject(options)
    sources = Sources(subject.listed, subject.seen.clocks, options.source, options.reading)
    read = [*subject.files, *sources.files]
    if target:
        check_output(target, read)
    subject.add_footage(sources)
    folder = target.absolute().parent if target else Path.cwd()
    data = _explorer(subject, video_seconds(options.max_video), folder)
    data |= _findings(subject) | _titles(subject, options.title)
    data |= _origins(subject, sources, folder)
    for note in data["notes"]:
        _log.warning("%s", note)
    page = page_bytes(data.pop("title"), data)
    if target:
        with writing(target, read) as stream:
            stream.write(page)
    return Page(page.decode())


def _checked(output: PathName | None) -> Path | None:
    if output is None:
        return None
    target = Path(output)
    check_output(target)
    is_stream = target == STANDARD_STREAM or (target.exists() and not target.is_file())
    if not is_stream and target.suffix.lower() not in (".html", ".htm"):
        raise UsageError(
            f"{target}: a report is a web page. End the name in .html, or use export for a figure."
        )
    return target


def _subject(options: Report) -> Subject:
    subject = Subject.load(options.result, options.moments, options.fps)
    subject.zone = options.timezone
    if not subject.has_rows and (options.truth is not None or options.source is not None):
        raise UsageError(
            "This result holds no segments. Add an evaluation or a comparison to the result that "
            "it was made from, with --evaluation or --comparison. Give synchrony its --moments."
        )
    if len(subject.listed) > _MOST_ROWS:
        raise InputError(
            f"{subject.path or 'result'}: its {len(subject.listed):,} rows are more than the "
            f"{_MOST_ROWS:,} that a page can show. Keep the best, or those of some recordings."
        )
    given: Any = [] if options.evaluation is None else options.evaluation
    for one in given if isinstance(given, list | tuple) else [given]:
        subject.add_evaluation(one)
    if options.comparison is not None:
        subject.add_comparison(options.comparison)
    subject.add_truth(options.truth, options.tier)
    return subject


def _explorer(subject: Subject, most_video_s: float, folder: Path) -> dict[str, Any]:
    """The rows, what plays them, their kinds, and notes on what is amiss."""
    timeline, clocks, rows = subject.timeline, subject.seen.clocks, with_query(subject.listed)
    examples = examples_of(subject.listed, timeline.labels, clocks, subject.views)
    ranks = ranks_of(rows, examples)
    playback, left_out = playback_of(rows, ranks, clocks, subject.views, most_video_s, folder)
    data = contents_of(subject.listed, timeline, subject.seen)
    for lane in data["lanes"]:
        lane |= {"views": playback.get(lane["name"], []), "fault": subject.faults.get(lane["name"])}
    pictures: dict[str, list[Any]] = {}
    notes: list[str] = []
    if subject.task == "motifs":  # whose modules load the compiler
        from cedtool.report.motif_pictures import motif_pictures

        pictures, notes = motif_pictures(subject)
    data["kinds"] = [
        {"label": label, "colour": colour}
        | {"examples": examples[label], "pictures": pictures.get(label, [])}
        for label, colour in timeline.colours.items()
    ]
    if left_out:
        is_filmed = any(view["type"] == "film" for own in playback.values() for view in own)
        instead = "; they play from the original video while that is in place" * is_filmed
        notes.append(
            f"Clips for {rows['match'].iloc[left_out].nunique():,} of the matches are left "
            f"out, to keep the report small{instead}. Raise --max-video to include them."
        )
    return data | {"notes": _doubts(subject) + notes + _faults(subject)}


def _findings(subject: Subject) -> dict[str, Any]:
    """Plain matches have no figure, and are spared the import of matplotlib."""
    data = {
        "evaluations": list(map(evaluation_contents, subject.evaluations)),
        "comparison": subject.comparison and comparison_contents(subject.comparison),
        "pairs": subject.pairs and pairs_contents(subject.pairs),
        "sessions": sessions_contents(subject.matches, subject.pairs),
    }
    if not (any(data.values()) or subject.timeline.labels or subject.seen.of_days):
        return data | {"figures": {}}
    from cedtool.report.plots import embedded

    return data | {"figures": embedded(subject)}


def _titles(subject: Subject, title: str | None) -> dict[str, Any]:
    task, path = subject.task, subject.path
    is_repeats = (task, len(subject.seen.clocks)) == ("ced", 1)
    heading = title or ("Repeated events" if is_repeats else _HEADINGS.get(task, "Matches"))
    where = path.name if path and path != STANDARD_STREAM else ""
    if path and task == "motifs" and where == MOTIF_MATCHES:
        where = path.absolute().parent.name
    nouns = _NOUNS.get(task, ("match", "matches"))
    summary = _summary(subject, nouns) if subject.has_rows else ""
    return {
        "task": task,
        "title": f"{heading}: {where}" if where and not title else heading,
        "heading": heading,
        "summary": " \N{MIDDLE DOT} ".join(filter(None, [summary, where])),
        "stem": Path(where).stem or task or "result",
        "nouns": nouns,
    }


def _summary(subject: Subject, nouns: tuple[str, str]) -> str:
    def counted(count: int, one: str, many: str) -> str:
        return f"{count:,} {one if count == 1 else many}"

    found, timeline = counted(subject.matches["match"].nunique(), *nouns), subject.timeline
    if (kinds := len(set(subject.matches.get("label", ())) - {""})) > 1:
        found += f" of {kinds:,} kinds"
    if timeline.lanes:
        found += f" in {counted(len(timeline.lanes), 'recording', 'recordings')}"
    if weak := timeline.bars["match"][timeline.bars["is_weak"]].nunique():
        found += f", {weak:,} {timeline.weakness}"
    lost = (timeline.gaps["end"] - timeline.gaps["start"]).sum()
    if lost and (share := lost / sum(lane.end - lane.start for lane in timeline.lanes)) >= 0.005:
        found += f", with {share:.0%} of the time missing"
    return found


def _doubts(subject: Subject) -> list[str]:
    """`warnings` are those that the run gave about its result."""
    matches, provenance = subject.listed, subject.listed.attrs["cedtool"]
    notes = list(provenance.get("warnings", []))
    if matches.empty and subject.has_rows:
        notes.append("The result holds no match.")
    is_unproven = "exact" in matches and matches["exact"].eq(False).any()
    if is_unproven or provenance.get("finished") is False:
        notes.append("The search was stopped before it was proven: better matches may exist.")
    return notes


def _faults(subject: Subject) -> list[str]:
    faulty, by_fault = subject.faults, defaultdict(list)
    for name, fault in faulty.items():
        by_fault[fault].append(name)
    if faulty and not subject.listed.attrs["cedtool"].get("recordings"):
        return [
            f"No playback for {listed(faulty)}: only a .parquet result remembers its recordings. "
            "Search with -o matches.parquet, or give --source with each file or their folder.",
        ]
    notes = [f"No playback for {listed(own)}: {fault}" for fault, own in by_fault.items()]
    if len(notes) > _MOST_FAULTS + 1:
        notes[_MOST_FAULTS:] = [f"In all, {len(faulty)} recordings have no playback."]
    return notes


def _origins(subject: Subject, sources: Sources, folder: Path) -> dict[str, Any]:
    """Synchrony and its moments are two runs, each with its settings."""
    settings = {"settings": _settings(subject.provenance), "moment_settings": None}
    if subject.pairs and subject.has_rows:
        settings["moment_settings"] = _settings(subject.matches.attrs["cedtool"])
    sources.note_inputs(subject.provenance)
    inputs = [
        {"path": relative_to(own, folder), "state": sources.state_of(own), "sha256": digest}
        for own, digest in sources.digests.items()
    ]
    return {"version": __version__, "inputs": inputs, **settings}


def _settings(provenance: Provenance) -> dict[str, Any]:
    """Under the names of the command line's options."""
    search = provenance.get("search", {})
    parameters = search.get("parameters", {}) | provenance.get("parameters", {})
    paths = {*search.get("paths", ()), *provenance.get("paths", ())}
    options = {
        flag_of(key): _file_names(value) if key in paths else value
        for key, value in (parameters | {"seed": provenance.get("seed")}).items()
        if value is not None and value is not False
    }
    facts = {
        "task": ", then ".join(filter(None, [search.get("task"), provenance.get("task")])),
        "cedtool": provenance.get("cedtool_version"),
        "codebook": provenance.get("codebook"),
    }
    return {key: value for key, value in facts.items() if value} | options


def _file_names(paths: str | list[str]) -> str:
    """A page gets passed on, so it names no folder."""
    return ", ".join(Path(path).name for path in ([paths] if isinstance(paths, str) else paths))
