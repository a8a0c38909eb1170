import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, hypergeom

import patternfold as pf
from patternfold.cli.annotations import SideFiles
from patternfold.core.ids import find_id, symbols_of, titles_of
from patternfold.results.batch import Batch
from patternfold.results.labels import cluster_labels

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


@pytest.mark.parametrize("options", [{"top_rows": 100}, {"standardize": True}, {}])
def test_rows_that_were_not_searched_are_no_background(options):
    rng = np.random.default_rng(0)
    values = np.zeros((1000, 12))
    values[:100] = rng.normal(size=(100, 12))
    values[:40] += 3 * rng.normal(size=12)
    found = pf.discover(values, 1, alpha=1, **options)
    sets = {f"set{k}": rng.choice(100, 30, replace=False) for k in range(20)}
    table = pf.enrich(found, sets)
    assert (len(found), len(table), table.attrs["measured"]) == (1, 0, 100)


def test_side_files_survive_saving_and_slicing(tmp_path):
    (tmp_path / "a.gmt").write_text("A\thttp://example.org/A\t" + "\t".join(GENES[:10]))
    pd.DataFrame({"id": SAMPLES, "stress": GROUPS}).to_csv(tmp_path / "s.csv", index=False)
    (tmp_path / "t.csv").write_text('id,year,title\ns1,1999,"One, the first"\ns99,2000,Other\n')
    side = SideFiles(clusters().matrix, tmp_path / "a.gmt", tmp_path / "s.csv", tmp_path / "t.csv")
    side.matrix.values[:6] = np.r_[10:15, 0:7]
    found = clusters(([50, 51], [0, 11]), (range(6), range(5)), matrix=side.matrix)
    side.annotate(found)
    found.save(tmp_path / "run")
    loaded = pf.load(tmp_path / "run")
    assert loaded.matrix.col_annotations == {"title": ["", "One, the first", *[""] * 10], "stress": GROUPS}
    labels = cluster_labels(loaded[::-1])
    assert (labels["name"], labels["follows"]) == (["A", "G50, G51"], ["up in stress=heat", ""])
    side.annotate(empty := found[:0])
    assert empty.annotations["gene_sets"]["cluster"] == []


@pytest.mark.parametrize(
    ("annotations", "symbols"),
    [
        ({"Chr": ["I", "II", "X"], "Gene Symbol": ["TP53", "---", "A /// B"]}, ["TP53", "", "A /// B"]),
        ({"IDENTIFIER": ["TFC3", "p2", "EFB1"]}, ["TFC3", "", "EFB1"]),
        ({"gene_name": ["tumour protein", "an actin", "x"], "symbol": ["A", "B", "C"]}, ["A", "B", "C"]),
        ({"Description": ["tumour protein", "an actin", "x"], "gene": ["1", "2", "3"]}, ["", "", ""]),
    ],
)
def test_symbols_are_told_from_other_annotations(annotations, symbols):
    matrix = pf.Matrix(np.zeros((3, 2)), ["p1", "p2", "p3"], row_annotations=annotations)
    assert symbols_of(matrix, range(3)) == symbols
    assert titles_of(matrix, [0], "row") == [f"{symbols[0]} (p1)" if symbols[0] else "p1"]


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


def test_a_set_of_well_expressed_genes_is_no_hit_for_that_alone():
    rng, names = np.random.default_rng(0), [f"G{i}" for i in range(5000)]
    matrix = pf.Matrix(np.repeat(np.arange(5000.0)[::-1, None], 12, axis=1), names, SAMPLES)
    members = rng.choice(500, 100, replace=False)
    sets = {f"set{k}": rng.choice(names[:500], 100, replace=False) for k in range(50)}
    table = pf.enrich(
        clusters((members, [0, 1]), matrix=matrix), sets | {"true": np.take(names, members[:40])}
    )
    assert table.set.tolist() == ["true"]


def test_the_two_sides_of_a_cluster_are_tested_apart():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 12))
    values[:50] += np.outer(np.repeat([1, -1], [30, 20]), 5 * rng.normal(size=12))
    table = pf.enrich(pf.discover(pd.DataFrame(values, GENES))[0], {"up": GENES[:30], "down": GENES[30:50]})
    assert dict(zip(table.set, table.side, strict=True)) == {"up": "upright", "down": "inverted"}
