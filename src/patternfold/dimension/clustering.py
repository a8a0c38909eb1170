"""Dimension Induced Clustering from start to finish."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from patternfold.core.blas import one_blas_thread
from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.matrix import Matrix
from patternfold.core.progress import progress_bar
from patternfold.core.randomness import RandomState, as_seed
from patternfold.dimension.columns import (
    choose_metric_and_columns,
    refuse_mixed_units,
)
from patternfold.dimension.correlation import measure_integral
from patternfold.dimension.curves import trace_curves
from patternfold.dimension.growth import choose_interval
from patternfold.dimension.intrinsic import measure_dimension
from patternfold.dimension.model import Assignment, DimensionModel, fit_own
from patternfold.dimension.neighbours.choice import make_space
from patternfold.dimension.neighbours.space import Metric, MetricSpace, as_points
from patternfold.dimension.partition import SAMPLE, GrowthPartition
from patternfold.dimension.result import DimensionClusters, IntrinsicDimension
from patternfold.dimension.shape import find_shapes
from patternfold.dimension.strata import ShapePartition, prefers_shapes

# The paper names no metric and no k_min. These come closest to its errors: 7.4% and 1.3% for 8.1% and 1.2%.
_PAPER_METRIC, _PAPER_K_MIN = "manhattan", 2
_UNIT_BOUND_METRICS = ("euclidean", "manhattan", "chebyshev")
_CURVES_PER_CLUSTER = 30
_BY_POSITION = "To group points by where they lie, use k-means or HDBSCAN."
_QUERIES = 600  # For each intrinsic dimension: a standard error of 3%, in a small part of the time.
_MOST_CLUSTERS = 100


@dataclass(frozen=True)
class DimensionOptions:
    """`DIC` describes them. The metric, the coordinates and the interval are checked with the data."""

    n_clusters: int | None
    method: str
    metric: Metric | None
    coordinates: str
    k_min: int | None
    k_max: int | None
    exact: bool
    n_jobs: int | None
    client: Any
    progress: bool
    random_state: RandomState

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("refined", "paper"))
        if self.n_clusters is not None and check_integer("n_clusters", self.n_clusters, 1) > _MOST_CLUSTERS:
            raise InputError(f"n_clusters must be at most {_MOST_CLUSTERS}; got {self.n_clusters:,}")
        if self.exact not in (True, False):
            raise InputError(f"exact must be True or False; got {self.exact!r}")


def dimension_clusters(
    points: Any,
    n_clusters: int | None = None,
    *,
    method: str = "refined",
    metric: Metric | None = None,
    coordinates: str = "auto",
    k_min: int | None = None,
    k_max: int | None = None,
    exact: bool = False,
    n_jobs: int | None = -1,
    client: Any = None,
    progress: bool = False,
    random_state: RandomState = 0,
) -> DimensionClusters:
    """Group points by the dimension and density of their surroundings.

    This is `DIC(...).fit(points).result_` without the second that scikit-learn takes to import. `DIC`
    describes the options.

    Examples
    --------
    >>> import patternfold as pf
    >>> points, _ = pf.datasets.make_point_cloud("circle")
    >>> pf.dimension_clusters(points).n_clusters
    2
    """
    options = DimensionOptions(**{name: value for name, value in locals().items() if name != "points"})
    return fit_model(as_points(points), options)[1]


def fit_model(matrix: Matrix, options: DimensionOptions) -> tuple[DimensionModel, DimensionClusters]:
    is_paper, n_clusters, n_jobs = options.method == "paper", options.n_clusters, options.n_jobs
    metric, columns = choose_metric_and_columns(
        matrix, options.metric, options.coordinates, _PAPER_METRIC if is_paper else "euclidean"
    )
    seed = as_seed(options.random_state)
    rng = np.random.default_rng(seed)

    # The matrices here are small: more BLAS threads only spin, and could change the rounding.
    with one_blas_thread(), progress_bar("Neighbours", options.progress) as show:
        space = make_space(columns.take(matrix), metric, rng, options.exact or is_paper)
        if (n_clusters or 1) > space.n_points:
            raise InputError(
                f"n_clusters is {n_clusters}, but there are only {space.n_points} distinct points"
            )
        k_min = _PAPER_K_MIN if is_paper and options.k_min is None else options.k_min
        interval = choose_interval(space.n_points, space.available, k_min, options.k_max)
        if options.coordinates == "auto" and metric in _UNIT_BOUND_METRICS:
            refuse_mixed_units(matrix, columns.aside, interval.k_max / space.n_points)

        # Shapes come first, so that their working memory is free again before the fits are kept.
        shapes = None if is_paper or metric != "euclidean" else find_shapes(space, interval.k_max, n_jobs)
        angular = None if is_paper else space.coordinates
        fits, cosines = fit_own(space, interval, space.n_points, angular, n_jobs, options.client, show)
        show(1.0, "clustering")
        growth = GrowthPartition(fits, space.coordinates, interval, n_clusters, options.method, rng)
        partition: GrowthPartition | ShapePartition = growth
        if shapes is not None and n_clusters != 1 and prefers_shapes(growth, shapes, fits, space):
            partition = ShapePartition(shapes, fits, space, interval, n_clusters, rng)
        parameters = {
            "method": options.method,
            "metric": metric if isinstance(metric, str) else getattr(metric, "__name__", "callable"),
            "coordinates": options.coordinates,
            "n_clusters": n_clusters,
            **interval._asdict(),
            "random_state": seed,
        }
        model = DimensionModel(
            columns,
            space,
            parameters,
            interval,
            partition,
            growth.log_radius,
            fits.log_radius.copy(),
            cosines,
        )
        assignment = model.assign(fits, space.coordinates, space.index, n_jobs)
        curves = trace_curves(space, _examples(assignment, rng), interval.k_max)
        integral = None
        if space.has_all_distances:
            integral = measure_integral(space, 100 * min(max(space.n_points, 2000), 30_000), n_jobs, rng)
        whole, of_clusters = _intrinsic_dimensions(space, assignment, n_jobs, rng)

    radius = float(np.exp(np.clip(model.log_radius, -700, 700)))
    names = partition.names if isinstance(partition, ShapePartition) else []
    notes = [*columns.notes, *space.notes, *_notes(assignment, n_clusters, names)]
    if n_clusters is None and assignment.probabilities.shape[1] == 1:
        notes.append(f"No step in dimension or density was found, so there is one cluster. {_BY_POSITION}")
    elif not (growth.is_distinct or is_paper or names):
        notes.append(
            f"Some of these clusters have no step in dimension or density between them. {_BY_POSITION}"
        )
    return model, DimensionClusters(
        matrix,
        parameters,
        *assignment,
        radius,
        curves,
        integral,
        notes,
        columns.aside,
        names,
        whole,
        of_clusters,
    )


def _intrinsic_dimensions(
    space: MetricSpace, assignment: Assignment, n_jobs: int | None, rng: np.random.Generator
) -> tuple[IntrinsicDimension | None, list[float]]:
    """Of the whole cloud, and of each cluster's points alone."""
    labels, n_clusters = np.full(space.n_points + 1, -1), assignment.probabilities.shape[1]
    labels[space.index] = assignment.labels
    groups = [
        np.arange(space.n_points),
        *(np.flatnonzero(labels == c) for c in range(n_clusters) if n_clusters > 1),
    ]
    found = [measure_dimension(space, members, n_jobs, rng, _QUERIES, SAMPLE) for members in groups]
    return found[0], [np.nan if each is None else each.dimension for each in found[-n_clusters:]]


def _examples(assignment: Assignment, rng: np.random.Generator) -> np.ndarray:
    clusters = range(assignment.probabilities.shape[1])
    return np.concatenate(
        [rng.permutation(np.flatnonzero(assignment.labels == c))[:_CURVES_PER_CLUSTER] for c in clusters]
    )


def _notes(assignment: Assignment, asked: int | None, shapes: list[str]) -> list[str]:
    notes = []
    if shapes:
        listed = ", ".join(f"{label}: {shape}" for label, shape in enumerate(shapes))
        notes.append(f"The clusters are local shapes ({listed}), which growth curves would mix here.")
    if unplaced := int((assignment.labels < 0).sum()):
        notes.append(
            f"{unplaced:,} rows are left out or have no distance to the others, and are labelled -1."
        )
    if tied := int(np.isnan(assignment.dimension).sum()) - unplaced:
        notes.append(f"{tied:,} rows have a label but no dimension: their neighbours are all equally far.")
    if (found := assignment.probabilities.shape[1]) < (asked or 0):
        notes.append(f"Only {found} of the {asked} clusters have points.")
    return notes
