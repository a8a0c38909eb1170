"""Score predictions and lists against held-out ratings."""

from typing import NamedTuple

import numpy as np

from patternfold.core.errors import InputError, check_integer
from patternfold.recommender.options import RecommenderOptions
from patternfold.recommender.ranking import Lists, Ranker


class Evaluation(NamedTuple):
    """Scores on held-out ratings, each beside a baseline's. For a log, errors and coverage are NaN.

    Attributes
    ----------
    n_ratings : int
    rmse, mae, baseline_rmse, baseline_mae : float
        The errors of the predictions, and of the biases alone.
    coverage : float
        The share of the ratings on which some neighbour voted.
    n_users : int
        The known users with a held-out like. Their lists are scored; with none, the scores are NaN.
    like_threshold : float
        The lowest rating that is a like.
    ndcg, recall : float
        Means over those users: normalised discounted cumulative gain, and the share of their likes listed.
    catalogue_coverage : float
        The share of all items that are on some list.
    popular_ndcg, popular_recall, popular_catalogue_coverage : float
        The same for lists of the most liked items that each user has not rated.
    """

    n_ratings: int
    rmse: float
    mae: float
    coverage: float
    baseline_rmse: float
    baseline_mae: float
    n_users: int
    like_threshold: float
    ndcg: float
    recall: float
    catalogue_coverage: float
    popular_ndcg: float
    popular_recall: float
    popular_catalogue_coverage: float


def evaluate(
    ranker: Ranker,
    users: np.ndarray,
    items: np.ndarray,
    ratings: np.ndarray,
    n: int,
    options: RecommenderOptions,
) -> Evaluation:
    """Position -1 is an unknown user or item. Lists have `n` items."""
    n = check_integer("n", n, 1)
    if not len(ratings):
        raise InputError("there are no ratings to test on")
    errors = (np.nan,) * 5
    if predictor := ranker.predictor:
        baseline, totals = predictor.baseline(users, items), predictor.totals(users, items)
        misses = predictor.clip(predictor.blend.mean(baseline, totals)) - ratings
        errors = *_errors(misses), float(totals[:, 0].any(axis=0).mean()), *_errors(baseline - ratings)

    is_like = (ratings >= ranker.like_threshold if predictor else ratings > 0) & (users >= 0)
    likes = users[is_like].astype(np.int64), items[is_like]
    judged = np.unique(likes[0])
    ours, popular = (
        _list_scores(lists, *likes, n, len(ranker.n_ratings))
        for lists in (ranker.lists(judged, n, options), _popular_lists(ranker, judged, n))
    )
    return Evaluation(len(ratings), *errors, len(judged), ranker.like_threshold, *ours, *popular)


def _errors(misses: np.ndarray) -> tuple[float, float]:
    return float(np.sqrt(np.mean(misses**2))), float(np.abs(misses).mean())


def _popular_lists(ranker: Ranker, users: np.ndarray, n: int) -> Lists:
    n_likes, lists = ranker.n_likes, []
    most_liked = np.argsort(-n_likes, kind="stable")
    for user in users:
        rated = ranker.rated(user)[0]
        lists.append(np.setdiff1d(most_liked[: n + len(rated)], rated, assume_unique=True)[:n])
    items = np.concatenate([most_liked[:0], *lists])
    return Lists(np.repeat(users, list(map(len, lists))), items, np.empty(0), n_likes[items])


def _list_scores(
    lists: Lists, users: np.ndarray, items: np.ndarray, n: int, n_items: int
) -> tuple[float, float, float]:
    """NDCG, recall and catalogue coverage, given the users and items of the likes."""
    if not len(users):
        return np.nan, np.nan, np.nan
    judged, n_likes = np.unique(users, return_counts=True)
    is_hit = np.isin(lists.users * n_items + lists.items, (users * n_items + items)[items >= 0])
    owners = judged.searchsorted(lists.users[is_hit])
    discounts = 1 / np.log2(np.arange(min(n, max(n_items, int(n_likes.max())))) + 2)
    ideals = np.cumsum(discounts)[np.minimum(n_likes, n) - 1]
    ndcg = np.sum(discounts[lists.ranks()[is_hit]] / ideals[owners]) / len(judged)
    recall = np.sum(1 / n_likes[owners]) / len(judged)
    return float(ndcg), float(recall), len(np.unique(lists.items)) / n_items
