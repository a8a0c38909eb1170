"""A linear model of which items go together: an item's affinity is a weighted sum of the user's ratings.

The weight of item i for item j has two parts, whose errors differ:

- Local: a non-negative ridge regression of j's column on its nearest items, as in SLIM with feature
  selection (Ning and Karypis, 2011). It finds sequels, authors and niches.
- Global: the projection on the table's leading singular vectors, known as PureSVD. It finds broad tastes, and
  serves rare items.

The constants were chosen by NDCG on held-out ratings of films, books, anime and jokes, whole and thinned.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from patternfold.core.blas import one_blas_thread
from patternfold.core.subspace import leading_subspace
from patternfold.recommender.regression import CompressedRows, regress_on_neighbours

# What a rating adds to its input for each standard deviation above the user's usual one.
_ENTHUSIASM = 0.25
# A user's weight is their number of ratings to this power, so that the busiest do not drown the rest.
_ACTIVITY_POWER = -0.5
# The head is the most rated items: those that hold this share of the ratings, within these numbers. Only
# they get global weights, and the local part needs 4 bytes for each pair of them while it is fitted.
_HEAD_SHARE, _SMALLEST_HEAD, _LARGEST_HEAD = 0.8, 2000, 10_000
# An item past the head gets local weights if it has this many ratings. Rarer ones double the time, for
# under 0.002 of NDCG.
_FEWEST_RATINGS = 3
_RANK = 64  # of the global part. More factors are slower, and no better.
# Its weight beside the local part's 1. More suits few ratings, and less suits series and sequels.
_GLOBAL_WEIGHT = 0.5
# Columns are divided by their damped squared norm to this power, so that hits do not fill every factor.
_POPULARITY_POWER, _POPULARITY_DAMPING = 0.2, 5
_POWER_ITERATIONS, _SPARE_FACTORS = 3, 8  # They trade time for the accuracy of the weakest factors.
# Least squares favours hits, so an item's weights are divided by its number of ratings to this power.
_HIT_DISCOUNT = 0.12
# The prior affinity of an item that everyone likes. For known users it does little more than break ties.
_PRIOR = 0.01
# A new user's ratings are a small sample of what they have seen, so their prior is larger. It halves by the
# second number of ratings. Chosen on held-out users who gave 1 to 20 ratings.
_NEW_USERS_PRIOR, _PRIOR_HALVED_AT = 0.5, 30


class Affinities(NamedTuple):
    """The fitted weights. Items go by their place in the order of popularity, so the head comes first."""

    items: np.ndarray  # the item at each place
    places: np.ndarray  # each item's place
    prior: np.ndarray
    by_input: CompressedRows  # the local weights
    by_output: CompressedRows  # the same, transposed
    # The global weight of i for j is input_factors[i] @ output_factors[:, j].
    input_factors: np.ndarray
    output_factors: np.ndarray

    def for_new_user(self, n_ratings: int) -> Affinities:
        prior = _NEW_USERS_PRIOR / (1 + n_ratings / _PRIOR_HALVED_AT)
        return self._replace(prior=self.prior * np.float32(prior / _PRIOR))


def rating_inputs(ratings: np.ndarray, usual: np.ndarray | float, spread: float) -> np.ndarray:
    """What ratings count for: 1 at the user's usual rating, more above it, and nothing far below."""
    return np.maximum(1 + _ENTHUSIASM * (ratings - usual) / (spread or 1.0), 0).astype(np.float32)


def fit_affinities(
    table: Any, inputs: np.ndarray, n_likes: np.ndarray, seed: int, n_jobs: int | None
) -> Affinities:
    """`table` is users x items. `inputs` has a value for each rating, and `n_likes` for each item."""
    sizes, popularity = np.diff(table.indptr), np.bincount(table.indices, minlength=table.shape[1])
    items = np.argsort(-popularity, kind="stable")
    places = np.argsort(items)
    covering = np.searchsorted(np.cumsum(popularity[items]), _HEAD_SHARE * table.nnz)
    n_head = min(int(np.clip(covering, _SMALLEST_HEAD, _LARGEST_HEAD)), len(items))

    user_weights = np.repeat(sizes, sizes).astype(np.float32) ** _ACTIVITY_POWER
    values = inputs * np.sqrt(user_weights / user_weights.mean(dtype=float)).astype(np.float32)
    weighted = csr_array((values, places[table.indices], table.indptr), table.shape)
    n_local = max(n_head, np.count_nonzero(popularity >= _FEWEST_RATINGS))
    local = regress_on_neighbours(weighted[:, :n_local], n_head, n_jobs)
    with one_blas_thread():
        input_factors, output_factors = _factorise(weighted, seed)
    shares = (n_likes[items] / table.shape[0]).astype(np.float32)
    discounts = (np.maximum(popularity[items], 1) / popularity.max()) ** -_HIT_DISCOUNT
    local.data *= discounts[local.indices]
    output_factors = np.ascontiguousarray(output_factors[:n_head].T * discounts[:n_head], np.float32)
    by_input, by_output = CompressedRows.of(local), CompressedRows.of(local.T.tocsr())
    return Affinities(items, places, _PRIOR * shares, by_input, by_output, input_factors, output_factors)


def _factorise(table: Any, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Factors from randomised subspace iteration.

    Each is shrunk by 1 - (the last eigenvalue / its own), so that the cut at the rank is gradual.
    """
    norms = np.bincount(table.indices, table.data**2, table.shape[1])
    scales = ((norms + _POPULARITY_DAMPING) ** -_POPULARITY_POWER).astype(np.float32)
    scaled = csr_array((table.data * scales[table.indices], table.indices, table.indptr), table.shape)
    # The iteration runs on the shorter side, where making vectors orthogonal is cheap.
    wide = scaled if table.shape[0] < table.shape[1] else scaled.T
    basis = np.random.default_rng(seed).standard_normal((wide.shape[0], _RANK + _SPARE_FACTORS), np.float32)
    basis = leading_subspace(lambda vectors: wide @ (wide.T @ vectors), basis, _POWER_ITERATIONS)
    image = wide.T @ basis
    eigenvalues, rotation = np.linalg.eigh(image.T @ image)
    eigenvalues, rotation = np.maximum(eigenvalues[::-1][:_RANK], 1e-6), rotation[:, ::-1][:, :_RANK]
    vectors = image @ (rotation / np.sqrt(eigenvalues)) if wide is scaled else basis @ rotation
    shrinkage = _GLOBAL_WEIGHT * (1 - eigenvalues[-1] / eigenvalues)
    return vectors * scales[:, None], vectors * shrinkage / scales[:, None]
