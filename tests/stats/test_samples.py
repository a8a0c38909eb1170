import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import patternfold as pf
from patternfold.results.batch import Batch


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


def light_noise(rng, *shape):
    """With no excess kurtosis, so that the degrees of freedom are least squares' own."""
    return rng.uniform(-1, 1, shape)


def assert_as_statsmodels(line, formula, frame, term):
    fit = smf.ols(formula, frame).fit()
    assert line.effect == pytest.approx(fit.params[term])
    assert line.p_value == pytest.approx(fit.pvalues[term])


def test_groups_are_compared_with_the_control_and_traits_have_a_slope():
    rng = np.random.default_rng(0)
    factors = sheet(drug=np.repeat(["ABA", "DMSO", "IAA"], [4, 6, 5]), age=rng.uniform(20, 80, 15))
    activity = light_noise(rng, 15) + 5 * (factors.drug == "ABA")
    table = pf.enrich_samples(clusters(activity), factors, alpha=1).set_index("group")
    frame, formula = factors.assign(y=activity), "y ~ C(drug, Treatment('DMSO'))"
    assert sorted(table.index) == ["", "ABA", "IAA"]
    for drug in ("ABA", "IAA"):
        assert_as_statsmodels(table.loc[drug], formula, frame, f"{formula[4:]}[T.{drug}]")
    assert table.explained["ABA"] == pytest.approx(smf.ols(formula, frame).fit().rsquared_adj)
    assert_as_statsmodels(table.loc[""], "y ~ age", frame, "age")
    factors = factors[["drug"]]
    assert lines(pf.enrich_samples(clusters(activity), factors)) == [[0, "ABA", "up"]]
    other = pf.enrich_samples(clusters(activity), factors, reference="aba")
    assert set(other.group + other.direction + other.against) == {"DMSOdownABA", "IAAdownABA"}


@pytest.mark.parametrize(("heading", "unit"), [("Patient ID", None), ("who", "WHO")])
def test_repeated_samples_are_averaged_and_paired(heading, unit):
    rng, people = np.random.default_rng(1), np.repeat(list("abcdef"), 6)
    factors = sheet(**{heading: people}, visit=np.tile(["pre", "post"], 18), age=np.repeat(rng.random(6), 6))
    activity = light_noise(rng, 36) + np.repeat(light_noise(rng, 6), 6) + (factors.visit == "post")
    table = pf.enrich_samples(clusters(activity), factors, unit=unit, reference="pre", alpha=1)
    frame = factors.assign(y=activity, person=people, post=1 * (factors.visit == "post"))
    means = frame.groupby(["person", "post"], as_index=False)[["y", "age"]].mean()
    visit, age = table[table.factor == "visit"].iloc[0], table[table.group == ""].iloc[0]
    assert (visit.unit, visit.n_units, visit.n_samples) == (heading, 6, 18)
    assert_as_statsmodels(visit, "y ~ post + person", means, "post")
    assert_as_statsmodels(age, "y ~ age", means.groupby("person").mean(), "age")


def test_a_factor_that_is_constant_within_another_is_tested_on_its_groups():
    rng, cages = np.random.default_rng(0), np.repeat(list("abcdef"), 20)
    activity = 0.1 * light_noise(rng, 120) + np.repeat([0, 2, 1, 1, 3, 0], 20)
    factors = sheet(cage=cages, diet=np.repeat(["fat", "lean"], 60))
    table = pf.enrich_samples(clusters(activity), factors, alpha=1)
    diet = table[table.factor == "diet"].iloc[0]
    means = activity.reshape(2, 3, 20).mean(axis=2)
    assert (diet.unit, diet.p_value) == ("cage", pytest.approx(stats.ttest_ind(*means).pvalue))
    assert "the means of each cage: diet" in " ".join(table.attrs["notes"])


def test_a_column_that_spells_out_two_factors_is_no_unit():
    tissue, drug = np.repeat(["A", "B"], 6), np.tile(np.repeat(["ctl", "drug"], 3), 2)
    activity = light_noise(np.random.default_rng(0), 12) + 4 * (drug == "drug")
    table = pf.enrich_samples(clusters(activity), sheet(tissue=tissue, drug=drug, group=tissue + drug))
    assert table[table.factor == "drug"].unit.tolist() == ["samples"]


def test_one_donor_a_side_gives_an_effect_and_no_p_value():
    activity = light_noise(np.random.default_rng(0), 40) + np.repeat([0, 3], 20)
    factors = sheet(donor=np.repeat(["a", "b"], 20), state=np.repeat(["healthy", "ill"], 20))
    [line] = pf.enrich_samples(clusters(activity), factors).query("factor == 'state'").itertuples()
    assert line.effect == pytest.approx(activity[20:].mean() - activity[:20].mean())
    assert np.isnan(line.p_value)


def test_the_adjusted_batch_is_in_the_model():
    rng = np.random.default_rng(0)
    factors = sheet(drug=np.repeat(["no", "yes"], 12), batch=np.repeat(list("ABAB"), [10, 2, 2, 10]))
    factors["site"] = factors.batch + "-town"
    truth = 0.5 * light_noise(rng, 24) + 2 * (factors.drug == "yes") + 3 * (factors.batch == "B")
    values = rng.normal(0, 0.05, (300, 24))
    values[:30] += truth.to_numpy()
    found = pf.discover(pd.DataFrame(values, columns=factors.index), adjust_for=factors.batch)
    table = pf.enrich_samples(found[0], factors)
    assert table.factor.tolist() == ["drug"]
    assert table.effect[0] == pytest.approx(2, rel=0.15)
    assert_as_statsmodels(
        table.iloc[0], "y ~ drug + batch", factors.assign(y=found[0].activity), "drug[T.yes]"
    )
    notes = " ".join(table.attrs["notes"])
    assert "drug is partly confounded with batch" in notes
    assert "site is wholly confounded with batch" in notes


def test_a_factor_that_holds_most_variance_is_named_for_adjustment():
    rng, factors = np.random.default_rng(0), sheet(site=np.repeat(["A", "B"], 6), sex=["f", "m"] * 6)
    values = rng.normal(size=(400, 12)) + rng.normal(0, 4, (400, 1)) * np.repeat([0, 1], 6)
    notes = pf.enrich_samples(pf.discover(pd.DataFrame(values, columns=factors.index)), factors).attrs[
        "notes"
    ]
    assert [note[:13] for note in notes if "adjust_for" in note] == ["site explains"]


@pytest.mark.parametrize("option", ["unit", "within", "reference"])
def test_an_unknown_name_is_refused_with_the_choices(option):
    with pytest.raises(pf.InputError, match=r"'nobody'.*there are: (drug|a, b)"):
        pf.enrich_samples(clusters(np.arange(6)), sheet(drug=list("aaabbb")), **{option: "nobody"})


def test_interferon_follows_the_stimulus_in_each_cell_type(data):
    found = pf.discover(pf.read(data / "known/cells/kang.h5ad"))
    interferon = found[
        [
            next(
                i
                for i, cluster in enumerate(found)
                if "ISG20" in found.matrix.row_names[cluster.hubs[:5]].tolist()
            )
        ]
    ]
    best = pf.enrich_samples(interferon).iloc[0]
    assert (best.group, best.direction, best.unit) == ("STIM", "up", "donor")
    table = pf.enrich_samples(interferon, within="cell_type", alpha=1).query(
        "group == 'STIM' and n_units >= 6"
    )
    assert len(table) >= 9
    assert table.p_adjusted.max() < 0.01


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
    assert len(every) == 3 * (1 + 1 + 3)
    for _, own in every.groupby("factor"):
        np.testing.assert_allclose(
            own.p_adjusted, np.minimum(2 * stats.false_discovery_control(own.p_value), 1)
        )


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
