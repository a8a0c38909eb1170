import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, hypergeom

import patternfold as pf
from patternfold.cli.annotations import SideFiles, best_annotations
from patternfold.core.ids import find_id
from patternfold.results.batch import Batch

GENES = [f"G{i}" for i in range(200)]
SAMPLES = [f"s{i}" for i in range(12)]
GROUPS = ["heat"] * 5 + ["cold"] * 7


def clusters(*members, names=GENES, matrix=None, **more):
    matrix = matrix or pf.Matrix(np.zeros((len(names), 12)), names, SAMPLES, **more)
    return pf.Clusters(matrix, [Batch.from_members(members)], {"pattern": "shift", "delta": 0})


def test_p_values_match_scipy():
    rng = np.random.default_rng(0)
    sets = {f"set{k}": rng.choice(GENES, size, replace=False) for k, size in enumerate(range(5, 200, 7))}
    found = clusters(*((rng.choice(200, size, replace=False), [0, 1]) for size in (3, 40, 190)))
    table = pf.enrich(found, sets, alpha=1)
    strict = pf.enrich(found, sets, alpha=1, correction="bonferroni")
    for position, cluster in enumerate(found):
        overlaps = np.array([len(set(genes) & set(cluster.row_names)) for genes in sets.values()])
        p = hypergeom.sf(overlaps - 1, 200, [len(genes) for genes in sets.values()], len(cluster.rows))
        hit, names = overlaps > 0, np.array(list(sets))
        ours, theirs = (t[t.cluster == position].set_index("set").loc[names[hit]] for t in (table, strict))
        assert ours.overlap.tolist() == overlaps[hit].tolist()
        np.testing.assert_allclose(ours.p_value, p[hit])
        np.testing.assert_allclose(ours.p_adjusted, false_discovery_control(p)[hit])
        np.testing.assert_allclose(theirs.p_adjusted, np.minimum(p * len(p), 1)[hit])


def test_gmt_ids_match_in_any_case_and_repeats_count_once(tmp_path):
    genes = "\t".join(gene.lower() for gene in GENES[:10])
    (tmp_path / "a.gmt").write_text(
        f"\ufeffA\tfirst ten\t{genes}\tunmeasured\t\t\r\n\r\nB\t\tG50\r\n", "utf-8"
    )
    table = pf.enrich(clusters(([0, 1, 2, 3, 200], [0, 1]), names=[*GENES, "G0"]), tmp_path / "a.gmt")
    line = table.iloc[0]
    assert (len(table), line.description, line.cluster_size, line.set_size) == (1, "first ten", 4, 10)
    assert line.genes == "G0, G1, G2, G3"
    assert line.p_value == pytest.approx(hypergeom.sf(3, 200, 10, 4))
    assert table.attrs == {"unmapped": 189, "matched_on": "row names", "measured": 200, "sets_tested": 1}


def test_symbols_and_ensembl_versions_are_matched():
    names = [f"ENSG{i:011}.{i % 9}" for i in range(200)]
    found = clusters((range(8), [0, 1]), names=names, row_annotations={"symbol": GENES})
    assert pf.enrich(found, {"A": GENES[:8]}).attrs["matched_on"] == "symbol"
    assert pf.enrich(found[0], {"A": [name[:15] for name in names[:8]]}).overlap.tolist() == [8]
    with pytest.raises(pf.InputError, match="no row id is in the gene sets"):
        pf.enrich(found, {"A": ["x", "y"]})


@pytest.mark.parametrize("form", ["header", "bare", "turned", "frame", "index", "dict"])
def test_sample_sheets_in_any_form(tmp_path, form):
    frame = pd.DataFrame({"sample": SAMPLES, "stress": GROUPS})[::-1]
    sheet = {"frame": frame, "index": frame.set_index("sample"), "dict": dict(frame.to_numpy())}.get(form)
    if sheet is None:
        sheet = tmp_path / "sheet.csv"
        shown = frame.assign(sample=frame["sample"].str.upper()).iloc[:, ::-1] if form == "turned" else frame
        shown.to_csv(sheet, sep=";", index=False, header=form != "bare")
    table = pf.enrich_samples(clusters(([0, 1], range(5)), ([0, 1], [0, 11])), sheet)
    assert table[["cluster", "group", "overlap"]].to_numpy().tolist() == [[0, "heat", 5]]
    assert table.p_value[0] == pytest.approx(1 / 792)


def test_side_files_survive_saving_and_slicing(tmp_path):
    (tmp_path / "a.gmt").write_text("A\thttp://example.org/A\t" + "\t".join(GENES[:10]))
    pd.DataFrame({"id": SAMPLES, "stress": GROUPS}).to_csv(tmp_path / "s.csv", index=False)
    (tmp_path / "t.csv").write_text('id,year,title\ns1,1999,"One, the first"\ns99,2000,Other\n')
    side = SideFiles(clusters().matrix, tmp_path / "a.gmt", tmp_path / "s.csv", tmp_path / "t.csv")
    found = clusters(([50, 51], [0, 11]), (range(6), range(5)), matrix=side.matrix)
    side.annotate(found)
    found.save(tmp_path / "run")
    loaded = pf.load(tmp_path / "run")
    assert loaded.matrix.col_annotations == {"title": ["", "One, the first", *[""] * 10], "stress": GROUPS}
    assert best_annotations(loaded[::-1]) == ["A (q=3e-09); stress=heat (q=0.003)", ""]
    side.annotate(empty := found[:0])
    assert empty.annotations["gene_sets"]["cluster"] == []


def test_ids_are_found_as_users_type_them():
    matrix = pf.Matrix(
        np.zeros((3, 2)), ["YAL1", "yal1", "YBR2"], [7, 0], row_annotations={"s": ["", "", "ACT"]}
    )
    assert [find_id(matrix, wanted) for wanted in ("yal1", "ybr2 ", "act", 1)] == [[1], [2], [2], [1]]
    assert find_id(matrix, 0, "column") == [1]
    with pytest.raises(pf.InputError, match="no column '1'"):
        find_id(matrix, 1, "column")
    with pytest.raises(pf.InputError, match="did you mean YBR2"):
        find_id(matrix, "YBR3")
