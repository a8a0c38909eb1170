import naive
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import patternfold as pf
from patternfold.datasets import make_hidden_blocks


@pytest.fixture(scope="module")
def blocks():
    return make_hidden_blocks((400, 30), 3, cluster_shape=(30, 8), noise=0.05, random_state=0)


def awkward_matrix(seed):
    """Short decimals of both signs with ties, zeros and holes."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 9, (rng.integers(5, 9), rng.integers(4, 8))) / rng.choice([1, 10, 100])
    X[rng.random(X.shape) < 0.08] = np.nan
    return X


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("rank_by", ["signal", "volume"])
def test_clusters_are_valid_and_maximal_at_their_own_delta(seed, rank_by):
    X = awkward_matrix(seed)
    found = pf.discover(X, 4, alpha=1, pattern="shift", rank_by=rank_by, n_jobs=1)
    assert len(found)
    for cluster, members in zip(found, naive.members(found), strict=True):
        assert members in naive.maximal_pclusters(X, cluster.delta, 2, 2)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("pattern", "delta"), [("shift", 0.3), ("shift", 3), ("scale", 2)])
def test_a_given_delta_gives_clusters_of_the_exact_answer(seed, pattern, delta):
    X = awkward_matrix(seed)
    options = {"delta": delta, "min_rows": 2, "min_cols": 2, "pattern": pattern}
    found = pf.discover(X, 5, **options, alpha=1, rank_by="volume", n_jobs=1)
    assert len(found)
    assert set(naive.members(found)) <= set(naive.maximal_pclusters(X, **options))
    assert {cluster.delta for cluster in found} == {delta}


def test_no_row_or_column_can_join_a_larger_cluster():
    X, _ = make_hidden_blocks((300, 60), 2, cluster_shape=(25, 40), noise=0.5, missing=0.02, random_state=1)
    found = pf.discover(X, 4, alpha=1, pattern="shift")
    assert len(found) == 4
    for c in found:
        assert c.p_score <= c.delta
        taller = [X[np.ix_([*c.rows, row], c.cols)] for row in np.setdiff1d(range(300), c.rows)]
        wider = [X[np.ix_(c.rows, [*c.cols, col])] for col in np.setdiff1d(range(60), c.cols)]
        assert not any(pf.metrics.p_score(block) <= c.delta for block in taller + wider)


@pytest.mark.parametrize(
    ("least", "options"),
    [
        (0.95, {"noise": 0}),
        (0.95, {"noise": 0.1, "missing": 0.1}),
        (0.8, {"noise": 0.25}),
        (0.95, {"shape": (80, 600), "cluster_shape": (10, 40)}),
        (0.95, {"shape": (600, 50), "cluster_shape": (40, 12), "overlap": 0.3}),
    ],
)
@pytest.mark.parametrize("pattern", ["auto", "shift"])
def test_hidden_blocks_are_recovered(least, options, pattern):
    cases = [make_hidden_blocks(**options, random_state=seed) for seed in range(4 if least < 0.9 else 1)]
    assert (
        np.mean([pf.metrics.recovery(pf.discover(X, 5, pattern=pattern), truth) for X, truth in cases])
        >= least
    )


def test_only_the_blocks_are_findings(blocks):
    X, truth = blocks
    found = pf.discover(X)
    assert pf.metrics.recovery(found, truth) == pf.metrics.relevance(found, truth) == 1
    assert all(cluster.p_value < 1e-20 for cluster in found)
    assert (np.diff(found.stats["score"]) <= 0).all()


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e7)])
def test_units_and_one_wild_value_do_not_matter(blocks, factor, offset):
    X, truth = blocks
    X = X * factor + offset
    X[np.setdiff1d(range(400), [rows for rows, _ in truth])[0], 0] = 1e200
    assert pf.metrics.recovery(pf.discover(X, 3), truth) == 1


@pytest.mark.parametrize(
    ("kind", "options"), [("II", {}), ("V", {}), ("III", {"rank_by": "volume"}), ("VI", {"pattern": "scale"})]
)
def test_unibic_blocks_are_recovered(data, kind, options):
    found = pf.discover(pf.read(data / f"planted/square_15_15_type{kind}_data1.txt"), **options)
    truth = [(range(start, start + 15),) * 2 for start in (0, 15, 30)]
    assert pf.metrics.recovery(found, truth) == pf.metrics.relevance(found, truth) == 1


def test_depth_floors_and_zeros_do_not_come_first():
    rng = np.random.default_rng(0)
    means = rng.lognormal(4, 2.5, (1500, 1)) * rng.lognormal(0, 0.6, 24)
    means[:40] = rng.uniform(300, 3000, (40, 1)) * means[0] / means[0].mean() * rng.lognormal(0, 0.8, 24)
    means[-300:] = 0
    found = pf.discover(rng.poisson(means * rng.lognormal(0, 0.15, means.shape)))
    assert [cluster.rows.tolist() for cluster in found] == [list(range(40))]


@pytest.mark.parametrize("pattern", ["auto", "shift"])
def test_results_repeat_whatever_runs_them(blocks, dask_client, pattern):
    runs = [
        pf.discover(blocks[0], 8, alpha=1, pattern=pattern, **how)
        for how in ({"n_jobs": 1}, {"n_jobs": 3}, {"client": dask_client})
    ]
    assert len(runs[0]) == 8
    for other in runs[1:]:
        pd.testing.assert_frame_equal(other.to_frame(), runs[0].to_frame())


@pytest.mark.parametrize("max_overlap", [0, 0.2, 0.6])
def test_overlap_is_bounded(blocks, max_overlap):
    found = pf.discover(blocks[0], 12, delta=1.5, rank_by="volume", alpha=1, max_overlap=max_overlap)
    assert len(found) > 3
    assert np.triu(pf.metrics.jaccard(found, found), 1).max() <= max_overlap


def test_including_finds_what_moves_with_a_row_or_on_a_column(blocks):
    X, truth = blocks
    frame = pd.DataFrame(X, [f"g{i}" for i in range(400)], [f"s{j}" for j in range(30)])
    rows, cols = truth[1]
    assert pf.metrics.recovery(pf.discover(frame, 1, including=f"G{rows[3]}"), [truth[1]]) == 1
    for including in ([f"g{rows[0]}", f"s{cols[2]}"], {"rows": [rows[0]], "cols": cols[2]}):
        found = pf.discover(frame, 5, including=including, alpha=1)
        assert pf.metrics.recovery(found[:1], [truth[1]]) == 1
        assert all(rows[0] in cluster.rows and cols[2] in cluster.cols for cluster in found)


def test_empty_lines_and_sparse_storage_keep_positions(blocks):
    X, truth = blocks
    padded = np.full((401, 31), np.nan)
    padded[1:, 1:] = X
    assert pf.metrics.recovery(pf.discover(padded), [(rows + 1, cols + 1) for rows, cols in truth]) == 1
    assert pf.metrics.recovery(pf.discover(csr_array(X), absent="zero"), truth) == 1


@pytest.mark.parametrize(
    "X", [[[1.0]], [[1, 2, 3]], [[1, 2], [3, 5]], np.zeros((6, 5)), np.full((4, 4), np.nan), np.eye(7)]
)
@pytest.mark.parametrize("pattern", ["auto", "shift", "scale"])
def test_a_matrix_with_nothing_to_find_says_so(X, pattern):
    found = pf.discover(X, pattern=pattern)
    assert len(found) == 0
    assert found.notes[-1].startswith("No cluster")


def test_a_time_limit_keeps_what_was_found(blocks):
    with pytest.warns(pf.IncompleteWarning, match="time limit"):
        found = pf.discover(blocks[0], alpha=1, time_limit=0)
    assert not found.complete
    assert len(found)
    assert all(cluster.p_score <= cluster.delta for cluster in found)


@pytest.mark.parametrize(
    "option",
    [
        {"n_clusters": 0},
        {"delta": -1},
        {"min_rows": 1},
        {"rank_by": "size"},
        {"pattern": "wave"},
        {"pattern": "shift-scale", "delta": 1},
        {"max_overlap": 2},
        {"alpha": 5},
        {"transform": "ln"},
        {"top_rows": 1},
        {"including": {"genes": [0]}},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(pf.InputError, match=next(iter(option))):
        pf.discover(np.eye(5), **option)


def test_the_floor_of_an_intensity_file_is_not_a_finding(data):
    found = pf.discover(pf.read(data / "expression/all_aml_train.gct"))
    assert found.parameters["transform"] == "log2"
    assert len(found) >= 3
    # The main effect is of genes that are on in AML, and so partly on the floor in ALL.
    is_aml = np.array(["AML" in name for name in found.matrix.col_names])
    assert np.mean(found[0].activity[is_aml, None] > found[0].activity[~is_aml]) > 0.9
    assert (found[0].values[:, is_aml] == found.matrix.values.min()).mean() < 0.2
