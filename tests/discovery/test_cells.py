"""Gene programs in single cells: against planted truth, a dense oracle, noise and labelled blood cells."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array, csr_array, hstack

import patternfold as pf
from patternfold.core import large
from patternfold.core.recognition import recognise
from patternfold.datasets import make_cells
from patternfold.discovery.cells.activity import nearest_cells
from patternfold.discovery.cells.axes import cell_axes


@pytest.fixture(scope="module")
def planted():
    return make_cells((1500, 900), (0.3, 0.15, 0.04), depth=700, strength=2, random_state=0)


@pytest.fixture(scope="module")
def found(planted):
    return pf.discover(planted[0], absent="zero")


def members(clusters):
    return [(cluster.rows.tolist(), cluster.cols.tolist()) for cluster in clusters]


def log_normalised(counts, log=np.log):
    return log(1 + counts / counts.sum(axis=0) * 1e4)


def scaled(values):
    values = values[values.std(axis=1) > 0]
    return ((values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)).clip(max=10)


def test_planted_programs_come_back_with_their_cells(planted, found):
    assert len(found) == 3
    assert pf.metrics.recovery(found, planted[1]) > 0.92
    assert pf.metrics.recovery([(c.rows, c.active_cols) for c in found], planted[1]) > 0.92
    assert found.matrix.is_sparse
    assert (found.preparation.kind, found.preparation.scale) == ("cells", "linear")


@pytest.mark.parametrize(
    ("form", "seen"),
    [
        (lambda counts: counts, "linear"),
        (lambda counts: csc_array(counts.astype(np.int32)), "linear"),
        (lambda counts: counts / counts.sum(axis=0) * 1e6, "linear"),
        (np.log1p, "ln"),
        (log_normalised, "ln"),
        (lambda counts: np.log1p(counts / counts.sum(axis=0) * 1e6), "ln"),
        (lambda counts: np.log2(1 + counts / counts.sum(axis=0) * 1e6), "log2"),
        (lambda counts: log_normalised(counts, np.log10), "log10"),
        (lambda counts: log_normalised(counts, np.log2), "log2"),
    ],
)
def test_every_form_of_the_counts_gives_the_same_programs(planted, found, form, seen):
    again = pf.discover(form(planted[0].toarray()), absent="zero")
    assert again.preparation.scale == seen
    assert pf.metrics.recovery(again, members(found)) > 0.99
    np.testing.assert_allclose(again.activity, found.activity, atol=0.05)


def test_scaled_values(planted):
    logs = log_normalised(planted[0].toarray())
    kept = np.flatnonzero(logs.std(axis=1) > 0)
    again = pf.discover(scaled(logs))
    assert again.preparation.undetected == "row minimum"
    assert pf.metrics.recovery([(kept[c.rows], c.cols) for c in again], planted[1]) > 0.9


def test_the_input_is_left_as_it_was(planted):
    counts = planted[0].copy()
    for given in (counts, matrix := pf.Matrix(counts, absent="zero", copy=True)):
        pf.discover(given, 1, absent="zero")
    np.testing.assert_array_equal(counts.data, planted[0].data)
    np.testing.assert_array_equal(matrix.values.data, planted[0].data)


@pytest.mark.parametrize("form", [lambda c: c, np.log1p, log_normalised, lambda c: scaled(log_normalised(c))])
@pytest.mark.parametrize(("dispersion", "spread"), [(0.001, 0.4), (1, 0.9)])
def test_independent_genes_give_nothing(form, dispersion, spread):
    rng = np.random.default_rng(1)
    means = rng.lognormal(-1.5, 1.5, (700, 1)) * rng.lognormal(0, spread, 600)
    counts = rng.poisson(means * rng.gamma(1 / dispersion, dispersion, means.shape))
    nothing = pf.discover(form(counts))
    assert (len(nothing), "single cells" in nothing.notes[0]) == (0, True)


def test_the_axes_are_those_of_the_dense_matrix():
    counts = make_cells((60, 700), (0.3, 0.2), program_size=10, depth=60, random_state=0)[0]
    counts.data = np.log1p(counts.data)
    axes = cell_axes(counts)
    centred = counts.toarray()[axes.genes][:, axes.is_cell]
    centred -= centred.mean(axis=1, keepdims=True)
    weighted = centred * axes.scales[:, None]
    np.testing.assert_allclose(np.linalg.norm(weighted, axis=1), axes.weights, rtol=1e-4)
    # With as many axes as genes, they differ from the weighted values in the part put down to depth alone.
    depths = axes.depths[axes.is_cell]
    difference = axes.loadings @ axes.scores[axes.is_cell].T - weighted
    np.testing.assert_allclose(difference - difference @ depths @ depths.T, 0, atol=1e-4)


def test_neighbours_are_the_nearest_within_a_leaf_and_near_across_them():
    rng = np.random.default_rng(0)
    groups = rng.integers(30, size=9000)
    points = (rng.normal(size=(30, 8))[groups] + rng.normal(0, 0.05, (9000, 8))).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    assert (groups[nearest_cells(points, 5)] == groups[:, None]).mean() > 0.99
    few = rng.normal(size=(300, 8))
    few /= np.linalg.norm(few, axis=1, keepdims=True)
    np.testing.assert_array_equal(np.sort(nearest_cells(few, 4)), np.sort(np.argsort(-few @ few.T)[:, :4]))


def test_tightness_is_that_of_the_dense_block(found):
    cluster = found[-1]
    block = cluster.values.astype(float) / cluster.factors[:, None]
    assert cluster.p_score == pytest.approx(np.ptp(block[:, None] - block, axis=2).max())
    assert cluster.residue == pytest.approx(pf.metrics.mean_squared_residue(block), rel=1e-4)
    assert cluster.delta >= cluster.p_score


def test_an_activity_is_the_mean_of_the_genes(found):
    for cluster in found:
        mean = found.matrix.block(cluster.rows).mean(axis=0)
        assert np.corrcoef(mean, cluster.activity)[0, 1] > 0.9
        assert cluster.activity[cluster.cols].mean() == pytest.approx(mean[cluster.cols].mean(), rel=0.15)


def test_threads_and_dask_give_the_same(planted, found, dask_client):
    for options in ({"n_jobs": 1}, {"client": dask_client}):
        again = pf.discover(planted[0], absent="zero", **options)
        assert members(again) == members(found)
        np.testing.assert_allclose(again.activity, found.activity, atol=1e-4)


def test_a_batch_is_taken_out(planted):
    counts, truth = planted
    batch = np.where(np.isin(np.arange(counts.shape[1]), truth[0][1]), "a", "b")
    adjusted = pf.discover(counts, absent="zero", adjust_for=batch)
    assert adjusted.matrix.is_sparse
    assert len(adjusted) == 2
    assert pf.metrics.recovery(adjusted, truth[1:]) > 0.9


def test_empty_droplets_get_no_activity(planted):
    counts, truth = planted
    ambient = counts.sum(axis=1)[:, None] / counts.sum()
    empty = csr_array(np.random.default_rng(0).poisson(8 * ambient, (len(ambient), 2000)).astype(np.float32))
    unfiltered = pf.discover(hstack([counts, empty]), absent="zero")
    assert pf.metrics.recovery(unfiltered, truth) > 0.92
    assert unfiltered.activity.isna().all().tolist() == [False] * 900 + [True] * 2000


def test_options(planted, found):
    counts, truth = planted
    genes, cells = truth[2]
    for including in ({"rows": genes[3]}, {"cols": np.setdiff1d(cells, np.r_[truth[0][1], truth[1][1]])[0]}):
        assert (
            pf.metrics.recovery(pf.discover(counts, absent="zero", including=including)[:1], truth[2:]) > 0.9
        )
    assert len(pf.discover(counts, absent="zero", min_cols=100)) == 2
    assert min(pf.discover(counts, 2, absent="zero", stability=True).stats["stability"]) > 0.85
    top = pf.discover(counts, absent="zero", top_rows=500)
    assert (top.matrix.absent, np.count_nonzero(top.matrix.values.sum(axis=1))) == ("zero", 500)
    assert len(pf.discover(counts, absent="zero", transform="log2", normalize=True, standardize=True)) == 3
    with pytest.warns(pf.IncompleteWarning):
        assert not pf.discover(counts, absent="zero", time_limit=0).complete


def test_projection(planted, found):
    counts, truth = planted
    np.testing.assert_allclose(found.project(counts, absent="zero"), found.activity, atol=1e-3)
    for cols in (slice(400), slice(40)):
        again = found.project(counts[:, cols], absent="zero").to_numpy()
        assert np.corrcoef(again.ravel(), found.activity.to_numpy()[:, cols].ravel())[0, 1] > 0.9
    bulk = np.column_stack([counts[:, cells].sum(axis=1) for _, cells in truth])
    own = pf.metrics.jaccard(found, truth).argmax(axis=1)
    assert found.project(bulk).to_numpy().argmax(axis=1).tolist() == own.tolist()


def test_similar_genes_are_of_one_program(planted):
    counts, truth = planted
    genes = truth[1][0]
    assert np.isin(pf.similar(counts, genes[0], n=10, absent="zero").rows, genes).all()


def test_what_is_not_single_cells():
    rng = np.random.default_rng(0)
    bulk = rng.poisson(rng.lognormal(2, 3, (500, 1)), (500, 150))
    proteins = rng.lognormal(18, 2, (500, 1)) * rng.lognormal(0, 0.2, (500, 150))
    proteins *= rng.random(proteins.shape) < rng.random((500, 1))
    floored = np.maximum(rng.lognormal(2, 1, (500, 150)), 20)
    few = rng.poisson(0.2, (500, 60))
    assert not any(
        recognise(pf.Matrix(x)).preparation.kind == "cells"
        for x in (bulk, proteins, floored, few, rng.normal(size=(50, 900)))
    )


@pytest.fixture
def adata(planted):
    anndata = pytest.importorskip("anndata")
    counts, truth = planted
    kinds = np.where(np.isin(np.arange(counts.shape[1]), truth[2][1]), "rare", "common")
    obs = pd.DataFrame({"leiden": (np.arange(900) % 12).astype(str), "cell_type": kinds}).rename("c{}".format)
    var = pd.DataFrame(index=[f"g{i}" for i in range(counts.shape[0])])
    places = np.random.default_rng(0).normal(size=(900, 2))
    return anndata.AnnData(counts.T.tocsr(), obs, var, obsm={"X_pca": places + 1, "X_umap": places})


def test_annotate_puts_programs_where_scanpy_looks(adata, tmp_path):
    found = pf.discover(adata)
    part = adata[::-2, 100:].copy()
    found.annotate(part)
    np.testing.assert_allclose(part.obs["program_1"], found.activity.loc[1, part.obs_names], rtol=1e-6)
    np.testing.assert_array_equal(part.obsm["X_program"][:, 1], part.obs["program_1"])
    weights = pd.Series(found[1].factors, found[1].row_names).reindex(part.var_names, fill_value=0)
    np.testing.assert_allclose(part.varm["program"][:, 1], weights, rtol=1e-6)
    part.write_h5ad(tmp_path / "part.h5ad")

    found[:1].annotate(part)
    assert [name for name in part.obs if name.startswith("program")] == ["program_0"]
    adata.obs["program_2"] = "mine"
    with pytest.raises(pf.InputError, match="program_2"):
        found.annotate(adata)
    assert "program_0" not in adata.obs
    part.obs_names = part.obs_names + "-1"
    with pytest.raises(pf.InputError, match="no cell matches"):
        found.annotate(part)


@pytest.mark.parametrize("layout", ["tocsr", "tocsc", "toarray"])
def test_a_file_larger_than_memory_gives_the_same(adata, found, tmp_path, monkeypatch, layout):
    import anndata

    adata.X = getattr(adata.X, layout)()
    adata.write_h5ad(path := tmp_path / "cells.h5ad")
    monkeypatch.setattr(large, "memory", lambda: path.stat().st_size // 4)
    monkeypatch.setattr("patternfold.io.limits.memory", large.memory)
    monkeypatch.setattr(large, "PIECE_ENTRIES", 30_000)
    for given in (anndata.read_h5ad(path, backed="r+"), pf.read(path)):
        again = pf.discover(given)
        assert members(again) == members(found)
        held = again.matrix.values.data
        while isinstance(held.base, np.ndarray):
            held = held.base
        assert isinstance(held, np.memmap)


def test_from_a_file_to_a_report_and_back_to_a_file(adata, command, tmp_path):
    import anndata

    adata.write_h5ad(tmp_path / "cells.h5ad")
    done = command("discover", "cells.h5ad", "-o", "run")
    assert "up in cell_type=rare" in done.stdout
    assert "14 sample groups and traits tested" in done.stderr  # Leiden's numbers are no trait.
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert all(words in page for words in ("UMAP 1", "Activity by cell_type", "cell_type is rare"))

    found = pf.load(tmp_path / "run")
    np.testing.assert_allclose(found.matrix.embedding[1], adata.obsm["X_umap"], rtol=1e-6)
    found.export(tmp_path / "out.h5ad")
    again = anndata.read_h5ad(tmp_path / "out.h5ad")
    np.testing.assert_allclose(again.obsm["X_program"].T, found.activity, rtol=1e-6)
    assert (found.matrix.values != again.X.T).nnz == 0
    assert again.obs["cell_type"].tolist() == adata.obs["cell_type"].tolist()
    assert list(again.obsm) == ["X_program", "X_umap"]


@pytest.mark.parametrize("layer", [None, "raw"])
def test_blood_cells_have_their_programs_and_no_junk(data, layer):
    found = pf.discover(pf.read(data / "expression/10x_pbmc68k_reduced.h5ad", layer=layer))
    types = np.array(found.matrix.col_annotations["bulk_labels"])
    for marker, is_type in {
        "CD3E": np.char.startswith(types, "CD4+") | np.char.startswith(types, "CD8+"),
        "MS4A1": types == "CD19+ B",
        "GNLY": (types == "CD56+ NK") | (types == "CD8+ Cytotoxic T"),
        "FCGR3A": types == "CD14+ Monocyte",
    }.items():
        assert max(is_type[c.cols].mean() for c in found if marker in c.row_names) > 0.65, marker
    assert min(found.n_cols) >= 10
    assert pf.enrich_samples(found).groupby("cluster")["p_adjusted"].min().max() < 1e-10


def test_sorted_cells_are_told_apart(data):
    found = pf.discover(pf.read(data / "known/cells/pbmc_sorted"))
    types = pd.read_csv(data / "known/cells/pbmc_sorted.labels.csv")["celltype"].to_numpy()
    order = np.argsort(-found.activity.to_numpy(), axis=1)
    hits = [(types == name)[order].cumsum(axis=1) for name in np.unique(types)]
    assert np.mean([np.max(2 * each / (np.arange(1, len(types) + 1) + each[0, -1])) for each in hits]) > 0.72


def test_blocks_with_no_noise():
    values = np.zeros((100, 200))
    values[:10, :30], values[10:20, 30:70] = 1, 2
    expected = [(list(range(10)), list(range(30))), (list(range(10, 20)), list(range(30, 70)))]
    assert sorted(members(pf.discover(values, kind="cells"))) == expected


def test_a_panel_of_fewer_genes_than_axes():
    counts, truth = make_cells((50, 1500), (0.3, 0.15), program_size=8, depth=35, random_state=0)
    found = pf.discover(counts, 2, absent="zero")
    assert pf.metrics.recovery([(c.rows, [0]) for c in found], [(genes, [0]) for genes, _ in truth]) > 0.85


def test_a_container_has_its_own_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(large, "_CONTAINER_LIMIT", limit := tmp_path / "memory.max")
    whole = large.memory()
    for text, expected in (("max\n", whole), ("1000000\n", 1_000_000)):
        limit.write_text(text)
        assert large.memory() == expected


def test_cells_wait_for_an_adaptive_cluster(planted, found, empty_cluster):
    empty_cluster.cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=100)
    assert members(pf.discover(planted[0], absent="zero", client=empty_cluster)) == members(found)


@pytest.mark.parametrize("stray", [np.nan, -0.1])
def test_one_stray_value_changes_nothing(planted, found, stray):
    counts = planted[0].toarray()
    counts[np.unravel_index(counts.argmin(), counts.shape)] = stray
    assert members(pf.discover(counts)) == members(found)


def test_a_sample_scores_the_same_as_counts_or_logarithms_and_alone(planted, found):
    counts, truth = planted
    bulk = np.column_stack([counts[:, cells[:20]].sum(axis=1) for _, cells in truth]).astype(float)
    expected = found.project(bulk).to_numpy()
    for logs in (np.log2(1 + bulk), np.log1p(bulk / bulk.sum(axis=0) * 1e6)):
        np.testing.assert_allclose(found.project(logs), expected, rtol=1e-3)
        np.testing.assert_allclose(found.project(logs[:, :1]), expected[:, :1], rtol=1e-3)
    bulk[found[0].rows[::2]] = np.nan
    assert found.project(bulk).iloc[0].max() == pytest.approx(expected[0].max(), rel=0.25)


def test_cells_in_the_rows_are_noticed(planted):
    with pytest.raises(pf.InputError, match="--transpose"):
        pf.discover(planted[0].toarray().T)
    assert pf.discover(planted[0][:300].toarray().T, kind="cells").preparation.kind == "cells"


def test_a_long_table_of_counts_lacks_only_its_zeros(planted, found):
    assert members(pf.discover(planted[0], absent="missing")) == members(found)
