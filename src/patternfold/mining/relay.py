"""Running a race's leaders in turn, so that each cluster is given once and in one order.

Each strategy walks its own tree from where it last stopped. A turn ends at the first node at which the
leader's work passes the mark, however the workers had cut the tree. A later turn drops the clusters of
earlier ones, so those are remembered; once they are too many, the leader of the moment runs to the end.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from patternfold.core.workers import Workers
from patternfold.mining.cluster_set import ClusterSet
from patternfold.mining.options import MiningOptions
from patternfold.mining.plan import Plans
from patternfold.mining.race import STRATEGIES
from patternfold.mining.schedule import run_in_order
from patternfold.mining.tree import NodePath, Outcome, PathRange
from patternfold.results.batch import Batch

_MOST_REMEMBERED = 1 << 24  # rows and columns of clusters: 64 MB


class Standing(NamedTuple):
    """Each strategy's path and work. `n_earlier` clusters came before this turn.

    `n_reviews` is None once the leader cannot change.
    """

    leader: int
    paths: tuple[NodePath, ...]
    works: tuple[int, ...]
    n_reviews: int | None
    n_earlier: int

    @classmethod
    def at(cls, path: NodePath, leader: int, n_reviews: int | None) -> Standing:
        """That of a first turn."""
        n_strategies = len(STRATEGIES) + 1  # with the one on bitmaps
        return cls(leader, (path,) * n_strategies, (0,) * n_strategies, n_reviews, 0)

    def after(self, outcome: Outcome) -> Standing:
        paths, works = list(self.paths), list(self.works)
        paths[self.leader] = outcome.reached
        works[self.leader] += outcome.work
        return self._replace(paths=tuple(paths), works=tuple(works))


class Relay:
    """`given` are the clusters up to `standing`, if it goes on with an earlier run."""

    def __init__(
        self, plans: Plans, options: MiningOptions, standing: Standing | None, given: Sequence[Batch]
    ) -> None:
        self._plans, self._options, race = plans, options, plans.race
        if race:
            for _ in range(1 if standing is None else standing.n_reviews or 0):  # They come out as before.
                race.review()
        if standing is None:
            leader, n_reviews = (race.strategies.index(race.leader), 1) if race else (0, None)
            standing = Standing.at((0,), leader, n_reviews)
        self.standing, self.plan = standing, plans.plan(standing.leader)
        self._given = list(given)
        self._n_members = sum(map(_n_members, given))
        self._earlier = ClusterSet(Batch.join(given).between(0, standing.n_earlier))

    def outcomes(self, keep: bool, check_time: Callable[[], None]) -> Iterator[Outcome]:
        """Each has only new clusters, and leaves `standing` just after itself."""

        def is_kept() -> bool:
            return keep or self.standing.n_reviews is not None or self.standing.n_earlier > 0

        while (rest := self._rest()).start < rest.stop:
            with Workers(self.plan, self._options.n_jobs, self._options.client) as workers:
                for outcome in run_in_order(workers, rest, is_kept, check_time):
                    if (last := self._end_of_turn(outcome)) is not None:
                        break
                    yield self._accept(self._new_in(outcome))
                else:
                    return
            self._accept(last)
            if last.reached < rest.stop:
                self._hand_over()
            yield last

    def _rest(self) -> PathRange:
        return PathRange(self.standing.paths[self.standing.leader], (self.plan.search.n_roots,))

    def _end_of_turn(self, outcome: Outcome) -> Outcome | None:
        """Hold the reviews that fall within an outcome. If the leader loses one, the outcome up to there."""
        race, standing = self._plans.race, self.standing
        if race is None or standing.n_reviews is None:
            return None
        leader, work_before = race.leader, standing.works[standing.leader]
        while race.leader is leader:
            if (mark := race.review_at) >= work_before + outcome.work:
                self.standing = standing._replace(n_reviews=race.n_reviews)
                return None
            race.review()
        task = PathRange(standing.paths[standing.leader], outcome.reached)
        last = self._new_in(self.plan.run_exactly(task, mark - work_before))
        if self._n_members + _n_members(last.batch) <= _MOST_REMEMBERED:
            return last
        self.standing = standing._replace(n_reviews=None)
        return None

    def _new_in(self, outcome: Outcome) -> Outcome:
        batch = self._earlier.removed_from(outcome.batch)
        return outcome if batch is outcome.batch else outcome._replace(batch=batch, n_found=batch.size)

    def _accept(self, outcome: Outcome) -> Outcome:
        self.standing = self.standing.after(outcome)
        self._n_members += _n_members(outcome.batch)
        if self.standing.n_reviews is None or self._n_members > _MOST_REMEMBERED:
            self.standing, self._given = self.standing._replace(n_reviews=None), []
        elif outcome.n_found:
            self._given.append(outcome.batch)
        return outcome

    def _hand_over(self) -> None:
        race, given = self._plans.race, Batch.join(self._given)
        assert race is not None
        leader = race.strategies.index(race.leader)
        self.standing = self.standing._replace(leader=leader, n_reviews=race.n_reviews, n_earlier=given.size)
        self.plan, self._given, self._earlier = self._plans.plan(leader), [given], ClusterSet(given)


def _n_members(batch: Batch) -> int:
    return len(batch.rows) + len(batch.cols)
