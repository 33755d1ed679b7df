import io

import pandas as pd


def test_train_then_detect_without_loading_an_optimiser(cedtool, samples):
    takes, labels = [samples / f"take{n}.csv" for n in (1, 2, 3)], samples / "labels.csv"
    options = ["--labels", labels, "--label", "walk", "--label", "wave", "-o", "model.json"]
    assert "walk: 2 examples" in cedtool("train", *takes[:2], *options).stderr

    arguments = ["discover", "ed", takes[2], "--model", "model.json"]
    done = cedtool(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    found = pd.read_csv(io.StringIO(done.stdout))
    assert sorted(found["label"]) == ["walk", "walk", "wave"]
    assert found["distance"].isna().all()
    assert "numba" in done.stderr
    assert "scipy.optimize" not in done.stderr
