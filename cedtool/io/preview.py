"""The start of a file, in the forms by which formats recognise it. Each is made when first used."""

import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from cedtool.core.columns import some_of
from cedtool.core.errors import InputError
from cedtool.io import workbooks
from cedtool.io.files import Excerpt, Source, read_start, without_compression

_BYTES = 1 << 16
_HEADER_LINES = 60


@lru_cache(maxsize=1 << 14)
def plain(name: str, joint: str = "_") -> str:
    """A column's name however it was typed: `start_s` for `Start (s)`."""
    return re.sub(r"[\W_]+", joint, name.casefold()).strip(joint)


def has_name(names: list[str], *patterns: str) -> bool:
    return any(map(re.compile("|".join(patterns)).fullmatch, names))


def chosen_table(path: Path, names: list[str], wanted: str | None) -> str:
    """The sheet, section or variable that --table names, in any letter case, or the only one."""
    fitting = [name for name in names if wanted is None or name == wanted.strip()]
    fitting = fitting or [name for name in names if plain(name) == plain(wanted or "")]
    if len(fitting) != 1:
        fault = f"it has no table {wanted!r}" if wanted else "it holds several tables"
        raise InputError(f"{path}: {fault}. Choose --table from {some_of(names, 20)}.")
    return fitting[0]


class Preview:
    """`text` is the file, or for a spreadsheet its first sheet of data, or the one in `table`."""

    def __init__(self, path: Path, table: str | None = None) -> None:
        self.path, self.extension = path, without_compression(path).suffix.lower()
        self.text: Source = path
        self.sheets: dict[str, Excerpt] = {}
        self.main_sheets: list[str] = []
        if self.extension in workbooks.EXTENSIONS and not path.is_dir():
            self.sheets = workbooks.read_sheets(path)
            if table is not None:
                name = chosen_table(path, list(self.sheets), table)
                self.sheets = {name: self.sheets[name]}
            self.main_sheets = workbooks.main_sheets(self.sheets)
            self.text = self.sheets[self.main_sheets[0]]
        self.start = b"" if path.is_dir() else read_start(self.text, _BYTES)
        self.is_binary = b"\0" in self.start
        self.is_parquet = self.start.startswith(b"PAR1") or self.extension == ".parquet"
        self.is_hdf5 = self.start.startswith(b"\x89HDF\r\n\x1a\n")

    @cached_property
    def lines(self) -> list[str]:
        """The first lines that are not empty, in lower case. The last may be cut short."""
        # Only ASCII words are looked for. The reader judges the rest.
        text = "" if self.is_binary else self.start.decode("utf-8-sig", "replace").lower()
        return [line for line in text.splitlines() if line.strip(' \t,;"')][:400]

    @property
    def whole_lines(self) -> list[str]:
        return (self.lines if len(self.start) < _BYTES else self.lines[:-1])[:100]

    def has(self, pattern: str) -> bool:
        """Whether the first lines hold `pattern`, in which `^` starts any of them."""
        return bool(re.search(pattern, self._text, re.MULTILINE | re.DOTALL))

    @cached_property
    def headers(self) -> list[list[str]]:
        """The plain names in each row that could be a table's header."""
        if self.is_parquet:
            rows = [self._parquet_schema.names]
        elif self.has(r"\A\s*\{"):
            rows = [re.findall(r'"([^"]*)":', self.lines[0])]
        else:
            worded = (line for line in self.lines[:_HEADER_LINES] if re.search("[a-df-z]{3}", line))
            rows = [
                re.split(r"[,;\t|]" if re.search(r"[,;\t|]", line) else r"\s+", line)
                for line in worded
            ]
        # Rows of data may have a word too, and are many.
        return [
            [plain(cell) for cell in cells if cell.strip(' "')[:1] not in "-0123456789"]
            for cells in rows
        ]

    def has_header(self, *patterns: str) -> bool:
        """Whether one row has a name for each pattern."""
        return any(all(has_name(row, one) for one in patterns) for row in self.headers)

    @cached_property
    def members(self) -> set[str]:
        """The names at the top of an HDF5 file."""
        if not self.is_hdf5:
            return set()
        from cedtool.io.hdf5 import open_hdf5

        with open_hdf5(self.path, "a tracker's file") as file:
            return set(file)

    @cached_property
    def stored_kind(self) -> str | None:
        """What a file that cedtool wrote says that it is."""
        if not self.is_parquet:
            stated = re.match(
                r'\s*\{\s*"kind":\s*"(model|codebook|evaluation|motif-model)"', self._text
            )
            return stated[1] if stated else None
        from cedtool.io.provenance import stored_provenance

        kind = (stored_provenance(self._parquet_schema, self.path) or {}).get("kind")
        return kind if isinstance(kind, str) else None

    @cached_property
    def _text(self) -> str:
        return "\n".join(line[:2000] for line in self.lines)

    @cached_property
    def _parquet_schema(self) -> Any:
        from cedtool.io.parquet import open_parquet

        with open_parquet(self.path) as file:
            return file.schema_arrow
