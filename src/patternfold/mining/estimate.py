"""The size of a search's tree, from a random part of it.

A sampling walk passes over most children, and weighs each node that it builds by the inverse of its chance
(Knuth 1975; Horvitz and Thompson 1952). Each pass learns how to spread the next one's work over the levels.
With enough work every chance is 1, and a pass is exact. Seeds are fixed and work is counted, not timed, so
the estimate is the same on every machine.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from patternfold.mining.tree import Cursor, SearchTree

# These were chosen on 350 random settings, for the fewest wrong leads at one cost.
_GROWTH = 3  # of the work from pass to pass
_LEAST_BUDGET = 700_000
_FEWEST_DRAWS = 2  # at each level; with one, a pass would seldom reach the deep levels
_PLANNED_SHARE = 0.8  # of a pass's budget; the rest is for work that earlier passes missed
_PATIENCE, _OVERTIME = 3, 0.15  # budgets until a pass's draws are first halved, and between later halvings
_UNSEEN_LEVELS_SHARE = 0.25  # of the deepest known level's draws

_WORK_PER_PASS = 100_000  # that of Python
_USUAL_NODE_WORK = 1000
_WORK_BETWEEN_CHECKS = 50_000_000


class _Pass(NamedTuple):
    """Its estimates, what it cost, and the `levels` that it saw."""

    work: float
    n_clusters: float
    cost: int
    levels: np.ndarray


class Estimate:
    """The `work` and `n_clusters` of a whole tree, improved by each call of `refine`."""

    def __init__(self, tree: SearchTree, check_time: Callable[[], None]) -> None:
        self._tree, self._check_time = tree, check_time
        self._passes: list[_Pass] = []
        self.work = self.n_clusters = 0.0
        self.cost = 0

    def refine(self, allowance: float) -> None:
        """One more pass, which may bring `cost` up to `allowance`."""
        left = allowance - self.cost
        budget = max(left if left < 2 * _GROWTH * self.cost else _GROWTH * self.cost, _LEAST_BUDGET)
        expected, quotas = self._plan_levels(_PLANNED_SHARE * budget if self._passes else 0)
        cursor = self._tree.cursor()
        cursor.begin_sampling(expected, quotas, np.random.default_rng(len(self._passes)))
        self._passes.append(self._walk(cursor, budget))
        self.cost += self._passes[-1].cost
        estimates, costs = [each[:2] for each in self._passes], [each.cost for each in self._passes]
        # By square roots, so that one lucky pass does not decide. Work done will correct what is too low.
        self.work, self.n_clusters = (np.average(np.sqrt(estimates), axis=0, weights=costs) ** 2).tolist()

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
        return expected, np.maximum(quotas, _FEWEST_DRAWS)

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
