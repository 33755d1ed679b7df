"""Where the cells of a node cost least, by coordinate descent on a quadratic model.

This only chooses where the next plane touches, so no error here can make a bound wrong.
"""

from cedtool.core.arrays import Floats, Ints
from cedtool.engine.cells import CORNERS, X, Y
from cedtool.engine.compiling import inlined, internal
from cedtool.engine.tangent_planes import AT_X, AT_Y

_SWEEPS = 2

# Columns of `limits`: the range of x, of y and of y - x, and the inverse curvature of three moves.
_LEAST_X, _MOST_X, _LEAST_Y, _MOST_Y, _LEAST_GAP, _MOST_GAP, _PER_X, _PER_Y, _PER_BOTH = range(9)
LIMIT_COLUMNS = 9


@internal
def set_limits(summaries: Floats, slots: Ints, curvature: Floats, limits: Floats) -> None:
    """Fill `limits` with how far the point of each cell may move."""
    for i in range(len(slots)):
        cell = summaries[slots[i]]
        least_x = most_x = least_y = most_y = least_gap = most_gap = 0.0
        for corner in range(CORNERS):
            x, y = cell[X + corner], cell[Y + corner]
            least_x, most_x = min(least_x, x), max(most_x, x)
            least_y, most_y = min(least_y, y), max(most_y, y)
            least_gap, most_gap = min(least_gap, y - x), max(most_gap, y - x)
        limits[i, _LEAST_X], limits[i, _MOST_X] = least_x, most_x
        limits[i, _LEAST_Y], limits[i, _MOST_Y] = least_y, most_y
        limits[i, _LEAST_GAP], limits[i, _MOST_GAP] = least_gap, most_gap
        xx, xy, yy = (
            curvature[2 * i, 2 * i],
            curvature[2 * i, 2 * i + 1],
            curvature[2 * i + 1, 2 * i + 1],
        )
        limits[i, _PER_X], limits[i, _PER_Y] = 1 / (xx + 1e-30), 1 / (yy + 1e-30)
        limits[i, _PER_BOTH] = 1 / max(xx + 2 * xy + yy, 1e-30)


@internal
def move_points(curvature: Floats, limits: Floats, gradient: Floats, planes: Floats) -> float:
    """Move the planes' tangent points downhill, and return the model's change in cost."""
    change = 0.0
    for _ in range(_SWEEPS):
        for i in range(len(planes)):
            x, y, limit = planes[i, AT_X], planes[i, AT_Y], limits[i]
            by_x, by_y = gradient[2 * i], gradient[2 * i + 1]
            xx, xy, yy = (
                curvature[2 * i, 2 * i],
                curvature[2 * i, 2 * i + 1],
                curvature[2 * i + 1, 2 * i + 1],
            )
            least = max(limit[_LEAST_X], y - limit[_MOST_GAP]) - x
            most = min(limit[_MOST_X], y - limit[_LEAST_GAP]) - x
            dx = _within(-by_x * limit[_PER_X], least, most)
            least = max(limit[_LEAST_Y], x + dx + limit[_LEAST_GAP]) - y
            most = min(limit[_MOST_Y], x + dx + limit[_MOST_GAP]) - y
            dy = _within(-(by_y + xy * dx) * limit[_PER_Y], least, most)
            least = max(limit[_LEAST_X] - x - dx, limit[_LEAST_Y] - y - dy)
            most = min(limit[_MOST_X] - x - dx, limit[_MOST_Y] - y - dy)
            by_both = by_x + by_y + (xx + xy) * dx + (xy + yy) * dy
            both = _within(-by_both * limit[_PER_BOTH], least, most)
            dx, dy = dx + both, dy + both
            planes[i, AT_X], planes[i, AT_Y] = x + dx, y + dy
            for j in range(len(gradient)):
                gradient[j] += curvature[2 * i, j] * dx + curvature[2 * i + 1, j] * dy
            change += ((by_x + gradient[2 * i]) * dx + (by_y + gradient[2 * i + 1]) * dy) / 2
    return change


@inlined
def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
