"""Which strategy should run next. No estimate is final: each is reviewed as the leader's work grows.

The leader is the strategy with the least work left. One that overruns its estimate is expected to overrun by
ever more, so it gives way by the time that it has done 2.4 times the larger of its own estimate and its
rival's. Rivals are sampled with a share of the work done, so an estimate that is too high does not last
either. A guess that is too high does, since a tree is built, and so can be sampled, only once it would lead.
Only counts of work enter, so the leaders are the same on any machine and any number of threads.
"""

from copy import copy

from patternfold.mining.building import Resources
from patternfold.mining.dimension_sets import TooManyEdges
from patternfold.mining.strategy import BitmapStrategy, ColumnStrategy, PairStrategy, Strategy
from patternfold.mining.tree import Subproblem

# Each search, as given and transposed. Checkpoints hold positions in this list.
# A race for the largest clusters may have one more after them, the pairs search on bitmaps.
STRATEGIES = (("columns", False), ("columns", True), ("pairs", False), ("pairs", True))
_CLASSES = {"columns": ColumnStrategy, "pairs": PairStrategy}

# These trade the cost of sampling against that of a wrong lead. They were chosen on 350 random settings.
_SAMPLING_SHARE = 0.06  # of the work at stake
_CONTENDING = 1.5  # A strategy within this factor of the lead gets the whole share; one further off, less.
_SAFE_LEAD = 1800  # A guess from the shape alone is seldom this many times too low.
_REVIEW_GROWTH = 1.3

_TRIFLE = 25_000  # A search guessed so small starts without a sample, and so compiles no rival's kernels.
_LEAST_REVIEWED_WORK = 5_000_000  # A review costs about a fifth of this.
_MOST_SAMPLING_WORK = 10**9  # A resumed run samples again, and should soon be under way.


class Race:
    """The `leader` runs until its work passes `review_at`. Then `review` may name another."""

    def __init__(self, subproblem: Subproblem, algorithm: str, resources: Resources) -> None:
        self.strategies = [_CLASSES[name](subproblem, turned, resources) for name, turned in STRATEGIES]
        if resources.windows is not None:
            self.strategies.append(BitmapStrategy(subproblem, resources, resources.windows))
        self._entrants = [each for each in self.strategies if algorithm in ("auto", each.algorithm)]
        self.leader = min(self._entrants[:2], key=self._work_left)
        self.review_at = self.n_reviews = 0

    def review(self) -> None:
        """The first call opens the race; each later one takes it that the leader has reached `review_at`."""
        self.leader.done = self.review_at
        is_trifle = self.leader.algorithm == "columns" and self._work_left(self.leader) < _TRIFLE
        if self.n_reviews or not is_trifle:
            while self._learn_more():
                pass
            self.leader = self.favourite()
        self.review_at = int(max(_REVIEW_GROWTH * self.leader.done, _LEAST_REVIEWED_WORK))
        self.n_reviews += 1

    def favourite(self) -> Strategy:
        """The leader or, during a review, the strategy that would lead if it ended now."""
        return self._ranked()[0]

    def spare_column_strategy(self) -> Strategy:
        """A copy of the likelier orientation, since building the race's own would change the race."""
        return copy(min(self.strategies[:2], key=self._work_left))

    def _work_left(self, strategy: Strategy) -> float:
        sampled = [each.estimate for each in self.strategies if each.estimate]
        return strategy.work_left(max(sampled, key=lambda each: each.cost).n_clusters if sampled else 0)

    def _ranked(self) -> list[Strategy]:
        return sorted(self._entrants, key=self._work_left)

    def _learn_more(self) -> bool:
        """Take the cheapest step that could change the lead, if one is left."""
        best, rival, *_ = ranked = self._ranked()
        if best.is_too_large:
            return False
        if isinstance(best, PairStrategy) and not best.is_sized:
            best.size_graph()
            return True
        for strategy in ranked:
            if (allowance := self._sampling_allowance(strategy, best, rival)) > strategy.next_sampling_cost:
                strategy.sample(allowance)
                return True
        if best.is_built:
            return False
        try:
            best.tree()
        except TooManyEdges:
            best.is_too_large = True
        return True

    def _sampling_allowance(self, strategy: Strategy, best: Strategy, rival: Strategy) -> float:
        """The work that may go into sampling a strategy's tree, all told."""
        least, other = self._work_left(best), self._work_left(rival if strategy is best else strategy)
        if not strategy.is_built or (strategy is best and other > _SAFE_LEAD * least):
            return 0
        share = _SAMPLING_SHARE * min(1, _CONTENDING * least / other)
        return min(share * (least + sum(each.done for each in self._entrants)), _MOST_SAMPLING_WORK)
