"""Slow, plain answers straight from the definitions, for the tests to compare with."""

from fractions import Fraction
from itertools import combinations

import numpy as np


def fits(X, x, y, a, b, delta, pattern="shift"):
    """Whether a 2 x 2 block has a pScore of at most delta, in exact arithmetic.

    Values are read as the decimals that they print as. For scaling, delta must be a whole number.
    """
    corners = [X[x][a], X[x][b], X[y][a], X[y][b]]
    if any(np.isnan(corners)):
        return False
    p, q, r, s = (Fraction(str(value)) for value in corners)
    if pattern == "shift":
        return abs((p - q) - (r - s)) <= Fraction(str(delta))
    return 0 not in (p, q, r, s) and Fraction(1, 2**delta) <= (p / q) / (r / s) <= 2**delta


def maximal_pclusters(X, delta, min_rows, min_cols, pattern="shift"):
    """Every maximal pCluster as (rows, cols) tuples. It tries every set of rows, so keep the rows few."""
    n_rows, n_cols = np.shape(X)
    agree = {
        (x, y): {(a, b) for a, b in combinations(range(n_cols), 2) if fits(X, x, y, a, b, delta, pattern)}
        for x, y in combinations(range(n_rows), 2)
    }

    def column_pairs(rows):
        return set.intersection(*(agree[pair] for pair in combinations(sorted(rows), 2)))

    found = set()
    for size in range(min_rows, n_rows + 1):
        for rows in combinations(range(n_rows), size):
            larger = [column_pairs((*rows, row)) for row in range(n_rows) if row not in rows]
            for cols in _maximal_cliques(n_cols, column_pairs(rows)):
                inner = set(combinations(cols, 2))
                if len(cols) >= min_cols and not any(inner <= pairs for pairs in larger):
                    found.add((rows, cols))
    return found


def _maximal_cliques(n, edges):
    neighbours = {v: {a + b - v for a, b in edges if v in (a, b)} for v in range(n)}

    def extend(clique, candidates, tried):
        if not candidates and not tried:
            yield tuple(sorted(clique))
            return
        pivot = max(candidates | tried, key=lambda v: len(neighbours[v] & candidates))
        for v in candidates - neighbours[pivot]:
            yield from extend(clique | {v}, candidates & neighbours[v], tried & neighbours[v])
            candidates, tried = candidates - {v}, tried | {v}

    return extend(set(), set(range(n)), set())


def members(clusters):
    """A result as a list of (rows, cols) tuples, in its order."""
    return [(tuple(c.rows.tolist()), tuple(c.cols.tolist())) for c in clusters]


def largest_of(clusters, k, max_overlap=1):
    """Of (rows, cols) tuples, each next largest that overlaps no earlier one by more than `max_overlap`."""
    picks = {}
    for rows, cols in sorted(clusters, key=lambda each: (-len(each[0]) * len(each[1]), each)):
        cells = {(row, col) for row in rows for col in cols}
        if all(len(cells & other) / len(cells | other) <= max_overlap for other in picks.values()):
            picks[rows, cols] = cells
            if len(picks) == k:
                break
    return list(picks)
