"""Kinds of panel that several figures use."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from pancancer_assets.report.charts.style import (
    DASHED,
    explain,
    key_below,
    label,
    name_columns,
    name_rows,
    panels,
    round_ticks,
    wrapped,
)
from pancancer_assets.report.colours import BLUE, GREY, INK, ROLES
from pancancer_assets.report.wording import reason_in


def draw_intervals(
    ax: Axes,
    rows: pd.DataFrame,
    names: list[str],
    reference: float | None,
    colours: str | Sequence[str] = BLUE,
) -> None:
    """A dot for each row's `value` on a line from `ci_low` to `ci_high`, or else the row's `reason`."""
    places = name_rows(ax, names)
    ax.hlines(places, rows.ci_low, rows.ci_high, colors=colours, linewidth=1.5)
    ax.scatter(rows.value, places, c=colours, s=24, zorder=3)
    if reference is not None:
        ax.axvline(reference, **DASHED)
    round_ticks(ax)
    ax.grid(axis="x")
    for place, row in zip(places, rows.to_dict("records"), strict=True):
        if pd.isna(row["value"]):
            reason = "not computed" if pd.isna(row.get("reason")) else label(row["reason"], 34)
            ax.text(0.02, place, reason, size=7, color=GREY, va="center", transform=ax.get_yaxis_transform())


def draw_bars(ax: Axes, names: list[str], values: pd.Series, colours: str | Sequence[str] = BLUE) -> None:
    ax.barh(name_rows(ax, names), values, color=colours, height=0.7)
    round_ticks(ax)
    ax.grid(axis="x")


def draw_spread(ax: Axes, curves: pd.DataFrame, value: str, colour: str) -> None:
    """A value over epochs: its mean over folds, in a band of one standard deviation."""
    summary = curves.dropna(subset=value).groupby("epoch")[value].agg(["mean", "std"]).fillna(0)
    mean, spread = summary["mean"], summary["std"]
    ax.plot(summary.index, mean, color=colour, marker="o" if len(summary) == 1 else "")
    ax.fill_between(summary.index, mean - spread, mean + spread, color=colour, alpha=0.18, linewidth=0)
    round_ticks(ax, 7, integer=True)
    ax.grid(axis="y")


def draw_calibration(ax: Axes, bins: pd.DataFrame, colour: str) -> None:
    """`observed` against `predicted`, with intervals, beside the diagonal of perfect calibration."""
    ax.axline((0, 0), slope=1, **DASHED)
    ax.vlines(bins.predicted, bins.ci_low, bins.ci_high, color=colour, linewidth=1)
    ax.plot(bins.predicted, bins.observed, color=colour, marker="o", markersize=4)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), box_aspect=1)
    ax.grid()


def draw_table(ax: Axes, shades: pd.DataFrame, cells: pd.DataFrame) -> AxesImage:
    """A table whose `cells` are shaded from 0 to 1, with its rows named by the index."""
    image = ax.imshow(shades.to_numpy(float), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), cell in np.ndenumerate(cells.to_numpy()):
        colour = "white" if shades.iat[row, column] > 0.6 else INK
        ax.text(column, row, cell, ha="center", va="center", size=7.5, color=colour, in_layout=False)
    ax.set_yticks(range(len(shades)), [label(name) for name in shades.index])
    name_columns(ax, [label(name, 24) for name in shades.columns])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return image


def draw_leaderboard(scores: pd.DataFrame, chance: dict[str, float | None], names: dict[str, str]) -> Figure:
    """One panel of intervals for each metric in `chance`, after the first metric's paired differences."""
    headline = next(iter(chance))
    order = scores[scores.metric == headline].sort_values("value", ascending=False, kind="stable")
    models = order.title.tolist()
    colours = [ROLES[role] for role in order.role]
    figure, axes = panels(len(chance) + 1, 5, 1.3 + 0.26 * len(order), sharey=True)
    paired = order.assign(value=order.lead, ci_low=order.lead_low, ci_high=order.lead_high)
    paired.loc[paired.role == "main", "reason"] = ""
    draw_intervals(axes[1], paired, models, 0, colours)
    axes[1].set(title="Paired difference", xlabel="Main model minus this one")
    for ax, metric in zip([axes[0], *axes[2:]], chance, strict=True):
        rows = scores[scores.metric == metric].set_index("model").reindex(order.model)
        if rows.value.isna().all() and ax is not axes[0]:
            explain(ax, reason_in(rows), 24)
        else:
            draw_intervals(ax, rows, models, chance[metric], colours)
        ax.set_title(wrapped(names[metric], 24))
    for ax in axes:
        for row in np.flatnonzero(order.role == "main"):
            ax.axhspan(row - 0.5, row + 0.5, color=ROLES["main"], alpha=0.08, linewidth=0, visible=ax.axison)
    key_below(figure, {role: colour for role, colour in ROLES.items() if role in set(order.role)})
    return figure
