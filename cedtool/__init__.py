"""Find recurring behaviour in recordings, without labels: `cedtool.discover_kinds` and the rest."""

__version__ = "0.3.0"

# A function such as `report` takes the place of the folder of its name, which stays importable.
from cedtool import api as api
from cedtool.api import *  # noqa: F403
