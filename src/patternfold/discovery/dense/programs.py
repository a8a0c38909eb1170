"""Programs: rows that follow one pattern on all columns, each with its own offset and signed factor."""

from typing import NamedTuple

import numpy as np

from patternfold.discovery.candidates import Candidate, Seed
from patternfold.discovery.dense.tree import distinct_branches, grow_tree
from patternfold.discovery.dense.views import View, normalise
from patternfold.stats.signal import broad_signal, signal

# A tree holds the rows of the greatest amplitude, since it is quadratic in them. Others join its branches, if
# they have this share of the members' amplitude: a faint row follows any pattern by chance.
TREE_ROWS, _LEAST_AMPLITUDE = 4000, 0.7
_FEWEST_RIVALS = 10
# Of a member over the median: in the specific view, where 0.6 to 0.75 serves alike on regulons, and as given.
_LEAST_AGREEMENTS = 0.7, 0.3


class Views(NamedTuple):
    """A program's seed has the name of one of these as its source."""

    specific: View
    broad: View


def branch_seeds(
    view: View, source: str, count: int, min_rows: int, required: np.ndarray, tree_rows: int = TREE_ROWS
) -> list[Seed]:
    """The best separated branches that hold the `required` rows, and at most half of all."""
    rows = _tree_rows(view, required, tree_rows)
    if len(rows) < min_rows:
        return []
    leaves, signs, starts, sizes, agreements, rivals = grow_tree(view.directions[rows])
    leaves, ends = rows[leaves], starts + sizes
    totals = np.r_[0, np.cumsum(view.amplitudes[leaves], dtype=float)]
    merits = signal(sizes, (totals[ends] - totals[starts]) / sizes, agreements, rivals)
    is_allowed = (sizes >= min_rows) & (sizes <= max(len(rows) // 2, 2 * min_rows))
    for place in np.flatnonzero(np.isin(leaves, required)):
        is_allowed &= (starts <= place) & (place < ends)
    allowed, cols = np.flatnonzero(is_allowed), np.arange(len(view.axes))
    best_first = allowed[np.argsort(-merits[allowed], kind="stable")]
    return [
        Seed(leaves[starts[b] : ends[b]], cols, merits[b], source, signs[starts[b] : ends[b]])
        for b in best_first[distinct_branches(starts[best_first], sizes[best_first], count)]
    ]


def neighbour_seeds(view: View, count: int, min_rows: int, required: np.ndarray) -> list[Seed]:
    """The `required` rows with ever more of their nearest. A tree may have put them where they fit less."""
    directions = view.directions[required]
    correlations = view.directions @ (np.where(directions @ directions[0] < 0, -1, 1) @ directions)
    nearest = np.argsort(-np.abs(correlations), kind="stable")
    nearest = np.r_[required, nearest[~np.isin(nearest, required)]]
    signs, cols = np.where(correlations < 0, -1, 1).astype(np.float32), np.arange(len(view.axes))
    sizes = np.unique(np.geomspace(min_rows, max(min_rows, len(nearest) // 10), count).astype(int))
    return [Seed(nearest[:size], cols, 0.0, "specific", signs[nearest[:size]]) for size in sizes]


def fit_programs(
    views: Views, residuals: np.ndarray, seeds: list[Seed], min_rows: int, required: np.ndarray
) -> list[Candidate]:
    """Seeds from one view, with the rows that its tree had no room for, and their signal."""
    own_view = getattr(views, seeds[0].source)
    if np.count_nonzero(own_view.amplitudes) > TREE_ROWS:
        seeds = _with_weaker_rows(own_view, seeds, required)
    seeds = [_without_stragglers(seed, views.specific, residuals, min_rows, required) for seed in seeds]
    patterns, candidates = _centres(views.specific, seeds), []
    for seed, pattern, broad, correlations in zip(
        seeds, patterns, _centres(views.broad, seeds), patterns @ views.specific.directions.T, strict=True
    ):
        rows, signs, size = seed.rows, _signs(seed), len(seed.rows)
        agreements, rivals = _agreements(seed, correlations[rows]), _rivals(seed, correlations)
        value = max(
            signal(size, views.specific.amplitudes[rows].mean(), agreements.mean(), rivals),
            broad_signal(size, views.broad.amplitudes[rows].mean(), (size * broad @ broad - 1) / (size - 1)),
        )
        # Most real groups move one way, and most weak inverted links are accidents.
        value *= max(np.mean(signs > 0), np.mean(signs < 0))
        if len(required):
            value *= np.clip(agreements[np.isin(rows, required)].min(), 0, 1)
        order = np.argsort(rows)
        candidates.append(Candidate(rows[order], seed.cols, None, signs[order], float(value), pattern))
    normalise(patterns)
    return candidates


def _tree_rows(view: View, required: np.ndarray, count: int = TREE_ROWS) -> np.ndarray:
    amplitudes = view.amplitudes.copy()
    amplitudes[required] = np.inf
    strongest = np.argsort(-amplitudes, kind="stable")[:count]
    return strongest[amplitudes[strongest] > 0]


def _signs(seed: Seed) -> np.ndarray:
    assert seed.factors is not None
    return seed.factors


def _centres(view: View, seeds: list[Seed]) -> np.ndarray:
    """A row's product with a seed's centre is its mean correlation with the members."""
    return np.array([_signs(seed) @ view.directions[seed.rows] / len(seed.rows) for seed in seeds])


def _agreements(seed: Seed, correlations: np.ndarray) -> np.ndarray:
    """Each member's mean correlation with the others, from that with all members."""
    return (len(seed.rows) * _signs(seed) * correlations - 1) / (len(seed.rows) - 1)


def _rivals(seed: Seed, correlations: np.ndarray) -> float:
    """The members' mean correlation with as many rows outside, the nearest."""
    outside = np.abs(correlations)
    outside[seed.rows] = 0
    count = min(max(len(seed.rows), _FEWEST_RIVALS), len(outside))
    outside.partition(-count)
    return float(outside[-count:].mean())


def _without_stragglers(
    seed: Seed, view: View, residuals: np.ndarray, min_rows: int, required: np.ndarray
) -> Seed:
    """Among thousands of rows, some are near a small group by chance, and a tree takes them in.

    Others agree only once the strong axes are damped, and would not be seen to follow the pattern.
    """
    normalise(plain := residuals[seed.rows])
    is_kept = np.ones(len(seed.rows), bool)
    for members, share in zip((view.directions[seed.rows], plain), _LEAST_AGREEMENTS, strict=True):
        agreements = _agreements(seed, members @ (_signs(seed) @ members) / len(members))
        is_kept &= agreements > share * np.median(agreements)
    is_kept |= np.isin(seed.rows, required)
    if is_kept.sum() < min_rows:
        return seed
    return seed._replace(rows=seed.rows[is_kept], factors=_signs(seed)[is_kept])


def _with_weaker_rows(view: View, seeds: list[Seed], required: np.ndarray) -> list[Seed]:
    """A row outside the tree joins if it is nearer to the members' agreement than to their rivals'."""
    is_weaker = np.ones(len(view.amplitudes), bool)
    is_weaker[_tree_rows(view, required)] = False
    grown = []
    for seed, correlations in zip(seeds, _centres(view, seeds) @ view.directions.T, strict=True):
        bar = (
            _agreements(seed, correlations[seed.rows]).mean() + _rivals(seed, correlations * ~is_weaker)
        ) / 2
        is_strong = view.amplitudes > _LEAST_AMPLITUDE * np.median(view.amplitudes[seed.rows])
        joining = np.flatnonzero(is_weaker & is_strong & (np.abs(correlations) > bar))
        signs = np.r_[_signs(seed), np.sign(correlations[joining])]
        grown.append(seed._replace(rows=np.r_[seed.rows, joining], factors=signs))
    return grown
