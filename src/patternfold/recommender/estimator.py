"""The scikit-learn estimator for ratings."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from patternfold.core.errors import InputError
from patternfold.core.ids import id_text
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.io.sheets import with_titles
from patternfold.recommender.advice import Adviser
from patternfold.recommender.model import Evaluation
from patternfold.recommender.result import Explanation


class PatternRecommender(RegressorMixin, BaseEstimator):
    """Predict ratings from the users, and the items, whose ratings differ by a constant.

    A prediction is a weighted mean of a bias baseline and of neighbours' votes. Each neighbour votes for its
    own rating plus its offset. Unknown users and items get the baseline.

    Parameters
    ----------
    delta : float, optional
        How far the gaps between two neighbours' ratings may spread. The default is the ratings' standard
        deviation, rounded to their step: one star on MovieLens.
    n_jobs : int
        Threads; -1 is every core. Results do not depend on it.
    random_state : int
        Picks the ratings on which `fit` learns how far to trust neighbours.

    Attributes
    ----------
    users_, items_ : ndarray
        The ids seen in `fit`.
    delta_ : float
    scale_ : (float, float)
        The lowest and highest rating. Predictions stay between them.

    Examples
    --------
    >>> pairs = [("ann", "A"), ("ann", "B"), ("ann", "C"), ("bob", "A"), ("bob", "B")]
    >>> model = PatternRecommender().fit(pairs, [2, 4, 5, 1, 3])
    >>> model.predict([("bob", "C")]).round()
    array([4.])
    """

    def __init__(self, delta: float | None = None, *, n_jobs: int | None = -1, random_state: int = 0) -> None:
        self.delta = delta
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, titles: Any = None, absent: str | None = None) -> Self:
        """Learn from ratings.

        Parameters
        ----------
        X : array-like of shape (n_ratings, 2), or a matrix of users x items
            With `y`, (user, item) ids of any type; of a repeated pair the last counts. Without `y`, the
            result of `patternfold.read`, or any matrix in which NaN is unrated.
        y : array-like of shape (n_ratings,), optional
            NaN is unrated.
        titles : path, DataFrame, Series or dict, optional
            The items' titles, for `recommend` and `explain`.
        absent : {"missing"}, optional
            Needed with a bare sparse array.
        """
        matrix, ids = _from_matrix(X, absent) if y is None else _from_pairs(X, y)
        matrix = matrix if titles is None else with_titles(matrix, titles)
        self.adviser_ = Adviser(matrix, self.delta, self.random_state, self.n_jobs, ids)
        self.users_, self.items_ = (names.to_numpy() for names in self.adviser_.ids)
        self.delta_, self.scale_ = self.adviser_.model.delta, self.adviser_.model.scale[:2]
        self.n_features_in_ = 2
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predicted rating of each (user, item) pair."""
        positions = self._positions(X)
        return self.adviser_.model.predict(*positions)

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """RMSE, MAE and coverage on ratings that `fit` did not see, beside the baseline's errors."""
        users, items = self._positions(X)
        ratings = _ratings(y, len(users))
        rated = ~np.isnan(ratings)
        return self.adviser_.model.evaluate(users[rated], items[rated], ratings[rated])

    def recommend(self, user: object, n: int = 10, *, min_ratings: int | None = None) -> pd.DataFrame:
        """The `n` best items that the user has not rated, among those with at least `min_ratings` ratings.

        The default `min_ratings` is 1% of the users, and at most 50. The columns are `item`, `title`,
        `prediction`, `baseline`, `n_ratings` and `reason`.
        """
        check_is_fitted(self)
        return self.adviser_.recommend(user, n, min_ratings).to_frame()

    def explain(self, user: object, item: object) -> Explanation:
        """Every neighbour behind one prediction, with its shared items, offset and weight."""
        check_is_fitted(self)
        return self.adviser_.explain(user, item)

    def _positions(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        users, items = _id_columns(X)
        return self.adviser_.positions(0, users), self.adviser_.positions(1, items)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags


def _id_columns(pairs: Any) -> tuple[pd.Series, pd.Series]:
    if not isinstance(pairs, pd.DataFrame):
        # As objects, so that the 7 in (7, "Heat") does not become text.
        array = pairs if isinstance(pairs, np.ndarray) else np.array(pairs, object)
        array = array.reshape(0, 2) if array.shape == (0,) else array
        pairs = pd.DataFrame(array).infer_objects() if array.ndim == 2 else array
    if pairs.shape[1:] != (2,):
        raise InputError(f"expected (user, item) pairs, of shape (n, 2); got shape {pairs.shape}")
    return pairs.iloc[:, 0], pairs.iloc[:, 1]


def _ratings(values: Any, count: int) -> np.ndarray:
    try:
        ratings = pd.Series(np.ravel(values)).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the ratings must be numbers: {error}") from None
    if len(ratings) != count:
        raise InputError(f"{len(ratings):,} ratings for {count:,} pairs")
    return ratings


def _from_pairs(pairs: Any, values: Any) -> tuple[Matrix, Any]:
    (rows, users), (cols, items) = (pd.factorize(ids, sort=True) for ids in _id_columns(pairs))
    ratings = _ratings(values, len(rows))
    if (blank := (rows < 0) | (cols < 0)).any():
        raise InputError(f"pair {blank.argmax():,} lacks its user or its item")
    cells = rows * len(items) + cols
    order = np.flatnonzero(~np.isnan(ratings))
    order = order[np.argsort(cells[order], kind="stable")]
    order = order[np.diff(cells[order], append=-1) != 0]
    starts = np.searchsorted(rows[order], np.arange(len(users) + 1))
    table = csr_array((ratings[order], cols[order], starts), (len(users), len(items)))
    return Matrix(table, map(id_text, users), map(id_text, items), absent="missing"), (users, items)


def _from_matrix(data: Any, absent: str | None) -> tuple[Matrix, Any]:
    matrix = as_matrix(data, absent=absent)
    if not matrix.is_sparse and matrix.shape[1] <= 4 and not np.isnan(matrix.values).any():
        raise InputError("for a table with a line per rating, pass (user, item) pairs as X and ratings as y")
    if isinstance(data, pd.DataFrame):
        return matrix, (data.index, data.columns)
    names = zip((matrix.given_row_names, matrix.given_col_names), matrix.shape, strict=True)
    return matrix, [given or np.arange(size) for given, size in names]
