"""The result of Dimension Induced Clustering."""

import numpy as np

from patternfold.core.words import counted
from patternfold.dimension.result import ClusterSummary, DimensionClusters
from patternfold.plot.chart import evenly
from patternfold.plot.charts.growth import correlation_integral, growth_curves, intrinsic_dimension
from patternfold.plot.charts.points import dimensions, has_coordinates, plane, points, rows_of, views
from patternfold.plot.palette import category
from patternfold.report.model import Card, Line, Section, Table, members, number
from patternfold.results.groups import MOST_GROUPS, coded

_FEWEST_PROFILE_COLS = 4
_SAMPLED_LABELS = 100_000  # Enough to tell classes from a measurement.
_N_ESTIMATES = 5  # The columns of a result's table before the input's annotations.
_GLOSSARY = {
    "Intrinsic dimension": "The number of directions in which the points vary, from the distances and angles "
    "between neighbours. A cluster's is measured on its own points alone. This is the value to quote.",
    "Correlation dimension": "How fast the number of pairs of points grows with the distance between them.",
    "Local dimension": "How fast the number of a point's neighbours grows with the radius: about 1 along a "
    "line, 2 on a sheet, and so on. It reads low where there are many dimensions and few points, and high "
    "beside a denser region.",
    "Density": "The natural logarithm of the share of all points within one common radius, by the "
    "line fitted to the point's growth curve. That line is extended at its own slope, so points that are "
    "equally crowded get different densities if their dimensions differ.",
    "Confidence": "The mean probability that the cluster's points belong to it.",
}


def section(found: DimensionClusters, most: int) -> Section:
    charts = []
    if has_coordinates(found):
        sides = views(found) if found.coordinates.shape[1] == 3 else ["top"]
        charts = [*(points(found, view=side) for side in sides), points(found, "dimension")]
    lead, charts = charts, [plane(found), dimensions(found), growth_curves(found)]
    headline = f"{counted(found.n_clusters, 'cluster')} among {len(found.labels):,} points."
    if found.intrinsic is not None:
        charts.append(intrinsic_dimension(found.intrinsic))
        headline += f" The whole cloud has an intrinsic dimension of {found.intrinsic}."
    if found.correlation is not None:
        charts.append(correlation_integral(found.correlation))
        whose = "The whole cloud has" if found.intrinsic is None else "It has"
        headline += f" {whose} a correlation dimension of {found.correlation.dimension:.2f}."
    cards = [_card(found, summary) for summary in found.clusters[:most]]
    return Section(
        found,
        "Dimension clusters",
        headline,
        f"{(found.labels >= 0).sum():,} of {len(found.labels):,} points have a cluster.",
        "cluster",
        cards,
        found.n_clusters,
        _GLOSSARY,
        lead=lead,
        tables=_by_label(found),
        charts=charts,
        instead={"n_clusters": found.parameters["n_clusters"] or "automatic"},
        minor=("Share, %", "Confidence"),
    )


def _by_label(found: DimensionClusters) -> list[Table]:
    """For each annotation that puts the points in a few classes, how many of each class a cluster has."""
    tables = []
    for name, cells in list(found.table().items())[_N_ESTIMATES:]:
        if not 2 <= len(set(evenly(cells, _SAMPLED_LABELS))) <= min(MOST_GROUPS, len(cells) // 2):
            continue
        codes, labels = coded(map(str, cells))
        counts = np.zeros((len(labels) + 1, found.n_clusters + 1), int)  # The last of each is for none.
        np.add.at(counts, (codes, found.labels), 1)
        headings = [*(_title(found, cluster) for cluster in range(found.n_clusters)), "In none"]
        lines: list[Line] = [
            {"Label": label, **{headings[k]: number(own[k]) for k in np.flatnonzero(counts.any(axis=0))}}
            for label, own in zip([*labels, "(blank)"], counts, strict=True)
            if own.any()
        ]
        tables.append(Table(f"Points by {name.removeprefix('input_')} and cluster", lines))
    return tables


def excess_dimension(found: DimensionClusters, summary: ClusterSummary) -> str:
    """Why a dimension is more than the columns allow, if it is."""
    n_cols = found.coordinates.shape[1]
    if not has_coordinates(found) or not round(summary.dimension, 1) > n_cols:
        return ""
    return (
        f"That is more than {counted(n_cols, 'column')} can hold: the estimate reads high where the "
        "neighbours come into reach all at once, as beside a denser region"
    )


def _title(found: DimensionClusters, cluster: int) -> str:
    return f"Cluster {cluster}: {found.shapes[cluster]}" if found.shapes else f"Cluster {cluster}"


def _card(found: DimensionClusters, summary: ClusterSummary) -> Card:
    cluster, rows = summary.cluster, np.flatnonzero(found.labels == summary.cluster)
    figures: Line = {
        "Points": number(summary.size),
        "Share, %": number(100 * summary.size / len(found.labels)),
        **(
            {"Intrinsic dimension": number(summary.intrinsic_dimension)} if found.intrinsic_dimensions else {}
        ),
        "Local dimension": number(summary.dimension),
        "Density": number(summary.density),
        "Confidence": number(found.probabilities[rows, cluster].mean(), 2),
    }
    sentence = counted(summary.size, "point")
    if np.isfinite(summary.intrinsic_dimension):
        sentence += f" of intrinsic dimension {summary.intrinsic_dimension:.1f}, and"
    if np.isfinite(summary.dimension):
        low, high = np.nanquantile(found.dimension[rows], [0.25, 0.75])
        sentence += f" of local dimension about {summary.dimension:.1f}; "
        sentence += f"the middle half are from {low:.1f} to {high:.1f}"
    sentence += f". {why}" if (why := excess_dimension(found, summary)) else ""
    charts = [growth_curves(found, cluster)]
    if has_coordinates(found):
        is_wide = found.coordinates.shape[1] >= _FEWEST_PROFILE_COLS
        charts.insert(0, rows_of(found, cluster) if is_wide else points(found, only=cluster))
    return Card(
        f"cluster-{cluster}",
        _title(found, cluster),
        f"{sentence.removesuffix(', and')}.",
        figures,
        charts,
        [members("Points", found.matrix, rows, "row")],
        colour=category(cluster),
    )
