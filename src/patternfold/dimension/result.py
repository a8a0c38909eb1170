"""What Dimension Induced Clustering found."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.dimension.columns import column_name, named_axes, without_columns
from patternfold.io import scans
from patternfold.results.base import Contents, Result
from patternfold.results.storage import PathLike, Store, atomic_file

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


class IntrinsicDimension(NamedTuple):
    """A cloud's dimension at each scale, from the finest up. `float()` gives that at the chosen scale.

    Attributes
    ----------
    radii : ndarray
        The median distance to the fourth neighbour among all the points, half of them, a quarter and so on.
    dimensions, low, high : ndarray
        The estimate at each radius, and its interval.
    chosen : int
        The finest scale at which the curve is level.
    has_angles : bool
        False if the estimate rests on distances alone.
    """

    radii: np.ndarray
    dimensions: np.ndarray
    low: np.ndarray
    high: np.ndarray
    chosen: int
    has_angles: bool

    @property
    def dimension(self) -> float:
        return float(self.dimensions[self.chosen])

    @property
    def interval(self) -> tuple[float, float]:
        """Covers the sampling error (95%) and what was taken out as curvature, but no other bias."""
        return float(self.low[self.chosen]), float(self.high[self.chosen])

    def __float__(self) -> float:
        return self.dimension

    def __str__(self) -> str:
        low, high = self.interval
        basis = "" if self.has_angles else ", by distances alone"
        return f"{self.dimension:.1f} ({low:.1f} to {high:.1f}{basis})"

    def __repr__(self) -> str:
        return f"<IntrinsicDimension: {self} at radius {self.radii[self.chosen]:.3g}>"


class ClusterSummary(NamedTuple):
    cluster: int
    size: int
    dimension: float
    density: float
    intrinsic_dimension: float


@dataclass(repr=False, eq=False)
class DimensionClusters(Result):
    """The clusters of a matrix's rows.

    Attributes
    ----------
    matrix : Matrix
    parameters : dict
        `method`, `metric`, `coordinates`, `k_min` and `k_max` as used, and `n_clusters` as asked.
    labels, dimension, density, probabilities, radius
        As in `DIC`. Row i's fitted line is log G(r) = density[i] + dimension[i] * log(r / radius).
    curves : GrowthCurves
        Of up to 30 rows from each cluster.
    correlation : CorrelationIntegral or None
        From a small sample of pairs. A neighbour graph has none.
    notes : list of str
        What the user should know about the run, one sentence each.
    set_aside : list of int
        The matrix's columns that were taken as annotations.
    shapes : list of str
        If the clusters are shapes, as in a laser scan, each one's: "lines", "surfaces" or "volumes".
    intrinsic : IntrinsicDimension or None
        Of the whole cloud, as from `intrinsic_dimension` but with fewer samples.
    intrinsic_dimensions : list of float
        Of each cluster's points alone. NaN for a cluster of under seven.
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
    set_aside: list[int] = field(default_factory=list)
    shapes: list[str] = field(default_factory=list)
    intrinsic: IntrinsicDimension | None = None
    intrinsic_dimensions: list[float] = field(default_factory=list)

    @cached_property
    def coordinates(self) -> Matrix:
        """The matrix without the columns that were set aside."""
        return without_columns(self.matrix, self.set_aside)

    @property
    def n_clusters(self) -> int:
        return self.probabilities.shape[1]

    @property
    def clusters(self) -> list[ClusterSummary]:
        """Each cluster's size, the medians of its points' slopes and densities, and its own dimension."""
        summaries = []
        for cluster, intrinsic in enumerate(self.intrinsic_dimensions or [np.nan] * self.n_clusters):
            rows = self.labels == cluster
            medians = _median(self.dimension[rows]), _median(self.density[rows])
            summaries.append(ClusterSummary(cluster, int(rows.sum()), *medians, intrinsic))
        return summaries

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
        matrix = self.matrix
        annotations = [
            (name, np.array(texts, dtype=object)) for name, texts in matrix.row_annotations.items()
        ]
        annotations += [(column_name(matrix, i), _as_typed(matrix.values[:, i])) for i in self.set_aside]
        for name, values in annotations:
            while name in columns:
                name = f"input_{name}"
            columns[name] = values
        return columns

    def write_scan(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write 3-D points as .las, .laz or .ply, with their cluster, dimension, density and probability."""
        path, matrix = Path(path), self.matrix
        check_scan_destination(path, overwrite)
        axes = [position for _, position in sorted(named_axes(matrix).items())]
        if len(axes) != 3:
            axes = np.delete(np.arange(matrix.shape[1]), self.set_aside).tolist()
        if len(axes) != 3 or self.parameters["metric"] == "precomputed":
            raise InputError(f"a scan needs three coordinates; these points have {len(axes):,}")
        values = matrix.block()
        attributes = {column_name(matrix, i): v for i, v in enumerate(values.T) if i not in axes}
        added: dict[str, np.ndarray] = {
            "cluster": self.labels.astype(np.int16),
            "dimension": self.dimension.astype(np.float32),
            "density": self.density.astype(np.float32),
            "probability": self.probabilities.max(axis=1).astype(np.float32),
        }
        with atomic_file(path) as file:
            if path.suffix.lower() == ".ply":
                scans.write_ply(file, values[:, axes], attributes, added)
            else:
                compress = path.suffix.lower() == ".laz"
                scans.write_las(file, values[:, axes], attributes, added, matrix.source, compress)

    def _contents(self) -> Contents:
        chunks = [{name: getattr(self, name) for name in _PER_ROW}, self.curves._asdict()]
        meta: dict[str, Any] = {"radius": self.radius, "set_aside": self.set_aside, "shapes": self.shapes}
        if self.correlation is not None:
            radii, fractions, fitted, *meta["correlation_line"] = self.correlation
            chunks.append({"radii": radii, "fractions": fractions, "fitted": fitted})
        # As text, since JSON has no NaN.
        meta["intrinsic_dimensions"] = [repr(value) for value in self.intrinsic_dimensions]
        if self.intrinsic is not None:
            meta["intrinsic"] = {name: np.asarray(v).tolist() for name, v in self.intrinsic._asdict().items()}
        return meta, chunks

    @classmethod
    def from_store(cls, store: Store) -> DimensionClusters:
        meta, correlation = store.meta, None
        if "correlation_line" in meta:
            dimension, intercept = meta["correlation_line"]
            correlation = CorrelationIntegral(**store.chunk(2), dimension=dimension, intercept=intercept)
        saved = meta.get("intrinsic", {}).items()
        curve: dict[str, Any] = {name: np.array(v) if isinstance(v, list) else v for name, v in saved}
        return cls(
            store.matrix(),
            meta["parameters"],
            **store.chunk(0),
            radius=meta["radius"],
            curves=GrowthCurves(**store.chunk(1)),
            correlation=correlation,
            notes=meta["notes"],
            set_aside=meta.get("set_aside", []),
            shapes=meta.get("shapes", []),
            intrinsic=IntrinsicDimension(**curve) if curve else None,
            intrinsic_dimensions=[float(value) for value in meta.get("intrinsic_dimensions", [])],
        )

    def __repr__(self) -> str:
        lines = [f"<DimensionClusters: {self.n_clusters} among {len(self.labels):,} points>"]
        lines += [
            f"  {c.cluster}: {c.size:,} points, dimension {c.dimension:.2f}, density {c.density:.2f}"
            + f", intrinsic dimension {c.intrinsic_dimension:.2f}" * bool(self.intrinsic_dimensions)
            for c in self.clusters
        ]
        return "\n".join(lines + self.notes)


def check_scan_destination(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in scans.SUFFIXES:
        raise InputError(f"{path} must end in one of {', '.join(scans.SUFFIXES)}")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or overwrite it")


def _as_typed(values: np.ndarray) -> np.ndarray:
    """Whole numbers as integers."""
    is_whole = (values == np.rint(values)).all() and np.abs(values).max() < 2.0**63
    return values.astype(np.int64) if is_whole else values


def _median(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
