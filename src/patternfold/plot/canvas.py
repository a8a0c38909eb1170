"""Draws a chart with matplotlib."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FixedLocator, NullLocator

from patternfold.plot.chart import Axis, Box, Cells, Chart, Dots, Lines, Mark, Tag, text_room
from patternfold.plot.palette import INK, ColourScale
from patternfold.plot.ticks import number_ticks
from patternfold.results.storage import PathLike, atomic_file

_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 72 / _PIXELS_PER_INCH
# Users' names are not formulas.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def draw(chart: Chart, ax: Axes | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(**_figure_options(chart)).add_subplot()
    paint = None if chart.scale is None else _paint(chart.scale)
    for order, mark in enumerate(chart.marks):
        _draw_mark(ax, mark, paint).set_zorder(1 + order / len(chart.marks))
    ax.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    ax.set(xlim=chart.x[:2], ylim=chart.y[:2], aspect="equal" if chart.same_units else "auto")
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=8)

    width, height = _plot_size(ax, chart)
    _draw_axis(ax.xaxis, chart.x, width, rotation=0 if chart.x.fits_level(width) else 90)
    _draw_axis(ax.yaxis, chart.y, height, rotation=0)
    legend_lines = _draw_legend(ax, chart.legend, width)
    ax.set_title(chart.title, loc="left", fontsize=11, pad=6 + 13 * max(legend_lines, 1), **_PLAIN)
    if paint is not None and chart.scale is not None and chart.scale.label:
        bar = ax.figure.colorbar(paint, ax=ax, fraction=0.04, pad=0.02, shrink=0.8)
        bar.set_label(chart.scale.label, fontsize=9, **_PLAIN)
        bar.ax.tick_params(labelsize=8)
    return ax


def save(chart: Chart, path: PathLike) -> None:
    """Draw into a file, with no window and none of pyplot's state."""
    figure = Figure(**_figure_options(chart))
    draw(chart, figure.add_subplot())
    figure.supxlabel(chart.caption, x=0.01, ha="left", fontsize=7, **_PLAIN)  # It says what is sampled.
    with atomic_file(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:], dpi=200)


def _figure_options(chart: Chart) -> dict[str, Any]:
    width = 820 + max(140, chart.y.name_room()) if chart.wide else 640
    below = 0 if chart.x.fits_level(0.7 * width) else chart.x.name_room()
    size = np.array([width, 1.1 * chart.height + 120 + below]) / _PIXELS_PER_INCH
    return {"figsize": tuple(size), "layout": "constrained"}


def _plot_size(ax: Axes, chart: Chart) -> tuple[float, float]:
    """In pixels. A layout engine settles it only when the figure is drawn, so then it is an estimate."""
    width, height = np.array(ax.bbox.size) * _PIXELS_PER_INCH / ax.figure.dpi
    if ax.figure.figure.get_layout_engine() is not None:
        width = max(1.15 * width - chart.y.name_room() - 20, 50)
        height = max(1.15 * height - 50 - (0 if chart.x.fits_level(width) else chart.x.name_room()), 50)
    return width * (1 if chart.scale is None else 0.9), height


def _paint(scale: ColourScale) -> ScalarMappable:
    colours = LinearSegmentedColormap.from_list("patternfold", scale.colours)
    return ScalarMappable(Normalize(scale.low, scale.high), colours.with_extremes(bad=scale.blank))


def _draw_mark(ax: Axes, mark: Mark, paint: ScalarMappable | None) -> Any:
    scaled: dict[str, Any] = {} if paint is None else {"cmap": paint.cmap, "norm": paint.norm}
    match mark:
        case Lines(x, y, colour, width, opacity, dashed):
            paths = np.stack(np.broadcast_arrays(*np.atleast_2d(x, y)), axis=-1)
            look: dict[str, Any] = {"colors": colour, "alpha": opacity, "linestyles": "--" if dashed else "-"}
            return ax.add_collection(
                LineCollection(list(paths), linewidths=width * _POINTS_PER_PIXEL, **look), autolim=False
            )
        case Dots(x, y, colour, size, opacity):
            look = {"color": colour} if isinstance(colour, str) else {"c": colour, **scaled}
            area = (size * _POINTS_PER_PIXEL) ** 2
            return ax.scatter(x, y, area, alpha=opacity, linewidths=0, plotnonfinite=True, **look)
        case Cells(values):
            return ax.imshow(values, interpolation="nearest", origin="upper", **scaled)
        case Box((left, right), (bottom, top), colour, filled):
            look = {"color": colour, "fill": filled, "linewidth": 0 if filled else 1.2, "clip_on": filled}
            return ax.add_patch(Rectangle((left, bottom), right - left, top - bottom, **look))
        case Tag(x, y, text):
            frame = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": INK, "linewidth": 0.6}
            return ax.text(
                x, y, text, ha="center", va="center", fontsize=8, bbox=frame, clip_on=True, **_PLAIN
            )


def _draw_axis(target: Any, axis: Axis, pixels: float, rotation: int) -> None:
    target.set_label_text(axis.label, fontsize=9, **_PLAIN)
    if axis.names is not None:
        texts = axis.texts()
        shown = [place for place in axis.legible(pixels) if texts[place]]
        target.set_ticks(shown, [texts[place] for place in shown], rotation=rotation, **_PLAIN)
        target.set_tick_params(length=0)
    elif axis.log:
        ticks = number_ticks(axis)
        target.set_major_locator(FixedLocator(list(ticks)))
        target.set_ticklabels(ticks.values())
        target.set_minor_locator(NullLocator())


def _draw_legend(ax: Axes, entries: list[tuple[str, str]], pixels: float) -> int:
    """Between the title and the plot, where it hides nothing. Returns its number of lines."""
    if not entries:
        return 0
    widths = sorted(0.85 * text_room([label]) + 26 for label, _ in entries)
    n_columns = max(1, int(np.searchsorted(np.cumsum(widths[::-1]), pixels)))
    legend = ax.legend(
        [Patch(facecolor=colour, edgecolor="#00000033", linewidth=0.5) for _, colour in entries],
        # The real labels come after: matplotlib would drop one that starts with an underscore.
        ["label"] * len(entries),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=n_columns,
        frameon=False,
        fontsize=8,
        handlelength=0.8,
        handletextpad=0.5,
        columnspacing=1.4,
        borderpad=0,
        borderaxespad=0.5,
    )
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **_PLAIN)
    return -(-len(entries) // n_columns)
