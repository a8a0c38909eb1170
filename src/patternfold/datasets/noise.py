"""Matrices that hold no cluster, but look as if they might."""

from collections.abc import Callable

import numpy as np

from patternfold.core.errors import check_choice, check_integer
from patternfold.core.randomness import RandomState, as_generator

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
}


def make_noise(
    shape: tuple[int, int] = (2000, 100), kind: str = "normal", *, random_state: RandomState = None
) -> np.ndarray:
    """Independent cells, on which `discover` should find nothing.

    Parameters
    ----------
    shape : (int, int)
    kind : str
        "normal"; "heavy_tails" (Student's t, 2 degrees of freedom); "effects" (of rows and columns);
        "unequal_rows" or "unequal_cols" (in variance); "floor" (half the cells are 0); "counts" or
        "sparse_counts" (Poisson, with gene levels and sequencing depths); "ratings" (1 to 5).
    random_state : int or numpy.random.Generator, optional
    """
    check_choice("kind", kind, KINDS)
    n_rows, n_cols = (check_integer("shape", size, 1) for size in shape)
    rng = as_generator(random_state)
    return KINDS[kind](rng, (n_rows, n_cols), rng.normal(size=(n_rows, 1)), rng.normal(size=n_cols)).astype(
        float
    )
