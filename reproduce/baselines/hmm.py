"""The predictors that Emonet et al. (2011) compare with: an HMM on words, and one on PLSA topics.

Each takes steps x words counts, and gives a distribution over words for every step of `test`
after the first `history`, from the `history` steps before it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array
from scipy.special import softmax

from cedtool.core.arrays import Floats
from cedtool.features.plsa import fit_topics, topic_counts

_ROUNDS = 25
_PSEUDOCOUNT = 0.02


def word_hmm(train: Floats, test: Floats, history: int, states: int, seed: int) -> Floats:
    transitions, emissions, usual = _baum_welch(train, states, np.random.default_rng(seed))
    windows = sliding_window_view(_likelihoods(test, emissions)[:-1], history, axis=0)
    belief = np.tile(usual, (len(windows), 1))
    for step in range(history):
        belief = _normalised(belief * windows[:, :, step]) @ transitions
    return belief @ emissions


def topic_hmm(train: Floats, test: Floats, history: int, states: int, seed: int) -> Floats:
    """With as many topics as states, at most one for each word."""
    words = train.shape[1]
    start = np.random.default_rng(seed).dirichlet(np.ones(words), min(states, words))
    topics = fit_topics(csr_array(train), start)
    train, test = (topic_counts(csr_array(counts), topics) for counts in (train, test))
    return word_hmm(train, test, history, states, seed) @ topics


def _baum_welch(
    counts: Floats, states: int, random: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Transitions, multinomial emissions and how common each state is."""
    examples = random.choice(counts[counts.any(axis=1)], states)
    emissions = _normalised(examples + counts.mean(axis=0) + _PSEUDOCOUNT)
    transitions, usual = np.full((states, states), 1 / states), np.full(states, 1 / states)
    for _ in range(_ROUNDS):
        likelihoods = _likelihoods(counts, emissions)
        forward, backward, belief = np.empty_like(likelihoods), np.ones_like(likelihoods), usual
        for step, likelihood in enumerate(likelihoods):
            forward[step] = _normalised(belief * likelihood)
            belief = forward[step] @ transitions
        for step in range(len(counts) - 1, 0, -1):
            backward[step - 1] = _normalised(transitions @ (likelihoods[step] * backward[step]))
        ahead = (likelihoods * backward)[1:]
        ahead /= (forward[:-1] @ transitions * ahead).sum(axis=1, keepdims=True)
        occupied = _normalised(forward * backward)
        transitions = _normalised(transitions * (forward[:-1].T @ ahead) + _PSEUDOCOUNT)
        emissions, usual = _normalised(occupied.T @ counts + _PSEUDOCOUNT), occupied.mean(axis=0)
    return transitions, emissions, usual


def _likelihoods(counts: Floats, emissions: Floats) -> Floats:
    """Steps x states, each step up to a factor."""
    return np.asarray(softmax(counts @ np.log(emissions).T, axis=1))


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
