"""Which spellings are one label, and which labels `--label` means."""

from collections import Counter
from collections.abc import Collection, Sequence
from unicodedata import normalize

from cedtool.core.errors import InputError
from cedtool.io.recording_names import folded, listed

LabelNames = str | int | Sequence[str | int] | None


def spelled_alike(labels: Sequence[str]) -> list[str]:
    """Labels that differ only in case, blanks or the encoding of accents take the usual spelling.

    Single letters keep their case, as in the syllables of birdsong, where `a` is not `A`.
    """
    usual: dict[str, str] = {}
    spelling = {}
    for label, _ in Counter(labels).most_common():
        plain = normalize("NFC", label).strip()
        key = " ".join(plain.casefold().split()) if len(plain) > 1 else plain
        spelling[label] = usual.setdefault(key, plain)
    return [spelling[label] for label in labels]


def chosen_labels(wanted: LabelNames, known: Collection[str], lacking: str) -> list[str]:
    """The `known` labels that are wanted, in any letter case; by default all.

    `lacking` begins the error for another, such as "model.json has no detector of".
    """
    chosen = []
    for name in map(str, [wanted] if isinstance(wanted, str | int) else wanted or known):
        alike = [one for one in known if one.casefold() == folded(name)]
        if name not in known and len(alike) != 1:
            raise InputError(f"{lacking} {name!r}. Choose --label from {listed(known, 20)}.")
        chosen.append(name if name in known else alike[0])
    return list(dict.fromkeys(chosen))
