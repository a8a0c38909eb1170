"""A fitted clustering, which assigns its own points and new ones."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.core.workers import Workers
from patternfold.dimension.columns import (
    CoordinateColumns,
)
from patternfold.dimension.growth import FitInterval, GrowthFits, average_over, choose_interval, fit_growth
from patternfold.dimension.neighbours.choice import make_space
from patternfold.dimension.neighbours.space import MetricSpace, as_points
from patternfold.dimension.partition import GrowthPartition
from patternfold.dimension.shape import find_shapes
from patternfold.dimension.strata import ShapePartition

# A new point is judged by the other new points if they are this much nearer. Chance seldom makes them so.
_LOG_NEARER = np.log(1.5)
_BLOCK = 10_000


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
            with suppress(InputError):  # They make no cloud by themselves, so the fitted points must serve.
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
        fits, _ = fit_own(space, interval, self.space.n_points, self._angular(space), n_jobs, client)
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


def fit_own(space: MetricSpace, *arguments: Any) -> tuple[GrowthFits, np.ndarray]:
    """`fit_growth` of a space's own points, with their angles averaged twice; and those averaged once.

    One point's angles are too few to tell a dimension from the next. A third round would spread a
    structure's angles to the points around it.
    """
    fits, graph = fit_growth(space.search(), *arguments)
    once = average_over(graph, fits.squared_cosine)
    fits.squared_cosine[:] = average_over(graph, once)
    return fits, once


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
