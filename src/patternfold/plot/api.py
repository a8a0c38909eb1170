"""The functions of `patternfold.plot`."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from patternfold.core.errors import InputError, check_integer
from patternfold.dimension.result import (
    CorrelationIntegral,
    DimensionClusters,
    GrowthCurves,
    IntrinsicDimension,
)
from patternfold.lowrank.result import Submatrix
from patternfold.plot.canvas import draw
from patternfold.plot.charts import activity as of_activity
from patternfold.plot.charts import cluster as of_cluster
from patternfold.plot.charts import growth, low_rank, ratings
from patternfold.plot.charts import overview as of_clusters
from patternfold.plot.charts import points as of_points
from patternfold.plot.charts.excerpt import Excerpt
from patternfold.plot.selection import best_positions
from patternfold.recommender.explanation import Explanation
from patternfold.recommender.result import Recommendations
from patternfold.results.base import result_of
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters


def profiles(
    cluster: Cluster, *, aligned: bool = False, outside: bool = True, ax: Axes | None = None
) -> Axes:
    """A line for each of a cluster's rows: over its own columns, then over some of the others.

    Up to six rows are named. Of more than 60, an even sample is drawn, with inverted rows in a colour of
    their own. In a wide cluster, a line breaks where it would skip a column.

    Parameters
    ----------
    cluster : Cluster
    aligned : bool
        Subtract each row's mean over the cluster's columns, divide by its factor, or both.
    outside : bool
        Add columns that are not in the cluster, on a shaded ground.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import patternfold as pf
    >>> found = pf.mine([[1, 2, 4, 9], [3, 4, 6, 0], [5, 6, 8, 3]], delta=0, min_rows=3, min_cols=3)
    >>> pf.plot.profiles(found[0], aligned=True).get_title("left")
    'Offsets removed'
    """
    return draw(of_cluster.profiles(Excerpt.of(_expect(cluster, Cluster), outside=outside), aligned), ax)


def heatmap(cluster: Cluster, *, aligned: bool = True, groups: Any = None, ax: Axes | None = None) -> Axes:
    """A cluster's entries, framed, beside a sample of the other rows and columns. Missing ones are grey.

    Of a fitted pattern with more than 25 rows, the 15 best correlated are drawn, then an even sample.

    Parameters
    ----------
    cluster : Cluster
    aligned : bool
        Colour by the values without their rows' offsets and factors, as in `profiles`.
    groups : str, dict, Series or sequence, optional
        Sample groups, to sort the columns by and draw above them: the name of a column annotation, a
        group by column id, or a group for each column. By default, the annotations with two to 24
        groups. An empty list draws none.
    ax : matplotlib.axes.Axes, optional
    """
    return draw(of_cluster.heatmap(Excerpt.of(_expect(cluster, Cluster), groups), aligned), ax)


def activity(found: Clusters, n_clusters: int = 30, *, groups: Any = None, ax: Axes | None = None) -> Axes:
    """Each cluster's activity, less its median, in every column, with the sample groups above.

    `found` and `n_clusters` are as in `overview`, and `groups` as in `heatmap`.
    """
    return draw(of_activity.activity(*_numbered(found, n_clusters), groups), ax)


def activity_by(cluster: Cluster, by: Any = None, *, ax: Axes | None = None) -> Axes:
    """A cluster's activity by sample group, or against a trait: a dot for each column.

    Parameters
    ----------
    cluster : Cluster
    by : str, dict, Series or sequence, optional
        The name of a column annotation, a value by column id, or a value for each column. Numbers with more
        than eight values are a trait. By default, the first annotation that holds groups or a trait.
    ax : matplotlib.axes.Axes, optional
    """
    return draw(of_activity.activity_by(_expect(cluster, Cluster), by), ax)


def activity_map(cluster: Cluster, *, ax: Axes | None = None) -> Axes:
    """A cluster's activity on the embedding that came with the matrix, such as an h5ad file's UMAP."""
    return draw(of_activity.activity_map(_expect(cluster, Cluster)), ax)


def pair(cluster: Cluster, *, ax: Axes | None = None) -> Axes:
    """Two rows over the columns that both have, with the shared ones marked: an item of `similar`."""
    return draw(of_cluster.pair(_expect(cluster, Cluster)), ax)


def overview(found: Clusters, n_clusters: int = 30, *, of: str = "columns", ax: Axes | None = None) -> Axes:
    """Where clusters lie: a line for each, across the columns or the rows.

    Parameters
    ----------
    found : Clusters, or a sequence of Cluster
    n_clusters : int
        The most to draw. Of an unranked result with more, these are the best distinct ones.
    of : {"columns", "rows"}
        Columns are coloured by the cluster's pattern; rows by whether a cluster above has them too.
    ax : matplotlib.axes.Axes, optional
    """
    return draw(of_clusters.overview(*_numbered(found, n_clusters), of), ax)


def overlap(found: Clusters, n_clusters: int = 30, *, of: str = "cells", ax: Axes | None = None) -> Axes:
    """How much of each cluster lies in each other one, in "cells", "rows" or "columns". See `overview`.

    "cells" counts single cells where the columns are such, and otherwise the matrix's entries.
    """
    return draw(of_clusters.overlap(*_numbered(found, n_clusters), of), ax)


def plane(found: DimensionClusters, *, ax: Axes | None = None) -> Axes:
    """Each point's local dimension and density, coloured by cluster. `found` may be a fitted `DIC`."""
    return draw(of_points.plane(_dimension_result(found)), ax)


def points(
    found: DimensionClusters, *, by: str = "cluster", view: str = "top", ax: Axes | None = None
) -> Axes:
    """The points themselves, or their principal components if they have more than three columns.

    Parameters
    ----------
    found : DimensionClusters or fitted DIC
    by : {"cluster", "dimension", "density"}
        What gives a point its colour.
    view : {"top", "front", "side"}
        Draw the first and second of three axes, the first and third, or the second and third.
    ax : matplotlib.axes.Axes, optional
    """
    return draw(of_points.points(_dimension_result(found), by, view=view), ax)


def dimensions(found: DimensionClusters, *, ax: Axes | None = None) -> Axes:
    """A histogram of the points' local dimensions, stacked by cluster."""
    return draw(of_points.dimensions(_dimension_result(found)), ax)


def growth_curves(
    found: DimensionClusters | GrowthCurves, *, cluster: int | None = None, ax: Axes | None = None
) -> Axes:
    """Some points' growth curves from each cluster, or from one, with the line fitted to a typical point.

    The result of `patternfold.growth_curves` has no clusters and no fit, so only its curves are drawn.
    """
    if isinstance(found, GrowthCurves):
        return draw(growth.bare_curves(found), ax)
    return draw(growth.growth_curves(_dimension_result(found), cluster), ax)


def correlation_integral(found: CorrelationIntegral | DimensionClusters, *, ax: Axes | None = None) -> Axes:
    """C(r) and its fitted line, from `patternfold.correlation_integral`, a DIC result or a fitted `DIC`."""
    integral = found if isinstance(found, CorrelationIntegral) else _dimension_result(found).correlation
    if integral is None:
        raise InputError("this result has no correlation integral: it had too few distances")
    return draw(growth.correlation_integral(integral), ax)


def intrinsic_dimension(found: IntrinsicDimension | DimensionClusters, *, ax: Axes | None = None) -> Axes:
    """Dimension against scale, from `patternfold.intrinsic_dimension`, a DIC result or a fitted `DIC`."""
    curve = found if isinstance(found, IntrinsicDimension) else _dimension_result(found).intrinsic
    if curve is None:
        raise InputError("this result has no intrinsic dimension; use patternfold.intrinsic_dimension")
    return draw(growth.intrinsic_dimension(curve), ax)


def submatrix(block: Submatrix, *, ax: Axes | None = None) -> Axes:
    """A low-rank block, ordered by its singular vectors and framed, beside a sample of the rest."""
    return draw(low_rank.submatrix(_expect(block, Submatrix)), ax)


def singular_values(block: Submatrix, *, ax: Axes | None = None) -> Axes:
    """A block's largest singular values, which drop after its rank."""
    return draw(low_rank.singular_values(_expect(block, Submatrix)), ax)


def predictions(found: Recommendations, *, ax: Axes | None = None) -> Axes:
    """Each recommended item's predicted rating, beside what the averages alone would give."""
    if not len(_expect(found, Recommendations)):
        raise InputError("there are no recommendations to draw")
    return draw(ratings.predictions(found), ax)


def votes(item: Explanation, *, ax: Axes | None = None) -> Axes:
    """The heaviest votes behind one predicted rating."""
    return draw(ratings.votes(_expect(item, Explanation)), ax)


def _expect[Kind](value: object, kind: type[Kind]) -> Kind:
    if isinstance(value, kind):
        return value
    hint = "; pick one, as in found[0]" if isinstance(value, Clusters | Sequence) else ""
    raise InputError(f"this plot draws one {kind.__name__}, not {type(value).__name__}{hint}")


def _dimension_result(found: object) -> DimensionClusters:
    return _expect(result_of(found), DimensionClusters)


def _numbered(found: Any, n_clusters: int) -> tuple[list[Cluster], list[str]]:
    most, found = check_integer("n_clusters", n_clusters, 1), result_of(found)
    if not isinstance(found, Sequence):
        positions = best_positions(_expect(found, Clusters), most)
    else:
        positions = list(range(min(most, len(found))))
    if not positions:
        raise InputError("there are no clusters to draw")
    return [_expect(found[position], Cluster) for position in positions], list(map(str, positions))
