"""Dimension Induced Clustering from start to finish."""

from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.matrix import Matrix
from patternfold.core.progress import progress_bar
from patternfold.core.randomness import RandomState, as_generator
from patternfold.core.workers import thread_count
from patternfold.dimension.correlation import measure_integral
from patternfold.dimension.curves import trace_curves
from patternfold.dimension.growth import Lines, Window, choose_window, fit_lines
from patternfold.dimension.neighbours.choice import make_space
from patternfold.dimension.neighbours.space import Metric, Space, as_points, check_metric
from patternfold.dimension.partition import Partition
from patternfold.dimension.result import DimensionClusters

# Each method's metric and k_min. The paper names neither; these bring it to its published error.
_DEFAULTS = {"refined": ("euclidean", None), "paper": ("manhattan", 2)}
_MOST_CLUSTERS = 100
_CURVES_PER_CLUSTER = 30


class Placed(NamedTuple):
    """Rows' places in the plane and among the clusters."""

    labels: np.ndarray
    dimension: np.ndarray
    density: np.ndarray
    probabilities: np.ndarray


class Model(NamedTuple):
    """What it takes to place new rows."""

    space: Space
    window: Window
    partition: Partition

    def place_new(self, matrix: Matrix, n_jobs: int | None, client: Any) -> Placed:
        usable, search, coordinates = self.space.query(matrix)
        lines = fit_lines(search, self.window, self.space.n_points, n_jobs, client)
        return self.place(
            lines, coordinates if usable.any() else None, np.where(usable, usable.cumsum() - 1, -1)
        )

    def place(self, lines: Lines, coordinates: np.ndarray | None, index: np.ndarray) -> Placed:
        """Row i is point `index[i]`, or has no place if that is -1."""
        shares = self.partition.shares(lines, coordinates)[index]
        dimension, density = lines.dimension[index], lines.density(self.partition.log_radius)[index]
        shares[index < 0] = dimension[index < 0] = density[index < 0] = np.nan
        return Placed(np.where(np.isnan(shares[:, 0]), -1, shares.argmax(axis=1)), dimension, density, shares)


def dimension_clusters(points: Any, n_clusters: int | None = None, **options: Any) -> DimensionClusters:
    """Group points by the dimension and density of their surroundings.

    This is `DIC(n_clusters, **options).fit(points).result_` without the second that scikit-learn takes to
    import. `DIC` describes the options.

    Examples
    --------
    >>> import patternfold as pf
    >>> points, _ = pf.datasets.make_point_cloud("circle")
    >>> pf.dimension_clusters(points).n_clusters
    2
    """
    return fit_model(as_points(points), n_clusters, **options)[1]


def fit_model(
    matrix: Matrix,
    n_clusters: int | None,
    *,
    method: str = "refined",
    metric: Metric | None = None,
    k_min: int | None = None,
    k_max: int | None = None,
    n_jobs: int | None = -1,
    client: Any = None,
    progress: bool = False,
    random_state: RandomState = 0,
) -> tuple[Model, DimensionClusters]:
    check_choice("method", method, _DEFAULTS)
    usual_metric, usual_k_min = _DEFAULTS[method]
    k_min = usual_k_min if k_min is None else k_min
    metric = check_metric(usual_metric if metric is None else metric)
    thread_count(n_jobs)
    if n_clusters is not None and check_integer("n_clusters", n_clusters, 1) > _MOST_CLUSTERS:
        raise InputError(f"n_clusters must be at most {_MOST_CLUSTERS}; got {n_clusters:,}")
    rng = as_generator(random_state)

    # The matrices here are small: more BLAS threads only spin, and could change the rounding.
    with threadpool_limits(1, "blas"), progress_bar("Neighbours", progress) as show:
        space = make_space(matrix, metric, rng)
        if (n_clusters or 1) > space.n_points:
            raise InputError(
                f"n_clusters is {n_clusters}, but there are only {space.n_points} distinct points"
            )
        window = choose_window(space.n_points, space.available, k_min, k_max)
        lines = fit_lines(space.search(), window, space.n_points, n_jobs, client, show)
        show(1.0, "clustering")
        model = Model(space, window, Partition(lines, space.coordinates, window, n_clusters, method, rng))
        placed = model.place(lines, space.coordinates, space.index)
        curves = trace_curves(space, _examples(placed, rng), window.k_max)
        integral = None
        if space.has_all_distances:
            integral = measure_integral(space, 100 * min(max(space.n_points, 2000), 30_000), n_jobs, rng)

    parameters = {
        "method": method,
        "metric": metric if isinstance(metric, str) else getattr(metric, "__name__", "callable"),
        "n_clusters": n_clusters,
        **window._asdict(),
    }
    radius = float(np.exp(np.clip(model.partition.log_radius, -700, 700)))
    notes = [*space.notes, *_notes(placed, n_clusters)]
    return model, DimensionClusters(matrix, parameters, *placed, radius, curves, integral, notes)


def _examples(placed: Placed, rng: np.random.Generator) -> np.ndarray:
    clusters = range(placed.probabilities.shape[1])
    return np.concatenate(
        [rng.permutation(np.flatnonzero(placed.labels == c))[:_CURVES_PER_CLUSTER] for c in clusters]
    )


def _notes(placed: Placed, asked: int | None) -> list[str]:
    notes = []
    if unplaced := int((placed.labels < 0).sum()):
        notes.append(f"{unplaced:,} rows have no distance to the others, and are labelled -1.")
    if tied := int(np.isnan(placed.dimension).sum()) - unplaced:
        notes.append(f"{tied:,} rows have a label but no dimension: their neighbours are all equally far.")
    if (found := placed.probabilities.shape[1]) < (asked or 0):
        notes.append(f"Only {found} of the {asked} clusters have points.")
    return notes
