"""What `report` and the pictures of `export` take: a match table, motifs or an evaluation."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd

from cedtool.core.errors import InputError
from cedtool.evaluate.files import Evaluation, read_evaluation
from cedtool.io.files import read_start
from cedtool.io.input_files import regular_file
from cedtool.io.match_tables import matches_of, read_matches
from cedtool.io.parquet import open_parquet
from cedtool.io.provenance import Provenance, stored_provenance
from cedtool.io.results import ResultSource, load_matches
from cedtool.io.tables.intervals import IntervalTable, read_table
from cedtool.report.curves import charts_of, evaluation_contents

Shown = ResultSource | Mapping[str, Any]

MOTIF_MATCHES = "matches.parquet"
_COLUMNS = {"comparison": ("measure", "effect"), "synchrony": ("second", "synchrony", "lag")}


class _Shared(dict[str, Any]):
    """pandas would copy a study's provenance at every step, for each of its sessions."""

    def __deepcopy__(self, _memo: object) -> Self:
        return self


def result_path(result: Shown) -> Path | None:
    """The file to read. A motif folder, or any table in it, stands for its match table."""
    if isinstance(result, pd.DataFrame | Mapping):
        return None
    path = Path(result)
    if path.is_dir():
        if not (path / MOTIF_MATCHES).is_file():
            raise InputError(
                f"{path} is a folder with no {MOTIF_MATCHES}. Give a result, or a folder that "
                "`motifs fit` or `motifs apply` has finished."
            )
        return path / MOTIF_MATCHES
    is_of_motifs = provenance_in(path).get("kind") in ("motifs", "occurrences")
    return path.with_name(MOTIF_MATCHES) if is_of_motifs else path


def provenance_in(path: Path) -> Provenance:
    """That of a Parquet file of ours; empty for any other file."""
    if path.suffix.lower() != ".parquet" or not path.is_file():
        return {}
    with open_parquet(path) as file:
        return stored_provenance(file.schema_arrow, path) or {}


def kind_of(result: Shown) -> str:
    """One of "evaluation", "comparison", "synchrony" and "matches"."""
    path = result_path(result)
    if isinstance(result, Mapping) or (path and path.suffix.lower() == ".json"):
        return "evaluation"
    if path and (path.suffix.lower() == ".parquet" or not path.is_file()):
        stated = provenance_in(path).get("kind")
        return stated if stated in ("evaluation", "comparison", "synchrony") else "matches"
    heads = str(read_start(path, 4096) if path else list(getattr(result, "columns", ())))
    if not re.search("start.frame", heads := heads.lower()):
        for kind, names in _COLUMNS.items():
            if all(name in heads for name in names):
                return kind
    return "matches"


def table_in(source: ResultSource, column: str) -> IntervalTable | None:
    """The table that has this column, with its provenance."""
    if not isinstance(source, pd.DataFrame):
        with regular_file(Path(source)) as file:
            return read_table(file, lambda names: column in names)
    table = IntervalTable.of_frame(source, "result")
    table.provenance = source.attrs.get("cedtool")
    return table if column in table.names else None


def load_rows(result: Shown) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that count; and all rows, of which a review may have set some aside."""
    source = result_path(result) or result
    assert not isinstance(source, Mapping)
    if isinstance(source, pd.DataFrame):
        return _with_all_rows(load_matches(source), source)
    with regular_file(Path(source)) as file:  # a pipe can be read only once
        return _with_all_rows(read_matches(file), file)


def _with_all_rows(
    matches: pd.DataFrame, source: ResultSource
) -> tuple[pd.DataFrame, pd.DataFrame]:
    matches.attrs["cedtool"] = _Shared(matches.attrs["cedtool"])
    if "review" not in matches or (table := table_in(source, "review")) is None:
        return matches, matches
    at = table.names.index("review")
    verdicts, table.names[at] = [cell.strip().casefold() for cell in table.text(at)], ""
    listed = matches_of(table, matches.attrs["cedtool"]).assign(review=pd.array(verdicts, "str"))
    listed.attrs["of_states"] = matches.attrs.get("of_states", False)
    return matches, listed[listed["review"] != "empty"].reset_index(drop=True)


def load_evaluation(source: Shown) -> Evaluation:
    """From a file that `evaluate` wrote, or the dict that it returned."""
    path = result_path(source)
    evaluation = read_evaluation(path) if path else source
    try:
        assert isinstance(evaluation, Mapping)
        evaluation_contents(evaluation)
        charts_of(evaluation)
        pd.DataFrame(evaluation.get("per_match") or {"match": []}).set_index("match")
    except (AssertionError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path or 'evaluation'}: its scores or curves are damaged. Run evaluate again."
        ) from error
    return dict(evaluation)
