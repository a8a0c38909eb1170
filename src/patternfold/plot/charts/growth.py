"""How the number of neighbours grows with the radius, on log axes, where a slope is a dimension."""

import numpy as np

from patternfold.core.errors import InputError
from patternfold.dimension.result import (
    CorrelationIntegral,
    DimensionClusters,
    GrowthCurves,
    IntrinsicDimension,
)
from patternfold.plot.chart import Axis, Box, Chart, Dots, Lines, Mark, evenly, some_of
from patternfold.plot.charts.points import cluster_legend
from patternfold.plot.numbers import Records
from patternfold.plot.palette import BLUE, GREY, INK, SHADE, VERMILION, category

_MOST_CURVES, _MOST_STEPS = 90, 40


def growth_curves(found: DimensionClusters, cluster: int | None = None) -> Chart:
    if cluster is not None and cluster not in range(found.n_clusters):
        raise InputError(f"cluster must be from 0 to {found.n_clusters - 1}; got {cluster!r}")
    rows, _, fractions = found.curves
    window = fractions[[found.parameters["k_min"] - 1, -1]]
    clusters = range(found.n_clusters) if cluster is None else [cluster]
    curves: list[Mark] = []
    fits: list[Mark] = []
    for each in clusters:
        own = np.flatnonzero(found.labels[rows] == each)
        curves.append(_lines(found.curves, own, category(each)))
        own = rows[own][found.dimension[rows[own]] > 0]
        if len(own):
            ranks = np.argsort(np.argsort([found.dimension[own], found.density[own]]))
            row = own[np.abs(ranks - len(own) // 2).max(axis=0).argmin()]  # Typical in both.
            ends = found.radius * np.exp((np.log(window) - found.density[row]) / found.dimension[row])
            fits.append(Lines(ends, window, INK, 2, dashed=True))
    chart = bare_curves(found.curves)
    chart.marks = [Box(chart.x[:2], (chart.y.start, window[0]), SHADE), *curves, *fits]
    drawn = np.flatnonzero(np.isin(found.labels[rows], clusters))
    chart.numbers = _corners(found.curves, drawn)
    chart.legend = [*(cluster_legend(found) if cluster is None else []), ("a typical point's fit", INK)]
    chart.caption = (
        f"The curves of {some_of(len(drawn), int(np.isin(found.labels, clusters).sum()), 'point')}. "
        "The slope of each, above the shaded part, is its dimension."
    )
    return chart


def bare_curves(curves: GrowthCurves) -> Chart:
    """Curves that belong to no cluster, and have no fit."""
    chosen = evenly(np.arange(len(curves.rows)), _MOST_CURVES)
    return Chart(
        "Local growth curves",
        Axis.around(curves.radii, "radius r", log=True),
        Axis.around(curves.fractions, "share of points within r", log=True),
        [_lines(curves, chosen, BLUE)],
        [(some_of(len(chosen), len(curves.rows), "point"), BLUE)],
    )


def _corners(curves: GrowthCurves, chosen: np.ndarray) -> Records:
    radii, shares = curves.radii[chosen].ravel(), np.tile(curves.fractions, len(chosen))
    columns = {"radius r": radii, "share of points within r": shares}
    return Records(radii, shares, columns, "row", np.repeat(curves.rows[chosen], len(curves.fractions)))


def _lines(curves: GrowthCurves, chosen: np.ndarray, colour: str) -> Lines:
    steps = np.unique(np.geomspace(1, len(curves.fractions), _MOST_STEPS).round().astype(int)) - 1
    return Lines(curves.radii[chosen][:, steps], curves.fractions[steps], colour, 1, 0.45)


def intrinsic_dimension(found: IntrinsicDimension) -> Chart:
    radii, dimensions, low, high, chosen, _ = found
    return Chart(
        "Dimension against scale",
        Axis.around(radii, "radius of a neighbourhood", log=True),
        Axis(0, 1.1 * high.max(), "intrinsic dimension"),
        [
            Lines(radii[:, None], np.column_stack([low, high]), GREY, 2),
            Lines(radii, dimensions, BLUE, 1.6),
            Dots(radii, dimensions, BLUE, 5),
            Dots(radii[[chosen]], dimensions[[chosen]], VERMILION, 9),
        ],
        [("each scale", BLUE), ("interval", GREY), (f"chosen: {found.dimension:.1f}", VERMILION)],
        caption="Noise raises the left end, and curvature the right. A level stretch is a dimension.",
        numbers=Records(
            radii, dimensions, {"radius": radii, "dimension": dimensions, "from": low, "to": high}
        ),
    )


def correlation_integral(integral: CorrelationIntegral) -> Chart:
    radii, fractions, fitted, dimension, intercept = integral
    ends = radii[fitted][[0, -1]] * [0.5, 2]
    return Chart(
        "Correlation integral",
        Axis.around(radii, "radius r", log=True),
        Axis.around(fractions, "share of pairs within r", log=True),
        [
            Dots(radii[~fitted], fractions[~fitted], GREY, 4),
            Lines(ends, np.exp(intercept + dimension * np.log(ends)), VERMILION, 1.6),
            Dots(radii[fitted], fractions[fitted], BLUE, 4),
        ],
        [("fitted radii", BLUE), (f"slope {dimension:.2f}", VERMILION)],
        caption="The slope is the correlation dimension: one figure for the whole cloud.",
        numbers=Records(
            radii, fractions, {"radius r": radii, "share of pairs within r": fractions, "fitted": 1 * fitted}
        ),
    )
