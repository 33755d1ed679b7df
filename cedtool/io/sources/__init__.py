"""The families of input files. Each is a module with `describe` and, but for labels, `load`."""

import importlib
from types import ModuleType

FAMILIES = {
    **dict.fromkeys(("table",), "tables"),
    **dict.fromkeys(("bvh", "amc", "asf", "c3d", "trc"), "mocap"),
    **dict.fromkeys(("openface", "dlc", "sleap"), "tracks"),
    **dict.fromkeys(("video",), "video"),
    **dict.fromkeys(("labels", "matches", "elan", "boris", "audacity"), "labels"),
}


def family_of(kind: str) -> ModuleType:
    """The module that reads files of this kind. It loads its libraries only now."""
    return importlib.import_module(f"{__name__}.{FAMILIES[kind]}")
