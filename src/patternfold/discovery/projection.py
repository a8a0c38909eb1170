"""Clusters' activities in another matrix."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from patternfold.core.chunks import live_lines, looks_like_ratings, present_means, sample_rows
from patternfold.core.errors import InputError, check_choice
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.preparation import TRANSFORMS
from patternfold.core.repeated_preparation import prepare_like
from patternfold.core.single_cells import holds_cells
from patternfold.discovery.cells.projection import project_programs
from patternfold.discovery.covariates import read_covariates
from patternfold.discovery.dense.values import share_floor
from patternfold.discovery.trends.ranks import row_ranks
from patternfold.io.row_matching import match_rows
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters
from patternfold.results.profile import fit_profile
from patternfold.stats.background import column_floors, measure_background, row_quantiles

_FEWEST_COLS = 3  # in which rows can be said to hold together
_MOST_CELLS = 20_000  # in which that is measured
_NO_VALUES = "none of the rows that were searched has values in the new matrix"


def project(
    found: Clusters,
    Y: Any,
    *,
    transform: str = "auto",
    adjust_for: Any = None,
    absent: str | None = None,
    layer: str | None = None,
) -> pd.DataFrame:
    """`Clusters.project`, which describes the parameters."""
    check_choice("transform", transform, TRANSFORMS)
    own, other = found.matrix, as_matrix(Y, absent=absent, layer=layer)
    places, matched_on = match_rows(own, other)
    covariates = None if adjust_for is None else read_covariates(other, adjust_for)
    basis = covariates.basis if covariates else None
    is_searched = live_lines(own, axis=1)
    places[~is_searched | ~live_lines(other, axis=1)[places]] = -1
    if not (places >= 0).any():
        raise InputError(_NO_VALUES)
    measure = _of_cells if holds_cells(own) else _of_samples
    activity, coherences, notes = measure(found, other, places, transform, basis)

    frame = pd.DataFrame(activity, columns=other.col_names).rename_axis("cluster")
    matched = (
        f"{np.sum(places >= 0):,} of the {is_searched.sum():,} rows searched were matched, by {matched_on}."
    )
    frame.attrs = {
        "share_matched": [float(np.mean(places[cluster.rows] >= 0)) for cluster in found],
        "coherence": coherences[:, 1].tolist(),
        "original_coherence": coherences[:, 0].tolist(),
        "notes": [matched, *notes, *([covariates.note] if covariates else [])],
        "adjusted_share": 0 if basis is None else basis.shape[1] / max(other.shape[1] - 1, 1),
    }
    return frame


# Clusters x new columns; each cluster's coherence before and after; notes.
_Measures = tuple[np.ndarray, np.ndarray, list[str]]


def _of_cells(
    found: Clusters, other: Matrix, places: np.ndarray, transform: str, basis: np.ndarray | None
) -> _Measures:
    activity, other, notes = project_programs(found, other, places, transform, basis)
    coherences = np.empty((len(found), 2))
    for index, cluster in enumerate(found):
        rows = cluster.rows[places[cluster.rows] >= 0]
        for side, (matrix, own) in enumerate(((found.matrix, rows), (other, places[rows]))):
            values = matrix.block(own, slice(None, None, 1 + matrix.shape[1] // _MOST_CELLS))
            coherences[index, side] = _coherence(values.astype(np.float64), np.ones(len(rows)))
    return activity, coherences, notes


def _of_samples(
    found: Clusters, other: Matrix, places: np.ndarray, transform: str, basis: np.ndarray | None
) -> _Measures:
    """Rows that the preparation leaves without values are struck from `places`."""
    own = found.matrix
    is_panel = _is_panel(found, places >= 0, live_lines(own, axis=1))
    other, notes = prepare_like(other, own, found.parameters, transform, basis, shows_depth=not is_panel)
    notes += [
        "Most rows matched are in clusters, so the samples are taken to be normalised already."
    ] * is_panel
    places[~live_lines(other, axis=1)[places]] = -1
    if not (places >= 0).any():
        raise InputError(_NO_VALUES)

    has_effects = not (is_panel or looks_like_ratings(own))
    own_effects, effects = _column_effects(own, other, places) if has_effects else (None, None)
    n_live_cols = live_lines(own, axis=0).sum()
    activity, coherences = np.full((len(found), other.shape[1]), np.nan), np.empty((len(found), 2))
    for index, cluster in enumerate(found):
        is_matched = places[cluster.rows] >= 0
        rows, signs = cluster.rows[is_matched], np.sign(cluster.factors[is_matched])
        before, after = own.block(rows).astype(np.float64), other.block(places[rows]).astype(np.float64)
        beyond = (
            (own_effects.remove(before), effects.remove(after))
            if own_effects and effects
            else (before, after)
        )
        coherences[index] = [_coherence(values, signs) for values in beyond]
        # As in the search, a program's pattern is what its rows share beyond the column effects.
        if cluster.fitted and cluster.pattern != "trend" and len(cluster.cols) == n_live_cols:
            before, after = beyond
        if len(rows) and cluster.pattern == "trend":
            activity[index] = _mean_ranks(after, signs)
        elif len(rows):
            activity[index] = _activity(cluster, is_matched, before, after)
    return activity, coherences, notes


def _is_panel(found: Clusters, is_matched: np.ndarray, is_searched: np.ndarray) -> bool:
    """A matrix that holds little but the clusters' own rows cannot tell its depth from their activity."""
    is_member = np.zeros(len(is_matched), bool)
    for batch in found.batches:
        is_member[batch.rows] = True
    return bool(is_matched.sum() < min(is_searched.sum() / 2, 2 * np.sum(is_member & is_matched)))


class _ColumnEffects(NamedTuple):
    """What all rows share in each column: a level, and a floor below which nothing is measured."""

    trend: np.ndarray
    floors: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> _ColumnEffects:
        floors, centred = column_floors(values), values - row_quantiles(values, 0.5)[:, None]
        return cls(measure_background(centred, (values == floors).sum(axis=1)).trend, floors)

    def remove(self, values: np.ndarray) -> np.ndarray:
        residuals = values - self.trend
        if len(values) and np.isfinite(self.floors).any():
            share_floor(residuals, 1, values == self.floors, self.floors - self.trend, np.zeros(len(values)))
        return residuals


def _column_effects(own: Matrix, other: Matrix, places: np.ndarray) -> tuple[_ColumnEffects, _ColumnEffects]:
    """Of either matrix, from the rows that both have, and on one scale."""
    rows = np.flatnonzero(places >= 0)
    rows = rows[sample_rows((len(rows), max(other.shape[1], own.shape[1])))]
    before, after = own.block(rows).astype(np.float64), other.block(places[rows]).astype(np.float64)
    own_effects, effects = _ColumnEffects.of(before), _ColumnEffects.of(after)
    rises = present_means(after - effects.trend, axis=1) - present_means(before - own_effects.trend, axis=1)
    return own_effects, effects._replace(trend=effects.trend + np.median(rises))


def _activity(cluster: Cluster, is_matched: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Each column's weighted regression on the factors, on the scale of the cluster's own activity.

    Another platform moves each row by its own amount. That is taken out first, so that it does not matter
    which rows a column lacks. Their common move is added back, so that a single sample has an activity too.
    """
    factors = weights = cluster.factors[is_matched]
    inside = before[:, cluster.cols]
    if cluster.pattern != "shift":
        centres = present_means(inside, axis=1)[:, None] * (cluster.pattern != "scale")
        variances = present_means((inside - centres) ** 2, axis=1)
        weights = factors / np.maximum(variances, 1e-6 * variances.max() + 1e-300)
    offsets = present_means(inside - np.outer(factors, cluster.activity[cluster.cols]), axis=1)
    moves = present_means(after, axis=1) - present_means(before, axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        sums = weights @ np.nan_to_num(after - (offsets + moves)[:, None])
        return sums / (weights * factors @ ~np.isnan(after)) + weights @ moves / (weights @ factors)


def _mean_ranks(values: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """A trend's activity, with falling rows turned."""
    return fit_profile(row_ranks(values) * signs[:, None], np.arange(values.shape[1]), ["shift"]).activity


def _coherence(values: np.ndarray, signs: np.ndarray) -> float:
    """The mean correlation of two rows, with inverted ones turned. A missing cell is at its row's mean."""
    if len(values) < 2 or values.shape[1] < _FEWEST_COLS:
        return np.nan
    centred = np.nan_to_num(values - present_means(values, axis=1)[:, None])
    units = centred * (signs / np.maximum(np.linalg.norm(centred, axis=1), 1e-300))[:, None]
    return float((np.sum(units.sum(axis=0) ** 2) - np.sum(units**2)) / (len(units) * (len(units) - 1)))
