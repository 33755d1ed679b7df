"""How features become words, for `quantize` and for every command that runs it on the way."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, cast

import numpy as np

from cedtool.api.columns import some_of
from cedtool.api.inputs import aligned
from cedtool.api.lengths import common_rate, describe_rate, same_rate
from cedtool.core.arrays import Floats
from cedtool.core.codebook import KERNELS, Codebook
from cedtool.core.detector import AS_WORDS
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError, UsageError
from cedtool.core.lazy_weights import missing_frames
from cedtool.core.options import given, one_of
from cedtool.core.read_options import PathName, ReadOptions
from cedtool.core.recording import Recording, Words
from cedtool.formats.codebook_file import read_codebook
from cedtool.quantize.scaling import SCALINGS
from cedtool.quantize.words import CONTEXT_SHARE, Recipe, fit_codebook, word_weights

_log = logging.getLogger(__name__)

_WORDS, _WORDS_WITH_TRANSITIONS = 64, 16
_MOST_BINS = 20_000
_LARGEST_WEIGHT = 1e12
_FITTING = ("words", "transitions", "kernel", "context", "scale", "describe", "as_recorded")
_OF_LEVELS = ("transitions", "kernel", "scale")


class WordOptions(TypedDict, total=False):
    """An absent key or None takes the default."""

    words: int | None
    """The number of centres: 64, or 16 with transitions."""
    transitions: bool
    """Add a bin for each pair of consecutive words."""
    kernel: str | None
    """"adaptive" (the default), "published" or "hard"."""
    context: str | None
    """The duration over which each frame is described; "0" for none."""
    scale: str | None
    """One scale for each "group" of columns with one unit (the default), "column", or "none"."""
    as_recorded: bool
    """Do not fit each recording's gains and offsets to those of the longest."""
    describe: str | None
    """"level", or "shape": the default for one channel in `discover_sd` or from `each_column`."""
    codebook: PathName | Codebook | None
    """Apply this codebook, and fit none."""
    as_words: bool
    """The columns already are word weights."""
    seed: int | None


class Wording:
    """Checked word options, ready to turn recordings into words."""

    def __init__(self, options: Mapping[str, Any], prefers_shapes: bool = False) -> None:
        self._prefers_shapes = prefers_shapes
        self.options = cast("WordOptions", given(options, WordOptions.__optional_keys__))
        self.seed = self.options.get("seed") or 0
        self._kernel = one_of(self.options.get("kernel"), KERNELS, "--kernel")
        self._scaling = one_of(self.options.get("scale"), SCALINGS, "--scale")
        self._transitions = "transitions" in self.options
        usual = _WORDS_WITH_TRANSITIONS if self._transitions else _WORDS
        self._words = cast("int", self.options.get("words", usual))
        context = self.options.get("context")
        self._context = None if context is None else Duration.parse(context, "--context")
        self._check()
        saved = self.options.get("codebook")
        self.files = [] if isinstance(saved, Codebook | None) else [Path(saved)]
        self._codebook = saved if isinstance(saved, Codebook | None) else read_codebook(Path(saved))
        self._has_noted_columns = False
        self.frames_at_once: int | None = None  # if set, words are made on demand

    def _check(self) -> None:
        if self.seed < 0:
            raise UsageError(f"--seed: {self.seed} is negative. Give 0 or more.")
        if self._words < 2 or self._words ** (1 + self._transitions) > _MOST_BINS:
            most = int(_MOST_BINS**0.5) if self._transitions else _MOST_BINS
            raise UsageError(f"--words: {self._words} is out of range. Give 2 to {most}.")
        describe = one_of(self.options.get("describe"), ("level", "shape"), "--describe")
        if describe == "shape" and (idle := given(self.options, _OF_LEVELS)):
            raise UsageError(
                f"--{_first(idle)} has no effect with --describe shape. Leave one of them out."
            )
        for ready, others in (("as_words", (*_FITTING, "codebook")), ("codebook", _FITTING)):
            if ready in self.options and (idle := given(self.options, others)):
                raise UsageError(
                    f"--{_first(idle)} has no effect with --{_first([ready])}. "
                    "Leave one of them out."
                )

    def reading(self, options: Mapping[str, Any]) -> ReadOptions:
        """The reading options among `options`. Word weights are taken as they are, unbridged."""
        reading = given(options, ReadOptions.__optional_keys__)
        unbridged = {"max_gap": "0f"} if "as_words" in self.options else {}
        return cast("ReadOptions", unbridged | reading)

    @property
    def parameters(self) -> dict[str, Any]:
        """The options, for the provenance."""
        by_id = {"codebook": self._codebook.id} if self._codebook else {}
        return dict(self.options) | by_id

    @property
    def bins(self) -> int:
        """The most that the words of a recording of features have."""
        book = self._codebook
        words = len(book.centres) if book else self._words
        return words + words**2 * (book.transitions if book else self._transitions)

    @property
    def words(self) -> int:
        """The centres to fit; 0 with a saved codebook."""
        return 0 if self._codebook else self._words

    @property
    def has_axes(self) -> bool:
        """Whether frames are reduced to a few main axes before they meet the centres."""
        if self._codebook:
            return self._codebook.axes is not None
        return self._scaling != "none" and not (self._context and self._context.amount == 0)

    def words_of(
        self, inputs: Sequence[Recording | Words], min_length: int
    ) -> tuple[list[Words], Codebook | None]:
        """The inputs as words of one codebook; None if they were words already."""
        if isinstance(inputs[0], Words):
            return self._checked(cast("list[Words]", list(inputs))), None
        recordings = aligned(cast("list[Recording]", list(inputs)))
        if "as_words" in self.options:
            return [_as_words(one) for one in recordings], None
        codebook = self._codebook or self._fitted(recordings, min_length)
        name = str(self.files[0]) if self.files else "the codebook"
        return [
            apply_codebook(one, codebook, name, self.frames_at_once) for one in recordings
        ], codebook

    def codebook_for(self, inputs: Sequence[Recording | Words], min_length: int) -> Codebook | None:
        """The codebook that `words_of` would apply, after the same checks."""
        if isinstance(inputs[0], Words):
            self._checked(cast("list[Words]", list(inputs)))
            return None
        recordings = aligned(cast("list[Recording]", list(inputs)))
        if "as_words" in self.options:
            return None
        return self._codebook or self._fitted(recordings, min_length)

    def _wants_shapes(self, first: Recording, context: int) -> bool:
        if "describe" not in self.options:
            is_person = self._prefers_shapes or first.units == first.columns == ("value",)
            is_free = context > 0 and not given(self.options, _OF_LEVELS)
            return is_person and is_free and len(first.columns) == 1
        if str(self.options["describe"]).lower() == "level":
            return False
        if len(first.columns) > 1:
            raise InputError(
                f"--describe shape takes one channel, and {first.where} has {len(first.columns)}. "
                "Choose one with --columns, or give --each-column."
            )
        return True

    def _fitted(self, recordings: Sequence[Recording], min_length: int) -> Codebook:
        context = max(round(CONTEXT_SHARE * min_length), 1)
        if self._context:
            context = self._context.frames(common_rate(recordings))
        recipe = Recipe(
            context,
            self._words,
            self._kernel,
            self._transitions,
            self._scaling,
            self.seed,
            shapes=self._wants_shapes(recordings[0], context),
            calibrates="as_recorded" not in self.options,
        )
        codebook = fit_codebook(recordings, recipe)
        if (unused := codebook.unused_columns) and not self._has_noted_columns:
            self._has_noted_columns = True
            _log.info("Leaving out the columns that are empty in an input: %s.", some_of(unused))
        return codebook

    def _checked(self, words: list[Words]) -> list[Words]:
        first = words[0]
        if idle := given(self.options, _FITTING):
            _log.warning(
                "%s holds words already, so --%s has no effect here; it belongs to `quantize`.",
                first.where,
                _first(idle),
            )
        if self._codebook and self._codebook.id != first.codebook:
            raise InputError(
                f"{first.where} holds words of another codebook than the one given. "
                "Give the recording that it was made from."
            )
        for other in words[1:]:
            if other.codebook != first.codebook or other.weights.shape[1] != first.weights.shape[1]:
                raise InputError(
                    f"{first.where} and {other.where} hold words of different codebooks, which "
                    "cannot be compared. Quantize them in one run, or with the same --codebook."
                )
        return words


def apply_codebook(
    recording: Recording, codebook: Codebook, name: str, frames_at_once: int | None = None
) -> Words:
    """The words of a recording that went through `aligned`. Messages call the codebook `name`."""
    if absent := sorted(set(codebook.columns) - set(recording.columns)):
        raise InputError(
            f"{recording.where} does not fit {name}: it lacks {len(absent)} of its columns "
            f"({some_of(absent)}). "
            "Give a recording of the same channels, read with the same options."
        )
    if extra := sorted(set(recording.columns) - {*codebook.columns, *codebook.unused_columns}):
        raise InputError(
            f"{recording.where} does not fit {name}: it has {len(extra)} other columns "
            f"({some_of(extra)}). Choose the same channels with --columns."
        )
    fps = recording.clock.fps
    if fps and codebook.fps and not same_rate(fps, codebook.fps):
        raise InputError(
            f"{recording.where} has {describe_rate(fps)}, but {name} was made for "
            f"{describe_rate(codebook.fps)}. Give --resample {codebook.fps:.6g}."
        )
    weights = word_weights(recording, codebook, frames_at_once)
    if missing_frames(weights).all():
        raise InputError(
            f"{recording.where}: no frame has a value in every column of {name}. "
            "Fit a codebook that includes this recording."
        )
    return _words(recording, weights, codebook.id)


def _as_words(recording: Recording) -> Words:
    weights = recording.values
    if (wrong := (weights < 0) | (weights > _LARGEST_WEIGHT)).any():
        frame, column = np.argwhere(wrong)[0]
        raise InputError(
            f"{recording.where}: {recording.columns[column]} is {weights[frame, column]:g} in "
            f"frame {frame}, but word weights run from 0 to {_LARGEST_WEIGHT:g}. "
            "Leave out --as-words to have the columns quantized."
        )
    names = hashlib.sha256(repr(recording.columns).encode()).hexdigest()
    return _words(recording, weights, AS_WORDS + names[:16])


def _words(recording: Recording, weights: Floats, codebook: str) -> Words:
    return Words(
        recording.name, weights, codebook, recording.clock, recording.files, recording.origin
    )


def are_given_words(one: Recording | Words, options: Mapping[str, Any]) -> bool:
    """Whether an input's words are the user's own, from `as_words` now or in `quantize`."""
    return one.codebook.startswith(AS_WORDS) if isinstance(one, Words) else "as_words" in options


def _first(keys: Iterable[str]) -> str:
    """The first keyword, spelt as an option."""
    return next(iter(keys)).replace("_", "-")
