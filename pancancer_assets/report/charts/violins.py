"""Layered violins of attributions: a gene's spread over patients, in layers of its expression."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, SubFigure

from pancancer_assets.report.charts.style import SCORE_COLOURS, explain, label, name_rows, round_ticks
from pancancer_assets.report.colours import GREY

LAYERS = 6
BINS = 64
_SMOOTHING = np.hanning(7)


def stretch(values: np.ndarray, alpha: float = -2.0, base: float = 10.0) -> np.ndarray:
    """The DANN paper's display transform (section 4.13). It keeps sign and order, and pulls the tails in."""
    return -np.sign(values) * np.expm1(alpha * np.log1p(np.abs(values)) / np.log(base))


def draw_violins(ax: Axes, values: pd.DataFrame, rasterized: bool = False) -> None:
    """`values` has `gene`, `value` and `expression` for each patient, with the leading gene first."""
    if not values.value.abs().max() > 0:
        explain(ax, "No gene has any attribution here.", 26)
        return
    low, high = np.quantile(values.value[values.value != 0], [0.001, 0.999])
    low, high = min(low, 0), max(high, 0)
    margin = 0.06 * (high - low)
    edges = np.linspace(low - margin, high + margin, BINS + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    genes = list(values.groupby("gene", sort=False))
    outlines = []
    for row, (_, gene) in enumerate(genes):
        by_expression = gene.value.to_numpy()[np.argsort(gene.expression.to_numpy(), kind="stable")]
        counts = [np.histogram(layer, edges)[0] for layer in np.array_split(by_expression, LAYERS)]
        stacked = np.cumsum([np.convolve(count, _SMOOTHING, "same") for count in counts], axis=0)
        for half in (0.45 * stacked / (stacked.max() or 1))[::-1]:
            # Most bins are empty, and the outline needs only those beside a filled one.
            kept = np.convolve(half, np.ones(3), "same") > 0
            x, y = centres[kept], half[kept]
            outlines.append(np.column_stack([np.r_[x, x[::-1]], row + np.r_[y, -y[::-1]]]))
    shades = SCORE_COLOURS(np.linspace(1, 0, LAYERS))
    ax.add_collection(PolyCollection(outlines, facecolors=shades, linewidths=0, rasterized=rasterized))
    ax.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    ax.set_xlim(edges[0], edges[-1])
    round_ticks(ax, 4)
    ax.grid(axis="y")
    name_rows(ax, [label(name, 16) for name, _ in genes])


def add_expression_scale(figure: Figure | SubFigure, axes: list[Axes]) -> None:
    bar = figure.colorbar(
        ScalarMappable(cmap=SCORE_COLOURS),
        ax=axes,
        shrink=min(0.9, 170 / figure.bbox.height),
        aspect=18,
        pad=0.015,
    )
    bar.set_ticks([0, 1], labels=["low", "high"])
    bar.set_label("Expression", labelpad=-14)
