"""Which recordings a label file means by a name, a media file or its own file name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize
from urllib.parse import unquote

from cedtool.core.errors import InputError

_EXTENSION = re.compile(
    r"\.(csv|tsv|txt|dat|jsonl|parquet|npy|h5|hdf5|slp|bvh|amc|c3d|trc|eaf|boris|gz|bz2|xz|zst|zip"
    r"|mp[234g]|mpeg|m4[av]|mov|avi|mkv|webm|wmv|flv|og[gv]|m2?ts|3gp|mxf|h264|wav|flac|aiff?)$"
)
_WORD = "(labels?|annotations?|truth|gt|events|exclude|audacity|elan|boris)"
_LABEL_WORDS = re.compile(rf"(?<=/){_WORD}[-_. ]+|^{_WORD}[-_. ]+|[-_. ]+{_WORD}$")
_TRACKER_ENDING = re.compile(r"dlc_(resnet|mobnet|effnet|hrnet|dlcrnet|dekr).*|\.analysis$")


class RecordingNames:
    """Finds recordings by the names that people and annotation tools give them."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = list(names)
        self._exact = set(self.all)
        self._spellings: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(3)]
        for name in self.all:
            source = _folded(source_of(name))
            stem = _TRACKER_ENDING.sub("", source.rpartition("/")[2])
            for known, key in zip(self._spellings, (_folded(name), source, stem), strict=True):
                known[_unpadded(key)].append(name)

    def find(self, text: str) -> list[str]:
        """The recording called `text`, or every individual of that file.

        Letter case, an extension, folders, leading zeros and words such as `_labels` may differ.
        """
        if text in self._exact:
            return [text]
        is_qualified = "/" in text and not _EXTENSION.search(text.lower())
        for spelling in _spellings_of(text):
            for known in self._spellings[: 2 if is_qualified else 3]:  # day2/take is no day1/take
                found = known.get(_unpadded(spelling), [])
                found = [name for name in found if source_of(name) in text] or found  # by case
                if len({source_of(name) for name in found}) > 1:
                    raise InputError(
                        f"the labels for {text!r} could be for any of {listed(found)}. "
                        "Give the whole name."
                    )
                if found:
                    return found
        return []

    def find_each(self, texts: Iterable[str]) -> dict[str, list[str]]:
        """`find` for names that stand side by side, and so mean different recordings."""
        found = {text: self.find(text) for text in texts}
        claims = defaultdict(list)
        for text, names in found.items():
            for name in names:
                claims[name].append(text)
        for name, rivals in claims.items():
            own = {_folded(name), _folded(source_of(name))}
            loose = [text for text in rivals if _folded(text) not in own]
            if loose and len(loose) < len(rivals):
                found |= {text: [one for one in found[text] if one != name] for text in loose}
            elif len(set(map(_folded, loose))) > 1:
                raise InputError(
                    f"the labels for {listed(loose)} could each be those of {name!r}. "
                    "Keep only the right ones."
                )
        return found


def source_of(name: str) -> str:
    """`clip` for the individual `clip:left`."""
    return name.partition(":")[0] or name


def is_individual(name: str, subject: str) -> bool:
    """Whether a BORIS subject or an ELAN participant or tier is the recording `name`."""
    return bool(subject) and _folded(subject) in (_folded(name), _folded(name.partition(":")[2]))


def listed(names: Iterable[str], most: int = 6) -> str:
    """Some names, for a message."""
    unique = list(dict.fromkeys(names))
    rest = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(repr(name[:80]) for name in unique[:most]) + rest


def _spellings_of(text: str) -> list[str]:
    """From the most to the least specific."""
    whole = _folded(text)[-1000:].replace("\\", "/")
    bare = _EXTENSION.sub("", whole)
    forms = [whole, bare, _folded(unquote(bare)), _EXTENSION.sub("", bare)]
    forms += [_LABEL_WORDS.sub("", forms[-1])]
    tails = [form.split("/") for form in forms]
    depths = range(min(max(map(len, tails)), 6), 0, -1)
    return list(dict.fromkeys("/".join(parts[-depth:]) for depth in depths for parts in tails))


def _folded(text: str) -> str:
    return normalize("NFC", text).strip().casefold()


def _unpadded(text: str) -> str:
    """Spreadsheets turn 007 into 7."""
    return (text.lstrip("0") or "0") if text.isdigit() else text
