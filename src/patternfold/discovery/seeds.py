"""The tasks that turn seeds into modules. Their number does not grow with the longer side of the matrix."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from patternfold.discovery.anchors import anchor_seeds
from patternfold.discovery.refine import Seed, refine
from patternfold.discovery.space import Module, Space
from patternfold.discovery.spikes import find_spikes, follow_spike

_ANCHORS_PER_TASK = 50
_PAIRS_PER_TASK = 400
_MAX_PAIRS = 60_000
_SPIKE_BUDGET = 1_000_000  # spikes to follow, times the lines that each is tried against
_SPIKE_HEIGHT = 0.13  # the share of the rows that a followed spike may hold, on average
# In nats for each cell. A looser module is of no use if it is flat, and is found from anchors if it is not.
_LEAST_TIGHTNESS = 0.1

# A task has its own random seed, so its result does not depend on where or when it runs.
Task = Callable[[Space], list[Module]]


def run_task(space: Space, task: Task) -> list[Module]:
    return task(space)


def first_tasks(space: Space, rng: np.random.Generator) -> list[Task]:
    """Anchors and spikes, mixed so that a search cut short has had some of each."""
    n_rows, n_cols = space.field.by_row.shape
    tasks = anchor_tasks(space, rng)
    sides = [
        on_side for on_side in (False, True) if (n_rows <= 2 * n_cols if on_side else n_cols <= 2 * n_rows)
    ]
    for on_side in sides:
        count = n_rows if on_side else n_cols
        pairs = _pairs(count, _MAX_PAIRS // len(sides), rng)
        share = min(1.0, _SPIKE_BUDGET / count / (2 * len(pairs)))
        for part in np.array_split(pairs, -(-len(pairs) // _PAIRS_PER_TASK)):
            tasks.append(partial(_from_spikes, part, on_side, share, int(rng.integers(2**63))))
    return [tasks[i] for i in rng.permutation(len(tasks))]


def anchor_tasks(space: Space, rng: np.random.Generator, among: np.ndarray | None = None) -> list[Task]:
    """Tasks that start from anchors, and see only the rows `among` if they are given."""
    count = min(400 + 10 * space.request.n_clusters, 10 * len(space.field.by_row), 20_000)
    return [
        partial(_from_anchors, among, seed)
        for seed in rng.integers(2**63, size=-(-count // _ANCHORS_PER_TASK))
    ]


def _pairs(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    if count * (count - 1) // 2 <= most:
        return rng.permutation(np.column_stack(np.triu_indices(count, 1)))
    first = rng.integers(count, size=most)
    return np.column_stack([first, (first + rng.integers(1, count, most)) % count])


def _from_anchors(among: np.ndarray | None, seed: int, space: Space) -> list[Module]:
    if among is not None:
        part = space._replace(field=space.field.only(among))
        return [module._replace(rows=among[module.rows]) for module in _from_anchors(None, seed, part)]
    return _modules(space, anchor_seeds(space, _ANCHORS_PER_TASK, np.random.default_rng(seed)))


def _from_spikes(pairs: np.ndarray, on_side: bool, share: float, seed: int, space: Space) -> list[Module]:
    """Follow the tallest `share` of the pairs' spikes, and refine the few that went on spiking."""
    field = space.field
    if on_side:
        view = (field.by_col, field.by_row, np.zeros(len(field.by_row)), field.row_spread)
    else:
        view = (field.by_row, field.by_col, field.trend, field.col_spread)
    # Without it, values on a lattice would spike at every step.
    jitter = (np.random.default_rng(seed).random(size=len(view[0]), dtype=np.float32) - 0.5) * field.step
    spikes = find_spikes(view[1], pairs, jitter).reshape(-1, 4)
    tallest = np.argsort(-spikes[:, 0], kind="stable")[: int(np.ceil(share * len(spikes)))]
    # Real data has broad spikes, which are slow to follow and which the anchors find anyway.
    tallest = tallest[np.cumsum(spikes[tallest, 3]) <= max(len(tallest) * _SPIKE_HEIGHT, 5) * len(jitter)]
    followed = [follow_spike(*view, jitter, pairs[s // 2], spikes[s]) for s in tallest]
    followed.sort(key=lambda found: -found[2])
    # With few lines there are few tasks, and each must yield more of the clusters asked for.
    n_lines = len(view[1])
    portion = len(pairs) / min(n_lines * (n_lines - 1) / 2, _MAX_PAIRS)
    best = followed[: 8 + len(followed) // 40 + int(portion * (100 + 8 * space.request.n_clusters))]
    members = ((cols, rows) if on_side else (rows, cols) for rows, cols, _ in best)
    modules = _modules(
        space, (Seed(rows, cols, len(field.by_row), len(field.by_col), True) for rows, cols in members)
    )
    if space.request.delta is not None:
        return modules
    return [m for m in modules if m.gain > _LEAST_TIGHTNESS * len(m.rows) * len(m.cols)]


def _modules(space: Space, seeds: Iterable[Seed]) -> list[Module]:
    modules = []
    for seed in seeds:
        if min(len(seed.rows), len(seed.cols)) >= 2:
            rows, cols, gain = refine(space.field, space.rules, seed)
            if gain > -np.inf:
                modules.append(Module(rows, cols, seed.flat_counts, gain))
    return modules
