import shutil

import pytest


@pytest.fixture
def study(tmp_path, samples):
    """Writes a manifest beside copies of the sample takes, and gives its path."""
    folder = tmp_path / "study"
    (folder / "data").mkdir(parents=True)
    for take in samples.glob("take*.csv"):
        shutil.copy(take, folder / "data")

    def write(jobs, recordings='[recordings.takes]\nfiles = "data/*.csv"\n'):
        (folder / "study.toml").write_text(f"{recordings}\n{jobs}")
        return folder / "study.toml"

    write.data, write.out = folder / "data", folder / "out"
    return write
