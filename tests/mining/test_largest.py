"""The largest clusters, against brute force and against a sorted full list."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import largest_of, maximal_pclusters, members
from samples import tied_matrix
from scipy.sparse import coo_array

import patternfold as pf
from patternfold.mining import largest, planning, schedule, shortlist

seeds = st.integers(0, 10**6)
X = np.random.default_rng(0).integers(0, 12, (70, 9)).astype(float)


def cells(cluster):
    return len(cluster[0]) * len(cluster[1])


@pytest.fixture(scope="module")
def whole():
    return members(pf.mine(X, 3, 4, 3))


@pytest.fixture
def small_steps(monkeypatch):
    """So that passes reach their race, and are started again in the middle."""
    monkeypatch.setattr(largest, "_OPENING", 2000)
    monkeypatch.setattr(largest, "_FLOOD", 5)
    monkeypatch.setattr(schedule, "_SHORTEST_SLICE", 100_000)


@pytest.mark.parametrize("pattern", ["shift", "scale"])
@settings(max_examples=40)
@given(seed=seeds)
def test_small_matrices(pattern, seed):
    rng = np.random.default_rng(seed)
    values = tied_matrix(rng, rng.integers(4, 9, 2), pattern)
    delta = int(rng.integers(3)) if pattern == "scale" else rng.integers(5) / 10
    sizes, k = rng.integers(2, 4, 2).tolist(), int(rng.integers(1, 8))
    options = {"largest": k, "max_overlap": rng.choice([1, 1, 0.5, 0.25, 0]), "pattern": pattern}
    every = maximal_pclusters(values, delta, *sizes, pattern)
    for algorithm in ("columns", "pairs"):
        found = pf.mine(values, delta, *sizes, algorithm=algorithm, **options)
        assert members(found) == largest_of(every, k, options["max_overlap"])
        assert found.complete
    turned = pf.mine(values.T, delta, *sizes[::-1], **options)
    assert members(turned) == largest_of([each[::-1] for each in every], k, options["max_overlap"])


@pytest.mark.usefixtures("small_steps")
@pytest.mark.parametrize("has_bitmaps", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_long_decimals_in_more_rows_than_bins(monkeypatch, has_bitmaps, seed):
    """A relaxed graph has false edges, a bitmap has several words, and tall clusters have wide rivals."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(400, 7)) * rng.uniform(0.7, 1.3, 7)
    values[: 4 + seed] = rng.normal(size=7) + rng.normal(size=(4 + seed, 7)) / 20
    values[rng.random(values.shape) < 0.02] = np.nan
    if not has_bitmaps:
        monkeypatch.setattr(largest, "find_windows", lambda *_: None)
    every = members(pf.mine(values, 0.45, 3, 4, algorithm="columns"))
    for max_overlap in (1, 0.4):
        found = pf.mine(values, 0.45, 3, 4, largest=6, max_overlap=max_overlap, algorithm="pairs")
        assert members(found) == largest_of(every, 6, max_overlap)


@pytest.mark.usefixtures("small_steps")
def test_one_answer_for_any_workers(whole, dask_client):
    expected = largest_of(whole, 12)
    assert cells(largest_of(whole, 13)[-1]) == cells(expected[-1])
    for workers in ({"n_jobs": 1}, {"n_jobs": 3}, {"client": dask_client}):
        assert members(pf.mine(X, 3, 4, 3, largest=12, **workers)) == expected


@pytest.mark.parametrize("shape", [(60, 45), (45, 60)])
def test_a_sparse_matrix(monkeypatch, shape):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(shape) < 0.2, rng.integers(1, 4, shape), np.nan)
    expected = largest_of(members(pf.mine(values, 1, 2, 2)), 8)
    monkeypatch.setattr(planning, "_SMALL_SUBPROBLEM", 0)
    monkeypatch.setattr(planning, "_DENSE_SHARE", 1)
    assert members(pf.mine(coo_array(np.nan_to_num(values)), 1, largest=8, absent="missing")) == expected


@pytest.mark.usefixtures("small_steps")
@pytest.mark.parametrize("max_overlap", [1, 0.3])
def test_the_bound_holds_wherever_ctrl_c_falls(whole, monkeypatch, max_overlap):
    add, bounds, best = shortlist.Shortlist.add, [], largest_of(whole, 4, max_overlap)

    def interrupted(self, batch):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        add(self, batch)

    monkeypatch.setattr(shortlist.Shortlist, "add", interrupted)
    for n_steps in (int(1.7**power) for power in range(30)):
        steps = iter(range(n_steps))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = pf.mine(X, 3, 4, 3, largest=4, max_overlap=max_overlap)
        if found.complete:
            break
        bounds.append(bound := found.parameters["upper_bound"])
        assert "interrupted" in str(caught[0].message)
        assert f"over {bound:,}" in found.notes[0]
        assert set(members(found)) <= set(whole)
        assert all(cells(each) <= bound for each in best if each not in members(found))
    assert members(found) == best
    assert len(bounds) > 3
    assert min(bounds) < X.size


def test_a_time_limit_gives_clusters_and_a_bound(tmp_path):
    endless = np.random.default_rng(0).normal(size=(400, 40))
    with pytest.warns(pf.IncompleteWarning, match="time limit"):
        found = pf.mine(endless, 3, min_cols=12, largest=3, time_limit=1e-9)
    found.save(tmp_path)
    assert cells(members(found)[0]) <= pf.load(tmp_path).parameters["upper_bound"] <= endless.size
    assert all(cluster.p_score <= 3 for cluster in found)


def test_an_empty_result_says_what_to_relax():
    assert "raise delta" in pf.mine(X, 0, 30, 8, largest=1).notes[0]
    assert "missing" in pf.mine(np.full((4, 4), np.nan), 0, largest=1).notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give min_rows and min_cols"),
        ({"largest": 0}, "largest must be"),
        ({"largest": 2, "max_overlap": 2}, "max_overlap must be"),
        ({"min_rows": 2, "min_cols": 2, "max_overlap": 0.5}, "needs largest"),
        ({"largest": 2, "max_clusters": 5}, "does not go with"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pf.InputError, match=message):
        pf.mine(X, 1, **options)
