"""How active clusters are in each sample, and how that goes with sample groups and traits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import titles_of
from patternfold.core.preparation import INPUT_UNITS
from patternfold.plot.chart import LABEL_PITCH, Axis, Cells, Chart, Dots, Lines, Mark, evenly, some_of
from patternfold.plot.charts import context
from patternfold.plot.numbers import Records, Summary
from patternfold.plot.palette import BLUE, INK, MISSING, ON_GREY, ColourScale
from patternfold.results.cluster import Cluster
from patternfold.results.groups import as_trait

# About a pixel each on a wide screen.
_MOST_COLS = 800
_MOST_DOTS, _FEWEST_DOTS = 1000, 15  # in all, and of a group
_MOST_MAPPED, _FEWEST_MAPPED = 3000, 200  # in all, and of a cluster's own columns
_MOST_KEPT = 5000  # columns that are there to be found in a chart, drawn or not
_MAPS = {"umap": "UMAP", "tsne": "t-SNE", "spatial": "position", "pca": "principal component"}
_MOST_ALL_NAMED = 60
_GOLDEN = (5**0.5 - 1) / 2


def activity(clusters: Sequence[Cluster], names: Sequence[str], groups: Any = None) -> Chart:
    matrix = clusters[0].matrix
    factors = context.column_groups(matrix, groups)
    levels = np.array([cluster.activity for cluster in clusters])
    levels -= np.nanmedian(levels, axis=1, keepdims=True)
    cols = context.by_group(context.with_extremes(levels, _MOST_COLS), factors)
    values, col_names = levels[:, cols], titles_of(matrix, cols)
    order = f", by {' and '.join(factors)}" if factors else ""
    chart = Chart(
        "Activity by cluster and sample",
        Axis.across(
            context.column_labels(matrix, cols), some_of(len(cols), matrix.shape[1], "column") + order
        ),
        Axis.down(names, "cluster"),
        [Cells(values)],
        [("missing", MISSING)] * bool(np.isnan(values).any()),
        ColourScale.about_zero(values, _label("activity − its median", clusters[0])),
        height=max(context.grid_height(len(names)), (LABEL_PITCH + 1) * min(len(names), _MOST_ALL_NAMED)),
        wide=True,
        numbers=Summary("cluster", names, col_names, values),
    )
    return context.with_groups(chart, cols, factors)


def activity_by(cluster: Cluster, by: Any = None) -> Chart:
    """`by` is as `groups` elsewhere. By default, it is the first of the matrix's groupings and traits."""
    matrix = cluster.matrix
    by = next(iter(context.sample_factors(matrix)), None) if by is None else by
    if by is None or not (factors := context.column_groups(matrix, by)):
        raise InputError("the columns have no groups or traits; give some with by=")
    ((factor, every_label),) = factors.items()
    levels, trait = cluster.activity, as_trait(every_label)
    cols = np.flatnonzero(np.isfinite(levels) & np.fromiter(map(bool, every_label), bool))
    labels, levels = np.array(every_label, object)[cols], levels[cols]
    y, drawn = (
        Axis.around(levels, _label("activity", cluster)),
        context.with_extremes(levels[None], _MOST_DOTS),
    )
    size = float(np.clip(70 / max(len(drawn), 1) ** 0.5, 3, 8))
    marks: list[Mark] = []
    if trait is not None:
        places, x = trait[cols], Axis.around(trait[cols], factor)
        marks.append(Dots(places[drawn], levels[drawn], BLUE, size, 0.8))
        caption = ""
    else:
        # The colours are those of the strips above the heatmaps.
        known = context.column_groups(matrix)
        colours = context.group_colours(known if known.get(factor) == every_label else factors)[factor]
        codes = np.array([*map({name: code for code, name in enumerate(colours)}.get, labels)], int)
        x, places = Axis.across(list(colours), factor), codes.astype(float)
        for code, colour in enumerate(colours.values()):
            own = np.flatnonzero(codes == code)
            places[own] += 0.5 * ((0.5 + _GOLDEN * np.arange(len(own))) % 1 - 0.5)
            drawn = np.union1d(drawn, evenly(own, _FEWEST_DOTS))
            shown = np.intersect1d(own, drawn, assume_unique=True)
            marks.append(Dots(places[shown], levels[shown], colour, size, 0.8))
            if len(own):
                marks.append(Lines([code - 0.35, code + 0.35], [levels[own].mean()] * 2, INK, 2))
        caption = " A bar is the mean of a group."
    kept = np.arange(len(cols)) if len(cols) <= _MOST_KEPT else drawn
    columns = {factor: labels[kept].tolist(), y.label: levels[kept]}
    return Chart(
        f"Activity by {factor}",
        x,
        y,
        marks,
        caption=f"A dot for each of {some_of(len(drawn), len(cols), 'column')}.{caption}",
        numbers=Records(places[kept], levels[kept], columns, "column", cols[kept], kept.searchsorted(drawn)),
    )


def activity_map(cluster: Cluster) -> Chart:
    """On the matrix's embedding. The cells drawn hold enough of a rare program's to see it."""
    if cluster.matrix.embedding is None:
        raise InputError("the columns have no embedding, such as obsm['X_umap'] in an h5ad file")
    (kind, places), levels = cluster.matrix.embedding, cluster.activity
    known = np.flatnonzero(np.isfinite(places.sum(axis=1) + levels))
    cols = np.union1d(
        evenly(known, _MOST_MAPPED), evenly(np.intersect1d(cluster.cols, known), _FEWEST_MAPPED)
    )
    (across, up), levels, label = places[cols].T, levels[cols], _label("activity", cluster)
    x, y = Axis.around(across, f"{_MAPS[kind]} 1"), Axis.around(up, f"{_MAPS[kind]} 2")
    return Chart(
        "Activity on the map",
        x,
        y,
        [Dots(across, up, levels, float(np.clip(150 / max(len(cols), 1) ** 0.5, 3, 6)), 0.9)],
        scale=ColourScale.over(levels, label, ON_GREY),
        caption=f"A dot for each of {some_of(len(cols), len(known), 'column')}.",
        height=300,
        numbers=Records(across, up, {x.label: across, y.label: up, label: levels}, "column", cols),
    )


def _label(words: str, cluster: Cluster) -> str:
    return words if cluster.units in (None, INPUT_UNITS) else f"{words}, {cluster.units}"
