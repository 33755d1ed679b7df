import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError


def touching(labels, every_frame):
    """A result of `discover kinds` whose rows of 50 frames fill its recording."""
    starts = 50 * np.arange(len(labels))
    table = pd.DataFrame({"recording": "r", "start_frame": starts, "end_frame": starts + 50})
    table = table.assign(label=list(labels), score=1.0)
    entry = {"name": "r", "frames": 50 * len(labels), "fps": 25.0, "start_s": 0.0, "origin": None}
    table.attrs["cedtool"] = {"task": "kinds", "recordings": [entry], "unobserved": {}}
    table.attrs["cedtool"]["parameters"] = {"every_frame": every_frame}
    return table


def counts(result):
    return api.summarise_groups(result).set_index("label")["count"].to_dict()


def test_merged_states_are_joined_and_repetitions_are_not():
    states, repetitions = touching("aabaab", True), touching("aabaab", False)
    assert counts(states) == counts(api.group(states)) == {"a": 2, "b": 2}
    assert api.summarise_groups(states)["mean_s"].tolist() == [4, 2]
    assert counts(repetitions) == counts(api.group(repetitions)) == {"a": 4, "b": 2}


def test_a_review_joins_states_but_not_across_a_rejected_one(tmp_path):
    review = touching("aabaaab", True).drop(columns="score").assign(observed_frames=350)
    review["review"] = ["accepted"] * 4 + ["rejected"] + ["accepted"] * 2
    review.to_csv(tmp_path / "states.csv", index=False)
    assert counts(tmp_path / "states.csv") == {"a": 3, "b": 2}
    review.assign(observed_frames=500).to_csv(tmp_path / "repetitions.csv", index=False)
    assert counts(tmp_path / "repetitions.csv") == {"a": 4, "b": 2}


def test_a_merge_that_loses_the_lengths_is_refused_with_its_cure():
    result = touching("abab", False)
    merged = result.merge(pd.DataFrame({"recording": ["r"], "diet": ["fat"]}))
    with pytest.raises(InputError, match=r"merged\.attrs = result\.attrs"):
        api.summarise_groups(merged)
    merged.attrs = result.attrs
    assert api.summarise_groups(merged)["share"].tolist() == [0.5, 0.5]
