"""The kinds of result, and what later packages provide for results.

They are registered by name, like entry points, so that each is imported only when it is used.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from patternfold.core.errors import InputError
from patternfold.results.storage import PathLike, Store


class Kind(NamedTuple):
    """`result` is the class. `view` is the module with its report's `section`, and `card` for one item."""

    result: str
    view: str


# The keys are written in saved results, so they never change.
KINDS = {
    "clusters": Kind("results.clusters:Clusters", "report.views.clusters"),
    "dimension": Kind("dimension.result:DimensionClusters", "report.views.dimension"),
    "submatrices": Kind("lowrank.result:Submatrices", "report.views.submatrices"),
    "comparison": Kind("results.comparison:Comparison", "report.views.comparison"),
    "neighbours": Kind("results.neighbours:Neighbours", "report.views.neighbours"),
    "recommendations": Kind("recommender.result:Recommendations", "report.views.recommendations"),
}
RANKER = "stats.ranking:top_clusters"
PROJECTOR = "discovery.projection:project"
NOTEBOOK_VIEW = "report.render:notebook_html"


def resolve(name: str) -> Any:
    return resolve_name(f"patternfold.{name}" if ":" in name else f"patternfold.{name}:")


def load(folder: PathLike) -> Any:
    """Open a result that `save` or a command's `-o` wrote. Its arrays stay on disk until they are used."""
    store = Store.open(folder)
    if store.kind not in KINDS:
        raise InputError(f"{folder} holds a {store.kind!r} result; upgrade patternfold to open it")
    return resolve(KINDS[store.kind].result).from_store(store)
