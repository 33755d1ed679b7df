"""Actions between rests, and activities that follow each other."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchmarks.studies.parts import (
    BOUT,
    ONE_OFF,
    PATH,
    PHASE,
    REST,
    TEMPLATE,
    Labelled,
    between,
    faded,
    heard,
    jitter,
    laid_out,
    noise,
    rest,
    rhythm,
    warped,
)


def _other_people(rng: Generator, study: Labelled) -> Labelled:
    spread = rng.choice([0, 0.15])

    def recalibrated(table: np.ndarray) -> np.ndarray:
        gains, offsets = spread * rng.normal(size=(2, table.shape[1]))
        return table * np.exp(gains) + offsets

    return study.mapped(recalibrated)


def _changing(rng: Generator, kinds: int, count: int) -> np.ndarray:
    return np.cumsum(rng.integers(1, kinds, count)) % kinds


def gestures(rng: Generator) -> Labelled:
    columns, kinds, usual = rng.choice([3, 6, 15]), rng.integers(3, 9), rng.choice([40, 80, 150])
    lengths, pause = usual * np.exp(rng.uniform(-0.5, 0.5, kinds)), rng.choice([0.3, 0.6, 2])
    templates = [
        (noise(rng, TEMPLATE, columns, rng.uniform(6, 25)) + 0.7 * rng.normal(size=columns))
        * jitter(rng, 0.4)
        for _ in range(kinds)
    ]
    is_in_order, recordings = rng.random() < 0.4, []
    for _ in range(rng.integers(2, 5)):
        parts = [rest(usual * pause, columns)]
        for kind in (np.arange(2 * kinds) if is_in_order else rng.permutation(2 * kinds)) % kinds:
            template = templates[kind] * (1 + 0.25 * noise(rng, TEMPLATE, columns, 25))
            event = warped(rng, template, lengths[kind] * jitter(rng, 0.15), 0.25)
            after = rest(usual * pause * rng.uniform(0.5, 1.5), columns)
            parts += [(faded(event, 1 / 6), kind), after]
        recordings.append(parts)
    study = laid_out(recordings, 0.6 * lengths.min(), 1.6 * lengths.max())
    return _other_people(rng, study.noisy(rng, 0.05).noisy(rng, 0.08, usual / 6))


def bursts(rng: Generator) -> Labelled:
    """Rhythmic actions of very different lengths, between rests."""
    columns, kinds, pause = rng.choice([1, 3, 8]), rng.integers(2, 6), rng.choice([40, 80, 400])
    bouts = [rhythm(rng, columns, rng.uniform(8, 35)) for _ in range(kinds)]
    parts, spread = [rest(pause, columns)], rng.choice([0.15, 0.45])
    for kind in rng.integers(kinds, size=rng.integers(2 * kinds + 1, 6 * kinds)):
        event = bouts[kind](np.clip(140 * jitter(rng, spread), 50, 480))
        parts += [(faded(event, 0.06), kind), rest(pause * jitter(rng, 0.5), columns)]
    return laid_out([parts], 40, 480, BOUT).noisy(rng, rng.uniform(0.03, 0.3))


def activities(rng: Generator) -> Labelled:
    """Rhythms and held postures, with a transition between them or none."""
    columns, kinds, usual = rng.choice([3, 6, 20]), rng.integers(3, 8), rng.choice([100, 200])
    has_postures, has_transitions = rng.random(2) < 0.5
    bouts = [rhythm(rng, columns, usual / rng.uniform(2, 8)) for _ in range(kinds)]
    postures, recordings = 1.2 * rng.normal(size=(kinds, columns)), []
    for _ in range(rng.integers(2, 5)):
        parts = []
        for kind in _changing(rng, kinds, rng.integers(6, 12)):
            frames = usual * rng.uniform(1.2, 7 if has_postures else 3.5)
            held = postures[kind] + 0.15 * rng.normal(size=columns)
            held = held + 0.03 * noise(rng, frames, columns, 10)
            parts.append((held if has_postures and kind % 2 else bouts[kind](frames), kind))
            if has_transitions:
                parts.append((0.3 * noise(rng, usual * rng.uniform(0.2, 0.8), columns, 8), REST))
        recordings.append(parts)
    study = laid_out(recordings, usual, usual * (10 if has_postures else 5), BOUT).smoothed(1)
    return _other_people(rng, study.noisy(rng, rng.uniform(0.03, 0.25)))


def abrupt(rng: Generator) -> Labelled:
    """Rhythms that change from one frame to the next."""
    columns, kinds = rng.choice([2, 4, 9]), rng.integers(2, 9)
    bouts = [rhythm(rng, columns, rng.uniform(10, 28)) for _ in range(kinds)]
    order = _changing(rng, kinds, kinds * rng.integers(3, 7))
    parts = [(bouts[kind](rng.uniform(115, 320)), kind) for kind in order]
    return laid_out([parts], 100, 600, BOUT).noisy(rng, rng.uniform(0.03, 0.15))


def textures(rng: Generator) -> Labelled:
    """Noises of different colours and sizes, one after another."""
    columns, kinds, usual = rng.choice([1, 3, 8]), rng.integers(2, 6), between(rng, 100, 300)
    widths, sizes = (
        np.exp(rng.uniform(-1, 2, kinds)),
        np.exp(0.8 * rng.normal(size=(kinds, columns))),
    )
    levels = rng.choice([0.2, 1]) * rng.normal(size=(kinds, columns))
    parts = [
        (
            levels[kind]
            + sizes[kind] * noise(rng, usual * jitter(rng, 0.3), columns, widths[kind]),
            kind,
        )
        for kind in _changing(rng, kinds, kinds * rng.integers(2, 7))
    ]
    return laid_out([parts], 0.5 * usual, 2.2 * usual, BOUT).noisy(rng, 0.05)


def _order(rng: Generator, kinds: int, count: int) -> np.ndarray:
    """In blocks, in turn, or at random with some kinds rare and some events of no kind."""
    way = rng.random()
    if way < 0.4:
        return np.arange(count) * kinds // count if way < 0.25 else np.arange(count) % kinds
    order = rng.choice(kinds, count, p=rng.dirichlet(np.full(kinds, rng.choice([1, 5]))))
    return np.where(rng.random(count) < rng.choice([0, 0, 0.15, 0.4]), ONE_OFF, order)


def calls(rng: Generator) -> Labelled:
    """The band energies of syllables: whistles, stacks of harmonics, buzzes and strikes."""
    kinds, bands, usual = rng.integers(1, 10), np.arange(32), between(rng, 8, 40)
    loudest, harmonics, strikes = between(rng, 4, 1e4), rng.choice([1, 3]), rng.random() < 0.15

    def syllable() -> np.ndarray:
        pitch = rng.uniform(5, 26 - 4 * harmonics) + rng.choice([0.3, 2.5]) * noise(rng, 60, 1, 15)
        width, spacing = rng.choice([0.8, 1.5, 5]), rng.uniform(5, 9)
        partials = (
            np.exp(-(((bands - pitch - n * spacing) / width) ** 2)) for n in range(harmonics)
        )
        energies = sum(one * between(rng, 0.1, 1) for one in partials)
        energies = loudest * energies * np.exp(rng.choice([0.3, 1.5]) * noise(rng, 60, 1, 4))
        decay = np.exp(-np.linspace(0, np.log(loudest), 60))[:, None]
        return energies * decay if strikes else faded(energies, rng.uniform(0.05, 0.3))

    templates, lengths = (
        [syllable() for _ in range(kinds)],
        usual * np.exp(rng.uniform(-0.7, 0.7, kinds)),
    )
    gap, spread, song = between(rng, 0.15, 5), between(rng, 0.04, 0.4), rng.choice([8, 25, 200])
    parts, gaps = [], np.exp(0.4 * rng.normal(size=kinds + 2))
    for number, kind in enumerate(
        _order(rng, kinds, int(between(rng, 15, 130) / max(gap, 1) ** 0.5))
    ):
        template, frames = (templates[kind], lengths[kind]) if kind >= 0 else (syllable(), usual)
        event = warped(rng, template, max(frames * jitter(rng, spread), 4), 0.1)
        pause = usual * (
            gap * gaps[kind] * jitter(rng, 0.3) if number % song else between(rng, 3, 15)
        )
        parts += [rest(pause + 1, len(bands)), (event * jitter(rng, 0.6), kind)]
    study = laid_out([[*parts, rest(50, len(bands))]], 0.4 * usual, 2.5 * usual)
    hum, rumble = rng.choice([0, 1]), np.exp(-bands / 4)
    return heard(
        rng, study.mapped(lambda x: x + hum * rumble * np.exp(1.5 * noise(rng, len(x), 1, 10)))
    )


def whistles(rng: Generator) -> Labelled:
    """Thin calls: of a few types, or all of one kind whose pitch and course are free."""
    bands, usual, kinds = np.arange(24), between(rng, 10, 50), rng.choice([1, 1, 1, 2, 3, 5])
    is_free, loudest, width = kinds == 1, between(rng, 5, 500), rng.uniform(0.6, 1.4)
    sizes = np.array([rng.choice([0.3, 2, 4]), 3, 2, 1])  # of pitch, slope, bend and jump
    courses = np.hstack([PHASE**0, 2 * PHASE - 1, np.cos(2 * np.pi * PHASE), np.sign(PHASE - 0.6)])
    types, variety = (
        rng.normal(size=(kinds, 4)),
        between(rng, *(0.2, 1) if is_free else (0.02, 0.2)),
    )
    spread, gap = rng.uniform(0.25, 0.6) if is_free else rng.uniform(0.05, 0.25), between(rng, 1, 6)
    parts = []
    for kind in rng.integers(kinds, size=int(between(rng, 12, 90))):
        pitch = 12 + courses @ (sizes * (types[kind] + variety * rng.normal(size=4)))
        pitch = warped(rng, pitch[:, None], max(usual * jitter(rng, spread), 5), 0.1).clip(1, 22)
        loudness = loudest * jitter(rng, 1) * np.exp(spread * 3 * noise(rng, len(pitch), 1, 3))
        call = faded(loudness * np.exp(-(((bands - pitch) / width) ** 2)), 0.15)
        parts += [rest(usual * gap * jitter(rng, 0.7) + 2, len(bands)), (call, kind)]
    return heard(rng, laid_out([[*parts, rest(usual, len(bands))]], 0.3 * usual, 2.8 * usual))


def _action(rng: Generator, way: str, columns: int) -> Callable[[float], np.ndarray]:
    """Makes performances of one action, given their frames."""
    direction = rng.normal(size=columns) * np.exp(0.6 * rng.normal(size=columns))
    wiggles, edge = noise(rng, TEMPLATE, columns, between(rng, 6, 30)), rng.uniform(0.08, 0.4)
    if way == "rhythm":
        bout = rhythm(rng, columns, between(rng, 4, 20))
        return lambda frames: faded(bout(frames), edge / 2)
    if way == "muscle":
        force = faded(abs(direction) * np.exp(0.4 * wiggles), edge)
        return lambda frames: warped(rng, force, frames, 0.2) * noise(rng, frames, columns)
    template = {
        "sines": np.sin(np.pi * PHASE * np.arange(1, 5)) @ rng.normal(size=(4, columns)) / 2,
        "gesture": faded(wiggles + rng.uniform(0, 1.5) * direction, edge),
        "hold": faded(direction + 0.1 * wiggles, edge),
        "effort": faded(abs(direction) * np.exp(0.4 * wiggles), edge),
        "strike": faded((direction + rng.choice([0.2, 2]) * wiggles) * np.exp(-3 * PHASE), 0.04),
        "switch": abs(direction) * (0.15 + (wiggles[:, :1] > rng.uniform(-1.5, 0.5))),
    }[way]
    variety, warp = between(rng, 0.02, 0.4), between(rng, 0.03, 0.3)
    return lambda frames: warped(
        rng, template * (1 + variety * noise(rng, TEMPLATE, columns, 20)), frames, warp
    )


_WAYS = ("sines", "gesture", "gesture", "hold", "effort", "strike", "switch", "rhythm", "muscle")


def actions(rng: Generator) -> Labelled:
    """Any of the ways to act, between rests that are long or short, clean or restless."""
    columns, usual, way = rng.choice([1, 2, 3, 6, 6, 12]), between(rng, 15, 90), rng.choice(_WAYS)
    usual *= 3 if way in ("rhythm", "muscle") else 1
    kinds, pause = (
        rng.integers(1, 4 if columns < 3 else 13),
        between(rng, 0.25, rng.choice([3, 15])),
    )
    makers = [_action(rng, way, columns) for _ in range(kinds)]
    sizes = np.exp(between(rng, 0.1, 0.7) * rng.normal(size=kinds + 2))
    lengths = usual * np.exp(rng.choice([0.05, 0.3, 0.5]) * rng.normal(size=kinds + 2))
    spread, irregular, fidget = (
        between(rng, 0.04, 0.4),
        between(rng, max(0.1, 0.1 / pause), 0.8),
        rng.choice([0, 0, 0.05, 0.15]),
    )
    count = int(kinds * between(rng, 2.5, 120 / (kinds + 1)) / max(pause / 3, 1) ** 0.5) + 4
    level, slip, parts = np.zeros(columns), rng.choice([0, 0, 0.05, 0.15]), []
    for kind in _order(rng, kinds, count):
        still = np.zeros((int(usual * pause * jitter(rng, irregular)) + 2, columns))
        still += fidget * (rng.random() < 0.4) * faded(noise(rng, *still.shape, usual / 8), 0.3)
        maker = makers[kind] if kind >= 0 else _action(rng, way, columns)
        event = (
            maker(max(lengths[kind] * jitter(rng, spread), 5)) * sizes[kind] * jitter(rng, spread)
        )
        landing = slip * rng.normal(size=columns) - level
        event = event + level + np.linspace(0, 1, len(event))[:, None] * landing
        parts += [(still + level, REST), (event, kind)]
        level = level + landing
    parts.append((np.tile(level, (int(usual * pause) + 2, 1)), REST))
    files = np.array_split(np.arange(len(parts) // 2), rng.choice([1, 1, 2, 4]))
    recordings = [parts[2 * own[0] : 2 * own[-1] + 3] for own in files]
    study = laid_out(
        recordings,
        0.6 * lengths.min(),
        1.7 * lengths.max(),
        BOUT if way in ("rhythm", "muscle") else PATH,
    )
    if way == "effort":
        study = study.mapped(lambda x: (x + 0.03) * np.exp(0.3 * noise(rng, *x.shape, usual / 30)))
    study = study.noisy(rng, between(rng, 0.003, 0.25))
    return _other_people(
        rng, study.noisy(rng, between(rng, 0.003, 0.15), usual * between(rng, 0.1, 5))
    )


def moves(rng: Generator) -> Labelled:
    """Quick moves to anywhere, as of the gaze or a reaching hand, with long stays between."""
    columns, usual, pause = rng.choice([1, 2, 2, 3]), between(rng, 8, 40), between(rng, 1.5, 15)
    place, spread, overshoot, parts = (
        np.zeros(columns),
        rng.uniform(0.2, 1),
        rng.uniform(0, 0.15),
        [],
    )
    for _ in range(int(between(rng, 10, 60))):
        size, way = jitter(rng, spread), rng.normal(size=columns) - 0.2 * place
        frames = max(usual * size**0.4 * jitter(rng, 0.15), 4)
        time = np.linspace(0, 1.25, int(frames * 1.25))[:, None]
        course = (
            np.sin(np.pi / 2 * time.clip(max=1)) ** 2
            + overshoot * np.sin(np.pi * time / 1.25) ** 2 * time**4
        )
        path = place + course * size * way / np.linalg.norm(way)
        stay = np.tile(place, (int(usual * pause * jitter(rng, 0.5)), 1))
        parts += [(stay, REST), (path[: int(frames)], 0), (path[int(frames) :], REST)]
        place = path[-1]
    study = laid_out([[*parts, (np.tile(place, (int(usual), 1)), REST)]], 0.4 * usual, 2.2 * usual)
    study = study.noisy(rng, between(rng, 0.002, 0.04), rng.choice([0, 1]))
    return study.noisy(rng, between(rng, 0.003, 0.1), usual * between(rng, 1, 8))


FAMILIES = (
    gestures,
    bursts,
    activities,
    activities,
    abrupt,
    textures,
    moves,
    calls,
    calls,
    whistles,
    *[actions] * 6,
)
