import logging

import numpy as np
import pandas as pd
import pytest
from defusedxml import ElementTree

from cedtool import api
from cedtool.core.errors import InputError, UsageError
from cedtool.motifs import fit
from cedtool.motifs.sampler import search
from cedtool.motifs.sampler.chain import Sampler
from reproduce.motif_corpora import plant

QUICK = {"length": 5, "chains": 2}


@pytest.fixture(scope="module")
def planted():
    return plant(3, motifs=3, documents=4)


@pytest.fixture(scope="module")
def fitted(planted):
    return api.motifs_fit(planted.table(), **QUICK)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.motifs, other.motifs, check_exact=True)
    pd.testing.assert_frame_equal(one.occurrences, other.occurrences, check_exact=True)


@pytest.mark.parametrize(
    ("corpus", "options"),
    [
        ({}, {}),
        ({}, {"sampler": "published"}),
        ({}, {"length": 10}),
        ({"noise": 2.0}, {}),
        ({"size": 200}, {}),
        ({"documents": 1, "steps": 9000}, {"chains": 1}),
    ],
    ids=["plain", "published", "long", "noisy", "heavy", "in portions"],
)
def test_planted_motifs_and_their_starts_are_found(corpus, options):
    planted = plant(11, **corpus)
    fitted = api.motifs_fit(planted.table(), **{"length": 5} | options)
    assert (fitted.summary["share"] > 0.02).sum() == 5
    assert planted.similarities(fitted.model).min() > 0.9
    assert fitted.summary["share"].is_monotonic_decreasing
    true = set(map(tuple, np.argwhere(planted.starts)[:, :2]))
    found = set(zip(fitted.occurrences["document"], fitted.occurrences["start"], strict=True))
    assert 2 * len(true & found) / (len(true) + len(found)) > 0.9


def test_rare_sequences_in_a_sparse_log_do_not_soak_up_its_stray_events():
    random = np.random.default_rng(1)
    steps = random.integers(30_000, size=(25, 1)) + np.array([0, 2, 3, 7, 8, 12, 15, 19])
    stray = pd.DataFrame(random.integers((30_000, 40), size=(1500, 2)), columns=["step", "event"])
    log = pd.DataFrame({"step": steps.ravel(), "event": np.tile(np.arange(8), 25)})
    summary = api.motifs_fit(pd.concat([log, stray]), length=30, chains=2).summary
    assert summary["occurrences"].tolist() == pytest.approx([25], abs=2)
    assert summary["share"][0] == pytest.approx(200 / 1700, abs=0.04)


def test_noise_alone_has_no_motif(tmp_path):
    step, word = np.nonzero(counts := np.random.default_rng(0).poisson(0.3, (600, 20)))
    table = pd.DataFrame({"step": step, "word": word, "count": counts[step, word]})
    assert api.motifs_fit(table, output=tmp_path, **QUICK).motifs.empty
    with pytest.raises(InputError, match="has no motifs"):
        api.motifs_apply(table, model=tmp_path)


def test_neither_threads_nor_the_order_of_rows_matter(planted, fitted):
    table = planted.table().sort_values(["document", "word"])
    assert_same(fitted, api.motifs_fit(table, jobs=1, **QUICK))
    assert_same(fitted, api.motifs_fit(table, jobs=3, **QUICK))


def test_counts_are_used_as_given_and_weights_in_any_unit(planted, fitted):
    table = planted.table()
    assert fitted.model.vocabulary.scale == 1
    small, large = (
        api.motifs_fit(table.assign(count=table["count"] * unit), weights=unit > 1, **QUICK)
        for unit in (1e-7, 5000)
    )
    assert_same(small, large)
    assert planted.similarities(small.model).min() > 0.95


def test_names_stay_as_given_and_text_stays_text(planted, tmp_path):
    table = planted.table()
    table["document"] = table["document"].map({0: "007", 1: "<b>", 2: "é", 3: "a&b"})
    table["word"] = 1000 + 7 * table["word"]
    table.to_csv(tmp_path / "counts.csv", index=False)
    api.motifs_fit(tmp_path / "counts.csv", output=tmp_path / "model", **QUICK)
    motifs = pd.read_parquet(tmp_path / "model" / "motifs.parquet")
    occurrences = pd.read_parquet(tmp_path / "model" / "occurrences.parquet")
    assert set(motifs["word"]) <= set(table["word"])
    assert motifs.groupby("motif")["probability"].sum().tolist() == pytest.approx([1, 1, 1])
    assert set(occurrences["document"]) == set(table["document"])
    timeline = ElementTree.parse(tmp_path / "model" / "pictures" / "timeline.svg")
    assert set(table["document"]) <= {element.text for element in timeline.iter()}


@pytest.mark.parametrize("rounds_done", [7, 41, 45], ids=["searching", "refining", "sampling"])
def test_a_stopped_fit_resumes_with_the_same_result(
    planted, fitted, tmp_path, monkeypatch, rounds_done
):
    advance, stages = Sampler.advance, []

    def counting(sampler, index, chain, effort):
        stages.append(chain.stage)
        if len(stages) == rounds_done + 1:
            raise KeyboardInterrupt
        return advance(sampler, index, chain, effort)

    monkeypatch.setattr(Sampler, "advance", counting)
    with pytest.raises(KeyboardInterrupt):
        api.motifs_fit(planted.table(), output=tmp_path, jobs=1, **QUICK)
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.npz"]
    with pytest.raises(InputError, match="fit was stopped"):
        api.motifs_apply(planted.table(), model=tmp_path)
    assert_same(fitted, api.motifs_fit(planted.table(), output=tmp_path, **QUICK))
    assert len(stages) < 52  # a whole fit has about 48 rounds, so none was done twice
    assert not (tmp_path / "checkpoint.npz").exists()


def test_a_checkpoint_of_another_fit_is_not_used(planted, fitted, tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(search, "_SAVE_SECONDS", 0)
        patch.setattr(fit, "summarise", lambda *_: 1 / 0)
        api.motifs_fit(planted.table(), output=tmp_path, seed=5, **QUICK)
    with caplog.at_level(logging.INFO, "cedtool"):
        assert_same(fitted, api.motifs_fit(planted.table(), output=tmp_path, **QUICK))
    assert "belongs to another fit" in caplog.text


def test_one_activity_at_many_speeds_is_one_motif():
    random = np.random.default_rng(2)
    starts = 10 + 30 * np.arange(60) + random.integers(10, size=60)
    speeds = np.exp(random.uniform(np.log(0.7), np.log(1.4), 60))
    place = random.uniform(0, 12, (60, 40))
    steps = (starts[:, None] + place / speeds[:, None]).astype(int)
    words = place.astype(int) + 12 * (np.arange(60)[:, None] % 2)
    table = pd.DataFrame({"step": steps.ravel(), "word": words.ravel()})
    assert len(api.motifs_fit(table, length=18, chains=2).summary) > 2
    found = api.motifs_fit(table, length=18, chains=2, max_speed=1.5).occurrences
    assert len(found) == 60
    for half in (slice(0, None, 2), slice(1, None, 2)):
        assert found["motif"][half].nunique() == 1
        assert np.corrcoef(found["speed"][half], speeds[half])[0, 1] > 0.9


def test_an_event_blurred_over_steps_is_one_occurrence():
    starts = 20 * np.arange(1, 30) + np.random.default_rng(0).integers(8, size=29)
    rows = [
        (start + lag + blur, lag, 20 // (1 + abs(blur)))
        for start in starts
        for lag in range(4)
        for blur in (-1, 0, 1)
    ]
    table = pd.DataFrame(rows, columns=["step", "word", "count"])
    fitted = api.motifs_fit(table, length=4, chains=2)
    assert len(fitted.occurrences) == len(starts)
    assert len(api.motifs_apply(table, model=fitted).occurrences) == len(starts)


def test_a_recording_gives_its_actions(samples):
    takes = [samples / f"take{number}.csv" for number in (1, 2, 3)]
    matches = api.motifs_fit(takes, length="8s", chains=2).matches
    assert api.evaluate_events(matches, samples / "labels.csv")["f1"] > 0.7


def test_the_songbird_has_two_sequences(shared):
    fitted = api.motifs_fit(shared / "real" / "spikes" / "songbird_spikes.txt", length="1s")
    assert fitted.model.vocabulary.step_s == pytest.approx(1 / 30)
    assert (fitted.summary["share"] > 0.05).sum() == 2


def test_an_empty_document_is_named_and_the_rest_fitted(planted, caplog):
    empty = pd.DataFrame({"document": [9], "step": [50], "word": [0], "count": [0]})
    with caplog.at_level(logging.INFO, "cedtool"):
        fitted = api.motifs_fit(pd.concat([empty, planted.table()]), **QUICK)
    assert "documents are empty: 9" in caplog.text.replace("'", "")
    assert planted.similarities(fitted.model).min() > 0.95


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1,2\n9,1,-1\n", r"line 3: .*negative"),
        ("0,1,2\n9,1,\n", r"line 3: .*empty"),
        ("0,1,2\n9,,1\n", r"line 3: .*empty"),
        ("0,1,2\n9.5,1,1\n", r"line 3: .*not a whole number"),
        ("".join(f"{x},1,2\n" for x in range(11)) + "55,Total,22\n", "line 13: .*total"),
        ("", "no rows"),
        ("0,1,0\n9,1,0\n", "every count is 0"),
        ("0,1,2\n3,1,1\n", "`length` is 5 steps, but the longest document has only 4"),
        ("0,1,2\n9,1,1000000000\n", "give `weights`"),
        ("0,1,2\n1000000000000,1,1\n", "limit is 20,000,000"),
    ],
)
def test_bad_tables_are_explained_and_nothing_is_written(tmp_path, rows, message):
    (tmp_path / "counts.csv").write_text("step,word,count\n" + rows)
    with pytest.raises(InputError, match=rf"counts\.csv.*{message}"):
        api.motifs_fit(tmp_path / "counts.csv", length=5, output=tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 0}, "`length`"),
        ({"length": "2s"}, "no frame rate"),
        ({"max_speed": 0.7}, "`max_speed`"),
        ({"chains": 0}, "`chains`"),
        ({"alpha": float("nan")}, "`alpha`"),
        ({"sampler": "quick"}, "`sampler`"),
        ({"topics": 9}, "`topics` does not apply"),
        ({"output": "model.parquet"}, "name of a folder"),
    ],
)
def test_bad_options_are_explained(planted, options, message):
    with pytest.raises(UsageError, match=message):
        api.motifs_fit(planted.table(), **QUICK | options)


@pytest.mark.parametrize("sampler", ["robust", "published"])
@pytest.mark.parametrize("steps", [[0], [0, 1], [0, 5, 10, 15]])
def test_the_smallest_corpora_give_a_result(steps, sampler):
    table = pd.DataFrame({"step": steps, "word": "a"})
    assert api.motifs_fit(table, length=1, sampler=sampler, chains=2).occurrences.empty
