"""The manual's examples run, its links lead somewhere, and its reference is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer

from cedtool import api
from cedtool.cli.app import program
from docs import make_reference
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL, NIGHTLY = ROOT / "docs/tutorial.md", ROOT / "docs/nightly.md"
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def run_examples(tmp_path, quick_program):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    env = os.environ | {"PATH": f"{quick_program.parent}{os.pathsep}{os.environ['PATH']}"}

    def run(page, *more):
        for language, code in [*examples(page), *more]:
            command = [*RUNNERS[language], code]
            done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
        return done.stdout

    return run


@pytest.mark.parametrize(
    "page",
    [one for one in PAGES if examples(one) and one not in (TUTORIAL, NIGHTLY)],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, run_examples):
    run_examples(page)


def test_the_tutorial_gives_what_it_says(run_examples, tmp_path):
    run_examples(TUTORIAL)
    assert pd.read_csv(tmp_path / "out/scores.csv")["f1"].item() > 0.9
    shares = pd.read_parquet(tmp_path / "out/tests.parquet").query("measure == 'share'")
    differing = shares[shares["q_value"] <= 0.05].set_index("label")["effect_size"]
    assert (differing > 0).to_dict() == {"jumping_jacks": True, "walk": False}


def test_the_crontab_line_reports_the_hot_day_only(run_examples, tmp_path):
    (line,) = re.findall(r"^15 0 \* \* \* (.*)", NIGHTLY.read_text(), re.MULTILINE)
    yesterday = "cp pump/logs/2024-04-02.csv pump/logs/$(date -d yesterday +%F).csv"
    job = line.replace("$HOME", str(tmp_path))
    mail = run_examples(NIGHTLY, ("sh", f"{yesterday}; cd /; {job}"))
    assert "Unusual stretches" in Path(mail.partition(": ")[2].strip()).read_text()
    assert min(path.stem for path in (tmp_path / "pump/reports").iterdir()) == "2024-04-02"
    hot = pd.read_parquet(tmp_path / "pump/results/2024-04-02.parquet")
    assert hot[["start_frame", "end_frame"]].to_numpy().tolist() == [pytest.approx([78, 97], abs=3)]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "benchmarks/SETS.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in titles]


def test_the_references_are_current():
    assert make_reference.PAGE.read_text() == make_reference.reference()
    listed = (ROOT / "docs/python.md").read_text()
    assert [name for name in api.__all__ if f"{name}(" not in listed] == []


def test_every_command_has_an_example_in_its_help():
    for name, command in make_reference.commands(typer.main.get_command(program()), "cedtool"):
        assert name in command.help.partition("Example")[2]
