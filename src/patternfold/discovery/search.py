"""The dense search: seeds, then modules, then maximal pClusters, then the best that beat chance."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.clock import clock
from patternfold.core.workers import Workers
from patternfold.discovery.chance import Chance
from patternfold.discovery.climb import climb
from patternfold.discovery.request import Request
from patternfold.discovery.seeds import Task, anchor_tasks, first_tasks, run_task
from patternfold.discovery.space import Candidate, Module, Space, make_space
from patternfold.results.batch import Batch
from patternfold.stats.ranking import pick_distinct

_MODULES_PER_TASK = 4
_PROGRESS = (0, 0.6, 0.7, 0.8, 0.9, 1)  # as each of the five rounds starts and ends

Show = Callable[[float], None]


class Findings(NamedTuple):
    """`clusters` are best first. `by_chance` counts the candidates passed over as not significant."""

    clusters: list[Candidate]
    p_values: list[float]
    by_chance: int
    timed_out: bool


def search_dense(
    values: np.ndarray,
    request: Request,
    *,
    n_jobs: int | None = 1,
    client: Any = None,
    deadline: float = math.inf,
    show: Show = lambda fraction: None,
) -> Findings:
    """Search dense values, NaN where missing. `deadline` is a reading of `clock`."""
    space = make_space(values, request)
    rng = np.random.default_rng(request.random_state)
    candidates: list[Candidate] = []
    with Workers(space, n_jobs, client) as workers:
        tasks = first_tasks(space, rng)
        for start, end in pairwise(_PROGRESS):
            found, finished = _run_round(workers, space, tasks, deadline, _part_of(show, start, end))
            candidates += found
            neglected = _neglected_rows(space, candidates, rng)
            if not finished or neglected is None:
                break
            tasks = anchor_tasks(space, rng, neglected)
    chance = Chance(space.field, request.alpha, fresh_only=request.max_overlap < 0.5)
    return Findings(*select(request, values.shape, candidates, chance.p_value), timed_out=not finished)


def _part_of(show: Show, start: float, end: float) -> Show:
    return lambda fraction: show(start + (end - start) * fraction)


def _run_round(
    workers: Workers, space: Space, tasks: list[Task], deadline: float, show: Show
) -> tuple[list[Candidate], bool]:
    # Half of the time is kept for turning modules into clusters.
    modules, seeded = gather(workers, run_task, tasks, (clock() + deadline) / 2, _part_of(show, 0, 0.7))
    promising = _promising(space, modules)
    groups = [promising[i : i + _MODULES_PER_TASK] for i in range(0, len(promising), _MODULES_PER_TASK)]
    candidates, climbed = gather(workers, _climb_all, groups, deadline, _part_of(show, 0.7, 1))
    return candidates, seeded and climbed


def _neglected_rows(space: Space, candidates: list[Candidate], rng: np.random.Generator) -> np.ndarray | None:
    """The third of the rows that the best clusters hold least, if a few strong modules draw every seed."""
    request, shape = space.request, space.grid.cells.shape
    if request.rank_by == "volume" or request.rows or shape[0] < 30 * space.rules.min_rows:
        return None
    counts = np.zeros(shape[0])
    for candidate in select(replace(request, alpha=1), shape, candidates, lambda _: 1.0)[0]:
        counts[candidate.rows] += candidate.score > 1
    if (counts > 0).mean() < 1 / 3:
        return None
    return np.sort(np.argsort(counts + rng.random(shape[0]))[: shape[0] // 3])


def gather(
    workers: Workers,
    function: Callable[..., list],
    tasks: Sequence,
    deadline: float,
    show: Show,
) -> tuple[list, bool]:
    """The joined results of the tasks, and whether all of them ran."""
    results = []
    for done, result in enumerate(workers.map(function, tasks), 1):
        results += result
        show(done / len(tasks))
        if done < len(tasks) and clock() > deadline:
            return results, False
    return results, True


def _climb_all(space: Space, modules: list[Module]) -> list[Candidate]:
    return [candidate for module in modules for candidate in climb(space, module)]


def _promising(space: Space, modules: list[Module]) -> list[Module]:
    """The modules worth a climb. Those judged by tightness and by signal do not compete with each other."""
    request, chosen = space.request, []
    count = 2 * request.n_clusters + 10
    for flat_counts in (False, True):
        kind = [module for module in modules if module.flat_counts == flat_counts]
        if request.alpha < 1 and request.delta is None:  # What gains nothing will not beat chance.
            kind = [module for module in kind if module.gain > 0] or kind[:1]
        gains = np.array([module.gain for module in kind])
        scores = np.where(gains > 0, 1 + gains, 1 / (1 + np.abs(gains)))
        batch = Batch.from_members((module.rows, module.cols) for module in kind)
        overlap = min(0.3 + request.max_overlap, 0.9)
        picks = pick_distinct([batch], [scores], space.grid.cells.shape, "signal", overlap)
        chosen.append(
            [kind[position] for position, _ in islice(picks, count * (3 if space.seeks_volume else 1))]
        )
    return [kind[i] for i in range(max(map(len, chosen))) for kind in chosen if i < len(kind)]


def select(
    request: Request,
    shape: tuple[int, int],
    candidates: list[Candidate],
    p_value_of: Callable[[Candidate], float],
) -> tuple[list[Candidate], list[float], int]:
    """The best distinct candidates that beat chance, their p-values, and how many did not beat it."""
    candidates = list({(c.rows.tobytes(), c.cols.tobytes()): c for c in candidates}.values())
    p_values: dict[int, float] = {}

    def beats_chance(position: int) -> bool:
        p_values[position] = p_value_of(candidates[position])
        return p_values[position] <= request.alpha

    batch = Batch.from_members((candidate.rows, candidate.cols) for candidate in candidates)
    scores = np.array([candidate.score for candidate in candidates])
    ranked = pick_distinct([batch], [scores], shape, request.rank_by, request.max_overlap, beats_chance)
    picks = list(islice(ranked, request.n_clusters))
    best = [candidates[position]._replace(score=score) for position, score in picks]
    return best, [p_values[position] for position, _ in picks], len(p_values) - len(picks)
