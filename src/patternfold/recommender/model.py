"""A prediction is the weighted mean of the bias baseline, the like users' votes and the like items' votes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from patternfold.core.errors import InputError, check_integer, check_number
from patternfold.core.ratings import find_scale, fit_biases, hold_out
from patternfold.core.workers import thread_count
from patternfold.recommender.votes import count_votes, make_side, poll

# log10 of what a neighbour of similarity 1 weighs against the baseline, until held-out ratings say more.
_USUAL_GAIN = 2.5
_FEWEST_HELD, _MOST_HELD = 50, 5000


class Vote(NamedTuple):
    """One neighbour's part in a prediction. It votes for `rating + offset`."""

    side: int  # 0 for a user, 1 for an item
    neighbour: int
    rating: float
    offset: float
    weight: float
    shared: np.ndarray  # the items that a user neighbour agrees on, or the users that an item neighbour does
    compared: int


class Evaluation(NamedTuple):
    """Errors on held-out ratings. `coverage` is the share of them on which some neighbour voted."""

    n_ratings: int
    rmse: float
    mae: float
    coverage: float
    baseline_rmse: float
    baseline_mae: float


class RatingModel:
    """Works on positions in a CSR table of users x items, where -1 is an unknown user or item."""

    def __init__(self, table: Any, delta: float | None = None, n_jobs: int | None = -1) -> None:
        self.table, self.n_jobs = table, thread_count(n_jobs)
        self.scale = scale = find_scale(table.data)
        self.biases = fit_biases(table)
        self._spread = spread = float(table.data.std(dtype=float))
        if delta is None:
            delta = float(f"{round(spread / scale.step) * scale.step:.6g}")
        self.delta = check_number("delta", delta)
        reach = int(min(self.delta / scale.step + 1e-4, 2 * scale.steps))
        self._sides = (
            make_side(table, self.biases.users, scale, reach, spread),
            make_side(table.T.tocsr(), self.biases.items, scale, reach, spread),
        )
        self.gains = np.full(2, 10**_USUAL_GAIN)

    @classmethod
    def fit(cls, table: Any, delta: float | None, random_state: int, n_jobs: int | None) -> RatingModel:
        """A model that has learnt, on held-out ratings, how far to trust each kind of neighbour."""
        seed = check_integer("random_state", random_state, 0)
        n_held = min(table.nnz // 10, _MOST_HELD)
        if n_held < _FEWEST_HELD:
            return cls(table, delta, n_jobs)
        rest, *held = hold_out(table, n_held, seed)
        gains = cls(rest, delta, n_jobs)._best_gains(*held)
        del rest
        model = cls(table, delta, n_jobs)
        model.gains = gains
        return model

    def baseline(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.clip(self.biases.predict(users, items))

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.clip(self.mean_votes(users, items))

    def mean_votes(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Predictions before they are kept to the scale, so that those at its top can still be ranked."""
        return _blend(self.baseline(users, items), self._totals(users, items), self.gains)

    def evaluate(self, users: np.ndarray, items: np.ndarray, ratings: np.ndarray) -> Evaluation:
        if not len(ratings):
            raise InputError("there are no ratings to test on")
        baseline, totals = self.baseline(users, items), self._totals(users, items)
        ours, plain = (
            (float(np.sqrt(np.mean(errors**2))), float(np.abs(errors).mean()))
            for errors in (self.clip(_blend(baseline, totals, self.gains)) - ratings, baseline - ratings)
        )
        return Evaluation(len(ratings), *ours, float(totals[:, 0].any(axis=0).mean()), *plain)

    def votes(self, user: int, item: int, most: int | None = None) -> tuple[list[Vote], float]:
        """One prediction's votes (all, or the `most` heaviest), and its baseline's weight."""
        if min(user, item) < 0:
            return [], 1.0
        asked = list(zip(self._sides, (user, item), (item, user), strict=True))
        polls = [poll(side, (np.array([subject]), np.array([target]))) for side, subject, target in asked]
        total = 1 + self.gains @ [totals[0, 0] for totals, _ in polls]
        votes = []
        for which, ((side, subject, target), (_, pairs)) in enumerate(zip(asked, polls, strict=True)):
            cells = np.arange(side.voter_starts[target], side.voter_starts[target + 1])
            weights = pairs.weight[side.voter_index[cells]] * self.gains[which] / total
            own = slice(side.starts[subject], side.starts[subject + 1])
            own_levels = np.full(len(side.voter_starts) - 1, np.nan)
            own_levels[side.targets[own]] = side.levels[own]
            for rank in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)][:most]:
                voter = side.voter_index[cells[rank]]
                other = int(side.voters[voter])
                theirs = slice(side.starts[other], side.starts[other + 1])
                gaps = own_levels[side.targets[theirs]] - side.levels[theirs]
                shared = side.targets[theirs][(pairs.low[voter] <= gaps) & (gaps <= pairs.high[voter])]
                rating, offset, weight = map(
                    float, (side.voter_ratings[cells[rank]], pairs.offset[voter], weights[rank])
                )
                votes.append(Vote(which, other, rating, offset, weight, shared, int(np.isfinite(gaps).sum())))
        return sorted(votes, key=lambda vote: -vote.weight)[:most], float(1 / total)

    def _totals(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Weights and weighted votes, in shape (side, 2, pair)."""
        by_user, by_item = self._sides
        return np.stack(
            [count_votes(by_user, users, items, self.n_jobs), count_votes(by_item, items, users, self.n_jobs)]
        )

    def clip(self, ratings: np.ndarray) -> np.ndarray:
        return np.clip(ratings, self.scale.low, self.scale.high)

    def _best_gains(self, users: np.ndarray, items: np.ndarray, ratings: np.ndarray) -> np.ndarray:
        """Search a coarse grid of the two gains, then a fine one, under a weak prior."""
        baseline, totals = self.baseline(users, items), self._totals(users, items)

        def loss(exponents: np.ndarray) -> float:
            errors = self.clip(_blend(baseline, totals, 10**exponents)) - ratings
            return float(np.sum(errors**2) + self._spread**2 * np.sum((exponents - _USUAL_GAIN) ** 2) / 4)

        best = np.full(2, _USUAL_GAIN)
        for moves in (np.arange(-6.0, 10), np.arange(-3, 4) / 4):
            best = min([best + np.array([down, across]) for down in moves for across in moves], key=loss)
        return 10**best


def _blend(baseline: np.ndarray, totals: np.ndarray, gains: np.ndarray) -> np.ndarray:
    weights, votes = gains[0] * totals[0] + gains[1] * totals[1]
    return (baseline + votes) / (1 + weights)
