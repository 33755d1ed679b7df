"""One sitting: it takes answers at once, and learns from them while the next clip plays."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from cedtool.core.arrays import Ints
from cedtool.core.errors import UsageError
from cedtool.io.label_choice import spelled_alike
from cedtool.teach.lesson import Lesson
from cedtool.teach.review_file import ReviewFile, Row
from cedtool.teach.standing import standing_of
from cedtool.teach.study import Answers, Guesses

Span = tuple[int, int, int]
"""The number of a recording, and a start and an end in it."""

_RANDOM_EVERY, _RANDOM_FROM = 4, 12  # answers; the first ones are worth most where they are chosen
_AHEAD = 3
_LONGEST_LABEL = 100


class _Learnt(NamedTuple):
    given: Answers
    guesses: Guesses
    queue: list[Span]


class Session:
    """Call it from one thread. Its own other thread learns, and calls `prepare` on coming clips."""

    def __init__(
        self,
        lesson: Lesson,
        earlier: tuple[Answers, Ints],
        review: ReviewFile,
        prepare: Callable[[Span], object],
    ) -> None:
        self._lesson, self._study, self._review = lesson, lesson.study, review
        (self._earlier, self._barred), self._prepare = earlier, prepare
        self._decided: list[tuple[Span, int | None]] = []  # None for a skip
        self._learner, self._round = ThreadPoolExecutor(1), 0
        self._learnt = self._learn(self._given(), self._seen())
        self.clip: Span | None = None
        self._advance()

    @property
    def rows(self) -> list[Row]:
        """The answers of this sitting."""
        return self._rows(self._decided)

    def state(self) -> dict[str, Any]:
        labels = self._lesson.labels
        counts = np.bincount(self._given().classes, minlength=len(labels)).tolist()
        return {"labels": labels, "counts": counts, "can_undo": bool(self._decided)}

    def standing(self) -> "Future[dict[str, Any]]":
        """It includes all answers so far."""

        def work() -> dict[str, Any]:
            given, guesses, _ = self._learnt
            return standing_of(self._study, given, guesses, len(self._lesson.labels))

        return self._learner.submit(work)

    def answer(self, span: Span, label: str | None) -> None:
        """Of the present clip; None skips it. The answer is on disk when this returns."""
        if span != self.clip:
            raise UsageError("That clip is no longer the one in question. Reload the page.")
        self._decide([*self._decided, (span, None if label is None else self.add_label(label))])
        self._advance()

    def add_label(self, label: str) -> int:
        if not 0 < len(label.strip()) <= _LONGEST_LABEL or not label.isprintable():
            raise UsageError(f"A label is one line of 1 to {_LONGEST_LABEL} characters.")
        return self._lesson.class_of(spelled_alike([*self._lesson.labels, label])[-1])

    def undo(self) -> None:
        if self._decided:
            span = self._decided[-1][0]
            self._decide(self._decided[:-1])
            self._show(span)

    def go_to(self, recording: int, start: int, end: int) -> None:
        """Ask about a stretch of the user's choice, or about the clip at a single moment."""
        spans = self._study.spans
        own = spans[(spans[:, 0] == recording) & (spans[:, 1] < end) & (spans[:, 2] > start)]
        if not len(own):
            raise UsageError("Nothing was measured there.")
        longest = _AHEAD * int(np.diff(spans[:, 1:]).max())
        start, end = (
            own[0, 1:] if end - start == 1 else (max(start, own[0, 1]), min(end, own[-1, 2]))
        )
        self._show((recording, int(start), int(min(end, start + longest))))

    def close(self) -> None:
        self._learner.shutdown(cancel_futures=True)

    def _decide(self, decided: list[tuple[Span, int | None]]) -> None:
        self._review.save(self._rows(decided))
        self._decided = decided

    def _rows(self, decided: list[tuple[Span, int | None]]) -> list[Row]:
        names, labels = list(self._lesson.clocks), self._lesson.labels
        return [(names[at], a, b, labels[own]) for (at, a, b), own in decided if own is not None]

    def _given(self) -> Answers:
        rows = [(*span, own) for span, own in self._decided if own is not None]
        table = np.vstack([np.column_stack(self._earlier), *rows])
        return Answers(table[:, :3], table[:, 3])

    def _seen(self) -> Ints:
        return np.vstack([self._earlier.spans, *(span for span, _ in self._decided)])

    def _advance(self) -> None:
        seen = self._seen()
        is_free = ~self._study.overlapping(np.vstack([seen, self._barred]))
        free = set(map(tuple, self._study.spans[is_free].tolist()))
        if len(seen) >= _RANDOM_FROM and len(seen) % _RANDOM_EVERY == 0:
            queue = self._drawn(seen)
        elif not (queue := [span for span in self._learnt.queue if span in free]):
            queue = self._learner.submit(self._learn, self._given(), seen).result().queue
        self._show(queue[0] if queue else None)

    def _show(self, span: Span | None) -> None:
        self.clip, self._round = span, self._round + 1
        given, seen, now = (
            self._given(),
            np.vstack([self._seen(), *filter(None, [span])]),
            self._round,
        )

        def work() -> None:
            if now == self._round:  # or else a later round is waiting
                self._learnt = self._learn(given, seen)
                for coming in [*self._learnt.queue[:1], *self._drawn(seen)]:
                    self._prepare(coming)

        self._learner.submit(work)

    def _learn(self, given: Answers, seen: Ints) -> _Learnt:
        guesses = self._study.guesses(given)
        chosen = self._study.choose(_AHEAD, guesses, seen, self._barred)
        return _Learnt(given, guesses, list(map(tuple, self._study.spans[chosen].tolist())))

    def _drawn(self, seen: Ints) -> list[Span]:
        """The next clip of the random order, if there is any."""
        order = self._study.shuffled
        is_taken = self._study.overlapping(np.vstack([seen, self._barred]))
        return list(map(tuple, self._study.spans[order[~is_taken[order]][:1]].tolist()))
