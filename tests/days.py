"""Made-up recordings that run for days."""

import numpy as np
import pandas as pd

DAY = 1440


def watch(days, seed=0, start="2024-03-01", zone=None, asleep=None):
    """Counts by the minute of someone who is up from 07:00 to 23:00."""
    rng = np.random.default_rng(seed)
    times = pd.date_range(start, periods=round(DAY * days), freq="min", tz=zone)
    rest = rng.gamma(0.3, 30, len(times)) if asleep is None else asleep
    counts = np.where((times.hour - 7) % 24 < 16, rng.gamma(4, 100, len(times)), rest)
    return pd.DataFrame({"time": times, "activity": counts.round()})


def machine(days, seed=0, start="2024-03-01", columns=1):
    """Temperatures every five minutes, which are highest at 06:00."""
    rng = np.random.default_rng(seed)
    times = pd.date_range(start, periods=288 * days, freq="5min", name="time")
    daily = 5 * np.sin(np.arange(len(times))[:, None] * np.pi / 144 + np.arange(columns) / 2)
    values = 90 + daily + rng.normal(0, 0.5, daily.shape)
    return pd.DataFrame(values, times).add_prefix("temperature")
