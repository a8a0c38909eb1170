"""Real files, against a pandas or SciPy call that is told everything."""

import numpy as np
import pandas as pd
import pytest
import scipy.io

import patternfold as pf

# File, shape, the options that pandas needs, and the columns that hold no values.
TABLES = [
    ("gasch_prelic_yeast.txt", (2993, 173), {}, []),
    ("01_alpha_factor.csv", (1099, 18), {"index_col": 1}, ["#"]),
    ("spellman-combined.txt", (6178, 82), {}, []),
    ("all_aml_train.gct", (5857, 38), {"skiprows": 2}, ["Description"]),
    ("GSE285754_series_matrix.txt.gz", (757, 18), {"comment": "!"}, []),
    ("GDS750.soft.gz", (6091, 13), {"skiprows": 85, "nrows": 6091}, ["IDENTIFIER"]),
    ("cyano_result.cdt", (90, 5), {"skiprows": [1, 2], "index_col": 1}, ["GID", "NAME", "GWEIGHT"]),
    ("featurecounts_yeast.txt", (5292, 12), {"skiprows": 1}, ["Chr", "Start", "End", "Strand", "Length"]),
    ("counts.rpkm", (38828, 12), {"sep": ","}, []),
    ("arabidopsis_root_hormones_raw_counts.csv", (28642, 15), {"sep": ","}, []),
]


def assert_same(matrix, frame, shape):
    assert matrix.shape == shape
    np.testing.assert_allclose(matrix.block(), frame.to_numpy(), rtol=1e-12)
    assert list(matrix.row_names) == [str(name).strip() for name in frame.index]
    assert list(matrix.col_names) == list(map(str, frame.columns))


@pytest.mark.parametrize(("name", "shape", "options", "annotations"), TABLES, ids=[t[0] for t in TABLES])
def test_expression_tables(data, name, shape, options, annotations):
    path = data / "expression" / name
    frame = pd.read_csv(path, **{"sep": "\t", "index_col": 0} | options)
    matrix = pf.read(path)
    assert_same(matrix, frame.drop(columns=annotations), shape)
    assert list(matrix.row_annotations) == annotations


def test_planted(data):
    paths = sorted(data.glob("planted/*_data?.txt"))
    assert len(paths) == 8
    for path in paths:
        frame = pd.read_csv(path, sep="\t", index_col=0)
        assert_same(pf.read(path), frame, (150, 100))


def test_yeast_needs_its_missing_value_settled(data):
    path, genes = data / "yeast/yeast.matrix", data / "yeast/yeast.genes"
    frame = pd.read_csv(path, sep=r"\s+", header=None).set_axis(genes.read_text().split())
    with pytest.raises(pf.InputError, match=r"--missing -1 .* --missing none"):
        pf.read(path)
    assert_same(pf.read(path, missing="none", row_names=genes), frame, (2884, 17))
    assert_same(pf.read(path, missing=-1, row_names=genes), frame.where(frame != -1), (2884, 17))


def test_movielens(data):
    path = data / "movielens/ratings.csv"
    matrix = pf.read(path)
    assert_same(
        matrix, pd.read_csv(path).pivot(index="userId", columns="movieId", values="rating"), (610, 9724)
    )
    assert (matrix.absent, matrix.values.nnz) == ("missing", 100836)


def test_10x_folder(data):
    folder = data / "expression/10x_v3"
    genes, cells = (
        pd.read_csv(folder / f"{n}.tsv.gz", sep="\t", header=None) for n in ("features", "barcodes")
    )
    frame = pd.DataFrame(scipy.io.mmread(folder / "matrix.mtx.gz").toarray(), genes[0], cells[0])
    matrix = pf.read(folder)
    assert_same(matrix, frame, (507, 1107))
    assert (matrix.absent, matrix.row_annotations["symbol"]) == ("zero", list(genes[1]))


def test_h5ad(data):
    path = data / "expression/10x_pbmc68k_reduced.h5ad"
    anndata = pytest.importorskip("anndata")
    assert_same(pf.read(path), anndata.read_h5ad(path).to_df().T, (765, 700))


def test_geo_sample_facts(data):
    series = pf.read(data / "expression/GSE285754_series_matrix.txt.gz").col_annotations
    assert (series["title"][0], series["strain"][0]) == ("AD-Veh-rep1", "5xFAD")
    dataset = pf.read(data / "expression/GDS750.soft.gz").col_annotations
    assert dataset["agent"][:3] == ["tunicamycin", "tunicamycin", "DTT"]
    assert dataset["title"][0] == "W303 +TM A"
