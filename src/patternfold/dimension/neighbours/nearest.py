"""Exact nearest-neighbour distances, Euclidean (power 2) or Manhattan (power 1), in any dimension.

A k-d tree skips whole leaves, which does the work in low dimension. The screen skips nearly all other far
pairs, which does it in high dimension. What is left is measured in float64.
"""

import numpy as np

from patternfold.core.jit import float_kernel, helper, kernel, lowest_bit
from patternfold.dimension.neighbours.distance import axis_term, root
from patternfold.dimension.neighbours.screen import (
    QUERIES,
    TILE,
    Quantised,
    least_score,
    near_pairs,
    prefetch,
)
from patternfold.dimension.neighbours.tree import LEAF, KdTree


def nearest_radii(tree: KdTree, queries: KdTree, start: int, stop: int, k: int) -> np.ndarray:
    """Sorted distances from queries start..stop, in leaf order, to their k nearest points.

    `start` must be a multiple of LEAF.
    """
    found = np.empty((-(-(stop - start) // LEAF) * LEAF, k))
    least = np.empty(len(queries.points), np.int32)
    for row in range(0, len(found), LEAF):
        _search_leaf(tree, queries, start + row, least, found[row : row + LEAF])
    found = found[: stop - start]
    found.sort(axis=1)
    return np.sqrt(found, out=found) if tree.power == 2 else found


@kernel
def _search_leaf(tree: KdTree, queries: KdTree, start: int, least: np.ndarray, found: np.ndarray) -> None:
    """Write the k smallest powered distances of one leaf of queries, unsorted, to `found`."""
    k, power = found.shape[1], tree.power
    kept = np.empty((LEAF, 2 * k))
    n_kept = np.zeros(LEAF, np.uint32)
    limit = np.full(LEAF, np.inf)
    for q in range(LEAF):
        least[start + q] = least_score(queries.codes, start + q, np.inf, power)
    reach = np.inf
    home = queries.leaves[start // LEAF]
    ours = queries.bounds[home]
    passed = np.empty(LEAF * LEAF, np.uint16)
    distances = np.empty(LEAF * LEAF)

    stack = [(0.0, 0, 0, len(tree.leaves))]
    while stack:
        gap, node, first, count = stack.pop()
        if gap > reach:
            continue
        if count > 1:
            half = count // 2
            left, right = node + 1, node + 2 * half
            left_gap, to_left = _separation(
                ours, tree.bounds[left], queries.radius[home] + tree.radius[left], power
            )
            right_gap, to_right = _separation(
                ours, tree.bounds[right], queries.radius[home] + tree.radius[right], power
            )
            stack.append((right_gap, right, first + half, count - half))
            stack.append((left_gap, left, first, half))
            if (right_gap, to_right) < (left_gap, to_left):
                stack[-1], stack[-2] = stack[-2], stack[-1]
            continue

        tightened = False
        n_passed = _screen_leaf(
            queries.codes, start, least, tree.codes, tree.points, first * LEAF, power, passed
        )
        _measure(queries.points[start:], tree.points[first * LEAF :], passed[:n_passed], power, distances)
        n_real = len(tree.order) - first * LEAF
        for i in range(n_passed):
            who = np.uint16(passed[i] & (LEAF - 1))
            kept[who, n_kept[who]] = distances[i]
            n_kept[who] += (distances[i] < limit[who]) & (passed[i] < n_real * LEAF)
            if n_kept[who] == 2 * k:
                q = int(who)
                limit[q], n_kept[q], tightened = _keep_smallest(kept, q, 2 * k, k), k, True
                least[start + q] = least_score(queries.codes, start + q, root(limit[q], power), power)
        if tightened:
            reach = 0.0
            for q in range(LEAF):
                reach = max(reach, limit[q])
            reach = root(reach, power)

    for q in range(LEAF):
        _keep_smallest(kept, q, n_kept[q], k)
        for i in range(k):
            found[q, i] = kept[q, i]


@float_kernel
def _separation(ours: np.ndarray, theirs: np.ndarray, radii: float, power: int) -> tuple[float, float]:
    """The least distance that two nodes' boxes and balls allow, and the distance between their means."""
    boxes = means = 0.0
    for axis in range(ours.shape[1]):
        gap = max(ours[0, axis] - theirs[1, axis], theirs[0, axis] - ours[1, axis], 0.0)
        boxes += axis_term(gap, power)
        means += axis_term(ours[2, axis] - theirs[2, axis], power)
    means = root(means, power)
    return max(root(boxes, power), means * (1 - 1e-12) - radii), means


@helper
def _screen_leaf(
    asking: Quantised,
    start: int,
    least: np.ndarray,
    codes: Quantised,
    points: np.ndarray,
    first: int,
    power: int,
    passed: np.ndarray,
) -> int:
    """List the pairs of two leaves that pass the screen, as LEAF * point + query, and count them."""
    count = 0
    for p in range(0, LEAF, TILE):
        for q in range(0, LEAF, QUERIES):
            word = near_pairs(asking.pairs, start + q, least, codes.pairs, codes.half_size, first + p, power)
            while word:
                bit = lowest_bit(word)
                passed[count] = (p + bit % TILE) * LEAF + q + bit // TILE
                count += 1
                for axis in range(0, points.shape[1], 8):
                    prefetch(points, first + p + bit % TILE, axis)
                word &= word - np.uint64(1)
    return count


@float_kernel
def _measure(asking: np.ndarray, points: np.ndarray, pairs: np.ndarray, power: int, out: np.ndarray) -> None:
    """The powered distance of each listed pair."""
    for i in range(len(pairs)):
        q, p = np.uint16(pairs[i] & (LEAF - 1)), np.uint16(pairs[i] // LEAF)
        total = 0.0
        for axis in range(points.shape[1]):
            total += axis_term(asking[q, axis] - points[p, axis], power)
        out[i] = total


@helper
def _keep_smallest(values: np.ndarray, row: int, count: int, k: int) -> float:
    """Move the k smallest of a row's first `count` values to its front, and return the k-th."""
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) // 2
        pivot = values[row, middle]
        values[row, middle] = values[row, high]
        split = np.uint32(low)
        for i in range(np.uint32(low), np.uint32(high)):
            # No branch, which would be mispredicted half the time.
            value = values[row, i]
            values[row, i] = values[row, split]
            values[row, split] = value
            split = np.uint32(split + (value < pivot))
        values[row, high] = values[row, split]
        values[row, split] = pivot
        if split >= k - 1:
            high = int(split) - 1
        if split <= k - 1:
            low = int(split) + 1
    return values[row, k - 1]
