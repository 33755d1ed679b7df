"""The sheets of a spreadsheet as text, so that every format of text tables can be saved as one."""

import csv
import io
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from cedtool.core.errors import InputError
from cedtool.io.files import Excerpt, read_bytes, refusing

EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_MOST_CELLS = 200_000_000
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_SIDE_SHEET = 0.1  # with less than this share of the longest sheet's rows, a sheet holds notes
_DAMAGED = (
    "this spreadsheet is truncated, damaged or has a password ({error}). Save it again, or as CSV."
)


def read_sheets(path: Path) -> dict[str, Excerpt]:
    """Each sheet that holds anything, as tab-separated text with a line for each row."""
    import python_calamine as calamine

    data, sheets = io.BytesIO(read_bytes(path)), {}
    _check_size(path, data)
    with refusing(path, _DAMAGED, calamine.CalamineError):
        book = calamine.load_workbook(data)
        for name in book.sheet_names:
            text = io.StringIO()
            writer = csv.writer(
                text, "excel-tab", quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
            )
            writer.writerows(
                book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
            )
            # Spreadsheets store every number as a float. Text is quoted, and so stays as it is.
            rows = text.getvalue().encode().replace(b".0\t", b"\t").replace(b".0\n", b"\n")
            if rows.strip(b'"\t\n'):
                sheets[name] = Excerpt(f"{path} (sheet {name})", rows)
    if not sheets:
        raise InputError(f"{path}: all its sheets are empty. Check the step that wrote it.")
    return sheets


def main_sheets(sheets: dict[str, Excerpt]) -> list[str]:
    rows = {name: sheet.data.count(b"\n") for name, sheet in sheets.items()}
    return [name for name in rows if rows[name] >= _SIDE_SHEET * max(rows.values())]


def _check_size(path: Path, data: io.BytesIO) -> None:
    """The library takes memory for every cell up to the last, and cannot fail gently."""
    damage = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)  # it reports these
    with suppress(*damage), zipfile.ZipFile(data) as archive:
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            if last := _LAST_CELL.search(archive.open(name).read(4096)):
                columns = sum((c - 64) * 26**at for at, c in enumerate(reversed(last[1])))
                if columns * int(last[2]) > _MOST_CELLS:
                    raise InputError(
                        f"{path}: a sheet reaches to cell {(last[1] + last[2]).decode()}, which "
                        f"makes over {_MOST_CELLS:,} cells. Delete stray cells, or save it as CSV."
                    )
    data.seek(0)
