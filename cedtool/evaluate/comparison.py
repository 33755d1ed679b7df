"""A result beside its true labels: which recordings count, and which label answers to which."""

import logging
import re
from pathlib import Path
from typing import Any

from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.core.segments import Match, Segment, by_label, closest_labels
from cedtool.evaluate.options import EvaluateOptions
from cedtool.io.labels import Labels
from cedtool.io.match_tables import joined_states
from cedtool.io.recording_names import RecordingNames, listed
from cedtool.io.repeated_events import are_new
from cedtool.io.results import (
    clocks_of,
    load_matches,
    matches_in,
    name_of,
    result_files,
    segments_in,
    stated_lengths,
)

Class = tuple[dict[int, Match], list[Segment]]
"""The matches, by number, and the true segments that they should have found."""

_NUMBERED = re.compile(r"(group|kind|motif|match)[ _-]?\d+( \(in .+\))?")  # found without labels

log = logging.getLogger(__name__)


class AgainstTruth:
    """`matches` are by number, best first; `truth` holds the labels of their recordings."""

    def __init__(self, options: EvaluateOptions, all_recordings: bool) -> None:
        result, fps, wanted = options.result, options.fps, options.label
        table, labels = joined_states(load_matches(result)), Labels(options.truth, options.tier)
        provenance = table.attrs["cedtool"]
        self.where = name_of(result)
        self.files = [*result_files(result), *labels.files]
        self.parameters: dict[str, Any] = provenance.get("parameters", {})
        self.description: dict[str, Any] = {
            "result": Path(self.where).name,
            "truth": ", ".join(path.name for path in labels.files) or labels.where,
        }

        rows = matches_in(table)
        order = list(rows)
        self._query: dict[str, Any] | None = provenance.get("query")
        self.is_single = all(len(own) == 1 for own in rows.values())
        if not rows:
            self.is_single = bool(self._query) or "label" in table
        elif self.is_single and "score" in table and table["score"].notna().all():
            scores = dict(zip(table["match"].tolist(), table["score"], strict=True))
            order.sort(key=lambda number: -scores[number])  # one list across the recordings
        self.matches = {number: rows[number] for number in order}
        if not rows:
            log.warning("%s holds no match, so every score is 0.", self.where)

        self._lengths = stated_lengths(table)
        clocks = clocks_of(table, fps)
        if not self._lengths or all_recordings:
            clocks |= self._unmatched(clocks, labels, fps, all_recordings or not clocks)
        truth = labels.on(clocks, open_ended=not self._lengths or all_recordings, by_subject=True)
        truth = truth[are_new(truth) | ~truth["recording"].isin(labels.coded_twice)]
        self._all_truth = list(dict.fromkeys(segments_in(truth)))
        if not self._all_truth:
            raise InputError(f"{labels.where}: there is nothing to score against. Add labels.")
        labelled = {segment.recording for segment in self._all_truth}
        self.recordings = [name for name in clocks if name in labelled]
        if bare := [name for name in clocks if name not in labelled]:
            log.warning(
                "Leaving out %s, for which %s has no label at all. To score a recording in which "
                "nothing happened, give it an interval with any other label.",
                *(listed(bare), labels.where),
            )
            self.matches = {
                number: match
                for number, match in self.matches.items()
                if all(one.recording in labelled for one in match)
            }
            if rows and not (self.matches or self.is_single):
                raise InputError(f"{labels.where}: every match needs labels for {listed(bare)}.")
        self._ends = {name: clock.frames for name, clock in clocks.items()}
        for name, _, end, _ in self._all_truth:
            self._ends[name] = max(self._ends[name], end)

        self._names = {segment.label.casefold(): segment.label for segment in self._all_truth}
        self._names |= {segment.label: segment.label for segment in self._all_truth}
        wanted = [wanted] if isinstance(wanted, str) else wanted or []
        self._wanted = [self._true_name(name) for name in wanted]
        if missing := [name for name in wanted if self._true_name(name) not in self._names]:
            raise InputError(
                f"--label: {labels.where} has no {missing[0]!r} in these recordings. "
                f"Choose from {listed(sorted(set(self._names.values())), 20)}."
            )
        self.truth = [one for one in self._all_truth if not wanted or one.label in self._wanted]

    def whole(self, recording: str) -> Segment:
        """All frames; with no provenance, those up to the last match or label."""
        return Segment(recording, 0, self._ends[recording])

    def classes(self) -> dict[str, Class]:
        """What to score apart: each label of the result, or under "" everything together."""
        found = [segment for match in self.matches.values() for segment in match]
        names = {segment.label for segment in found}
        true = by_label(self._all_truth)
        if names <= {""} or set(true) == {""}:
            return self._unlabelled_class()
        meaning = {name: self._true_name(name) for name in sorted(names)}
        if not any(name in true for name in meaning.values()):
            meaning |= self._stand_ins(found, names)
        classes: dict[str, Class] = {
            name: ({}, true.get(name, [])) for name in self._wanted or meaning.values()
        }
        for number, match in self.matches.items():
            for segment in match:
                if (name := meaning[segment.label]) in classes:
                    own = classes[name][0]
                    own[number] = (*own.get(number, ()), segment._replace(label=name))
        return classes

    def _stand_ins(self, found: list[Segment], names: set[str]) -> dict[str, str]:
        """True labels for a result that has none of them."""
        choices = sorted({segment.label for segment in self.truth})
        if len(names) == len(choices) == 1:
            stand_ins = dict.fromkeys(names, choices[0])
        elif all(map(_NUMBERED.fullmatch, names)):
            log.info("Each label is scored as the true one that it covers most, which flatters it.")
            stand_ins = closest_labels(found, self.truth)
        else:
            log.warning(
                "The result has %s, but the true labels are %s. Give --label to pair them.",
                listed(sorted(names)),
                listed(choices),
            )
            return {}
        log.info("Scored %s.", listed(f"{own} as {true}" for own, true in stand_ins.items()))
        self.description["scored_as"] = stand_ins
        return stand_ins

    def _unlabelled_class(self) -> dict[str, Class]:
        truth, name = self.truth, ", ".join(self._wanted)
        if self._query:
            query = Segment(
                self._query["recording"], self._query["start_frame"], self._query["end_frame"]
            )
            if not self._wanted:
                if (known := closest_labels([query], truth).get("")) is None:
                    raise InputError(f"the query of {self.where} has no true label. Give --label.")
                name, truth = known, by_label(truth)[known]
                log.info("Scored against %r, the label of the query.", name)
            truth = [one for one in truth if self._could_be_found(one, query)]
        elif self.is_single and not self._wanted and len(by_label(truth)) > 1:
            log.info("The result has no labels, so any true event counts. Narrow it with --label.")
        bare = {
            number: tuple(segment._replace(label="") for segment in match)
            for number, match in self.matches.items()
        }
        return {name: (bare, truth)}

    def _could_be_found(self, true: Segment, query: Segment) -> bool:
        """The query is no answer to itself, and the rest of its recording may be no target."""
        if true.recording != query.recording:
            return True
        is_target = any(match[0].recording == true.recording for match in self.matches.values())
        return is_target and (true.end <= query.start or query.end <= true.start)

    def _true_name(self, name: str) -> str:
        return self._names.get(name, self._names.get(name.casefold(), name))

    def _unmatched(
        self, clocks: dict[str, Clock], labels: Labels, fps: float | None, count_them: bool
    ) -> dict[str, Clock]:
        """Clocks for the labelled recordings that the result never names, if they count."""
        names = RecordingNames(clocks)
        absent = [name for name in labels.stated_recordings if not names.find(name)]
        if not count_them:
            if absent and len(absent) < len(labels.stated_recordings):
                log.info(
                    "Left out, as the result never names them: %s. If they were searched, "
                    "give --all-recordings.",
                    listed(absent),
                )
            return {}
        if not absent and not clocks:
            absent = [path.stem for path in labels.files] or ["recording"]
        # Only the events of an empty result get the last rate, and they score 0 at any.
        rate = next((clock.fps for clock in clocks.values() if clock.fps), fps or 1000.0)
        return {name: Clock(1, rate) for name in absent}
