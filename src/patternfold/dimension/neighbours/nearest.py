"""Exact nearest-neighbour distances, Euclidean (power 2) or Manhattan (power 1), in any dimension.

A k-d tree skips whole leaves, which does the work in low dimension. The screen skips nearly all other far
pairs, which does it in high dimension. What is left is measured in float64.
"""

import numpy as np

from patternfold.core.jit import float_kernel, helper, kernel, lowest_bit
from patternfold.dimension.neighbours.distance import axis_term, powered_distance, root, sort_row
from patternfold.dimension.neighbours.screen import (
    QUERIES,
    TILE,
    Quantised,
    least_score,
    near_pairs,
)
from patternfold.dimension.neighbours.search import Neighbours
from patternfold.dimension.neighbours.tree import LEAF, KdTree, build_tree


def nearest(tree: KdTree, points: np.ndarray, k: int) -> Neighbours:
    """The k nearest of the tree's points to each of these, which are quickest in the tree's own order."""
    queries = build_tree(points, tree.power, tree.span)
    distances, positions = np.empty((len(points), k)), np.empty((len(points), k), np.uint32)
    least = np.empty(len(queries.points), np.int32)
    for start in range(0, len(points), LEAF):
        _search_leaf(tree, queries, start, least, distances, positions)
    return distances, positions


@kernel
def _search_leaf(
    tree: KdTree, queries: KdTree, start: int, least: np.ndarray, found: np.ndarray, positions: np.ndarray
) -> None:
    """Fill in the rows of `found` and `positions` for one leaf of queries."""
    k, power = found.shape[1], tree.power
    # The last row of each is for sorting the others.
    kept, whose = np.empty((LEAF + 1, 2 * k)), np.empty((LEAF + 1, 2 * k), np.uint32)
    buckets = np.empty(4 * k + 2, np.uint32)
    n_kept = np.zeros(LEAF, np.uint32)
    limit = np.full(LEAF, np.inf)
    for q in range(LEAF):
        least[start + q] = least_score(queries.codes, start + q, np.inf, power)
    reach = np.inf
    ours = queries.bounds[queries.leaves[start // LEAF]]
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
            left_gap, to_left = _separation(ours, tree.bounds[left], power)
            right_gap, to_right = _separation(ours, tree.bounds[right], power)
            stack.append((right_gap, right, first + half, count - half))
            stack.append((left_gap, left, first, half))
            if (right_gap, to_right) < (left_gap, to_left):
                stack[-1], stack[-2] = stack[-2], stack[-1]
            continue

        tightened = False
        n_passed = _screen_leaf(queries.codes, start, least, tree.codes, first * LEAF, power, passed)
        _measure(queries.points[start:], tree.points[first * LEAF :], passed[:n_passed], power, distances)
        n_real = len(tree.order) - first * LEAF
        for i in range(n_passed):
            who = np.uint16(passed[i] & (LEAF - 1))
            kept[who, n_kept[who]], whose[who, n_kept[who]] = distances[i], first * LEAF + passed[i] // LEAF
            n_kept[who] += (distances[i] < limit[who]) & (passed[i] < n_real * LEAF)
            if n_kept[who] == 2 * k:
                q = int(who)
                sort_row(kept, whose, buckets, q, 2 * k)
                limit[q], n_kept[q], tightened = kept[q, k - 1], k, True
                least[start + q] = least_score(queries.codes, start + q, root(limit[q], power), power)
        if tightened:
            reach = 0.0
            for q in range(LEAF):
                reach = max(reach, limit[q])

    for q, row in enumerate(queries.order[start : start + LEAF]):
        sort_row(kept, whose, buckets, q, int(n_kept[q]))
        for i in range(k):
            found[row, i], positions[row, i] = root(kept[q, i], power), whose[q, i]


@float_kernel
def _separation(ours: np.ndarray, theirs: np.ndarray, power: int) -> tuple[float, float]:
    """The powered distances between two nodes' boxes, and between their means."""
    boxes = means = 0.0
    for axis in range(ours.shape[1]):
        gap = max(ours[0, axis] - theirs[1, axis], theirs[0, axis] - ours[1, axis], 0.0)
        boxes += axis_term(gap, power)
        means += axis_term(ours[2, axis] - theirs[2, axis], power)
    return boxes, means


@helper
def _screen_leaf(
    asking: Quantised,
    start: int,
    least: np.ndarray,
    codes: Quantised,
    first: int,
    power: int,
    passed: np.ndarray,
) -> int:
    """List the pairs of two leaves that pass the screen, as LEAF * point + query, and count them."""
    count = 0
    for p in range(0, LEAF, TILE):
        for q in range(0, LEAF, QUERIES):
            word = near_pairs(asking, start + q, least, codes, first + p, power)
            while word:
                bit = lowest_bit(word)
                passed[count] = (p + bit % TILE) * LEAF + q + bit // TILE
                count += 1
                word &= word - np.uint64(1)
    return count


@float_kernel
def _measure(asking: np.ndarray, points: np.ndarray, pairs: np.ndarray, power: int, out: np.ndarray) -> None:
    """The powered distance of each listed pair."""
    for i in range(len(pairs)):
        q, p = np.uint16(pairs[i] & (LEAF - 1)), np.uint16(pairs[i] // LEAF)
        out[i] = powered_distance(asking, q, points, p, power)
