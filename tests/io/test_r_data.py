"""R's files, written here in the format of "R Internals", section 1.8."""

import gzip
import struct

import numpy as np
import pytest

import patternfold as pf

pytest.importorskip("rdata")

NA, NULL = -(2**31), struct.pack(">i", 254)


def ints(*values):
    return struct.pack(f">{len(values)}i", *values)


def text(word):
    return ints(9 | 8 << 12, len(word.encode())) + word.encode()


def pairs(items):
    return b"".join(ints(2 | 1 << 10, 1) + text(name) + value for name, value in items.items()) + NULL


def r(cells, attributes=None):
    """A vector of whole numbers, reals, strings or other objects; for None, an S4 object."""
    if cells is None:
        kind, body = 25, b""
    else:
        kinds = {int: (13, ints), float: (14, struct.Struct(">d").pack), str: (16, text), bytes: (19, bytes)}
        kind, pack = kinds[type(cells[0])]
        body = ints(len(cells)) + b"".join(map(pack, cells))
    if not attributes:
        return ints(kind) + body
    return ints(kind | 1 << 9 | ("class" in attributes) << 8) + body + pairs(attributes)


def rds(content, lead=b""):
    return gzip.compress(lead + b"X\n" + ints(2, 0x40400, 0x20300) + content)


def frame(names, columns, row_names=(NA, -3)):
    return r(columns, {"names": r(names), "class": r(["data.frame"]), "row.names": r(row_names)})


IDS = ["007", "NA", "gène"]
NAMES = r([r(IDS), r(["a", "b"])])
MATRIX = r([1, NA, 0, 4, 5, 6], {"dim": r([3, 2]), "dimnames": NAMES})
COLUMNS = [r([1, NA, 0]), r([4.0, 5.0, 6.0])]
DAYS = r([18000.0, 18001.0, 18002.0], {"class": r(["Date"])})
SLOTS = {"i": r([0, 1, 0, 1, 2]), "p": r([0, 2, 5]), "Dim": r([3, 2]), "Dimnames": NAMES}
TABLES = {
    "matrix": rds(MATRIX),
    "row names": rds(frame(["a", "b"], COLUMNS, IDS)),
    "tibble": rds(frame(["gene", "a", "b", "day"], [r(IDS), *COLUMNS, DAYS])),
    "some rows": rds(frame(["gene", "a", "b"], [r(IDS), *COLUMNS], [9, 2, 4])),
    "sparse": rds(r(None, SLOTS | {"x": r([1.0, np.nan, 4.0, 5.0, 6.0]), "class": r(["dgCMatrix"])})),
    "workspace": rds(pairs({"note": r(["May"]), "counts": MATRIX}), b"RDX2\n"),
}


@pytest.mark.parametrize("content", TABLES.values(), ids=TABLES)
def test_matrices_and_data_frames(content, read):
    matrix = read(content)
    np.testing.assert_array_equal(matrix.block(), [[1, 4], [np.nan, 5], [0, 6]])
    assert (list(matrix.row_names), list(matrix.col_names)) == (IDS, ["a", "b"])


def test_one_of_several_tables_must_be_chosen(read):
    content = rds(pairs({"counts": MATRIX, "ones": r([1, 1], {"dim": r([1, 2])})}), b"RDX2\n")
    with pytest.raises(pf.InputError, match="--sheet: counts, ones"):
        read(content)
    assert read(content, sheet="ones").values.tolist() == [[1, 1]]


REFUSALS = {
    r"saveRDS\(x\$counts, ": r([MATRIX], {"names": r(["counts"]), "class": r(["DGEList"])}),
    r"saveRDS\(SeuratObject::LayerData\(x": r(None, {"assays": r([MATRIX]), "class": r(["Seurat"])}),
    r"SummarizedExperiment::assay\(x\)": r(None, {"class": r(["SingleCellExperiment"])}),
    r"saveRDS\(x\[\[1\]\]": r([MATRIX, MATRIX]),
    "make.unique": frame(["a", "a"], COLUMNS),
    "cut short or damaged": MATRIX[:30],
}


@pytest.mark.parametrize(("message", "content"), REFUSALS.items(), ids=REFUSALS)
def test_other_objects_get_the_line_that_exports_them(message, content, read):
    with pytest.raises(pf.InputError, match=message):
        read(rds(content))
