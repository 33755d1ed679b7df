"""Our files that hold neither recordings nor intervals: models, codebooks, summaries and scores."""

from cedtool.io.contents import Contents
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions


def recognises(file: Preview) -> bool:
    return file.stored_kind not in (None, "matches")


def read(file: Preview, options: ReadOptions) -> Contents:
    contents = Contents(file.path, "cedtool", options)
    contents.kind = str(file.stored_kind)
    return contents
