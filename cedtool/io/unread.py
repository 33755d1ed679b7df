"""What a file is that no reader takes, and what to do about it."""

import re

from cedtool.core.errors import InputError
from cedtool.io.preview import Preview

_TABLE = "Export its numbers as CSV, with a row per frame."
# By a file's extension, or by its first bytes in hexadecimal.
_KNOWN = {
    r"\.acq": ("a BIOPAC AcqKnowledge file", "Save it there as text, EDF or MATLAB."),
    r"\.adi(cht|dat)": ("a LabChart file", "Export it there as LabChart text."),
    r"\.(gt3x|agd)": ("an ActiGraph file", "Export it from ActiLife as CSV."),
    r"\.cwa": ("an Axivity file", "Export it from OmGui as CSV."),
    r"\.s?hpf": ("a Delsys file", "Export it with the Delsys File Utility as CSV."),
    r"\.(fif|eeg|cnt|gdf|xdf|abf|smrx?|tdms|rhd)": ("a recorder's own file", "Export it as EDF."),
    r"\.fdt": ("the samples of an EEGLAB set", "Give the .set file beside it."),
    r"\.(tak|qtm|mvn|fbx)": ("a motion capture program's own file", "Export it as C3D or BVH."),
    r"\.cbin": ("a sound from EvTAF", "Convert it to WAV."),
    r"\.(seq|cine|u?fmf)": ("a camera's own video", "Convert it to H.264 in MP4."),
    r"\.(rds|rda|rdata)": ("an R object", _TABLE),
    r"\.(sav|dta|sas7bdat)": ("a table of SPSS, Stata or SAS", _TABLE),
    "4152524f5731.*": ("an Arrow or Feather table", "Save it as Parquet."),
    "53514c697465.*": ("an SQLite database", _TABLE),
    "(89504e47|ffd8ff|49492a00|4d4d002a).*": ("a picture", "Join a series of them into a video."),
    r"25504446.*|\.(docx?|pptx?|odt)": ("a document", _TABLE),
    "(504b0304|377abcaf|52617221).*": ("an archive", "Unpack it first."),
    "80(02|03|04|05).*": ("a pickle, which can run code", _TABLE),
}


def refuse_binary(file: Preview) -> None:
    """Text in UTF-16 passes, as the reader of text says how to save that."""
    start = file.start
    is_wide_text = re.match(b"\xff\xfe|\xfe\xff|([\t-~]\0){16}", start)
    # A logger that loses its power leaves zeros at the end of a text.
    is_binary = re.search(b"[\0-\6]|^%PDF", start.rstrip(b"\0")[:1024])
    if is_wide_text or not is_binary:
        return
    marks = (file.extension, start[:8].hex())
    fitting = (one for mark in marks for sign, one in _KNOWN.items() if re.fullmatch(sign, mark))
    what, cure = next(fitting, ("a binary file of a format that is not known", _TABLE))
    raise InputError(f"{file.path}: this is {what}, and is not read. {cure}")
