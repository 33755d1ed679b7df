import pandas as pd
import pytest
from praatio import textgrid

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError

CLOCKS = {"dawn": Clock(1000, 100.0), "dusk": Clock(1000, 100.0)}
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)"
RESULT = pd.DataFrame(
    {
        "match": [1, 2, 3],
        "recording": "dawn",
        "start_frame": [10, 30, 200],
        "end_frame": [50, 80, 260],
        "label": ['say "a"', "", "=1"],
        "score": [0.9, 0.5, 0.25],
    }
)


def rows(path, **options):
    return api.load_labels(path, CLOCKS, **options).to_numpy().tolist()


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_textgrids_that_another_library_wrote(tmp_path, form, encoding):
    grid, tricky = textgrid.Textgrid(), 'ə "x" ! 3\nintervals [2]:'
    grid.addTier(textgrid.IntervalTier("calls", [(1e-5, 0.5, tricky), (2, 3, "7")], 0, 10))
    grid.addTier(textgrid.PointTier("clicks", [(1.0, "c")], 0, 10))
    grid.addTier(textgrid.IntervalTier("noise", [(4, 5, "car")], 0, 10))
    grid.save(str(path := tmp_path / "dusk.TextGrid"), form, includeBlankSpaces=True)
    mark = "\ufeff" * encoding.endswith("be")
    path.write_bytes((mark + path.read_text("utf-8")).encode(encoding))
    assert rows(path, tiers=["calls"]) == [["dusk", tricky, 0, 50], ["dusk", "7", 200, 300]]
    assert (api.info(path)["segments"], api.info(path)["points"]) == (3, 1)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a whole TextGrid"):
        api.info(path)


def test_raven_lists_a_selection_once_for_each_view(tmp_path):
    lines = [f"{RAVEN}\tQuality\tSpecies"]
    for view in ("Waveform 1", "Spectrogram 1"):
        lines += [
            f"1\t{view}\t1\t1,5\t2,25\t800,0\tgood\twren",
            f"2\t{view}\t1\t4\t5\t900,5\t\ttit",
        ]
    (path := tmp_path / "dusk.Table.1.selections.txt").write_text("\n".join(lines))
    assert api.info(path)["segments"] == 2
    assert rows(path) == [["dusk", "wren", 150, 225], ["dusk", "tit", 400, 500]]
    assert rows(path, tiers=["Quality"]) == [["dusk", "good", 150, 225]]


def test_raven_times_that_run_through_several_sounds(tmp_path):
    lines = [f"{RAVEN}\tBegin File\tFile Offset (s)", "1\tS\t1\t1\t2\t0\tdawn.wav\t1"]
    lines.append("2\tS\t1\t13\t13.5\t0\tdusk.wav\t3")
    (path := tmp_path / "all.txt").write_text("\n".join(lines))
    assert rows(path) == [["dawn", "", 100, 200], ["dusk", "", 300, 350]]
    path.write_text("\n".join(line.rpartition("\t")[0] for line in lines))
    with pytest.raises(InputError, match="File Offset"):
        rows(path)


@pytest.mark.parametrize("name", ["out.TextGrid", "out.selections.txt", "out.csv"])
def test_the_extension_picks_the_format_and_an_export_reads_back(tmp_path, name):
    api.export(RESULT, output=tmp_path / name, fps=100)
    expected = [["dawn", 'say "a"', 10, 50], ["dawn", "match 2", 30, 80], ["dawn", "=1", 200, 260]]
    assert rows(tmp_path / name) == expected
    assert api.info(tmp_path / name)["format"] in ("praat", "raven", "table")


def test_another_library_reads_our_textgrid(tmp_path):
    api.export(RESULT, output=tmp_path / "out.TextGrid", fps=100)
    first, second = textgrid.openTextgrid(str(tmp_path / "out.TextGrid"), True, "error").tiers
    assert [tuple(one) for one in second.entries] == [
        (0, 0.3, ""),
        (0.3, 0.8, "match 2"),
        (0.8, 2.6, ""),
    ]
    assert [one.label for one in first.entries] == ["", 'say "a"', "", "=1"]


def test_a_label_table_keeps_the_other_columns_and_needs_no_rate(tmp_path):
    (path,) = api.export(RESULT, output=tmp_path / "each", format="csv")
    assert path.read_text().splitlines()[::3] == [
        "recording,label,start_frame,end_frame,start_s,end_s,match,score",
        "dawn,'=1,200,260,,,3,0.25",
    ]
    api.export(RESULT, output=path, fps=100)
    assert pd.read_csv(path)["end_s"].tolist() == [0.5, 0.8, 2.6]
