"""The result object, its table and its saved folder."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from naive import members
from scipy.sparse import csr_array

import patternfold as pf
from patternfold.stats import ranking

VALUES = np.random.default_rng(0).integers(0, 9, (14, 6)) / 10
NAMES = ["=1+1", "007", "é\tü", "NA", "NA", *"abcdefghi"]


@pytest.fixture(scope="module")
def found():
    """In three batches, with figures and annotations of its own."""
    mined = pf.mine(pf.Matrix(VALUES, NAMES, list("uvwxyz")), 0.3, 3, 3)
    (batch,) = mined.batches
    batches = [batch.between(0, 5), batch.between(5, 6), batch.between(6, batch.size)]
    annotations = {"sets": {"cluster": [0, 7, 7], "set": ["a", "b", "c"]}}
    stats = {"score": np.arange(len(mined)) / 2}
    return pf.Clusters(mined.matrix, batches, mined.parameters, stats=stats, annotations=annotations)


def test_indexing_follows_lists(found):
    listed = members(found)
    assert members([found[-1], found[5]]) == [listed[-1], listed[5]]
    assert members(found[3:9:2]) == listed[3:9:2]
    assert members(found[[7, 0, 5]]) == [listed[7], listed[0], listed[5]]
    assert members(found[found.n_rows > 3]) == [c for c in listed if len(c[0]) > 3]
    assert len(found[:0]) == len(found[:0].to_frame()) == 0
    assert found[[7, 1]].annotations == {"sets": {"cluster": [0, 0], "set": ["b", "c"]}}
    assert found[[7, 1]][0].score == 3.5
    with pytest.raises(IndexError):
        found[len(found)]


def test_largest(found):
    assert found.largest(4) == sorted(range(len(found)), key=lambda i: -found[i].volume)[:4]


def test_the_frame_follows_the_definitions(found):
    for cluster, line in zip(found, found.to_frame().itertuples(), strict=True):
        block = VALUES[np.ix_(cluster.rows, cluster.cols)]
        residues = block - block.mean(0) - block.mean(1, keepdims=True) + block.mean()
        assert line.residue == pytest.approx(np.mean(residues**2), abs=1e-12)
        assert line.p_score == pytest.approx(max(np.ptp(x - y) for x, y in combinations(block, 2)))
        assert line.row_names == [NAMES[row] for row in cluster.rows]


def test_the_table_matches_the_frame_and_keeps_ids_as_text(found, tmp_path):
    found.write_table(tmp_path)
    table, frame = pd.read_csv(tmp_path / "clusters.tsv", sep="\t"), found.to_frame()
    assert list(table) == list(frame)
    np.testing.assert_allclose(table.iloc[:, :-2], frame.iloc[:, :-2], atol=1e-9)
    written = {"=1+1": "'=1+1", "é\tü": "é\\tü"}
    assert table.row_names.str.split(", ").tolist() == [
        [written.get(n, n) for n in ids] for ids in frame.row_names
    ]


def test_saving_keeps_everything(found, tmp_path):
    found.save(tmp_path / "run")
    loaded = pf.load(tmp_path / "run")
    pd.testing.assert_frame_equal(loaded.to_frame(), found.to_frame())
    pd.testing.assert_frame_equal(loaded.matrix.to_frame(), found.matrix.to_frame())
    assert loaded.meta == found.meta
    assert isinstance(loaded.batches[0].rows.base, np.memmap)


def test_a_sparse_matrix_is_saved_sparse(tmp_path):
    found = pf.mine(csr_array(VALUES), 0.2, 3, 3, absent="missing")
    found.save(tmp_path)
    loaded = pf.load(tmp_path)
    assert loaded.matrix.absent == "missing"
    assert loaded.to_frame().p_score.tolist() == [cluster.p_score for cluster in found]


def test_saving_destroys_nothing_unasked(found, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(pf.InputError, match="not an empty folder"):
        found.save(tmp_path, overwrite=True)
    run = tmp_path / "run"
    found.save(run)
    (run / "samples.tsv").write_text("mine")
    with pytest.raises(pf.InputError, match="earlier result"):
        found[:2].save(run)
    loaded = pf.load(run)
    loaded.save(run, overwrite=True)
    assert members(pf.load(run)) == members(loaded) == members(found)
    assert (run / "samples.tsv").read_text() == "mine"


def test_a_bad_folder_gets_a_reason(found, tmp_path):
    with pytest.raises(pf.InputError, match="not a saved"):
        pf.load(tmp_path)
    found.save(tmp_path)
    next(tmp_path.glob("*/chunk-000001/rows.npy")).write_bytes(b"")
    with pytest.raises(pf.InputError, match="damaged"):
        pf.load(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(pf.InputError, match="upgrade"):
        pf.load(tmp_path)


@pytest.mark.parametrize("rank_by", ["signal", "volume"])
def test_the_top_of_a_huge_result_comes_from_a_shortlist(found, monkeypatch, rank_by):
    expected = found.top(1, rank_by=rank_by)
    monkeypatch.setattr(ranking, "_MOST_RANKED", 0)
    monkeypatch.setattr(ranking, "_SHORTLIST", 1)
    shortlisted = found.top(9, rank_by=rank_by, max_overlap=1)
    assert len(shortlisted) <= len(found.batches)
    assert (members(shortlisted)[0], shortlisted[0].score) == (members(expected)[0], expected[0].score)
