"""The options of Dimension Induced Clustering."""

from dataclasses import dataclass
from typing import Any

from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.randomness import RandomState
from patternfold.core.workers import thread_count
from patternfold.dimension.columns import COORDINATES
from patternfold.dimension.neighbours.space import Metric, check_metric

_MOST_CLUSTERS = 100


@dataclass(frozen=True)
class DimensionOptions:
    """`DIC` describes them. Those that depend on the data are checked again once it is known."""

    n_clusters: int | None
    method: str
    metric: Metric | None
    coordinates: str
    k_min: int | None
    k_max: int | None
    exact: bool
    n_jobs: int | None
    client: Any
    progress: bool
    random_state: RandomState

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("refined", "paper"))
        check_choice("coordinates", self.coordinates, COORDINATES)
        thread_count(self.n_jobs)
        if self.metric is not None:
            check_metric(self.metric)
        for name, least in (("n_clusters", 1), ("k_min", 1), ("k_max", 2)):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), least)
        if (self.n_clusters or 1) > _MOST_CLUSTERS:
            raise InputError(f"n_clusters must be at most {_MOST_CLUSTERS}; got {self.n_clusters:,}")
        if self.exact not in (True, False):
            raise InputError(f"exact must be True or False; got {self.exact!r}")
