"""The scikit-learn estimator for ratings."""

import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from patternfold.core.errors import InputError
from patternfold.core.ids import id_text
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.randomness import RandomState
from patternfold.recommender.evaluation import Evaluation, evaluate
from patternfold.recommender.explanation import Explanation
from patternfold.recommender.feedback import MOST_FIELDS
from patternfold.recommender.fitted import Asker, FittedRecommender
from patternfold.recommender.options import RecommenderOptions


class PatternRecommender(RegressorMixin, BaseEstimator):
    """Recommend items and predict ratings, from the users and the items that share a pattern.

    A prediction is a weighted mean of a bias baseline and of neighbours' votes. Each neighbour votes for its
    own rating plus its offset. Unknown users and items get the baseline. A list is in order of relevance: how
    well an item goes with those that the user rated, times how likely the prediction makes a like.

    Parameters
    ----------
    delta : float, optional
        How far the gaps between two neighbours' ratings may spread. The default is the ratings' standard
        deviation, rounded to their step: one star on MovieLens.
    rank_by : {"relevance", "prediction"}
        "prediction" orders lists by the predicted rating alone.
    min_ratings : int, optional
        Lists leave out items with fewer ratings. By prediction the default is 1% of the users, at most 50.
    like_threshold : float, optional
        The lowest rating that is a like. The default is the lowest in the top quarter of the scale, or of
        the ratings if that is lower: 4 of 5, or 8 of 10.
    implicit : bool, optional
        Whether the data is a log of events, such as purchases or plays, and no ratings. By default it is if
        there are no values, if all are 1, if they have the long tail of counts, or if `read` found a log.
    n_jobs : int
        Threads; -1 is every core. Results do not depend on it.
    random_state : int, RandomState or None
        Picks the ratings on which `fit` learns how far to trust neighbours, and starts the factorisation.

    Attributes
    ----------
    users_, items_ : ndarray
        The ids seen in `fit`.
    implicit_ : bool
    delta_, like_threshold_ : float
    scale_ : (float, float)
        The lowest and highest rating. Predictions stay between them. A log has no `scale_` or `delta_`: None.

    Examples
    --------
    >>> pairs = [("ann", "A"), ("ann", "B"), ("ann", "C"), ("bob", "A"), ("bob", "B")]
    >>> model = PatternRecommender().fit(pairs, [2, 4, 5, 1, 3])
    >>> model.predict([("bob", "C")]).round()
    array([4.])
    >>> model.recommend({"A": 2, "B": 4})["item"].tolist()
    ['C']
    """

    def __init__(
        self,
        delta: float | None = None,
        *,
        rank_by: str = "relevance",
        min_ratings: int | None = None,
        like_threshold: float | None = None,
        implicit: bool | None = None,
        n_jobs: int | None = -1,
        random_state: RandomState = 0,
    ) -> None:
        self.delta = delta
        self.rank_by = rank_by
        self.min_ratings = min_ratings
        self.like_threshold = like_threshold
        self.implicit = implicit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, titles: Any = None, absent: str | None = None) -> Self:
        """Learn from ratings.

        Parameters
        ----------
        X : array-like of shape (n_ratings, 2), or a matrix of users x items
            With `y`, (user, item) ids of any type; of a repeated pair the last counts. Without `y`, the
            result of `patternfold.read`, any matrix in which NaN is unrated, or the pairs of a log.
        y : array-like of shape (n_ratings,), optional
            NaN is unrated.
        titles : path, DataFrame, Series or dict, optional
            The items' titles, for `recommend` and `explain`.
        absent : {"missing"}, optional
            Needed with a bare sparse array.
        """
        options = RecommenderOptions.checked(**self.get_params())
        if y is None and _are_pairs(X):
            y = np.ones(len(X))
        matrix, ids = _from_matrix(X, absent) if y is None else _from_pairs(X, y)
        if titles is not None:
            from patternfold.io.sheets import with_titles  # The readers are slow to import.

            matrix = with_titles(matrix, titles)
        self.model_ = FittedRecommender(matrix, options, ids)
        self.users_, self.items_ = self.model_.ids
        ranker = self.model_.ranker
        predictor, self.implicit_ = ranker.predictor, self.model_.options.implicit
        self.delta_ = predictor.delta if predictor else None
        self.scale_ = predictor.scale[:2] if predictor else None
        self.like_threshold_ = ranker.like_threshold
        self.n_features_in_ = 2
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predicted rating of each (user, item) pair; from a log, its affinity."""
        return self._fitted().predict(*self._positions(X))

    def evaluate(self, X: Any, y: Any = None, n: int = 10) -> Evaluation:
        """Score the predictions, and lists of `n`, on ratings or events that `fit` did not see."""
        model, (users, items) = self._fitted(), self._positions(X)
        ratings = _ratings(np.ones(len(users)) if y is None and self.implicit_ else y, len(users))
        rated = ~np.isnan(ratings)
        return evaluate(model.ranker, users[rated], items[rated], ratings[rated], n, model.options)

    def recommend(
        self, user: object, n: int = 10, *, rank_by: str | None = None, min_ratings: int | None = None
    ) -> pd.DataFrame:
        """The `n` best items that the user has not rated.

        Parameters
        ----------
        user : id, or a new user's ratings
            Ratings are a dict or Series from ids or titles to numbers, or a DataFrame or `pathlib.Path` of
            a table with those two columns. They need no new fit. For a log, a list of items will do.
            An unknown id gets popular items.
        n : int
        rank_by, min_ratings : optional
            For this call, in place of the estimator's.

        Returns
        -------
        DataFrame
            `item`, `title`, `prediction`, `baseline`, `n_ratings`, `reason`, and the `score` of the order.
            A log gives no `prediction` or `baseline`.
        """
        model = self._fitted()
        options = model.options.for_one_call(rank_by, min_ratings)
        return pd.DataFrame(model.table(self._asker(user), n, options), copy=False)

    def recommend_all(
        self,
        n: int = 10,
        *,
        users: Iterable[object] | None = None,
        rank_by: str | None = None,
        min_ratings: int | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """The list of every user, or of `users`: the columns of `recommend`, after `user` and `rank`."""
        model = self._fitted()
        found = model.recommend_all(n, users, model.options.for_one_call(rank_by, min_ratings), progress)
        own_ids = {"user": self.users_[found.lines["user"]], "item": self.items_[found.lines["item"]]}
        return pd.DataFrame(found.table() | own_ids, copy=False)

    def explain(self, user: object, item: object) -> Explanation:
        """Every term behind one item's prediction and score. `user` is as in `recommend`."""
        return self._fitted().explain(self._asker(user), item)

    def _fitted(self) -> FittedRecommender:
        check_is_fitted(self)
        return self.model_

    def _asker(self, user: object) -> Asker:
        asker = self.model_.asker(user)
        if asker.skipped:
            warnings.warn(asker.skipped, stacklevel=3)
        return asker

    def _positions(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        users, items = _id_columns(X)
        return self.model_.positions(0, users), self.model_.positions(1, items)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags


def _are_pairs(data: Any) -> bool:
    """Two columns with no gap would leave nothing to recommend, so they are ids."""
    data = np.array(data, object) if isinstance(data, list | tuple) else data
    is_narrow = isinstance(data, pd.DataFrame | np.ndarray) and data.shape[1:] == (2,)
    return is_narrow and not np.any(pd.isna(data))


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
    lines = np.flatnonzero(~np.isnan(ratings))
    lines = lines[~pd.Index(rows[lines] * len(items) + cols[lines]).duplicated(keep="last")]
    table = csr_array((ratings[lines], (rows[lines], cols[lines])), (len(users), len(items)))
    user_names, item_names = (map(id_text, ids.tolist()) for ids in (users, items))
    headings = [*getattr(pairs, "columns", ()), getattr(values, "name", "")]
    source = {"layout": dict(zip(("row ids", "column ids", "values"), map(str, headings), strict=False))}
    return Matrix(table, user_names, item_names, absent="missing", source=source), (users, items)


def _from_matrix(data: Any, absent: str | None) -> tuple[Matrix, Any]:
    matrix = as_matrix(data, absent=absent)
    if not matrix.is_sparse and matrix.shape[1] <= MOST_FIELDS and not np.isnan(matrix.values).any():
        raise InputError("for a table with a line per rating, pass (user, item) pairs as X and ratings as y")
    if isinstance(data, pd.DataFrame):
        return matrix, (data.index, data.columns)
    names = zip((matrix.given_row_names, matrix.given_col_names), matrix.shape, strict=True)
    return matrix, [given or np.arange(size) for given, size in names]
