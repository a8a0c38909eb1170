"""Warm-up calls: each feature on a little generated data, which compiles its kernels for real data's types.

To cover a new kernel, call its feature in one of these functions, or add a function to FEATURES.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import patternfold as pf


def _describe(result: Any) -> None:
    with TemporaryDirectory() as folder:
        result.write_table(folder)
        pf.write_report(result, Path(folder, "report.html"))


def _blocks(shape: tuple[int, int] = (200, 20)) -> np.ndarray:
    return pf.datasets.make_hidden_blocks(shape, 2, cluster_shape=(25, 8), random_state=0)[0]


def _ratings() -> Any:
    return pf.datasets.make_ratings((200, 100), 3000, 2, group_shape=(15, 6), random_state=0)[0]


def _discover() -> None:
    found = pf.discover(_blocks(), 2, n_jobs=1)
    pf.enrich(found, {"set": found[0].row_names})
    _describe(found)
    pf.discover(_blocks(), 2, delta=0.5, n_jobs=1)


def _discover_trends() -> None:
    values = pf.datasets.make_trends((200, 20), 1, cluster_shape=(25, 8), random_state=0)[0]
    _describe(pf.discover(values, 2, pattern="trend", n_jobs=1))


def _discover_in_ratings() -> None:
    _describe(pf.discover(_ratings(), 2, n_jobs=1))


def _discover_in_cells() -> None:
    _describe(pf.discover(pf.datasets.make_cells((500, 300), depth=300)[0], 2, absent="zero", n_jobs=1))


def _mine() -> None:
    from scipy.sparse import diags_array

    found = pf.mine(_blocks().round(1), 0.5, 10, 4, algorithm="columns", n_jobs=1)
    _describe(found)
    found.top(2)
    band = diags_array([1.0] * 4, offsets=range(4), shape=(2000, 2000))  # too empty to be made dense
    pf.mine(band.tocsr(), 0, 2, 2, absent="missing", max_clusters=10**6, n_jobs=1)


def _mine_pairs() -> None:
    for n_cols in (20, 70):  # Up to 64 columns have a kernel of their own.
        pf.mine(_blocks((100, n_cols)), 0.1, 4, 4, pruning="symmetric", n_jobs=1)
    pf.mine(_blocks((100, 8)), 0.1, largest=1, n_jobs=1)


def _similar() -> None:
    for values in (_blocks(), _ratings()):
        for delta in (None, 0.5):
            pf.similar(values, 0, delta=delta, n_jobs=1)


def _recommend() -> None:
    for rank_by in ("relevance", "prediction"):
        _describe(pf.recommend_all(_ratings(), 2, rank_by=rank_by, n_jobs=1))
        pf.recommend(_ratings(), 0, rank_by=rank_by, n_jobs=1)


def _dimension() -> None:
    from scipy.sparse import random_array

    from patternfold.dimension.neighbours.inverted import InvertedFile

    for n_features in (3, 40):
        points = pf.datasets.make_flats(n_features, sizes=2000)[0]
        _describe(pf.dimension_clusters(points, 2, n_jobs=1))
    InvertedFile(points, np.random.default_rng(0)).nearest(points[:10], 5)  # as for very many points
    pf.correlation_dimension(points[:500], n_jobs=1)
    documents = random_array((300, 2000), density=0.02, format="csr", random_state=0)
    pf.dimension_clusters(documents, 2, metric="cosine", n_jobs=1)


def _submatrix() -> None:
    _describe(pf.low_rank_submatrices(pf.datasets.make_low_rank((200, 200), (60, 60))[0], 1, n_jobs=1))


FEATURES: dict[str, Callable[[], None]] = {
    "discover": _discover,
    "discover, for trends": _discover_trends,
    "discover, for ratings": _discover_in_ratings,
    "discover, for single cells": _discover_in_cells,
    "mine": _mine,
    "mine, by row pairs": _mine_pairs,
    "similar": _similar,
    "recommend": _recommend,
    "dimension": _dimension,
    "submatrix": _submatrix,
}
