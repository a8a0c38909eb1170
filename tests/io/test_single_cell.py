import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import patternfold as pf
from patternfold.core.matrix import as_matrix

COUNTS = np.array([[2, 0], [950, 1200], [0, 5]])
FEATURES = [
    ("E1", "AA", "Gene Expression"),
    ("CD4_ADT", "CD4", "Antibody Capture"),
    ("E2", "CD4", "Gene Expression"),
]
IDS, SYMBOLS, TYPES = zip(*FEATURES, strict=True)
CELLS = ["AAC-1", "AAG-1"]
GENES = {"AAC-1": {"E1": 2, "E2": 0}, "AAG-1": {"E1": 0, "E2": 5}}


def write_10x(folder, matrix, features, barcodes, counts=COUNTS, cells=CELLS):
    with (gzip.open if matrix.endswith(".gz") else open)(folder / matrix, "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.coo_array(counts))
    sep = "," if ".csv" in features else "\t"
    for name, lines in ((features, map(sep.join, FEATURES)), (barcodes, cells)):
        text = "\n".join(lines).encode()
        (folder / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    return folder / matrix


def write_h5(path, groups):
    with pytest.importorskip("h5py").File(path, "w") as file:
        for name, (counts, texts) in groups.items():
            block = scipy.sparse.csc_array(counts)
            for part in ("data", "indices", "indptr", "shape"):
                file[f"{name}/{part}"] = getattr(block, part)
            for part, cells in texts.items():
                file[f"{name}/{part}"] = np.array(cells, "S")
    return path


def folder(tmp_path):
    return write_10x(tmp_path, "matrix.mtx", "features.tsv", "barcodes.tsv").parent


def cell_ranger_3(tmp_path):
    texts = {"barcodes": CELLS, "features/id": IDS, "features/name": SYMBOLS, "features/feature_type": TYPES}
    return write_h5(tmp_path / "filtered.h5", {"matrix": (COUNTS, texts)})


def h5ad(tmp_path):
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(scipy.sparse.csr_matrix(COUNTS.T), var={"feature_types": list(TYPES)})
    cells.obs_names, cells.var_names = CELLS, IDS
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


@pytest.mark.parametrize("write", [folder, cell_ranger_3, h5ad])
def test_antibodies_stay_out_of_the_genes(write, tmp_path):
    matrix = pf.read(path := write(tmp_path))
    assert (matrix.to_frame().to_dict(), matrix.absent) == (GENES, "zero")
    assert "1 Antibody Capture" in matrix.source["summary"]
    assert pf.read(path, feature_type="antibody capture").block().tolist() == [[950, 1200]]


def test_feature_types_are_checked(tmp_path):
    np.testing.assert_array_equal(pf.read(folder(tmp_path), feature_type="all").block(), COUNTS)
    with pytest.raises(pf.InputError, match="choose from Gene Expression, Antibody Capture or all"):
        pf.read(tmp_path, feature_type="Peaks")


@pytest.mark.parametrize(
    "files",
    [
        "GSM7_wt_matrix.mtx.gz GSM7_wt_features.tsv.gz GSM7_wt_barcodes.tsv.gz",
        "GSM7_wt.mtx.gz GSM7_wt.genes.tsv.gz GSM7_wt.barcodes.tsv.gz",
        "GSM7_matrix_wt.mtx GSM7_features_wt.tsv GSM7_barcodes_wt.tsv",
        "GSM7_wt-counts.mtx GSE5_features.csv GSM7_wt-barcodes.txt",
        "UniqueAndMult-EM.mtx features.tsv barcodes.tsv",
    ],
)
def test_10x_files_under_other_names(files, tmp_path):
    path = write_10x(tmp_path, *files.split())
    assert pf.read(tmp_path).to_frame().to_dict() == GENES
    write_10x(
        tmp_path, "GSM8_ko_matrix.mtx", "GSM8_ko_features.tsv", "GSM8_ko_barcodes.tsv", cells=["x", "y"]
    )
    assert pf.read(path).to_frame().to_dict() == GENES
    with pytest.raises(pf.InputError, match=r"2 \.mtx files; name one"):
        pf.read(tmp_path)


def test_a_starsolo_folder_is_read_from_its_main_matrix(tmp_path):
    write_10x(tmp_path, "UniqueAndMult-EM.mtx", "features.tsv", "barcodes.tsv", COUNTS * 1.5)
    assert pf.read(folder(tmp_path)).to_frame().to_dict() == GENES


def test_cells_by_genes_are_turned(tmp_path):
    path = write_10x(
        tmp_path, "cells_x_genes.mtx", "cells_x_genes.genes.txt", "cells_x_genes.barcodes.txt", COUNTS.T
    )
    assert pf.read(path).to_frame().to_dict() == GENES


def test_cell_ranger_2_has_a_group_for_each_genome(tmp_path):
    groups = {
        genome: (COUNTS[[row]], {"barcodes": CELLS, "genes": [IDS[row]], "gene_names": [SYMBOLS[row]]})
        for genome, row in (("hg19", 0), ("mm10", 2))
    }
    path = write_h5(tmp_path / "filtered.h5", groups)
    assert pf.read(path).to_frame().to_dict() == GENES
    assert list(pf.read(path, layer="mm10", id_column="symbol").row_names) == ["CD4"]
    groups["mm10"][1]["barcodes"] = ["x", "y"]
    with pytest.raises(pf.InputError, match="different cells; choose one with --layer: hg19, mm10"):
        pf.read(write_h5(path, groups))
    with pytest.raises(pf.InputError, match="neither h5ad nor"):
        pf.read(write_h5(path, {"other": (COUNTS, {})}))


def test_parse_has_cells_in_rows_even_when_square(tmp_path):
    scipy.io.mmwrite(tmp_path / "count_matrix.mtx", scipy.sparse.coo_array([[2, 0], [7, 5]]))
    (tmp_path / "all_genes.csv").write_text("gene_id,gene_name,genome\nE1,AA,hg38\nE2,CD4,hg38\n")
    (tmp_path / "cell_metadata.csv").write_text("bc_wells,sample,gene_count\n01_01_14,wt,1\n01_02_07,ko,2\n")
    matrix = pf.read(tmp_path)
    assert matrix.to_frame().to_dict() == {"01_01_14": {"E1": 2, "E2": 0}, "01_02_07": {"E1": 7, "E2": 5}}
    assert matrix.col_annotations == {"sample": ["wt", "ko"], "gene_count": ["1", "2"]}
    assert matrix.row_annotations["gene_name"] == ["AA", "CD4"]


@pytest.mark.parametrize(
    ("genes", "counts"),
    [("E1 E2", [[2, 0], [0, 5]]), ("E1 E2 E1-U E2-U E1-A E2-A", [[1, 0, 0, 0, 1, 0], [0, 2, 0, 2, 0, 1]])],
    ids=["genes", "USA mode"],
)
def test_alevin_fry(genes, counts, tmp_path):
    (inner := tmp_path / "alevin").mkdir()
    scipy.io.mmwrite(inner / "quants_mat.mtx", scipy.sparse.coo_array(counts))
    (inner / "quants_mat_rows.txt").write_text("\n".join(CELLS))
    (inner / "quants_mat_cols.txt").write_text(genes.replace(" ", "\n"))
    assert pf.read(tmp_path).to_frame().to_dict() == GENES


@pytest.fixture
def cells():
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(scipy.sparse.csr_matrix(COUNTS[::2].T), obs={"kind": ["T", "T"]})
    cells.obs_names, cells.var_names = CELLS, IDS[::2]
    return cells


@pytest.mark.filterwarnings("ignore")
def test_mudata_gives_its_rna_or_is_refused_by_name(cells, tmp_path):
    mudata = pytest.importorskip("mudata")
    proteins = cells[:, :1].copy()
    proteins.var_names = ["CD4_ADT"]
    both = mudata.MuData({"prot": proteins, "rna": cells})
    both.obs["donor"] = ["d1", "d2"]
    both.write(tmp_path / "both.h5mu")
    both.write_zarr(tmp_path / "both.zarr")
    assert pf.read(tmp_path / "both.h5mu").to_frame().to_dict() == GENES
    assert pf.read(tmp_path / "both.h5mu").col_annotations["donor"] == ["d1", "d2"]
    assert list(pf.read(tmp_path / "both.zarr", layer="prot").row_names) == ["CD4_ADT"]
    with pytest.raises(pf.InputError, match=r"MuData, as in mdata\['rna'\]; it has prot, rna"):
        pf.discover(both)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layout", ["tocsr", "tocsc", "toarray"])
def test_zarr_and_lazy_anndata(layout, cells, tmp_path):
    pytest.importorskip("xarray")
    pytest.importorskip("dask")
    from anndata.experimental import read_lazy

    cells.X, cells.obsm["X_umap"] = getattr(cells.X, layout)(), np.eye(2)
    cells.write_zarr(path := tmp_path / "cells.zarr")
    lazy = read_lazy(path)
    lazy.X = lazy.X.rechunk({0: 1})
    for matrix in (pf.read(path), as_matrix(lazy)):
        assert (matrix.to_frame().to_dict(), matrix.col_annotations) == (GENES, {"kind": ["T", "T"]})
        assert matrix.embedding[1].tolist() == [[1, 0], [0, 1]]


def test_a_missing_hdf5_filter_is_no_damage(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := cell_ranger_3(tmp_path), "r+") as file:
        values = file["matrix"].pop("data")[:]
        data = file.create_dataset(  # HDF5 keeps this number for tests, so no plugin has it.
            "matrix/data",
            values.shape,
            values.dtype,
            chunks=values.shape,
            compression=256,
            allow_unknown_filter=True,
        )
        data.id.write_direct_chunk((0,), values.tobytes())
    with pytest.raises(pf.InputError, match=r"needs an HDF5 filter \(pip install hdf5plugin"):
        pf.read(path)
