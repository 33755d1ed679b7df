import base64
import re
import shutil

import pytest

from cedtool import api
from cedtool.core.errors import CedtoolError, InputError, UsageError
from cedtool.io.inputs import load_recordings
from cedtool.io.media import video
from cedtool.io.result_tables import write_table
from tests.label_files import match_table
from tests.shown import counting_table, data_in, numbered_video, result_of


@pytest.fixture
def saved(tmp_path):
    study = tmp_path / "study"
    study.mkdir()
    tables = [counting_table(study / "a.csv"), counting_table(study / "b.csv", first=7)]
    result = result_of(tables, [("a", 0, 30), ("b", 50, 90)])
    write_table(result, study / "result.parquet", result.attrs["cedtool"])
    return study / "result.parquet"


def views_in(page):
    lanes = data_in(page)["lanes"]
    return {lane["name"]: [view["type"] for view in lane["views"]] for lane in lanes}


def test_a_study_can_move_and_the_page_names_no_outer_folder(saved, tmp_path):
    moved = saved.parent.rename(tmp_path / "elsewhere")
    page = api.report(moved / saved.name, output=moved / "report.html")
    assert views_in(page) == {"a": ["traces"], "b": ["traces"]}
    assert [(one["path"], one["state"]) for one in data_in(page)["inputs"]] == [
        ("a.csv", "unchanged"),
        ("b.csv", "unchanged"),
    ]
    assert data_in(page)["settings"]["--min-length"] == "20f"
    assert str(tmp_path) not in page


def test_a_changed_file_is_not_played_unless_it_is_given(saved):
    counting_table(saved.with_name("b.csv"), first=500)
    for source in (None, saved.parent):
        page = api.report(saved, source=source)
        assert views_in(page) == {"a": ["traces"], "b": []}
        assert "b.csv has changed" in data_in(page)["notes"][0]
    assert views_in(api.report(saved, source=saved.with_name("b.csv")))["b"] == ["traces"]


def test_a_renamed_file_is_known_by_its_contents(saved):
    renamed = saved.with_name("b.csv").rename(saved.with_name("other.csv"))
    assert views_in(api.report(saved, source=renamed))["b"] == ["traces"]


def test_a_video_can_be_added_to_a_table(saved, tmp_path):
    numbered_video(tmp_path / "b.mp4", 100)
    page = api.report(saved, source=tmp_path / "b.mp4")
    assert views_in(page) == {"a": ["traces"], "b": ["film", "traces"]}


def test_words_lead_back_to_their_recordings(samples, tmp_path):
    api.quantize([samples / "actor1.bvh", samples / "actor2.bvh"], output=tmp_path)
    result = api.discover_ced(sorted(tmp_path.glob("*.parquet")), top=1, step="10f")
    assert views_in(api.report(result)) == {"actor1": ["skeleton"], "actor2": ["skeleton"]}


def test_joined_parts_are_told_from_a_model_and_found_again(tmp_path):
    parts = [tmp_path / "arm_take.csv", tmp_path / "leg_take.csv"]
    for part in parts:
        counting_table(part, column=part.stem[:3])
    model = tmp_path / "wave.model"
    model.write_text("{}")
    joined = load_recordings(parts, {"join": True})
    result = result_of(joined, [("take", 0, 30)], task="ed", other_inputs=[model])
    result.attrs["cedtool"]["parameters"] |= {"join": True, "model": model.name}

    def columns(**options):
        (lane,) = data_in(api.report(result, **options))["lanes"]
        return [view["columns"] for view in lane["views"]]

    assert columns() == [2]
    model.unlink()
    (tmp_path / "moved").mkdir()
    moved = parts[0].rename(tmp_path / "moved" / parts[0].name)
    assert columns() == []
    assert columns(source=moved) == columns(source=moved.parent) == [2]


def test_clips_are_cut_by_seeking(tmp_path, monkeypatch):
    film = numbered_video(tmp_path / "long.mp4", 4000)
    result = result_of([film], [("long", 2000, 2020), ("long", 3900, 3920)])
    grabbed, timed = [], video.Video._timed
    monkeypatch.setattr(
        video.Video, "_timed", lambda *own: (grabbed.append(1) or one for one in timed(*own))
    )
    clips = re.findall(r'id="blob\d+">(.*?)<', api.report(result))
    assert [b"avc1" in base64.b64decode(clip)[:64] for clip in clips] == [True] * 2
    assert 80 <= len(grabbed) < 140


def test_mistakes_are_refused_and_nothing_is_lost(saved, tmp_path):
    disguised = shutil.copy(saved.with_name("a.csv"), tmp_path / "a.html")
    with pytest.raises(UsageError, match=r"End the name in \.html"):
        api.report(saved, output=saved.with_name("a.csv"))
    with pytest.raises(CedtoolError):
        api.report(saved, output=disguised, source=disguised)
    with pytest.raises(InputError, match="no such file"):
        api.report(saved, output=disguised, source=tmp_path / "absent")
    with pytest.raises(InputError, match="not a table of results"):
        api.report(saved.with_name("a.csv"), output=disguised)
    with pytest.raises(InputError, match="folder with no matches"):
        api.report(saved.parent, output=disguised)
    with pytest.raises(UsageError, match="time on the clock"):
        api.report(saved, max_video="100f")
    with pytest.raises(InputError, match="damaged"):
        api.report({"metric": "overlap", "curve": {}})
    assert disguised.read_bytes() == saved.with_name("a.csv").read_bytes()


def test_a_piped_table_says_how_to_get_playback(cedtool, saved):
    piped = match_table([("a", 0, 30), ("b", 50, 90)], fps=10).to_csv(index=False)
    done = cedtool("report", "-", "-o", "-", input=piped)
    assert "--source" in done.stderr
    assert views_in(done.stdout) == {"a": [], "b": []}
    done = cedtool("report", "-", "-o", "-", "--source", saved.parent, input=piped)
    assert views_in(done.stdout) == {"a": ["traces"], "b": ["traces"]}


@pytest.mark.parametrize(
    ("names", "view"), [(["exercise.mp4"], "film"), (["actor1.bvh", "actor2.bvh"], "skeleton")]
)
def test_two_commands_reach_a_report(cedtool, samples, tmp_path, names, view):
    cedtool("discover", "ced", *(samples / name for name in names), "-o", "found.parquet")
    assert cedtool("report", "found.parquet", "-o", "report.html").stderr == ""
    page = (tmp_path / "report.html").read_text("utf-8")
    assert list(views_in(page).values()) == [[view]] * len(names)
