from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import patternfold as pf


def most_shared(x, y, delta, pattern):
    """By exact fractions: the fullest window, started at every column in turn."""
    pairs = [(Fraction(str(a)), Fraction(str(b))) for a, b in zip(x, y, strict=True) if a == a and b == b]
    if pattern == "shift":
        gaps = [b - a for a, b in pairs]
        return max((sum(low <= gap <= low + Fraction(str(delta)) for gap in gaps) for low in gaps), default=0)
    ratios = [b / a for a, b in pairs if a and b]
    return max((sum(1 <= ratio / low <= 2**delta for ratio in ratios) for low in ratios), default=0)


def stored(values, kept):
    return csr_array((values[kept], np.nonzero(kept)), values.shape)


@pytest.mark.parametrize("layout", ["dense", "missing", "zero"])
@pytest.mark.parametrize(("pattern", "delta"), [("shift", 0), ("shift", 0.2), ("scale", 0), ("scale", 1)])
def test_counts_match_exact_arithmetic(layout, pattern, delta):
    rng = np.random.default_rng(1)
    values = rng.integers(-4, 7, (60, 14)) / 10
    values[rng.random(values.shape) < 0.2] = np.nan
    values[7] = np.nan
    data = {"dense": values, "missing": stored(values, values == values), "zero": stored(values, values != 0)}
    absent = None if layout == "dense" else layout
    found = pf.similar(data[layout], 3, delta=delta, n=100, pattern=pattern, absent=absent)
    counts = {row: most_shared(values[3], values[row], delta, pattern) for row in range(60) if row != 3}
    assert dict(zip(found.rows, found.n_shared, strict=True)) == {r: c for r, c in counts.items() if c >= 2}
    assert found.n_shared.tolist() == sorted(found.n_shared, reverse=True)
    for pair in found:
        assert most_shared(*pair.values, delta, pattern) == len(pair.cols)


def test_offsets_and_factors_lead_from_the_query_to_the_neighbour():
    values = [[-3, -6, -12, 5], [1, 2, 4, 8], [11, 12, 14, 0]]
    shift, scale = (pf.similar(values, 1, delta=0, pattern=p).to_frame().iloc[0] for p in ("shift", "scale"))
    assert (shift.row, shift.offset, shift["columns"]) == ("2", 10, ["0", "1", "2"])
    assert (scale.row, scale.factor, scale.p_score) == ("0", -3, pytest.approx(0, abs=1e-9))


def test_similarity_does_not_favour_a_user_who_rates_everything():
    values = np.full((3, 200), np.nan)
    values[0, :10] = values[1, :10] = np.arange(10)
    values[1, 9], values[2] = 0, np.arange(200)
    assert pf.similar(values, 0, delta=0).rows.tolist() == [2, 1]
    assert pf.similar(values, 0, delta=0, rank_by="similarity").rows.tolist() == [1, 2]


def test_a_sparse_matrix_too_large_to_make_dense():
    rows, cols = [5, 5, 5, 900_000, 900_000, 900_000], [1, 70, 999_999] * 2
    ratings = csr_array(([1.0, 0, 3, 3, 2, 5], (rows, cols)), (10**6, 10**6))
    found = pf.similar(ratings, 5, delta=0, absent="missing")
    assert (found.rows.tolist(), found[0].cols.tolist()) == ([900_000], [1, 70, 999_999])
    with pytest.raises(pf.InputError, match="absent="):
        pf.similar(ratings, 5)
    with pytest.raises(pf.InputError, match="0 usable values"):
        pf.similar(ratings, 6, absent="missing")


def test_raw_counts_are_logged_only_without_a_delta():
    counts = np.random.default_rng(0).lognormal(4, 2, (100, 8)).round() + 1
    counts[9] = 16 * counts[0]
    assert pf.similar(counts, 0, rank_by="columns").to_frame().loc[0, ["row", "offset"]].tolist() == ["9", 4]
    assert pf.similar(counts, 0, delta=5).parameters["transform"] == "none"


def test_a_rare_shared_response_outranks_a_common_one(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.3, (600, 40))
    common, rare = rng.normal(0, 1.5, 40), 4.0 * np.isin(range(40), [3, 17, 30])
    values[:200] += common
    values[[0, 300, 301]] += np.outer([1, 2, -1.5], rare)
    values[0, 5] = values[300, 6] = np.nan
    symbols = {"symbol": [f"G{i}" for i in range(600)]}
    pf.similar(pf.Matrix(values, row_annotations=symbols), "g0", n=5).save(tmp_path)
    found = pf.load(tmp_path)
    table, pearson = found.to_frame(), pd.DataFrame(values.T).corr()[0]
    assert pearson.abs().drop(0).idxmax() < 200
    assert table[["symbol", "direction"]][:2].to_numpy().tolist() == [["G300", "same"], ["G301", "inverted"]]
    np.testing.assert_allclose(table.correlation, pearson[found.rows])
    assert (set(table["columns"][1]), table.n_compared[0]) == ({"3", "17", "30"}, 38)
    assert "Moves against G0 (0)" in found._repr_html_()
    with pytest.raises(pf.InputError, match="takes no delta"):
        pf.similar(values, 0, delta=1, rank_by="signal")


def test_a_few_rows_are_ranked_by_plain_correlation():
    values = [[1, 2, 3, 6], [0.1] * 4, [9, 7, 5, -1], [2, 4, 6, 12], [0, 1, 0, 0.5]]
    found = pf.similar(values, 0)
    assert (found.rows.tolist(), found.to_frame().factor[:2].tolist()) == ([3, 2, 4], [2, -2])
    with pytest.raises(pf.InputError, match="is constant"):
        pf.similar(values, 1)


def test_the_galactose_genes_are_nearest_to_gal1(data, command):
    done = command("similar", data / "expression/gasch_prelic_yeast.txt", "YBR020W", "-n", 5)
    assert {"YBR018C", "YBR019C"} <= {line.split("\t")[0] for line in done.stdout.splitlines()}


def test_the_first_cluster_with_a_histone_is_the_histones(data):
    found = pf.discover(pf.read(data / "expression/spellman-combined.txt"), 2, including="YBL003C")
    core = {"YBL002W", "YBL003C", "YBR009C", "YBR010W", "YDR224C", "YDR225W", "YNL030W", "YNL031C"}
    assert core <= set(found[0].row_names)
    assert len(found[0].rows) <= 12


def test_the_papers_pair_of_genes(data, command, tmp_path):
    options = ["--row-names", data / "yeast/yeast.genes", "--missing", "-1", "--delta", 21, "-n", 5]
    done = command("similar", data / "yeast/yeast.matrix", "ygl106w", *options, "-o", "run")
    assert ["YAL046C", "14"] in [line.split("\t")[:2] for line in done.stdout.splitlines()]
    saved = pf.load(tmp_path / "run")
    assert saved.n_shared[saved.row_names.index("YAL046C")] == 14
    assert len((tmp_path / "run/neighbours.tsv").read_text().splitlines()) == 6
