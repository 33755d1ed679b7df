import base64

import cv2
import matplotlib
import numpy as np
import pandas as pd
from defusedxml import ElementTree

from cedtool import api

WORDS = ["$x^2$", "<b>&", "_hidden", "鳥", "bell\a"]


def fit_into(folder):
    starts = 11 * np.arange(30) + np.arange(30) % 4
    rows = [(start + lag, word, 5) for start in starts for lag, word in enumerate(WORDS)]
    table = pd.DataFrame(rows, columns=["step", "word", "count"])
    api.motifs_fit({"_day $1$": table}, length=5, fps=10, chains=1, output=folder / "fit")
    api.motifs_apply({"_day $1$": table}, model=folder / "fit", output=folder / "new")
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.svg")}


def texts(picture):
    return [one.text for one in ElementTree.fromstring(picture).iter() if one.tag.endswith("text")]


def test_pictures_are_labelled_and_names_stay_text(tmp_path):
    pictures = fit_into(tmp_path)
    shown = texts(pictures["fit/pictures/motif_1.svg"])
    in_order = [word.replace("\a", " ") for word in WORDS]
    assert [text for text in shown if text in in_order] == in_order
    assert {"lag (s)", "word", "probability"} <= set(shown)
    assert {"_day $1$", "motif 1"} <= set(texts(pictures["fit/pictures/timeline.svg"]))
    assert "surprise (nats)" in texts(pictures["new/pictures/timeline.svg"])

    root = ElementTree.fromstring(pictures["fit/pictures/motif_1.svg"])
    link = root.find(".//{*}image").get("{http://www.w3.org/1999/xlink}href")
    stored = np.frombuffer(base64.b64decode(link.partition(",")[2]), np.uint8)
    assert np.array_equal(cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE) < 200, np.eye(5))


def test_the_bytes_do_not_depend_on_the_run_or_on_the_settings_of_matplotlib(tmp_path):
    first = fit_into(tmp_path / "first")
    with matplotlib.rc_context({"axes.grid": True, "font.size": 30}):
        assert fit_into(tmp_path / "second") == first
        assert matplotlib.rcParams["font.size"] == 30
