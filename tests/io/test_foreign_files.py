"""No command replaces a file of another kind that the user did not name."""

import shutil
from pathlib import Path

import pytest

from cedtool import api
from cedtool.batch import run_batch
from cedtool.core.errors import UsageError

RELEASED = Path(__file__).parents[1] / "released" / "1"


def batch(folder):
    manifest = folder.parent / "study.toml"
    shutil.copy(RELEASED / "a.csv", folder.parent)
    manifest.write_text(
        '[recordings.all]\nfiles = "a.csv"\n[jobs.a]\ncommand = "discover ced"\n'
        '[jobs.labels]\ncommand = "discover ced"\nformat = "csv"\n'
    )
    assert not run_batch(manifest, output=folder, jobs=1).failures
    shutil.rmtree(folder / ".work")


COMMANDS = {
    "extract": lambda folder: api.extract([RELEASED / "a.csv"], output=folder),
    "quantize": lambda folder: api.quantize([RELEASED / "a.csv"], output=folder),
    "fit": lambda folder: api.motifs_fit(
        [RELEASED / "spikes.csv"], length="1s", chains=1, rounds=1, sweeps=1, output=folder
    ),
    "apply": lambda folder: api.motifs_apply(
        [RELEASED / "spikes.csv"], model=RELEASED / "motifs", output=folder
    ),
    "batch": batch,
    "export": lambda folder: api.export(RELEASED / "matches.parquet", output=folder),
}


@pytest.mark.parametrize(
    ("command", "name", "stored"),
    [
        ("extract", "a.parquet", "words/a.parquet"),
        ("quantize", "a.parquet", "features.parquet"),
        ("quantize", "codebook.json", "model.json"),
        ("fit", "model.json", "model.json"),
        ("fit", "matches.parquet", "matches.parquet"),
        ("fit", "pictures/motif_9.png", "labels.csv"),
        ("apply", "matches.parquet", "motifs/matches.parquet"),
        ("apply", "steps.parquet", "labels.csv"),
        ("export", "a.eaf", "labels.csv"),
        ("batch", "a.parquet", "features.parquet"),
        ("batch", "labels.csv", "labels.csv"),
        ("batch", "failures.csv", "labels.csv"),
    ],
)
def test_a_file_of_another_kind_is_kept(tmp_path, command, name, stored):
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    shutil.copy(RELEASED / stored, path)
    with pytest.raises(UsageError, match=f"{path.name} would be lost"):
        COMMANDS[command](tmp_path / "out")
    assert path.read_bytes() == (RELEASED / stored).read_bytes()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_replaces_its_own_files(tmp_path, command):
    names = []
    for _ in range(2):
        COMMANDS[command](tmp_path / "out")
        names.append(sorted((tmp_path / "out").rglob("*")))
    assert names[0] == names[1] != []
