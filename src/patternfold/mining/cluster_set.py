"""Exact membership in a set of clusters, a batch at a time."""

import numpy as np

from patternfold.results.batch import Batch

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class ClusterSet:
    def __init__(self, clusters: Batch) -> None:
        self._clusters, keys = clusters, _keys(clusters)
        self._order = np.argsort(keys)
        self._keys = keys[self._order]

    def removed_from(self, batch: Batch) -> Batch:
        """The batch's other clusters; the batch itself if that is all of them."""
        if not self._clusters.size or not batch.size:
            return batch
        keys = _keys(batch)
        first, stop = (np.searchsorted(self._keys, keys, side) for side in ("left", "right"))
        is_new = np.ones(batch.size, bool)
        # Equal keys only suggest equal clusters, so each one with the same key is compared in full.
        for offset in range((stop - first).max()):
            suspects = np.flatnonzero(first + offset < stop)
            held = self._clusters.take(self._order[first[suspects] + offset])
            is_new[suspects] &= ~_are_equal(batch.take(suspects), held)
        return batch if is_new.all() else batch.take(np.flatnonzero(is_new))


def _keys(batch: Batch) -> np.ndarray:
    """A hash of each cluster."""
    mixed = batch.rows.astype(np.uint64) * _ODD_MULTIPLIER
    mixed ^= mixed >> np.uint64(29)
    return np.add.reduceat(mixed, batch.row_starts[:-1]) + np.add.reduceat(
        batch.cols.astype(np.uint64) ** 3, batch.col_starts[:-1]
    )


def _are_equal(first: Batch, second: Batch) -> np.ndarray:
    """Cluster by cluster."""
    are_equal = (first.n_rows == second.n_rows) & (first.n_cols == second.n_cols)
    alike = np.flatnonzero(are_equal)
    first, second = first.take(alike), second.take(alike)
    are_equal[alike] = np.logical_and.reduceat(first.rows == second.rows, first.row_starts[:-1])
    are_equal[alike] &= np.logical_and.reduceat(first.cols == second.cols, first.col_starts[:-1])
    return are_equal
