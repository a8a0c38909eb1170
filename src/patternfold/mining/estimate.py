"""The size of a search's tree, from a random part of it.

A sampling walk passes over most children, and weighs each node that it builds by the inverse of its chance
(Knuth 1975; Horvitz and Thompson 1952). Each pass learns how to spread the next one's work over the levels.
With enough work every chance is 1, and a pass is exact. Seeds are fixed and work is counted, not timed, so
the estimate is the same on every machine.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

import numpy as np

from patternfold.mining.tree import Cursor, SearchTree

# These were chosen on 350 random settings, for the fewest wrong leads at one cost.
_GROWTH = 3  # of the work from pass to pass
_LEAST_BUDGET = 700_000
_ENOUGH_DRAWS = 30  # a level. With fewer, a third of the estimates are under half the truth.
_PLANNED_SHARE = 0.8  # of a pass's budget; the rest is for work that earlier passes missed
_PATIENCE, _OVERTIME = 3, 0.15  # budgets until a pass's draws are first halved, and between later halvings
_UNSEEN_LEVELS_SHARE = 0.25  # of the deepest known level's draws

_WORK_PER_PASS = 100_000  # that of Python
_USUAL_NODE_WORK = 1000
_WORK_BETWEEN_CHECKS = 50_000_000
_WORK_WORTH_A_THREAD = 5_000_000
_N_PARTS = 2  # of a long pass; fixed, since the estimate must not depend on the threads


class _Pass(NamedTuple):
    """Its estimates, what it cost, and the `levels` that it saw."""

    work: float
    n_clusters: float
    cost: int
    levels: np.ndarray


class Estimate:
    """The `work` and `n_clusters` of a whole tree, improved by each call of `refine`."""

    def __init__(self, tree: SearchTree, n_jobs: int, check_time: Callable[[], None]) -> None:
        self._tree, self._n_jobs, self._check_time = tree, n_jobs, check_time
        self._passes: list[_Pass] = []
        self._seeds = count()
        self.work = self.n_clusters = 0.0
        self.cost = 0

    @property
    def is_rough(self) -> bool:
        return bool(self._passes[-1].levels["n_drawn"].mean() < _ENOUGH_DRAWS)

    def refine(self, allowance: float) -> None:
        """One more pass, which may bring `cost` up to `allowance`."""
        left = allowance - self.cost
        budget = left if left < 2 * _GROWTH * self.cost else _GROWTH * self.cost
        latest = self._run_passes(max(budget, _LEAST_BUDGET))
        self._passes += latest
        self.cost += sum(each.cost for each in latest)
        estimates, costs = [each[:2] for each in self._passes], [each.cost for each in self._passes]
        # By square roots, so that one lucky pass does not decide. Work done will correct what is too low.
        self.work, self.n_clusters = (np.average(np.sqrt(estimates), axis=0, weights=costs) ** 2).tolist()

    def _run_passes(self, budget: float) -> list[_Pass]:
        n_parts = _N_PARTS if budget > _N_PARTS * _WORK_WORTH_A_THREAD else 1
        expected, quotas = self._plan_levels(_PLANNED_SHARE * budget / n_parts if self._passes else 0)
        seeds = [next(self._seeds) for _ in range(n_parts)]

        def run(seed: int) -> _Pass:
            cursor = self._tree.cursor()
            cursor.begin_sampling(expected, quotas, np.random.default_rng(seed))
            return self._walk(cursor, budget / n_parts)

        if min(n_parts, self._n_jobs) == 1:
            return [run(seed) for seed in seeds]
        with ThreadPoolExecutor(n_parts, "patternfold") as pool:
            return list(pool.map(run, seeds))

    def _plan_levels(self, budget: float) -> tuple[np.ndarray, np.ndarray]:
        """For each level, the importance that its nodes are expected to have in all, and how many to draw."""
        totals = np.zeros((3, max((len(each.levels) for each in self._passes), default=1)))
        for each in self._passes:
            levels = each.levels
            totals[:, : len(levels)] += (
                levels["offered"] * each.cost / self.cost,
                levels["n_drawn"],
                levels["spent"],
            )
        expected, n_drawn, spent = totals
        expected[0] = self._tree.root_importance().sum()
        node_work = (spent + _USUAL_NODE_WORK) / (n_drawn + 1)
        # Neyman's allocation, for levels that are equally uncertain.
        quotas = budget / np.sqrt(node_work) / np.sqrt(node_work).sum()
        quotas = np.append(quotas, _UNSEEN_LEVELS_SHARE * quotas[-1])
        return expected, np.maximum(quotas, self._tree.fewest_draws)

    def _walk(self, cursor: Cursor, budget: float) -> _Pass:
        """A pass that overspends draws ever fewer nodes. One that was cut short would miss the later work."""
        cost, limit, is_over = 0, _PATIENCE * budget, False
        while not is_over:
            self._check_time()
            work, is_over = cursor.sample(int(min(limit - cost, _WORK_BETWEEN_CHECKS)))
            cost += work
            # A pass that could not afford a few paths to the leaves would see the first levels alone.
            budget = max(budget, 2 * cursor.dearest_path())
            limit = max(limit, _PATIENCE * budget)
            if cost >= limit:
                cursor.halve_quotas()
                limit = cost + _OVERTIME * budget
        work_found, n_clusters, levels = cursor.sampled()
        return _Pass(work_found, n_clusters, cost + _WORK_PER_PASS, levels)
