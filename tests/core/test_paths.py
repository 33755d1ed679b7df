"""What Windows needs, with its path rules or its file numbers put in place of ours."""

import ntpath
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from cedtool.core import paths


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("flies:1", "flies_1"),
        ("../a/b", "_a_b"),
        ("NUL", "_NUL"),
        ("aux.1", "_aux.1"),
        ("a. ", "a"),
    ],
)
def test_file_names_are_valid_on_windows(name, stem):
    assert paths.file_name(name) == stem


def test_file_names_differ_where_case_is_ignored():
    assert paths.file_names(["a:b", "A_b", "a/b"]) == ["a_b", "A_b~2", "a_b~3"]


def test_a_path_on_another_drive_stays_whole(monkeypatch):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath))
    assert paths.relative_to(r"D:\data\a.csv", r"C:\results") == "D:/data/a.csv"
    assert paths.relative_to(r"C:\data\a.csv", r"C:\results") == "../data/a.csv"


def test_files_differ_on_a_drive_that_numbers_them_all_0(tmp_path, monkeypatch):
    a, b = tmp_path / "a", tmp_path / "b"
    a.touch(), b.touch()
    mode = a.stat().st_mode
    monkeypatch.setattr(Path, "stat", lambda *_, **__: os.stat_result((mode, *[0] * 9)))
    verdicts = paths.same_file(a, b), paths.same_file(a, tmp_path / "." / "a")
    monkeypatch.undo()
    assert verdicts == (False, True)
