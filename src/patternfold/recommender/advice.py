"""Predictions, recommendations and their reasons, under the user's own ids."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from patternfold.core.errors import InputError, check_integer, check_number
from patternfold.core.ids import find_id, id_text, titles_of
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.ratings import hold_out, stored_ratings
from patternfold.recommender.model import Evaluation, RatingModel
from patternfold.recommender.result import Explanation, Recommendations

_VOTES_KEPT = 10  # for each recommended item


def recommend(
    ratings: Any,
    user: object,
    n: int = 10,
    *,
    items: Iterable[object] | None = None,
    min_ratings: int | None = None,
    delta: float | None = None,
    absent: str | None = None,
    n_jobs: int | None = -1,
    random_state: int = 0,
) -> Recommendations:
    """The items that a user is predicted to rate highest, with the reasons.

    Parameters
    ----------
    ratings : Matrix, DataFrame, array or sparse array of shape (n_users, n_items)
        NaN is unrated. A bare sparse array needs `absent="missing"`.
    user : id
        An unknown user gets the best rated items, and a note that says so.
    n : int
    items : ids or titles, optional
        Rank these, in place of all that the user has not rated.
    min_ratings : int, optional
        Leave out items with fewer ratings. The default is 1% of the users, and at most 50.
    delta, n_jobs, random_state
        As in `PatternRecommender`.

    Examples
    --------
    >>> ratings = [[1, 2, 3, 6, 7], [2, 3, 4, 7, None], [4, 5, 6, 9, 9]]
    >>> [(best.item, round(best.prediction, 1)) for best in recommend(ratings, 1)]
    [('4', 7.5)]
    """
    matrix = as_matrix(ratings, absent=absent)
    if isinstance(user, str):
        with suppress(InputError):
            user = matrix.row_names[find_id(matrix, user)[0]]
    chosen = None if items is None else [find_id(matrix, item, "column")[0] for item in items]
    return Adviser(matrix, delta, random_state, n_jobs).recommend(user, n, min_ratings, chosen)


def evaluate_ratings(
    ratings: Any,
    holdout: float = 0.2,
    *,
    delta: float | None = None,
    absent: str | None = None,
    n_jobs: int | None = -1,
    random_state: int = 0,
) -> Evaluation:
    """Predict a random share of the ratings from the rest. The arguments are those of `recommend`.

    Returns
    -------
    Evaluation
        `n_ratings`, `rmse`, `mae`, `coverage`, `baseline_rmse` and `baseline_mae`.
    """
    table = stored_ratings(as_matrix(ratings, absent=absent))
    count = round(check_number("holdout", holdout, 0, 1) * table.nnz)
    if not 0 < count < table.nnz:
        raise InputError(
            f"a holdout of {holdout:g} leaves none of {table.nnz:,} ratings to test on or learn from"
        )
    rest, *held = hold_out(table, count, check_integer("random_state", random_state, 0))
    return RatingModel.fit(rest, delta, random_state, n_jobs).evaluate(*held)


class Adviser:
    """A fitted model with its ids. They are the matrix's names unless `ids` gives users' and items' own."""

    def __init__(
        self, matrix: Matrix, delta: float | None, random_state: int, n_jobs: int | None, ids: Any = None
    ) -> None:
        self.matrix, self._random_state = matrix, random_state
        self.ids = [pd.Index(names) for names in ids or (matrix.row_names, matrix.col_names)]
        for names, noun in zip(self.ids, ("user", "item"), strict=True):
            if names.has_duplicates:
                raise InputError(f"{noun} {names[names.duplicated()][0]!r} is listed twice")
        self.model = RatingModel.fit(stored_ratings(matrix), delta, random_state, n_jobs)
        self._n_ratings = np.bincount(self.model.table.indices, minlength=matrix.shape[1])

    def positions(self, axis: int, ids: Any) -> np.ndarray:
        """Where users (axis 0) or items (1) are; -1 if unknown. 7 and "7" are one id."""
        codes, distinct = pd.factorize(pd.Series(ids), use_na_sentinel=False)
        found = self.ids[axis].get_indexer(distinct)
        if (found < 0).any():
            by_text = {id_text(name): position for position, name in enumerate(self.ids[axis])}
            found[found < 0] = [by_text.get(id_text(name), -1) for name in distinct[found < 0]]
        return found[codes]

    def explain(self, user: object, item: object) -> Explanation:
        users, items = self.positions(0, [user]), self.positions(1, [item])
        return self._explain(user, item, users[0], items[0], self.model.predict(users, items)[0], None)

    def recommend(
        self, user: object, n: int, min_ratings: int | None, items: list[int] | None = None
    ) -> Recommendations:
        n = check_integer("n", n, 1)
        if min_ratings is None:
            min_ratings = min(max(self.matrix.shape[0] // 100, 1), 50)
        is_open = self._n_ratings >= check_integer("min_ratings", min_ratings, 1)
        row, notes = self.positions(0, [user])[0], []
        if row < 0:
            notes.append(f"User {user} has no ratings, so the predictions are the items' averages.")
        else:
            is_open[self.model.table[[row]].indices] = False
            user = self.ids[0][[row]].tolist()[0]
        candidates = np.flatnonzero(is_open) if items is None else np.unique(np.array(items, int))
        if not len(candidates):
            notes.append(
                f"User {user} has rated every item with {min_ratings:,} or more ratings; "
                "if 0 means unrated, read the file with --missing 0."
            )
        predictions = self.model.mean_votes(np.full(len(candidates), row), candidates)
        best = np.lexsort((-self._n_ratings[candidates], -predictions))[:n]
        explanations = [
            self._explain(user, item, row, col, prediction, _VOTES_KEPT)
            for item, col, prediction in zip(
                self.ids[1][candidates[best]].tolist(),
                candidates[best],
                self.model.clip(predictions[best]),
                strict=True,
            )
        ]
        parameters = {
            "method": "recommend",
            "user": user,
            "n": n,
            "min_ratings": min_ratings,
            "delta": self.model.delta,
            "random_state": self._random_state,
        }
        return Recommendations(self.matrix, explanations, parameters, notes)

    def _explain(
        self, user: object, item: object, row: int, col: int, prediction: float, most: int | None
    ) -> Explanation:
        votes, baseline_weight = self.model.votes(row, col, most)
        ids = [names.to_numpy(object) for names in self.ids]
        lines = [
            {
                "kind": ("user", "item")[vote.side],
                "neighbour": ids[vote.side][vote.neighbour],
                "title": titles_of(self.matrix, [vote.neighbour], ("row", "column")[vote.side])[0],
                "rating": vote.rating,
                "offset": vote.offset,
                "weight": vote.weight,
                "n_shared": len(vote.shared),
                "n_compared": vote.compared,
                "shared": ids[1 - vote.side][vote.shared].tolist(),
            }
            for vote in votes
        ]
        title, n_ratings = (titles_of(self.matrix, [col])[0], self._n_ratings[col]) if col >= 0 else (item, 0)
        baseline = float(self.model.baseline(np.array([row]), np.array([col]))[0])
        return Explanation(
            user, item, str(title), float(prediction), baseline, baseline_weight, int(n_ratings), lines
        )
