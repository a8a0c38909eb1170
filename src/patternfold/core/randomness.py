"""`random_state` as in scikit-learn: a seed, a RandomState to draw from, or None for NumPy's global one."""

import numpy as np

from patternfold.core.errors import check_integer

RandomState = int | np.random.RandomState | np.random.Generator | None

_SEEDS = 2**31 - 1


def as_seed(random_state: RandomState) -> int:
    """A seed that a result can record, and that repeats the run."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_SEEDS))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(_SEEDS))
    return check_integer("random_state", random_state, 0)


def as_generator(random_state: RandomState) -> np.random.Generator:
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(as_seed(random_state))
