"""`--max-memory`: the same rows in blocks, a true peak, and early refusals."""

import json
import logging
import re
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv as arrow_csv

from cedtool import api
from cedtool.batch import run_batch
from cedtool.batch.store import Store
from cedtool.core import lazy_weights, memory
from cedtool.core.errors import InputError, UsageError
from cedtool.discover import run as search_run
from cedtool.discover.memory_plan import Load, MemoryPlan, plan_for
from cedtool.engine.problem import Outcome
from cedtool.io.tables import delimited
from cedtool.io.tables.columns import Columns

SHORT = {"min_length": "2s", "max_length": "4s", "top": 4}
HOUR = 108_000


@pytest.fixture
def in_blocks(monkeypatch):
    """Call it, and searches go on as if 1,400 frames were all that fit."""

    def refuse(*_, **__):
        raise AssertionError("all words were made at once")

    monkeypatch.setattr(lazy_weights, "FRAMES_PER_PIECE", 256)
    monkeypatch.setattr(lazy_weights.LazyWeights, "__array__", refuse)
    return lambda: monkeypatch.setattr(search_run, "plan_for", lambda *_: MemoryPlan(2, 1400, 0))


@pytest.fixture
def takes(samples):
    tables = [pd.read_csv(samples / f"take{number}.csv") for number in (1, 2, 3)]
    tables[0].iloc[700:730, 3] = np.nan
    return tables


SEARCHES = {
    "any": lambda takes: api.discover_ced(takes[:2], boundaries="any", step="3f", **SHORT),
    "repeats": lambda takes: api.discover_ced(takes[0], boundaries="any", one_to_one=True, **SHORT),
    "words": lambda takes: api.discover_ced(
        [take.iloc[:, 1:6].abs() for take in takes[:2]], as_words=True, fps=25, step="5f", **SHORT
    ),
    "some": lambda takes: api.discover_ced(
        takes, boundaries="any", min_recordings=2, step="10f", **SHORT
    ),
    "shifts": lambda takes: api.discover_sd(
        takes[:2], max_lag="2s", surrogates=3, step="5f", **SHORT
    ),
    "partners": lambda takes: api.discover_sd(
        [*takes, takes[1][:1100]],
        max_lag="1s",
        surrogates=2,
        null="partners",
        sessions=2,
        step="5f",
        **SHORT,
    ),
    "shapes": lambda takes: api.discover_sd(
        [take.iloc[:, [0, 3]] for take in takes[:2]], max_lag="1s", step="5f", **SHORT
    ),
    "query": lambda takes: api.discover_vs(takes[0], takes, start="2s", end="6s"),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_blocks_give_the_same_rows(name, takes, in_blocks):
    whole = SEARCHES[name](takes)
    in_blocks()
    assert len(whole)
    pd.testing.assert_frame_equal(SEARCHES[name](takes), whole, rtol=0, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"transitions": True}, {"step": "4f", "all_pairs": True}])
def test_whole_events_keep_every_bit(options, takes, in_blocks):
    whole = api.discover_ced(takes, **options)
    in_blocks()
    assert len(whole) and api.discover_ced(takes, **options).equals(whole)


def test_a_batch_keeps_each_combination_of_blocks(samples, tmp_path, in_blocks):
    files = [str(samples / f"take{number}.csv") for number in (1, 2)]
    (manifest := tmp_path / "long.toml").write_text(
        f'[recordings.a]\nfiles = {json.dumps(files)}\n[jobs.long]\ncommand = "discover ced"\n'
        'boundaries = "any"\nmin_length = "2s"\nmax_length = "4s"\ntop = 4\nmax_memory = "1GB"'
    )
    whole = api.discover_ced(files, boundaries="any", **SHORT)
    in_blocks()
    found = pd.read_parquet(run_batch(manifest, output=tmp_path, jobs=1).outputs["long"])
    pd.testing.assert_frame_equal(found, whole, rtol=0, atol=1e-6)
    kept = [Store(tmp_path / ".work").get(f.parent.name + f.stem) for f in tmp_path.rglob("*.kept")]
    assert (
        sum(type(one) is list and isinstance(one[0], Outcome) for one in kept) == 8
    )  # the first wave


def test_the_size_that_a_refusal_names_is_enough_and_is_kept(cedtool, takes, tmp_path):
    rng, values = np.random.default_rng(0), takes[1].to_numpy()[:, 1:7]
    for name in "ab":
        np.save(
            tmp_path / name, np.tile(values, (150, 1)) + rng.normal(0, 5, (150 * len(values), 6))
        )
    command = ["discover", "ced", "a.npy", "b.npy", "--fps", 25, "--stats", "stats.json"]
    api.discover_ced(takes[:2])  # the compiler's memory does not count
    needed = re.search(
        r"needs about (\d+MB)", cedtool(*command, "--max-memory", "100MB", code=1).stderr
    )[1]
    done = cedtool(*command, "--max-memory", needed, fresh=True)
    assert "This takes up to" in done.stderr and "in blocks" in done.stderr
    peak = json.loads((tmp_path / "stats.json").read_text())["peak_bytes"]
    assert peak < memory.parse_size(needed, "")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_wide_table_keeps_every_limit_on_the_way_to_its_search(
    cedtool, takes, tmp_path, form, monkeypatch
):
    values = np.random.default_rng(0).normal(size=(6000, 700)).cumsum(axis=0).round(2)
    table = pa.table(list(values.T), [f"ch{700 - number}" for number in range(700)])
    {"csv": arrow_csv.write_csv, "parquet": pq.write_table}[form](table, tmp_path / f"a.{form}")
    api.discover_ced(takes[:2])  # the compiler's memory does not count
    command = ["discover", "ced", f"a.{form}", "--fps", 25, "--stats", "stats.json"]
    api.discover_ced(values[:, :8], fps=25)  # random walks need further kernels
    monkeypatch.setattr(MemoryPlan, "state", Mock(side_effect=InputError("It fits.")))
    needed = "350MB"
    while needed:
        with pytest.raises(InputError, match=r"needs about|It fits") as stop:
            api.discover_ced(tmp_path / f"a.{form}", fps=25, max_memory=(enough := needed))
        needed = "".join(re.findall(r"needs about (\d+MB)", str(stop.value)))
    cedtool(*command, "--max-memory", enough, fresh=True)
    peak = json.loads((tmp_path / "stats.json").read_text())["peak_bytes"]
    assert peak < memory.parse_size(enough, "") < 600e6


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.npy"])
def test_a_table_too_large_is_refused_before_it_is_read(name, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr(Columns, "numbers", lambda *_: pytest.fail("the table was read"))
    path, table = tmp_path / name, pd.DataFrame(np.ones((1_000_000, 1), np.int8), columns=["a"])
    writers = {".parquet": table.to_parquet, ".npy": lambda path: np.save(path, table)}
    writers.get(path.suffix, lambda path: table.to_csv(path, index=False))(path)
    with pytest.raises(InputError, match=rf"{name}: reading it needs about 420MB.*is 390MB"):
        api.discover_ced(path, max_memory="390MB")


def load(kind, hours, max_length=1200, **facts):
    frames = [hours * HOUR] * 2
    return Load(kind, frames, 6, 64, 150, max_length, 1, sum(frames) * 56, **facts)


def test_fewer_searches_run_together_before_any_is_cut():
    plan = plan_for(load("events", 1, searches=100), 10**9, threads=16)
    assert 1 < plan.threads < 16 and plan.frames_at_once is None and plan.peak_bytes <= 10**9


def test_ten_hours_fit_in_a_gigabyte_unless_they_cannot_be_cut():
    for kind in ("events", "segments"):
        assert plan_for(load(kind, 10), 10**9, threads=2).peak_bytes <= 10**9
    with pytest.raises(InputError, match=r"Give --max-memory [\d.]+GB, or a --max-length"):
        plan_for(load("segments", 10, max_length=None), 10**9, threads=2)


def test_blocks_are_never_tiny_and_the_test_against_chance_does_not_shrink_them():
    """Each block meets all the others, so those of a few thousand frames would take days."""
    judged = load("segments", 10, traced_frames=20 * HOUR)
    assert plan_for(judged, 10**9, threads=2).frames_at_once > HOUR / 2
    with pytest.raises(InputError) as refusal:
        plan_for(judged, 5 * 10**8, threads=2)
    least = memory.parse_size(re.search(r"needs about (\S+)", str(refusal.value))[1], "")
    assert plan_for(judged, least, threads=2).frames_at_once > HOUR / 3


def test_the_default_rises_for_a_search_that_needs_more():
    with memory.usually(10**6):
        assert plan_for(load("segments", 1), None, threads=1).peak_bytes > 10**8


def test_only_a_large_search_states_its_memory(caplog):
    caplog.set_level(logging.INFO)
    plan_for(load("events", 1), 10**10, threads=1).state()
    assert not caplog.messages
    plan_for(load("events", 20), 10**10, threads=1).state()
    assert re.fullmatch(r"This takes up to [\d.]+GB of memory\.", caplog.messages[0])


def test_sizes():
    sizes = [memory.parse_size(text, "") for text in ("2GB", "1.5 GiB", "800m")]
    assert sizes == [2 * 10**9, 3 << 29, 8 * 10**8]
    assert [memory.describe_size(size) for size in (431e6, 996e6, 2.01e9)] == [
        "440MB",
        "1GB",
        "2.1GB",
    ]
    for text in ("2", "-1GB", "lots", "1e400GB", ""):
        with pytest.raises(UsageError, match="Write it like 2GB"):
            api.discover_ced("absent.csv", max_memory=text)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/job/step", "job/memory.max"),
        ("7:memory:/job/step", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_a_cgroup_above_counts(line, file, tmp_path):
    texts = {"proc/self/cgroup": f"3:cpu:/\n{line}\n", f"sys/fs/cgroup/{file}": "123456789\n"}
    for name, text in (texts | {"sys/fs/cgroup/job/step/memory.max": "max\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.allowed_bytes(tmp_path) == 123456789


def test_detections_are_the_same(samples, in_blocks):
    takes = sorted(samples.glob("take*.csv"))
    model = api.train(takes[:2], labels=samples / "labels.csv", label="wave", method="svm")
    whole = api.discover_ed(takes, model=model)
    in_blocks()
    assert len(whole)
    pd.testing.assert_frame_equal(api.discover_ed(takes, model=model), whole, rtol=0, atol=1e-9)
