"""The best distinct clusters out of many."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from patternfold.core.errors import check_choice, check_integer, check_number
from patternfold.core.jit import kernel
from patternfold.core.matrix import Matrix
from patternfold.results.batch import Batch
from patternfold.results.clusters import Clusters
from patternfold.stats.signal import Scorer

RANKINGS = ("signal", "volume")
# Under "signal", a row counts this much as often as it is in a better cluster.
REPEAT_WEIGHT = 1 / 3
# Ranking keeps some 30 bytes a cluster, so a result that is larger than this is first cut to a shortlist.
_MOST_RANKED, _SHORTLIST = 10_000_000, 1_000_000


def top_clusters(
    clusters: Clusters, n_clusters: int = 20, *, rank_by: str = "signal", max_overlap: float = 0.25
) -> Clusters:
    """The best `n_clusters`, no two with a cell Jaccard above `max_overlap`. Each gets its `score`."""
    n_clusters = check_integer("n_clusters", n_clusters, 1)
    check_choice("rank_by", rank_by, RANKINGS)
    max_overlap = check_number("max_overlap", max_overlap, 0, 1)
    matrix, batches = clusters.matrix, clusters.batches
    is_ranked = rank_by == "signal" and bool(clusters.profiles)
    if is_ranked:  # Fitted patterns keep their order, which rests on rows outside them too.
        positions = np.arange(len(clusters))
        batches, scores = [Batch.join(batches)], [len(clusters) - positions.astype(float)]
    elif len(clusters) > _MOST_RANKED:
        score = scorer(matrix, clusters.pattern, rank_by)
        batches, scores, positions = _shortlist(batches, score, _SHORTLIST / len(clusters))
    else:
        scores, positions = (
            list(map(scorer(matrix, clusters.pattern, rank_by), batches)),
            np.arange(len(clusters)),
        )
    picks = list(
        islice(
            pick_distinct(batches, scores, matrix.shape, "volume" if is_ranked else rank_by, max_overlap),
            n_clusters,
        )
    )
    best = clusters[positions[[place for place, _ in picks]]]
    if not is_ranked:
        best.stats["score"] = np.array([value for _, value in picks], float)
    best.parameters |= {"n_clusters": n_clusters, "rank_by": rank_by, "max_overlap": max_overlap}
    return best


def scorer(matrix: Matrix, pattern: str, rank_by: str) -> Callable[[Batch], np.ndarray]:
    """What ranks the pClusters of a matrix."""
    if rank_by == "volume":
        return lambda batch: (batch.n_rows * batch.n_cols).astype(float)
    return Scorer(matrix, pattern).signals


def _shortlist(
    batches: Sequence[Batch], score: Callable[[Batch], np.ndarray], share: float
) -> tuple[list[Batch], list[np.ndarray], np.ndarray]:
    """The best share of each batch, with scores and positions. Batches differ, so this keeps the variety."""
    kept, scores, positions, start = [], [], [], 0
    for batch in batches:
        own = score(batch)
        best = np.sort(np.argsort(-own, kind="stable")[: int(share * batch.size) + 1])
        kept.append(batch.take(best))
        scores.append(own[best])
        positions.append(start + best)
        start += batch.size
    return kept, scores, np.concatenate(positions)


def pick_distinct(
    batches: Sequence[Batch],
    scores: Sequence[np.ndarray],
    shape: tuple[int, int],
    rank_by: str,
    max_overlap: float,
    accept: Callable[[int], bool] = lambda position: True,
    directions: np.ndarray | None = None,
) -> Iterator[tuple[int, float]]:
    """Yield the position and score of each next best cluster that `accept` lets through.

    Picks only ever lower the scores of the rest, so a cluster is looked at again only when its old score
    could still win. With the clusters' `directions`, which are unit vectors or zero, a score is also weighed
    by the sine of its angle to the nearest pick, so that each pattern comes once. Its opposite is another.
    """
    repeat_weight = REPEAT_WEIGHT if rank_by == "signal" and max_overlap < 1 else 1.0
    starts = np.cumsum([0, *map(len, scores)])
    bounds = [score.copy() for score in scores]
    compared = [np.zeros(len(score), np.int32) for score in scores]
    ceilings = np.array([score.max(initial=-1) for score in scores])
    scores, weights = list(scores), np.ones(shape[0])
    sines = np.ones(0 if directions is None else len(directions))
    held, volumes, n_picked = np.zeros((16, sum(shape)), bool), np.zeros(16), 0
    while True:
        best, which, index = -1.0, -1, -1
        picked = (held[:n_picked], volumes, weights, max_overlap)
        for b in np.argsort(-ceilings, kind="stable"):
            if ceilings[b] <= best:
                break
            at = _best_left(tuple(batches[b]), scores[b], bounds[b], compared[b], *picked)
            ceilings[b] = bounds[b][at]
            if ceilings[b] > best:
                best, which, index = ceilings[b], b, at
        if which < 0:
            return
        bounds[which][index] = -1
        if not accept(int(starts[which] + index)):
            continue
        yield int(starts[which] + index), float(best)
        if n_picked == len(held):
            held, volumes = np.vstack([held, np.zeros_like(held)]), np.r_[volumes, volumes]
        rows, cols = batches[which].members(index)
        held[n_picked, rows] = held[n_picked, shape[0] :][cols] = True
        volumes[n_picked] = len(rows) * len(cols)
        weights[rows] *= repeat_weight
        n_picked += 1
        if directions is not None and repeat_weight < 1:
            cosines = np.maximum(directions @ directions[starts[which] + index], 0)
            new_sines = np.minimum(sines, np.sqrt(np.maximum(1 - cosines**2, 1e-6)))
            for b, fall in enumerate(np.split(new_sines / sines, starts[1:-1])):
                scores[b], bounds[b] = scores[b] * fall, np.where(bounds[b] < 0, -1, bounds[b] * fall)
            sines = new_sines


@kernel
def _best_left(
    batch: tuple[np.ndarray, ...],
    scores: np.ndarray,
    bounds: np.ndarray,
    compared: np.ndarray,
    held: np.ndarray,
    volumes: np.ndarray,
    weights: np.ndarray,
    max_overlap: float,
) -> int:
    """The batch's best cluster now. Stale `bounds` are lowered on the way, to -1 for too much overlap."""
    all_rows, row_starts, all_cols, col_starts = batch
    best, at = -1.0, 0
    for c in range(len(scores)):
        if bounds[c] <= best:
            continue
        rows, cols = all_rows[row_starts[c] : row_starts[c + 1]], all_cols[col_starts[c] : col_starts[c + 1]]
        while compared[c] < len(held) and bounds[c] >= 0 and max_overlap < 1:
            pick = compared[c]
            shared_rows = shared_cols = 0
            for j in cols:
                shared_cols += held[pick, len(weights) + np.int64(j)]
            for i in rows:
                shared_rows += held[pick, i]
            shared = shared_rows * shared_cols
            if shared / (len(rows) * len(cols) + volumes[pick] - shared) > max_overlap:
                bounds[c] = -1
            elif shared_rows:
                weight = 0.0
                for i in rows:
                    weight += weights[i]
                bounds[c] = scores[c] * (weight / len(rows))
            compared[c] += 1
        if bounds[c] > best:
            best, at = bounds[c], c
    return at
