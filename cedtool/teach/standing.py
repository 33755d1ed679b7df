"""How the coding stands: the ethogram that the answers give, and how far it can be trusted."""

from statistics import NormalDist
from typing import Any

import numpy as np

from cedtool.core.arrays import Bools, Ints
from cedtool.detect.kernel.examples import on_one_axis
from cedtool.teach.study import Answers, Guesses, TaughtStudy

_FEWEST_DRAWN = 5
_MOST_PASSED = 3  # random clips in a row without an answer, after which none was drawn
_Z = NormalDist().inv_cdf(0.95)


def standing_of(
    study: TaughtStudy, given: Answers, guesses: Guesses, classes: int
) -> dict[str, Any]:
    """`held_back` counts the answers of each class that the other answers foretell."""
    is_right, answer_of = study.held_back(given) == given.classes, _answer_of(study, given)
    coded = guesses.classes.copy()
    coded[answer_of >= 0] = given.classes[answer_of[answer_of >= 0]]
    drawn = _drawn(answer_of[study.shuffled])
    lengths = np.diff(study.spans[:, 1:])[:, 0]
    return {
        "ethogram": _bouts(study.spans, coded).tolist(),
        "shares": (np.bincount(coded.clip(0), lengths, classes) / lengths.sum()).tolist(),
        "held_back": np.bincount(given.classes[is_right], minlength=classes).tolist(),
        "judged": np.bincount(given.classes, minlength=classes).tolist(),
        "accuracy": _accuracy(is_right[drawn], given.classes[drawn]),
    }


def _answer_of(study: TaughtStudy, given: Answers) -> Ints:
    """For each clip the latest answer that covers its middle, or -1."""
    middles, answer_of = on_one_axis(study.spans).sum(axis=1) // 2, np.full(len(study.spans), -1)
    for number, (first, end) in enumerate(middles.searchsorted(on_one_axis(given.spans))):
        answer_of[first:end] = number
    return answer_of


def _drawn(answers: Ints) -> Ints:
    """The answers at the head of the shuffled clips. They are a random sample of the study's time,
    also where a clip was first asked about for another reason."""
    places = np.flatnonzero(answers >= 0)
    breaks = np.flatnonzero(np.diff(places, prepend=-1) > _MOST_PASSED)
    return answers[places[: breaks.min(initial=len(places))]]


def _accuracy(is_right: Bools, classes: Ints) -> dict[str, float] | None:
    """With Wilson's 90% interval, and what always giving the commonest answer would reach."""
    if (count := len(is_right)) < _FEWEST_DRAWN:
        return None
    share, pull = float(is_right.mean()), _Z**2 / count
    half = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4))
    low, high = ((share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
    commonest = float(np.bincount(classes).max() / count)
    return {"share": share, "low": low, "high": high, "clips": count, "commonest": commonest}


def _bouts(spans: Ints, classes: Ints) -> Ints:
    """Rows of (recording, start, end, class): touching clips of one label, joined."""
    places = on_one_axis(spans)
    opens = np.append(True, (places[1:, 0] > places[:-1, 1]) | (np.diff(classes) != 0))
    bouts = np.column_stack([spans[opens, :2], spans[np.roll(opens, -1), 2], classes[opens]])
    return bouts[bouts[:, 3] > 0]
