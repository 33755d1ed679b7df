"""Changes that make one labelled study into many."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.signal import resample_poly

from benchmarks.studies.parts import PATH, Labelled, between, noise, warped


def reversed_in_time(study: Labelled) -> Labelled:
    events, sizes = study.events.copy(), np.array([len(table) for table in study.tables])
    events[:, 1:3] = sizes[events[:, :1].astype(int)] - events[:, 2:0:-1]
    return replace(study.mapped(lambda table: table[::-1]), events=events)


def resampled(study: Labelled, up: int, down: int) -> Labelled:
    def changed(table: np.ndarray) -> np.ndarray:
        missing = np.isnan(table)
        values = np.where(missing, np.nanmedian(table, axis=0), table) if missing.any() else table
        return resample_poly(values, up, 1, padtype="line") if up > 1 else table[::down]

    ratio = up / down
    return replace(
        study.mapped(changed),
        events=study.events * [1, ratio, ratio, 1, 1],
        shortest=max(int(study.shortest * ratio), 1),
        longest=int(study.longest * ratio) + 1,
        rate=study.rate * ratio,
    )


def joined(rng: Generator, one: Labelled, other: Labelled) -> Labelled:
    """Two studies in the same columns and kinds of their own, in separate files or end to end."""
    columns = one.tables[0].shape[1]
    mixing = rng.normal(size=(other.tables[0].shape[1], columns))
    gain = (
        np.vstack(one.tables).std()
        / (np.vstack(other.tables) @ mixing).std()
        * between(rng, 0.5, 1.5)
    )
    tables = [table @ mixing * gain for table in other.tables]
    events = other.events + np.outer(other.events[:, 3] >= 0, [0, 0, 0, 100, 0])
    events[:, 0] += len(one.tables)
    if rng.random() < 0.7:
        events[events[:, 0] == len(one.tables), 1:3] += len(one.tables[-1])
        events[:, 0] -= 1
        tables = [*one.tables[:-1], np.vstack([one.tables[-1], tables[0]]), *tables[1:]]
    else:
        tables = [*one.tables, *tables]
    limits = min(one.shortest, other.shortest), max(one.longest, other.longest)
    return Labelled(tables, np.vstack([one.events, events]), *limits)


def by_other_people(rng: Generator, study: Labelled) -> Labelled:
    """Each recording is a little turned and stretched, and that drifts as a person tires."""
    values, usual = np.vstack(study.tables), np.median(np.diff(study.events[:, 1:3]))
    centre, spreads = np.nanmedian(values, axis=0), np.nanstd(values, axis=0) + 1e-9
    amount, drift = between(rng, 0.06, 0.35), rng.choice([0, 0.5, 1])

    def changed(table: np.ndarray) -> np.ndarray:
        turns = rng.normal(size=(2, len(centre), len(centre))) / np.sqrt(len(centre))
        own, later = np.nan_to_num((table - centre) / spreads) @ turns
        return table + amount * spreads * (own + drift * noise(rng, len(own), 1, 5 * usual) * later)

    return study.mapped(changed)


def with_opposites(rng: Generator, study: Labelled) -> Labelled:
    """Half of a kind's events run backwards as another kind, if that is clearly another path."""
    tables, events = [table.copy() for table in study.tables], study.events.copy()
    for kind in np.unique(events[(events[:, 3] >= 0) & (events[:, 4] == PATH), 3]):
        rows = rng.permutation(np.flatnonzero(events[:, 3] == kind))
        parts = [tables[at][start:end] for at, start, end in events[rows, :3].astype(int)]
        if len(rows) < 4 or min(map(len, parts)) < 4 or rng.random() < 0.3:
            continue
        paths = np.array([warped(rng, part, 16, 0) for part in parts])
        usual = paths.mean(axis=0)
        if ((usual - usual[::-1]) ** 2).mean() > 6 * paths.var(axis=0, ddof=1).mean():
            events[rows[::2], 3] += 1000
            for part in parts[::2]:
                part[:] = part[::-1].copy()
    return replace(study, tables=tables, events=events)


def with_idle_time(rng: Generator, study: Labelled) -> Labelled:
    """After each recording, the sensor lies in another posture for half as long."""
    values = np.vstack(study.tables)
    spreads = np.nanstd(values, axis=0) + 1e-9
    level = np.nanmean(values, axis=0) + spreads * rng.normal(size=len(spreads))
    quiet = between(rng, 0.002, 0.05) * spreads
    return study.mapped(
        lambda x: np.vstack([x, level + quiet * noise(rng, len(x) // 2 + 1, len(level))])
    )


def disturbed(rng: Generator, study: Labelled) -> Labelled:
    """By chance: backwards, at another rate, noisier, smoother, skewed, or with idle time."""
    usual = np.median(np.diff(study.events[:, 1:3])) if len(study.events) else 30.0
    frames = sum(len(table) for table in study.tables)
    if rng.random() < 0.2:
        study = reversed_in_time(study)
    if rng.random() < 0.3 and usual >= 24:
        down = int(between(rng, 2, max(usual / 8, 2)))
        study, usual = resampled(study, 1, down), usual / down
    spreads = np.nanstd(np.vstack(study.tables), axis=0) + 1e-9
    if rng.random() < 0.3:
        level, width = between(rng, 0.02, 0.25), rng.choice([0, usual / 15, usual])
        study = study.mapped(lambda x: x + level * spreads * noise(rng, *x.shape, width))
    if rng.random() < 0.12 and usual > 20:
        study = study.smoothed(usual / between(rng, 15, 50))
    if rng.random() < 0.08 and not study.units:
        centre, skew = np.nanmean(np.vstack(study.tables), axis=0), rng.uniform(0.2, 0.7)
        study = study.mapped(lambda x: np.exp(skew * ((x - centre) / spreads).clip(-6, 6)))
    if rng.random() < 0.08:
        study = with_idle_time(rng, study)
    if rng.random() < 0.1 and frames < 20_000:
        study = resampled(study, rng.integers(2, 5), 1)
    return study
