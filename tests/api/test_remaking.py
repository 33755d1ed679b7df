"""`info` gives a command that makes a stored file again, byte for byte."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cedtool import api
from cedtool.api.signatures import COMMANDS
from cedtool.cli.app import program

RELEASED = Path(__file__).parents[1] / "released" / "1"
FIT = "motifs fit spikes.csv --length 1s --chains 1 --rounds 2 --sweeps 2"
CASES = [
    ("extract a.csv --columns *a* --resample 10 -o out/a.parquet", "a.parquet"),
    ("extract a.csv b.csv --each-column -o out", "b_*.parquet"),
    ("quantize a.csv b.csv --words 8 -o out", "b.parquet"),
    ("quantize a.csv b.csv --words 8 -o out", "codebook.json"),
    ("discover ced a.csv b.csv --exclude out.csv --min-score -1 -o out/m.parquet", "m.parquet"),
    ("discover ced words/a.parquet words/b.parquet --all-pairs -o out/m.parquet", "m.parquet"),
    ("discover kinds a.csv b.csv --every-frame -o out/k.parquet", "k.parquet"),
    ("discover kinds exercise.mp4 --save-model out/kinds.json", "kinds.json"),
    ("discover ced exercise.mp4 -o out/m.parquet", "m.parquet"),
    ("discover sd a.csv b.csv --max-lag 1s --surrogates 3 --summary out/s.parquet", "s.parquet"),
    ("synchrony a.csv b.csv --max-lag 1s -o out/s.parquet", "s.parquet"),
    ("synchrony a.csv b.csv --max-lag 1s --method windowed --profile out/p.parquet", "p.parquet"),
    ("discover vs a.csv b.csv --from 2s --to 6s -o out/m.parquet", "m.parquet"),
    ("train a.csv b.csv --labels labels.csv -o out/model.json", "model.json"),
    ("suggest a.csv b.csv --labels out.csv --top 3 -o out/s.parquet", "s.parquet"),
    ("discover ed a.csv --model model.json -o out/m.parquet", "m.parquet"),
    ("discover unusual b.csv --model usual.json -o out/u.parquet", "u.parquet"),
    (f"{FIT} -o out", "matches.parquet"),
    (f"{FIT} -o out", "model.json"),
    ("motifs apply spikes.csv --model motifs -o out", "steps.parquet"),
    ("motifs predict spikes.csv --model motifs --last 3 --by-step -o out/p.parquet", "p.parquet"),
    ("evaluate overlap matches.parquet --truth labels.csv -o out/e.json", "e.json"),
    ("evaluate events detections.csv --truth labels.csv -o out/e.parquet", "e.parquet"),
    ("evaluate consistency matches.parquet --truth labels.csv -o out/e.json", "e.json"),
    ("evaluate kinds detections.csv --truth labels.csv -o out/e.json", "e.json"),
    ("compare coded.csv --design design.csv --by group -o out/c.parquet", "c.parquet"),
    ("group matches.parquet --tightness 0.5 -o out/g.parquet", "g.parquet"),
    ("batch study.toml --jobs 1 -o out", "pairs.parquet"),
]


@pytest.fixture
def study(tmp_path, samples):
    folder = shutil.copytree(RELEASED, tmp_path / "my study")
    shutil.copy(samples / "exercise.mp4", folder)
    (folder / "study.toml").write_text(
        '[recordings.all]\nfiles = ["a.csv", "b.csv"]\n[jobs.pairs]\ncommand = "discover ced"'
    )
    (folder / "out.csv").write_text("recording,start_frame,end_frame,label\na,0,20,gone\n")
    (folder / "design.csv").write_text("recording,group,duration_s\na,x,9\nb,x,9\nc,y,9\nd,y,9\n")
    spans = "".join(f"{name},wave,1,{end}\n" for end, name in enumerate("abcd", 2))
    (folder / "coded.csv").write_text(f"recording,label,start_s,end_s\n{spans}")
    return folder


def run(words):
    done = CliRunner().invoke(program(words), words, catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize(("command", "pattern"), CASES)
def test_the_stated_command_remakes_the_file(study, monkeypatch, command, pattern):
    monkeypatch.chdir(study)
    if "usual.json" in command:  # released models do not say what is usual
        api.discover_kinds("a.csv", every_frame=True, save_model="usual.json")
    run(command.split())
    monkeypatch.chdir(study.parent)
    moved = study.rename(study.with_name("moved study"))
    path = min((moved / "out").glob(pattern))
    before, remake = path.read_bytes(), api.info(path)["remake"]
    shutil.rmtree(moved / "out")
    run(shlex.split(remake)[1:] + ["--jobs", "1"] * command.startswith("batch"))
    assert path.read_bytes() == before


def test_every_command_that_stores_a_result_has_a_case():
    covered = {name for name in COMMANDS for case, _ in CASES if case.startswith(f"{name} ")}
    assert set(COMMANDS) - covered == {"info", "report", "export", "compile", "teach"}


def test_a_result_of_arrays_has_no_command(tmp_path):
    values = np.random.default_rng(0).normal(size=(300, 2))
    api.discover_ced([values], output=tmp_path / "m.parquet")
    assert "remake" not in api.info(tmp_path / "m.parquet")


def test_stored_parameters_give_the_same_rows(shared):
    path = shared / "real" / "amc" / "93_04.amc"
    first = api.discover_ced(path)
    assert first.equals(api.discover_ced(path, **first.attrs["cedtool"]["parameters"]))


def test_calibration_is_recorded(samples):
    take = pd.read_csv(samples / "take1.csv").drop(columns="time_s").to_numpy()
    found = api.discover_ced({"a": take, "b": 4 * take[:-50] + 1}, fps=25, top=1)
    ((name, own),) = found.attrs["cedtool"]["calibration"].items()
    assert name == "b" and np.median(own["gains"]) == pytest.approx(0.25, rel=0.1)


def test_the_name_of_a_column_chooses_no_method(samples):
    signal = pd.read_csv(samples / "take1.csv").iloc[:, 3].to_numpy()
    one, other = (api.discover_ced(pd.DataFrame({name: signal})) for name in ("value", "signal"))
    assert len(one) and one.equals(other)
