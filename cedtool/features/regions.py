"""Named rectangles of a video, as users type them: `left=0,0,640,720`."""

import re
from dataclasses import dataclass
from typing import Self

from cedtool.core.errors import UsageError
from cedtool.features.pictures import Picture

_SPELLING = re.compile(r"\s*(\w[\w .-]*?)\s*=" + ",".join(4 * [r"\s*(\d{1,9})\s*"]))
_SHORTEST_SIDE = 8


@dataclass(frozen=True)
class Region:
    """In pixels from the top left corner of the picture as it is shown."""

    name: str
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def parse(cls, text: str) -> Self:
        spelled = _SPELLING.fullmatch(text)
        if not spelled:
            raise UsageError(
                f"--region: {text!r} is not NAME=X,Y,W,H in whole pixels. "
                "Write it like left=0,0,640,720."
            )
        region = cls(spelled[1], *map(int, spelled.groups()[1:]))
        if min(region.width, region.height) < _SHORTEST_SIDE:
            raise UsageError(
                f"--region: {region} is too small. "
                f"Its width and height must be at least {_SHORTEST_SIDE} pixels."
            )
        return region

    def __str__(self) -> str:
        return f"{self.name}={self.x},{self.y},{self.width},{self.height}"

    def fits(self, width: int, height: int) -> bool:
        return self.x + self.width <= width and self.y + self.height <= height

    def crop(self, picture: Picture) -> Picture:
        return picture[self.y : self.y + self.height, self.x : self.x + self.width]
