import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import patternfold as pf

GENES = [f"ENSG{i:011}" for i in range(500)]
SYMBOLS = [f"G{i}" for i in range(500)]


def study(seed, n_samples=24, swing=2.0):
    """Counts in which the first 30 genes follow an activity, five of them inverted; and that activity."""
    genes, rng = np.random.default_rng(0), np.random.default_rng(seed)
    factors, levels = np.zeros(500), np.r_[genes.uniform(7, 12, 30), genes.uniform(0, 12, 470)]
    factors[:30] = genes.uniform(0.5, 1.5, 30) * np.repeat([1, -1], [25, 5])
    activity = swing * (np.arange(n_samples) % 2) + rng.normal(0, 0.2 * swing, n_samples)
    logs = levels[:, None] + np.outer(factors, activity) + rng.normal(0, 0.2, (500, n_samples))
    counts = rng.poisson(2 ** (logs + rng.normal(0, 0.5, n_samples)))
    return pd.DataFrame(counts, GENES, [f"s{j}" for j in range(n_samples)]), activity


@pytest.fixture(scope="module")
def found():
    counts = study(1)[0]
    return pf.discover(pf.Matrix(counts, GENES, counts.columns, row_annotations={"symbol": SYMBOLS}), 1)


@pytest.mark.parametrize(
    "options", [{}, {"normalize": True}, {"standardize": True, "top_rows": 300}, {"pattern": "shift"}]
)
def test_the_searched_file_projects_to_its_own_activity_after_loading(tmp_path, options):
    counts = study(1)[0]
    pf.discover(counts, 1, **options).save(tmp_path)
    found = pf.load(tmp_path)
    projected = found.project(counts.iloc[::-1])
    np.testing.assert_allclose(projected, found.activity, atol=0.1)
    assert projected.attrs["coherence"] == pytest.approx(projected.attrs["original_coherence"], abs=1e-3)


def test_depth_is_no_activity_in_sparse_counts():
    rng = np.random.default_rng(0)
    means = np.exp(rng.normal(-1, 1, (300, 1)) + rng.normal(0, 0.7, 200))
    means[:25] *= np.exp(rng.normal(0, 1, 200))
    counts = rng.poisson(means)
    found = pf.discover(counts, 3, alpha=1, transform="log2", normalize=True)
    assert found.project(counts).corrwith(found.activity, axis=1).min() > 0.95


def test_a_sample_alone_has_the_activity_that_it_has_among_others(found):
    counts, truth = study(2)
    together = found.project(counts).loc[0]
    assert np.corrcoef(together, truth)[0, 1] > 0.99
    alone = [found.project(50 * counts[[name]]).iloc[0, 0] for name in counts.columns[:4]]
    np.testing.assert_allclose(alone, together[:4], atol=0.1)


def test_another_platform_has_other_ids_levels_and_holes(found):
    (counts, truth), rng = study(2), np.random.default_rng(0)
    logs = np.log2(counts + 1.0).set_axis([f"x{i} /// g{i}" for i in range(500)]) + rng.normal(0, 5, (500, 1))
    projected = found.project(logs.mask(rng.random(logs.shape) < 0.2)[10:])
    assert np.corrcoef(projected.loc[0], truth)[0, 1] > 0.98
    assert projected.attrs["share_matched"] == [np.mean(found[0].rows >= 10)]
    table = pf.enrich_samples(projected, dict(zip(counts.columns, ["off", "on"] * 12, strict=True)))
    assert table[["group", "direction"]].iloc[0].tolist() == ["on", "up"]


def test_a_panel_of_the_clusters_own_genes_keeps_its_activity(found):
    counts, truth = study(2)
    panel = (counts / counts[30:].sum() * 1e5)[:25]
    assert np.corrcoef(found.project(panel).loc[0], truth)[0, 1] > 0.9


def test_coherence_tells_whether_the_cluster_holds(found):
    holds, absent = (found.project(study(2, swing=swing)[0]).attrs["coherence"][0] for swing in (2, 0))
    assert holds > 0.8
    assert abs(absent) < 0.1


def test_rows_that_cannot_be_matched_are_refused(found):
    counts = study(2)[0]
    with pytest.raises(pf.InputError, match="transpose it"):
        found.project(counts.T)
    with pytest.raises(pf.InputError, match="matched by position"):
        found.project(counts.to_numpy()[1:])
    assert found[:0].project(counts).shape == (0, 24)
    assert found.project(counts[100:]).isna().all(axis=None)


def test_the_estimator_gives_a_pipeline_its_features():
    (train, _), (test, _), labels = study(1), study(2), np.arange(24) % 2
    pipeline = make_pipeline(pf.PCluster(transpose=True), LogisticRegression()).fit(train.T.values, labels)
    assert pipeline.score(test.T.values, labels) > 0.9
    assert pipeline[0].columns_.shape[1] == 500
    np.testing.assert_allclose(pf.PCluster().fit(train).transform(test), pipeline[0].transform(test.T.values))


def test_the_command_reads_a_result_and_a_file(found, command, tmp_path):
    counts = study(2)[0]
    found.save(tmp_path / "run")
    counts.set_axis(SYMBOLS).to_csv(tmp_path / "new.csv")
    pd.Series(["off", "on"] * 12, counts.columns, name="drug").to_csv(tmp_path / "sheet.csv")
    done = command("project", "run", "new.csv", "--samples", "sheet.csv", "-o", "new.tsv")
    assert "up in drug=on" in done.stdout
    table = pd.read_csv(tmp_path / "new.tsv", sep="\t")
    np.testing.assert_allclose(table[counts.columns], found.project(counts))
    assert table.share_matched.tolist() == [1]


def test_exports_have_symbols_factors_and_activities(found, tmp_path):
    found.write_table(tmp_path)
    found.export(tmp_path / "members.tsv", "members")
    table, activity, members = (
        pd.read_csv(tmp_path / f"{name}.tsv", sep="\t", index_col=0)
        for name in ("clusters", "activity", "members")
    )
    symbols, rows = [SYMBOLS[row] for row in found[0].hubs], members[members.axis == "row"]
    assert (
        table.row_symbols[0].split(", ") == found.to_frame().row_symbols[0] == rows.symbol.tolist() == symbols
    )
    np.testing.assert_allclose(activity, found.activity)
    np.testing.assert_allclose(
        rows[["factor", "correlation"]].T,
        np.array([found[0].factors, found[0].correlations])[:, np.argsort(-abs(found[0].correlations))],
    )


def test_z_scores_do_not_depend_on_the_other_samples():
    model = pf.PCluster(1, standardize=True, transpose=True).fit(study(1)[0].T)
    new = study(2)[0].T
    np.testing.assert_allclose(model.transform(new[::2]), model.transform(new)[::2], atol=1e-6)
    np.testing.assert_allclose(model.transform(new[:1]), model.transform(new)[:1], atol=1e-6)


def test_logarithms_of_any_base_score_as_their_counts(found):
    counts = study(2)[0]
    expected = found.project(counts)
    np.testing.assert_allclose(found.project(np.log2(1 + counts / counts.sum() * 1e6)), expected, atol=1e-6)
    np.testing.assert_allclose(found.project(np.log10(1 + 0.37 * counts), scale="log10"), expected, atol=1e-6)
