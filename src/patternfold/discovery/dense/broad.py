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
# Axes much stronger than this many times the noise count alike, so that a drug shows beside a tissue. Weaker
# ones are not raised to match, which would split a response by its noise.
_RIDGE = 8
# A member has these shares of the correlation and of the effect of the program's ten hubs. A lower first one
# lets a tumour's programs run into each other, and a higher second one loses twofold changes.
_HUBS, _LEAST_CORRELATION, _LEAST_EFFECT = 10, 0.75, 0.12
_FEW_AXES = 4  # Among so few, any one way is a good part of the whole.
_ALIKE = 1.6  # the strongest axis over the middle one. Sampling alone gives up to 1.4.
_OPPOSITE = -0.95  # the cosine at which two groups are the two sides of one pattern


def broad_groups(residuals: Residuals, axes: ColumnAxes) -> list[Branch]:
    if not axes.n_broad:
        return []
    loadings, rest, p_values = _explained(residuals, axes)
    n_live, n_cols = int(np.count_nonzero(rest)), residuals.values.shape[1]
    rows = np.flatnonzero(_discoveries(p_values, n_live))
    if len(rows) < 2:
        return []
    loadings, rest = loadings[rows], rest[rows]
    weights = sums_of_squares(loadings) / (sums_of_squares(loadings) + rest + n_cols * residuals.noise[rows])
    stretch = np.sqrt((1 - 1 / axes.strengths) / (axes.strengths + _RIDGE))
    # Among few axes, a faint one would split a response into parts that look the same.
    plain = stretch if axes.n_broad <= _FEW_AXES else np.ones(1)
    centres, labels = modes(unit_rows(loadings * stretch), weights, _MOST_PROGRAMS, plain)

    # Many axes of one strength, as replicates of unrelated samples give, single out no way of their own.
    are_alike = axes.n_broad > _FEW_AXES and axes.strengths[0] < _ALIKE * np.median(axes.strengths)
    groups, directions, likeness = [], unit_rows(loadings), centres @ centres.T
    patterns = unit_rows(centres / stretch)
    # The fewer the axes, the fewer other programs a loose member could belong to.
    least_correlation = _LEAST_CORRELATION * min(axes.n_broad / _FEW_AXES, 1) ** 0.5
    for label, opposite in enumerate(likeness.argmin(axis=1)):
        is_pair = likeness[label, opposite] < _OPPOSITE and likeness[opposite].argmin() == label
        if is_pair and opposite < label:
            continue
        # A group of its own would gather the false discoveries, so each must hold the rate by itself.
        is_own = (labels == label) | ((labels == opposite) & is_pair)
        own = np.flatnonzero(_discoveries(np.where(is_own, p_values[rows], 1), n_live))
        effects, aside = _along_and_aside(loadings[own], centres[labels[own]], stretch)
        correlations = effects / np.sqrt(effects**2 + aside + rest[own])
        is_member = _near_hubs(correlations, least_correlation) & ~_are_strays(correlations)
        members = own[is_member & _near_hubs(effects * is_member, _LEAST_EFFECT)]
        if not are_alike or _is_mode(
            directions @ patterns[label], members[labels[members] == label], axes.n_broad
        ):
            groups.append(Branch(rows[members], np.where(labels[members] == label, 1, -1).astype(np.float32)))
    return groups


def _along_and_aside(
    loadings: np.ndarray, centres: np.ndarray, stretch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's effect along its centre, and its sum of squares aside, with stronger axes damped."""
    along, patterns = np.einsum("ij,ij->i", loadings * stretch, centres), centres / stretch
    aside, scales = loadings - along[:, None] * patterns, sums_of_squares(patterns)
    return along * np.sqrt(scales), np.minimum(
        sums_of_squares(aside), sums_of_squares(aside * stretch) * scales
    )


def _explained(residuals: Residuals, axes: ColumnAxes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's loadings on the broad axes, its sum of squares beyond them, and their moderated F-test."""
    from scipy.special import fdtrc

    values, k = residuals.values, axes.n_broad
    loadings = values @ (axes.scales[:, None] * axes.broad)
    squares = np.concatenate(
        [sums_of_squares(axes.scaled(values[rows])) for rows in row_chunks(values.shape)]
    )
    rest = np.maximum(squares - sums_of_squares(loadings), 1e-9 * squares)
    # The holes were filled from these axes, so they are no evidence for them.
    n_present = values.shape[1] - residuals.is_missing.sum(axis=1)
    loadings *= np.sqrt(n_present / values.shape[1], dtype=np.float32)[:, None]

    rows, p_values = np.flatnonzero((rest > 0) & (n_present > k + 1)), np.ones(len(rest))
    freedom, noise = n_present[rows] - 1 - k, residuals.noise[rows]
    prior = np.median(np.append(rest[rows] / noise / freedom, 1)) * noise
    variances = (rest[rows] + _PRIOR_FREEDOM * prior) / (freedom + _PRIOR_FREEDOM)
    p_values[rows] = fdtrc(k, freedom + _PRIOR_FREEDOM, sums_of_squares(loadings[rows]) / k / variances)
    return loadings, rest, p_values


def _discoveries(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """By Benjamini and Hochberg's rule."""
    ordered = np.sort(p_values)
    passed = ordered[ordered < _FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / n_tests]
    return p_values <= passed.max(initial=-1)


def _is_mode(cosines: np.ndarray, members: np.ndarray, k: int) -> bool:
    """Whether more rows point the members' way than would by chance, at two nats for each axis."""
    from scipy.special import betainc

    edge = np.median(cosines[members]) if len(members) else 1
    share = max(betainc((k - 1) / 2, 0.5, 1 - min(edge**2, 1)) / 2, 1e-100)
    count, expected = np.sum(cosines >= edge) + 1e-9, share * len(cosines)
    return bool(count > expected and count * np.log(count / expected) - count + expected > 2 * k)


def _are_strays(correlations: np.ndarray) -> np.ndarray:
    """Far below the others on Fisher's scale, by Tukey's fence: near a tight group by chance."""
    z = np.arctanh(np.clip(correlations, 0, 1 - 1e-6))
    low, high = np.quantile(z, [0.25, 0.75]) if len(z) else (0, 0)
    return z < min(low - 1.5 * (high - low), low / 2)


def _near_hubs(figures: np.ndarray, share: float) -> np.ndarray:
    return figures > share * np.sort(figures)[-_HUBS:].sum() / max(min(len(figures), _HUBS), 1)
