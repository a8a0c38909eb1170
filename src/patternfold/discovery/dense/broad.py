"""Broad programs: the rows that the broad axes explain beyond chance, grouped by their direction."""

import numpy as np

from patternfold.core.chunks import row_chunks, sums_of_squares, unit_rows
from patternfold.discovery.candidates import Branch
from patternfold.discovery.dense.axes import ColumnAxes
from patternfold.discovery.dense.residuals import Residuals
from patternfold.discovery.modes import modes

_MOST_PROGRAMS = 20
_FALSE_DISCOVERY_RATE = 0.05
_PRIOR_FREEDOM = 4  # with which a row's noise is drawn towards the usual one (Smyth 2004)
_WHITENING = 0.25  # the power of its strength that an axis is damped by. More splits a response by its noise.
# A member has these shares of the correlation and of the effect of the program's ten hubs. A lower first one
# lets a tumour's programs run into each other, and a higher second one loses twofold changes.
_HUBS, _LEAST_CORRELATION, _LEAST_EFFECT = 10, 0.75, 0.12
_FEW_AXES = 4  # Among so few, any one way is a good part of the whole.
_OPPOSITE = -0.95  # the cosine at which two groups are the two sides of one pattern


def broad_groups(residuals: Residuals, axes: ColumnAxes) -> list[Branch]:
    values, n_cols = residuals.values, residuals.values.shape[1]
    if not axes.n_broad:
        return []
    loadings = values @ (axes.scales[:, None] * axes.broad)
    squares = np.concatenate(
        [sums_of_squares(axes.scaled(values[rows])) for rows in row_chunks(values.shape)]
    )
    if (
        len(
            rows := _explained_rows(sums_of_squares(loadings), squares, residuals.noise, axes.n_broad, n_cols)
        )
        < 2
    ):
        return []
    loadings, squares = loadings[rows], squares[rows]
    weights = sums_of_squares(loadings) / (squares + n_cols * residuals.noise[rows])
    stretch = np.sqrt(1 - 1 / axes.strengths) / axes.strengths**_WHITENING
    centres, labels = modes(unit_rows(loadings * stretch), weights, _MOST_PROGRAMS)

    # Many axes of one strength, as replicates of unrelated samples give, single out no way of their own.
    are_alike = axes.n_broad > _FEW_AXES and axes.strengths[0] < 2 * np.median(axes.strengths)
    sides, directions = [], unit_rows(loadings)
    for label, pattern in enumerate(unit_rows(centres / stretch)):
        own = np.flatnonzero(labels == label)
        effects = loadings[own] @ pattern
        is_member = _near_hubs(effects / np.sqrt(squares[own]), _LEAST_CORRELATION)
        members = own[is_member & _near_hubs(effects * is_member, _LEAST_EFFECT)]
        sides.append(
            rows[members]
            if not are_alike or _is_mode(directions @ pattern, members, axes.n_broad)
            else rows[:0]
        )
    groups, likeness = [], centres @ centres.T
    for label, opposite in enumerate(likeness.argmin(axis=1)):
        is_pair = likeness[label, opposite] < _OPPOSITE and likeness[opposite].argmin() == label
        if not is_pair or label < opposite:
            rising, falling = sides[label], sides[opposite] if is_pair else rows[:0]
            groups.append(
                Branch(
                    np.r_[rising, falling],
                    np.repeat(np.array([1, -1], np.float32), [len(rising), len(falling)]),
                )
            )
    return groups


def _explained_rows(
    explained: np.ndarray, squares: np.ndarray, noise: np.ndarray, k: int, n_cols: int
) -> np.ndarray:
    """By a moderated F-test of `k` axes, and Benjamini and Hochberg's correction."""
    from scipy.special import fdtrc

    rows, freedom = np.flatnonzero(squares > 0), n_cols - 1 - k
    rest = np.maximum(squares - explained, 1e-9 * squares)[rows]
    prior = np.median(rest / noise[rows]) / freedom * noise[rows]
    ratios = explained[rows] / k * (freedom + _PRIOR_FREEDOM) / (rest + _PRIOR_FREEDOM * prior)
    p_values = fdtrc(k, freedom + _PRIOR_FREEDOM, ratios)
    ordered = np.sort(p_values)
    passed = ordered[ordered < _FALSE_DISCOVERY_RATE * np.arange(1, len(rows) + 1) / len(rows)]
    return rows[p_values <= passed.max(initial=-1)]


def _is_mode(cosines: np.ndarray, members: np.ndarray, k: int) -> bool:
    """Whether more rows point the members' way than would by chance, at two nats for each axis."""
    from scipy.special import betainc

    edge = np.median(cosines[members]) if len(members) else 1
    share = max(betainc((k - 1) / 2, 0.5, 1 - min(edge**2, 1)) / 2, 1e-100)
    count, expected = np.sum(cosines >= edge) + 1e-9, share * len(cosines)
    return bool(count > expected and count * np.log(count / expected) - count + expected > 2 * k)


def _near_hubs(figures: np.ndarray, share: float) -> np.ndarray:
    return figures > share * np.sort(figures)[-_HUBS:].sum() / max(min(len(figures), _HUBS), 1)
