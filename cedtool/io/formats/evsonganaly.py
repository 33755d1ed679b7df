"""The .not.mat of evsonganaly: onsets and offsets in milliseconds, and a letter for each."""

from cedtool.io.annotations import Media, Sheet, Span
from cedtool.io.contents import Annotations
from cedtool.io.files import refusing
from cedtool.io.formats.matlab import arrays_in
from cedtool.io.preview import Preview
from cedtool.io.read_options import ReadOptions


def recognises(file: Preview) -> bool:
    return file.path.name.lower().endswith(".not.mat")


def read(file: Preview, options: ReadOptions) -> Annotations:
    sound = Media(file.path.name[: -len(".not.mat")].removesuffix(".cbin"))
    arrays, sheet = arrays_in(file), Sheet(media=(sound,))
    fault = "it needs as many onsets as offsets and labels. Save it again."
    with refusing(file.path, fault, KeyError, TypeError, ValueError, OverflowError):
        starts, ends = (arrays[name].ravel() / 1000 for name in ("onsets", "offsets"))
        letters = (one if isinstance(one, str) else chr(int(one)) for one in arrays["labels"].flat)
        spans = list(zip("".join(letters), starts.tolist(), ends.tolist(), strict=True))
    for span in spans:
        sheet.add(Span(*span), str(file.path))
    return Annotations(file.path, "evsonganaly", options, [sheet])
