"""Pattern clusters and dimension induced clustering: the clusters that distance misses."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use: NumPy, Numba, pandas and scikit-learn together take two seconds to import.
_HOMES = {
    "Cluster": "results.cluster",
    "Clusters": "results.clusters",
    "DIC": "dimension.estimator",
    "IncompleteWarning": "core.errors",
    "InputError": "core.errors",
    "Matrix": "core.matrix",
    "PCluster": "discovery.estimator",
    "PatternRecommender": "recommender.estimator",
    "Preparation": "core.preparation",
    "compare": "discovery.compare",
    "correlation_dimension": "dimension.correlation",
    "correlation_integral": "dimension.correlation",
    "count": "mining.api",
    "dimension_clusters": "dimension.clustering",
    "discover": "discovery.api",
    "enrich": "stats.enrichment",
    "enrich_samples": "stats.samples",
    "evaluate_ratings": "recommender.api",
    "growth_curves": "dimension.curves",
    "intrinsic_dimension": "dimension.intrinsic",
    "iter_mine": "mining.api",
    "load": "results.registry",
    "low_rank_submatrices": "lowrank.search",
    "low_rank_submatrix": "lowrank.search",
    "mine": "mining.api",
    "pair_cluster": "mining.api",
    "read": "io",
    "recommend": "recommender.api",
    "recommend_all": "recommender.api",
    "similar": "discovery.similar",
    "with_titles": "io.sheets",
    "write_report": "report.render",
}
_MODULES = {"datasets": "datasets", "metrics": "stats.metrics", "plot": "plot"}

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
