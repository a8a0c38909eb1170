"""The functions for ratings. Each fits a model; `PatternRecommender` keeps one for many questions."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from patternfold.core.errors import InputError, check_number
from patternfold.core.ids import find_id
from patternfold.core.matrix import as_matrix
from patternfold.core.randomness import RandomState
from patternfold.core.ratings import hold_out
from patternfold.recommender.evaluation import Evaluation, evaluate
from patternfold.recommender.feedback import feedback
from patternfold.recommender.fitted import FittedRecommender
from patternfold.recommender.options import RecommenderOptions
from patternfold.recommender.ranking import Ranker
from patternfold.recommender.result import AllRecommendations, Recommendations


def recommend(
    ratings: Any,
    user: object,
    n: int = 10,
    *,
    items: Iterable[object] | None = None,
    delta: float | None = None,
    rank_by: str = "relevance",
    min_ratings: int | None = None,
    like_threshold: float | None = None,
    implicit: bool | None = None,
    absent: str | None = None,
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
) -> Recommendations:
    """The items that a user is most likely to take up and like, with the reasons.

    Parameters
    ----------
    ratings : Matrix, DataFrame, array or sparse array of shape (n_users, n_items)
        NaN is unrated. A bare sparse array needs `absent="missing"`.
    user : id, or a new user's ratings
        Ratings are a dict or Series from ids or titles to numbers, or a DataFrame or `pathlib.Path` of a
        table with those two columns. For a log, a list of items will do. An unknown id gets popular items,
        and a note that says so.
    n : int
    items : ids or titles, optional
        Rank these, in place of all that the user has not rated.
    delta, rank_by, min_ratings, like_threshold, implicit, n_jobs, random_state
        As in `PatternRecommender`.

    Examples
    --------
    >>> ratings = [[1, 2, 3, 6, 7], [2, 3, 4, 7, None], [4, 5, 6, 9, 9]]
    >>> [(best.item, round(best.prediction, 1)) for best in recommend(ratings, 1)]
    [('4', 7.4)]
    """
    options = RecommenderOptions.checked(
        delta, rank_by, min_ratings, like_threshold, implicit, n_jobs, random_state
    )
    matrix = as_matrix(ratings, absent=absent)
    if isinstance(user, str):
        with suppress(InputError):
            user = matrix.row_names[find_id(matrix, user)[0]]
    chosen = None if items is None else [find_id(matrix, item, "column")[0] for item in items]
    fitted = FittedRecommender(matrix, options)
    return fitted.recommend(fitted.asker(user), n, chosen)


def recommend_all(
    ratings: Any,
    n: int = 10,
    *,
    users: Iterable[object] | None = None,
    delta: float | None = None,
    rank_by: str = "relevance",
    min_ratings: int | None = None,
    like_threshold: float | None = None,
    implicit: bool | None = None,
    absent: str | None = None,
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
    progress: bool = False,
) -> AllRecommendations:
    """The list of every user, or of `users`, as one table. The other arguments are those of `recommend`.

    Examples
    --------
    >>> ratings = [[1, 2, 3, None, 7], [2, 3, 4, 7, None], [4, 5, 6, 9, 9]]
    >>> recommend_all(ratings).to_frame()[["user", "item"]].to_numpy().tolist()
    [['0', '3'], ['1', '4']]
    """
    options = RecommenderOptions.checked(
        delta, rank_by, min_ratings, like_threshold, implicit, n_jobs, random_state
    )
    fitted = FittedRecommender(as_matrix(ratings, absent=absent), options)
    return fitted.recommend_all(n, users, fitted.options, progress)


def evaluate_ratings(
    ratings: Any,
    holdout: float = 0.2,
    *,
    n: int = 10,
    delta: float | None = None,
    rank_by: str = "relevance",
    min_ratings: int | None = None,
    like_threshold: float | None = None,
    implicit: bool | None = None,
    absent: str | None = None,
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
) -> Evaluation:
    """Hold out a random share of the ratings, and score predictions and lists of `n` made from the rest.

    The other arguments are those of `recommend`.
    """
    options = RecommenderOptions.checked(
        delta, rank_by, min_ratings, like_threshold, implicit, n_jobs, random_state
    )
    table, options = feedback(as_matrix(ratings, absent=absent), options)
    count = round(check_number("holdout", holdout, 0, 1) * table.nnz)
    if not 0 < count < table.nnz:
        raise InputError(
            f"a holdout of {holdout:g} leaves none of {table.nnz:,} ratings to test on or learn from"
        )
    rest, users, items, held = hold_out(table, count, options.random_state)
    return evaluate(Ranker(rest, options), users, items, held, n, options)
