"""Which labels `--label` means."""

from collections.abc import Collection, Sequence

from cedtool.core.errors import InputError
from cedtool.io.recording_names import listed

LabelNames = str | int | Sequence[str | int] | None


def chosen_labels(wanted: LabelNames, known: Collection[str], lacking: str) -> list[str]:
    """The `known` labels that are wanted, in any letter case; by default all.

    `lacking` begins the error for another, such as "model.json has no detector of".
    """
    chosen = []
    for name in map(str, [wanted] if isinstance(wanted, str | int) else wanted or known):
        alike = [one for one in known if one.casefold() == name.strip().casefold()]
        if name not in known and len(alike) != 1:
            raise InputError(f"{lacking} {name!r}. Choose --label from {listed(known, 20)}.")
        chosen.append(name if name in known else alike[0])
    return list(dict.fromkeys(chosen))
