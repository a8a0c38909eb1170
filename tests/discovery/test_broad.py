"""Broad programs: the main effects of everyday experiments, in one list with specific groups."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import patternfold as pf


def counts_of(effects, n_unchanged=0, depths=0.0, seed=0):
    """Overdispersed counts with these log2 effects, followed by unchanged genes of every level."""
    rng = np.random.default_rng(seed)
    levels = np.r_[rng.uniform(6, 11, len(effects)), rng.normal(5, 3, n_unchanged)][:, None]
    effects = np.pad(effects, ((0, n_unchanged), (0, 0)))
    means = 2 ** (levels + effects + depths + rng.normal(0, 0.3, effects.shape[1]))
    return rng.poisson(means * rng.gamma(25, 1 / 25, means.shape))


def two_groups(n_up, n_down, n_samples):
    changes = np.random.default_rng(1).uniform(1.5, 3, n_up + n_down) * np.repeat([1, -1], [n_up, n_down])
    return np.outer(changes, np.repeat([-0.5, 0.5], n_samples))


def best_f1(found, truth):
    """Of any cluster, or one side of one."""
    sides = [c.rows[sign * c.factors > 0] for c in found for sign in (1, -1)]
    return max(2 * np.isin(side, truth).sum() / (len(side) + len(truth)) for side in sides)


@pytest.mark.parametrize(
    ("n_up", "n_down", "n_unchanged", "depths"),
    [(60, 60, 5000, 0), (900, 900, 3000, 0), (150, 50, 0, 0), (200, 200, 3000, np.repeat([0, 2], 4))],
    ids=["few genes", "many genes", "changed genes only", "one group sequenced deeper"],
)
def test_the_main_effect_comes_first_and_once(n_up, n_down, n_unchanged, depths):
    found = pf.discover(counts_of(two_groups(n_up, n_down, 4), n_unchanged, depths))
    assert (found[0].scope, found[0].active_cols.tolist()) in [
        ("broad", [0, 1, 2, 3]),
        ("broad", [4, 5, 6, 7]),
    ]
    assert best_f1(found[:1], range(n_up)) > 0.9
    assert best_f1(found[:1], range(n_up, n_up + n_down)) > 0.9
    assert [cluster.scope for cluster in found].count("broad") == 1


@pytest.mark.parametrize(("size", "n_cols"), [(150, 40), (10, 300)])
def test_modules_that_fill_the_matrix(size, n_cols):
    rng = np.random.default_rng(0)
    found = pf.discover(
        np.repeat(rng.normal(size=(4, n_cols)), size, 0) + rng.normal(0, 0.5, (4 * size, n_cols))
    )
    assert len(found) == 4
    assert min(best_f1(found, rows) for rows in np.arange(4 * size).reshape(4, -1)) > 0.98


@pytest.mark.parametrize(("share", "spread"), [(0.7, 0), (0.8, 0.3), (1, 0.3)])
def test_a_pattern_that_most_rows_follow_is_a_finding(share, spread):
    rng, size = np.random.default_rng(0), int(600 * share)
    values = rng.normal(rng.normal(0, 1, (600, 1)), 0.4, (600, 24))
    values[:size] += rng.normal(1, spread, (size, 1)) * (activity := rng.normal(size=24))
    found = pf.discover(values)
    assert best_f1(found[:1], range(size)) > 0.9
    assert np.corrcoef(found[0].activity, activity)[0, 1] > 0.99


def test_a_specific_group_lies_inside_a_broad_program():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.5, (2000, 60))
    values[:600] += rng.uniform(1, 2, (600, 1)) * rng.normal(size=60)
    values[:8] += rng.normal(0, 0.9, 60)
    broad, specific = pf.discover(values)
    assert (broad.scope, specific.scope, specific.rows.tolist()) == ("broad", "specific", list(range(8)))
    assert best_f1([broad], range(600)) > 0.98
    assert broad.explained > 0.5 > 0.05 > specific.explained


def test_a_sample_that_stands_apart_is_named_and_makes_no_program():
    effects = np.pad(two_groups(60, 0, 10), ((0, 1500), (0, 0)))
    effects[:, 3] += np.random.default_rng(2).normal(0, 1.2, len(effects))
    found = pf.discover(pd.DataFrame(counts_of(effects), columns=[f"s{j}" for j in range(20)]))
    assert len(found) == 1
    assert best_f1(found, range(60)) > 0.95
    assert found.notes[-1].endswith("making no program: s3.")


def test_repeated_donors_give_no_specific_group():
    rng = np.random.default_rng(0)
    donors = np.repeat(rng.normal(size=(2000, 4)), 6, 1) * rng.lognormal(-1.2, 0.6, (2000, 1))
    assert {cluster.scope for cluster in pf.discover(donors + rng.normal(0, 0.3, (2000, 24)))} == {"broad"}


@pytest.mark.parametrize("kind", ["counts", "log_cpm", "column_floors"])
def test_z_scores_of_noise_give_nothing(kind):
    assert len(pf.discover(pf.datasets.make_noise((900, 24), kind, random_state=1), standardize=True)) == 0


def test_z_scores_bring_rows_in_other_units_together():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 80))
    values[:20] = 0.5 * values[:20] + rng.normal(size=80)
    found = pf.discover(values * 10 ** rng.uniform(-2, 2, (300, 1)), standardize=True)
    assert len(found) == 1
    assert best_f1(found, range(20)) > 0.9


def test_a_shorter_list_is_the_start_of_the_whole(command, tmp_path):
    rng = np.random.default_rng(0)
    values = np.vstack([np.repeat(rng.normal(size=(25, 60)), 8, 0), np.zeros((800, 60))]) + rng.normal(
        0, 0.4, (1000, 60)
    )
    whole, short = pf.discover(values), pf.discover(values, 7)
    assert len(whole) == 25
    pd.testing.assert_frame_equal(short.to_frame(), whole[:7].to_frame())
    assert ["More clusters passed" in found.notes[-1] for found in (whole, short)] == [False, True]
    np.save(tmp_path / "x.npy", values)
    done = command("discover", "x.npy")
    assert len(done.stdout.splitlines()) == 1 + 20
    assert "5 more are not shown" in done.stderr


def test_a_real_experiment_has_its_changed_genes_first(data):
    counts = pf.read(data / "known/designs/bone_pth.csv.gz")
    logs = np.log2(counts.values / counts.values.sum(axis=0) * 2e7 + 10)
    varies = np.ptp(logs, axis=1) > 0
    change = logs[:, :4].mean(axis=1) - logs[:, 4:].mean(axis=1)
    is_clear = np.zeros(len(logs), bool)
    is_clear[varies] = stats.ttest_ind(logs[varies, :4], logs[varies, 4:], axis=1).pvalue < 0.001
    members = pf.discover(counts)[0].rows
    for sign in (1, -1):
        assert np.isin(np.flatnonzero(is_clear & (sign * change > 1.5)), members).mean() > 0.9


def test_an_unfiltered_tumour_table_opens_with_its_biology(data):
    found = pf.discover(pf.read(data / "known/modules/ucec_rna.csv.gz"))
    for markers in ("MKI67 TOP2A BUB1", "CD2 CD3D CD3E", "C1QA C1QB TYROBP", "DUSP1 ZFP36 FOS"):
        assert any(set(markers.split()) <= set(cluster.row_names) for cluster in found[:20]), markers
    assert min(np.abs(cluster.correlations).min() for cluster in found) > 0.3


def test_a_drug_is_whole_beside_tissues_that_differ_far_more():
    rng = np.random.default_rng(3)
    effects = rng.normal(0, 3, (1500, 1)) * np.repeat([-0.5, 0.5], 12)
    effects[:80] += rng.uniform(1, 2, (80, 1)) * np.tile(np.repeat([0, 1], 6), 2)
    found = pf.discover(counts_of(effects))
    assert len(found) == 2
    assert best_f1(found[1:], range(80)) > 0.9
    assert (found[1].factors > 0).all()
    assert "was taken out of the activities" in " ".join(found.notes)


def test_a_complex_is_found_inside_its_organelle_and_a_mere_slice_is_not():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 60))
    values[:200] += 2 * rng.normal(size=60)
    assert len(pf.discover(values)) == 1
    values[:20] += 0.8 * rng.normal(size=60) - 0.5 * (values[:20] - values[:20].mean(axis=0))
    found = pf.discover(values)
    assert best_f1(found, range(200)) > 0.9
    assert best_f1(found, range(20)) > 0.9


def test_the_proteasome_is_found_inside_the_cytosol(data):
    found = pf.discover(pf.read(data / "known/modules/lopit.csv.gz"))
    shares = [np.mean([name.startswith("PSM") for name in cluster.row_names]) for cluster in found]
    assert max(shares) > 0.7


@pytest.mark.parametrize("shape", [(30, 12), (80, 12), (30, 60)])
def test_a_small_panel_shows_its_program_and_its_noise_does_not(shape):
    rng = np.random.default_rng(0)
    values, pattern = rng.normal(0, 0.5, shape), rng.normal(size=shape[1])
    assert not len(pf.discover(values))
    values[:10] += pattern / pattern.std()
    assert best_f1(pf.discover(values), range(10)) > 0.85


def test_depth_makes_no_program_in_a_small_table_of_counts_plus_one():
    for seed in range(3):
        assert not len(pf.discover(counts_of(np.zeros((0, 20)), 80, -2, seed) + 1))


def test_a_hundred_changed_genes_in_a_transcriptome_are_found_both_ways():
    found = pf.discover(counts_of(two_groups(50, 50, 3), 15_000))
    sides = [set(rows) for cluster in found for rows in cluster.sides.values()]
    for genes in (set(range(50)), set(range(50, 100))):
        assert max(len(genes & side) / len(genes | side) for side in sides) > 0.7


@pytest.mark.parametrize("shape", [(12, 40), (20, 24), (40, 120)])
def test_noise_with_no_more_rows_than_columns_gives_nothing(shape):
    rng = np.random.default_rng(0)
    assert not any(len(pf.discover(rng.standard_t(4, shape), n_jobs=1)) for _ in range(8))
