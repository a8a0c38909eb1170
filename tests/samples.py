"""Small results of every kind, for the tests of plots and reports."""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

import patternfold as pf
from patternfold.core.preparation import Preparation
from patternfold.results.batch import Batch
from patternfold.results.profile import Profile, fit_profile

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
    sets |= {"cluster_size": [30], "set_size": [22], "fold": [1.2], "p_adjusted": [1e-5]}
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
    title = {matrix.col_names[truth[0][1][0]]: "Sixth Sense, The (1999)"}
    return clusters_of(pf.with_titles(matrix, title), truth)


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
        row_annotations={"IDENTIFIER": symbols, "gc": np.linspace(1 / 3, 2 / 3, 400)},
        col_annotations={"dish": [f"d{j // 50}" for j in range(500)], "age": np.arange(500) / 4},
    )
    rows, cols = np.arange(300), np.arange(500)
    sets = {"cluster": [0] * 12, "set": [f"GO:{i}" for i in range(12)], "p_adjusted": [1e-4] * 12}
    sets |= {"description": [f"process number {i}" for i in range(12)]}
    sets |= {name: [9] * 12 for name in ("overlap", "cluster_size", "set_size", "fold")}
    return pf.Clusters(
        matrix,
        [Batch.from_members([(rows, cols)])],
        {"method": "discover", "pattern": "auto", "delta": None, "units": "log2 units"},
        stats={"delta": np.array([9.0]), "p_value": np.array([1e-9]), "score": np.array([1.0])},
        profiles=[fit_profile(values[rows], cols, ["shift-scale"])],
        annotations={"gene_sets": sets},
    )


LONG_SET = "REACTOME_RESPONSE_OF_EIF2AK4_GCN2_TO_AMINO_ACID_DEFICIENCY"


@cache
def cells():
    """Four programs in 1,000 cells. Two are on in the same 300 B cells, and the third in the T cells.

    The last is faint and on in 10 fibroblasts, of which only 4 have any of its genes.
    """
    rng = np.random.default_rng(0)
    types = np.repeat(["B", "T", "fibroblast"], [300, 690, 10])
    genes = np.split(np.arange(1100), [900, 1000, 1096])
    members = [
        (rows, np.flatnonzero(types == name))
        for rows, name in zip(genes, ["B", "B", "T", "fibroblast"], strict=True)
    ]
    values, profiles = np.zeros((1200, 1000)), []
    for (rows, cols), level in zip(members, [2, 3, 2.5, 0.05], strict=True):
        values[np.ix_(rows, cols)] = rng.poisson(0.2, (len(rows), len(cols)))
        activity = level * (np.isin(np.arange(1000), cols) + rng.normal(0, 0.02, 1000))
        profiles.append(Profile("shift", np.ones(len(rows)), rng.uniform(0.2, 0.6, len(rows)), activity))
    values[1096:1100, 990:] = np.eye(4, 10)
    matrix = pf.Matrix(
        csr_array(values),
        (f"MT-ND{i}" if i in genes[3] else f"G{i}" for i in range(1200)),
        (f"AAAC{j}-1" for j in range(1000)),
        absent="zero",
        col_annotations={"cell_type": types},
        embedding=("umap", rng.normal(size=(1000, 2))),
        preparation=Preparation("cells", "linear", "totals", 1500.0, 1.0, units="log2 units"),
    )
    stats = {"delta": np.ones(4), "score": np.ones(4), "explained": np.array([0.02, 0.05, 0.03, 0.001])}
    stats["scope"] = np.array(["broad", "broad", "broad", "specific"])
    found = pf.Clusters(
        matrix,
        [Batch.from_members(members)],
        {
            "method": "discover",
            "pattern": "auto",
            "min_rows": 4,
            "min_cols": 4,
            "alpha": 0.01,
            "random_state": 7,
        },
        stats=stats,
        profiles=profiles,
        notes=["Standing apart from all other samples, and so making no program: AAAC7-1."],
    )
    sets = pf.enrich(found, {LONG_SET: matrix.row_names[genes[1]]})
    found.annotations = {
        "gene_sets": sets.to_dict("list"),
        "samples": pf.enrich_samples(found).to_dict("list"),
    }
    return found


EVERY_KIND = [comparison, awkward, wide, cells, river, blocks, ratings, neighbours, recommendations]


def tied_matrix(rng, shape, pattern="shift"):
    """Few distinct values, so that clusters abound; some cells may be missing."""
    if pattern == "shift":
        X = rng.integers(0, rng.integers(2, 9), shape) / 10
    else:
        X = rng.choice([1, 2, 4, 3, 6, -1, -2, -4, 0][: rng.integers(3, 10)], shape) / 10
    X[rng.random(shape) < rng.choice([0, 0.1, 0.3])] = np.nan
    return X
