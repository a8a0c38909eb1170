"""Exact nearest-neighbour distances, Euclidean (power 2) or Manhattan (power 1), in any dimension.

A k-d tree skips whole leaves, which does the work in low dimension. The screen skips nearly all other far
pairs, which does it in high dimension. What is left is measured in float64.
"""

import numpy as np

from patternfold.core.jit import float_kernel, helper, kernel, lowest_bit
from patternfold.dimension.neighbours.distance import axis_term, powered_distance, root, sort_row
from patternfold.dimension.neighbours.screen import QUERIES, TILE, Quantised, encode, least_score, near_pairs
from patternfold.dimension.neighbours.search import Neighbours
from patternfold.dimension.neighbours.tree import KdTree, build_tree, split

LEAF = 128


class ScreenedIndex:
    """Searches for a leaf of queries at a time."""

    def __init__(self, points: np.ndarray, power: int) -> None:
        self._tree = _in_full_leaves(points, power)
        self.points, self.order = self._tree.points, self._tree.order
        # The grid covers the whole range, unless far outliers would make it too coarse.
        sides = np.ptp(self._tree.boxes, axis=1).max(axis=1)
        self._span = float(min(2 * np.abs(self._tree.boxes[0]).max(), 64 * np.median(sides))) or 1.0
        self._codes = encode(self._tree.points, self._span, power)

    def nearest(self, points: np.ndarray, k: int) -> Neighbours:
        """The k nearest of the tree's points to each of these, which are quickest in the tree's own order."""
        queries = _in_full_leaves(points, self._tree.power)
        distances, positions = np.empty((len(points), k)), np.empty((len(points), k), np.uint32)
        for start in range(0, len(points), LEAF):
            leaf, rows = queries.points[start : start + LEAF], queries.order[start : start + LEAF]
            box, asking = (
                np.array([leaf.min(axis=0), leaf.max(axis=0)]),
                encode(leaf, self._span, queries.power),
            )
            _search_leaf(self._tree, self._codes, leaf, box, asking, rows, distances, positions)
        return distances, positions


def _in_full_leaves(points: np.ndarray, power: int) -> KdTree:
    """A tree whose last leaf is filled with copies of the last point."""
    tree = build_tree(points, LEAF, power)
    return tree._replace(points=np.pad(tree.points, ((0, -len(points) % LEAF), (0, 0)), "edge"))


@kernel
def _search_leaf(
    tree: KdTree,
    codes: Quantised,
    queries: np.ndarray,
    box: np.ndarray,
    asking: Quantised,
    rows: np.ndarray,
    found: np.ndarray,
    positions: np.ndarray,
) -> None:
    """Fill in these `rows` of `found` and `positions` for a leaf of queries, given its box and its codes."""
    k, power = found.shape[1], tree.power
    # The last row of each is for sorting the others.
    kept, whose = np.empty((LEAF + 1, 2 * k)), np.empty((LEAF + 1, 2 * k), np.uint32)
    buckets = np.empty(4 * k + 2, np.uint32)
    n_kept = np.zeros(LEAF, np.uint32)
    limit, least, reach = np.full(LEAF, np.inf), np.full(LEAF, -(2**31), np.int32), np.inf
    passed, distances = np.empty(LEAF * LEAF, np.uint16), np.empty(LEAF * LEAF)

    stack = [(0.0, 0.0, 0, 0, len(tree.order))]
    while stack:
        gap, _, node, start, stop = stack.pop()
        if gap > reach:
            continue
        if stop - start > LEAF:
            right, middle = split(node, start, stop, LEAF)
            lower = (*_separation(box, tree.boxes[node + 1], power), node + 1, start, middle)
            upper = (*_separation(box, tree.boxes[right], power), right, middle, stop)
            stack.append(upper if lower < upper else lower)
            stack.append(lower if lower < upper else upper)
            continue

        n_passed = _screen_leaf(asking, least, codes, start, power, passed)
        _measure(queries, tree.points[start:], passed[:n_passed], power, distances)
        for i in range(n_passed):
            who, point = np.uint16(passed[i] & (LEAF - 1)), start + passed[i] // LEAF
            kept[who, n_kept[who]], whose[who, n_kept[who]] = distances[i], point
            n_kept[who] += (distances[i] < limit[who]) & (point < stop)
            if n_kept[who] == 2 * k:
                q = int(who)
                sort_row(kept, whose, buckets, q, 2 * k)
                limit[q], n_kept[q] = kept[q, k - 1], k
                least[q] = least_score(asking, q, root(limit[q], power), power)
        reach = 0.0
        for q in range(LEAF):
            reach = max(reach, limit[q])

    for q, row in enumerate(rows):
        sort_row(kept, whose, buckets, q, int(n_kept[q]))
        for i in range(k):
            found[row, i], positions[row, i] = root(kept[q, i], power), whose[q, i]


@float_kernel
def _separation(ours: np.ndarray, theirs: np.ndarray, power: int) -> tuple[float, float]:
    """The powered distances between two boxes, and between their centres, doubled."""
    boxes = centres = 0.0
    for axis in range(ours.shape[1]):
        above, below = ours[0, axis] - theirs[1, axis], theirs[0, axis] - ours[1, axis]
        boxes += axis_term(max(above, below, 0.0), power)
        centres += axis_term(above - below, power)
    return boxes, centres


@helper
def _screen_leaf(
    asking: Quantised,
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
            word = near_pairs(asking, q, least, codes, first + p, power)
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
