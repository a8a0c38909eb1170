"""What the .h5ad export gives back of the AnnData that was searched."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import patternfold as pf

anndata = pytest.importorskip("anndata")


@pytest.fixture(scope="module")
def adata():
    counts, _ = pf.datasets.make_cells((600, 400), random_state=0)
    counts = counts.T.toarray()
    counts[0] = np.arange(counts.shape[1]) == 0  # An empty droplet.
    rng, n = np.random.default_rng(0), len(counts)
    obs = {
        "stage": pd.Categorical(rng.choice(["early", "late", None], n), ["late", "unused", "early"], True),
        "leiden": pd.Categorical(rng.integers(12, size=n).astype(str), list(map(str, range(12)))),
        "dose": pd.Categorical(rng.choice([10, 2], n), [10, 2]),
        "day": rng.integers(3, size=n),
        "doublet": rng.random(n) < 0.1,
        "reads": pd.array([None, *range(n - 1)], "Int64"),
        "CD4/CD8": rng.random(n, np.float32),
    }
    var = {"mt": np.arange(counts.shape[1]) < 5, "entrez": "007", "means": counts.mean(axis=0)}
    obsm = {"X_pca": rng.normal(size=(n, 50))}
    return anndata.AnnData(
        counts, pd.DataFrame(obs).rename("c{}".format), pd.DataFrame(var).rename("g{}".format), obsm=obsm
    )


@pytest.fixture(scope="module")
def run(adata, tmp_path_factory):
    pf.discover(adata).save(folder := tmp_path_factory.mktemp("cells") / "run")
    return folder


@pytest.fixture
def exported(run, tmp_path):
    pf.load(run).export(tmp_path / "out.h5ad")
    return anndata.read_h5ad(tmp_path / "out.h5ad")


def test_annotations_keep_their_types_and_order(adata, exported):
    expected = adata.obs.rename(columns={"CD4/CD8": "CD4_CD8"})
    pd.testing.assert_frame_equal(exported.obs[expected.columns], expected)
    pd.testing.assert_frame_equal(exported.var, adata.var)


def test_no_cut_embedding_poses_as_whole_and_no_activity_is_nan(exported):
    assert sorted(exported.obsm) == ["X_pca_2d", "X_program"]
    assert np.isnan(exported.obs["program_0"].iloc[0])
    assert np.isfinite(exported.obsm["X_program"]).all()


@pytest.mark.filterwarnings("ignore")
def test_scanpy_runs_on_the_export(exported):
    scanpy = pytest.importorskip("scanpy")
    scanpy.pp.calculate_qc_metrics(exported, qc_vars=["mt"], percent_top=None, inplace=True)
    scanpy.pp.neighbors(exported, use_rep="X_program", key_added="programs")
    scanpy.pp.pca(exported, 20)
    scanpy.pp.neighbors(exported, n_pcs=20)
    assert exported.obsp["connectivities"].nnz
    assert exported.obs["pct_counts_mt"].iloc[1:].between(0, 100).all()


def test_a_full_disk_is_an_error_and_no_crash(run, tmp_path):
    pytest.importorskip("resource")
    code = (
        "import resource, sys, patternfold as pf\n"
        "found = pf.load(sys.argv[1])\n"
        "for size in (100, 3000, 50_000):\n"
        "    resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))\n"
        "    try: found.export('out.h5ad')\n"
        "    except OSError as error: print(error)"
    )
    printed = subprocess.check_output([sys.executable, "-B", "-c", code, run], cwd=tmp_path, text=True)
    assert printed.count("File too large: 'out.h5ad'") == 3
    assert not list(tmp_path.iterdir())
