"""Bad input, empty results, and runs that stop early."""

import numpy as np
import pandas as pd
import pytest
from naive import members

import patternfold as pf
from patternfold.mining import dimension_sets, relay

X = np.random.default_rng(0).integers(0, 12, (60, 9)).astype(float)
ENDLESS = np.random.default_rng(0).normal(size=(400, 40))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1, "a"], [2, 3]]}, "real numbers"),
        ({"X": pd.DataFrame({"gene": ["a", "b"], "x": [1, 2]})}, "column 'gene' is not numeric"),
        ({"X": [[1, 2], [3, np.inf]]}, "row '1', column '1' is infinite"),
        ({"X": np.empty((0, 4))}, "empty"),
        ({"X": [1, 2, 3]}, "rows and columns"),
        ({"X": "genes.tsv"}, "patternfold.read"),
        ({"delta": -1}, "delta must be"),
        ({"delta": np.nan}, "delta must be"),
        ({"min_rows": 1}, "min_rows must be"),
        ({"min_cols": 2.5}, "min_cols must be"),
        ({"pattern": "both"}, "pattern must be one of"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_gets_one_line(change, message):
    with pytest.raises(pf.InputError, match=message) as caught:
        pf.mine(**{"X": X, "delta": 1, "min_rows": 2, "min_cols": 2} | change)
    assert "\n" not in str(caught.value)


def test_the_input_is_left_alone():
    values = X - 3
    values.flags.writeable = False
    for pattern in ("shift", "scale"):
        assert len(pf.mine(values, 1, 4, 3, pattern=pattern)) > 0


def test_log2_turns_factors_into_offsets():
    assert set(members(pf.mine(2**X, 1, 5, 3, transform="log2"))) == set(members(pf.mine(X, 1, 5, 3)))


def test_an_empty_result_says_what_to_relax():
    planted, _ = pf.datasets.make_pclusters(200, 10, n_clusters=1, cluster_rows=20, cluster_cols=4)
    assert "only 10 columns, so lower min_cols" in pf.mine(planted, 0, 5, 11).notes[0]
    assert "lower min_cols; 4 gives clusters" in pf.mine(planted, 0, 20, 5).notes[0]
    assert "lower min_rows; 4 gives clusters" in pf.mine(planted.T, 0, 5, 20).notes[0]
    assert "lower min_rows; 15 gives clusters" in pf.mine(planted, 0, 30, 4).notes[0]
    assert "missing" in pf.mine(np.full((4, 4), np.nan), 0, 2, 2).notes[0]


def test_max_clusters_keeps_the_first():
    whole = members(pf.mine(X, 2, 4, 3))
    with pytest.warns(pf.IncompleteWarning, match="max_clusters=100") as caught:
        part = pf.mine(X, 2, 4, 3, max_clusters=100)
    assert not part.complete
    assert "largest=10" in str(caught[0].message)
    assert members(part) == whole[:100]
    assert pf.mine(X, 2, 4, 3, max_clusters=len(whole)).complete


@pytest.mark.parametrize(
    ("limit", "message"), [({"time_limit": 0.5}, "time limit"), ({"max_bytes": 1e5}, "too loose")]
)
def test_limits_end_an_endless_run(limit, message):
    with pytest.warns(pf.IncompleteWarning, match=message):
        found = pf.mine(ENDLESS, 3, 3, 3, algorithm="columns", **limit)
    assert not found.complete
    assert all(cluster.p_score <= 3 for cluster in found[:20])


def test_too_many_row_pairs_end_the_pairs_search(monkeypatch):
    monkeypatch.setattr(dimension_sets, "MOST_EDGE_BYTES", 1000)
    with pytest.warns(pf.IncompleteWarning, match="pairs of rows"):
        assert not pf.mine(X, 2, 4, 3, algorithm="pairs").complete


def test_long_rows_need_no_bitmap_for_each_window():
    x = np.arange(200_000) // 2 * 3
    assert len(pf.pair_cluster(x, np.zeros_like(x), delta=1)) == 100_000


def test_ctrl_c_keeps_what_was_found(monkeypatch):
    real = relay.run_in_order

    def interrupted(*arguments):
        for outcome in real(*arguments):
            yield outcome
            if outcome.n_found:
                raise KeyboardInterrupt

    monkeypatch.setattr(relay, "run_in_order", interrupted)
    with pytest.warns(pf.IncompleteWarning, match="interrupted"):
        found = pf.mine(ENDLESS, 3, 3, 3)
    assert len(found) > 0
    assert not found.complete


def test_batches_and_counts_match_the_whole():
    whole = members(pf.mine(X, 5, 4, 3))
    batches = list(pf.iter_mine(X, 5, 4, 3))
    assert len(batches) > 1
    assert [cluster for batch in batches for cluster in members(batch)] == whole
    assert pf.count(X, 5, 4, 3) == len(whole)
    assert len(next(pf.iter_mine(ENDLESS, 3, 3, 3))) > 0
