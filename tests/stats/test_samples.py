import numpy as np
import pandas as pd
import pytest
from scipy import stats

import patternfold as pf
from patternfold.results.batch import Batch
from patternfold.stats.association import compare_groups


def clusters(*activities):
    """Each activity as a cluster of two rows."""
    values = np.repeat(np.array(activities, float), 2, axis=0)
    matrix = pf.Matrix(values, None, [f"s{j}" for j in range(values.shape[1])])
    members = [([2 * i, 2 * i + 1], [0, 1]) for i in range(len(activities))]
    return pf.Clusters(matrix, [Batch.from_members(members)], {"pattern": "shift", "delta": 0})


def sheet(**factors):
    return pd.DataFrame(factors).rename("s{}".format)


def lines(table):
    return table[["cluster", "group", "direction"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("size", "n", "method"), [(3, 15, "exact"), (30, 70, "exact"), (50, 120, "asymptotic")]
)
def test_rank_sums_match_scipy(size, n, method):
    groups = (np.arange(n) < size).astype(int)
    activity = np.random.default_rng(0).normal(size=n) + groups
    found = compare_groups(activity, groups, 2)
    own, others = activity[:size], activity[size:]
    assert found.p_value[1] == pytest.approx(stats.mannwhitneyu(own, others, method=method).pvalue)
    assert found.effect[1] == pytest.approx(own.mean() - others.mean())
    assert found.correlation[1] == pytest.approx(stats.pearsonr(activity, groups).statistic)


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ([0, 3], {"a down", "b up"}),
        ([0, 0, -3, 0], {"c down"}),
        ([0, 3, 0, 3, 0], {"b up", "d up"}),
        ([0, 3, -3, 0, 0], {"b up", "c down"}),
    ],
)
def test_three_replicates_are_enough(means, expected):
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 0.15, (10, 3 * len(means)))
    noise[0] += np.repeat(means, 3)
    table = pf.enrich_samples(clusters(*noise), sheet(drug=np.repeat(list("abcde")[: len(means)], 3)))
    assert set(table.cluster) == {0}
    assert set(table.group + " " + table.direction) == expected


@pytest.mark.parametrize("n", [12, 30, 90])
def test_skewed_and_two_peaked_activities_follow_no_shuffled_sheet(n):
    rng, reports = np.random.default_rng(0), 0
    for _ in range(60):
        peaks = rng.normal(size=(2, n)) + 8 * (rng.random((2, n)) < 0.15)
        found = clusters(*rng.lognormal(0, 2, (2, n)), *peaks)
        factors = sheet(drug=[f"d{j // 3}" for j in range(n)], age=rng.lognormal(0, 2, n))
        reports += len(pf.enrich_samples(found, factors)) > 0
    assert reports <= 5


def test_traits_have_a_slope_and_all_tests_are_corrected_together():
    rng = np.random.default_rng(0)
    age, dose = rng.uniform(20, 80, 24), np.tile([0, 1, 10, 100], 6)
    activities = rng.normal(0, 0.3, (3, 24)) + np.array([-0.1 * age, 3 * (dose == 1), 0 * age])
    activities[0, 5] = age[7] = np.nan
    found, factors = clusters(*activities), sheet(age=age, dose=dose)
    table = pf.enrich_samples(found, factors, alpha=0.001)
    assert lines(table) == [[0, "", "down"], [1, "1", "up"]]
    assert table.n_samples.tolist() == [22, 6]
    np.testing.assert_allclose(table.effect, [-0.1, 3], rtol=0.1)
    every = pf.enrich_samples(found, factors, alpha=1)
    assert len(every) == 3 * (1 + 1 + 4)
    np.testing.assert_allclose(every.p_adjusted, stats.false_discovery_control(every.p_value))


@pytest.mark.parametrize("form", ["header", "bare", "turned", "frame", "index", "dict"])
def test_sample_sheets_in_any_form(tmp_path, form):
    frame = sheet(stress=["heat"] * 5 + ["cold"] * 7).reset_index(names="sample")[::-1]
    given = {"frame": frame, "index": frame.set_index("sample"), "dict": dict(frame.to_numpy())}.get(form)
    if given is None:
        given = tmp_path / "sheet.csv"
        shown = frame.assign(sample=frame["sample"].str.upper()).iloc[:, ::-1] if form == "turned" else frame
        shown.to_csv(given, sep=";", index=False, header=form != "bare")
    table = pf.enrich_samples(clusters(np.r_[20:25, 0:7], np.arange(12) % 3, np.zeros(12)), given)
    assert lines(table) == [[0, "heat", "up"], [0, "cold", "down"]]
    assert table.effect.tolist() == pytest.approx([19, -19])


def test_hormones_are_tied_to_the_genes_that_they_raise(data):
    counts = pf.read(data / "expression/arabidopsis_root_hormones_raw_counts.csv")
    found = pf.discover(counts)
    conditions = pd.read_csv(data / "expression/arabidopsis_root_hormones_sample2conditions.csv", index_col=0)
    table, depths = pf.enrich_samples(found, conditions), counts.values.sum(axis=0)
    for hormone in ("IAA", "ABA", "MeJA"):
        best = found[table[(table.group == hormone) & (table.direction == "up")].cluster.iloc[0]]
        is_treated = (conditions.condition == hormone).to_numpy()
        shares = counts.values[best.rows] / depths
        assert np.mean(shares[:, is_treated].mean(axis=1) > shares[:, ~is_treated].mean(axis=1)) > 0.8
