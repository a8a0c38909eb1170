import itertools

import numpy as np
import pytest
from scipy.sparse import csr_array

import patternfold as pf
from patternfold.datasets import make_ratings
from patternfold.discovery.ratings.significance import _log_chances, _pattern_log_chances


def planted(**options):
    return make_ratings((600, 300), 15_000, 3, **({"group_shape": (30, 8), "random_state": 0} | options))


def assert_valid_and_maximal(found):
    values = found.matrix.block()
    for cluster in found:

        def fits(rows, cols, cluster=cluster):
            block = values[np.ix_(rows, cols)]
            return pf.metrics.p_score(block, pattern=cluster.pattern) <= cluster.delta + 1e-8

        assert fits(cluster.rows, cluster.cols)
        for row in np.setdiff1d(np.flatnonzero(np.isfinite(values[:, cluster.cols]).all(1)), cluster.rows):
            assert not fits([*cluster.rows, row], cluster.cols)
        for col in np.setdiff1d(np.flatnonzero(np.isfinite(values[cluster.rows]).all(0)), cluster.cols):
            assert not fits(cluster.rows, [*cluster.cols, col])


def with_values(ratings, values):
    return ratings.replace(values=csr_array((values, ratings.values.indices, ratings.values.indptr)))


@pytest.mark.parametrize("options", [{}, {"noise": 0.2}, {"among": 20}, {"group_shape": (10, 25)}])
def test_planted_groups_and_nothing_else(options):
    ratings, groups = planted(**options)
    found = pf.discover(ratings)
    assert min(pf.metrics.recovery(found, groups), pf.metrics.relevance(found, groups)) > 0.9
    assert_valid_and_maximal(found)


def test_other_scales_and_patterns():
    ratings, groups = planted()
    stars = ratings.values.data
    jitter = np.random.default_rng(0).uniform(-0.1, 0.1, len(stars))
    for values, pattern in ((20 * stars - 10, "shift"), (stars + jitter, "shift"), (3**stars, "scale")):
        found = pf.discover(with_values(ratings, values), pattern=pattern)
        assert pf.metrics.recovery(found, groups) > 0.95
        assert_valid_and_maximal(found)


def test_what_was_asked_for_holds_even_of_chance_clusters():
    ratings, _ = planted()
    options = {"delta": 1, "min_rows": 6, "min_cols": 3, "alpha": 1, "max_overlap": 0.1, "rank_by": "volume"}
    found = pf.discover(ratings, 25, **options)
    assert len(found) == 25
    assert all(len(c.rows) >= 6 and len(c.cols) >= 3 and c.delta == 1 for c in found)
    assert (np.diff(found.n_rows * found.n_cols) <= 0).all()
    assert np.triu(pf.metrics.jaccard(found, found), 1).max() <= 0.1
    assert_valid_and_maximal(found)


def test_including():
    ratings, groups = planted()
    rows, cols = groups[1]
    for including in ({"rows": rows[3:5]}, {"cols": cols[2:4]}, {"rows": rows[0], "cols": cols[7]}):
        found = pf.discover(ratings, including=including, alpha=1)
        assert pf.metrics.recovery(found[:1], [groups[1]]) == 1
        for cluster, (side, lines) in itertools.product(found, including.items()):
            assert np.isin(lines, getattr(cluster, side)).all()


def test_threads_dask_and_a_pivoted_table_agree(dask_client):
    ratings, _ = planted(noise=0.3)
    runs = [(ratings, {"n_jobs": 1}), (ratings.block(), {"n_jobs": 3}), (ratings, {"client": dask_client})]
    first, *others = (pf.discover(data, 6, alpha=1, **how).to_frame() for data, how in runs)
    assert all(first.equals(other) for other in others)


def test_no_dense_copy_is_made():
    ratings, groups = make_ratings((100_000, 50_000), 200_000, 2, random_state=0)  # 40 GB if dense
    assert pf.metrics.recovery(pf.discover(ratings), groups) == 1


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "unequal users", "unequal items", "whole stars"])
def test_chance_gives_nothing(kind):
    ratings, _ = make_ratings((1500, 60), 20_000, 0, random_state=1)
    rng = np.random.default_rng(1)
    users, items = ratings.values.tocoo().coords
    noise = rng.standard_t(3 if kind == "heavy tails" else 100, len(users)) * 0.7
    noise *= 1 if kind == "normal" else rng.lognormal(0, 0.5, 1500)[users]
    noise *= rng.lognormal(0, 0.5, 60)[items] if kind == "unequal items" else 1
    steps = np.where((users % 2 == 0) & (kind == "whole stars"), 1, 0.5)
    values = rng.normal(3.7, 0.5, 1500)[users] + rng.normal(0, 0.5, 60)[items] + noise
    assert (
        len(pf.discover(with_values(ratings, np.clip(np.rint(values / steps) * steps, 1, 5)), alpha=0.5)) == 0
    )


def test_chances_given_the_sum_add_up_to_one():
    levels = np.array(list(itertools.product(range(4), repeat=3)))
    odds = np.random.default_rng(0).random((3, 4))
    for logs in (
        _log_chances(np.tile(odds, (64, 1, 1)), levels),
        _pattern_log_chances(np.array([0, 2.5, 1]), 0.4, levels, 3),
    ):
        np.testing.assert_allclose(np.bincount(levels.sum(axis=1), np.exp(logs)), 1)


def test_ratings_with_nothing_to_find():
    ratings, _ = planted()
    for value, pattern in ((3.0, "shift"), (0.0, "scale")):
        assert (
            len(pf.discover(with_values(ratings, np.full(ratings.values.nnz, value)), pattern=pattern)) == 0
        )
    assert len(pf.discover(csr_array(np.eye(30)), absent="missing")) == 0


def test_movielens_has_a_series_of_films(data):
    ratings = pf.with_titles(pf.read(data / "movielens/ratings.csv"), data / "movielens/movies.csv")
    found = pf.discover(ratings)
    assert any(cluster.describe().count("Harry Potter") >= 4 for cluster in found)
    assert_valid_and_maximal(found)


def test_a_noisy_group_comes_back_whole():
    ratings, groups = make_ratings((1000, 500), 30_000, 2, noise=0.3, random_state=3)
    found = pf.discover(ratings)
    assert pf.metrics.recovery(found, groups) == pf.metrics.relevance(found, groups) == 1


def _seldom_detected_proteins(seed, n_programs):
    """Log intensities, of which the highest 15% are detected. Each program has 30 abundant proteins."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(22, 2.5, (3000, 1)) + rng.normal(0, 0.6, (3000, 60))
    programs = rng.permutation(np.argsort(-logs.mean(axis=1))[:400])[: 30 * n_programs].reshape(-1, 30)
    for rows in programs:
        logs[rows] += rng.normal(0, 1.2, 60)
    strengths = logs + rng.normal(0, 1.5, logs.shape)
    return np.where(strengths > np.quantile(strengths, 0.85), logs, np.nan), programs


@pytest.mark.parametrize("form", ["raw", "logged", "listed"])
def test_a_mostly_empty_table_of_measurements_is_not_taken_for_ratings(form):
    logs, programs = _seldom_detected_proteins(0, 3)
    if form == "listed":
        found = pf.discover(csr_array(np.nan_to_num(2**logs)), absent="missing")
    else:
        found = pf.discover(2**logs if form == "raw" else logs)
    assert len(found) == 3
    for rows in programs:
        assert max(len(set(rows) & set(c.rows)) / len(set(rows) | set(c.rows)) for c in found) > 0.75


@pytest.mark.parametrize("seed", range(4))
def test_values_that_are_missing_because_they_are_low_give_no_cluster(seed):
    assert len(pf.discover(2 ** _seldom_detected_proteins(seed, 0)[0])) == 0


def test_as_empty_a_table_on_a_short_scale_is_ratings():
    logs, _ = _seldom_detected_proteins(0, 0)
    assert pf.discover(logs.round()[:500]).parameters["pattern"] == "shift"
