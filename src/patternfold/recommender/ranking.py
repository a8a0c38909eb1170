"""Put items in order for users. Everything here goes by position in the table.

An item's relevance is its affinity, which says how likely the user is to take it up, times a logistic
function of its predicted rating, which says how likely they are to like it.
"""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.workers import Workers
from patternfold.recommender.affinity import fit_affinities, rating_inputs
from patternfold.recommender.options import RecommenderOptions
from patternfold.recommender.prediction import RatingPredictor
from patternfold.recommender.regression import CompressedRows
from patternfold.recommender.scoring import contributions, main_sources, shortlist

# The logistic function's scale, in standard deviations of the ratings. It is wider than the predictions'
# errors, since the affinity already knows something of liking. Chosen with the affinity model's constants.
_LIKING_SCALE = 1.2
# Ratings are predicted for this many times the list's length, and no fewer than this. More is no better.
_SHORTLIST_FACTOR, _SHORTEST_SHORTLIST = 1.5, 15
# Larger blocks need more memory, and compare each item with its neighbours less often.
_PAIRS_PER_BLOCK = 2**17
_USERS_PER_TASK, _LINES_PER_TASK = 64, 1024


class Lists(NamedTuple):
    """A line for each recommendation, by user and then best first."""

    users: np.ndarray
    items: np.ndarray
    predictions: np.ndarray
    scores: np.ndarray

    def ranks(self) -> np.ndarray:
        """Each line's place in its user's list, from 0."""
        return _places_in_runs(self.users)


class Ranker:
    """The affinity model and any rating predictor, fitted to one CSR table of users x items.

    A log of events has no `predictor`. Each event is a like, and affinity alone orders its lists.
    """

    def __init__(self, table: Any, options: RecommenderOptions) -> None:
        self.n_users, self._n_jobs = table.shape[0], options.n_jobs
        self.like_threshold = _like_threshold(table.data, options.like_threshold)
        self.by_user, self.predictor = CompressedRows.of(table), None
        if not options.implicit:
            self.predictor = RatingPredictor.fit(table, options.delta, options.random_state, options.n_jobs)
        values = self._input_values()
        self.n_likes = np.bincount(table.indices[table.data >= self.like_threshold], minlength=table.shape[1])
        self.affinities = fit_affinities(table, values, self.n_likes, options.random_state, options.n_jobs)
        self._inputs = self._by_place(values)
        self.n_ratings = np.bincount(table.indices, minlength=table.shape[1])

    def for_new_user(self, items: np.ndarray, ratings: np.ndarray) -> Self:
        """A ranker whose only user, 0, gave these ratings. It shares all that was learnt."""
        new = copy(self)
        new.by_user = CompressedRows(np.array([0, len(items)]), items, ratings)
        new.predictor = self.predictor and self.predictor.for_new_user(items, ratings)
        new.affinities = self.affinities.for_new_user(len(items))
        new._inputs = new._by_place(new._input_values())
        return new

    def min_ratings(self, options: RecommenderOptions) -> int:
        """Predictions alone would put items with one lucky rating on top, so they need a minimum."""
        usual = min(max(self.n_users // 100, 1), 50) if options.rank_by == "prediction" else 1
        return options.min_ratings or usual

    def rated(self, user: int) -> tuple[np.ndarray, np.ndarray]:
        """A user's items and their ratings."""
        span = slice(*self.by_user.starts[user : user + 2])
        return self.by_user.indices[span], self.by_user.values[span]

    def lists(self, users: np.ndarray, n: int, options: RecommenderOptions) -> Lists:
        """The best `n` unrated items of each of `users`, who are in ascending order."""
        blocks = [lists for _, lists in self.blocks(users, n, options)]
        return Lists(*map(np.concatenate, zip(*blocks, strict=True)))

    def blocks(self, users: np.ndarray, n: int, options: RecommenderOptions) -> Iterator[tuple[float, Lists]]:
        """`lists` in one or more blocks, each after the share of the users that it completes."""
        n_eligible = int(np.count_nonzero(self.n_ratings >= self.min_ratings(options)))
        count = max(len(users), 1)
        size = max(int(_SHORTLIST_FACTOR * n), _SHORTEST_SHORTLIST)
        size = max(n_eligible if options.rank_by == "prediction" else min(size, n_eligible), 1)
        height = max(_PAIRS_PER_BLOCK // size, 1)
        for first in range(0, count, height):
            owners, items, affinities = self._shortlists(users[first : first + height], size, n_eligible)
            yield min((first + height) / count, 1), self._best(owners, items, affinities, n, options.rank_by)

    def order(self, user: int, items: np.ndarray, n: int, rank_by: str) -> Lists:
        """The best `n` of some given items, rated or not."""
        return self._best(np.full(len(items), user), items, self.affinity(user, items), n, rank_by)

    def affinity(self, user: int, items: np.ndarray) -> np.ndarray:
        return self.contributions(user, items).sum(axis=1) + self.prior(items)

    def prior(self, items: np.ndarray) -> np.ndarray:
        """The affinity that items have from their popularity alone."""
        return self.affinities.prior[self.affinities.places[items]]

    def contributions(self, user: int, items: np.ndarray) -> np.ndarray:
        """What each of the user's ratings (columns) adds to the affinity of each item (rows)."""
        return contributions(self.affinities, self._inputs, int(user), items)

    def main_sources(self, lists: Lists) -> np.ndarray:
        """For each line, the cell of the users' ratings that it owes most to, or -1 for its popularity."""

        def find(span: slice) -> np.ndarray:
            return main_sources(self.affinities, self._inputs, lists.users[span], lists.items[span])

        return np.concatenate(self._in_parts(find, len(lists.users), _LINES_PER_TASK))

    def liking(self, predictions: np.ndarray) -> np.ndarray:
        """From 0 to 1, and a half for a prediction that just rounds to a like."""
        if self.predictor is None:
            return np.ones(np.shape(predictions))
        middle = self.like_threshold - self.predictor.scale.step / 2
        return 0.5 + 0.5 * np.tanh(
            (predictions - middle) / (2 * _LIKING_SCALE * (self.predictor.spread or 1))
        )

    def _shortlists(self, users: np.ndarray, size: int, n_eligible: int) -> tuple[np.ndarray, ...]:
        def find(span: slice) -> tuple[np.ndarray, ...]:
            return shortlist(self.affinities, self._inputs, users[span], size, n_eligible)

        return tuple(
            map(np.concatenate, zip(*self._in_parts(find, len(users), _USERS_PER_TASK), strict=True))
        )

    def _in_parts(self, work: Callable[[slice], Any], count: int, size: int) -> list[Any]:
        if count <= size:
            return [work(slice(None))]
        with Workers(None, self._n_jobs) as workers:
            return list(workers.map(lambda _, first: work(slice(first, first + size)), range(0, count, size)))

    def _best(self, users: Any, items: Any, affinities: Any, n: int, rank_by: str) -> Lists:
        means = predictions = np.full(len(users), np.nan)
        if self.predictor:
            means = self.predictor.mean_votes(users, items)
            predictions = self.predictor.clip(means)
        scores = means if rank_by == "prediction" else np.maximum(affinities, 0) * self.liking(predictions)
        # The users are in order already, so sorting leaves their runs where they are.
        best = np.lexsort((items, -self.n_ratings[items], -scores, users))[_places_in_runs(users) < n]
        return Lists(users[best], items[best], predictions[best], scores[best])

    def _input_values(self) -> np.ndarray:
        if self.predictor is None:
            return np.ones(len(self.by_user.values), np.float32)
        lists, biases = self.by_user, self.predictor.biases
        usual = np.repeat(biases.mean + biases.users[:-1], np.diff(lists.starts))
        return rating_inputs(lists.values, usual, self.predictor.spread)

    def _by_place(self, values: np.ndarray) -> CompressedRows:
        lists = self.by_user
        return CompressedRows(lists.starts, self.affinities.places.astype(np.uint32)[lists.indices], values)


def _places_in_runs(ascending: np.ndarray) -> np.ndarray:
    return np.arange(len(ascending)) - ascending.searchsorted(ascending)


def _like_threshold(ratings: np.ndarray, given: float | None) -> float:
    """By default, the lowest rating in the top quarter of the scale or of the ratings: 4 of 5, 8 of 10."""
    low, high = float(ratings.min()), float(ratings.max())
    if given is not None:
        if not low <= given <= high:
            raise InputError(f"like_threshold is {given:g}, but the ratings run from {low:g} to {high:g}")
        return given
    bound = min(high - (high - low) / 4, float(np.quantile(ratings, 0.75)))
    return float(ratings[(ratings >= bound) & (ratings > low)].min(initial=high))
