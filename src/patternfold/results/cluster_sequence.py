"""Any number of pattern clusters, held as flat arrays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from patternfold.core.chunks import row_correlations
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import Preparation
from patternfold.results.batch import Batch
from patternfold.results.cluster import Cluster
from patternfold.results.profile import Profile

if TYPE_CHECKING:
    import pandas as pd

Table = dict[str, list[Any]]
META_FIELDS = ("parameters", "stopped", "notes", "annotations")


class ClusterSequence:
    """The container under `Clusters`, which describes its attributes. Tables and exports read this."""

    def __init__(
        self,
        matrix: Matrix,
        batches: Sequence[Batch],
        parameters: Mapping[str, Any],
        *,
        stats: Mapping[str, np.ndarray] | None = None,
        profiles: Sequence[Profile] = (),
        stopped: str | None = None,
        notes: Sequence[str] = (),
        annotations: Mapping[str, Table] | None = None,
    ) -> None:
        self.matrix = matrix
        self.batches = batches
        self.parameters = dict(parameters)
        self.stats = dict(stats or {})
        self.profiles = list(profiles)
        self.stopped = stopped
        self.notes = list(notes)
        self.annotations = dict(annotations or {})
        self._starts = np.cumsum([0, *(batch.size for batch in batches)])

    @property
    def complete(self) -> bool:
        return self.stopped is None

    @property
    def preparation(self) -> Preparation:
        """What the data was taken to be, and what was done to its values."""
        return self.matrix.preparation

    @property
    def is_discovered(self) -> bool:
        """Whether these are the few that `discover` chose. `mine` may list millions."""
        return self.parameters.get("method") == "discover"

    @property
    def pattern(self) -> str:
        return self.parameters["pattern"]

    @property
    def n_rows(self) -> np.ndarray:
        """Each cluster's number of rows."""
        return np.concatenate([np.empty(0, int), *(batch.n_rows for batch in self.batches)])

    @property
    def n_cols(self) -> np.ndarray:
        """Each cluster's number of columns."""
        return np.concatenate([np.empty(0, int), *(batch.n_cols for batch in self.batches)])

    @property
    def activity(self) -> pd.DataFrame:
        """Clusters x columns: each cluster's pattern in every column of the matrix."""
        import pandas as pd

        values = np.reshape([cluster.activity for cluster in self], (len(self), self.matrix.shape[1]))
        return pd.DataFrame(values, columns=self.matrix.col_names).rename_axis("cluster")

    @property
    def membership(self) -> pd.DataFrame:
        """Rows x clusters: every row's Pearson correlation with every activity, as WGCNA's kME."""
        import pandas as pd

        values = row_correlations(self.matrix, self.activity.to_numpy())
        return pd.DataFrame(values, self.matrix.row_names).rename_axis(columns="cluster")

    @property
    def meta(self) -> dict[str, Any]:
        """All but the arrays, as the manifest holds it."""
        return {name: getattr(self, name) for name in META_FIELDS}

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __iter__(self) -> Iterator[Cluster]:
        for start, batch in zip(self._starts, self.batches, strict=False):
            for index in range(batch.size):
                yield self._cluster(batch, index, start + index)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            position = range(len(self))[key]
            which = int(np.searchsorted(self._starts, position, side="right")) - 1
            return self._cluster(self.batches[which], position - self._starts[which], position)
        if isinstance(key, slice):
            return self._take(np.arange(*key.indices(len(self))))
        positions = np.asarray(key)
        if (
            positions.dtype.kind == "i"
            and positions.min(initial=0) >= 0
            and positions.max(initial=0) < len(self)
        ):
            return self._take(positions)  # Without an array as long as the result.
        return self._take(np.arange(len(self))[key])

    def largest(self, n_clusters: int) -> list[int]:
        """The positions of the clusters with the most cells, the largest first."""
        best: list[tuple[int, int]] = []
        for start, batch in zip(self._starts, self.batches, strict=False):
            volumes = batch.n_rows * batch.n_cols
            better = np.flatnonzero(volumes > (-best[-1][0] if len(best) == n_clusters > 0 else 0))
            indices = better[np.argsort(-volumes[better], kind="stable")[:n_clusters]]
            best = sorted(best + [(-volumes[index], int(start + index)) for index in indices])[:n_clusters]
        return [position for _, position in best]

    def _cluster(self, batch: Batch, index: int, position: int) -> Cluster:
        own: dict[str, Any] = {"delta": self.parameters.get("delta")}
        own |= {name: values[position].item() for name, values in self.stats.items()}
        # `mine` records no units, and those of a scaling search are δ's, not the values'.
        units = None if self.pattern == "scale" else self.parameters.get("units")
        own["units"] = units or ("log2 units" if self.parameters.get("transform") == "log2" else None)
        rows, cols = (members.astype(np.intp) for members in batch.members(index))
        fitted = self.profiles[position] if self.profiles else None
        return Cluster(
            self.matrix, rows, cols, fitted.pattern if fitted else self.pattern, **own, fitted=fitted
        )

    def _take(self, positions: np.ndarray) -> Self:
        order = np.argsort(positions, kind="stable")
        groups = np.split(positions[order], np.searchsorted(positions[order], self._starts[1:-1]))
        parts = [
            self.batches[i].take(group - self._starts[i]) for i, group in enumerate(groups) if len(group)
        ]
        return type(self)(
            self.matrix,
            [Batch.join(parts).take(np.argsort(order))],
            self.parameters,
            stats={name: values[positions] for name, values in self.stats.items()},
            profiles=[self.profiles[position] for position in positions] if self.profiles else (),
            stopped=self.stopped,
            notes=self.notes,
            annotations={name: _follow(table, positions) for name, table in self.annotations.items()},
        )


def _follow(table: Table, positions: np.ndarray) -> Table:
    """The table's lines for the clusters at `positions`, renumbered."""
    if "cluster" not in table:
        return table
    clusters = np.asarray(table["cluster"])
    lines = [(new, line) for new, old in enumerate(positions) for line in np.flatnonzero(clusters == old)]
    kept = {name: [column[line] for _, line in lines] for name, column in table.items()}
    return kept | {"cluster": [new for new, _ in lines]}
