import gzip
import hashlib
import io
import tarfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xlsxwriter

import patternfold as pf
from patternfold.core.matrix import as_matrix
from patternfold.io import limits
from patternfold.io.side import read_ids, read_rows, read_table

MARKET = "%%MatrixMarket matrix "
GCT = "#1.3\n2\t2\t1\t1\nid\tpr\t10\t20\ndose\tna\t0.1\t1\n5\t9\t1\t2\n6\t8\t3\t\n"


def test_gct_fields_are_annotations(read):
    matrix = read(GCT)
    np.testing.assert_array_equal(matrix.values, [[1, 2], [3, np.nan]])
    assert (matrix.row_annotations, matrix.col_annotations) == ({"pr": ["9", "8"]}, {"dose": ["0.1", "1"]})
    assert (*matrix.row_names, *matrix.col_names) == ("5", "6", "10", "20")


def test_gct_follows_its_own_rules(read, parser):
    lines = ["#1.3", "2\t2\t1\t3", "id\tnote\ta\tb", *["qc\t-666\t1|2|3|4\t-666"] * 3]
    text = "\n".join([*lines, 'p1\t"open\t7.125\t-666', 'p2\t3" end\t5\t8.001'])
    matrix = read(text)
    np.testing.assert_array_equal(matrix.values, [[7.125, np.nan], [5, 8.001]])
    assert (matrix.row_annotations["note"], matrix.col_annotations["qc"]) == (
        ['"open', '3" end'],
        ["1|2|3|4", ""],
    )
    assert read(text, missing="none").values[0, 1] == -666
    three_decimals = "#1.2\n6\t1\nName\tDescription\ta\n" + "".join(f"p\tna\t{i}.125\n" for i in range(1, 6))
    assert read(three_decimals + "p\tna\t4\n").values[-2:, 0].tolist() == [5.125, 4]
    assert read("#1.2;;\n1;1;\nName;Description;a\np;x;1,5\n").values.tolist() == [[1.5]]


def test_geo_characteristics_are_read_cell_by_cell(read):
    matrix = read(
        '!Series_title\t"x"\n!Sample_characteristics_ch1\t"age: 5"\t"time: 10:30"\t"plain"\n'
        '!Sample_characteristics_ch1\t"time: 2"\t""\t"age: 7"\n!series_matrix_table_begin\n'
        '"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\n"p"\t1\t2\t3\n!series_matrix_table_end\n'
    )
    assert matrix.col_annotations == {
        "age": ["5", "", "7"],
        "time": ["2", "10:30", ""],
        "characteristics_ch1": ["", "", "plain"],
    }


@pytest.mark.parametrize(
    "text",
    [
        f"  {MARKET}coordinate real general\n  % a note\n\n  2 2 1\n  1 2 1.5\n",
        f"{MARKET}coordinate unsigned-integer general\n%\n2 2 1\n1 2 4\n",
        f"{MARKET}coordinate double hermitian\n2 2 1\n2 1 4\n",
    ],
)
def test_matrix_market_is_what_scipy_reads(text, read):
    np.testing.assert_array_equal(read(text).block(), scipy.io.mmread(io.StringIO(text)).toarray())


def test_typed_numbers_are_never_parsed_again(read):
    with pytest.raises(pf.InputError, match="give all numbers one decimal mark"):
        read(workbook(one={"A1": ["id", "a", "b"], "A2": ["g1", "1.125", "2,25"], "A3": ["g2", "3", "4"]}))
    mixed = workbook(one={"A1": ["id", "a", "b"], "A2": ["g1", 1.125, "2,5"], "A3": ["g2", "0,75", 1e-7]})
    for options in ({}, {"decimal": ","}):
        assert read(mixed, **options).values.tolist() == [[1.125, 2.5], [0.75, 1e-7]]
    column = {f"A{i}": [f"g{i}", i + 0.125] for i in range(2, 9)}
    assert read(workbook(one={"A1": ["id", "a"], **column, "A9": ["g9", 4]})).values[0, 0] == 2.125


def test_parquet_decimals_are_numbers(read):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"a": [Decimal("1.125"), None], "b": [2.125, 3], "c": ["1,125", "0,5"]})
    np.testing.assert_array_equal(read(frame.to_parquet()).values, [[1.125, 2.125, 1.125], [np.nan, 3, 0.5]])


def test_pcl_without_weights_for_genes(read):
    matrix = read("UID\tNAME\t0\t1\nEWEIGHT\t\t1\t1\n7\t8\t2\t3\n")
    assert (matrix.values.tolist(), matrix.row_annotations) == ([[2, 3]], {"NAME": ["8"]})


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("coordinate pattern general\n% note\n2 2 1\n1 2\n", [[0, 1], [0, 0]]),
        ("coordinate integer symmetric\n2 2 2\n1 1 4\n2 1 3\n", [[4, 3], [3, 0]]),
        ("Coordinate Real Skew-Symmetric\n2 2 1\n2 1 3\n", [[0, -3], [3, 0]]),
        ("coordinate integer general\n1 2 2\n1 1 1.5\n1 1 2", [[3.5, 0]]),
        ("array real general\n2 2\n1\n2\n3\n4\n", [[1, 3], [2, 4]]),
    ],
)
def test_matrix_market(text, values, read):
    assert read(MARKET + text).block().tolist() == values


def test_10x_files_with_a_prefix(tmp_path):
    (tmp_path / "GSM1_matrix.mtx").write_text(MARKET + "coordinate integer general\n2 1 1\n2 1 7\n")
    (tmp_path / "GSM1_genes.tsv").write_text("E1\tNA\nE2\tMARCH1\n")
    (tmp_path / "GSM1_barcodes.tsv.gz").write_bytes(gzip.compress(b"AAC-1\n"))
    assert pf.read(tmp_path).to_frame().to_dict() == {"AAC-1": {"E1": 0, "E2": 7}}
    assert list(pf.read(tmp_path / "GSM1_matrix.mtx", id_column="symbol").row_names) == ["NA", "MARCH1"]
    (tmp_path / "GSM1_genes.tsv").write_text("E1\tNA\n")
    with pytest.raises(pf.InputError, match=r"genes\.tsv has 1 line"):
        pf.read(tmp_path)


@pytest.mark.filterwarnings("ignore")
def test_h5ad(tmp_path, read):
    anndata = pytest.importorskip("anndata")
    counts = np.array([[0, 1, 2], [3, 0, 0]], np.float32)
    cells = anndata.AnnData(scipy.sparse.csr_matrix(counts), layers={"twice": 2 * counts})
    cells.raw = anndata.AnnData(3 * counts)
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(path := tmp_path / "cells.h5ad")
    assert pf.read(path).absent == "zero"
    for factor, layer in enumerate([None, "twice", "raw"], 1):
        np.testing.assert_array_equal(pf.read(path, layer=layer).block(), factor * counts.T)
    with pytest.raises(pf.InputError, match="the layers are: twice, raw"):
        pf.read(path, layer="x")
    with pytest.raises(pf.InputError, match="cut short"):
        read(path.read_bytes()[:3000])
    with pytest.importorskip("h5py").File(path, "r+") as file:
        file["X/indices"][0] = 10**8
    with pytest.raises(pf.InputError, match="damaged"):
        pf.read(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata_in_memory_and_backed(form, tmp_path):
    anndata = pytest.importorskip("anndata")
    counts = np.arange(12, dtype=np.float32).reshape(3, 4)
    cells = anndata.AnnData(form(counts[:, :2] / 2), layers={"kept": form(counts[:, :2])})
    cells.raw = anndata.AnnData(form(counts), var=pd.DataFrame(index=list("abcd")))
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(path := tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(path, backed="r")
    for data, rows in [(cells, counts), (backed, counts), (cells[1:], counts[1:]), (backed[1:], counts[1:])]:
        for layer, expected in [(None, rows[:, :2] / 2), ("kept", rows[:, :2]), ("raw", rows)]:
            np.testing.assert_array_equal(as_matrix(data, layer=layer).block(), expected.T)
        assert list(as_matrix(data, layer="raw").row_names) == list("abcd")
    backed.file.close()


def test_parquet_ratings(read):
    pytest.importorskip("pyarrow")
    times = pd.to_datetime(["2021-01-01", "2020-01-01", "2020-01-01", "2020-01-01"])
    table = pd.DataFrame({"user": [1, 1, 2, 2], "item": list("aaab"), "rating": [1, 2, 3, 4], "time": times})
    for frame in (table, table.sample(frac=1, random_state=0), table.set_index(["user", "item"])):
        found = read(frame.to_parquet()).to_frame().sort_index(axis=1)
        np.testing.assert_array_equal(found, [[1, np.nan], [3, 4]])


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in cells.items():
                sheet.write_row(place, row)
    return file.getvalue()


def test_sheets(read):
    content = workbook(
        one={"B2": ["id", 0, 5], "B3": [7157, 0.1, 2], "B4": ["007", "1.5", 4]},
        two={"A1": ["a", "b"], "A2": [5, 6], "A3": [7, "x"]},
    )
    assert read(content).to_frame().to_dict() == {"0": {"7157": 0.1, "007": 1.5}, "5": {"7157": 2, "007": 4}}
    assert read(content, sheet=2, missing="x").values[0].tolist() == [5, 6]
    with pytest.raises(pf.InputError, match="sheet 'two': line 3, column 'b': 'x'"):
        read(content, sheet="two")


def npy_promising(shape):
    np.lib.format.write_array_header_1_0(
        file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return file.getvalue() + bytes(64)


def tar():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("matrix.mtx"))
    return file.getvalue()


FAULTS = {
    "promises 2 rows, but the file has 1": GCT.rpartition("6\t8")[0],
    "line 3 has 4 fields": GCT.replace("2\t2", "2\t3"),
    "line 2 promises, .* needs": GCT.replace("2\t2", "9999999999\t99999"),
    "line 2 of a GCT": "#1.2\nName\tDescription\ta\n",
    "cut short: the table has no end": '!Series_title\t"x"\n!series_matrix_table_begin\nID_REF\tGSM1\n1\t2\n',
    "supplementary": "!Series_title\tx\n!series_matrix_table_begin\nID_REF\tGSM1\n!series_matrix_table_end\n",
    "size line promises 99,999,999,999": MARKET + "coordinate real general\n99999999999 5 1\n1 1 1\n",
    "size line promises .* needs": MARKET + "array real general\n9999999 9999999\n1\n",
    "Truncated": MARKET + "coordinate real general\n5 5 3\n1 1 1\n",
    "Line 4": MARKET + "coordinate real general\n5 5 2\n1 1 1\n9 1 1\n",
    "needs decimal points": MARKET + "coordinate real general\n5 5 2\n1 1 1\n2 1 1,5\n",
    "complex": MARKET + "coordinate complex general\n1 1 1\n1 1 1 1\n",
    "npy file is cut short": npy_promising((10**3, 10**3)),
    "table of real numbers": npy_promising((2, 2, 2)),
    "gzip file is cut short": gzip.compress(GCT.encode())[:30],
    "zip file is cut short": workbook(one={"A1": [1, 2]})[:900],
    "reaches cell XFD1048576": workbook(one={"A1": [1, 2], "XFD1048576": [1]}),
    "tar archive": tar(),
}


@pytest.mark.parametrize(("message", "content"), FAULTS.items(), ids=FAULTS)
def test_faults_are_named(message, content, read):
    with pytest.raises(pf.InputError, match=message):
        read(content)


def test_an_archive_stops_unpacking_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 3_000_000)
    with pytest.raises(pf.InputError, match="a third of memory"):
        read(gzip.compress(b"1,2\n" * 1_000_000))


def test_source(tmp_path):
    (path := tmp_path / "m.txt").write_text("1 2\n3 -1\n")
    (ids := tmp_path / "ids.txt").write_text("gene\nNA\n007\n")
    matrix = pf.read(path, missing=-1, row_names=ids, col_names=["a", "b"], transpose=True, header=False)
    assert (*matrix.row_names, *matrix.col_names) == ("a", "b", "NA", "007")
    assert matrix.source["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert matrix.source["arguments"] == [
        "--missing",
        "-1",
        "--transpose",
        "--row-names",
        str(ids),
        "--no-header",
    ]
    with pytest.raises(pf.InputError, match=r"nothing\.csv: no such file"):
        pf.read(tmp_path / "nothing.csv")


def test_side_tables():
    sheet = "Samples of May;\n;\nsample;group;\ns1;heat, dry;\n# lost\ns2;;\n".replace("May;\n;", "May;;\n;;")
    expected = [["sample", "group"], ["s1", "heat, dry"], ["s2", ""]]
    assert read_table(io.BytesIO(sheet.encode("utf-16"))) == expected
    assert read_table(io.StringIO('id,title\n1,"Up, 2"\n2,Big\n')) == [
        ["id", "title"],
        ["1", "Up, 2"],
        ["2", "Big"],
    ]
    assert read_table(io.BytesIO(workbook(one={"A1": expected[0], "A2": [7, "hot"]}))) == [
        expected[0],
        ["7", "hot"],
    ]
    assert read_rows(io.StringIO("set\t\ta\tb\t\n\nother\tx\n"), sep="\t") == [
        ["set", "", "a", "b"],
        ["other", "x"],
    ]
    assert read_ids(io.StringIO("heat shock\r\nNA\r\n\r\n")) == ["heat shock", "NA"]
    assert read_ids(io.StringIO("probe,symbol\np1,A\np2,B\n"), 2) == ["p1", "p2"]
    assert read_ids(io.StringIO("a,b,c\n"), 3) == ["a", "b", "c"]


def test_a_stray_cell_is_no_sample(read):
    rows = {f"A{i}": [f"g{i}", i, 2 * i] for i in range(2, 12)}
    matrix = read(workbook(one={"A1": ["gene", "a", "b"], **rows, "F5": [17]}))
    assert (matrix.shape, "1 stray cell" in matrix.source["summary"]) == ((10, 2), True)


def test_blanks_may_be_zeros(read):
    matrix = read("id,a,b\nx,,-1\ny,3,\n", absent="zero", missing=-1)
    np.testing.assert_array_equal(matrix.values, [[0, np.nan], [3, 0]])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("id,a,b\nx,1,2\n", {"repeats": "sum"}),
        ("user,item,rating\n1,2,3\n", {"annotations": "item"}),
        (GCT, {"header": False}),
        (GCT, {"skip_footer": 1}),
        (MARKET + "array real general\n1 1\n1\n", {"id_column": "symbol"}),
        (MARKET + "array real general\n1 1\n1\n", {"format": "events"}),
    ],
)
def test_an_option_with_no_effect_is_refused(content, options, read):
    with pytest.raises(pf.InputError, match="does not apply"):
        read(content, **options)


def test_a_lack_of_memory_is_no_damage(read, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(np, "load", fail)
    for error, raised in ((MemoryError(), MemoryError), (RuntimeError("std::bad_alloc"), pf.InputError)):
        with pytest.raises(raised) as caught:
            read(npy_promising((2, 4)))
        assert "damaged" not in str(caught.value), error


@pytest.mark.parametrize("index", [["gene_id"], ["gene_id", "symbol"]])
def test_an_arrow_table_is_read_as_its_file_is(index, read):
    arrow = pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"gene_id": [7157, 672], "symbol": ["TP53", "BRCA1"], "a": [0.5, 2], "b": [3.0, 4]})
    frame = frame[[*index, "a", "b"]].set_index(index)
    for matrix in (as_matrix(arrow.table(frame)), read(frame.to_parquet())):
        assert matrix.to_frame().to_dict() == {"a": {"7157": 0.5, "672": 2}, "b": {"7157": 3, "672": 4}}
