"""Matrices that hide blocks of low rank."""

from collections.abc import Sequence

import numpy as np

from patternfold.core.errors import InputError, check_integer, check_number
from patternfold.core.randomness import RandomState, as_generator


def make_low_rank(
    shape: tuple[int, int] = (1000, 1000),
    block: tuple[int, int] = (100, 100),
    ranks: int | Sequence[int] = 2,
    *,
    noise: float = 0.05,
    random_state: RandomState = 0,
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """A standard normal matrix that hides one block for each of `ranks`, with the same variance.

    Returns
    -------
    values : ndarray of the given shape
    blocks : list of (rows, cols)
        Sorted positions. No two blocks share a row or a column.
    """
    each = [check_integer("a rank", rank, 1) for rank in np.atleast_1d(ranks)]
    if any(len(each) * part > whole for part, whole in zip(block, shape, strict=True)):
        raise InputError(f"{len(each)} blocks of {block} do not fit in {shape}")
    rng = as_generator(random_state)
    values = rng.normal(size=shape)
    rows, cols = (
        np.sort(rng.choice(whole, (len(each), part), replace=False))
        for part, whole in zip(block, shape, strict=True)
    )
    for rank, cells in zip(each, map(np.ix_, rows, cols, strict=False), strict=True):
        product = rng.normal(size=(block[0], rank)) @ rng.normal(size=(rank, block[1]))
        values[cells] = rng.normal(product / product.std(), check_number("noise", noise))
    return values, list(zip(rows, cols, strict=True))
