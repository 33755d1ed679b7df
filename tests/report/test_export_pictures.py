from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from cedtool.api import evaluate_overlap, export
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError, UsageError
from cedtool.io.media.video import open_video
from tests.label_files import label_table, match_table
from tests.rendered_video import write_uneven_video
from tests.shown import MARKUP, filmed, number_in, numbered_picture, numbered_video, result_of


@pytest.fixture
def result(tmp_path):
    film = numbered_video(tmp_path / "film.mp4", 400, fps=29.97)
    spans = [((0, 20), (301, 330)), ((77, 90), (385, 400))]
    return result_of([film], *([("film", *span) for span in own] for own in spans))


def numbers_in(path, part=slice(None)):
    return [number_in(image[:, part]) for _, image in open_video(path).frames()]


def texts_in(path):
    return [one.text for one in ElementTree.parse(path).iterfind(".//{*}text")]


@pytest.mark.parametrize(("name", "extension"), [("clips", "webm"), ("mp4", "mp4")])
def test_each_clip_holds_exactly_the_frames_of_its_row(result, tmp_path, name, extension):
    paths = export(result, output=tmp_path / "clips", format=name)
    assert paths[1].name == f"match_1_film_301-330.{extension}"
    assert open_video(paths[1]).fps == pytest.approx(29.97, abs=0.01)
    for path, start, end in zip(paths, result["start_frame"], result["end_frame"], strict=True):
        assert numbers_in(path) == list(range(start, end))


def test_a_clip_of_an_uneven_video_keeps_its_timing(tmp_path):
    ticks = np.cumsum([0, *[1, 3] * 30])
    pictures = list(map(numbered_picture, range(len(ticks))))
    path = write_uneven_video(tmp_path / "film.avi", pictures, ticks.tolist(), 20)
    film = filmed(path, Clock(len(ticks), 10.0, 0.0, ticks / 20))
    (clip,) = export(result_of([film], [("film", 40, 44)]), output=tmp_path / "c", format="clips")
    assert numbers_in(clip) == [40, 41, 41, 41, 42, 43, 43, 43]


@pytest.mark.parametrize("name", ["reel.webm", "reel.mp4"])
def test_one_file_plays_the_segments_side_by_side(result, tmp_path, name):
    (reel,) = export(result, output=tmp_path / name, top=1)
    left, right = numbers_in(reel, slice(640)), numbers_in(reel, slice(640, None))
    assert left == [min(frame, 19) for frame in range(len(left))]
    assert right == [min(301 + frame, 329) for frame in range(len(left))]
    assert right[-1] == 329


def test_clips_need_their_video(result, tmp_path):
    moved = (tmp_path / "film.mp4").rename(tmp_path / "renamed.mp4")
    with pytest.raises(InputError, match=r"has moved.*`media`"):
        export(result, output=tmp_path / "reel.webm")
    with pytest.raises(InputError, match="no frame from"):
        short = numbered_video(tmp_path / "short.mp4", 100, fps=29.97)
        export(result, output=tmp_path / "clips", format="clips", media=short.files)
    assert not list(tmp_path.rglob("*.webm"))
    assert len(export(result, output=tmp_path / "clips", format="clips", media=[moved])) == 4


def test_the_names_of_clips_stay_in_their_folder(tmp_path):
    film = numbered_video(tmp_path / "film.mp4", 30)
    result = result_of([film], *([("film", 0, 5, text)] for text in [*MARKUP, "../../up"]))
    paths = export(result, output=tmp_path / "clips", format="clips")
    assert sorted(paths) == sorted((tmp_path / "clips").glob("*.webm"))
    assert len(paths) == 5


def test_figures_have_the_width_asked_for_and_repeat_exactly(result, tmp_path):
    for kind, opening in [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]:
        first, second = (
            export(result, output=tmp_path / f"{name}.{kind}", width=127)[0].read_bytes()
            for name in "ab"
        )
        assert first.startswith(opening)
        assert first == second
    assert cv2.imread(str(tmp_path / "a.png")).shape[1] == 5 * 300
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()


def test_a_figure_draws_each_bar_at_its_time(tmp_path):
    export(
        match_table([("a", 0, 100)], [("a", 300, 350)], [("a", 900, 1000)]),
        output=tmp_path / "f.png",
    )
    is_bar = (cv2.imread(str(tmp_path / "f.png")) == (0xB2, 0x72, 0)).all(axis=2).any(axis=0)
    edges = np.flatnonzero(np.diff(is_bar))
    assert 1000 * (edges - edges[0]) / np.ptp(edges) == pytest.approx(
        [0, 100, 300, 350, 900, 1000], abs=3
    )


def test_names_stay_text_in_a_figure(tmp_path):
    names = ["<b>&amp;</b>", '=$a^2$ "q"', "_first", "日本語"]
    result = match_table(*([(name, 0, 50, name)] for name in names))
    export(result, output=tmp_path / "f.svg", truth=label_table((names[0], 0, 50, "<true\x01>")))
    texts = texts_in(tmp_path / "f.svg")
    assert [texts.count(name) for name in names] == [2] * 4  # the lane and the key
    assert "<true >" in texts


def test_a_figure_marks_matches_that_are_not_above_chance(result, tmp_path):
    export(result.assign(above_chance=result["match"] == 1), output=tmp_path / "f.svg")
    assert "not above chance" in texts_in(tmp_path / "f.svg")


def test_an_evaluation_gives_its_curves(result, tmp_path):
    truth = label_table(("film", 0, 20, "wave"), ("film", 301, 330, "wave"))
    evaluation = evaluate_overlap(result, truth=truth)
    export(evaluation, output=tmp_path / "f.svg")
    assert "Precision against recall" in texts_in(tmp_path / "f.svg")
    with pytest.raises(UsageError, match="figure"):
        export(evaluation, output=tmp_path / "f.eaf")
