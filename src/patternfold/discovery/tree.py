"""An average-linkage tree of the rows' directions.

A row may join a branch upside down. The tree has no random element, and does not depend on the rows' order.
"""

from typing import NamedTuple

import numpy as np

from patternfold.core.jit import float_kernel, helper, kernel

# An inverted correlation counts this much. On regulons, most weak negative links are accidents.
INVERTED = 0.6
_NEAR_COPY = 0.6  # branches whose sizes are nearer than this are the same seed


class Tree(NamedTuple):
    """Branch b holds `leaves[starts[b]:][:sizes[b]]`, each turned by its entry of `signs`.

    `agreements` is the mean correlation inside it, and `rivals` that with the branch that it joins.
    """

    leaves: np.ndarray
    signs: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    agreements: np.ndarray
    rivals: np.ndarray


class _Merges(NamedTuple):
    """Each merge's two nodes and their signed correlation; their rows of the matrix, and the weights."""

    children: np.ndarray
    heights: np.ndarray
    slots: np.ndarray
    weights: np.ndarray


def grow_tree(directions: np.ndarray) -> Tree:
    """Of two or more unit vectors."""
    n = len(directions)
    merges = _Merges(
        children=np.empty((n - 1, 2), np.int64),
        heights=np.empty(n - 1, np.float32),
        slots=np.empty((n - 1, 2), np.uint32),
        weights=np.empty((n - 1, 2), np.float32),
    )
    # A kernel that allocates its own arrays takes twice as long to compile.
    per_slot = np.arange(n), np.ones(n, np.float32), np.zeros(n, np.int32), np.zeros(n, np.int64)
    _merge_nearest(directions @ directions.T, merges, per_slot, np.empty(n, np.int64))
    starts, sizes = np.zeros(2 * n - 1, np.int64), np.ones(2 * n - 1, np.int64)
    sums, rivals, turns = np.zeros(2 * n - 1), np.zeros(2 * n - 1), np.ones(2 * n - 1, np.float32)
    _lay_out(merges.children, merges.heights, starts, sizes, sums, rivals, turns)
    leaves = np.argsort(starts[:n])
    return Tree(leaves, turns[leaves], starts[n:], sizes[n:], sums[n:], rivals[n:])


@kernel
def distinct_branches(starts: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """The first `count` branches that are not within or around an earlier one of much their size."""
    picks, n_picked = np.empty(count, np.int64), 0
    for b in range(len(starts)):
        is_copy = False
        for p in picks[:n_picked]:
            is_nested = starts[p] < starts[b] + sizes[b] and starts[b] < starts[p] + sizes[p]
            is_copy |= is_nested and min(sizes[p], sizes[b]) > _NEAR_COPY * max(sizes[p], sizes[b])
        if not is_copy and n_picked < count:
            picks[n_picked] = b
            n_picked += 1
    return picks[:n_picked]


@helper
def _likeness(correlation: np.float32) -> np.float32:
    return max(correlation, np.float32(-INVERTED) * correlation)


@helper
def _nearest(correlations: np.ndarray, is_open: np.ndarray) -> int:
    """The open branch that is most alike. Floats of one sign order as their bits do, which vectorises."""
    best = np.int32(-1)
    for j in range(len(correlations)):
        best = max(best, np.int32(np.float32(abs(_likeness(correlations[j]))).view(np.int32) | is_open[j]))
    j = 0
    while np.int32(np.float32(abs(_likeness(correlations[j]))).view(np.int32) | is_open[j]) != best:
        j += 1
    return j


@float_kernel
def _merge_nearest(
    correlations: np.ndarray, out: _Merges, per_slot: tuple[np.ndarray, ...], chain: np.ndarray
) -> None:
    """Fill `out` by the nearest-neighbour chain (Murtagh 1983).

    Leaves are nodes 0 to n - 1, and merge k makes node n + k. A merge rewrites a row of `correlations`, and
    not its column, which would miss the cache at every cell. Other rows catch up when they are next read.
    """
    n = len(correlations)
    children, heights, slots, weights = out
    nodes, sizes, is_open, seen = per_slot  # `is_open` is -1 once closed; `seen` counts merges caught up with
    depth = first_open = merges = 0
    while merges < n - 1:
        if depth == 0:
            while is_open[first_open] < 0:
                first_open += 1
            chain[0], depth = first_open, 1
        a = chain[depth - 1]
        for slot in chain[max(depth - 2, 0) : depth]:
            row = correlations[slot]
            for k in range(seen[slot], merges):
                row[slots[k, 0]] = weights[k, 0] * row[slots[k, 0]] + weights[k, 1] * row[slots[k, 1]]
            seen[slot] = merges
        is_open[a] = -1
        b = _nearest(correlations[a], is_open)
        is_open[a] = 0
        is_nearer = depth < 2 or _likeness(correlations[a, b]) > _likeness(correlations[a, chain[depth - 2]])
        # A merge upside down can bring a branch nearer than both its halves, and so lead back into the chain.
        for link in range(depth):
            is_nearer &= chain[link] != b
        if is_nearer:
            chain[depth], depth = b, depth + 1
            continue
        b, depth = chain[depth - 2], depth - 2
        children[merges, 0], children[merges, 1], heights[merges] = nodes[a], nodes[b], correlations[a, b]
        kept = sizes[a] / (sizes[a] + sizes[b])
        joined = (np.float32(1) - kept) * np.float32(1 if heights[merges] >= 0 else -1)
        slots[merges, 0], slots[merges, 1], weights[merges, 0], weights[merges, 1] = a, b, kept, joined
        own, other = correlations[a], correlations[b]
        for j in range(n):
            own[j] = kept * own[j] + joined * other[j]
        sizes[a] += sizes[b]
        nodes[a], is_open[b], merges = n + merges, -1, merges + 1


@float_kernel
def _lay_out(
    children: np.ndarray,
    heights: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    sums: np.ndarray,
    rivals: np.ndarray,
    turns: np.ndarray,
) -> None:
    """Fill the fields of `Tree` for every node. `sums` end as the agreements, and `turns` are signs."""
    n = len(children) + 1
    for k in range(n - 1):
        a, b = children[k, 0], children[k, 1]
        sizes[n + k] = sizes[a] + sizes[b]
        sums[n + k] = sums[a] + sums[b] + abs(heights[k]) * sizes[a] * sizes[b]
        rivals[a] = rivals[b] = _likeness(heights[k])
    for k in range(n - 2, -1, -1):
        a, b = children[k, 0], children[k, 1]
        starts[a], starts[b] = starts[n + k], starts[n + k] + sizes[a]
        turns[a], turns[b] = turns[n + k], turns[n + k] if heights[k] >= 0 else -turns[n + k]
        sums[n + k] /= sizes[n + k] * (sizes[n + k] - 1) / 2
