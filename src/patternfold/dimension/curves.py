"""Whole growth curves, for looking at."""

from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.dimension.columns import take_coordinates
from patternfold.dimension.growth import choose_interval
from patternfold.dimension.neighbours.choice import make_space
from patternfold.dimension.neighbours.space import Metric, MetricSpace
from patternfold.dimension.result import GrowthCurves


def growth_curves(
    points: Any,
    rows: Any = None,
    *,
    k_max: int | None = None,
    metric: Metric = "euclidean",
    coordinates: str = "auto",
) -> GrowthCurves:
    """The distances from some points to their nearest neighbours.

    Parameters
    ----------
    points : array-like, DataFrame, sparse array or Matrix of shape (n_points, n_features)
    rows : array-like of int or bool, optional
        The positions of the points whose curves are wanted. By default, all.
    k_max, metric, coordinates
        As for `DIC`.
    """
    space = make_space(*take_coordinates(points, metric, coordinates), np.random.default_rng(0))
    try:
        chosen = np.arange(len(space.index))[slice(None) if rows is None else rows].reshape(-1)
    except IndexError as error:
        raise InputError(f"rows must be positions of points: {error}") from None
    return trace_curves(space, chosen, choose_interval(space.n_points, space.available, None, k_max).k_max)


def trace_curves(space: MetricSpace, rows: np.ndarray, k_max: int) -> GrowthCurves:
    radii = np.full((len(rows), k_max), np.nan)
    usable = np.flatnonzero(space.index[rows] >= 0)
    if len(usable):
        search = space.search(space.index[rows[usable]])
        for block in search.blocks(k_max):
            radii[usable[block]] = search.neighbours(block, k_max)[0]
    return GrowthCurves(rows, radii, np.arange(1, k_max + 1) / space.n_points)
