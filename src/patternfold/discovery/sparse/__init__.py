"""Discovery in ratings, where most cells are missing. No dense copy is made."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from patternfold.core.clock import clock
from patternfold.core.matrix import Matrix
from patternfold.core.workers import Workers
from patternfold.discovery.request import Request
from patternfold.discovery.search import Findings, gather, select
from patternfold.discovery.space import Candidate, Module
from patternfold.discovery.sparse.accounts import Accounts
from patternfold.discovery.sparse.chance import p_value
from patternfold.discovery.sparse.climb import climb
from patternfold.discovery.sparse.seeds import plan_tasks, run_task
from patternfold.discovery.sparse.space import SparseSpace, make_space
from patternfold.results.batch import Batch
from patternfold.stats.ranking import pick_distinct

_SEEDS_PER_TASK = 8


def search_sparse(
    matrix: Matrix,
    request: Request,
    *,
    n_jobs: int | None = 1,
    client: Any = None,
    deadline: float = math.inf,
    show: Callable[[float], None] = lambda fraction: None,
) -> Findings:
    """Search the values that are present. `deadline` is a reading of `clock`."""
    space = make_space(matrix, request)
    if space is None:
        return Findings([], [], 0, False)
    with Workers(space, n_jobs, client) as workers:
        now = clock()
        seeds, seeded = gather(
            workers, run_task, plan_tasks(space), now + 0.7 * (deadline - now), lambda done: show(0.8 * done)
        )
        best = _promising(seeds, matrix.shape, 5 * request.n_clusters + 200)
        groups = [best[i : i + _SEEDS_PER_TASK] for i in range(0, len(best), _SEEDS_PER_TASK)]
        candidates, climbed = gather(
            workers, _climb_all, groups, deadline, lambda done: show(0.8 + 0.2 * done)
        )
    chosen = select(request, matrix.shape, candidates, partial(p_value, space, Accounts(space)))
    return Findings(*chosen, timed_out=not (seeded and climbed))


def _promising(seeds: list[Module], shape: tuple[int, int], count: int) -> list[Module]:
    gains = np.array([seed.gain for seed in seeds])
    scores = np.where(gains > 0, 1 + gains, 1 / (1 + np.abs(gains)))
    batch = Batch.from_members((seed.rows, seed.cols) for seed in seeds)
    return [
        seeds[position]
        for position, _ in islice(pick_distinct([batch], [scores], shape, "signal", 0.3), count)
    ]


def _climb_all(space: SparseSpace, seeds: list[Module]) -> list[Candidate]:
    return [candidate for seed in seeds for candidate in climb(space, seed)]
