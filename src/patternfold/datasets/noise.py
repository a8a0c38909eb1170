"""Matrices that hold no cluster, but look as if they might."""

from collections.abc import Callable
from typing import Any

import numpy as np

from patternfold.core.errors import check_choice, check_integer
from patternfold.core.randomness import RandomState, as_generator


def _in_threes(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Every third column three times over, with a little noise of its own."""
    return values[:, np.arange(values.shape[1]) // 3 * 3] + rng.normal(0, 0.2, values.shape)


def _replicated_counts(rng: np.random.Generator, shape: Any, row: Any, col: Any) -> np.ndarray:
    return rng.poisson(np.exp(2 + 2.5 * row + col / 3 + _in_threes(rng, rng.normal(0, 0.4, shape))))


def _log_cpm(counts: np.ndarray) -> np.ndarray:
    return np.log2((counts + 0.5) / (counts.sum(axis=0) + 1) * 1e6)


# Each takes a generator, a shape, and a standard normal number for each row and each column.
KINDS: dict[str, Callable[..., np.ndarray]] = {
    "normal": lambda rng, shape, row, col: rng.normal(size=shape),
    "heavy_tails": lambda rng, shape, row, col: rng.standard_t(2, shape),
    "effects": lambda rng, shape, row, col: rng.normal(2 * (row + col)),
    "unequal_rows": lambda rng, shape, row, col: rng.normal(0, np.exp(row), shape),
    "unequal_cols": lambda rng, shape, row, col: rng.normal(0, np.exp(col / 2), shape),
    "floor": lambda rng, shape, row, col: np.maximum(rng.normal(row + col / 2), 0),
    "counts": lambda rng, shape, row, col: rng.poisson(np.exp(3 + 2 * row + col / 2)),
    "sparse_counts": lambda rng, shape, row, col: rng.poisson(np.exp(-2 + 1.5 * row + col / 2)),
    "ratings": lambda rng, shape, row, col: np.clip(np.rint(rng.normal(3.5 + (row + col) / 2)), 1, 5),
    "replicates": lambda rng, shape, row, col: _in_threes(rng, rng.normal(size=shape)),
    "column_floors": lambda rng, shape, row, col: np.maximum(rng.normal(1 + 2 * row, 0.5, shape), col / 2),
    "log_cpm": lambda rng, shape, row, col: _log_cpm(rng.poisson(np.exp(2 + 2.5 * row + 0.8 * col))),
    "heavy_unequal": lambda rng, shape, row, col: rng.standard_t(3, shape) * np.exp((row + col) / 2),
    "heavy_replicates": lambda rng, shape, row, col: _in_threes(rng, rng.standard_t(4, shape)),
    "floor_replicates": lambda rng, shape, row, col: np.maximum(
        1 + 2 * row + _in_threes(rng, rng.normal(size=shape)), col / 2
    ),
    "holed_replicates": lambda rng, shape, row, col: np.where(
        rng.random(shape) < 0.15, np.nan, _in_threes(rng, rng.normal(size=shape))
    ),
    "count_replicates": _replicated_counts,
    "log_cpm_replicates": lambda rng, shape, row, col: _log_cpm(_replicated_counts(rng, shape, row, col)),
}


def make_noise(
    shape: tuple[int, int] = (2000, 100), kind: str = "normal", *, random_state: RandomState = None
) -> np.ndarray:
    """Independent rows, on which `discover` should find nothing.

    Parameters
    ----------
    shape : (int, int)
    kind : str
        "normal"; "heavy_tails" (Student's t, 2 degrees of freedom); "effects" (of rows and columns);
        "unequal_rows" or "unequal_cols" (in variance); "floor" (half the cells are 0); "counts" or
        "sparse_counts" (Poisson, with gene levels and sequencing depths); "ratings" (1 to 5); "replicates"
        (columns in threes); "column_floors"; "log_cpm". These cross two: "heavy_unequal", "heavy_replicates",
        "floor_replicates", "holed_replicates", "count_replicates" and "log_cpm_replicates".
    random_state : int or numpy.random.Generator, optional
    """
    check_choice("kind", kind, KINDS)
    n_rows, n_cols = (check_integer("shape", size, 1) for size in shape)
    rng = as_generator(random_state)
    return KINDS[kind](rng, (n_rows, n_cols), rng.normal(size=(n_rows, 1)), rng.normal(size=n_cols)).astype(
        float
    )
