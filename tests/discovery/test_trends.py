from itertools import permutations

import numpy as np
import pytest
from scipy.stats import kendalltau, rankdata

import patternfold as pf
from patternfold.datasets import make_noise, make_trends
from patternfold.datasets.noise import KINDS
from patternfold.discovery.trends.fitting import inversion_tails, kendall_correlations
from patternfold.discovery.trends.ranks import row_ranks


@pytest.fixture(scope="module")
def trends():
    return make_trends((400, 50), 2, cluster_shape=(30, 12), random_state=0)


def test_trends_come_with_their_order(trends):
    X, truth = trends
    found = pf.discover(X, pattern="trend")
    assert pf.metrics.recovery(found, truth) == pf.metrics.relevance(found, truth) == 1
    for cluster in found:
        assert cluster.pattern == "trend"
        assert (np.diff(X[np.ix_(cluster.rows, cluster.order)]) > 0).all()


def test_an_increasing_transform_of_each_row_changes_nothing(trends):
    X, rng = trends[0], np.random.default_rng(0)
    bent = np.exp(X * rng.uniform(0.2, 3, (400, 1))) * rng.lognormal(0, 3, (400, 1)) + rng.normal(
        size=(400, 1)
    )
    first, again = (pf.discover(values, 5, pattern="trend", alpha=1) for values in (X, bent))
    assert len(first) == 5
    for before, after in zip(first, again, strict=True):
        assert (before.rows.tolist(), before.order.tolist()) == (after.rows.tolist(), after.order.tolist())
        assert (before.p_value, before.score) == (after.p_value, after.score)


def test_ties_holes_swaps_and_reversed_rows_are_allowed():
    X, truth = make_trends((600, 40), 1, cluster_shape=(60, 14), swaps=1, random_state=0)
    X[truth[0][0][:15]] *= -1
    X[np.random.default_rng(0).random(X.shape) < 0.02] = np.nan
    (cluster,) = pf.discover(X.round(1), pattern="trend")
    assert pf.metrics.recovery([cluster], truth) > 0.85
    assert set(cluster.rows[cluster.factors < 0]) <= set(truth[0][0][:15])
    assert (cluster.factors < 0).sum() >= 12


def test_a_trend_with_reversed_rows_among_twenty_thousand():
    X, truth = make_trends((20_000, 200), 1, cluster_shape=(100, 12), swaps=1, random_state=0)
    X[truth[0][0][::3]] *= -1
    assert pf.metrics.recovery(pf.discover(X, pattern="trend"), truth) > 0.95


def test_a_narrow_trend():
    X, truth = make_trends((1000, 30), 1, cluster_shape=(100, 7), random_state=0)
    assert pf.metrics.recovery(pf.discover(X, pattern="trend"), truth) > 0.95


@pytest.mark.parametrize("kind", KINDS)
def test_noise_has_no_trend(kind):
    assert len(pf.discover(make_noise((900, 24), kind, random_state=0), pattern="trend")) == 0


def test_drift_is_no_trend():
    assert len(pf.discover(np.random.default_rng(0).normal(size=(2000, 24)).cumsum(1), pattern="trend")) == 0


def test_a_saved_trend_keeps_its_order_on_any_workers(trends, tmp_path, dask_client):
    found = pf.discover(trends[0], pattern="trend", n_jobs=1)
    pf.discover(trends[0], pattern="trend", client=dask_client).save(tmp_path / "run")
    assert [c.order.tolist() for c in pf.load(tmp_path / "run")] == [c.order.tolist() for c in found]


def test_including_keeps_the_trend_of_that_row(trends):
    X, truth = trends
    found = pf.discover(X, pattern="trend", including={"rows": truth[1][0][:1]})
    assert pf.metrics.relevance(found, truth[1:]) == 1


def test_ranks_and_correlations_are_scipys():
    X = np.random.default_rng(0).normal(size=(20, 9))
    np.testing.assert_allclose(row_ranks(X.round()), (rankdata(X.round(), axis=1) - 0.5) / 9 - 0.5, atol=1e-6)
    order = np.array([4, 1, 7, 0, 8])
    expected = [kendalltau(range(5), row[order]).statistic for row in X]
    np.testing.assert_allclose(kendall_correlations(row_ranks(X).T.copy(), order), expected, atol=1e-6)


def test_the_chance_of_inversions_is_that_of_all_permutations():
    inversions = np.array(
        [sum(a > b for i, a in enumerate(p) for b in p[i:]) for p in permutations(range(6))]
    )
    expected = [np.mean(np.minimum(inversions, 15 - inversions) <= d) for d in range(8)]
    np.testing.assert_allclose(inversion_tails(6), expected)


def test_the_sentence_the_tables_and_the_plot_show_the_order(trends, tmp_path):
    found = pf.discover(pf.Matrix(trends[0], col_names=[f"s{j}" for j in range(50)]), pattern="trend")
    names = [f"s{j}" for j in found[0].order]
    assert names != found[0].col_names
    assert " < ".join(names) in found[0].describe()
    assert found.to_frame()["col_names"][0] == names
    found.write_table(tmp_path)
    assert ", ".join(names) in (tmp_path / "clusters.tsv").read_text()
    assert [label.get_text() for label in pf.plot.profiles(found[0]).get_xticklabels()][:12] == names
    pf.write_report(found, tmp_path / "report.html")


def test_a_trend_projects_onto_its_own_matrix_as_its_activity(trends):
    found = pf.discover(trends[0], pattern="trend")
    difference = (found.project(trends[0]) - found.activity).to_numpy()
    assert np.ptp(difference, axis=1).max() < 1e-6
