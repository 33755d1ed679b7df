"""`report`: a result as one HTML file that works offline."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cedtool import __version__
from cedtool.core import progress
from cedtool.core.atomic import STANDARD_STREAM, check_output, writing
from cedtool.core.errors import InputError, UsageError
from cedtool.core.options import PathName, flag_of
from cedtool.core.paths import relative_to
from cedtool.evaluate.files import Evaluation
from cedtool.group.summary import Observation
from cedtool.io.labels import label_files
from cedtool.io.provenance import Provenance
from cedtool.io.recording_names import listed
from cedtool.io.results import labels_for, load_matches, stated_lengths
from cedtool.report.comparisons import (
    Comparison,
    comparison_contents,
    is_comparison,
    load_comparison,
)
from cedtool.report.contents import contents_of, examples_of, ranks_of
from cedtool.report.curves import charts_of, evaluation_contents
from cedtool.report.footage import Sources
from cedtool.report.options import Report, video_seconds
from cedtool.report.page import Blobs, page_bytes
from cedtool.report.pairs import Pairs, load_pairs, pairs_contents
from cedtool.report.playback import playback_of
from cedtool.report.review import review_contents
from cedtool.report.shown_results import (
    MOTIF_MATCHES,
    Shown,
    is_evaluation,
    load_evaluation,
    load_shown_matches,
    provenance_in,
    result_path,
    with_verdicts,
)
from cedtool.report.timeline import Timeline, timeline_of, with_query
from cedtool.report.views import View

_HEADINGS = {
    "ced": "Shared events",
    "sd": "Synchrony",
    "synchrony": "Synchrony",
    "vs": "Look-alikes of a query",
    "ed": "Detected events",
    "group": "Groups of events",
    "kinds": "Kinds of event",
    "compare": "Comparison of groups",
    "motifs": "Motifs",
}
_NOUNS = {
    "ed": ("detection", "detections"),
    "group": ("occurrence", "occurrences"),
    "kinds": ("occurrence", "occurrences"),
    "motifs": ("occurrence", "occurrences"),
}
_PICTURE_TYPES = {".png": "image/png", ".gif": "image/gif", ".svg": "image/svg+xml"}
_MOST_PICTURE_BYTES = 12_000_000
_MOST_ROWS = 500_000
_MOST_NOTES = 4
_MOST_PAIR_FIGURES = 100

_log = logging.getLogger(__name__)


def write_report(options: Report) -> str:
    result, truth, source, title = options.result, options.truth, options.source, options.title
    target, most_video_s = _checked(options.output), video_seconds(options.max_video)
    given: Any = [] if options.evaluation is None else options.evaluation
    scored: list[Shown] = list(given) if isinstance(given, list | tuple) else [given]
    is_scores, is_tests = is_evaluation(result), is_comparison(result)
    pairs = load_pairs(result, options.moments)
    result = result if options.moments is None else options.moments
    has_no_rows = is_scores or is_tests or (pairs is not None and pairs.matches is None)
    if has_no_rows and (
        truth is not None or source or (is_tests and options.comparison is not None)
    ):
        raise UsageError(
            "This result holds no segments. Add an evaluation or a comparison to the result that "
            "it was made from, with --evaluation or --comparison. Give synchrony its --moments."
        )
    evaluations = [load_evaluation(one) for one in [result] * is_scores + scored]
    compared = result if is_tests else options.comparison
    comparison = None if compared is None else load_comparison(compared)
    matches = _no_matches(result, comparison, pairs) if has_no_rows else load_shown_matches(result)
    if len(matches) > _MOST_ROWS:
        raise InputError(
            f"{result_path(result) or 'result'}: its {len(matches):,} rows are more than the "
            f"{_MOST_ROWS:,} that a page can show. Keep the best, or those of some recordings."
        )
    for one in evaluations[is_scores:]:
        matches = with_verdicts(matches, result, one)
    seen = Observation.of(matches, options.fps)
    clocks = seen.clocks
    sources = Sources(matches, clocks, source, options.reading)
    named = [options.result, result, *scored, *([] if compared is None else [compared])]
    read = [*filter(None, map(result_path, named)), *sources.files]
    read += label_files(truth) if truth is not None else []
    if target:
        check_output(target, read)
    folder = target.absolute().parent if target else Path.cwd()

    true = None
    if truth is not None:
        true = labels_for(matches, truth, fps=options.fps, tiers=options.tier)
    rows, timeline, blobs = with_query(matches), timeline_of(matches, clocks, true), Blobs()
    provenance, task = matches.attrs["cedtool"], "compare" if is_tests else _task_of(matches)
    examples = examples_of(matches, timeline.labels)
    views, faults = _footage(sources, list(rows["recording"].unique()))
    ranks = ranks_of(rows, examples)
    playback = playback_of(
        rows, ranks, clocks, views, blobs, most_video_s=most_video_s, folder=folder
    )
    notes = _notes(matches, faults, has_no_rows) + _left_out(rows, playback)
    for note in notes:
        _log.warning("%s", note)

    data = contents_of(matches, rows, timeline, clocks)
    lengths = stated_lengths(matches)
    for lane in data["lanes"]:
        name = lane["name"]
        lane |= {"views": playback.get(name, []), "fault": faults.get(name)}
        lane["frames"] = lengths.get(name)
    pictures = (
        _motif_pictures(result, provenance, list(examples), blobs) if task == "motifs" else {}
    )
    heading = title or ("Evaluation" if is_scores else _heading(task, len(clocks)))
    path = result_path(options.result)
    where = path.name if path and path != STANDARD_STREAM else ""
    if path and task == "motifs" and where == MOTIF_MATCHES:
        where = path.absolute().parent.name
    nouns = _NOUNS.get(task, ("match", "matches"))
    summary = [] if has_no_rows else [_summary(timeline, nouns)]
    data |= {
        "version": __version__,
        "task": task,
        "heading": heading,
        "summary": " \N{MIDDLE DOT} ".join(filter(None, [*summary, where])),
        "stem": Path(where).stem or task or "result",
        "review": review_contents(matches, seen),
        "nouns": nouns,
        "notes": notes,
        "has_query": len(rows) > len(matches),
        "kinds": [
            {"label": label, "examples": own, "pictures": pictures.get(label, [])}
            for label, own in examples.items()
        ],
        "sessions": provenance.get("sessions", []),
        **_figures(matches, timeline, seen, views, evaluations, comparison, blobs),
        "pairs": pairs and _pairs(pairs, blobs),
        "settings": _settings(provenance),
        "inputs": [
            {"path": relative_to(own, folder), "state": sources.state_of(own), "sha256": digest}
            for own, digest in sources.digests.items()
        ],
    }
    page = page_bytes(f"{heading}: {where}" if where and not title else heading, data, blobs)
    if target:
        with writing(target, read) as stream:
            stream.write(page)
    return page.decode()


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


def _no_matches(result: Shown, comparison: Comparison | None, pairs: Pairs | None) -> pd.DataFrame:
    """An empty result that has the provenance of an evaluation, a comparison or synchrony."""
    empty, path = pd.DataFrame(), result_path(result)
    if pairs:
        empty.attrs["cedtool"] = pairs.provenance | {"task": "synchrony", "recordings": []}
    elif comparison and not is_evaluation(result):
        empty.attrs["cedtool"] = comparison.provenance
    else:
        empty.attrs["cedtool"] = provenance_in(path) if path else {}
    return load_matches(empty)


def _figures(
    matches: pd.DataFrame,
    timeline: Timeline,
    seen: Observation,
    views: Mapping[str, list[View]],
    evaluations: list[Evaluation],
    comparison: Comparison | None,
    blobs: Blobs,
) -> dict[str, Any]:
    """Matches with no labels have none, and are spared the import of matplotlib."""
    data: dict[str, Any] = {"figures": [], "evaluations": [], "comparison": None}
    if not (timeline.labels or evaluations or comparison):
        return data
    from cedtool.report.comparison_figures import comparison_plots
    from cedtool.report.figures import curves_plots
    from cedtool.report.plots import embedded, result_plots

    if timeline.labels:
        data["figures"] = embedded(result_plots(matches, timeline, seen, lambda _: views), blobs)
    for one in evaluations:
        curves = embedded(curves_plots(charts_of(one)), blobs)
        data["evaluations"].append(evaluation_contents(one) | {"figures": curves})
    if comparison:
        figures = embedded(comparison_plots(comparison), blobs)
        data["comparison"] = comparison_contents(comparison) | {"figures": figures}
    return data


def _pairs(pairs: Pairs, blobs: Blobs) -> dict[str, Any]:
    from cedtool.report.pair_figures import pair_plots
    from cedtool.report.plots import embedded

    return pairs_contents(pairs, embedded(pair_plots(pairs)[:_MOST_PAIR_FIGURES], blobs))


def _task_of(matches: pd.DataFrame) -> str:
    stated = str(matches.attrs["cedtool"].get("task") or "")
    if stated.startswith("motif"):
        return "motifs"
    return stated or ("sd" if {"lag_s", "lag_frames"} & set(matches) else "")


def _heading(task: str, recordings: int) -> str:
    return "Repeated events" if (task, recordings) == ("ced", 1) else _HEADINGS.get(task, "Matches")


def _summary(timeline: Timeline, nouns: tuple[str, str]) -> str:
    def counted(count: int, one: str, many: str) -> str:
        return f"{count:,} {one if count == 1 else many}"

    firsts = timeline.bars[timeline.bars["match"] != 0].drop_duplicates("match")
    found = counted(len(firsts), *nouns)
    if len(timeline.labels) > 1:
        found += f" of {len(timeline.labels):,} kinds"
    if timeline.lanes:
        found += f" in {counted(len(timeline.lanes), 'recording', 'recordings')}"
    if firsts["is_weak"].any():
        found += f", {firsts['is_weak'].sum():,} {timeline.weakness}"
    return found


def _footage(sources: Sources, names: list[str]) -> tuple[dict[str, list[View]], dict[str, str]]:
    views, faults = {}, {}
    with progress.task("Reading the recordings", len(names)) as advance:
        for name in names:
            found = sources.footage(name)
            views[name] = found.views
            if found.fault:
                faults[name] = found.fault
            advance(1)
    return views, faults


def _notes(matches: pd.DataFrame, faults: Mapping[str, str], has_no_rows: bool) -> list[str]:
    provenance, notes = matches.attrs["cedtool"], []
    if matches.empty and not has_no_rows:
        notes.append("The result holds no match.")
    is_unproven = "exact" in matches and matches["exact"].eq(False).any()
    if is_unproven or provenance.get("finished") is False:
        notes.append("The search was stopped before it was proven: better matches may exist.")
    if faults and not provenance.get("recordings"):
        return [
            *notes,
            f"No playback for {listed(faults)}: only a .parquet result remembers its recordings. "
            "Search with -o matches.parquet, or give --source with each file or their folder.",
        ]
    by_fault = defaultdict(list)
    for name, fault in faults.items():
        by_fault[fault].append(name)
    notes += [f"No playback for {listed(own)}: {fault}" for fault, own in by_fault.items()]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [f"In all, {len(faults)} recordings have no playback."]
    return notes


def _left_out(rows: pd.DataFrame, playback: Mapping[str, list[dict[str, Any]]]) -> list[str]:
    """Notes on the rows that have a recording to play, but are not in the page."""
    views = [view for own in playback.values() for view in own]
    left_out = {row for view in views for row in view.get("linked", ())}
    if not left_out:
        return []
    is_filmed = any(view["type"] == "film" for view in views)
    instead = "; they play from the original video while that is in place" * is_filmed
    return [
        f"Clips for {rows['match'].iloc[list(left_out)].nunique():,} of the matches are left "
        f"out, to keep the report small{instead}. Raise --max-video to include them."
    ]


def _motif_pictures(
    result: Shown, provenance: Provenance, labels: list[str], blobs: Blobs
) -> dict[str, list[dict[str, Any]]]:
    """The pictures that the fit drew: every still, then animations while there is room."""
    path, model = result_path(result), provenance.get("model")
    if isinstance(model, dict) and model.get("path"):
        folder = Path(model["path"])
    elif path:
        folder = path.parent
    else:
        return {}
    numbered = {label: re.fullmatch(r"motif (\d+)", label) for label in labels}
    pictures, room = defaultdict(list), _MOST_PICTURE_BYTES
    for extension in (".png", ".svg", ".gif"):
        for label, number in numbered.items():
            file = folder / "pictures" / f"motif_{number and number[1]}{extension}"
            if file.is_file() and file.stat().st_size <= room:
                room -= file.stat().st_size
                blob = blobs.add(file.read_bytes())
                pictures[label].append({"blob": blob, "type": _PICTURE_TYPES[extension]})
    return {
        label: sorted(own, key=lambda one: one["type"] == _PICTURE_TYPES[".svg"])
        for label, own in pictures.items()
    }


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
