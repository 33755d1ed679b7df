"""A colour for each kind, in the page and in figures alike."""

from cedtool.core.palette import PALETTE

# Each is the farthest in CIELAB from those before it, with normal and with colour-blind sight,
# of the colours that show on both white and black. Beyond these, the colours repeat.
_FURTHER = (
    "#775533 #cccc88 #9988ff #eebbbb #77bb55 #00ddee #ff7788 #993399 #665577 #778844 #aa5555 "
    "#ddcc55 #3355bb #994411 #bbaacc #bb8833 #aa88cc #996677 #447755 #88aaff #99bb99 #bb9966 "
    "#cc4499 #aa66cc #cc6644 #776622 #eebbee #eeaa66 #7777aa #ff99bb #aabb44 #555599 #ee77dd"
)
COLOURS = (*PALETTE, *_FURTHER.split())


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def ink_on(colour: str) -> str:
    """The colour of text that can be read on `colour`."""
    red, green, blue = bytes.fromhex(colour[1:])
    return "#000000" if 0.3 * red + 0.59 * green + 0.11 * blue > 130 else "#fefefe"
