"""Long-tailed ratings with planted taste groups."""

import numpy as np
from scipy.sparse import csr_array

from patternfold.core.errors import InputError, check_integer, check_number
from patternfold.core.matrix import Matrix
from patternfold.core.randomness import RandomState, as_generator

_TASTES = 6
_CHUNK = 1 << 20


def make_ratings(
    shape: tuple[int, int] = (2000, 1000),
    n_ratings: int = 100_000,
    n_groups: int = 3,
    *,
    group_shape: tuple[int, int] = (40, 10),
    noise: float = 0.0,
    taste: float = 0.4,
    among: int | None = None,
    random_state: RandomState = None,
) -> tuple[Matrix, list[tuple[np.ndarray, np.ndarray]]]:
    """Half-star ratings from 0.5 to 5, in which a few users and items have most of the ratings.

    Parameters
    ----------
    shape : (users, items)
    n_ratings : int
        About this many ratings lie outside the groups.
    n_groups : int
        Each group has its own users, who all rate its items by one pattern plus an offset of their own.
    group_shape : (users, items)
    noise : float
        The standard deviation, in stars, that is added inside the groups before rounding.
    taste : float
        The standard deviation, in stars, of what users' hidden tastes add everywhere else.
    among : int, optional
        Take the groups' items from this many of the most popular, where groups are hardest to see.
    random_state : int, optional

    Returns
    -------
    ratings : Matrix
    groups : list of (rows, cols)
    """
    rng = as_generator(random_state)
    n_users, n_items = shape
    among = n_items if among is None else check_integer("among", among, 1)
    if n_groups * group_shape[0] > n_users or not group_shape[1] <= among <= n_items:
        raise InputError(f"{n_groups} groups of {group_shape} do not fit")
    if 2 * check_integer("n_ratings", n_ratings, 1) > n_users * n_items:
        raise InputError("n_ratings must be at most half of the cells")
    by_popularity = rng.permutation(n_items)
    popularity = np.empty(n_items)
    popularity[by_popularity] = 1 / (np.arange(n_items) + n_items / 200)
    cells = _draw_cells(rng, rng.lognormal(0, 1, n_users), popularity, n_ratings)

    user_bias, item_bias = rng.normal(0, 0.4, n_users), rng.normal(0, 0.4, n_items)
    user_tastes, item_tastes = (rng.normal(size=(size, _TASTES)) for size in shape)
    user_tastes *= check_number("taste", taste) / _TASTES**0.5
    values = np.empty(len(cells))
    for start in range(0, len(cells), _CHUNK):
        users, items = np.divmod(cells[start : start + _CHUNK], n_items)
        liking = np.einsum("ij,ij->i", user_tastes[users], item_tastes[items])
        values[start : start + _CHUNK] = rng.normal(3.4 + user_bias[users] + item_bias[items] + liking, 0.75)

    groups, planted_cells, planted = [], [], []
    for rows in rng.choice(n_users, (n_groups, group_shape[0]), replace=False):
        rows, cols = np.sort(rows), np.sort(rng.choice(by_popularity[:among], group_shape[1], replace=False))
        block = rng.integers(0, 4, (len(rows), 1)) / 2 + rng.integers(2, 8, len(cols)) / 2
        planted.append(rng.normal(block, check_number("noise", noise)).ravel())
        planted_cells.append((rows[:, None] * n_items + cols).ravel())
        groups.append((rows, cols))
    cells, first = np.unique(np.concatenate([*planted_cells, cells]), return_index=True)
    values = np.clip(np.rint(2 * np.concatenate([*planted, values])[first]) / 2, 0.5, 5)
    starts = np.searchsorted(cells, np.arange(n_users + 1) * n_items)
    return Matrix(csr_array((values, cells % n_items, starts), shape), absent="missing"), groups


def _draw_cells(
    rng: np.random.Generator, activity: np.ndarray, popularity: np.ndarray, count: int
) -> np.ndarray:
    """`count` distinct cells, each drawn in proportion to its user's activity and its item's popularity."""
    cells = np.empty(0, np.int64)
    while (lack := count - len(cells)) > 0:
        users, items = (
            np.repeat(np.arange(len(odds)), rng.multinomial(lack, odds / odds.sum()))
            for odds in (activity, popularity)
        )
        cells = np.sort(np.r_[cells, users * len(popularity) + rng.permutation(items)])
        cells = cells[np.diff(cells, prepend=-1) > 0]
        if lack < count / 1000:
            break
    return cells
