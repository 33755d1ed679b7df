"""What `report` and the pictures of `export` take: a match table, motifs or an evaluation."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cedtool.core.errors import InputError
from cedtool.evaluate.files import Evaluation, read_evaluation
from cedtool.io.parquet import open_parquet
from cedtool.io.provenance import Provenance, stored_provenance
from cedtool.io.results import ResultSource, load_matches, name_of
from cedtool.report.curves import charts_of, evaluation_contents

Shown = ResultSource | Mapping[str, Any]

MOTIF_MATCHES = "matches.parquet"

_log = logging.getLogger(__name__)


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


def is_evaluation(result: Shown) -> bool:
    if (path := result_path(result)) is None:
        return isinstance(result, Mapping)
    return path.suffix.lower() == ".json" or provenance_in(path).get("kind") == "evaluation"


def load_shown_matches(result: Shown) -> pd.DataFrame:
    source = result_path(result) or result
    assert not isinstance(source, Mapping)
    return load_matches(source)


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


def with_verdicts(matches: pd.DataFrame, result: Shown, evaluation: Evaluation) -> pd.DataFrame:
    """`matches` with what an evaluation of them says about each."""
    if not evaluation.get("per_match"):
        return matches
    verdicts = pd.DataFrame(evaluation["per_match"]).drop_duplicates("match").set_index("match")
    own, scored = result_path(result), Path(str(evaluation.get("result")))
    is_other = own and scored.suffix and own.suffix and scored.stem != own.stem
    if is_other or not verdicts.index.isin(matches["match"]).all():
        _log.warning(
            "The evaluation is of %s, not of %s, so its verdicts are left out of the list.",
            scored,
            name_of(own or matches),
        )
        return matches
    added = verdicts.drop(columns="label", errors="ignore").astype(object)
    matches = matches.copy()
    for name, column in added.items():
        matches[str(name)] = matches["match"].map(column)
    return matches
