"""An alluvial plot: each row of a table is a ribbon through three columns of named nodes."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from pancancer_assets.report.charts.style import label
from pancancer_assets.report.colours import INK

LABEL_INCHES = 0.115
_CODES = [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO, *[Path.CURVE4] * 3, Path.CLOSEPOLY]
_NODE_HALF_WIDTHS = (0.008, 0.1, 0.008)


def ribbon_inches(rows: pd.DataFrame) -> float:
    """Ribbons thin out as they grow in number, so that the plot fits a page where its labels allow."""
    return min(0.09, 7 / len(rows))


def alluvial_inches(rows: pd.DataFrame, columns: list[str]) -> float:
    """The height at which every node has room for its label."""
    return max(float(_slots(rows, column).sum()) for column in columns)


def draw_alluvial(ax: Axes, rows: pd.DataFrame, columns: list[str]) -> None:
    """Nodes are in order of appearance, the last column's by name. `colour` is each ribbon's."""
    height, thickness = alluvial_inches(rows, columns), ribbon_inches(rows)
    tops = []
    for place, column in enumerate(columns):
        slots = _slots(rows, column).sort_index() if place == 2 else _slots(rows, column)
        slots += (height - slots.sum()) / len(slots)
        middles = slots.cumsum() - slots / 2
        halves = rows[column].value_counts()[slots.index] * thickness / 2
        tops.append(rows[column].map(middles - halves) + rows.groupby(column).cumcount() * thickness)
        if place != 1:
            ax.vlines([place] * len(slots), middles - halves, middles + halves, color=INK, linewidth=4)
        offset, align, size = [(-0.03, "right", 8.5), (0, "center", 6.5), (0.03, "left", 8)][place]
        for name, middle in middles.items():
            text = label(name, 14 if place == 1 else 28)
            ax.text(place + offset, middle, text, ha=align, va="center", size=size, in_layout=place != 1)
    for place, (left, right) in enumerate(pairwise(tops)):
        span = (place + _NODE_HALF_WIDTHS[place], place + 1 - _NODE_HALF_WIDTHS[place + 1])
        ribbons = [_ribbon(*span, start, end, thickness) for start, end in zip(left, right, strict=True)]
        shades = rows.colour.tolist()
        ax.add_collection(PatchCollection(ribbons, facecolors=shades, linewidths=0, alpha=0.5))
    ax.set(xlim=(-0.03, 2.03), ylim=(height, 0))
    ax.set_axis_off()


def _slots(rows: pd.DataFrame, column: str) -> pd.Series:
    return np.maximum(rows.groupby(column, sort=False).size() * ribbon_inches(rows) + 0.02, LABEL_INCHES)


def _ribbon(left: float, right: float, start: float, end: float, thickness: float) -> PathPatch:
    middle = (left + right) / 2
    top = [(left, start), (middle, start), (middle, end), (right, end)]
    bottom = [(x, y + thickness) for x, y in reversed(top)]
    return PathPatch(Path([*top, *bottom, top[0]], _CODES))
