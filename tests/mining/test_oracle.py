"""Both searches against brute force, and against each other where brute force is too slow."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import maximal_pclusters, members
from samples import tied_matrix
from scipy.sparse import coo_array

import patternfold as pf
from patternfold.core.grid import to_grid
from patternfold.mining import planning, schedule
from patternfold.mining.building import Resources, build_tree
from patternfold.mining.column_state import MARK_BITS
from patternfold.mining.columns import ColumnTree
from patternfold.mining.tree import PathRange, Subproblem

SEARCHES = [("auto", "block"), ("columns", "block"), ("pairs", "block"), ("pairs", "symmetric")]
seeds = st.integers(0, 10**6)


def walk_tree(X, delta, min_rows, min_cols, algorithm, pruning="block", pattern="shift", budget=10**9):
    """One search on the matrix as it stands, whichever orientation planning would choose."""
    grid = to_grid(X, pattern)
    subproblem = Subproblem(np.ascontiguousarray(grid.cells.T), grid.units(delta), min_rows, min_cols)
    tree = build_tree(subproblem, algorithm, Resources(pruning, 1, None, lambda: None))
    found, path = [], (0,)
    while path < (tree.n_roots,):
        # A new cursor each time, so that every pause is followed by a rebuild of the path.
        outcome = tree.cursor().run(PathRange(path, (tree.n_roots,)), budget)
        found += [tuple(tuple(m.tolist()) for m in outcome.batch.members(i)) for i in range(outcome.n_found)]
        path = outcome.reached
    return found


@pytest.mark.parametrize("pattern", ["shift", "scale"])
@settings(max_examples=80)
@given(seed=seeds)
def test_small_matrices(pattern, seed):
    rng = np.random.default_rng(seed)
    X = tied_matrix(rng, rng.integers(4, 9, 2), pattern)
    delta = int(rng.integers(3)) if pattern == "scale" else rng.integers(5) / 10
    sizes = rng.integers(2, 5, 2).tolist()
    expected = sorted(maximal_pclusters(X, delta, *sizes, pattern))
    for algorithm, pruning in SEARCHES:
        found = pf.mine(X, delta, *sizes, pattern=pattern, algorithm=algorithm, pruning=pruning)
        assert sorted(members(found)) == expected
        assert found.complete


@pytest.mark.parametrize(("algorithm", "pruning"), SEARCHES[1:])
@pytest.mark.parametrize(
    ("pattern", "delta", "n_cols"), [("shift", 0, 70), ("shift", 0.1, 66), ("scale", 1, 130)]
)
def test_over_64_columns(algorithm, pruning, pattern, delta, n_cols):
    rng = np.random.default_rng(n_cols)
    X = (
        rng.integers(0, 30, (5, n_cols)) / 10
        if pattern == "shift"
        else rng.choice([-1, 1], (5, n_cols)) * 2.0 ** rng.integers(0, 20, (5, n_cols))
    )
    X[:3, -9:] = X[0, -9:]
    X[rng.random(X.shape) < 0.05] = np.nan
    expected = sorted(maximal_pclusters(X, delta, 2, 4, pattern))
    assert len(expected) > 10
    assert sorted(walk_tree(X, delta, 2, 4, algorithm, pruning, pattern)) == expected
    turned = walk_tree(X.T, delta, 4, 2, algorithm, pruning, pattern)
    assert sorted((rows, cols) for cols, rows in turned) == expected


@settings(max_examples=25)
@given(seed=seeds)
def test_searches_agree_on_larger_matrices(seed):
    """Large enough for the byte screens, the radix sort and both sieves."""
    rng = np.random.default_rng(seed)
    scale, delta = rng.choice([1, 37, 100_003]), int(rng.integers(0, 4))
    X = rng.integers(0, 150 * scale, (120, 28)).astype(float)
    for _ in range(6):
        rows, cols = rng.choice(120, 16, replace=False), rng.choice(28, 6, replace=False)
        noise = rng.integers(0, delta * scale * 6 // 10 + 1, (16, 6))
        X[np.ix_(rows, cols)] = X[rows, :1] + X[0, cols] + noise
    X[rng.random(X.shape) < 0.02] = np.nan
    by_columns = walk_tree(X, delta * scale, 8, 4, "columns")
    assert len(by_columns) == len(set(by_columns)) > 0
    assert set(by_columns) == set(walk_tree(X, delta * scale, 8, 4, "pairs"))


@pytest.mark.parametrize("algorithm", ["columns", "pairs"])
def test_pausing_anywhere_changes_nothing(algorithm):
    X = np.random.default_rng(1).integers(0, 6, (18, 7)).astype(float)
    whole = walk_tree(X, 2, 4, 3, algorithm)
    assert len(whole) > 100
    assert walk_tree(X, 2, 4, 3, algorithm, budget=1) == whole


@pytest.mark.parametrize("algorithm", ["columns", "pairs"])
def test_same_order_for_any_number_of_threads(algorithm, monkeypatch):
    monkeypatch.setattr(schedule, "_SHORTEST_SLICE", 20_000)
    monkeypatch.setattr(schedule, "_MOST_HELD_BYTES", 10_000)
    X = np.random.default_rng(2).integers(0, 12, (64, 9))
    one, *others = (members(pf.mine(X, 2, 4, 3, algorithm=algorithm, n_jobs=n)) for n in (1, 2, 7))
    assert len(one) > 1000
    assert others == [one, one]


def test_more_marks_than_bits(monkeypatch):
    init_root = ColumnTree.init_root

    def with_one_bit_left(tree, frame):
        arena = init_root(tree, frame)
        frame["n_marks"], arena[frame["marks"] :] = MARK_BITS - 1, 2 ** (MARK_BITS - 1) - 1
        return arena

    monkeypatch.setattr(ColumnTree, "init_root", with_one_bit_left)
    X = np.random.default_rng(4).integers(0, 6, (9, 7)).astype(float)
    assert sorted(walk_tree(X, 3, 2, 2, "columns")) == sorted(maximal_pclusters(X, 3, 2, 2))


@pytest.mark.parametrize("algorithm", ["columns", "pairs"])
@pytest.mark.parametrize("delta", [0, 1e-3])
def test_a_wide_block_is_not_explored_subset_by_subset(algorithm, delta):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(40, 120))
    X[:20, :90] = rng.normal(size=(20, 1)) + rng.normal(size=90)
    assert walk_tree(X, delta, 10, 5, algorithm) == [(tuple(range(20)), tuple(range(90)))]


@pytest.mark.parametrize("pattern", ["shift", "scale"])
@settings(max_examples=25)
@given(seed=seeds)
def test_sparse_sheets_match_the_dense_search(pattern, seed):
    rng = np.random.default_rng(seed)
    X = tied_matrix(rng, (60, 45), pattern)
    X[rng.random(X.shape) < 0.78] = np.nan
    stored = np.nonzero(~np.isnan(X))
    sparse = coo_array((X[stored], stored), X.shape)
    options = {"delta": int(rng.integers(2)) / (10 if pattern == "shift" else 1), "pattern": pattern}
    options |= dict(zip(("min_rows", "min_cols"), rng.integers(2, 4, 2).tolist(), strict=True))
    expected = sorted(members(pf.mine(X, **options)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "_SMALL_SUBPROBLEM", 0)
        patch.setattr(planning, "_DENSE_SHARE", 1)
        patch.setattr(schedule, "_SHORTEST_SLICE", 1000)
        found = pf.mine(sparse, absent="missing", algorithm=rng.choice(["auto", "pairs"]), **options)
    assert sorted(members(found)) == expected


def test_absent_cells_are_what_the_caller_says():
    sparse = coo_array(np.array([[1, 1, 0], [2, 2, 0], [0, 0, 0]]))
    assert members(pf.mine(sparse, 0, 2, 2, absent="missing")) == [((0, 1), (0, 1))]
    assert members(pf.mine(sparse, 0, 2, 2, absent="zero")) == [((0, 1, 2), (0, 1))]
    with pytest.raises(pf.InputError, match="absent="):
        pf.mine(sparse, 0, 2, 2)
