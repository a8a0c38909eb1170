"""Dimension Induced Clustering from start to finish."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.core.progress import progress_bar
from patternfold.core.randomness import RandomState, as_seed
from patternfold.core.workers import Workers
from patternfold.dimension.columns import (
    CoordinateColumns,
    choose_metric_and_columns,
    refuse_mixed_units,
)
from patternfold.dimension.correlation import measure_integral
from patternfold.dimension.curves import trace_curves
from patternfold.dimension.growth import FitInterval, GrowthFits, average_over, choose_interval, fit_growth
from patternfold.dimension.intrinsic import measure_dimension
from patternfold.dimension.neighbours.choice import make_space
from patternfold.dimension.neighbours.space import Metric, MetricSpace, as_points
from patternfold.dimension.options import DimensionOptions
from patternfold.dimension.partition import SAMPLE, GrowthPartition
from patternfold.dimension.result import DimensionClusters, IntrinsicDimension
from patternfold.dimension.shape import find_shapes
from patternfold.dimension.strata import ShapePartition, prefers_shapes

# The paper names no metric and no k_min. These come closest to its errors: 7.4% and 1.3% for 8.1% and 1.2%.
_PAPER_METRIC, _PAPER_K_MIN = "manhattan", 2
_UNIT_BOUND_METRICS = ("euclidean", "manhattan", "chebyshev")
_CURVES_PER_CLUSTER = 30
_BY_POSITION = "To group points by where they lie, use k-means or HDBSCAN."
# A new point is judged by the other new points if they are this much nearer. Chance seldom makes them so.
_LOG_NEARER = np.log(1.5)
_BLOCK = 10_000
_QUERIES = 600  # For each intrinsic dimension: a standard error of 3%, in a small part of the time.


class Assignment(NamedTuple):
    """Rows' places in the plane and among the clusters."""

    labels: np.ndarray
    dimension: np.ndarray
    density: np.ndarray
    probabilities: np.ndarray


class DimensionModel(NamedTuple):
    """What it takes to assign new rows."""

    columns: CoordinateColumns
    space: MetricSpace
    parameters: dict[str, Any]
    interval: FitInterval
    partition: GrowthPartition | ShapePartition
    log_radius: float
    log_radii: np.ndarray  # Of each fitted point's neighbourhood.
    squared_cosines: np.ndarray  # Each fitted point's, averaged once. A query averages them again.

    def assign_new(self, matrix: Matrix, n_jobs: int | None, client: Any) -> Assignment:
        usable, search, coordinates = self.space.query(self.columns.take(matrix))
        fits, graph = fit_growth(
            search, self.interval, self.space.n_points, self._angular(self.space), n_jobs, client
        )
        fits = fits._replace(squared_cosine=average_over(graph, self.squared_cosines))
        if not usable.any() and self.space.coordinates is not None:
            coordinates = self.space.coordinates[:1]
        assignment = self.assign(fits, coordinates, np.where(usable, usable.cumsum() - 1, -1), n_jobs)
        # Growth clusters depend on how dense the fitted points are, so those serve wherever they reach.
        is_far = isinstance(self.partition, ShapePartition) | (fits.log_spacing > self.log_radii[graph[:, 0]])
        if coordinates is not None and is_far.sum() > self.interval.k_max:
            with suppress(InputError):  # Too few of them differ.
                alone, log_spacing = self._assign_alone(coordinates, n_jobs, client)
                is_apart = is_far & (fits.log_spacing > log_spacing + _LOG_NEARER)
                for values, replacements in zip(assignment, alone, strict=True):
                    values[np.flatnonzero(usable)[is_apart]] = replacements[is_apart]
        return assignment

    def _assign_alone(
        self, coordinates: np.ndarray, n_jobs: int | None, client: Any
    ) -> tuple[Assignment, np.ndarray]:
        """By their neighbours among themselves, with the log spacing of those."""
        metric = "manhattan" if self.parameters["metric"] == "manhattan" else "euclidean"
        space = make_space(as_points(coordinates), metric, np.random.default_rng(0), self.space.is_exact)
        interval = choose_interval(space.n_points, space.available, *self.interval)
        fits, _ = _fit_own(space, interval, self.space.n_points, self._angular(space), n_jobs, client)
        model, places = self, None  # Patches say nothing so far from where they were fitted.
        if isinstance(self.partition, ShapePartition):
            if not (shapes := find_shapes(space, interval.k_max, n_jobs, least_ratio=1)):
                raise InputError("the points have no shapes of their own")
            model, places = self._replace(partition=self.partition.with_shapes(shapes)), space.coordinates
        return model.assign(fits, places, space.index, n_jobs), fits.log_spacing[space.index]

    def _angular(self, space: MetricSpace) -> np.ndarray | None:
        return None if self.parameters["method"] == "paper" else space.coordinates

    def assign(
        self, fits: GrowthFits, coordinates: np.ndarray | None, index: np.ndarray, n_jobs: int | None
    ) -> Assignment:
        """Row i is point `index[i]`, or has no place if that is -1."""
        probabilities = _probabilities(self.partition, fits, coordinates, n_jobs)[index]
        dimension, density = fits.dimension[index], fits.density(self.log_radius)[index]
        probabilities[index < 0] = dimension[index < 0] = density[index < 0] = np.nan
        labels = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
        return Assignment(labels, dimension, density, probabilities)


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
    with threadpool_limits(1, "blas"), progress_bar("Neighbours", options.progress) as show:
        space = make_space(columns.take(matrix), metric, rng, options.exact or is_paper)
        if (n_clusters or 1) > space.n_points:
            raise InputError(
                f"n_clusters is {n_clusters}, but there are only {space.n_points} distinct points"
            )
        k_min = options.k_min or (_PAPER_K_MIN if is_paper else None)
        interval = choose_interval(space.n_points, space.available, k_min, options.k_max)
        if options.coordinates == "auto" and metric in _UNIT_BOUND_METRICS:
            refuse_mixed_units(matrix, columns.aside, interval.k_max / space.n_points)

        # Shapes come first, so that their working memory is free again before the fits are kept.
        shapes = None if is_paper or metric != "euclidean" else find_shapes(space, interval.k_max, n_jobs)
        angular = None if is_paper else space.coordinates
        fits, cosines = _fit_own(space, interval, space.n_points, angular, n_jobs, options.client, show)
        show(1.0, "clustering")
        growth = GrowthPartition(fits, space.coordinates, interval, n_clusters, options.method, rng)
        partition: GrowthPartition | ShapePartition = growth
        if shapes is not None and n_clusters != 1 and prefers_shapes(growth, shapes, fits, space):
            partition = ShapePartition(shapes, fits, space, n_clusters, rng)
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
        notes.append(
            f"The points have no step in dimension or density, so they are one cluster. {_BY_POSITION}"
        )
    elif not (growth.is_distinct or is_paper or names):
        notes.append(f"No step in dimension or density parts some of these clusters. {_BY_POSITION}")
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


def _fit_own(space: MetricSpace, *arguments: Any) -> tuple[GrowthFits, np.ndarray]:
    """`fit_growth` of a space's own points, with their angles averaged twice; and those averaged once.

    One point's angles are too few to tell a dimension from the next. A third round would spread a
    structure's angles to the points around it.
    """
    fits, graph = fit_growth(space.search(), *arguments)
    once = average_over(graph, fits.squared_cosine)
    fits.squared_cosine[:] = average_over(graph, once)
    return fits, once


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


def _probabilities(
    partition: GrowthPartition | ShapePartition,
    fits: GrowthFits,
    coordinates: np.ndarray | None,
    n_jobs: int | None,
) -> np.ndarray:
    """Of shape (points, clusters). NaN for a point that has no neighbour."""

    def of_block(_: None, start: int) -> np.ndarray:
        block = slice(start, start + _BLOCK)
        found = partition.posteriors(fits.take(block), None if coordinates is None else coordinates[block])
        found = np.maximum(found, 1e-30, dtype=np.float64)
        return np.where(np.isnan(fits.log_spacing[block]), np.nan, found / found.sum(axis=0)).T

    with Workers(None, n_jobs) as workers:
        return np.vstack(list(workers.map(of_block, range(0, len(fits.dimension), _BLOCK))))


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
