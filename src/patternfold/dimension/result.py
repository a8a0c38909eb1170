"""What Dimension Induced Clustering found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from patternfold.core.matrix import Matrix
from patternfold.results.base import Contents, Result
from patternfold.results.storage import Store

if TYPE_CHECKING:
    import pandas as pd

_PER_ROW = ("labels", "dimension", "density", "probabilities")


class GrowthCurves(NamedTuple):
    """Row `rows[i]` has `fractions[j]` of the distinct points within `radii[i, j]` of it."""

    rows: np.ndarray
    radii: np.ndarray
    fractions: np.ndarray


class CorrelationIntegral(NamedTuple):
    """C(r), with the line log C = intercept + dimension * log r that was fitted where `fitted` is true."""

    radii: np.ndarray
    fractions: np.ndarray
    fitted: np.ndarray
    dimension: float
    intercept: float

    def __repr__(self) -> str:
        low, high = self.radii[self.fitted][[0, -1]]
        return f"<CorrelationIntegral: dimension {self.dimension:.3f} for r from {low:.3g} to {high:.3g}>"


class ClusterSummary(NamedTuple):
    cluster: int
    size: int
    dimension: float
    density: float


@dataclass(repr=False, eq=False)
class DimensionClusters(Result):
    """The clusters of a matrix's rows.

    Attributes
    ----------
    matrix : Matrix
    parameters : dict
        `method`, `metric`, `k_min` and `k_max` as used, and `n_clusters` as asked.
    labels, dimension, density, probabilities, radius
        As in `DIC`. Row i's fitted line is log G(r) = density[i] + dimension[i] * log(r / radius).
    curves : GrowthCurves
        Of up to 30 rows from each cluster.
    correlation : CorrelationIntegral or None
        From a small sample of pairs. A neighbour graph has none.
    notes : list of str
        What the user should know about the run, one sentence each.
    """

    kind, table_file = "dimension", "labels.tsv"

    matrix: Matrix
    parameters: dict[str, Any]
    labels: np.ndarray
    dimension: np.ndarray
    density: np.ndarray
    probabilities: np.ndarray
    radius: float
    curves: GrowthCurves
    correlation: CorrelationIntegral | None
    notes: list[str]

    @property
    def n_clusters(self) -> int:
        return self.probabilities.shape[1]

    @property
    def clusters(self) -> list[ClusterSummary]:
        """Each cluster's size, and its median dimension and density."""
        members = [self.labels == cluster for cluster in range(self.n_clusters)]
        return [
            ClusterSummary(
                cluster, int(rows.sum()), *(_median(v[rows]) for v in (self.dimension, self.density))
            )
            for cluster, rows in enumerate(members)
        ]

    def summary(self) -> pd.DataFrame:
        """`clusters` as a table."""
        import pandas as pd

        return pd.DataFrame(self.clusters)

    def table(self) -> dict[str, np.ndarray]:
        """One line per row: its id, label, dimension, density, the label's probability, and annotations."""
        columns = {
            "id": self.matrix.row_names,
            "label": self.labels,
            "dimension": self.dimension,
            "density": self.density,
            "probability": self.probabilities.max(axis=1),
        }
        for name, values in self.matrix.row_annotations.items():
            while name in columns:
                name = f"input_{name}"
            columns[name] = np.array(values, dtype=object)
        return columns

    def _contents(self) -> Contents:
        chunks = [{name: getattr(self, name) for name in _PER_ROW}, self.curves._asdict()]
        meta: dict[str, Any] = {"radius": self.radius}
        if self.correlation is not None:
            radii, fractions, fitted, *meta["correlation_line"] = self.correlation
            chunks.append({"radii": radii, "fractions": fractions, "fitted": fitted})
        return meta, chunks

    @classmethod
    def from_store(cls, store: Store) -> DimensionClusters:
        meta, correlation = store.meta, None
        if "correlation_line" in meta:
            dimension, intercept = meta["correlation_line"]
            correlation = CorrelationIntegral(**store.chunk(2), dimension=dimension, intercept=intercept)
        return cls(
            store.matrix(),
            meta["parameters"],
            **store.chunk(0),
            radius=meta["radius"],
            curves=GrowthCurves(**store.chunk(1)),
            correlation=correlation,
            notes=meta["notes"],
        )

    def __repr__(self) -> str:
        lines = [f"<DimensionClusters: {self.n_clusters} among {len(self.labels):,} points>"]
        lines += [
            f"  {c.cluster}: {c.size:,} points, dimension {c.dimension:.2f}, density {c.density:.2f}"
            for c in self.clusters
        ]
        return "\n".join(lines + self.notes)


def _median(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
