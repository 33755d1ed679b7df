import gzip
from graphlib import TopologicalSorter

import grimp
import pytest

from cedtool.core.errors import InputError
from cedtool.io.options import ReadOptions
from cedtool.io.registry import format_of, read_file


@pytest.mark.parametrize(
    ("content", "module"),
    [
        ("HIERARCHY\nROOT Hips\n", "bvh"),
        ("# a comment\n:FULLY-SPECIFIED\n:DEGREES\n1\nroot 0 0 0\n", "acclaim"),
        (":version 1.10\n:root\n:bonedata\n", "acclaim"),
        ("PathFileType\t4\t(X/Y/Z)\ta.trc\n", "trc"),
        ("frame, timestamp, confidence, success, AU01_r\n1, 0, 1, 1, 0\n", "openface"),
        ("Title\n\nFRAME;TIMESTAMP;SUCCESS;AU01_R\n1;0;1;0\n", "openface"),
        ("".join(f"eye_lmk_x_{i}," for i in range(300)) + "AU01_r,success,frame\n1\n", "openface"),
        ("scorer,a,a\nbodyparts,nose,nose\ncoords,x,y\n0,1,2\n", "deeplabcut"),
        ("a,a,a,a,a,a\nx,y,likelihood,x,y,likelihood\n1,2,1,3,4,1\n", "deeplabcut"),
        ("a.x,a.likelihood,b.x,b.likelihood,c.x\n1,1,3,1,0\n", "text_table"),
        ("track,frame_idx,instance.score,A.x,A.y\n,0,1,2,3\n", "text_table"),
        ("\ufeffRecording;Label;Start_S;End_S\na;walk;0,5;2\n", "label_table"),
        ("match,recording,start_frame,end_frame\n1,a,0,5\n", "label_table"),
        ('{"match": 1, "recording": "a", "start_frame": 0, "end_frame": 5}\n', "label_table"),
        ('<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT>', "elan"),
        ("tier\t\t00:00:01.000\t00:00:02.500\twalk\n", "elan"),
        ("tier\tAda\t1.0\t2.5\twalk\n", "elan"),
        ('{"project_format_version": "7.0"}', "boris"),
        ("Observation id,Subject,Behavior,Start (s),Stop (s)\n", "boris"),
        ("0.5\t1.5\twalk\n", "audacity"),
        ("0.500000\t1.500000\t1\n2.000000\t3.000000\t2\n", "audacity"),
        ("0.00\t5.1\t1\n0.04\t5.2\t1\n0.08\t5.0\t2\n", "text_table"),
        ("0.1\t0.5\n0.2\t0.7\n", "text_table"),
        ("".join(f"s1\twalk\t{i / 10}\t5\t2\n" for i in range(50)), "text_table"),
        ("time,start_x,end_x,offset\n0,1,2,3\n", "text_table"),
        ("time,onset,offset\n" + "0.1,0,1\n" * 9, "text_table"),
        ("frame,time_s,AU01_r\n0,0,1\n", "text_table"),
    ],
    ids=lambda value: value[:16],
)
def test_text_is_known_by_its_content(tmp_path, content, module):
    (tmp_path / "a.txt").write_text(content, encoding="utf-8")
    (tmp_path / "a.gz").write_bytes(gzip.compress(content.encode()))
    assert format_of(tmp_path / "a.txt").module == format_of(tmp_path / "a.gz").module == module


def test_binary_files(tmp_path):
    for name, content, module in [
        ("a.asf", b"0&\xb2u\x8ef\xcf\x11\xa6\xd9\0", "video"),
        ("a", b"\0\0\0\x20ftypisom", "video"),
        ("a", b"\x02\x50\0\0", "c3d"),
        ("a.MP4", b"damaged", "video"),
    ]:
        (tmp_path / name).write_bytes(content)
        assert format_of(tmp_path / name).module == module


@pytest.mark.parametrize("name", ["a.xlsx", "a.mat", "a.pkl", "a.h5", "a.parquet"])
def test_refusals_name_the_file(tmp_path, name):
    (tmp_path / name).write_bytes(b"1,2\n")
    with pytest.raises(InputError, match=name):
        read_file(tmp_path / name, ReadOptions())


def test_the_modules_of_io_import_each_other_in_no_circle():
    """Imports inside functions, and those for type checking, count too."""
    graph = grimp.build_graph("cedtool", cache_dir=None)
    modules = graph.find_descendants("cedtool.io")
    imports = {one: graph.find_modules_directly_imported_by(one) & modules for one in modules}
    assert set(TopologicalSorter(imports).static_order()) == modules
