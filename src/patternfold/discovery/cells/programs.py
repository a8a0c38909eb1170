"""Gene programs: genes that are on in the same cells.

One gene's counts are mostly noise, so genes are compared by their loadings on the cells' axes.
"""

from typing import Any

import numpy as np

from patternfold.core.chunks import unit_rows
from patternfold.discovery.branches import View
from patternfold.discovery.candidates import Branch, BroadProgram, Program
from patternfold.discovery.cells.axes import CellAxes
from patternfold.discovery.cells.significance import follow
from patternfold.discovery.modes import modes
from patternfold.stats.signal import signal

# λ of the view, over the variance of an axis of noise. From 0.15 to 0.6 serves alike on five studies.
_RIDGE = 0.3
# A gene's direction is shortened as if it had this many times its noise, so that faint genes agree with none.
# From 1 to 10 serves alike.
_CAUTION = 3.0
TREE_GENES = 2000  # those of the greatest amplitude. Twice as many gain nothing.
_LEAST_Z = 4  # standard errors on the axes, below which a gene is not worth the test on its values
_LEAST_COSINE = 0.9  # of a gene's pattern with a program's. From 0.8 to 0.95 serves alike.
_MOST_POPULATIONS, _SAMPLED_CELLS = 40, 2000
_LEAST_WEIGHT = 0.5  # of a marker in telling a population from the rest, over that of the best
# To the driver the cells are one column, since a program has an activity in all of them.
ALL_CELLS = np.zeros(1, np.int64)


def gene_view(axes: CellAxes) -> View:
    """Partly whitened as in bulk data, with each axis also weighed by how little of it is noise."""
    stretch = (np.sqrt(axes.reliabilities) * _whitening(axes)).astype(np.float32)
    directions = axes.loadings * stretch
    lengths = np.linalg.norm(directions, axis=1)
    usual_noise = axes.noise / len(lengths) * (stretch @ stretch)
    directions /= np.sqrt(lengths**2 + _CAUTION * usual_noise + 1e-30, dtype=np.float32)[:, None]
    usual = np.sqrt(np.mean(np.sort(lengths)[-TREE_GENES:] ** 2)) or 1
    return View(directions, lengths / usual)


def specific_groups(
    values: Any, axes: CellAxes, view: View, seed: Branch, min_rows: int, required: np.ndarray
) -> list[Program]:
    """Each sign's genes are a program of their own: those that are off in a cell type are on in others."""
    cores = [seed.rows[seed.signs * sign > 0] for sign in (1, -1)]
    cores = [core[np.argsort(-view.amplitudes[core], kind="stable")] for core in cores]
    return [
        _program(axes, view, core, _members(values, axes, core))
        for core in cores
        if len(core) >= min_rows and np.isin(required, core).all()
    ]


def broad_programs(axes: CellAxes, view: View, min_rows: int, required: np.ndarray) -> list[BroadProgram]:
    """The markers of each population of cells: the genes that weigh most in a regression on its direction."""
    points = axes.points[:: max(1, axes.is_cell.sum() // _SAMPLED_CELLS)]
    centres = (
        modes(points, np.ones(len(points)), _MOST_POPULATIONS, np.ones(1))[0] if axes.n_clear else points[:0]
    )
    programs = []
    for weights in centres * axes.stretch / np.maximum(axes.variances, axes.noise) @ axes.loadings.T:
        markers = np.argsort(-weights, kind="stable")[
            : max(np.sum(weights > _LEAST_WEIGHT * weights.max()), min_rows)
        ]
        if np.isin(required, markers).all():
            programs.append(BroadProgram(**vars(_program(axes, view, markers, np.sort(markers))), claim=0))
    return programs


def _program(axes: CellAxes, view: View, core: np.ndarray, rows: np.ndarray) -> Program:
    members = view.directions[core]
    total, pattern = (
        members.sum(axis=0, keepdims=True),
        unit_rows(axes.loadings[rows].sum(axis=0, keepdims=True))[0],
    )
    agreement = (np.sum(total**2) - np.sum(members**2)) / (len(core) * (len(core) - 1))
    value = float(signal(len(core), view.amplitudes[core].mean(), agreement))
    explained = float(np.sum((axes.loadings[rows] @ pattern / axes.weights[rows]) ** 2))
    return Program(rows, ALL_CELLS, np.ones(len(rows)), value, explained, pattern, unit_rows(total)[0])


def _members(values: Any, axes: CellAxes, core: np.ndarray) -> np.ndarray:
    """A branch, and the fainter genes that follow it and have no other pattern."""
    clear = slice(max(axes.n_clear, 1))
    loadings, stretch = axes.loadings[:, clear], _whitening(axes)[clear]
    pattern, errors = loadings[core].sum(axis=0), axes.weights / np.sqrt(axes.is_cell.sum())
    if 2 * pattern @ pattern < axes.loadings[core].sum(axis=0) ** 2 @ axes.reliabilities:
        return np.sort(core)  # Its pattern is too near the noise to tell a faint gene's from it.
    leans = loadings @ pattern > _LEAST_Z * errors * np.linalg.norm(pattern)
    leans[core] = False
    rows = np.flatnonzero(leans)
    whitened, centre = loadings[rows] * stretch / errors[rows, None], pattern * stretch
    along = whitened @ (centre / (np.linalg.norm(centre) or 1))
    aside = np.maximum(np.sum(whitened**2, axis=1) - along**2 - stretch @ stretch, 0)  # less its noise
    rows = rows[along > _LEAST_COSINE * np.sqrt(along**2 + aside)]
    return np.union1d(core, rows[follow(values, axes, rows, core)])


def _whitening(axes: CellAxes) -> np.ndarray:
    return 1 / np.sqrt(np.maximum(axes.variances - axes.noise, 0) + _RIDGE * axes.noise)
