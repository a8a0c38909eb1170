import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import patternfold as pf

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
