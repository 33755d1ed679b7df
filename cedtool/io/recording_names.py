"""Which recordings a label file means by a name, a media file or its own file name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize
from urllib.parse import unquote

from cedtool.core.errors import InputError
from cedtool.io.registry import extensions_of

_MEDIA = "|".join(extension[1:] for extension in extensions_of("video", "sound")) + "|gif|seq"
_KNOWN = "|".join(extension[1:] for extension in extensions_of())
_EXTENSION = re.compile(rf"\.(csv|tsv|txt|dat|jsonl|xlsx?|gz|bz2|xz|zst|zip|{_KNOWN}|{_MEDIA})$")
_LONGEST_NAME = 500  # a file name has up to 255 characters
_WORD = "(labels?|annotations?|truth|gt|events|exclude|audacity|elan|boris)"
_RAVEN = r"(\.table\.\d+)?\.selections|\.birdnet\.selection\.table"
_LABEL_WORDS = re.compile(rf"(?<=/){_WORD}[-_. ]+|^{_WORD}[-_. ]+|[-_. ]+{_WORD}$|{_RAVEN}$")
# What trackers put around a video's stem. Neither a folder nor an individual is part of it.
_TRACKER_WORDS = re.compile(
    r"(?<=[^/])(dlc|deepcut)_((?!dlc_|deepcut_)[^/:])*shuffle\d[^/:]*(?=:|$)"
    r"|(?<=[^/])(dlc_[a-z]*(net|dekr)|_dlc_3d|_superanimal_|_pose_est_v\d)[^/:]*(?=:|$)"
    # SLEAP: the project and the video's number before the stem, and what the file holds after it
    r"|(?<![^/])([^/:]*\.predictions|[^/:]*?)\.\d{3}_(?=[^/]+(?<!\.predictions)\.analysis(:|$))"
    rf"|((\.({_MEDIA}))?\.predictions(\.analysis)?|(\.({_MEDIA}))?(\.slp)?\.analysis)(?=:|$)",
    re.IGNORECASE,
)


class RecordingNames:
    """Finds recordings by the names that people and annotation tools give them."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = list(names)
        self._exact = set(self.all)
        self._spellings: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(5)]
        for name in self.all:
            source = folded(source_of(name))
            video = video_name(source)
            keys = (folded(name), source, video, video_name(folded(name)), video.split("/")[-1])
            for known, key in zip(self._spellings, keys, strict=True):
                known[_unpadded(key)].append(name)

    def find(self, text: str) -> list[str]:
        """The recording called `text`, or every individual of that file.

        Letter case, an extension, folders, leading zeros and words such as `_labels` may differ.
        A video and the files that trackers made of it answer to each other's names.
        """
        if text in self._exact:
            return [text]
        is_qualified = "/" in text and not _EXTENSION.search(text.lower())
        # A name with a folder must match in that too: day2/take is not day1/take.
        for spelling in _spellings_of(text):
            for known in self._spellings[: -1 if is_qualified else None]:
                found = known.get(_unpadded(spelling), [])
                found = [name for name in found if _video_of(name) in text] or found  # same case
                if len(set(map(_video_of, found))) > 1:
                    raise InputError(
                        f"the labels for {text!r} could be for any of {listed(found)}. "
                        "Give the whole name."
                    )
                if found:
                    return found
        return []

    def find_each(self, texts: Iterable[str]) -> dict[str, list[str]]:
        """`find` for names that stand side by side, and so mean different recordings.

        An individual, `clip:left`, also means the recording of its whole file, `clip`.
        """
        found = {text: self.find(text) for text in texts}
        claims = defaultdict(list)
        for text, names in found.items():
            for name in names:
                claims[name].append(text)
        for name, rivals in claims.items():
            own = {folded(name), folded(source_of(name))}
            loose = [text for text in rivals if folded(text) not in own]
            if loose and len(loose) < len(rivals):
                found |= {text: [one for one in found[text] if one != name] for text in loose}
            elif len(set(map(folded, loose))) > 1:
                raise InputError(
                    f"the labels for {listed(loose)} could each be those of {name!r}. "
                    "Keep only the right ones."
                )
        for text in (text for text, names in found.items() if not names and ":" in text[2:]):
            found[text] = [name for name in self.find(text.rpartition(":")[0]) if ":" not in name]
        return found


def bare_name(text: str) -> str:
    """`videos/a` for the file name `D:\\videos\\a.mp4`."""
    name = re.sub(r"^\w:/", "", text.replace("\\", "/"))
    while (extension := _EXTENSION.search(name.lower())) and extension.start():
        name = name[: -len(extension[0])]
    return name


def source_of(name: str) -> str:
    """`clip` for the individual `clip:left`."""
    return name.partition(":")[0] or name


def video_name(name: str) -> str:
    """`a` for DeepLabCut's `aDLC_resnet50_...` and SLEAP's `labels.v001.000_a.analysis`."""
    return _TRACKER_WORDS.sub("", name) or name


def is_individual(name: str, subject: str) -> bool:
    """Whether a BORIS subject or an ELAN participant or tier is the recording `name`."""
    return bool(subject) and folded(subject) in (folded(name), folded(name.partition(":")[2]))


def listed(names: Iterable[str], most: int = 6) -> str:
    """Some names, for a message."""
    unique = list(dict.fromkeys(names))
    rest = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(repr(name[:_LONGEST_NAME]) for name in unique[:most]) + rest


def _spellings_of(text: str) -> list[str]:
    """From the most to the least specific."""
    whole = folded(text)[-1000:].replace("\\", "/")
    bare = _EXTENSION.sub("", whole)
    forms = [whole, bare, folded(unquote(bare)), _EXTENSION.sub("", bare)]
    forms += [_LABEL_WORDS.sub("", forms[-1])]
    tails = [form.split("/") for form in forms]
    depths = range(min(max(map(len, tails)), 6), 0, -1)
    spellings = ["/".join(parts[-depth:]) for depth in depths for parts in tails]
    return list(dict.fromkeys([*spellings, *map(video_name, spellings)]))


def _video_of(name: str) -> str:
    return video_name(source_of(name))


def folded(text: str) -> str:
    """The same for names that differ only in case, outer blanks or the encoding of accents."""
    return normalize("NFC", text).strip().casefold()


def _unpadded(text: str) -> str:
    """Spreadsheets turn 007 into 7."""
    return (text.lstrip("0") or "0") if text.isdigit() else text
