"""Dimension Induced Clustering as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from patternfold.core.client_holder import ClientHolder
from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.core.randomness import RandomState
from patternfold.dimension.clustering import DimensionOptions, fit_model
from patternfold.dimension.model import Assignment
from patternfold.dimension.neighbours.space import Metric, as_points


class DIC(ClientHolder, ClusterMixin, TransformerMixin, BaseEstimator):
    """Group points by the dimension and density of their surroundings (Gionis et al., 2005).

    Parameters
    ----------
    n_clusters : int, optional
        By default, the most (up to 8) that are clearly distinct, which may be one.
    method : {"refined", "paper"}
        "paper" clusters the (dimension, density) plane alone. "refined" also uses the angles between
        neighbours and the coordinates, and splits a laser scan into lines, surfaces and volumes.
    metric : str or callable, optional
        "euclidean" (the default), "manhattan" (the default for "paper"), "cosine", "correlation",
        "braycurtis", "canberra", "chebyshev", "hamming", "jaccard", a function of two rows, or
        "precomputed" for a distance matrix or a sparse neighbour graph. By default, a square symmetric
        matrix with a zero diagonal is taken as precomputed.
    coordinates : {"auto", "scaled", "raw"}
        "auto" sets aside a scan's attributes, a running index or time, and class numbers, and refuses a
        column in far larger units than the rest. "scaled" sets the same aside, and divides each other column
        by its standard deviation. "raw" takes every column as it is.
    k_min, k_max : int, optional
        The neighbours to which each point's line is fitted: 10 to 100 (2 to 100 for "paper"), or fewer
        under 400 points.
    exact : bool
        Find the true neighbours even among many points of high dimension, where that takes quadratic time.
    n_jobs : int
        Threads; -1 is every core.
    client : dask.distributed.Client, optional
        Runs the neighbour search.
    progress : bool
        Show a progress bar.
    random_state : int, RandomState or None
        Seeds the samples that large inputs are fitted on.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        By ascending dimension, then descending density. -1 for a row with no distance to the others,
        such as an empty one.
    dimension_ : ndarray of shape (n_samples,)
        The slope d of each point's growth curve, which reads low in high dimension. `result_.summary()` has
        each cluster's `intrinsic_dimension`, which is the value to quote.
    density_ : ndarray of shape (n_samples,)
        Its height c: the log of the fraction of points within `radius_`.
    radius_ : float
        r*, at which d and c are uncorrelated.
    probabilities_ : ndarray of shape (n_samples, n_clusters_)
    n_clusters_ : int
    result_ : DimensionClusters
        All of this with the rows' ids, a summary, and `save`.

    Examples
    --------
    >>> import patternfold as pf
    >>> points, _ = pf.datasets.make_point_cloud("flat2in3")
    >>> pf.DIC().fit(points).result_.summary()["dimension"].round().tolist()
    [2.0, 3.0]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "refined",
        metric: Metric | None = None,
        coordinates: str = "auto",
        k_min: int | None = None,
        k_max: int | None = None,
        exact: bool = False,
        n_jobs: int | None = -1,
        client: Any = None,
        progress: bool = False,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.metric = metric
        self.coordinates = coordinates
        self.k_min = k_min
        self.k_max = k_max
        self.exact = exact
        self.n_jobs = n_jobs
        self.client = client
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster the rows of X: an array, DataFrame, sparse array, AnnData or Matrix. NaN is missing."""
        options = DimensionOptions(**self.get_params(deep=False))
        self._model, result = fit_model(self._matrix(X, reset=True), options)
        self.result_ = result
        self.labels_, self.probabilities_ = result.labels, result.probabilities
        self.n_clusters_ = result.n_clusters
        self.dimension_, self.density_, self.radius_ = result.dimension, result.density, result.radius
        if self._model.columns.notes or (self.labels_ < 0).any() or self.n_clusters_ < (self.n_clusters or 0):
            warnings.warn(" ".join(result.notes), stacklevel=2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row, judged by its neighbours among the fitted points.

        Rows that lie apart from those, as the next tile of a scan does, are judged by each other if there
        are over `k_max` of them.
        """
        return self._assign(X).labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of being in each cluster."""
        return self._assign(X).probabilities

    def transform(self, X: Any) -> np.ndarray:
        """Each row's (dimension, density)."""
        assignment = self._assign(X)
        return np.column_stack([assignment.dimension, assignment.density])

    def fit_transform(self, X: Any, y: object = None) -> np.ndarray:
        """As `fit` and then `transform`, with one neighbour search."""
        self.fit(X)
        return np.column_stack([self.dimension_, self.density_])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(["dimension", "density"], dtype=object)

    def _assign(self, X: Any) -> Assignment:
        check_is_fitted(self, "result_")
        return self._model.assign_new(self._matrix(X, reset=False), self.n_jobs, self.client)

    def _matrix(self, X: Any, reset: bool) -> Matrix:
        is_frame = hasattr(X, "columns")
        try:
            if issparse(X) or isinstance(X, list | tuple) or type(X) is np.ndarray:
                # For the messages that scikit-learn's users know.
                X = check_array(
                    X, accept_sparse=True, dtype=(np.float64, np.float32), ensure_all_finite=False
                )
            matrix = as_points(X)
            if reset or is_frame or not self._model.columns.finds_axes(matrix):
                validate_data(self, X if is_frame else matrix.values, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise InputError(_one_line(error)) from None
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags


def _one_line(error: ValueError) -> str:
    """scikit-learn prints the offending array in the middle of some messages."""
    return " ".join(line for line in str(error).splitlines() if line[:1].isupper() or line == str(error))
