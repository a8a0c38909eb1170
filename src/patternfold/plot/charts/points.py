"""A cloud of points, and what Dimension Induced Clustering made of it."""

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.errors import InputError, check_choice
from patternfold.core.ids import titles_of
from patternfold.core.matrix import Matrix
from patternfold.dimension.result import DimensionClusters
from patternfold.plot.chart import Axis, Box, Chart, Dots, Lines, Mark, Tag, evenly, shorten, some_of
from patternfold.plot.charts import context
from patternfold.plot.numbers import CellNumbers, Records
from patternfold.plot.palette import GREY, VIRIDIS, ColourScale, category

_MOST_POINTS, _FEWEST_OF_A_CLUSTER = 5000, 100
MOST_FEATURES, _MOST_PROFILE_COLS = 200, 60
# Every point of a cloud up to this size is kept, to be drawn when a reader finds it. Each costs 20 bytes.
_MOST_KEPT, _MOST_PROJECTED_CELLS = 150_000, 5_000_000
_MOST_IN_LEGEND = 8
_VIEWS = {"top": [0, 1], "front": [0, 2], "side": [1, 2]}  # The axes across and up.


def plane(found: DimensionClusters) -> Chart:
    rows = _sample(found)
    dimension, density = found.dimension[rows], found.density[rows]
    centres = [each for each in found.clusters if np.isfinite(each.dimension + each.density)]
    x = Axis.around([*_usual(dimension), *(each.dimension for each in centres)], "local dimension d")
    y = Axis.around([*_usual(density), *(each.density for each in centres)], "local density c")
    marks = _dots_by_cluster(dimension, density, found.labels[rows])
    marks += [Tag(each.dimension, each.density, str(each.cluster)) for each in centres]
    chart = Chart("Dimension and density", x, y, marks, cluster_legend(found), height=300)
    chart.caption = "A cluster's number stands at its medians."
    kept = _kept(found, rows)
    columns = {x.label: found.dimension[kept], y.label: found.density[kept]}
    return _with_records(chart, found, kept, rows, columns)


def points(
    found: DimensionClusters, by: str = "cluster", only: int | None = None, view: str = "top"
) -> Chart:
    """With `only`, that cluster alone has a colour."""
    check_choice("view", view, views(found))
    check_choice("by", by, ("cluster", "dimension", "density"))
    if not has_coordinates(found):
        raise InputError("these points have distances but no coordinates to draw; use plot.plane")
    rows = _sample(found)
    matrix = found.coordinates
    kept = _kept(found, rows)
    places, axis_names = flatten(matrix, rows, kept)
    places, labels = places.T[_VIEWS[view]], [axis_names[axis] for axis in _VIEWS[view]]
    across, up = places[:, np.searchsorted(kept, rows)]
    x, y = Axis.around(_usual(across), labels[0]), Axis.around(_usual(up), labels[1])
    chart = Chart(f"Points by {by}", x, y, [], height=340)
    # Two columns may have one name, and the table needs both.
    columns = {labels[0]: places[0], labels[1] + " (up)" * (labels[0] == labels[1]): places[1]}
    if by != "cluster":
        columns[f"local {by}"] = getattr(found, by)[kept]
    # Unequal units would bend shapes, but are better than a cloud squeezed into a line.
    chart.same_units = 0.5 <= (x.stop - x.start) / (y.stop - y.start) <= 2.5
    if matrix.shape[1] == 3:
        chart.title += f", from the {view}"
    elif matrix.shape[1] > 3:
        chart.caption = f"A projection of {matrix.shape[1]:,} columns. Points that look close may not be."
    if only is not None:
        own, size = found.labels[rows] == only, _dot_size(len(rows))
        chart.marks = [
            Dots(across[~own], up[~own], GREY, size, 0.3),
            Dots(across[own], up[own], category(only), size),
        ]
        chart.title, chart.height = "Among the other points", 250
    elif by == "cluster":
        chart.marks = _dots_by_cluster(across, up, found.labels[rows])
        chart.legend = cluster_legend(found)
    else:
        values = getattr(found, by)[rows]
        chart.marks = [Dots(across, up, values, _dot_size(len(rows)), 0.9)]
        chart.scale = ColourScale.over(values, f"local {by}", VIRIDIS)
    return _with_records(chart, found, kept, rows, columns)


def dimensions(found: DimensionClusters) -> Chart:
    x = Axis.around(_usual(found.dimension[_sample(found)]), "local dimension d")
    edges = np.linspace(x.start, x.stop, int(np.clip(len(found.labels) ** 0.5, 12, 60)) + 1)
    bins = np.r_[-np.inf, edges[1:-1], np.inf]
    counts = [np.histogram(found.dimension[found.labels == c], bins)[0] for c in range(found.n_clusters)]
    tops = np.cumsum(counts, axis=0)
    bars: list[Mark] = [
        Box((edges[bar], edges[bar + 1]), (tops[c, bar] - counts[c][bar], tops[c, bar]), category(c))
        for c, bar in np.argwhere(counts).tolist()
    ]
    y = Axis(0, 1.05 * tops.max() or 1, "points")
    columns = {"d from": bins[:-1], "d to": bins[1:]} | {f"cluster {c}": n for c, n in enumerate(counts)}
    numbers = Records((edges[:-1] + edges[1:]) / 2, tops[-1], columns)
    caption = "The first and last bars also hold the points beyond them."
    return Chart(
        "Local dimensions", x, y, bars, cluster_legend(found), caption=caption, height=300, numbers=numbers
    )


def rows_of(found: DimensionClusters, cluster: int) -> Chart:
    """What some of a cluster's points look like, column by column."""
    matrix, members = found.coordinates, np.flatnonzero(found.labels == cluster)
    kept = evenly(members, context.MOST_KEPT_ENTRIES // _MOST_PROFILE_COLS)
    rows = evenly(kept, 30)
    cols = context.other_cols(matrix, rows, np.empty(0, int), _MOST_PROFILE_COLS)
    values = matrix.block(rows, cols)
    return Chart(
        "Values",
        Axis.across(titles_of(matrix, cols), some_of(len(cols), matrix.shape[1], "column")),
        Axis.around(values, "value"),
        [Lines(np.arange(len(cols)), values, category(cluster), 1, 0.55)],
        [(some_of(len(rows), len(members), "point"), category(cluster))],
        numbers=CellNumbers(kept, cols, kept.searchsorted(rows), len(kept), cols, joins=np.diff(cols) > 0),
        is_whole=len(kept) * len(cols) == len(members) * matrix.shape[1],
    )


def views(found: DimensionClusters) -> list[str]:
    """The sides from which the points can be seen."""
    return list(_VIEWS) if found.coordinates.shape[1] > 2 else ["top"]


def has_coordinates(found: DimensionClusters) -> bool:
    return found.parameters["metric"] != "precomputed"


def _sample(found: DimensionClusters) -> np.ndarray:
    """Placed rows, in proportion, but with enough of a rare cluster to see it."""
    share = _MOST_POINTS / len(found.labels)
    members = (np.flatnonzero(found.labels == cluster) for cluster in range(found.n_clusters))
    rng = np.random.default_rng(0)
    sizes = ((rows, min(len(rows), max(_FEWEST_OF_A_CLUSTER, int(share * len(rows))))) for rows in members)
    return np.sort(np.concatenate([rng.choice(rows, size, replace=False) for rows, size in sizes]))


def _kept(found: DimensionClusters, drawn: np.ndarray) -> np.ndarray:
    count, width = found.coordinates.shape
    is_small = count <= _MOST_KEPT and count * min(width, MOST_FEATURES) <= _MOST_PROJECTED_CELLS
    return np.arange(count) if is_small else drawn


def _with_records(
    chart: Chart,
    found: DimensionClusters,
    kept: np.ndarray,
    drawn: np.ndarray,
    columns: dict[str, np.ndarray],
) -> Chart:
    """The first two `columns` place the points."""
    x, y, *_ = columns.values()
    columns |= {"in cluster": found.labels[kept]}
    records = Records(x, y, columns, "row", kept, kept.searchsorted(drawn))
    return context.with_records(chart, records, len(found.labels), "point")


def _usual(values: np.ndarray) -> np.ndarray:
    """Without the far outliers, which would squeeze the rest into a corner."""
    known = values[np.isfinite(values)]
    if not len(known):
        return known
    low, high = np.quantile(known, [0.01, 0.99])
    return known[np.abs(known - (low + high) / 2) <= 0.8 * (high - low)]


def flatten(matrix: Matrix, rows: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Two or three coordinates for each row kept, and what they are. `rows` among them decide the axes."""
    if matrix.shape[1] <= 3:
        names = matrix.given_col_names or [f"column {j}" for j in range(matrix.shape[1])]
        return np.c_[matrix.block(kept), kept], [*map(shorten, names), "row"]
    cols = np.arange(matrix.shape[1])
    if len(cols) > MOST_FEATURES:
        few = matrix.block(evenly(rows, max(20, 2_000_000 // len(cols))))
        cols = np.argsort(-np.square(_centred(few)).sum(axis=0), kind="stable")[:MOST_FEATURES]
    values = _centred(matrix.block(kept, cols))
    sample = values[np.searchsorted(kept, rows)]
    variances, directions = np.linalg.eigh(sample.T @ sample)
    shares = variances[::-1] / (variances.sum() or 1)
    labels = [f"principal component {i + 1} ({shares[i]:.0%})" for i in range(3)]
    return values @ directions[:, :-4:-1], labels


def _centred(values: np.ndarray) -> np.ndarray:
    """Less the column means. A missing cell gets 0."""
    return np.nan_to_num(values - present_means(values.astype(float), axis=0))


def _dot_size(count: int) -> float:
    return float(np.clip(170 / count**0.5, 2.6, 6))


def _dots_by_cluster(x: np.ndarray, y: np.ndarray, labels: np.ndarray) -> list[Mark]:
    """The smaller clusters lie on top."""
    size, order = _dot_size(len(x)), np.argsort(-np.bincount(labels), kind="stable")
    return [Dots(x[labels == c], y[labels == c], category(c), size, 0.75) for c in order.tolist()]


def cluster_legend(found: DimensionClusters) -> list[tuple[str, str]]:
    if found.n_clusters > _MOST_IN_LEGEND:
        return []
    names = found.shapes or [f"d = {each.dimension:.1f}" for each in found.clusters]
    return [(f"{cluster}: {name}", category(cluster)) for cluster, name in enumerate(names)]
