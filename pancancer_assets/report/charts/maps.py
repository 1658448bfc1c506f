"""Two-dimensional maps of patients."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from pancancer_assets.report.charts.style import TEXT_BOX, explain, label
from pancancer_assets.report.colours import DISTINCT, PALE, palette
from pancancer_assets.report.packing import unit_square

MAX_VECTOR_POINTS = 1000
TILE_PIXELS = 190


def shapes(colours: Mapping[str, str]) -> dict[str, str]:
    """A marker for each class, which tells neighbouring colours of a large palette apart."""
    return dict(zip(colours, cycle("o^sv" if len(colours) > len(DISTINCT) else "o")))


def frame_map(ax: Axes, title: str, method: str) -> None:
    """A map's axes carry no numbers, since only nearness on it means anything."""
    ax.set(title=title, xticks=[], yticks=[])
    ax.set_xlabel(f"{method} 1", loc="left", size=8)
    ax.set_ylabel(f"{method} 2", loc="bottom", size=8)
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set(visible=True, color=PALE)


def draw_map(ax: Axes, points: pd.DataFrame, column: str, title: str, method: str = "UMAP") -> dict[str, str]:
    """Scatter `x` and `y`, coloured by a column, and give the colours for a legend."""
    colours = palette(points[column])
    frame_map(ax, title, method)
    points = points.dropna(subset=["x", "y"])
    if points.empty:
        explain(ax, "No map: there are too few distinct patients to place.")
        return colours
    # Shuffled, so that no class is drawn over all the others.
    points = points.sample(frac=1, random_state=0)
    classes = points[column].astype(str)
    for marker, group in points.groupby(classes.map(shapes(colours))):
        ax.scatter(
            group.x,
            group.y,
            s=np.clip(12_000 / len(points), 2, 22),
            c=_rgba(classes[group.index], colours),
            marker=str(marker),
            linewidths=0,
            rasterized=len(points) > MAX_VECTOR_POINTS,
        )
    return colours


def name_groups(ax: Axes, points: pd.DataFrame, column: str) -> None:
    """Write each group's name at its centre, unless a larger group's name is in the way."""
    points = points.dropna(subset=["x", "y"])
    span = (points[["x", "y"]].max() - points[["x", "y"]].min()).max()
    centres = points.groupby(column).agg(x=("x", "median"), y=("y", "median"), patients=("x", "size"))
    written: list[tuple[float, float, float]] = []
    for group, x, y, patients in centres.sort_values("patients", ascending=False, kind="stable").itertuples():
        name = label(group, 16)
        y += 0.03 * span * (patients < 0.025 * len(points))  # A name would hide a small group.
        reach = 0.011 * span * len(name)
        if all(abs(x - x0) > reach + reach0 or abs(y - y0) > 0.04 * span for x0, y0, reach0 in written):
            written.append((x, y, reach))
            ax.text(x, y, name, ha="center", va="center", size=7, bbox=TEXT_BOX, in_layout=False)


def draw_response_map(
    ax: Axes, points: pd.DataFrame, responders: pd.Series, shades: np.ndarray, title: str
) -> None:
    """Patients by multidimensional scaling, with responders as crosses. `shades` has a row for each."""
    frame_map(ax, title, "MDS")
    size = np.clip(6000 / len(points), 3, 18)
    for rows, marker, width in ((~responders, "o", 0.0), (responders, "x", 1.1)):
        ax.scatter(
            points.x[rows],
            points.y[rows],
            s=size,
            c=shades[rows.to_numpy()],
            marker=marker,
            linewidths=width,
            rasterized=len(points) > MAX_VECTOR_POINTS,
        )


def paint_tile(points: pd.DataFrame, column: str, colours: Mapping[str, str]) -> np.ndarray:
    """A small map as pixels. A grid of 48 maps holds half a million points, too many to scatter."""
    tile = np.full((TILE_PIXELS, TILE_PIXELS, 3), 247, np.uint8)
    if len(points):
        dot = 2 if len(points) > 1500 else 3 if len(points) > 300 else 5
        corners = (unit_square(points[["x", "y"]].to_numpy()) * (TILE_PIXELS - 16 - dot)).astype(int) + 8
        shades = (_rgba(points[column].astype(str), colours)[:, :3] * 255).round().astype(np.uint8)
        order = np.random.default_rng(0).permutation(len(points))
        right, up = np.divmod(np.arange(dot * dot), dot)
        tile[corners[order, 1:] + up, corners[order, :1] + right] = shades[order, None]
    return np.pad(tile[::-1], ((3, 3), (3, 3), (0, 0)), constant_values=255)


def _rgba(classes: pd.Series, colours: Mapping[str, str]) -> np.ndarray:
    return to_rgba_array(list(colours.values()))[pd.Index(list(colours)).get_indexer(classes)]
