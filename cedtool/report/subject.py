"""What a report or a figure is about: a result, with the scores and tests that belong to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from cedtool.core.errors import InputError, UsageError
from cedtool.evaluate.files import Evaluation
from cedtool.group.summary import Observation, summary_of
from cedtool.io.files import digest_of
from cedtool.io.labels import LabelSource, label_files
from cedtool.io.provenance import Provenance
from cedtool.io.results import labels_for, load_matches
from cedtool.report.comparisons import Comparison, load_comparison
from cedtool.report.footage import Sources
from cedtool.report.pairs import Pairs, load_pairs
from cedtool.report.shown_results import (
    Shown,
    kind_of,
    load_evaluation,
    load_rows,
    provenance_in,
    result_path,
)
from cedtool.report.timeline import Timeline, natural_key, timeline_of, with_query
from cedtool.report.views import View

_ROUNDING = 0.01  # of a mean, by a spreadsheet that has saved it


@dataclass(eq=False)
class Subject:
    """`matches` are the rows that count. `listed` also has those that a review set aside.

    `provenance` is that of the result, which for synchrony is not that of its moments.
    """

    task: str
    path: Path | None
    provenance: Provenance
    matches: pd.DataFrame
    listed: pd.DataFrame
    has_rows: bool
    files: list[Path]
    fps: float | None
    pairs: Pairs | None = None
    comparison: Comparison | None = None
    evaluations: list[Evaluation] = field(default_factory=list)
    zone: str | None = None
    truth: pd.DataFrame | None = None
    views: dict[str, list[View]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, result: Shown, moments: Shown | None, fps: float | None) -> Self:
        kind, path, pairs = kind_of(result), result_path(result), load_pairs(result, moments)
        files = [own for one in (result, moments) if one is not None and (own := result_path(one))]
        if kind == "matches":
            matches, listed = load_rows(result)
            provenance = matches.attrs["cedtool"]
            return cls(_task_of(matches), path, provenance, matches, listed, True, files, fps)
        if pairs and (rows := pairs.matches) is not None:
            return cls("sd", path, pairs.provenance, rows, rows, True, files, fps, pairs)
        comparison = load_comparison(result) if kind == "comparison" else None
        stated = pairs or comparison
        provenance = stated.provenance if stated else provenance_in(path) if path else {}
        empty = load_matches(pd.DataFrame())
        empty.attrs["cedtool"] = provenance | {"recordings": []}
        scores = [load_evaluation(result)] if kind == "evaluation" else []
        added = pairs, comparison, scores
        return cls(kind, path, provenance, empty, empty, False, files, fps, *added)

    @cached_property
    def seen(self) -> Observation:
        """The recordings in the order of their names, which no order of rows can change."""
        seen = Observation.of(self.listed, self.fps, self.zone)
        names = sorted(seen.clocks, key=natural_key)
        return replace(seen, clocks={name: seen.clocks[name] for name in names})

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_of(self.listed, self.seen.clocks, self.truth, self.seen.gaps)

    def add_truth(self, labels: LabelSource | None, tiers: Sequence[str] | None = None) -> None:
        if labels is not None:
            self.files += label_files(labels)
            self.truth = labels_for(self.listed, labels, fps=self.fps, tiers=tiers)

    def add_footage(self, sources: Sources) -> None:
        """Where events are coded, a recording without any may hold one that was missed."""
        names = self.seen.clocks if self.timeline.labels else with_query(self.listed)["recording"]
        for name, one in sources.footage_of(list(dict.fromkeys(names))).items():
            self.views[name] = one.views
            self.faults |= {name: one.fault} if one.fault else {}

    def add_evaluation(self, source: Shown) -> None:
        """The list of matches gains what it says about each."""
        evaluation, path = load_evaluation(source), result_path(source)
        verdicts = pd.DataFrame(evaluation.get("per_match") or {"match": []})
        verdicts = verdicts.drop_duplicates("match").set_index("match")
        scored = Path(str(evaluation.get("result")))
        own = self.path if self.path and not self.pairs else Path()
        is_other = scored.suffix and own.suffix and scored.stem != own.stem
        if self.has_rows and (is_other or not verdicts.index.isin(self.matches["match"]).all()):
            raise InputError(
                f"{path or 'evaluation'} scores another result ({scored}). Give that, or run "
                "evaluate on this one."
            )
        added = verdicts.drop(columns="label", errors="ignore").astype(object)
        numbers = self.listed["match"]
        self.listed = self.listed.assign(**{str(name): numbers.map(added[name]) for name in added})
        self.evaluations.append(evaluation)
        self.files += [path] if path else []

    def add_comparison(self, source: Shown) -> None:
        if not (self.has_rows or self.pairs):
            raise UsageError("--comparison goes with the result that was compared. Give that.")
        self.comparison, path = load_comparison(source), result_path(source)
        if not self._was_compared(self.comparison):
            raise InputError(
                f"{path or 'comparison'} was made from another result, or from an earlier run or "
                "a review of this one. Give that as the result, or run compare on this one."
            )
        self.files += [path] if path else []

    def _was_compared(self, comparison: Comparison) -> bool:
        """By the file's digest. Without one, each group's mean must lie among our own values."""
        digests = {one["path"]: one["sha256"] for one in comparison.provenance.get("inputs", [])}
        digest = digests.get(comparison.provenance.get("arguments", {}).get("result"))
        if digest and self.path and self.path.is_file():
            return digest in {digest_of(path) for path in self.files if path.is_file()}
        values, tests = self._values(), comparison.tests
        labels = tests["label"][tests["measure"] != "transition"]
        if not labels.isin(values["label"]).all():
            return False
        limits = values.groupby(["label", "measure"])["value"].agg(["min", "max"]).astype(float)
        tests = tests.join(limits, on=["label", "measure"])
        means, slack = tests.filter(regex="^mean_"), _ROUNDING * tests["max"].abs()
        is_outside = means.lt(tests["min"] - slack, axis=0) | means.gt(tests["max"] + slack, axis=0)
        return "bin" in tests or not is_outside.to_numpy().any()

    def _values(self) -> pd.DataFrame:
        """The `label`, `measure` and `value` of those measures that no design can change."""
        sessions = self.matches.attrs["cedtool"].get("sessions", [])
        pairs: list[Any] = [pair for session in sessions for pair in session["pairs"]]
        if pairs := pairs + (self.pairs.rows if self.pairs else []):
            table = pd.DataFrame(pairs).reindex(columns=["synchrony", "synchrony_share"])
            return table.assign(label="synchrony").melt("label", var_name="measure")
        if "label" not in self.matches or (self.matches["label"] == "").all():
            return pd.DataFrame(columns=["label", "measure", "value"])
        summary = summary_of(self.matches, Observation.of(self.matches, self.fps), None)
        return summary.assign(measure="duration", value=summary["mean_s"])


def _task_of(matches: pd.DataFrame) -> str:
    stated = str(matches.attrs["cedtool"].get("task") or "")
    if stated.startswith("motif"):
        return "motifs"
    if stated or {"lag_s", "lag_frames"} & set(matches):
        return stated or "sd"
    is_labelled = "label" in matches and len(matches) and (matches["label"] != "").all()
    return "kinds" if "review" in matches and is_labelled and matches["match"].is_unique else ""
