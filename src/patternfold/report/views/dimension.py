"""The result of Dimension Induced Clustering."""

import numpy as np

from patternfold.core.words import counted
from patternfold.dimension.result import ClusterSummary, DimensionClusters
from patternfold.plot.charts.growth import correlation_integral, growth_curves, intrinsic_dimension
from patternfold.plot.charts.points import dimensions, has_coordinates, plane, points, rows_of, views
from patternfold.plot.palette import category
from patternfold.report.model import Card, Section, members, number
from patternfold.report.views import run

_FEWEST_PROFILE_COLS = 4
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
        run.title("Dimension clusters", found.matrix),
        headline,
        f"{(found.labels >= 0).sum():,} of {len(found.labels):,} points have a cluster.",
        run.what_was_read(found.matrix),
        run.what_was_chosen(found.parameters, n_clusters=found.parameters["n_clusters"] or "automatic"),
        found.notes,
        "cluster",
        cards,
        charts,
        _GLOSSARY,
        run.first_of(len(cards), found.n_clusters),
        matrix=found.matrix,
        lead=lead,
        minor=("Share, %", "Confidence"),
    )


def excess_dimension(found: DimensionClusters, summary: ClusterSummary) -> str:
    """Why a dimension is more than the columns allow, if it is."""
    n_cols = found.coordinates.shape[1]
    if not has_coordinates(found) or not round(summary.dimension, 1) > n_cols:
        return ""
    return (
        f"That is more than {counted(n_cols, 'column')} can hold: the estimate reads high where the "
        "neighbours come into reach all at once, as beside a denser region"
    )


def _card(found: DimensionClusters, summary: ClusterSummary) -> Card:
    cluster, rows = summary.cluster, np.flatnonzero(found.labels == summary.cluster)
    figures = {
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
        f"Cluster {cluster}: {found.shapes[cluster]}" if found.shapes else f"Cluster {cluster}",
        f"{sentence.removesuffix(', and')}.",
        dict(figures),
        {name: figure.text for name, figure in figures.items()},
        charts,
        [members("Points", found.matrix, rows, "row")],
        colour=category(cluster),
    )
