"""Estimates, and runs in which the lead changes hands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from naive import members

import patternfold as pf
from patternfold.mining import checkpoint, cluster_set, race, relay, schedule, strategy
from patternfold.mining.building import Resources, build_tree
from patternfold.mining.estimate import Estimate
from patternfold.mining.tree import PathRange, Subproblem
from patternfold.results.batch import Batch

X = np.random.default_rng(0).integers(0, 12, (50, 9))
THRESHOLDS = (4, 4, 3)


@pytest.fixture
def leaders(monkeypatch):
    """Make every strategy in turn seem best, and list the leaders."""
    seen, review = [], race.Race.review

    def noted(self):
        review(self)
        seen.append((self.leader.algorithm, self.leader.transposed))

    monkeypatch.setattr(race.Race, "review", noted)
    monkeypatch.setattr(race.Race, "_work_left", lambda _, each: 1 + each.done)
    monkeypatch.setattr(race, "_LEAST_REVIEWED_WORK", 100_000)
    monkeypatch.setattr(race, "_REVIEW_GROWTH", 3)
    monkeypatch.setattr(schedule, "_SHORTEST_SLICE", 70_000)
    return seen


@pytest.mark.parametrize("algorithm", ["columns", "pairs"])
def test_an_estimate_nears_the_true_work(algorithm):
    subproblem = Subproblem(np.ascontiguousarray(X.T), *THRESHOLDS)
    tree = build_tree(subproblem, algorithm, Resources("block", 1, None, lambda: None))
    truth = tree.cursor().run(PathRange((0,), (tree.n_roots,)), 10**12)
    estimate = Estimate(tree, lambda: None)
    while estimate.cost < 10 * truth.work:
        estimate.refine(20 * truth.work)
    assert (estimate.work, estimate.n_clusters) == pytest.approx((truth.work, truth.n_found), rel=0.1)


def test_a_small_sample_of_the_pairs_search_reaches_its_deep_levels():
    """Its first node alone costs more than a first pass is meant to."""
    cells = np.random.default_rng(0).integers(0, 100, (16, 700))
    tree = build_tree(Subproblem(cells, 45, 6, 8), "pairs", Resources("block", 1, None, lambda: None))
    estimate = Estimate(tree, lambda: None)
    estimate.refine(0)
    truth = tree.cursor().run(PathRange((0,), (tree.n_roots,)), 10**12).work
    assert truth / 2 < estimate.work < 2 * truth
    assert estimate.cost < truth / 4


def test_a_leader_that_overruns_its_estimate_gives_way(monkeypatch):
    values = np.random.default_rng(0).normal(size=(300, 18))
    monkeypatch.setattr(strategy.ColumnStrategy, "_guess", lambda *_: 10**6)
    monkeypatch.setattr(strategy.ColumnStrategy, "next_sampling_cost", np.inf)
    assert pf.mine(values, 1.6, 10, 11).parameters["algorithm"] == "pairs"


@pytest.mark.parametrize("most_remembered", [relay._MOST_REMEMBERED, 5000])
def test_changes_of_leader_lose_and_repeat_nothing(leaders, monkeypatch, most_remembered):
    monkeypatch.setattr(relay, "_MOST_REMEMBERED", most_remembered)
    one, three = (members(pf.mine(X, *THRESHOLDS, n_jobs=n)) for n in (1, 3))
    assert set(leaders) == set(race.STRATEGIES)
    assert one == three
    assert pf.count(X, *THRESHOLDS) == len(one)
    monkeypatch.undo()
    assert sorted(one) == sorted(members(pf.mine(X, *THRESHOLDS, algorithm="columns")))


@pytest.mark.usefixtures("leaders")
@pytest.mark.parametrize("most_remembered", [relay._MOST_REMEMBERED, 5000])
def test_a_race_resumes_in_the_same_order(monkeypatch, tmp_path, most_remembered):
    monkeypatch.setattr(relay, "_MOST_REMEMBERED", most_remembered)
    monkeypatch.setattr(checkpoint, "_CHUNK_BYTES", 20_000)
    whole = members(pf.mine(X, *THRESHOLDS))
    for most in (50, 300, 900, len(whole) // 2):
        with pytest.warns(pf.IncompleteWarning):
            assert members(pf.mine(X, *THRESHOLDS, checkpoint=tmp_path, max_clusters=most)) == whole[:most]
    assert members(pf.mine(X, *THRESHOLDS, checkpoint=tmp_path)) == whole


def test_equal_hashes_do_not_pass_for_equal_clusters(monkeypatch):
    monkeypatch.setattr(cluster_set, "_keys", lambda batch: np.zeros(batch.size, np.uint64))
    clusters = [([0, 1], [0, 1]), ([0, 1], [0, 2]), ([0, 1, 2], [0, 1]), ([0, 2], [0, 1])]
    left = cluster_set.ClusterSet(Batch.from_members(clusters[1:3])).removed_from(
        Batch.from_members(clusters)
    )
    assert [tuple(each.tolist() for each in left.members(i)) for i in range(left.size)] == clusters[::3]


@pytest.mark.parametrize(("version", "thresholds"), [(1, (0.2, 5, 4)), (2, (36, 6, 6))])
def test_an_earlier_versions_checkpoint_resumes(tmp_path, version, thresholds):
    shutil.copytree(Path(__file__).parents[1] / f"saved/v{version}/checkpoint", tmp_path / "run")
    resume = json.loads((tmp_path / "run/manifest.json").read_bytes())["meta"]["resume"]
    assert resume["search_version"] == version
    part = pf.load(tmp_path / "run")
    first, whole = members(part), pf.mine(part.matrix, *thresholds)
    resumed = members(pf.mine(whole.matrix, *thresholds, checkpoint=tmp_path / "run"))
    assert resumed[: len(first)] == first
    assert sorted(resumed) == sorted(members(whole))


def test_a_saved_race_resumes_in_the_order_of_a_new_one(tmp_path):
    """If this fails after a change to the race, raise SEARCH_VERSION."""
    shutil.copytree(Path(__file__).parents[1] / "saved/v3/checkpoint", tmp_path / "run")
    part = pf.load(tmp_path / "run")
    first, whole = members(part), members(pf.mine(part.matrix, 36, 6, 6))
    assert 0 < len(first) < len(whole)
    assert members(pf.mine(part.matrix, 36, 6, 6, checkpoint=tmp_path / "run")) == whole


def test_the_pairs_search_does_not_end_empty_handed(tmp_path):
    options = {"algorithm": "pairs", "checkpoint": tmp_path}
    whole = members(pf.mine(X, *THRESHOLDS, algorithm="pairs"))
    with pytest.warns(pf.IncompleteWarning, match="time limit"):
        part = members(pf.mine(X, *THRESHOLDS, time_limit=1e-9, **options))
    assert part
    assert set(part) <= set(whole)
    assert members(pf.mine(X, *THRESHOLDS, **options)) == whole
