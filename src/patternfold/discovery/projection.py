"""Clusters' activities in another matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from patternfold.core.chunks import is_mostly_missing, live_lines, present_means, sample_rows
from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.preparation import adjusted_share, prepare_like
from patternfold.discovery.covariates import read_covariates
from patternfold.io.row_matching import match_rows
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters
from patternfold.stats.background import column_floors, measure_background

_FEWEST_COLS = 3  # in which rows can be said to hold together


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
    own, other = found.matrix, as_matrix(Y, absent=absent, layer=layer)
    places, matched_on = match_rows(own, other)
    covariates = None if adjust_for is None else read_covariates(other, adjust_for)
    basis = covariates.basis if covariates else None
    is_searched = live_lines(own, axis=1)
    is_panel = _is_panel(found, is_searched & (places >= 0), is_searched)
    other, notes = prepare_like(other, own, found.parameters, transform, basis, shows_depth=not is_panel)
    notes += [
        "Most rows matched are in clusters, so the samples are taken to be normalised already."
    ] * is_panel
    places[~is_searched | ~live_lines(other, axis=1)[places]] = -1
    if not (places >= 0).any():
        raise InputError("none of the rows that were searched has values in the new matrix")

    own_effects, effects = (
        (0, 0) if is_panel or is_mostly_missing(own) else _column_effects(own, other, places)
    )
    n_live_cols = live_lines(own, axis=0).sum()
    activity, figures = np.full((len(found), other.shape[1]), np.nan), np.full((3, len(found)), np.nan)
    for index, cluster in enumerate(found):
        is_matched = places[cluster.rows] >= 0
        rows, signs = cluster.rows[is_matched], np.sign(cluster.factors[is_matched])
        before, after = own.block(rows).astype(np.float64), other.block(places[rows]).astype(np.float64)
        figures[:, index] = (
            is_matched.mean(),
            _coherence(after - effects, signs),
            _coherence(before - own_effects, signs),
        )
        # As in the search, a program's pattern is what its rows share beyond the column effects.
        if cluster.fitted and len(cluster.cols) == n_live_cols:
            before, after = before - own_effects, after - effects
        if len(rows):
            activity[index] = _activity(cluster, is_matched, before, after)

    frame = pd.DataFrame(activity, columns=other.col_names).rename_axis("cluster")
    frame.attrs = dict(
        zip(("share_matched", "coherence", "original_coherence"), figures.tolist(), strict=True)
    )
    matched = (
        f"{np.sum(places >= 0):,} of the {is_searched.sum():,} rows searched were matched, by {matched_on}."
    )
    frame.attrs["notes"] = [matched, *notes, *([covariates.note] if covariates else [])]
    frame.attrs["adjusted_share"] = adjusted_share(other)
    return frame


def _is_panel(found: Clusters, is_matched: np.ndarray, is_searched: np.ndarray) -> bool:
    """A matrix that holds little but the clusters' own rows cannot tell its depth from their activity."""
    is_member = np.zeros(len(is_matched), bool)
    for batch in found.batches:
        is_member[batch.rows] = True
    return bool(is_matched.sum() < min(is_searched.sum() / 2, 2 * np.sum(is_member & is_matched)))


def _column_effects(own: Matrix, other: Matrix, places: np.ndarray) -> tuple[Any, Any]:
    """What all rows share in each column of either matrix, on one scale."""
    rows = np.flatnonzero(places >= 0)
    rows = rows[sample_rows((len(rows), max(other.shape[1], own.shape[1])))]
    before, after = own.block(rows).astype(np.float64), other.block(places[rows]).astype(np.float64)
    own_trend, trend = _trend(before), _trend(after)
    rise = np.median(present_means(after - trend, axis=1) - present_means(before - own_trend, axis=1))
    return own_trend, trend + rise


def _trend(values: np.ndarray) -> np.ndarray:
    centred = values - np.nanmedian(values, axis=1, keepdims=True)
    return measure_background(centred, (values == column_floors(values)).sum(axis=1)).trend


def _activity(cluster: Cluster, is_matched: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Each column's weighted regression on the factors, on the scale of the cluster's own activity.

    Rows are centred on their new means, which another platform may have moved, so that it does not matter
    which of them a column lacks. The move itself is added back, so that a single sample has an activity too.
    """
    factors = weights = cluster.factors[is_matched]
    if cluster.pattern != "shift":
        inside = before[:, cluster.cols]
        inside = inside - present_means(inside, axis=1)[:, None] * (cluster.pattern != "scale")
        variances = present_means(inside**2, axis=1)
        weights = factors / np.maximum(variances, 1e-6 * variances.max() + 1e-300)
    means = present_means(after, axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        swings = weights @ np.nan_to_num(after - means[:, None]) / (weights * factors @ ~np.isnan(after))
        move = weights @ (means - present_means(before, axis=1)) / (weights @ factors)
    return np.nanmean(cluster.activity) + move + swings


def _coherence(values: np.ndarray, signs: np.ndarray) -> float:
    """The mean correlation of two rows, with inverted ones turned. A missing cell is at its row's mean."""
    if len(values) < 2 or values.shape[1] < _FEWEST_COLS:
        return np.nan
    centred = np.nan_to_num(values - present_means(values, axis=1)[:, None])
    units = centred * (signs / np.maximum(np.linalg.norm(centred, axis=1), 1e-300))[:, None]
    return float((np.sum(units.sum(axis=0) ** 2) - np.sum(units**2)) / (len(units) * (len(units) - 1)))
