"""Every value of the method that was set by trial, on the sets that docs/performance.md names.

On those, discriminant axes, kernel embeddings, noise from neighbouring windows and a fitted ranking
of divisions gain nothing.
"""

from dataclasses import dataclass

WINDOW = 8
"""The blocks in a window, the shortest stretch by which a state is recognised."""


@dataclass(frozen=True)
class StateTuning:
    # The sample
    most_blocks: int = 8192  # at each length of window
    most_frames: int = 1 << 20  # likewise, unless that is too few windows
    shortest_window: int = 16  # frames, where no minimum length is given
    fewest_windows: int = 10
    filter_span: float = 1.0  # in windows: the stretch that the widest filters must fit well

    # The axes
    axes: int = 16
    shrinkage: float = 0.87  # of the noise's covariance towards its diagonal
    ridge: float = 0.3  # of the median noise, added so that no quiet feature gains a great weight
    between: float = 0.05  # the share of the differences between recordings that counts as noise
    wander: float = 0.4  # of the variance that a level's memory gives a window, counted as noise
    wander_windows: float = 100  # with more windows, ever less of what lasts is chance
    # A level moves in steps, and does not wander, if some windows hardly change it: wander is at
    # most `step_ratio` times the squared change that the `step_share` of windows stay within.
    step_ratio: float = 250.0
    step_share: float = 0.15

    # The states
    most_kinds: int = 16  # unless more are asked for
    switch_cost: float = 0.3  # of a window's usual misfit
    new_kind: float = 2.0  # usual misfits: an idle stretch this far from all states is another

    # The merit of a division, which is about 0.2 to 0.8
    entropy_bonus: float = 0.02  # for each nat: where no division is clear, a finer one
    return_bonus: float = 0.2  # if all states are visited more than once
    length_bonus: float = 0.06  # for each factor of e in the window: states, and not their phases
    near_tie: float = 0.025  # a division with this much less merit has 1/e of the say

    # The test against noise
    noise_margin: float = 3.0  # standard deviations of the gain in likelihood
    walk_margin: float = 7.0  # likewise, against a random walk
    # Noise separates this well about once in a hundred times, and better for each factor of e in
    # the number of windows.
    noise_separation: float = 0.25
    noise_growth: float = 0.03
    averaged_out: float = 0.1  # the share of a level's variance that is left in windows' means
    lasting_level: float = 0.5  # that share, above which the level may be a random walk
