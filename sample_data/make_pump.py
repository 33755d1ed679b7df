"""Write pump/: a month of a pump's temperature and power, and two later days."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FOLDER = Path(__file__).parent / "pump"


def main() -> None:
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-03-02", "2024-04-02 23:50", freq="10min", tz="Europe/Oslo")
    hours = (times.hour + times.minute / 60).to_numpy() + rng.normal(0, 0.3, 32)[times.day - 1]
    power = np.where((hours > 6) & (hours < 18), rng.normal(40, 2, len(times)), 0)
    heat = lfilter([0.15], [1, -0.85], power + rng.normal(0, 2, len(times)))
    table = pd.DataFrame({"temperature (C)": 50 + heat, "power (kW)": power}, times).round(1)
    table.loc["2024-04-02 13:00":"2024-04-02 16:00", "temperature (C)"] += 12
    table = table.tz_localize(None).rename_axis("time").round(1)
    (FOLDER / "logs").mkdir(parents=True, exist_ok=True)
    table[:"2024-03-31"].to_csv(FOLDER / "march.csv.gz", compression={"method": "gzip", "mtime": 0})
    for day in ("2024-04-01", "2024-04-02"):
        table.loc[day].to_csv(FOLDER / f"logs/{day}.csv")


if __name__ == "__main__":
    main()
