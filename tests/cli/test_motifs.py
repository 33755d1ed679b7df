import contextlib
import io
import json
import signal
import subprocess
import sys

import pandas as pd
import pytest

from reproduce.motif_corpora import plant


def test_from_spikes_to_scores(cedtool, samples, tmp_path):
    day1, day2, labels = (samples / "spikes" / f"{x}.csv" for x in ("day1", "day2", "labels"))
    fit = cedtool("motifs", "fit", day1, "--length", "1s", "-o", "model")
    assert fit.stdout == ""
    assert "3 motifs hold" in fit.stderr
    assert "All 4 chains agree" in fit.stderr

    cedtool("motifs", "apply", day2, "--model", "model", "-o", "day2")
    steps = pd.read_parquet(tmp_path / "day2" / "steps.parquet")
    assert abs(steps["time_s"][steps["surprise"].idxmax()] - 41) < 0.05
    scored = cedtool("evaluate", "events", "day2/matches.parquet", "--truth", labels, "--json")
    scores = json.loads(scored.stdout)
    assert scores["f1"] > 0.95
    assert scores["found"] == scores["true"]

    piped = cedtool(
        "motifs", "predict", "-", "--model", "model", "--last", 0, input=day2.read_text()
    )
    assert pd.read_csv(io.StringIO(piped.stdout))["word"].tolist() == list(range(1, 31))


def test_mistakes_have_their_exit_codes(cedtool, tmp_path):
    (tmp_path / "counts.csv").write_text("step,word,count\n0,a,1\n9,b,-2\n")
    assert "negative" in cedtool("motifs", "fit", "counts.csv", "--length", 3, code=1).stderr
    assert "--length" in cedtool("motifs", "fit", "counts.csv", "--length", "soon", code=2).stderr
    no_model = cedtool("motifs", "apply", "counts.csv", "--model", ".", code=1)
    assert "not a motif model" in no_model.stderr


def test_a_terminated_fit_leaves_only_its_checkpoint(tmp_path):
    plant(0).table().to_parquet(tmp_path / "counts.parquet")
    fit = ["motifs", "fit", "counts.parquet", "--length", "5", "--rounds", "1000000", "-o", "model"]
    # The checkpoint is saved at once, so that its arrival shows that the chains are running.
    program = (
        "from cedtool.motifs.sampler import search; search._SAVE_SECONDS = 0;"
        "from cedtool.cli.app import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", program, *fit], cwd=tmp_path) as process:
        try:
            while not (tmp_path / "model" / "checkpoint.npz").exists():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    pytest.fail(f"the fit ended with {process.wait(0.05)}")
            process.send_signal(signal.SIGTERM)
            assert process.wait(20) == 128 + signal.SIGTERM
        finally:
            process.kill()
    assert [path.name for path in (tmp_path / "model").iterdir()] == ["checkpoint.npz"]
