import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import patternfold as pf
from patternfold.results import export, tsv
from patternfold.results.batch import Batch

ROWS, COLUMNS = ["=1+1", "007", "a\tb", "Müller"], ["@x", "-5", "t2"]


@pytest.fixture
def clusters():
    matrix = pf.Matrix((np.arange(12).reshape(4, 3) / 10).astype(np.float32), ROWS, COLUMNS)
    batch = Batch.from_members([([0, 1], [0, 1]), ([1, 2, 3], [1, 2])])
    notes = {"gene_sets": {"cluster": [1], "set": ["=GO"]}}
    return pf.Clusters(
        matrix, [batch], {"method": "mine", "pattern": "shift", "delta": 0.5}, annotations=notes
    )


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", '"=1"'])
def test_a_formula_is_escaped(text):
    assert tsv.escape(text) == "'" + text


def test_other_text_stays_on_its_line():
    texts = ["HLA-A", "-1.5", "007", "é", "a\tb\r\n=1"]
    assert list(map(tsv.escape, texts)) == [*texts[:4], "a\\tb\\r\\n=1"]


@pytest.mark.parametrize(("name", "sep"), [("out.tsv", "\t"), ("out.CSV", ",")])
def test_tables(name, sep, clusters, tmp_path):
    def written(what):
        clusters.export(tmp_path / name, what, overwrite=True)
        return pd.read_csv(tmp_path / name, sep=sep, dtype=str).to_dict("list")

    assert written(None)["row_names"] == ["'=1+1, 007", "007, a\\tb, Müller"]
    members = written("members")
    assert members["id"] == ["'=1+1", "007", "'@x", "-5", "007", "a\\tb", "Müller", "-5", "t2"]
    assert ("".join(members["cluster"]), "".join(members["position"])) == ("000011111", "010112312")
    assert written("values")["value"][:5] == ["0.0", "0.1", "0.3", "0.4", "0.4"]


def test_json_and_gmt(clusters, tmp_path):
    clusters.export(tmp_path / "out.json")
    content = json.loads((tmp_path / "out.json").read_bytes())
    assert content["parameters"]["delta"] == 0.5
    assert [c["row_names"] for c in content["clusters"]] == [ROWS[:2], ROWS[1:]]
    assert content["clusters"][1]["col_positions"] == [1, 2]
    clusters.export(tmp_path / "out.gmt")
    assert (tmp_path / "out.gmt").read_text("utf-8").splitlines()[
        1
    ] == "cluster_1\t-5, t2\t007\ta\\tb\tMüller"


def test_ids_are_text_in_a_workbook(clusters, tmp_path):
    clusters.export(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["clusters", "members", "gene_sets", "cluster_0", "cluster_1"]
    assert list(book["cluster_0"].values) == [("id", "@x", "-5"), ("=1+1", 0, 0.1), ("007", 0.3, 0.4)]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}


def test_a_folder_of_values(clusters, tmp_path):
    folder = tmp_path / "blocks"
    clusters.export(folder, "values")
    assert pf.read(folder / "cluster_1.tsv").values.tolist() == [[0.4, 0.5], [0.7, 0.8], [1.0, 1.1]]
    clusters[:1].export(folder, "values", overwrite=True)
    assert [path.name for path in tmp_path.rglob("*")] == ["blocks", "cluster_0.tsv"]
    (folder / "thesis.txt").write_text("mine")
    with pytest.raises(pf.InputError, match="something other"):
        clusters.export(folder, "values", overwrite=True)


@pytest.mark.parametrize("ending", ["tsv", "csv", "json", "gmt", "xlsx"])
def test_no_clusters_and_no_overwriting(ending, clusters, tmp_path):
    clusters[:0].export(path := tmp_path / f"out.{ending}")
    before = path.read_bytes()
    with pytest.raises(pf.InputError, match="exists"):
        clusters.export(path)
    assert path.read_bytes() == before


def test_a_failed_export_leaves_the_earlier_file(clusters, tmp_path, monkeypatch):
    (path := tmp_path / "out.xlsx").write_text("earlier")
    monkeypatch.setattr(export, "_SHEET_ROWS", 5)
    with pytest.raises(pf.InputError, match="do not fit"):
        clusters.export(path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("name", "what"), [("a.pdf", None), ("a.gmt", "values"), ("a.tsv", "x"), ("b/a.tsv", None)]
)
def test_bad_requests(name, what, clusters, tmp_path):
    with pytest.raises(pf.InputError):
        clusters.export(tmp_path / name, what)
