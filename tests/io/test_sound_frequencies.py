import numpy as np
import pandas as pd
import pytest
import soundfile

from cedtool import api
from cedtool.io.sound_frequencies import add_frequencies

COLUMNS = ["low_hz", "high_hz", "peak_hz"]


def write_sweeps(path, rate, low_hz, high_hz, starts_s, seconds=2, call_s=0.1):
    """Sweeps that are loudest in their middle, over hiss and a louder hum."""
    rng, size = np.random.default_rng(int(low_hz)), round(call_s * rate)
    sound = rng.normal(0, 0.003, seconds * rate)
    sound += 0.3 * np.sin(np.arange(len(sound)) * 2 * np.pi * 0.7 * low_hz / rate)
    sweep = np.sin(2 * np.pi * np.cumsum(np.linspace(low_hz, high_hz, size)) / rate)
    for start_s in starts_s:
        sound[round(start_s * rate) :][:size] += 0.1 * (1 + np.hanning(size)) * sweep
    soundfile.write(path, sound, rate)
    return path


def measured(path, band, spans_s):
    table = pd.DataFrame(spans_s, columns=["start_s", "end_s"]).assign(recording="a")
    origin = {"kind": "sound", "path": str(path), "options": {"band": band}}
    add_frequencies(table, {"recordings": [{"name": "a", "origin": origin}]})
    return table[COLUMNS].to_numpy()


@pytest.mark.parametrize(
    ("rate", "band", "low", "high"),
    [(16_000, "50Hz-8kHz", 2000, 4000), (250_000, "30kHz-110kHz", 60_000, 80_000)],
)
def test_the_ends_and_the_peak_of_a_sweep(tmp_path, rate, band, low, high):
    path = write_sweeps(tmp_path / "a.wav", rate, low, high, [0.5, 19], seconds=20)
    found = measured(path, band, [(19, 19.1), (0.5, 0.6), (0.5, 0.55)])
    middle, slack = (low + high) / 2, (high - low) / 10
    np.testing.assert_allclose(found[:2], [[low, high, middle]] * 2, atol=slack)
    np.testing.assert_allclose(found[2], [low, middle, middle], atol=slack)


def test_a_very_long_row_is_measured_in_excerpts(tmp_path):
    path = write_sweeps(tmp_path / "a.wav", 250_000, 60e3, 80e3, np.arange(0, 20, 0.5), 20)
    found = measured(path, "30kHz-110kHz", [(0, 20)])
    np.testing.assert_allclose(found, [[60e3, 80e3, 70e3]], atol=2e3)


def test_silence_and_a_file_that_is_gone_have_no_frequencies(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(16_000), 16_000)
    for name in ("a.wav", "gone.wav"):
        assert np.isnan(measured(tmp_path / name, "50Hz-8kHz", [(0.1, 0.2)])).all()


def test_they_reach_raven_and_compare(tmp_path):
    starts = np.arange(0.2, 1.9, 0.4)
    lows = {f"m{k}": 2000 + 300 * (k >= 5) + 10 * k for k in range(10)}
    paths = [
        write_sweeps(tmp_path / f"{name}.wav", 16_000, low, low + 2000, starts)
        for name, low in lows.items()
    ]
    labels = pd.DataFrame({"start_s": starts, "end_s": starts + 0.1, "label": "call"})
    model = api.train(
        paths[::9], labels=pd.concat(labels.assign(recording=n) for n in ("m0", "m9"))
    )
    found = api.discover_ed(paths, model=model, output=tmp_path / "found.csv")
    np.testing.assert_allclose(found["low_hz"], found["recording"].map(lows), atol=300)

    api.export(tmp_path / "found.csv", output=tmp_path / "all.selections.txt")
    boxes = pd.read_csv(tmp_path / "all.selections.txt", sep="\t")
    for end in ("Low", "High"):
        assert sorted(boxes[f"{end} Freq (Hz)"]) == sorted(found[f"{end.lower()}_hz"])

    design = pd.DataFrame({"recording": list(lows), "group": [*"aaaaabbbbb"]})
    tests = api.compare(found, design=design, by="group").set_index("measure").loc[COLUMNS]
    np.testing.assert_allclose(tests["mean_b"] - tests["mean_a"], 350, atol=100)
    assert (tests["p_value"] < 0.05).all()
