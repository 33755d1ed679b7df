import json
from itertools import pairwise
from urllib.parse import unquote, urlparse

import numpy as np
import pympi
import pytest
import webvtt

from cedtool.api import export
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.io.labels import load_labels
from cedtool.io.media.video import open_video
from cedtool.io.options import ReadOptions
from cedtool.io.registry import WRITERS, read_file
from tests.label_files import eaf, match_table, rows_of
from tests.rendered_video import texture, write_played_video

READ_BACK = ["elan", "boris", "audacity", "praat", "raven"]
HOSTILE = ["<b>&amp;</b>", '"=1+1', "a --> b", "]]>", "日本語 ü", "x [recording: take]", "12"]
NAMES = ["take", "take (2)", "Take", "007", "clip:left", "clip:right", "../up/take", "<i>&'\"日本"]


def crowded(clock, names=NAMES):
    """Rows that overlap and touch, with and without equal labels."""
    generator = np.random.default_rng(0)
    rows = {
        (name, start, start + 7 * int(generator.integers(1, 4)), HOSTILE[generator.integers(7)])
        for name in names
        for start in (7 * generator.integers(0, 12, 25)).tolist()
    }
    table = match_table(*[[row] for row in sorted(rows)])
    return table.assign(
        start_s=clock.seconds(table["start_frame"]), end_s=clock.seconds(table["end_frame"])
    )


@pytest.mark.parametrize("format", READ_BACK)
@pytest.mark.parametrize("is_folder", [False, True])
@pytest.mark.parametrize(
    "clock",
    [
        Clock(200, 29.97),
        Clock(200, 500.0, 12.3),
        Clock(200, 50.0, 1.7e9),
        Clock(200, 100.0, -0.5),
        Clock(200, 20.0, 0.0, np.arange(200) ** 1.3 / 100),
    ],
    ids=["video", "late", "dated", "negative", "uneven"],
)
def test_exports_read_back_with_the_same_labels_and_frames(tmp_path, format, is_folder, clock):
    table = crowded(clock)
    output = tmp_path / ("out" if is_folder else f"out{WRITERS[format].extension}")
    written = export(table, output=output, format=format)
    assert len(written) == (len(NAMES) if is_folder else 1)
    assert all(path.parent == (output if is_folder else tmp_path) for path in written)
    assert rows_of(load_labels(output, dict.fromkeys(NAMES, clock))) == rows_of(table)
    own = table[table["recording"] == "clip:left"]
    assert rows_of(load_labels(output, {"clip:left": clock})) == rows_of(own)


def test_pympi_reads_every_interval_and_no_tier_overlaps(tmp_path):
    table = crowded(Clock(200, 25.0))
    export(table, output=tmp_path / "out.eaf")
    document = pympi.Elan.Eaf(str(tmp_path / "out.eaf"))
    found = []
    for tier in document.get_tier_names():
        spans = sorted(document.get_annotation_data_for_tier(tier))
        assert all(one[1] <= other[0] for one, other in pairwise(spans))
        name = document.get_parameters_for_tier(tier)["PARTICIPANT"]
        found += [(name, start / 40, end / 40, label) for start, end, label in spans]
    assert sorted(found) == rows_of(table)


def test_webvtt_keeps_markup_as_text(tmp_path):
    table = crowded(Clock(200, 25.0), ["take"])
    table.loc[0, "label"] = "two\n\nlines"
    export(table, output=tmp_path / "out.vtt")
    cues = webvtt.read(str(tmp_path / "out.vtt")).captions
    assert len(cues) == len(table)
    assert {"<b>&amp;</b>", "a --> b", "two  lines"} <= {cue.text for cue in cues}
    assert (cues[0].start, cues[-1].start) == (
        f"00:00:{table['start_s'].min():06.3f}",
        f"00:00:{table['start_s'].max():06.3f}",
    )


def test_media_are_linked_by_relative_paths(tmp_path):
    table = match_table([("a", 0, 10), ("b", 5, 20)])
    table.attrs["cedtool"] = {
        "recordings": [
            {"name": name, "frames": 50, "fps": 25.0, "start_s": 0.0, "origin": origin}
            for name, origin in (
                ("a", {"path": str(tmp_path / "a.avi"), "kind": "video"}),
                ("b", {"path": str(tmp_path / "b.csv"), "kind": "openface"}),
            )
        ]
    }
    (tmp_path / "b.mp4").touch()
    export(table, output=tmp_path / "out" / "m.eaf")
    links = pympi.Elan.Eaf(str(tmp_path / "out" / "m.eaf")).media_descriptors
    assert [link["RELATIVE_MEDIA_URL"] for link in links] == ["../a.avi", "../b.mp4"]
    export(table, output=tmp_path / "m.boris")
    observation = json.loads((tmp_path / "m.boris").read_text())["observations"]["b"]
    assert observation["file"]["1"] == ["b.mp4"]
    assert observation["events"] == [
        [0.2, "", "match 1", "", "match 1, score 1"],
        [0.8, "", "match 1", "", ""],
    ]


def searched(path, kind, clock):
    """A result with frames 10 to 20 of the recording in `path`."""
    table = match_table([(path.stem, 10, 20, "x")]).drop(columns=["start_s", "end_s"])
    origin = {"path": str(path), "kind": kind, "options": {}}
    entry = {"name": path.stem, "frames": clock.frames, "fps": clock.fps, "start_s": clock.start_s}
    table.attrs["cedtool"] = {"recordings": [entry | {"origin": origin}]}
    return table


@pytest.mark.parametrize("kind", ["video", "dlc"])
def test_annotations_of_a_late_picture_have_the_players_times(tmp_path, kind):
    images = [np.full((48, 64), frame % 12 * 20, np.uint8) for frame in range(50)]
    path = write_played_video(tmp_path / "a.mov", images, delay_s=1.5, sound_s=5)
    clock = read_file(path, ReadOptions(features="energy")).recordings()[0].clock
    if kind == "dlc":
        path, clock = tmp_path / "aDLC_resnet50_xJan1shuffle1_10.csv", Clock(50, 25.0)
    table = searched(path, kind, clock)
    for name in ("m.eaf", "m.boris"):
        (written,) = export(table, output=tmp_path / "out" / name)
        assert rows_of(load_labels(written, {path.stem: clock})) == rows_of(table)
    document = pympi.Elan.Eaf(str(tmp_path / "out" / "m.eaf"))
    assert document.get_annotation_data_for_tier(path.stem) == [(1900, 2300, "x")]
    (clip,) = export(table, output=tmp_path / "clips", format="clips", media=tmp_path / "a.mov")
    shades = [image.mean() for _, image in open_video(clip).frames()]
    assert shades == pytest.approx([frame % 12 * 20 for frame in range(10, 20)], abs=8)


def test_boris_gets_the_length_and_rate_of_the_media(tmp_path):
    write_played_video(tmp_path / "a.mov", [texture(64, 48)] * 100, sound_s=5)
    export(searched(tmp_path / "a.csv", "table", Clock(30, 10.0)), output=tmp_path / "m.boris")
    facts = json.loads((tmp_path / "m.boris").read_text())["observations"]["a"]["media_info"]
    stated = [facts[key]["a.mov"] for key in ("length", "fps", "hasVideo", "hasAudio")]
    assert stated == [5, pytest.approx(25, abs=0.3), True, True]


def test_boris_rows_are_those_that_paste_events_takes(tmp_path):
    export(match_table([("a", 5, 20, "two\tparts")]), output=tmp_path / "x.tsv", format="boris")
    assert (tmp_path / "x.tsv").read_text() == (
        "0.200\t\ttwo parts\t\tmatch 1, score 1\n0.800\t\ttwo parts\t\t"
    )
    table = crowded(Clock(200, 25.0))
    export(table, output=tmp_path / "x.tsv", format="boris")
    rows = [line.split("\t") for line in (tmp_path / "x.tsv").read_text("utf-8").split("\n")]
    assert (len(rows), set(map(len, rows))) == (2 * len(table), {5})
    assert set(NAMES) <= {row[1] for row in rows}
    with pytest.raises(UsageError, match="Change one"):
        export(table, output=tmp_path / "x.csv", format="boris")
    (media := tmp_path / "a.mp4").touch()
    export(match_table([("a", 5, 20, "x")]), output=tmp_path / "x.tsv", format="boris", media=media)
    assert (tmp_path / "x.tsv").read_text().endswith("\n0.800\t\tx\t\t\tNA")


@pytest.mark.parametrize("stem", ["take #2", "50%", "a%20b"])
def test_marks_of_urls_in_a_media_name(tmp_path, stem):
    media = tmp_path / f"{stem}.mp4"
    export(searched(media, "video", Clock(50, 25.0)), output=tmp_path / "m.eaf")
    (link,) = pympi.Elan.Eaf(str(tmp_path / "m.eaf")).media_descriptors
    assert unquote(urlparse(link["MEDIA_URL"]).path).endswith(media.as_posix())
    assert link["RELATIVE_MEDIA_URL"] == f"./{media.name}"
    (tmp_path / "x.eaf").write_text(eaf({("t", ""): [(0, 900, "x")]}, media=[media.name]))
    found = load_labels(tmp_path / "x.eaf", dict.fromkeys([stem, "a b"], Clock(50, 25.0)))
    assert found["recording"].tolist() == [stem]


def test_names_and_links_that_windows_takes(tmp_path, monkeypatch):
    written = export(match_table([("clip:a", 0, 9), ("clip?a", 0, 9)]), output=tmp_path / "out")
    assert [path.name for path in written] == ["clip_a.eaf", "clip_a~2.eaf"]

    def on_another_drive(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr("os.path.relpath", on_another_drive)
    media = tmp_path / "a#1.mp4"
    for name in ("m.eaf", "m.boris"):
        export(searched(media, "video", Clock(50, 25.0)), output=tmp_path / name)
        text = (tmp_path / name).read_text()
        assert media.as_posix() in text
        assert "RELATIVE" not in text


def test_characters_that_xml_forbids_do_not_break_the_file(tmp_path):
    export(match_table([("a", 0, 10, "x\x01y")]), output=tmp_path / "a.eaf")
    assert load_labels(tmp_path / "a.eaf", {"a": Clock(10, 25.0)})["label"][0] == "x\ufffdy"


def test_mistakes_leave_no_file(tmp_path):
    table = match_table([("a", 0, 10), ("b", 5, 20)])
    with pytest.raises(UsageError, match=r"elan \(\.eaf\)"):
        export(table, output=tmp_path / "out.docx")
    with pytest.raises(UsageError, match="Change one"):
        export(table, output=tmp_path / "out.eaf", format="boris")
    with pytest.raises(InputError, match="`fps`"):
        export(table.drop(columns=["start_s", "end_s"]), output=tmp_path / "out.eaf")
    assert not list(tmp_path.iterdir())


def test_the_command(cedtool, tmp_path):
    piped = "match,recording,start_frame,end_frame\n1,a,0,10\n1,b,5,20\n"
    cedtool("export", "-", "-o", "v1.0/", "--format", "audacity", "--fps", 10, input=piped)
    assert (tmp_path / "v1.0" / "b.txt").read_text() == "0.500000\t2.000000\tmatch 1\n"
