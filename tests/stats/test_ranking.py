import numpy as np
import pytest

import patternfold as pf
from patternfold.results.batch import Batch
from patternfold.stats.ranking import REPEAT_WEIGHT, pick_distinct


def plain_greedy(members, scores, rank_by, max_overlap):
    overlap = pf.metrics.jaccard(members, members)
    weights, left, picks = np.ones(20), list(range(len(members))), []
    while left:
        best = max(left, key=lambda c: scores[c] * weights[members[c][0]].mean())
        picks.append((best, pytest.approx(scores[best] * weights[members[best][0]].mean())))
        if rank_by == "signal" and max_overlap < 1:
            weights[members[best][0]] *= REPEAT_WEIGHT
        left = [c for c in left if c != best and overlap[c, best] <= max_overlap]
    return picks


@pytest.mark.parametrize("rank_by", ["signal", "volume"])
@pytest.mark.parametrize("max_overlap", [0, 0.25, 1])
def test_lazy_picks_over_batches_equal_a_plain_greedy(rank_by, max_overlap):
    rng = np.random.default_rng(0)
    members = [[rng.choice(size, rng.integers(2, 7), replace=False) for size in (20, 8)] for _ in range(120)]
    scores, parts = rng.random(120), [slice(0, 50), slice(50, 50), slice(50, 120)]
    batches = [Batch.from_members(members[part]) for part in parts]
    picks = pick_distinct(batches, [scores[part] for part in parts], (20, 8), rank_by, max_overlap)
    assert list(picks) == plain_greedy(members, scores, rank_by, max_overlap)


def test_signal_prefers_a_pattern_to_larger_flat_and_shared_blocks(tmp_path):
    rng = np.random.default_rng(0)
    depth = rng.integers(0, 300, 12)
    X = rng.integers(0, 200, (200, 12)) + depth
    X[:15, :6] = rng.integers(0, 100, (15, 1)) + rng.integers(0, 400, 6)
    X[20:60] = 0
    X[60:90] = rng.integers(0, 100, (30, 1)) + depth
    pf.mine(X, 0, 10, 5).save(tmp_path / "run")
    found = pf.load(tmp_path / "run")
    assert [cluster.shape for cluster in found.top(1)] == [(15, 6)]
    assert [cluster.score for cluster in found.top(rank_by="volume")] == [480, 360, 90]


def test_top_ranks_as_discover_does():
    X, _ = pf.datasets.make_hidden_blocks((300, 25), 3, cluster_shape=(25, 8), random_state=0)
    found = pf.discover(X)
    assert len(found) == 3
    assert found.top(2).stats["score"].tolist() == found.stats["score"][:2].tolist()


def test_top_of_nothing_is_nothing():
    assert len(pf.mine(np.eye(4), 0, 4, 4).top()) == 0
