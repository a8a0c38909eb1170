"""Gene programs' activities in other cells, or in bulk samples."""

import numpy as np
from threadpoolctl import threadpool_limits

from patternfold.core.adjustment import without_covariates
from patternfold.core.chunks import present_means
from patternfold.core.clock import Deadline
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import prepare
from patternfold.core.single_cells import are_cells, cell_values, detected_values
from patternfold.discovery.cells.activity import Activities
from patternfold.discovery.cells.axes import cell_axes
from patternfold.results.clusters import Clusters


def project_programs(
    found: Clusters, other: Matrix, places: np.ndarray, transform: str, covariates: np.ndarray | None
) -> tuple[np.ndarray, Matrix, list[str]]:
    """The activities, the values that they are of, and notes. `places` has each gene's row there, or -1.

    New cells are freed of noise by their own axes and neighbours, so they may be of other types.
    """
    is_cells, notes = are_cells(other), []
    if transform == "auto":
        other, seen, _ = cell_values(other, found.matrix.source["preparation"]["cells"]["total"])
        notes.append(f"The new values are {seen}.")
    prepared = prepare(other, transform.replace("auto", "none"), standardize=found.parameters["standardize"])
    other, activity = prepared.matrix, np.full((len(found), other.shape[1]), np.nan)
    with threadpool_limits(1, "blas"):
        axes = cell_axes(detected_values(other), covariates, -1, None, Deadline(None)) if is_cells else None
        activities = Activities(axes) if axes and len(axes.genes) else None
        for index, cluster in enumerate(found):
            rows = places[cluster.rows]
            is_seen = np.isin(rows, axes.genes) if axes else rows >= 0
            if axes and activities and is_seen.any():
                levels = activities.profile(axes.genes.searchsorted(rows[is_seen])).activity
                # A gene that is never detected counts, as a zero.
                activity[index] = levels * is_seen.sum() / np.abs(cluster.factors[rows >= 0]).sum()
            elif (rows >= 0).any():
                values = other.block(rows[rows >= 0])
                values = values if covariates is None else without_covariates(values, covariates)
                activity[index] = present_means(values, axis=0) / np.abs(cluster.factors[rows >= 0]).mean()
    return activity, other, notes
