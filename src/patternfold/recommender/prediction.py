"""A prediction is the weighted mean of the bias baseline, the like users' votes and the like items' votes."""

from copy import copy
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from patternfold.core.ratings import find_scale, fit_biases, hold_out
from patternfold.recommender.sides import RatingLists, Subjects, make_side
from patternfold.recommender.votes import Vote, count_votes, list_votes

_FEWEST_HELD, _MOST_HELD = 50, 5000  # Ratings from which the three numbers of a Blend are learnt.
# A bias is shrunk as if its owner had this many more ratings, all average. Chosen on held-out ratings of
# films, books, anime and jokes.
_USER_DAMPING, _ITEM_DAMPING = 5, 6


class Blend(NamedTuple):
    """Against 1 for the baseline, a side whose votes weigh W in all counts (10^gain * W)^power.

    A power below 1 allows for neighbours that repeat each other. The defaults are the prior's centre.
    """

    user_gain: float = 2.5
    item_gain: float = 2.5
    power: float = 0.75

    def weights(self, totals: np.ndarray) -> np.ndarray:
        """What each side counts, in shape (side, pair)."""
        return (totals[:, 0] * np.array([[10**self.user_gain], [10**self.item_gain]])) ** self.power

    def mean(self, baseline: np.ndarray, totals: np.ndarray) -> np.ndarray:
        weights = self.weights(totals)
        votes = weights * totals[:, 1]
        return (baseline + votes[0] + votes[1]) / (1 + weights[0] + weights[1])


_PRIOR_SPREAD = np.array([2, 2, 0.2])
# Each parameter alone, and the two gains together.
_DIRECTIONS = np.concatenate([sign * np.r_[np.eye(3), [[1, 1, 0]]] for sign in (1, -1)])


class RatingPredictor:
    """Works on positions in a CSR table of users x items, where -1 is an unknown user or item."""

    def __init__(self, table: Any, delta: float | None, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        self.scale = scale = find_scale(table.data)
        self.biases = fit_biases(table, _USER_DAMPING, _ITEM_DAMPING)
        self.spread = spread = float(table.data.std(dtype=float))
        self.delta = float(f"{round(spread / scale.step) * scale.step:.6g}") if delta is None else delta
        reach = int(min(self.delta / scale.step + 1e-4, 2 * scale.steps))
        self._sides = (
            make_side(table, self.biases.users, scale, reach, spread),
            make_side(table.T.tocsr(), self.biases.items, scale, reach, spread),
        )
        self._known = [side.subjects for side in self._sides]
        self.blend = Blend()

    @classmethod
    def fit(cls, table: Any, delta: float | None, seed: int, n_jobs: int | None) -> Self:
        """A predictor that has learnt, on held-out ratings, how far to trust each kind of neighbour."""
        n_held, blend = min(table.nnz // 10, _MOST_HELD), Blend()
        if n_held >= _FEWEST_HELD:
            rest, *held = hold_out(table, n_held, seed)
            blend = cls(rest, delta, n_jobs)._best_blend(*held)
            del rest
        self = cls(table, delta, n_jobs)
        self.blend = blend
        return self

    def for_new_user(self, items: np.ndarray, ratings: np.ndarray) -> Self:
        """A predictor whose only user, 0, gave these ratings. It shares all that was learnt."""
        new, (by_user, by_item) = copy(self), self._sides
        residuals = ratings - self.biases.mean - self.biases.items[items]
        new.biases = self.biases._replace(users=np.array([residuals.sum() / (len(items) + _USER_DAMPING), 0]))
        own = RatingLists.of([0, len(items)], items, ratings, self.scale)
        subject = Subjects(own, (new.biases.users / self.scale.step).astype(np.float32), np.array([-1]))
        voters = by_item.subjects.voter_index[items]
        can_vote = voters >= 0
        ballots = RatingLists.of([0, can_vote.sum()], voters[can_vote], ratings[can_vote], self.scale)
        new._sides = by_user._replace(subjects=subject), by_item._replace(ballots=ballots)
        return new

    def baseline(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.clip(self.biases.predict(users, items))

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.clip(self.mean_votes(users, items))

    def mean_votes(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Predictions before they are kept to the scale, so that those at its top can still be ranked."""
        return self.blend.mean(self.baseline(users, items), self.totals(users, items))

    def totals(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Each side's total weight and mean vote, in shape (side, 2, pair)."""
        totals = np.zeros((2, 2, len(users)))
        known = np.minimum(users, items) >= 0
        users, items = users[known].astype(np.int64), items[known].astype(np.int64)
        totals[0][:, known] = count_votes(self._sides[0], users, items, self.n_jobs)
        totals[1][:, known] = count_votes(self._sides[1], items, users, self.n_jobs)
        return totals

    def clip(self, ratings: np.ndarray) -> np.ndarray:
        return ratings.clip(self.scale.low, self.scale.high)

    def votes(self, user: int, item: int, most: int | None) -> tuple[list[tuple[int, Vote]], float]:
        """One prediction's votes (all, or the `most` heaviest), and its baseline's weight.

        Each vote comes after its side: 0 for a user, 1 for an item. All the weights add up to 1.
        """
        if min(user, item) < 0:
            return [], 1.0
        totals = self.totals(np.array([user]), np.array([item]))
        weights = self.blend.weights(totals)[:, 0].tolist()
        whole = 1 + sum(weights)
        votes = [
            (which, vote._replace(weight=float(vote.weight / totals[which, 0, 0] * weights[which] / whole)))
            for which, pair in enumerate([(int(user), int(item)), (int(item), int(user))])
            for vote in list_votes(self._sides[which], self._known[which], *pair, most)
        ]
        return sorted(votes, key=lambda line: -line[1].weight)[:most], 1 / whole

    def _best_blend(self, users: np.ndarray, items: np.ndarray, ratings: np.ndarray) -> Blend:
        """Least squares under a weak Gaussian prior, by compass search."""
        baseline, totals = self.baseline(users, items), self.totals(users, items)

        @cache
        def loss(blend: Blend) -> float:
            if blend.power <= 0:
                return np.inf
            errors = self.clip(blend.mean(baseline, totals)) - ratings
            prior = np.sum((np.subtract(blend, Blend()) / _PRIOR_SPREAD) ** 2)
            return float(np.sum(errors**2) + self.spread**2 * prior)

        best, stride = Blend(), 1.0
        while stride > 0.05:
            moves = stride * _PRIOR_SPREAD * _DIRECTIONS
            better = min([best, *(Blend(*point) for point in np.round(best + moves, 6).tolist())], key=loss)
            best, stride = better, stride / 2 if better == best else stride
        return best
