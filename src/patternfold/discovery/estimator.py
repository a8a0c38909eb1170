"""Pattern clusters as a scikit-learn bicluster estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, BiclusterMixin, TransformerMixin
from sklearn.utils import TransformerTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from patternfold.core.client_holder import ClientHolder
from patternfold.core.errors import InputError, check_choice
from patternfold.core.matrix import Matrix, as_matrix
from patternfold.core.randomness import RandomState
from patternfold.results.clusters import Clusters

# `rows_` and `columns_` take a byte for each cluster and line.
_MAX_INDICATOR_BYTES = 2_000_000_000
_DISCOVER_ONLY = (
    "including",
    "kind",
    "scale",
    "normalize",
    "top_rows",
    "standardize",
    "adjust_for",
    "by",
    "stability",
)


def _takes_samples(model: PCluster) -> bool:
    return model.transpose


def _has_samples(model: PCluster) -> bool:
    """scikit-learn takes a bare array's rows for samples, and activities are of the columns searched."""
    if model.transpose or (hasattr(model, "clusters_") and model.clusters_.matrix.given_row_names):
        return True
    raise AttributeError("transform needs transpose=True, or a fit on rows with ids; see clusters_.project")


class PCluster(ClientHolder, BiclusterMixin, TransformerMixin, BaseEstimator):
    """Rows that rise and fall together on a subset of the columns.

    Parameters
    ----------
    n_clusters : int or None
        The most clusters to keep. None keeps up to 100 with "discover", and every one with "mine".
    method : {"discover", "mine"}
        The local search, or the exact one, which needs `delta`, `min_rows` and `min_cols`.
    delta, min_rows, min_cols, pattern, rank_by, max_overlap, alpha, including
        As in `patternfold.discover`. With "mine", `rank_by` and `max_overlap` choose the `n_clusters` kept.
    transform_values : {"auto", "none", "log2"}
        `transform` in `patternfold.discover`; scikit-learn reserves that name for a method.
    kind, scale, normalize, top_rows, standardize, adjust_for, by, stability, absent, layer, time_limit,
    n_jobs, client
        As in `patternfold.discover`.
    transpose : bool
        `X` has samples as rows, as in a pipeline, so search for features that move together. `rows_` and
        `columns_` refer to `X`, and `clusters_` to its transpose. AnnData is always read so.
    random_state : int, RandomState or None

    Attributes
    ----------
    rows_ : ndarray of bool of shape (n_found, n_rows)
    columns_ : ndarray of bool of shape (n_found, n_cols)
    clusters_ : Clusters
        The full result, with ids, δ and p-values.

    Examples
    --------
    >>> from patternfold.datasets import make_hidden_blocks
    >>> X, truth = make_hidden_blocks((500, 40), 1, cluster_shape=(30, 10), random_state=0)
    >>> PCluster(n_clusters=1).fit(X).get_shape(0)
    (30, 10)
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "discover",
        delta: float | None = None,
        min_rows: int | None = None,
        min_cols: int | None = None,
        pattern: str = "auto",
        rank_by: str = "signal",
        max_overlap: float = 0.25,
        alpha: float = 0.01,
        including: Any = None,
        kind: str = "auto",
        scale: str = "auto",
        transform_values: str = "auto",
        normalize: bool = False,
        top_rows: int | None = None,
        standardize: bool = False,
        adjust_for: Any = None,
        by: Any = None,
        stability: bool = False,
        transpose: bool = False,
        absent: str | None = None,
        layer: str | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = -1,
        client: Any = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.delta = delta
        self.min_rows = min_rows
        self.min_cols = min_cols
        self.pattern = pattern
        self.rank_by = rank_by
        self.max_overlap = max_overlap
        self.alpha = alpha
        self.including = including
        self.kind = kind
        self.scale = scale
        self.transform_values = transform_values
        self.normalize = normalize
        self.top_rows = top_rows
        self.standardize = standardize
        self.adjust_for = adjust_for
        self.by = by
        self.stability = stability
        self.transpose = transpose
        self.absent = absent
        self.layer = layer
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.client = client
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters of an array, DataFrame, sparse array, AnnData or Matrix. NaN is missing."""
        check_choice("method", self.method, ("discover", "mine"))
        matrix = self._validated(X)
        matrix = matrix.transpose() if self._turns(X) else matrix
        found = self._discover(matrix) if self.method == "discover" else self._mine(matrix)
        if len(found) * sum(matrix.shape) > _MAX_INDICATOR_BYTES:
            raise InputError(f"{len(found):,} clusters are too many for rows_; set n_clusters, or call mine")
        self.clusters_ = found
        self.rows_, self.columns_ = _indicators(found)[:: -1 if self._turns(X) else 1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Samples x clusters: the activities in new data, laid out as in `fit`. See `Clusters.project`."""
        check_is_fitted(self)
        if self.transpose and not _has_ids(X):
            matrix = self._validated(X, reset=False)
        else:
            matrix = as_matrix(X, absent=self.absent, layer=self.layer)
        matrix = matrix.transpose() if self._turns(X) else matrix
        from patternfold.discovery.projection import project

        return project(self.clusters_, matrix, self.kind, self.scale, is_tested=False).to_numpy().T

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).transform(X)

    @available_if(_takes_samples)
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s columns: pcluster0, pcluster1 and so on."""
        check_is_fitted(self)
        return np.array([f"pcluster{index}" for index in range(len(self.clusters_))], object)

    def _turns(self, X: Any) -> bool:
        return self.transpose and not hasattr(X, "var_names")

    def get_submatrix(self, i: int, data: Any) -> np.ndarray:
        """Cluster `i`'s cells of `data`, which may hold NaN elsewhere."""
        check_is_fitted(self)
        return as_matrix(data, absent=self.absent, layer=self.layer).block(*self.get_indices(i))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self.absent is not None
        tags.transformer_tags = TransformerTags() if self.transpose else None
        return tags

    def _validated(self, X: Any, reset: bool = True) -> Matrix:
        """Ids are kept, so scikit-learn checks only what has none."""
        if _has_ids(X):
            matrix = as_matrix(X, absent=self.absent, layer=self.layer)
            validate_data(self, X if hasattr(X, "columns") else matrix.values, skip_check_array=True)
            return matrix
        checks = {"accept_sparse": True, "dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan"}
        return as_matrix(validate_data(self, X, reset=reset, **checks), absent=self.absent, layer=self.layer)

    def _shared_options(self) -> dict[str, Any]:
        names = ("delta", "min_rows", "min_cols", "time_limit", "n_jobs", "client")
        return {name: getattr(self, name) for name in names}

    def _discover(self, matrix: Matrix) -> Clusters:
        from patternfold.discovery.api import discover

        return discover(
            matrix,
            self.n_clusters,
            **self._shared_options(),
            **{
                name: getattr(self, name)
                for name in ("pattern", "rank_by", "max_overlap", "alpha", *_DISCOVER_ONLY)
            },
            transform=self.transform_values,
            random_state=self.random_state,
        )

    def _mine(self, matrix: Matrix) -> Clusters:
        from patternfold.mining.api import mine

        if None in (self.delta, self.min_rows, self.min_cols):
            raise InputError('method="mine" needs delta, min_rows and min_cols')
        for name in _DISCOVER_ONLY:
            if (
                not any(getattr(self, name) is unset for unset in (None, False))
                and str(getattr(self, name)) != "auto"
            ):
                raise InputError(f'{name} applies to method="discover" only')
        transform = "none" if self.transform_values == "auto" else self.transform_values
        pattern = "shift" if self.pattern == "auto" else self.pattern
        found = mine(matrix, **self._shared_options(), pattern=pattern, transform=transform)
        if self.n_clusters is None:
            return found
        return found.top(self.n_clusters, rank_by=self.rank_by, max_overlap=self.max_overlap)


# After the class is made, since `set_output` wraps these two methods then and would hide the conditions.
for _name, _condition in (("transform", _has_samples), ("fit_transform", _takes_samples)):
    setattr(PCluster, _name, available_if(_condition)(getattr(PCluster, _name)))


def _has_ids(X: Any) -> bool:
    return isinstance(X, Matrix | str) or hasattr(X, "columns") or hasattr(X, "var_names") or np.ma.isMA(X)


def _indicators(found: Clusters) -> tuple[np.ndarray, np.ndarray]:
    rows, cols = (np.zeros((len(found), size), bool) for size in found.matrix.shape)
    start = 0
    for batch in found.batches:
        clusters = np.arange(start, start + batch.size)
        rows[np.repeat(clusters, batch.n_rows), batch.rows] = True
        cols[np.repeat(clusters, batch.n_cols), batch.cols] = True
        start += batch.size
    return rows, cols
