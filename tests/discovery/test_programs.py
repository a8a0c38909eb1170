"""The default model: rows with an offset and a signed factor of their own."""

from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

import patternfold as pf
from patternfold.discovery.tree import grow_tree
from patternfold.results.profile import fit_profile


def planted_program(seed=0, shape=(800, 30), size=25):
    rng = np.random.default_rng(seed)
    X, activity = rng.normal(size=shape), rng.normal(size=shape[1])
    factors = rng.uniform(1, 3, size) * np.where(np.arange(size) < 6, -1, 1)
    X[:size] = rng.normal(0, 2, (size, 1)) + factors[:, None] * activity + 0.3 * X[:size]
    return X, factors, activity


def test_factors_and_activity_survive_holes_and_outliers():
    X, factors, activity = planted_program()
    X[np.random.default_rng(1).random(X.shape) < 0.05] = np.nan
    X[[7, 9], [3, 20]] += 3 * np.nanstd(X[[7, 9]], axis=1)
    (cluster,) = pf.discover(X)
    assert (cluster.rows.tolist(), cluster.cols.tolist()) == ([*range(25)], [*range(30)])
    assert cluster.pattern == "shift-scale"
    clean = np.setdiff1d(range(25), [7, 9])
    np.testing.assert_allclose(cluster.factors[clean], (factors / np.abs(factors).mean())[clean], atol=0.15)
    assert np.corrcoef(cluster.activity, activity)[0, 1] > 0.99
    assert (np.sign(cluster.correlations) == np.sign(factors)).all()
    assert not len(cluster.active_cols)


def test_delta_holds_on_the_cells_present_after_division_by_the_factors():
    X, _, _ = planted_program(shape=(300, 12), size=10)
    X[2, 5] = np.nan
    cluster = pf.discover(X)[0]
    block = X[np.ix_(cluster.rows, cluster.cols)] / cluster.factors[:, None]
    widest = max(np.nanmax(a - b) - np.nanmin(a - b) for a, b in combinations(block, 2))
    assert cluster.p_score == pytest.approx(widest)
    assert widest <= cluster.delta <= 1.1 * widest


@pytest.mark.parametrize("pattern", ["shift", "scale", "shift-scale"])
def test_a_block_is_named_by_the_simplest_pattern_that_fits(pattern):
    rng = np.random.default_rng(0)
    X, levels = rng.normal(size=(400, 30)), rng.uniform(1, 3, 12) * rng.choice([-1, 1], 12)
    offsets = 0 if pattern == "scale" else rng.normal(size=(30, 1))
    factors = 1 if pattern == "shift" else rng.uniform(0.7, 2.5, (30, 1)) * rng.choice([-1, 1], (30, 1))
    X[:30, :12] = offsets + factors * levels + 0.05 * X[:30, :12]
    (cluster,) = pf.discover(X)
    assert (cluster.rows.tolist(), cluster.cols.tolist()) == ([*range(30)], [*range(12)])
    assert cluster.pattern == pattern
    assert (cluster.factors == 1).all() == (pattern == "shift")
    assert pf.discover(X, pattern="shift-scale")[0].pattern == "shift-scale"


def test_a_block_may_hold_holes_and_an_outlier():
    X, truth = pf.datasets.make_hidden_blocks((600, 40), 2, cluster_shape=(40, 12), random_state=0)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    X[truth[0][0][0], truth[0][1][0]] = 9
    assert pf.metrics.recovery(pf.discover(X), truth) > 0.98


def test_a_block_among_replicates_and_one_in_most_rows():
    X, [(rows, cols)] = pf.datasets.make_hidden_blocks((800, 20), 1, cluster_shape=(40, 12), random_state=0)
    X = np.repeat(X, 3, axis=1) + np.random.default_rng(0).normal(0, 0.1, (800, 60))
    found = pf.discover(X)
    assert pf.metrics.relevance(found, [(rows, np.flatnonzero(np.isin(np.arange(60) // 3, cols)))]) > 0.95
    X, truth = pf.datasets.make_hidden_blocks(
        (500, 20), 1, cluster_shape=(350, 8), noise=0.05, random_state=0
    )
    assert pf.metrics.relevance(pf.discover(X), truth) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_an_exact_block_in_a_toy(seed):
    X, truth = pf.datasets.make_hidden_blocks((10, 10), 1, cluster_shape=(5, 5), noise=0, random_state=seed)
    assert pf.metrics.recovery(pf.discover(X), truth) == 1


def test_small_and_large_groups_come_once_each_with_their_active_columns():
    X = np.random.default_rng(0).normal(size=(4500, 60))  # More rows than a tree holds.
    truth = [(np.arange(5), np.arange(8)), (np.arange(100, 500), np.arange(30, 50))]
    for rows, cols in truth:
        X[np.ix_(rows, cols)] += 5
    found = [(cluster.rows, cluster.active_cols) for cluster in pf.discover(X)]
    assert min(pf.metrics.recovery(found, truth), pf.metrics.relevance(found, truth)) > 0.98


def test_activity_leaves_out_what_all_rows_share():
    X, _, activity = planted_program()
    (cluster,) = pf.discover(X + np.random.default_rng(1).normal(0, 3, 30))
    assert np.corrcoef(cluster.activity, activity)[0, 1] > 0.99


def test_the_order_of_the_rows_and_the_seed_play_no_part():
    X, _, _ = planted_program()
    order, first = np.random.default_rng(1).permutation(800), pf.discover(X, 6, alpha=1)
    again = pf.discover(X[order], 6, alpha=1, random_state=7)
    assert [sorted(order[cluster.rows]) for cluster in again] == [cluster.rows.tolist() for cluster in first]


def test_fitted_patterns_are_saved_and_sliced_whole(tmp_path):
    found = pf.discover(planted_program()[0], 3, alpha=1)
    found.save(tmp_path / "run")
    for before, after in zip(found, pf.load(tmp_path / "run")[::-1][::-1].top(), strict=True):
        assert (after.pattern, after.delta, after.score) == (before.pattern, before.delta, before.score)
        for name in ("factors", "correlations", "activity"):
            np.testing.assert_array_equal(getattr(after, name), getattr(before, name))


def test_a_mined_cluster_has_its_activity_from_its_matrix():
    found = pf.mine([[1, 2, 4, 9], [3, 4, 6, 0], [5, 6, 8, np.nan]], delta=0, min_rows=3, min_cols=3)
    activity = found.activity.to_numpy()[0]
    np.testing.assert_allclose(activity - activity[0], [0, 1, 3, 2.5])
    assert found[0].factors.tolist() == found[0].correlations.round(9).tolist() == [1, 1, 1]


def test_the_tree_is_average_linkage_and_turns_inverted_rows():
    directions = np.random.default_rng(0).random((60, 8)).astype(np.float32)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    expected = [{leaf} for leaf in range(60)]
    for a, b, *_ in linkage(directions.astype(float), "average", "cosine"):
        expected.append(expected[int(a)] | expected[int(b)])
    tree = grow_tree(directions)
    branches = [tree.leaves[start:][:size] for start, size in zip(tree.starts, tree.sizes, strict=True)]
    assert set(map(frozenset, branches)) == set(map(frozenset, expected[60:]))

    turns = np.where(np.arange(60) % 3, 1, -1).astype(np.float32)
    tree = grow_tree(directions * turns[:, None])
    assert abs(tree.signs @ turns[tree.leaves]) == 60


def test_a_loose_program_with_inverted_rows_is_not_called_a_shift():
    rng = np.random.default_rng(0)
    signs = np.where(np.arange(300) % 3, 1, -1)
    values = signs[:, None] * rng.normal(0, 0.7, 12) + rng.normal(size=(300, 12))
    assert fit_profile(values, np.arange(12), ["shift", "shift-scale"], signs).pattern == "shift-scale"
