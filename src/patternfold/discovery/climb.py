"""Tightening: from a seed to a valid pCluster, by changing its columns and δ while its merit rises."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

LEAST_RISE = 0.005  # of the merit. Smaller gains are not worth another round of moves.


class Trial(NamedTuple):
    """Rows and columns that are valid at `delta`. `shortfall` is how far they are from the size asked for."""

    rows: np.ndarray
    cols: np.ndarray
    delta: float
    shortfall: int
    merit: float


def best_of(trials: Iterable[Trial]) -> Trial:
    return max(trials, key=lambda trial: (-trial.shortfall, trial.merit))


def climb(start: Trial, moves: Callable[[Trial], Iterable[Trial]], steps: int) -> list[Trial]:
    """Take the first move that is better, up to `steps` times. Return those on the way that are of size."""
    trail = [start]
    for _ in range(steps):
        best = trail[-1]
        bar = -best.shortfall, best.merit + LEAST_RISE * abs(best.merit)
        better = next((trial for trial in moves(best) if (-trial.shortfall, trial.merit) > bar), None)
        if better is None:
            break
        trail.append(better)
    return [trial for trial in trail if not trial.shortfall]
