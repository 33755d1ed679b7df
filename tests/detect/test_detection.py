import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.detect.models import read_model
from cedtool.engine.segments import Track
from tests.detection_oracle import best_detections
from tests.label_files import eaf

LABELS = ["squat", "walk", "wave"]


@pytest.fixture(scope="module")
def seen(samples):
    return [samples / f"{name}.csv" for name in ("take1", "take2", "leader")]


@pytest.fixture(scope="module")
def unseen(samples):
    return [samples / "take3.csv", samples / "follower.csv"]


@pytest.fixture(scope="module")
def truth(samples):
    return pd.read_csv(samples / "labels.csv")


@pytest.fixture(scope="module")
def model(seen, truth, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    api.train(seen, labels=truth, label=LABELS, output=path, jobs=2, method="svm")
    return path


def intervals(*rows):
    return pd.DataFrame(rows, columns=["recording", "start_frame", "end_frame", "label"])


def test_finds_every_event_of_new_recordings_and_no_other(model, unseen, truth):
    found = api.discover_ed(unseen, model=model)
    scores = api.evaluate_events(found, truth)
    assert (scores["found"], scores["true"], scores["f1_event"]) == (5, 5, 1)
    assert scores["f1"] > 0.9
    assert set(found["label"]) == set(LABELS)
    assert found["match"].tolist() == [1, 2, 3, 4, 5]
    assert found["score"].is_monotonic_decreasing
    assert found["distance"].isna().all()


def test_there_is_no_cap_on_detections_by_default(model, samples):
    take = pd.read_csv(samples / "take3.csv").drop(columns="time_s")
    found = api.discover_ed(pd.concat([take] * 12), model=model, label="WALK", fps=25)
    assert found["label"].tolist() == ["walk"] * 24


def test_top_ignores_the_threshold_and_equals_brute_force(model, unseen):
    loaded = read_model(model)
    words = api.quantize(unseen, codebook=loaded.codebook).words
    found = api.discover_ed(unseen, model=model, top=4, step="10f")
    assert found["score"].min() < 0
    for label, one in loaded.detectors.items():
        tracks = [Track(own.values, one.min_length, one.max_length, 10) for own in words]
        expected = best_detections(tracks, one, 4, None)
        rows = found[found["label"] == label]
        assert rows[["recording", "start_frame", "end_frame"]].to_numpy().tolist() == [
            [words[track].name, start, end] for (track, start, end), _ in expected
        ]
        assert rows["score"].tolist() == pytest.approx([score for _, score in expected])


def test_limits_replace_the_models(model, unseen):
    usual = api.discover_ed(unseen, model=model)
    strict = api.discover_ed(unseen, model=model, min_score=usual["score"][1] - 1e-6)
    assert strict.equals(usual[:2])
    none = api.discover_ed(unseen, model=model, min_score=99)
    assert none.empty
    assert none.dtypes.equals(usual.dtypes)
    short = api.discover_ed(unseen, model=model, min_length="2s", max_length="2s", top=2)
    assert set(short["end_frame"] - short["start_frame"]) == {50}
    rest = api.discover_ed(unseen, model=model, exclude=intervals(("take3", 0, 9999, "x")))
    assert set(rest["recording"]) == {"follower"}


def test_lengths_are_learnt_for_each_label(model):
    walk = read_model(model).detectors["walk"]  # its examples have 161 to 203 frames
    assert (walk.min_length, walk.max_length) == (144, 254)


def test_the_model_is_the_same_at_any_jobs(model, seen, truth, tmp_path):
    api.train(
        seen, labels=truth, label=LABELS, output=tmp_path / "again.json", jobs=1, method="svm"
    )
    assert (tmp_path / "again.json").read_bytes() == model.read_bytes()


def test_word_files_serve_for_training_and_detection(model, seen, unseen, truth, tmp_path):
    api.quantize(seen + unseen, codebook=read_model(model).codebook, output=tmp_path)
    seen_words, unseen_words = ([tmp_path / f"{p.stem}.parquet" for p in x] for x in (seen, unseen))
    expected = api.discover_ed(unseen, model=model)
    pd.testing.assert_frame_equal(api.discover_ed(unseen_words, model=model), expected)
    again = api.train(seen_words, labels=truth, label=LABELS)
    pd.testing.assert_frame_equal(api.discover_ed(unseen, model=again), expected)

    (tmp_path / "codebook.json").unlink()
    bare = api.train(seen_words, labels=truth, label="walk")
    assert len(api.discover_ed(unseen_words, model=bare)) == 2
    with pytest.raises(InputError, match="lacks their codebook"):
        api.discover_ed(unseen, model=bare)


def test_columns_that_are_words_already():
    weights = np.eye(3)[np.random.default_rng(0).integers(2, size=900)]
    spans = [(100, 130), (400, 440), (700, 735)]
    for start, end in spans:
        weights[start:end] = [0, 0, 1]
    weights[200:220] = 0
    labels = intervals(*(("a", *span, "") for span in spans))
    model = api.train({"a": weights}, labels=labels, as_words=True)
    found = api.discover_ed({"b": weights[50:]}, model=model).sort_values("start_frame")
    assert found[["start_frame", "end_frame"]].to_numpy() + 50 == pytest.approx(np.array(spans))
    assert set(found["label"]) == {"event"}
    with pytest.raises(InputError, match="another codebook"):
        api.discover_ed(weights[:, :2], model=model)


def test_an_uncoded_recording_is_no_background(seen, unseen, truth, caplog):
    coded = truth[truth["recording"] != "take3"]
    model = api.train([*seen, unseen[0]], labels=coded, label="walk", method="svm")
    assert "Leaving out 'take3'" in caplog.text
    assert len(api.discover_ed(unseen[0], model=model)) == 2


def test_a_single_example_trains_with_a_warning(seen, unseen, truth, caplog):
    model = api.train(seen[0], labels=truth, label="bow", method="svm")
    assert "threshold is a guess" in caplog.text
    best = api.discover_ed(unseen[0], model=model).iloc[0]
    assert abs(best["start_frame"] - 511) < 30


def test_whole_clips_as_examples(samples, truth):
    take = pd.read_csv(samples / "take1.csv").drop(columns="time_s")
    own = truth[truth["recording"] == "take1"]
    clips = {f"clip{i}": take[row.start_frame : row.end_frame] for i, row in own.iterrows()}
    labels = intervals(*((f"clip{i}", 0, 999, label) for i, label in own["label"].items()))
    model = api.train(clips, labels=labels, label="wave", fps=25, method="svm")
    found = api.discover_ed(samples / "take3.csv", model=model)
    assert api.evaluate_events(found, truth)["event_recall"] == 1


def test_gaps_are_neither_learnt_nor_spanned(samples, truth):
    take = pd.read_csv(samples / "take1.csv")
    take.iloc[330:345, 1:] = np.nan
    model = api.train({"take1": take}, labels=truth, label="wave", max_gap="0f", method="svm")
    found = api.discover_ed({"take1": take}, model=model, max_gap="0f", top=5)
    assert not ((found["start_frame"] < 345) & (found["end_frame"] > 330)).any()
    assert api.evaluate_events(found[:2], truth)["event_precision"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "kick"}, "no example of 'kick'. Choose `label` from 'bow', "),
        ({"labels": intervals(("take1", 0, 9999, "all"))}, "'all' covers all of the recordings"),
        ({"labels": intervals()}, "no example to learn from"),
        ({"label": "bow", "exclude": intervals(("take1", 1300, 1500, ""))}, "missing or excluded"),
        ({"label": "bow", "min_length": "30s"}, "longest example of 'bow' has 174"),
    ],
)
def test_labels_that_cannot_be_learnt(seen, truth, options, message):
    with pytest.raises(InputError, match=message):
        api.train(seen[0], method="svm", **{"labels": truth} | options)


def test_data_that_does_not_fit(model, unseen):
    take = pd.read_csv(unseen[0])
    other_words = api.quantize(unseen[0]).words
    slower = api.quantize(unseen[0], codebook=read_model(model).codebook).words[0]
    slower = replace(slower, clock=replace(slower.clock, fps=10.0))
    for data, message in [
        (take.iloc[:, :-2], r"does not fit .*model.json: it lacks 2"),
        (take.assign(extra=take.iloc[:, 3]), "1 other columns"),
        (slower, "made for 25 frames a second. Give the recording"),
        (other_words, "another codebook"),
        (take[:40], "too short"),
    ]:
        with pytest.raises(InputError, match=message):
            api.discover_ed(data, model=model)
    with pytest.raises(InputError, match="no detector of 'bow'"):
        api.discover_ed(take, model=model, label="bow")


def test_an_output_never_replaces_the_labels_or_the_model(model, seen, truth, tmp_path):
    labels, copy = tmp_path / "labels.csv", tmp_path / "model.jsonl"
    truth.to_csv(labels, index=False)
    copy.write_bytes(model.read_bytes())
    with pytest.raises(UsageError, match="also an input"):
        api.train(seen, labels=labels, output=labels, method="svm")
    with pytest.raises(UsageError, match="also an input"):
        api.discover_ed(seen, model=copy, output=copy)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("weights", [1.0]),
        ("weights", 1.0),
        ("weights", [float("nan")] * 64),
        ("power", 2),
        ("threshold", "high"),
        ("min_length", 0),
        ("max_length", 1),
        ("unit_length", 1e300),
        ("detectors", []),
        ("codebook_id", "other"),
        ("kind", "codebook"),
        ("fps", -1),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, key, value):
    stored = json.loads(model.read_text())
    (stored if key in stored else stored["detectors"][0])[key] = value
    (tmp_path / "bad.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"bad\.json: this holds no whole cedtool model"):
        read_model(tmp_path / "bad.json")


def test_other_files_are_no_model(model, tmp_path):
    path, text = tmp_path / "other", model.read_bytes()
    for content in (b"", text[:5000], b"\x80\x04K\x01.", b"[" * 100_000, b"[]"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="no whole cedtool model"):
            read_model(path)
    path.write_text(json.dumps(json.loads(text) | {"format_version": 99}))
    with pytest.raises(InputError, match="newer cedtool"):
        read_model(path)


def test_elan_tiers_are_chosen_for_labels_and_for_exclusions(samples, truth, tmp_path):
    take, coded = samples / "take1.csv", tmp_path / "take1.eaf"
    waves = truth.query("recording == 'take1' and label == 'wave'")
    spans = [(40 * row.start_frame, 40 * row.end_frame, "wave") for row in waves.itertuples()]
    coded.write_text(eaf({("arms", ""): spans, ("blurred", ""): [(*spans[0][:2], "blur")]}))
    model = api.train(take, labels=coded, tier=["arms"], method="svm")
    assert list(model.detectors) == ["wave"]
    assert len(api.discover_ed(take, model=model)) == 2
    (start,) = api.discover_ed(take, model=model, exclude=coded, exclude_tier=["b*"])["start_frame"]
    assert abs(start - waves["start_frame"].iloc[1]) < 30
    with pytest.raises(UsageError, match="`exclude_tier`"):
        api.discover_ed(take, model=model, exclude_tier=["arms"])


def test_info_describes_a_model_and_a_codebook(model, unseen, tmp_path):
    facts = api.info(model)
    assert (facts["kind"], facts["fps"], list(facts["labels"])) == ("model", 25, LABELS)
    api.quantize(unseen, codebook=read_model(model).codebook, output=tmp_path)
    stored = api.info(tmp_path / "codebook.json")
    assert (stored["kind"], stored["codebook"]) == ("codebook", facts["codebook"])
    with pytest.raises(InputError, match="it holds a model, not a recording"):
        api.extract(model)
