"""Clusters' activities in another matrix."""

from typing import Any

import numpy as np
import pandas as pd

from patternfold.core.adjustment import covariate_basis, without_covariates
from patternfold.core.chunks import dense_rows, live_lines, present_means, row_moments, sample_rows, unit_rows
from patternfold.core.errors import InputError, check_choice
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.preparation import BASES, TRANSFORMS
from patternfold.core.recognition import recognise_like
from patternfold.core.steps import (
    Steps,
    column_totals,
    divided,
    logarithms,
    on_search_scale,
    prepare,
    without_zeros,
)
from patternfold.discovery.cells.projection import project_programs
from patternfold.discovery.trends.ranks import row_ranks
from patternfold.io.row_matching import match_rows
from patternfold.results.cluster import Cluster
from patternfold.results.clusters import Clusters
from patternfold.results.profile import fit_profile
from patternfold.stats.background import row_quantiles
from patternfold.stats.covariates import read_covariates
from patternfold.stats.preservation import Preservation, preservations

# Rows from which a column's depth can be read, and enough to choose among.
_FEWEST_STEADY, _MANY_FREE = 10, 200
_TESTED_ENTRIES = 50_000_000
_FEWEST_COLS = 3  # in which rows can be said to hold together
_MOST_CELLS = 20_000  # in which that is measured


def project(
    found: Clusters,
    Y: Any,
    kind: str,
    scale: str,
    transform: str = "auto",
    adjust_for: Any = None,
    id_map: Any = None,
    absent: str | None = None,
    layer: str | None = None,
    is_tested: bool = True,
) -> pd.DataFrame:
    """`Clusters.project`, which describes the parameters."""
    check_choice("transform", transform, TRANSFORMS)
    own, other = found.matrix, as_matrix(Y, absent=absent, layer=layer)
    places, matched_on = match_rows(own, other, id_map)
    covariates = None if adjust_for is None else read_covariates(other, adjust_for)
    basis = covariates.basis if covariates else None
    is_searched = live_lines(own, axis=1)
    places[~is_searched | ~live_lines(other, axis=1)[places]] = -1
    if not (places >= 0).any():
        raise InputError("none of the rows that were searched has values in the new matrix")
    other = recognise_like(other, own.preparation, kind, scale)
    measure = _of_cells if own.preparation.kind == "cells" else _of_samples
    activity, coherences, notes, other = measure(found, other, places, transform, basis)

    frame = pd.DataFrame(activity, columns=other.col_names).rename_axis("cluster")
    matched = (
        f"{np.sum(places >= 0):,} of the {is_searched.sum():,} rows searched were matched, by {matched_on}."
    )
    frame.attrs = {
        "share_matched": [float(np.mean(places[cluster.rows] >= 0)) for cluster in found],
        "coherence": coherences[:, 1].tolist(),
        "original_coherence": coherences[:, 0].tolist(),
        "notes": [
            matched,
            *notes,
            *([f"Each row was adjusted for {covariates.words}."] if covariates else []),
        ],
        "kind": other.preparation.kind,
        "covariates": covariates and covariates.table,
    }
    if is_tested:
        hubs = [(places[each.hubs], np.sign(each.factors[each.hub_order])) for each in found]
        modules = [(rows[rows >= 0], signs[rows >= 0]) for rows, signs in hubs]
        tests = list(preservations(_sample(other, [rows for rows, _ in modules], basis), modules))
        frame.attrs |= {name: [getattr(test, name) for test in tests] for name in Preservation._fields}
    return frame


# Clusters x new columns; each cluster's coherence before and after; notes; the new values as prepared.
_Measures = tuple[np.ndarray, np.ndarray, list[str], Matrix]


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
    return activity, coherences, notes, other


def _of_samples(
    found: Clusters, other: Matrix, places: np.ndarray, transform: str, basis: np.ndarray | None
) -> _Measures:
    """Each column is set against the rows' levels in the matrix searched, not against the other columns."""
    own, searched, matched = found.matrix, found.preparation, np.flatnonzero(places >= 0)
    means, spreads = np.zeros((own.shape[0], 1)), np.ones((own.shape[0], 1))
    if searched.row_means:
        means, spreads = np.array([searched.row_means, searched.row_spreads])[:, :, None]
    steady = matched[:0] if searched.kind == "ratings" else _steady_rows(found, matched, means, spreads)
    known = own.block(steady) * spreads[steady] + means[steady]
    levels = present_means(known, axis=1)
    if found.parameters.get("standardize") and not searched.row_means:  # Format 2 kept no row's moments.
        other = prepare(
            other, Steps(transform if searched.transform == "log2" else "none", standardize=True)
        )[0]
    else:
        other = _on_own_scale(found, other, transform, places[steady], levels)
    own_offsets, offsets = _offsets(known, levels), _offsets(other.block(places[steady]), levels)

    n_live_cols = live_lines(own, axis=0).sum()
    activity, coherences = np.full((len(found), other.shape[1]), np.nan), np.empty((len(found), 2))
    for index, cluster in enumerate(found):
        is_matched = places[cluster.rows] >= 0
        rows, signs = cluster.rows[is_matched], np.sign(cluster.factors[is_matched])
        before, after = own.block(rows).astype(np.float64), other.block(places[rows]).astype(np.float64)
        after = (after - means[rows]) / spreads[rows]
        beyond = [before - own_offsets / spreads[rows], after - offsets / spreads[rows]]
        if basis is not None:
            after, beyond[1] = without_covariates(after, basis), without_covariates(beyond[1], basis)
        coherences[index] = [_coherence(values, signs) for values in beyond]
        # As in the search, a program's pattern is what its rows share beyond the column effects.
        if cluster.fitted and cluster.pattern != "trend" and len(cluster.cols) == n_live_cols:
            before, after = beyond
        if len(rows) and cluster.pattern == "trend":
            activity[index] = _mean_ranks(after, signs)
        elif len(rows):
            activity[index] = _activity(cluster, is_matched, before, after)
    note = "Nearly all rows matched are in clusters, so the samples are taken to be normalised already."
    notes = [reason.replace("search ran", "projection ran") for reason in other.preparation.reasons]
    return (
        activity,
        coherences,
        notes + [note] * (searched.kind == "bulk" and not len(steady)),
        other,
    )


def _sample(other: Matrix, members: list[np.ndarray], basis: np.ndarray | None) -> np.ndarray:
    """All the new rows, in as many columns as a test needs, less covariates and column effects."""
    cols = slice(None, None, 1 + other.shape[0] * other.shape[1] // _TESTED_ENTRIES)
    values = other.block(slice(None), cols)
    free = np.setdiff1d(np.arange(len(values)), np.concatenate([np.empty(0, int), *members]))
    if other.preparation.kind == "bulk" and len(free) >= _FEWEST_STEADY:
        rest = values[free[sample_rows((len(free), values.shape[1]))]]
        values = values - row_quantiles((rest - present_means(rest, axis=1)[:, None]).T, 0.5)
    return values if basis is None else without_covariates(values, covariate_basis(basis[cols]))


def _steady_rows(found: Clusters, matched: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The higher and quieter rows that are in no cluster, as housekeeping genes are. They show depth.

    If nearly all are in clusters, the whole matrix can still show it. A panel of a few clusters cannot.
    """
    free = np.setdiff1d(matched, np.concatenate([batch.rows for batch in found.batches]))
    if len(free) < max(_FEWEST_STEADY, len(matched) / 10):
        return matched[: len(matched) * (2 * len(matched) > live_lines(found.matrix, axis=1).sum())]
    if len(free) < _MANY_FREE:
        return free
    levels, variances = row_moments(dense_rows(found.matrix, free) * spreads[free] + means[free])
    is_high = levels >= np.median(levels)
    return free[is_high & (variances <= np.quantile(variances[is_high], 0.75))]


def _on_own_scale(
    found: Clusters, other: Matrix, transform: str, steady: np.ndarray, levels: np.ndarray
) -> Matrix:
    """The new values, after the steps that the search took. Logarithms of a known base are undone first."""
    searched, scale = found.preparation, other.preparation.scale
    if searched.pseudocount is None and searched.depth == "totals":
        return divided(other, column_totals(other) / searched.column_total) if len(steady) else other
    if searched.pseudocount is None:
        keeps_raw = transform == "auto" and (searched.scale == "linear" or found.pattern == "scale")
        return on_search_scale(other, Steps("none" if keeps_raw else transform))
    if transform == "none" or (
        transform == "auto" and scale != "linear" and (scale == "other" or (other.stored < 0).any())
    ):
        return other
    base = BASES.get(scale) if transform == "auto" else None
    other = other.with_stored(base**other.stored - 1 if base else np.maximum(other.stored, 0))
    other = other if searched.pseudocount else without_zeros(other)
    if len(steady) and searched.depth != "as given":
        part, c = Matrix(other.block(steady)), searched.pseudocount
        sizes = present_means(part.values, axis=0) / np.mean(c * (2**levels - 1) if c else 2**levels)
        sizes *= 2 ** _offsets(logarithms(divided(part, sizes), c).values, levels)
        other = divided(other, sizes)
    reason = "The new values were turned into logarithms, as those searched were."
    return logarithms(other, searched.pseudocount).replace(preparation=other.preparation.because(reason))


def _offsets(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """How far each column lies above the rows' `levels`. A hole is taken to move as its row does."""
    moves = present_means(values, axis=1) - levels
    return present_means(values - (levels + moves)[:, None], axis=0) + present_means(moves, axis=0)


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
    units = unit_rows(centred) * signs[:, None]
    return float((np.sum(units.sum(axis=0) ** 2) - np.sum(units**2)) / (len(units) * (len(units) - 1)))
