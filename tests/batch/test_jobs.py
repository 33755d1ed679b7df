"""Batches in one process, beside the plain commands."""

import json
import logging
import os
import pkgutil
import shutil
import tracemalloc
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from cedtool import api
from cedtool.batch import run_batch
from cedtool.batch.store import _CLASSES, Store, key_of, release_recent
from cedtool.report.shown_results import provenance_in
from cedtool.synchrony.study import Moments
from cedtool.words.codebook_file import FILE_NAME

PAIRS = '[jobs.pairs]\ncommand = "discover ced"\nall_pairs = true\nmin_length = "4s"\ntop = 3\n'


@pytest.fixture(autouse=True)
def one_blas_thread():
    """As on the command line: the last digits of a codebook depend on it."""
    with threadpool_limits(1):
        yield


def run(manifest):
    return run_batch(manifest, output=manifest.parent / "out", jobs=1)


def assert_same(path, plain):
    """`plain` wrote its own file in the same folder, so even the paths agree."""
    pd.testing.assert_frame_equal(pd.read_parquet(path), pd.read_parquet(plain), check_exact=True)
    ours, theirs = (api.load_matches(one).attrs["cedtool"] for one in (path, plain))
    call = {"remake": None, "arguments": None, "paths": None}  # a batch is remade by the batch
    assert ours | call == theirs | call


def test_all_pairs_equal_the_plain_command(study):
    exclude = study.data.parent / "skip.csv"
    exclude.write_text("recording,start_frame,end_frame\ntake1,100,700\n")
    recordings = '[recordings.takes]\nfiles = "data/*.csv"\nresample = 10\ncolumns = ["*y", "*z"]'
    result = run(study(PAIRS + 'exclude = "skip.csv"', recordings))
    options = {"resample": 10, "columns": ["*y", "*z"], "min_length": "4s", "top": 3}
    plain, takes = study.out / "plain.parquet", sorted(study.data.iterdir())
    api.discover_ced(takes, all_pairs=True, exclude=exclude, output=plain, **options)
    assert_same(result.outputs["pairs"], plain)
    assert not result.failures


@pytest.fixture(scope="module")
def saved(tmp_path_factory, samples):
    """A folder of models and a codebook, all made at 20 frames a second."""
    folder, takes = tmp_path_factory.mktemp("saved"), sorted(samples.glob("take*.csv"))
    api.discover_kinds(takes, resample=20, save_model=folder / "kinds.json")
    labels = {"labels": samples / "labels.csv", "label": ["wave", "squat"]}
    api.train(takes, **labels, method="svm", resample=20, output=folder / "svm.json")
    api.quantize(takes, resample=20, output=folder)
    return folder


def job_of(command, options, saved):
    options = {k: saved / v if k in ("model", "codebook") else v for k, v in options.items()}
    lines = (f"{key} = {json.dumps(value, default=str)}\n" for key, value in options.items())
    return f'[jobs.job]\ncommand = "discover {command}"\n' + "".join(lines), options


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("ced", {"all_pairs": True, "top": 2}),
        ("ced", {"all_pairs": True, "top": 2, "codebook": FILE_NAME, "boundaries": "any"}),
        ("ced", {"min_recordings": 2, "top": 2}),
        ("sd", {"max_lag": "2s", "sessions": 2, "top": 2, "codebook": FILE_NAME}),
        ("vs", {"start": "50f", "end": "200f"}),
        ("kinds", {}),
        ("kinds", {"every_frame": True, "kinds": 3}),
        ("ed", {"model": "kinds.json"}),
        ("ed", {"model": "svm.json", "top": 5}),
    ],
)
def test_mixed_rates_equal_the_plain_command(command, options, study, saved, caplog, monkeypatch):
    monkeypatch.setattr("cedtool.discover.members.FRAMES_AT_ONCE", 1)  # several blocks of pairs
    monkeypatch.setattr("cedtool.discover.look_alikes._FRAMES_PER_BATCH", 1)
    other = pd.read_csv(study.data / "take3.csv")[::2]
    other.iloc[:, 1:] *= 7  # so that it is calibrated
    other.to_csv(study.data / "take4.csv", index=False)
    (skip := study.data.parent / "skip.csv").write_text("recording,start_s,end_s\ntake1,4.1,9.3\n")
    takes, plain = sorted(study.data.iterdir()), study.out / "plain.parquet"
    query = {"query": takes[1]} if command == "vs" else {}
    job, options = job_of(command, options | query | {"exclude": skip}, saved)
    caplog.set_level(logging.INFO)
    result = run(study(job))
    assert not result.failures and "Resampling" in caplog.text
    inputs = (options.pop("query"), takes) if query else (takes,)
    assert len(getattr(api, f"discover_{command}")(*inputs, output=plain, **options))
    assert_same(result.outputs["job"], plain)


@pytest.mark.parametrize("stage", ["words", "weights"])
def test_given_words_equal_the_plain_commands(stage, study):
    takes, options = sorted(study.data.iterdir()), {"as_words": True} if stage == "weights" else {}
    words = api.quantize(takes, words=8, output=study.data / "words").words
    for one in words:
        pd.DataFrame(one.values).add_prefix("w").to_csv(study.data / f"weights_{one.name}.csv")
    pattern = "words/take*" if stage == "words" else "weights*"
    files, plain = sorted(study.data.glob(pattern)), study.out / "plain.parquet"
    options |= {"top": 1, "min_length": "100f", "max_length": "110f"}
    for command, own, inputs in (
        ("ced", {"all_pairs": True, "step": "5f"}, [files]),
        ("sd", {"max_lag": "20f"}, [files]),
        ("vs", {"query": files[0], "end": "100f"}, [files[0], files]),
    ):
        job, own = job_of(command, options | own, None)
        result = run(study(job, f'[recordings.a]\nfiles = "data/{pattern}"'))
        own.pop("query", None)
        getattr(api, f"discover_{command}")(*inputs, output=plain, **own)
        assert_same(result.outputs["job"], plain)


@pytest.mark.parametrize(
    ("command", "options", "counted", "expected"),
    [
        ("ced", {"all_pairs": True}, "discover.common_events.CutRecordings", 4 + 5),
        ("ced", {"all_pairs": True}, "words.wording.word_weights", 2),
        ("sd", {"max_lag": "2s", "sessions": 2}, "words.wording.word_weights", 2),
        ("vs", {"for_each": 1, "to": "6s"}, "discover.query.look_alikes", 2),
        ("ed", {"model": "svm.json"}, "words.wording.word_weights", 2),
        ("ed", {"model": "kinds.json"}, "kinds.model.ProjectedStudy.of", 2),
    ],
)
def test_with_what_was_saved_new_recordings_cost_their_own_work(
    command, options, counted, expected, study, saved, samples
):
    options = options | ({} if command == "ed" else {"codebook": FILE_NAME, "top": 1})
    options |= {"query": samples / "follower.csv"} if command == "vs" else {}
    shutil.copy(samples / "leader.csv", study.data / "take4.csv")
    manifest = study(job_of(command, options, saved)[0])
    assert not run(manifest).failures
    for name, first in (("take0a.csv", 100), ("take0b.csv", 150)):  # which come first
        pd.read_csv(samples / "follower.csv")[first:].to_csv(study.data / name, index=False)
    with mock.patch(f"cedtool.{counted}", wraps=pkgutil.resolve_name(f"cedtool.{counted}")) as spy:
        found = run(manifest).outputs["job"]
    assert spy.call_count == expected
    afresh = run_batch(manifest, output=manifest.parent / "afresh", jobs=1).outputs["job"]
    assert found.read_bytes() == afresh.read_bytes()


@pytest.mark.parametrize(
    ("command", "options"),
    [("ced", {"all_pairs": True, "codebook": FILE_NAME, "top": 1}), ("ed", {"model": "svm.json"})],
)
def test_a_call_does_not_hold_its_study(command, options, study, saved, monkeypatch):
    monkeypatch.setattr("cedtool.discover.members.FRAMES_AT_ONCE", 1)
    monkeypatch.setattr("cedtool.batch.store._RECENT_BYTES", 1)
    take, peaks = pd.read_csv(study.data / "take1.csv"), []
    recordings = '[recordings.a]\nfiles = "data/copy*"\nresample = 20'
    for count in (2, 3, 9):  # the first run loads the code
        for number in range(count):
            take[number:].to_csv(study.data / f"copy{number}.csv", index=False)
        manifest = study(job_of(command, options, saved)[0], recordings)
        tracemalloc.start()
        assert not run_batch(manifest, output=study.out / str(len(peaks)), jobs=1).failures
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    added = 6 * take.to_numpy().nbytes * 20 / 25
    assert peaks[2] - peaks[1] < added / 3


def test_exclusions_of_recordings_with_no_rate_equal_the_plain_command(study):
    for take in study.data.iterdir():
        pd.read_csv(take).iloc[:, 1:].to_csv(take, index=False)
    exclude = study.data.parent / "skip.csv"
    exclude.write_text("recording,start_frame,end_frame\ntake1,100,700\n")
    result = run(study(PAIRS.replace("4s", "100f") + 'exclude = "skip.csv"'))
    plain, takes = study.out / "plain.parquet", sorted(study.data.iterdir())
    options = {"min_length": "100f", "top": 3, "exclude": exclude}
    assert api.discover_ced(takes, all_pairs=True, output=plain, **options).start_s.isna().all()
    assert_same(result.outputs["pairs"], plain)


def test_sessions_with_surrogates_equal_the_plain_command(study, samples):
    for session in "ab":
        (study.data / session).mkdir()
        for person in ("leader", "follower"):
            table = pd.read_csv(samples / f"{person}.csv")
            half = table[:900] if session == "a" else table[900:]
            half.to_csv(study.data / session / f"{person}.csv", index=False)
    job = 'command = "discover sd"\nmax_lag = "2s"\nsurrogates = 5\ntop = 2\nstep = "5f"\n'
    jobs = f'[jobs.all]\n{job}sessions = "folder"\n[jobs.each]\n{job}for_each = "folder"'
    result = run(study(jobs, '[recordings.dyads]\nfiles = "data/*/*.csv"'))
    files, plain = sorted(study.data.glob("*/*.csv")), study.out / "plain.parquet"
    options = {"max_lag": "2s", "surrogates": 5, "top": 2, "step": "5f"}
    summary = study.out / "summary.parquet"
    api.discover_sd(files, sessions="folder", output=plain, summary=summary, **options)
    assert_same(result.outputs["all"], plain)
    assert pd.read_parquet(study.out / "all.summary.parquet").equals(pd.read_parquet(summary))
    alone = pd.concat([api.discover_sd(pair, **options) for pair in (files[:2], files[2:])])
    each = pd.read_parquet(result.outputs["each"])
    numbers = ["start_frame", "end_frame", "score", "p_value"]
    assert np.array_equal(each[numbers], alone[numbers])
    assert each["match"].tolist() == [1, 1, 2, 2, 3, 3, 4, 4]


def test_synchrony_equals_the_plain_command(study, samples):
    for role in ("leader", "follower"):
        table = pd.read_csv(samples / f"{role}.csv")
        for session in range(3):
            table[600 * session :][:600].to_csv(study.data / f"s{session}_{role}.csv", index=False)
    job = 'command = "synchrony"\nmax_lag = "2s"\n'
    jobs = f"[jobs.all]\n{job}sessions = 2\n[jobs.each]\n{job}for_each = 2"
    result = run(study(jobs, '[recordings.dyads]\nfiles = "data/s*.csv"'))
    plain, summary = study.out / "plain.parquet", study.out / "summary.parquet"
    files = sorted(study.data.glob("s*.csv"))
    pairs = api.synchrony(files, sessions=2, max_lag="2s", output=plain, summary=summary)
    assert pd.read_parquet(result.outputs["all"]).equals(pairs)
    assert pd.read_parquet(study.out / "all.summary.parquet").equals(pd.read_parquet(summary))
    each = pd.read_parquet(result.outputs["each"])
    of_partners = ["partner_p_value", "lowest_partner_p_value"]
    assert each.drop(columns=of_partners).equals(pairs.drop(columns=of_partners))
    for name in ("all", "each"):
        stored = provenance_in(result.outputs[name])
        assert stored["task"] == "synchrony" and stored["pairs"] == pairs.attrs["cedtool"]["pairs"]


def test_queries_and_detections_equal_the_plain_commands(study, samples):
    takes, model = sorted(study.data.iterdir()), study.data.parent / "wave.model"
    api.train(takes[:2], labels=samples / "labels.csv", label="wave", output=model)
    jobs = """
        [jobs.like]
        command = "discover vs"
        query = "data/take1.csv"
        from = "2s"
        to = "8s"
        [jobs.waves]
        command = "discover ed"
        model = "wave.model"
    """
    result, plain = run(study(jobs)), study.out / "plain.parquet"
    api.discover_vs(takes[0], takes, start="2s", end="8s", output=plain)
    assert_same(result.outputs["like"], plain)
    api.discover_ed(takes, model=model, output=plain)
    assert_same(result.outputs["waves"], plain)


def test_a_query_may_be_one_of_several_recordings_in_a_target(study):
    takes, plain = sorted(study.data.iterdir()), study.out / "plain.parquet"
    options = {"query_individual": "left_hand_y", "end": "4s", "top": 3}
    job, _ = job_of("vs", options | {"query": takes[1]}, None)
    reading = 'files = "data/*.csv"\neach_column = true\ncolumns = "*hand_y"'
    result = run(study(job, f"[recordings.a]\n{reading}"))
    api.discover_vs(takes[1], takes, each_column=True, columns="*hand_y", output=plain, **options)
    assert_same(result.outputs["job"], plain)


def test_a_motif_model_equals_the_plain_one_and_is_restored(study, samples):
    days = sorted(samples.glob("spikes/day*.csv"))
    job = '[jobs.fit]\ncommand = "motifs fit"\nlength = "1s"\nchains = 2\nrounds = 6\nsweeps = 2'
    manifest = study(job, f"[recordings.days]\nfiles = {json.dumps(list(map(str, days)))}")
    model = run(manifest).outputs["fit"] / "model.json"
    api.motifs_fit(days, length="1s", chains=2, rounds=6, sweeps=2, output=study.out / "plain")
    assert run(manifest).computed == 0
    model.unlink()
    assert run(manifest).computed == 1
    assert model.read_bytes() == (study.out / "plain" / "model.json").read_bytes()


def test_only_new_work_is_done(study, samples, tmp_path):
    manifest = study(PAIRS)
    first = run(manifest)
    written = first.outputs["pairs"].stat().st_mtime_ns
    assert (first.computed, first.reused) == (3 + 1, 0)
    os.utime(study.data / "take1.csv")
    assert (run(manifest).computed, first.outputs["pairs"].stat().st_mtime_ns) == (0, written)
    shutil.copy(samples / "leader.csv", study.data / "take4.csv")
    assert run(manifest).computed == 1 + 1

    changed, before = study.data / "take4.csv", (study.data / "take4.csv").stat()
    head, *rows = changed.read_text().splitlines()
    swapped = head.split(",")
    swapped[1:3] = swapped[2:0:-1]
    changed.write_text("\n".join([",".join(swapped), *rows]) + "\n")
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(manifest).computed == 1 + 1

    moved = shutil.move(manifest.parent, tmp_path / "moved")
    result = run(moved / manifest.name)
    assert result.computed == 4  # the files are read again, and no pair is searched
    told = api.load_matches(result.outputs["pairs"]).attrs["cedtool"]
    assert told["recordings"][0]["origin"]["path"] == str(moved / "data" / "take1.csv")


def test_a_bad_file_fails_only_its_own_work(study, cedtool):
    good = sorted(study.data.iterdir())
    (study.data / "broken.csv").write_bytes(b"\x00\x01\x02" * 100)
    pd.read_csv(good[0])[:30].to_csv(study.data / "short.csv", index=False)
    pd.read_csv(good[0]).add_prefix("other_").to_csv(study.data / "alien.csv", index=False)
    manifest = study(PAIRS + '[jobs.together]\ncommand = "discover ced"')
    said = cedtool("batch", manifest, "-o", study.out, "--jobs", 1, "-q", code=1).stderr
    assert "[pairs, together]" in said and "broken.csv" in said and "short.csv" in said
    failures = pd.read_csv(study.out / "failures.csv")
    assert failures["job"].tolist() == ["pairs"] * 3 + ["together"]
    plain = api.discover_ced(good, all_pairs=True, min_length="4s", top=3)
    assert pd.read_parquet(study.out / "pairs.parquet").equals(plain)
    assert not (study.out / "together.parquet").exists()

    (study.data / "broken.csv").unlink()
    (study.data / "short.csv").unlink()
    (study.data / "alien.csv").unlink()
    assert run(study(PAIRS)).computed == 0
    assert pd.read_csv(study.out / "failures.csv").empty


def test_results_beside_the_recordings_are_not_taken_for_more(study):
    manifest = study(PAIRS + 'format = "csv"')
    for computed in (4, 0):
        result = run_batch(manifest, output=study.data, jobs=1)
        assert (result.computed, result.failures) == (computed, [])


def test_a_result_never_replaces_a_recording(study):
    before = (study.data / "take1.csv").read_bytes()
    job = PAIRS.replace("pairs]", "take1]") + 'format = "csv"'
    with pytest.raises(ValueError, match="also an input"):
        run_batch(study(job), output=study.data, jobs=1)
    assert (study.data / "take1.csv").read_bytes() == before


def test_damaged_work_is_done_again(study):
    manifest = study(PAIRS)
    result = run(manifest).outputs["pairs"]
    before = result.read_bytes()
    for number, file in enumerate(sorted((study.out / ".work").rglob("*.kept"))):
        data = file.read_bytes()
        file.write_bytes(data[:-30] if number % 2 else data[:60] + b"?" + data[61:])
    result.unlink()
    assert run(manifest).computed == 4
    assert result.read_bytes() == before

    frames = max((study.out / ".work").rglob("*.kept"), key=lambda file: file.stat().st_size)
    frames.write_bytes(frames.read_bytes()[:-8] + b"12345678")
    (failure,) = run(manifest := study(PAIRS + "seed = 1")).failures
    assert "is damaged. Run again" in failure.cause and not run(manifest).failures


def test_kept_work_cannot_name_code(tmp_path):
    store, key = Store(tmp_path), key_of("x")
    store.put(key, [csr_array(np.eye(2)), np.float32(0.1), frozenset("a")])
    sparse, number, names = store.get(key)
    assert sparse.trace() == 2 and repr(number) == "np.float32(0.1)" and names == {"a"}
    store.put(key, {(0, 1): [np.arange(3.0), float("inf")]})
    assert store.get(key)[0, 1][0].tolist() == [0, 1, 2]
    for value in ({"array": [0, "O", [1], "C"]}, {"Path": ["x"]}, {"builtins.print": []}, {}):
        with mock.patch("cedtool.batch.store._encoded", return_value=value):
            store.put(key, None)
        assert store.get(key) is None


def test_each_class_that_may_be_kept_exists():
    for name, module in _CLASSES.items():
        assert pkgutil.resolve_name(f"cedtool.{module}:{name}").__name__ == name


@pytest.mark.parametrize("size", [5, 100_000])
def test_kept_arrays_come_back_as_they_were_or_not_at_all(size, tmp_path):
    store, key, values = Store(tmp_path), key_of("x"), np.arange(3.0 * size).reshape(-1, 3)
    arrays = [values, values.T, values[::2, 1], values > 4, values[:0], np.array(2, np.int16)]
    store.put(key, arrays)
    for kept in (store.get(key), store.recent(key)):
        for one, given in zip(kept, arrays, strict=True):
            np.testing.assert_array_equal(one, given, strict=True)
            assert np.isfortran(one) == np.isfortran(given) and one.flags.aligned
    (file,) = tmp_path.rglob("*.kept")
    data = file.read_bytes()
    for damaged in (b"", data[:-8], data[:-3], bytes(len(data)), data[:9] + b"?" + data[10:]):
        release_recent()
        file.unlink()
        file.write_bytes(damaged)
        assert store.get(key) is None and store.recent(key) is None


def is_session(kept):
    return type(kept) is list and type(kept[0]) is tuple and isinstance(kept[0][0], Moments)


def test_false_partners_do_not_depend_on_the_worker(study, samples):
    """A worker that starts with a later session knows no false group from the earlier ones."""
    for role in ("leader", "follower"):
        table = pd.read_csv(samples / f"{role}.csv")
        for session in range(4):
            table[440 * session :][:440].to_csv(study.data / f"s{session}_{role}.csv", index=False)
    job = 'command = "discover sd"\nmax_lag = "1s"\nsurrogates = 6\nnull = "partners"\nsessions = 2'
    manifest = study(f'[jobs.all]\n{job}\nstep = "5f"', '[recordings.a]\nfiles = "data/s*"')
    results = [run(manifest).outputs["all"], study.out / "all.summary.parquet"]
    before = [file.read_bytes() for file in results]
    store = Store(study.out / ".work")
    kept = {file: store.get(file.parent.name + file.stem) for file in store.folder.rglob("*.kept")}
    sessions = [file for file, value in kept.items() if is_session(value)]
    (whole,) = (file for file, value in kept.items() if type(value) is dict and "columns" in value)
    assert len(sessions) == 4
    for session in sessions:
        session.unlink()
        whole.unlink()
        assert run(manifest).computed == 1
        assert [file.read_bytes() for file in results] == before


def test_what_was_found_in_each_folder_stays_apart(study):
    for day, takes in (("mon", "12"), ("tue", "23")):
        (study.data / day).mkdir()
        for name, take in zip("ab", takes, strict=True):
            shutil.copy(study.data / f"take{take}.csv", study.data / day / f"{name}.csv")
    each = 'for_each = "folder"\n'
    kinds = f'[jobs.kinds]\ncommand = "discover kinds"\nevery_frame = true\n{each}'
    result = run(study(kinds + PAIRS + each, '[recordings.takes]\nfiles = "data/*/*.csv"'))
    names = ["mon/a", "mon/b", "tue/a", "tue/b"]
    for found in (result.outputs["kinds"], api.group(result.outputs["pairs"])):
        summary = api.summarise_groups(found)
        assert sorted(set(summary["recording"])) == names
        assert (summary["label"].str[-4:-1] == summary["recording"].str[:3]).all()
    design = pd.DataFrame({"recording": names, "day": [name[:3] for name in names]})
    with pytest.raises(ValueError, match="in one run, with no for_each"):
        api.compare(result.outputs["kinds"], design=design, by="day")
