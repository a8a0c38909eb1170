"""The figures and counts of Wang and Pei's paper, and counts on public data that other miners confirm."""

import re
from math import comb

import numpy as np
import pandas as pd
import pytest
from naive import members

import patternfold as pf
from patternfold.mining.dimension_sets import RowPairs, find_edges
from patternfold.mining.pairs import unpack_columns
from patternfold.mining.symmetric import _prune_all, prune_symmetrically
from patternfold.mining.tree import Subproblem

FIGURE_8 = np.array([[1, 4, 2], [2, 5, 5], [3, 6, 5], [4, 200, 7], [300, 7, 6]])


def test_figure_6():
    genes = {
        "CTFC3": [4392, 284, 4108, 280, 228],
        "VPS8": [401, 281, 120, 275, 298],
        "EFB1": [318, 280, 37, 277, 215],
        "SSA1": [401, 292, 109, 580, 238],
        "FUN14": [2857, 285, 2576, 271, 226],
        "SP07": [228, 290, 48, 285, 224],
        "MDM10": [538, 272, 266, 277, 236],
        "CYS3": [322, 288, 41, 278, 219],
        "DEP1": [312, 272, 40, 273, 232],
        "NTG1": [329, 296, 33, 274, 228],
    }
    frame = pd.DataFrame(genes, index=["CH1I", "CH1B", "CH1D", "CH2I", "CH2B"]).T
    (cluster,) = pf.mine(frame, 0, 3, 3)
    assert (cluster.row_names, cluster.col_names) == (["VPS8", "EFB1", "CYS3"], ["CH1I", "CH1D", "CH2B"])
    assert cluster.p_score == cluster.residue == 0


def test_figure_7():
    differences = {"e": -3, "g": -2, "c": -1, "a": 6, "d": 6, "b": 7, "h": 8, "f": 10}
    y = np.arange(8) ** 2
    sets = pf.pair_cluster(y + [differences[name] for name in "abcdefgh"], y, delta=2)
    assert ["".join("abcdefgh"[col] for col in cols) for cols in sets] == ["abdh", "ceg", "fh"]


def edges_of(X):
    return find_edges(RowPairs.of(Subproblem(np.ascontiguousarray(X.T), 1, 3, 3)), range(len(X)))[0]


def listed(edges, length):
    masks = unpack_columns(edges, length)
    return {
        (*divmod(int(e[0]), 2**32), *np.flatnonzero(m).tolist()) for e, m in zip(edges, masks, strict=True)
    }


def test_figure_8():
    assert listed(edges_of(FIGURE_8), 3) == {(0, 2, 0, 1, 2), (1, 2, 0, 1, 2)}
    assert listed(edges_of(FIGURE_8.T), 5) == {
        (0, 1, 0, 1, 2),
        (0, 2, 1, 2, 3),
        (1, 2, 1, 2, 4),
        (1, 2, 0, 2, 4),
    }


def test_figure_9():
    row_edges, _ = _prune_all(edges_of(FIGURE_8), edges_of(FIGURE_8.T), 3, lambda: None)
    assert listed(row_edges, 3) == {(1, 2, 0, 1, 2)}
    assert len(_prune_all(edges_of(FIGURE_8.T), row_edges, 3, lambda: None)[0]) == 0
    assert len(prune_symmetrically(edges_of(FIGURE_8), edges_of(FIGURE_8.T), 3, 3, lambda: None)) == 0
    assert len(pf.mine(FIGURE_8, 1, 3, 3, pruning="symmetric")) == 0


@pytest.fixture(scope="module")
def yeast(data):
    return np.loadtxt(data / "yeast/yeast.matrix")


def test_table_2(yeast):
    assert [len(pf.mine(yeast, 0, *sizes)) for sizes in [(30, 9), (50, 7), (30, 5)]] == [5, 11, 9370]
    assert sum(comb(c.shape[0], 30) * comb(c.shape[1], 9) for c in pf.mine(yeast, 0, 30, 9)) == 5520


@pytest.mark.parametrize(
    ("name", "missing", "thresholds", "expected"),
    [
        ("yeast/yeast.matrix", -1, (0, 30, 5), 8182),
        ("yeast/yeast.matrix", "none", (0, 2, 3), 958646),
        ("yeast/yeast.matrix", "none", (1, 30, 5), 9990),
        ("yeast/yeast.matrix", "none", (5, 30, 5), 10481),
        ("yeast/yeast.matrix", "none", (10, 144, 4), 2366),
        ("yeast/yeast.matrix", "none", (10, 30, 5), 31857),
        ("yeast/yeast.matrix", "none", (20, 30, 9), 44),
        ("yeast/yeast.matrix", "none", (40, 10, 15), 464),
        ("expression/01_alpha_factor.csv", None, (0.3, 10, 8), 302),
        ("expression/01_alpha_factor.csv", None, (0.2, 30, 4), 8262),
        ("movielens/ratings.csv", None, (0, 10, 5), 159),
        ("movielens/ratings.csv", None, (0.5, 30, 4), 165),
    ],
)
def test_known_counts(data, name, missing, thresholds, expected):
    assert pf.count(pf.read(data / name, missing=missing), *thresholds) == expected


def test_yeast_in_other_units(yeast):
    expected = set(members(pf.mine(yeast, 0, 30, 5)))
    for X in (yeast / 100, np.float32(yeast / 100), yeast * np.pi, np.float32(yeast * np.pi), yeast + 1e9):
        assert set(members(pf.mine(X, 0, 30, 5))) == expected
    assert set(members(pf.mine(2 ** (yeast / 100), 0, 30, 5, pattern="scale"))) == expected
    assert {(rows, cols) for cols, rows in members(pf.mine(yeast.T, 0, 5, 30))} == expected


@pytest.mark.parametrize(("kind", "pattern"), [("V", "shift"), ("VI", "scale")])
@pytest.mark.parametrize("number", [1, 2])
def test_planted_files(data, kind, pattern, number):
    stem = f"planted/square_15_15_type{kind}_data{number}"
    truth = re.findall(r"\[(.*?)\], \[(.*?)\]", (data / f"{stem}_hiddenBics.txt").read_text())
    expected = {tuple(tuple(sorted(map(int, half.split(",")))) for half in block) for block in truth}
    assert len(expected) == 3
    assert set(members(pf.mine(pf.read(data / f"{stem}.txt"), 0, 5, 5, pattern=pattern))) == expected


def test_the_generators_blocks_are_found():
    X, planted = pf.datasets.make_pclusters(3000, 120, cluster_cols=6, random_state=5)
    assert pf.metrics.recovery(pf.mine(X, 3, 30, 5), planted) > 0.99
    assert (X.min(), X.max()) == (0, 500)
