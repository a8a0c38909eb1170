"""How active clusters are in each sample, and how that goes with sample groups and traits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import INPUT_UNITS
from patternfold.plot.chart import LABEL_PITCH, Axis, Cells, Chart, Dots, Lines, evenly, shorten, some_of
from patternfold.plot.charts import context
from patternfold.plot.charts.points import MOST_FEATURES, flatten
from patternfold.plot.numbers import Records, Summary
from patternfold.plot.palette import BLUE, GREY, INK, MISSING, ON_GREY, ColourScale
from patternfold.results.cluster import Cluster
from patternfold.results.groups import as_trait, coded, groupings

Columns = dict[str, np.ndarray]

# About a pixel each on a wide screen.
_MOST_COLS = 800
_MOST_DOTS, _FEWEST_DOTS = 1000, 15  # in all, and of a group
_MOST_MAPPED, _FEWEST_MAPPED = 3000, 200  # in all, and of a cluster's own columns
_MOST_KEPT = 5000  # columns that are there to be found in a chart, drawn or not
_MOST_SUMMARISED = 2 * context.MOST_KEPT_ENTRIES
_MAPS = {
    kind: [f"{name} 1", f"{name} 2"]
    for kind, name in {
        "umap": "UMAP",
        "tsne": "t-SNE",
        "spatial": "position",
        "pca": "principal component",
    }.items()
}
_MOST_ALL_NAMED = 100
_GOLDEN = (5**0.5 - 1) / 2


def activity(clusters: Sequence[Cluster], names: Sequence[str], groups: Any = None) -> Chart:
    matrix = clusters[0].matrix
    factors = context.column_groups(matrix, groups)
    levels = np.array([cluster.activity for cluster in clusters])
    levels -= np.nanmedian(levels, axis=1, keepdims=True)
    cols, label = context.with_extremes(levels, _MOST_COLS), _label("activity − its median", clusters[0])
    values, caption = levels, ""
    if clusters[0].is_of_cells:
        # On one scale, and in an even sample of the cells, a rare type's program would be a blank line.
        own = [evenly(cluster.cols, _MOST_COLS // 2 // len(clusters)) for cluster in clusters]
        cols = np.union1d(context.with_extremes(levels, _MOST_COLS // 2), np.concatenate(own))
        values = levels / np.maximum(np.nanmax(np.abs(levels[:, cols]), axis=1, keepdims=True), 1e-300)
        label = "relative activity"
        caption = (
            "Each program's activity less its median, as a share of its largest. "
            "Some of each one's own cells are drawn, so rare types take more than their share."
        )
    cols = context.by_group(cols, factors)
    values, noun = values[:, cols], context.column_noun(matrix)
    kept = np.arange(matrix.shape[1]) if levels.size <= _MOST_SUMMARISED else np.sort(cols)
    order = f", by {' and '.join(factors)}" if factors else ""
    chart = Chart(
        "Activity by cluster and sample",
        Axis.across(context.column_labels(matrix, cols), some_of(len(cols), matrix.shape[1], noun) + order),
        Axis.down(names, "cluster"),
        [Cells(values)],
        [("missing", MISSING)] * bool(np.isnan(values).any()),
        ColourScale.about_zero(values, label),
        caption,
        height=max(context.grid_height(len(names)), (LABEL_PITCH + 1) * min(len(names), _MOST_ALL_NAMED)),
        wide=True,
        numbers=Summary(
            "cluster", names, matrix.col_names[kept].tolist(), levels[:, kept], kept.searchsorted(cols)
        ),
        is_whole=len(kept) == matrix.shape[1],
    )
    return context.with_groups(chart, cols, factors)


def activity_by(cluster: Cluster, by: Any = None) -> Chart:
    """`by` is as `groups` elsewhere. By default, it is the first of the matrix's groupings and traits."""
    matrix = cluster.matrix
    by = next(iter(context.sample_factors(matrix)), None) if by is None else by
    if by is None or not (factors := context.column_groups(matrix, by)):
        raise InputError("the columns have no groups or traits; give some with by=")
    ((factor, every_label),) = factors.items()
    levels, places, labels = cluster.activity, as_trait(every_label), np.array(every_label, object)
    codes = coded(every_label)[0]
    cols = np.flatnonzero(np.isfinite(levels) & (codes >= 0))
    y = Axis.around(levels[cols], _label("activity", cluster))
    drawn = cols[context.with_extremes(levels[None, cols], _MOST_DOTS)]
    size = float(np.clip(70 / max(len(drawn), 1) ** 0.5, 3, 8))
    if places is not None:
        x = Axis.around(places[cols], factor)
        chart = Chart(f"Activity by {factor}", x, y, [Dots(places[drawn], levels[drawn], BLUE, size, 0.8)])
    else:
        colours, places = _colours(matrix, factor, every_label), np.full(len(levels), np.nan)
        x = Axis.across(list(colours), factor)
        chart = Chart(f"Activity by {factor}", x, y, [], caption="A bar is the mean of a group.")
        for code, colour in enumerate(colours.values()):
            own = cols[codes[cols] == code]
            places[own] = code + 0.5 * ((0.5 + _GOLDEN * np.arange(len(own))) % 1 - 0.5)
            drawn = np.union1d(drawn, evenly(own, _FEWEST_DOTS))
            shown = np.intersect1d(own, drawn, assume_unique=True)
            chart.marks.append(Dots(places[shown], levels[shown], colour, size, 0.8))
            if len(own):
                chart.marks.append(Lines([code - 0.35, code + 0.35], [levels[own].mean()] * 2, INK, 2))
    return _with_records(chart, matrix, np.c_[places, levels], drawn, {factor: labels, y.label: levels})


def activity_map(cluster: Cluster) -> Chart:
    """On the matrix's embedding. The cells drawn hold enough of a rare program's to see it."""
    if cluster.matrix.embedding is None:
        raise InputError("the columns have no embedding, such as obsm['X_umap'] in an h5ad file")
    (kind, places), levels = cluster.matrix.embedding, cluster.activity
    known, label = np.flatnonzero(np.isfinite(places.sum(axis=1) + levels)), _label("activity", cluster)
    cols = np.union1d(
        evenly(known, _MOST_MAPPED), evenly(np.intersect1d(cluster.cols, known), _FEWEST_MAPPED)
    )
    chart = _map("Activity on the map", cluster.matrix, places, _MAPS[kind], cols, {label: levels})
    chart.marks = [_dots(places, cols, levels[cols])]
    chart.scale = ColourScale.over(levels[cols], label, ON_GREY)
    return chart


def sample_maps(clusters: Sequence[Cluster]) -> list[Chart]:
    """The columns on their embedding or principal components, coloured by each of two groupings."""
    matrix, every = clusters[0].matrix, np.arange(clusters[0].matrix.shape[1])
    cols, source = evenly(every, _MOST_MAPPED), ""
    if matrix.embedding:
        axes, places = _MAPS[matrix.embedding[0]], matrix.embedding[1]
    else:
        kept = every if len(every) <= _MOST_KEPT else cols
        if clusters[0].is_of_cells:  # Single genes are mostly counting noise.
            points, source = (
                Matrix(np.transpose([c.activity[kept] for c in clusters])),
                " From the activities.",
            )
        else:
            points = Matrix(matrix.values[:, kept].T, absent=matrix.absent)
            source = f" From the {min(MOST_FEATURES, matrix.shape[0])} most variable rows."
        if points.shape[1] <= 3:  # Too few for principal components.
            return []
        places = np.full((len(every), 3), np.nan)
        places[kept], axes = flatten(points, kept.searchsorted(cols), np.arange(len(kept)))
    charts = []
    for factor, every_label in list(groupings(matrix).items())[:2] or [("", [""] * len(every))]:
        labels, colours = np.array(every_label, object), _colours(matrix, factor, every_label)
        title = f"Map of the {'cells' if clusters[0].is_of_cells else 'samples'}" + f", by {factor}" * bool(
            factor
        )
        chart = _map(title, matrix, places, axes, cols, {factor: labels} if factor else {})
        chart.marks = [
            _dots(places, cols, colour, labels[cols] == group)
            for group, colour in ({"": GREY} | colours).items()
        ]
        chart.legend = [(shorten(group), colour) for group, colour in colours.items()]
        chart.caption += source
        charts.append(chart)
    return charts


def _map(
    title: str, matrix: Matrix, places: np.ndarray, axes: list[str], drawn: np.ndarray, columns: Columns
) -> Chart:
    """Without its marks."""
    x, y = (Axis.around(places[drawn, k], axes[k]) for k in (0, 1))
    columns = {x.label: places[:, 0], y.label: places[:, 1]} | columns
    return _with_records(Chart(title, x, y, [], height=300), matrix, places, drawn, columns)


def _dots(places: np.ndarray, drawn: np.ndarray, colour: Any, chosen: Any = slice(None)) -> Dots:
    across, up = places[drawn[chosen], :2].T
    return Dots(across, up, colour, float(np.clip(150 / max(len(drawn), 1) ** 0.5, 3, 9)), 0.85)


def _colours(matrix: Matrix, factor: str, labels: list[str]) -> dict[str, str]:
    """By group: those of the strips above the heatmaps."""
    known = context.column_groups(matrix)
    return context.group_colours(known if known.get(factor) == labels else {factor: labels})[factor]


def _with_records(
    chart: Chart, matrix: Matrix, places: np.ndarray, drawn: np.ndarray, columns: Columns
) -> Chart:
    """`places` and `columns` cover all of the matrix's columns, and the page keeps them if they are few."""
    kept = np.arange(len(places)) if len(places) <= _MOST_KEPT else drawn
    columns = {name: values[kept] for name, values in columns.items()}
    records = Records(places[kept, 0], places[kept, 1], columns, "column", kept, kept.searchsorted(drawn))
    return context.with_records(chart, records, len(places), context.column_noun(matrix))


def _label(words: str, cluster: Cluster) -> str:
    return words if cluster.units in (None, INPUT_UNITS) else f"{words}, {cluster.units}"
