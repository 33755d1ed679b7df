"""Actiwatch's AWD: name, date, time, epoch, age, serial number and sex, then a line per epoch."""

import re
from dataclasses import replace

from cedtool.core.errors import InputError
from cedtool.io.contents import Contents
from cedtool.io.files import read_bytes
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions
from cedtool.io.tables.arrays import from_columns
from cedtool.io.tables.dates import stated_moment
from cedtool.io.tables.reading import contents_of
from cedtool.io.tables.tools import Tool

_EPOCHS_S = {"1": 15, "2": 30, "4": 60, "8": 120, "20": 300, "81": 2, "C1": 5, "C2": 10}
# What a model measures besides, by the first letter of its serial number.
_SENSORS = {"I": "pressure", "S": "sound", "T": "temperature"}
_EPOCH = re.compile(r"(\d+)(?:\s*[,;\s]\s*(-?\d+(?:[.,]\d+)?))?[\s,;]*M?")  # M marks an event


def recognises(file: Preview) -> bool:
    return False  # only its extension tells


def read(file: Preview, options: ReadOptions) -> Contents:
    lines = [line.decode("latin-1").strip() for line in read_bytes(file.path).splitlines()]
    rows = {
        at: _EPOCH.fullmatch(line) for at, line in enumerate(lines[7:], 8) if line.strip("\x1a")
    }
    if wrong := [at for at, row in rows.items() if not row] or ([] if rows else [8]):
        raise InputError(
            f"{file.path}, line {wrong[0]}: an AWD file has seven lines of settings, and then a "
            "count in each line. Export it again."
        )
    columns = list(zip(*(row.groups("") for row in rows.values() if row), strict=True))
    names = ["activity", _SENSORS.get(lines[5][:1].upper(), "light")][: 1 + any(columns[1])]
    epoch_s = _EPOCHS_S.get(lines[3].upper().lstrip("0"))
    table = replace(
        from_columns(str(file.path), names, columns[: len(names)]),
        fps=epoch_s and 1 / epoch_s,
        start_s=stated_moment(f"{lines[1]} {lines[2]}", options.date_order or "dmy"),
    )
    return contents_of(file.path, "actiwatch", options, table, Tool(roles={".*": "feature"}))
