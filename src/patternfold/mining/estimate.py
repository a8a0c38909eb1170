"""The cost of a search, from a sample of its nodes. It counts operations, so it is the same on every run."""

from collections.abc import Callable

import numpy as np

from patternfold.mining.tree import NodePath, SearchTree

_WIDTHS = (3, 9, 27, 81)
_SHARE_FOR_SAMPLING = 0.02
_MOST_SAMPLING_WORK = 2e8
_WORK_PER_PROBE = 120_000
# A sample seldom overstates the work by much, but it may miss the few heavy branches.
_SURELY_ABOVE, _SURELY_BELOW = 8, 200


class Estimate:
    """A tree's work, sampled only as well as the questions put to it need. It is `least` or more."""

    def __init__(self, tree: SearchTree, least: float, check_time: Callable[[], None]) -> None:
        self._tree, self._least, self._check_time = tree, least, check_time
        self._cursor, self._rng = tree.cursor(), np.random.default_rng(0)
        self._samples: list[float] = []
        self._spent = self._last_cost = 0

    @property
    def work(self) -> float:
        if not self._samples:
            self._sample()
        return max(self._least, float(np.average(self._samples, weights=_WIDTHS[: len(self._samples)])))

    def exceeds(self, threshold: float) -> bool:
        while threshold / _SURELY_BELOW < self.work < _SURELY_ABOVE * threshold and self._may_refine(
            threshold
        ):
            self._sample()
        return self.work > threshold

    def _may_refine(self, threshold: float) -> bool:
        at_stake = min(max(self.work, threshold / 3), threshold)
        allowance = min(_SHARE_FOR_SAMPLING * at_stake, _MOST_SAMPLING_WORK)
        return len(self._samples) < len(_WIDTHS) and self._spent + 5 * self._last_cost <= allowance

    def _sample(self) -> None:
        """Go down level by level, building a few nodes of each (stochastic enumeration).

        Large children are drawn most often, since the work hides under them.
        """
        tree, width = self._tree, _WIDTHS[len(self._samples)]
        level: list[tuple[NodePath, float, np.ndarray]] = [((), 1.0, tree.root_weights[: tree.n_roots])]
        total, cost = 0.0, 0
        while level and total < 1e18 and cost < _MOST_SAMPLING_WORK:
            importance = np.concatenate([weight * sizes**2.0 for _, weight, sizes in level])
            expected_draws = importance * (width / importance.sum())
            drawn = np.searchsorted(np.cumsum(expected_draws)[:-1], self._rng.random() + np.arange(width))
            children = [(path, child, weight) for path, weight, sizes in level for child in range(len(sizes))]
            level = []
            for index in sorted(set(drawn.tolist())):
                self._check_time()
                parent, child, weight = children[index]
                weight /= min(1.0, expected_draws[index])
                work, seeking_work, sizes = self._cursor.probe((*parent, child))
                total += weight * work
                cost += work + seeking_work + _WORK_PER_PROBE
                if len(sizes):
                    level.append(((*parent, child), weight, sizes))
        self._samples.append(total)
        self._spent, self._last_cost = self._spent + cost, cost
