"""Small results of every kind, for the tests of plots and reports."""

from functools import cache

import numpy as np

import patternfold as pf
from patternfold.results.batch import Batch
from patternfold.results.profile import fit_profile

AWKWARD = ["<script>", "</script>", "$x_1$", '"><img src=x onerror=alert(1)>', "_a&amp;b", r"$\bad{$"]


def clusters_of(matrix, members, pattern="shift", **others):
    """A result with just these (rows, cols), whatever the values there."""
    parameters = {"method": "discover", "pattern": pattern, "delta": 1.0}
    return pf.Clusters(matrix, [Batch.from_members(members)], parameters, **others)


@cache
def awkward():
    """Three clusters. Cluster 1 has the awkward names as its rows, and all share them as columns."""
    values = np.random.default_rng(0).normal(size=(40, 9))
    rows = [*AWKWARD, "=1+1", *(f"g{i}" for i in range(7, 40))]
    matrix = pf.Matrix(
        values,
        rows,
        [*AWKWARD, "c6", "c7", "c8"],
        row_annotations={"symbol": [f"SYM{i}" for i in range(40)]},
        col_annotations={"<b>kind</b>": [*AWKWARD[:3]] * 3},
        source={"name": "/home/someone/<i>genes.tsv"},
    )
    members = [(range(6, 15), range(7)), (range(6), range(6)), (range(10, 40), [0, 1, 2, 8])]
    sets = {"cluster": [2], "set": ["<u>set</u>"], "description": ["ribosome"], "overlap": [20]}
    sets |= {"set_size": [22], "fold": [1.2], "p_adjusted": [1e-5]}
    stats = {"p_value": np.array([1e-20, 3e-7, 2e-100]), "score": np.array([3.0, 2.0, 1.0])}
    return clusters_of(matrix, members, stats=stats, notes=AWKWARD, annotations={"gene_sets": sets})


@cache
def comparison():
    return pf.compare({"<b>one": awkward(), "=two": awkward(), "three": awkward()[:1]})


@cache
def river():
    return pf.dimension_clusters(pf.datasets.make_point_cloud("river")[0], n_jobs=1)


@cache
def blocks():
    return pf.low_rank_submatrices(pf.datasets.make_low_rank((120, 100), (50, 45))[0], n_jobs=1)


@cache
def ratings():
    """A sparse table with a taste group, and that group as a result."""
    matrix, truth = pf.datasets.make_ratings((300, 200), 6000, 1, random_state=0)
    return clusters_of(matrix, truth)


@cache
def neighbours():
    return pf.similar(awkward().matrix, "<script>", n=4, n_jobs=1)


@cache
def recommendations():
    matrix = ratings().matrix
    return pf.recommend(matrix, matrix.row_names[0], n=3, n_jobs=1)


@cache
def wide():
    """A fitted cluster of 300 genes on 500 times, high at t137 and low at t363, whose last 30 are inverted.

    Probe 5124 is ATG19 and in it; probe 5399 is ATG1 and is not.
    """
    rng = np.random.default_rng(0)
    levels = np.sin(np.arange(500) / 30)
    levels[[137, 363]] = 6, -5
    values = rng.normal(0, 0.3, (400, 500))
    values[:300] += np.outer(np.r_[rng.uniform(0.5, 2, 270), -np.ones(30)], levels) + rng.normal(
        size=(300, 1)
    )
    values[5, 40:60] = np.nan
    symbols = [{124: "ATG19", 399: "ATG1", 7: "HSP1 /// HSP2"}.get(i, f"GEN{i}") for i in range(400)]
    matrix = pf.Matrix(
        values,
        range(5000, 5400),
        (f"t{j}" for j in range(500)),
        row_annotations={"IDENTIFIER": symbols},
        col_annotations={"dish": [f"d{j // 50}" for j in range(500)], "age": np.arange(500) / 4},
    )
    rows, cols = np.arange(300), np.arange(500)
    sets = {"cluster": [0] * 12, "set": [f"GO:{i}" for i in range(12)], "p_adjusted": [1e-4] * 12}
    sets |= {"description": [f"process number {i}" for i in range(12)]}
    sets |= {name: [9] * 12 for name in ("overlap", "set_size", "fold")}
    return pf.Clusters(
        matrix,
        [Batch.from_members([(rows, cols)])],
        {"method": "discover", "pattern": "auto", "delta": None, "units": "log2 units"},
        stats={"delta": np.array([9.0]), "p_value": np.array([1e-9]), "score": np.array([1.0])},
        profiles=[fit_profile(values[rows], cols, ["shift-scale"])],
        annotations={"gene_sets": sets},
    )


EVERY_KIND = [comparison, awkward, wide, river, blocks, ratings, neighbours, recommendations]


def tied_matrix(rng, shape, pattern="shift"):
    """Few distinct values, so that clusters abound; some cells may be missing."""
    if pattern == "shift":
        X = rng.integers(0, rng.integers(2, 9), shape) / 10
    else:
        X = rng.choice([1, 2, 4, 3, 6, -1, -2, -4, 0][: rng.integers(3, 10)], shape) / 10
    X[rng.random(shape) < rng.choice([0, 0.1, 0.3])] = np.nan
    return X
