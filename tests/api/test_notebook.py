import html
import pickle
import re
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import cedtool
from cedtool.core.errors import UsageError
from tests.kinds import made_events as made

ARRAYS = {"<b>one": made.bursts(np.random.default_rng(0))[0]}


@pytest.fixture(scope="module")
def found():
    return cedtool.discover_kinds(ARRAYS, fps=25)


def test_the_package_is_the_api_and_imports_nothing_heavy():
    code = (
        "import sys, cedtool; assert not {'numpy', 'pandas'} & set(sys.modules);"
        "import cedtool.report.reporting, cedtool.compare.comparison;"
        "assert all(getattr(cedtool, n) is getattr(cedtool.api, n) for n in cedtool.api.__all__)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", [None, "durations", "examples"])
def test_figures_of_arrays_are_matplotlib_figures(found, name):
    figure = cedtool.figure(found, name, source=ARRAYS, width=100)
    assert isinstance(figure, Figure)
    assert figure.get_figwidth() == pytest.approx(100 / 25.4)
    assert "kind 3" in {text.get_text()[:6] for text in figure.findobj(Text)}
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_examples_of_arrays_ask_for_them(found):
    with pytest.raises(ValueError, match="source"):
        cedtool.figure(found, "examples")


def test_a_report_plays_arrays_and_shows_inline(found, caplog):
    page = cedtool.report(found, source=ARRAYS)
    assert "No playback" not in caplog.text
    (inline,) = re.fullmatch(
        r'<iframe [^<>]*srcdoc="([^"<>]*)"></iframe>', page._repr_html_()
    ).groups()
    assert html.unescape(inline) == page
    cedtool.report(found)
    assert "No playback" in caplog.text


@pytest.mark.parametrize(
    "length", [pd.Timedelta("2.4s"), timedelta(milliseconds=2400), np.timedelta64(2400, "ms")]
)
def test_a_length_may_be_a_time_difference(found, length):
    matches = cedtool.discover_ced(ARRAYS, fps=25, min_length=length, top=1)
    assert matches.attrs["cedtool"]["parameters"]["min_length"] == "60f"
    assert cedtool.summarise_groups(found, bin=length * 10).equals(
        cedtool.summarise_groups(found, bin="24s")
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cedtool.discover_kinds(ARRAYS, every_frame="no"), "`every_frame`.* str.*False"),
        (lambda: cedtool.discover_kinds(ARRAYS, fps="25"), "`fps`.* str.*a number"),
        (lambda: cedtool.discover_kinds(ARRAYS, output=3), "`output`.* int.*a path"),
        (lambda: cedtool.discover_kinds(ARRAYS, features=[1]), "`features`.* list.*text"),
        (lambda: cedtool.discover_ed(ARRAYS, model=pd.DataFrame()), "`model`.*a model"),
        (lambda: cedtool.report(np.zeros(3)), "`result`.* ndarray"),
        (lambda: cedtool.load_matches(3), "`result`.* int"),
    ],
)
def test_a_wrong_type_is_named(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_columns_may_be_any_collection():
    table = pd.DataFrame(ARRAYS["<b>one"], columns=list("abcd"))
    assert cedtool.extract(table, columns=table.columns[1:3])[0].columns == ("b", "c")


def test_the_model_of_kinds_needs_no_file_and_leaves_the_table_usable(found, tmp_path):
    again = cedtool.discover_ed(ARRAYS, fps=25, model=found.head().attrs["model"])
    columns = ["start_frame", "end_frame", "label"]
    assert sorted(again[columns].values.tolist()) == sorted(found[columns].values.tolist())
    pd.concat([found, found]).to_parquet(tmp_path / "twice.parquet")
    assert pickle.loads(pickle.dumps(found)).attrs["model"].model.labels == tuple(
        found["label"].unique()
    )


def test_an_error_names_a_command_as_a_call(tmp_path):
    with pytest.raises(ValueError, match=r"or `discover_kinds\(save_model=...\)` wrote"):
        cedtool.discover_ed(np.eye(50), model=tmp_path / "absent.json")
