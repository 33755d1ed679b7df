"""The text export of Vicon Nexus and Tracker, whose sections follow each other in one file.

`tables.tools` describes a section's table.
"""

import re

from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.files import Excerpt, read_bytes
from cedtool.io.preview import Preview, chosen_table
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.delimited import DelimitedFile
from cedtool.io.tables.reading import contents_of, text_columns
from cedtool.io.tables.tools import VICON_POINTS

_TITLES = "Trajectories|Objects|Segments|Devices|Joints|Model Outputs|Events|Gait Cycle Parameters"
_TITLE = re.compile(rf'(?i)[\r\n][" ]*({_TITLES})[,;\t" ]*(?=[\r\n])'.encode())
_HEADER = re.compile(rb'(?i)[\r\n][" ]*frame[" ]*[,;\t][" ]*sub frame')


def recognises(file: Preview) -> bool:
    return file.has(rf'^[" ]*({_TITLES.lower()})\W*$.*^\W*frame\W+sub frame\b')


def read(file: Preview, options: ReadOptions) -> Contents:
    data = b"\n" + read_bytes(file.text).removeprefix(b"\xef\xbb\xbf")
    titles = list(_TITLE.finditer(data))
    ends = [*(title.start() for title in titles[1:]), len(data)]
    sections = {
        title[1].decode(): (title.start() + 1, end)
        for title, end in zip(titles, ends, strict=False)
        if _HEADER.search(data, title.start(), end)
    }
    if not sections:
        raise InputError(f"{file.path}: no section has rows of frames. Export it again.")
    with_points = [name for kind in VICON_POINTS for name in sections if name.lower() == kind]
    name = chosen_table(file.path, list(sections), options.table or next(iter(with_points), None))
    section = Excerpt(f"{file.path} (section {name})", data[slice(*sections[name])])
    del data, titles
    contents = contents_of(file.path, "", options, *text_columns(DelimitedFile(section), options))
    contents.takes |= {"table"}
    return contents
