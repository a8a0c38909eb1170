"""Gene programs' activities in other cells, or in bulk samples."""

import numpy as np

from patternfold.core.adjustment import without_covariates
from patternfold.core.blas import one_blas_thread
from patternfold.core.matrix import Matrix
from patternfold.core.single_cells import cell_logarithms, detected_values
from patternfold.core.steps import Steps, prepare, standardized
from patternfold.discovery.cells.activity import Activities
from patternfold.discovery.cells.axes import cell_axes
from patternfold.results.clusters import Clusters


def project_programs(
    found: Clusters, given: Matrix, places: np.ndarray, transform: str, covariates: np.ndarray | None
) -> tuple[np.ndarray, Matrix, list[str]]:
    """The activities, the values that they are of, and notes. `places` has each gene's row there, or -1.

    New cells are freed of noise by their own axes and neighbours, so they may be of other types.
    """
    searched, is_cells, other = found.preparation, given.preparation.kind == "cells", given
    if transform == "auto" and (is_cells or given.preparation.scale != "other"):
        other = cell_logarithms(given, searched.column_total)
    is_unrecorded = found.parameters["standardize"] and not searched.row_means  # in format 2
    other = prepare(other, Steps(transform.replace("auto", "none"), standardize=is_unrecorded))[0]
    if searched.row_means:
        moments = np.zeros((2, other.shape[0]))
        moments[:, places[places >= 0]] = np.array([searched.row_means, searched.row_spreads])[:, places >= 0]
        other = standardized(other, moments[0], moments[1] ** 2)
    activity = np.full((len(found), other.shape[1]), np.nan)
    with one_blas_thread():
        axes = cell_axes(detected_values(other), covariates) if is_cells else None
        activities = Activities(axes) if axes and len(axes.genes) else None
        for index, cluster in enumerate(found):
            rows = places[cluster.rows]
            is_seen = np.isin(rows, axes.genes) if axes else rows >= 0
            if axes and activities and is_seen.any():
                levels = activities.profile(axes.genes.searchsorted(rows[is_seen])).activity
                # A gene that is never detected counts, as a zero.
                activity[index] = levels * is_seen.sum() / np.abs(cluster.factors[rows >= 0]).sum()
            elif (rows >= 0).any():
                values = np.where(
                    np.isnan(given.block(rows[rows >= 0])), np.nan, other.block(rows[rows >= 0])
                )
                values = values if covariates is None else without_covariates(values, covariates)
                with np.errstate(invalid="ignore"):  # A column may have none of the genes.
                    activity[index] = np.nansum(values, axis=0) / (
                        np.abs(cluster.factors[rows >= 0]) @ ~np.isnan(values)
                    )
    return activity, other, other.preparation.reasons
