import csv
import gzip
import random

import pytest

from cedtool import api
from cedtool.core.clock import Clock
from cedtool.core.errors import InputError
from cedtool.io.formats import elan
from cedtool.io.labels import load_labels
from cedtool.io.options import ReadOptions
from cedtool.io.preview import Preview
from tests.label_files import EVENTS, SAME_LABELS, boris, eaf, rows_of

CLOCKS = {"take1": Clock(250, 10.0), "take2": Clock(250, 10.0)}
EXPECTED = [("take1", 10, 25, "walk"), ("take1", 32, 40, "wave")]


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return rows_of(load_labels(tmp_path / name, CLOCKS, **options))

    return read


@pytest.mark.parametrize("name", SAME_LABELS)
def test_every_layout_gives_the_same_intervals(read, tmp_path, name):
    text = SAME_LABELS[name]
    assert read(name, text) == EXPECTED
    assert api.info(tmp_path / name)["segments"] == 2
    assert read(name, "\ufeff" + text.replace("\n", "\r\n")) == EXPECTED
    assert read(f"{name}.gz", gzip.compress(text.encode())) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "Study 4\n\n"
        "End (s);Label;Recording;Start (s);\n2,5;walk;take1;1;\n;;;;\n4;wave;take1;3,2;\n",
        "recording;label;start_ms;end_ms\ntake1;walk;1.000;2.500\ntake1;wave;3.200;4.000\n",
        "label,start_s,end_s,file\nwalk,1,2.5,take1\nwave,3.2,4,take1\nTotal,4.2,6.5,\n",
        "recording;label;start_s;end_s\ntake1;walk;1,000;2,500\ntake1;wave;3,200;4,000\n",
        "file,behavior,onset,offset\nTake1.csv,walk,0:01,0:02.5\nTake1.csv,wave,0:03.2,0:00:04\n",
        "recording label start_ms end_ms\n# a comment\n"
        "take1 walk 1000 2500\ntake1 wave 3200 4000\n",
        "recording,label,start_frame,end_frame,start_s,end_s\ntake1,walk,10,25,,\ntake1,wave,32,40,,\n",
        "recording,label,start_frame,end_frame,start_s,end_s\ntake1,walk,,,1,2.5\ntake1,wave,,,3.2,4\n",
    ],
)
def test_tables_as_people_type_them(read, text):
    assert read("labels.csv", text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recording,start,end\ntake1,10,25\n", "frames or seconds"),
        ("recording,start_frame,end_frame\ntake1,1,2\ntake1,25,10\n", "line 3.*before its start"),
        ("recording,start_frame,end_frame\ntake1,1.5,10\n", "line 2.*whole number"),
        ("recording,start_frame,end_frame\ntake1,1,2\ntake1,5,", "line 3.*end_frame is empty"),
        ("recording,start_s,end_s\ntake1,1,soon\n", "line 2.*'soon'"),
        ("recording,start_s,end_s\ntake1,1,inf\n", "line 2.*too large"),
        ("recording;start_s;end_s\ntake1;950;960\ntake1;1,200;1,300\n", "line 3.*decimal point"),
        ("recording,start_s,end_s\ntake1,1,2\n,3,4\n", "line 3.*recording is empty"),
        ("x,y\n1,2\n", "no start and end columns"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read("labels.csv", text)


@pytest.mark.parametrize(
    "rows",
    [
        ["t\t1000\t2500\t7", "t\t3200\t4000\t12"],
        ["t\t3\t1.0\t2.5\t1.5\t7", "t\t3\t3.2\t4.0\t0.8\t12"],
        [
            "t\tp\t1.0\t00:00:01:00\t2.5\t00:00:02:12\t7",
            "t\tp\t3.2\t00:00:03:05\t4.0\t00:00:04:00\t12",
        ],
    ],
)
def test_elan_text_tells_times_from_other_numbers(tmp_path, rows):
    (tmp_path / "take1.txt").write_text("\n".join(rows))
    [sheet] = elan.read(Preview(tmp_path / "take1.txt"), ReadOptions()).sheets()
    assert [span[:3] for span in sheet.spans] == [("7", 1, 2.5), ("12", 3.2, 4)]


def test_unaligned_slots_divide_their_parent_evenly(read):
    text = eaf({("words", ""): [(1000, "x", "a"), ("x", "y", "b"), ("y", 4000, "c")]})
    assert [row[1:3] for row in read("a.eaf", text)] == [(10, 20), (20, 30), (30, 40)]


def test_dependent_annotations_are_read_when_their_tier_is_chosen(read):
    child = (
        '<TIER TIER_ID="kind"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="r" ANNOTATION_REF="a1">'
        "<ANNOTATION_VALUE>fast</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER><TIER "
    )
    text = eaf({("legs", ""): [(1000, 2500, "walk")]}).replace("<TIER ", child)
    assert read("a.eaf", text) == EXPECTED[:1]
    assert read("a.eaf", text, tiers=["k*"]) == [("take1", 10, 25, "fast")]
    with pytest.raises(InputError, match="'kind', 'legs'"):
        read("a.eaf", text, tiers=["arms"])


def test_boris_files_played_in_turn_each_get_their_part(read):
    project = boris({"day": ({"take1.mp4": 3.5, "take2.mp4": 20.0}, EVENTS)})
    assert read("a.boris", project) == [
        ("take1", 10, 25, "walk"),
        ("take1", 32, 35, "wave"),
        ("take2", 0, 5, "wave"),
    ]


def test_an_older_export_cannot_place_its_second_file(read):
    text = (
        "Observation id,Media file,Behavior,Behavior type,Start (s),Stop (s)\n"
        "day,take1.mp4,walk,STATE,1.0,2.5\nday,take2.mp4,walk,STATE,31.0,32.5\n"
    )
    with pytest.raises(InputError, match=r"when take2\.mp4 begins"):
        read("a.csv", text)


def test_an_unpaired_state_is_an_error_only_where_it_is_used(read):
    good, bad = ({"take1.mp4": 9.0}, EVENTS), ({}, EVENTS[:1])
    assert read("a.boris", boris({"first": good, "other": bad})) == EXPECTED
    with pytest.raises(InputError, match=r"'take2'.*'walk' at 1s"):
        read("a.boris", boris({"first": good, "take2": bad}))
    with pytest.raises(InputError, match="lacks its start or its stop"):
        read("a.tsv", SAME_LABELS["tabular.tsv"].replace("wave\tSTOP", "wave\tSTART"))


ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.eaf", f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><a>&e10;</a>', "entities"),
        ("a.eaf", '<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><a>&e;</a>', "entities"),
        ("a.eaf", "<ANNOTATION_DOCUMENT>" + "<a>" * 500_000, "nested"),
        ("a.eaf", SAME_LABELS["coded.eaf"][:-40], "truncated"),
        ("a.boris", '{"observations":' + "[" * 500_000, "nested"),
        ("a.boris", '{"observations": 3}', "not laid out"),
        ("a.boris", SAME_LABELS["study.boris"].replace("walk", r"\ud800"), "damaged"),
    ],
    ids=["bomb", "external", "deep xml", "cut", "deep json", "other json", "surrogate"],
)
def test_hostile_documents_are_refused_at_once(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


@pytest.mark.parametrize("name", SAME_LABELS)
def test_mutated_files_give_labels_or_a_clear_error(read, name):
    pieces = [b"", b'"', b"\t", b",", b"\n", b"-", b"9" * 400, b"1e999", b"NaN", b"\xff", b"\0"]
    pieces += [b"null", b"[]", b"{}", b"<", b":", b";", "²".encode(), b"true", b"0"]
    generator, outcomes = random.Random(name), set()
    for _ in range(150):
        data = bytearray(SAME_LABELS[name].encode())
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(data) + 1)
            data[at : at + generator.choice([0, 1, 1, 3, 12, 9999])] = generator.choice(pieces)
        try:
            outcomes.add(
                all(0 <= start < end <= 250 for _, start, end, _ in read(name, bytes(data)))
            )
        except InputError as error:
            assert name in str(error)
            outcomes.add("refused")
    assert outcomes <= {True, "refused"}
    assert "refused" in outcomes


def test_real_files_have_the_known_numbers_of_segments(shared):
    with (shared / "real" / "facts.csv").open() as stream:
        facts = [row for row in csv.DictReader(stream) if row["segments"]]
    kinds = ("elan", "boris", "audacity")
    checked = [row for row in facts if row["kind"] in kinds and "full_3" not in row["path"]]
    assert len(checked) == 12
    for row in checked:
        found = api.info(shared / "real" / row["path"])
        assert (found["format"], found["segments"]) == (row["kind"], int(row["segments"]))
