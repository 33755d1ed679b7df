"""How features become words, for `quantize` and for every command that runs it on the way."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cedtool.core.columns import aligned, check_fit, some_of
from cedtool.core.durations import Duration
from cedtool.core.errors import InputError
from cedtool.core.lengths import common_rate
from cedtool.core.options import agreed, flag_of
from cedtool.core.recording import Recording
from cedtool.signal.calibration import keeps_levels
from cedtool.words.codebook import AS_WORDS, Codebook
from cedtool.words.codebook_file import read_codebook
from cedtool.words.fitting import CONTEXT_SHARE, Recipe, fit_codebook, table_for, word_weights
from cedtool.words.options import FITTING, KERNELS, OF_LEVELS, SCALINGS, WordOptions
from cedtool.words.traces import trace_of

_log = logging.getLogger(__name__)

_WORDS, _WORDS_WITH_TRANSITIONS = 64, 16
_LARGEST_WEIGHT = 1e12


class Wording:
    """Turns recordings into words as the options say, and keeps what it chose on the way."""

    def __init__(self, options: WordOptions, prefers_shapes: bool = False) -> None:
        self.options, self._prefers_shapes = options, prefers_shapes
        self._words = options.words or (_WORDS_WITH_TRANSITIONS if options.transitions else _WORDS)
        context, saved = options.context, options.codebook
        self._context = None if context is None else Duration.parse(context, "--context")
        self._codebook = saved if isinstance(saved, Codebook | None) else read_codebook(Path(saved))
        self._name = str(saved) if isinstance(saved, Path) else "the codebook"
        self._has_noted_columns = False
        self._recipes: set[Recipe] = set()
        self.calibration: dict[str, dict[str, list[float]] | None] = {}
        self.frames_at_once: int | None = None  # if set, words are made on demand

    @property
    def chosen(self) -> dict[str, Any]:
        """The options that fit the same codebooks, as far as all of them agree."""
        each = [
            {"words": one.words, "context": f"{one.context_frames}f", "describe": "shape"}
            | (
                {}
                if one.shapes
                else {"describe": "level", "kernel": one.kernel, "scale": one.scaling}
            )
            for one in self._recipes
        ]
        return agreed(each)

    @property
    def calibrated(self) -> list[str]:
        return sorted(self.calibration)

    def calibration_report(self) -> dict[str, dict[str, list[float]] | None]:
        """Say which recordings were calibrated, and give the gains and offsets of their columns.

        They are None for a recording whose searches differ in them.
        """
        if names := self.calibrated:
            _log.info("Matched the gains and offsets of %s (--as-recorded).", some_of(names, 4))
        return {name: self.calibration[name] for name in names}

    @property
    def bins(self) -> int:
        """The most that the words of a recording of features have."""
        book = self._codebook
        words = len(book.centres) if book else self._words
        return words + words**2 * (book.transitions if book else self.options.transitions)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of the saved codebook, if there is one."""
        return self._codebook.columns if self._codebook else ()

    @property
    def fps(self) -> float | None:
        return self._codebook.fps if self._codebook else None

    @property
    def words(self) -> int:
        """The centres to fit; 0 with a saved codebook."""
        return 0 if self._codebook else self._words

    @property
    def has_axes(self) -> bool:
        """Whether frames are reduced to a few main axes before they meet the centres."""
        if self._codebook:
            return self._codebook.axes is not None
        return self.options.scale != "none" and not (self._context and self._context.amount == 0)

    def words_of(
        self, inputs: Sequence[Recording], min_length: int
    ) -> tuple[list[Recording], Codebook | None]:
        """The inputs as words of one codebook; None if they were words already."""
        if inputs[0].is_words:
            return self._checked(list(inputs)), None
        recordings = aligned(list(inputs))
        if self.options.as_words:
            return [_as_words(one) for one in recordings], None
        codebook = self._codebook or self._fitted(recordings, min_length)
        return [self.apply(one, codebook) for one in recordings], codebook

    def maker(
        self, inputs: Sequence[Recording], min_length: int
    ) -> tuple[Callable[[int], Recording], str]:
        """As `words_of`, but it gives the words of one input at a time, and the codebook's id."""
        if inputs[0].is_words or self.options.as_words:
            words = self.words_of(inputs, min_length)[0]
            return lambda index: words[index].in_memory(), words[0].codebook
        recordings = aligned(list(inputs))
        codebook = self._codebook or self._fitted(recordings, min_length)
        return lambda index: self.apply(recordings[index].in_memory(), codebook), codebook.id

    def apply(self, recording: Recording, codebook: Codebook, name: str = "") -> Recording:
        """The words of a recording that went through `aligned`. `name` is the codebook's."""
        name = name or self._name
        check_fit(recording, codebook.columns, codebook.unused_columns, codebook.fps, name)
        table = table_for(recording, codebook, not self.options.as_recorded)
        if not table.present.any():
            raise InputError(
                f"{recording.where}: no frame has a value in every column of {name}. "
                "Fit a codebook that includes this recording."
            )
        if table.conversions:
            probe = np.array([[0.0], [1.0]]).repeat(recording.values.shape[1], axis=1)
            offsets, ones = replace(table, values=probe, limits=None)[:]
            own = {"gains": (ones - offsets).tolist(), "offsets": offsets.tolist()}
            if self.calibration.setdefault(recording.name, own) != own:
                self.calibration[recording.name] = None
        weights = word_weights(table, codebook, self.frames_at_once)
        return recording.as_words(weights, codebook.id, trace_of(table, codebook))

    def codebook_for(self, inputs: Sequence[Recording], min_length: int) -> Codebook | None:
        """The codebook that `words_of` would apply, after the same checks."""
        if inputs[0].is_words:
            self._checked(list(inputs))
            return None
        recordings = aligned(list(inputs))
        if self.options.as_words:
            return None
        return self._codebook or self._fitted(recordings, min_length)

    def _wants_shapes(self, first: Recording, context: int) -> bool:
        if self.options.describe is None:
            is_split = first.origin is not None and bool(first.origin.options.get("each_column"))
            is_free = context > 0 and not self.options.given(*OF_LEVELS)
            return (self._prefers_shapes or is_split) and is_free and len(first.columns) == 1
        if self.options.describe == "level":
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
            self.options.kernel or KERNELS[0],
            self.options.transitions,
            self.options.scale or SCALINGS[0],
            self.options.seed,
            shapes=self._wants_shapes(recordings[0], context),
            calibrates=not (self.options.as_recorded or keeps_levels(recordings)),
        )
        codebook = fit_codebook(recordings, recipe)
        self._recipes.add(recipe)
        if recipe.shapes and self.options.describe is None:
            _log.info("Words stand for the shapes of the one channel (--describe shape).")
        if (unused := codebook.unused_columns) and not self._has_noted_columns:
            self._has_noted_columns = True
            _log.info(
                "Leaving out the columns that an input lacks in many frames: %s.", some_of(unused)
            )
        return codebook

    def _checked(self, words: list[Recording]) -> list[Recording]:
        first = words[0]
        if idle := self.options.given(*FITTING):
            _log.warning(
                "%s holds words already, so %s has no effect here; it belongs to `quantize`.",
                first.where,
                flag_of(next(iter(idle))),
            )
        if self._codebook and self._codebook.id != first.codebook:
            raise InputError(
                f"{first.where} holds words of another codebook than the one given. "
                "Give the recording that it was made from."
            )
        for other in words[1:]:
            if other.codebook != first.codebook or other.values.shape[1] != first.values.shape[1]:
                raise InputError(
                    f"{first.where} and {other.where} hold words of different codebooks, which "
                    "cannot be compared. Quantize them in one run, or with the same --codebook."
                )
        return words


def _as_words(recording: Recording) -> Recording:
    weights = recording.values
    if (wrong := (weights < 0) | (weights > _LARGEST_WEIGHT)).any():
        frame, column = np.argwhere(wrong)[0]
        raise InputError(
            f"{recording.where}: {recording.columns[column]} is {weights[frame, column]:g} in "
            f"frame {frame}, but word weights run from 0 to {_LARGEST_WEIGHT:g}. "
            "Leave out --as-words to have the columns quantized."
        )
    names = hashlib.sha256(repr(recording.columns).encode()).hexdigest()
    return recording.as_words(weights, AS_WORDS + names[:16])


def are_given_words(one: Recording, options: WordOptions) -> bool:
    """Whether an input's words are the user's own, from `as_words` now or in `quantize`."""
    return one.codebook.startswith(AS_WORDS) if one.is_words else options.as_words
