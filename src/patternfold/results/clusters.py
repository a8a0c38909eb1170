"""Any number of pattern clusters, held as flat arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from patternfold.core.matrix import Matrix
from patternfold.results import storage
from patternfold.results.batch import Batch
from patternfold.results.cluster import Cluster
from patternfold.results.display import Displayed

if TYPE_CHECKING:
    import pandas as pd

Table = dict[str, list[Any]]
_META = ("parameters", "stopped", "notes", "annotations")


class Clusters(Displayed):
    """The result of `mine` or `discover`. Index it for a `Cluster`; slice or mask it for fewer.

    Attributes
    ----------
    matrix : Matrix
        The matrix that was searched, after any transform.
    batches : sequence of Batch
        The members. Those of a loaded result stay on disk until they are used.
    parameters : dict
        What was asked and chosen: always `method` and `pattern`, and `delta` unless each cluster has its own.
    stats : dict of str to ndarray
        Per-cluster `delta`, `p_value` and `score`, where they exist.
    stopped : str or None
        Why the search ended early.
    notes : list of str
        What the user should know about the run, one sentence each.
    annotations : dict of str to dict of str to list
        Tables about the clusters, such as enrichment. A `cluster` column holds positions in this result.
    """

    def __init__(
        self,
        matrix: Matrix,
        batches: Sequence[Batch],
        parameters: Mapping[str, Any],
        *,
        stats: Mapping[str, np.ndarray] | None = None,
        stopped: str | None = None,
        notes: Sequence[str] = (),
        annotations: Mapping[str, Table] | None = None,
    ) -> None:
        self.matrix = matrix
        self.batches = batches
        self.parameters = dict(parameters)
        self.stats = dict(stats or {})
        self.stopped = stopped
        self.notes = list(notes)
        self.annotations = dict(annotations or {})
        self._starts = np.cumsum([0, *(batch.size for batch in batches)])

    @property
    def complete(self) -> bool:
        return self.stopped is None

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
    def meta(self) -> dict[str, Any]:
        """All but the arrays, as the manifest holds it."""
        return {name: getattr(self, name) for name in _META}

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

    def top(self, n_clusters: int = 20, *, rank_by: str = "signal", max_overlap: float = 0.25) -> Clusters:
        """The best distinct clusters, ranked as `discover` ranks them."""
        from patternfold.stats.ranking import top_clusters

        return top_clusters(self, n_clusters, rank_by=rank_by, max_overlap=max_overlap)

    def largest(self, n_clusters: int) -> list[int]:
        """The positions of the clusters with the most cells, the largest first."""
        best: list[tuple[int, int]] = []
        for start, batch in zip(self._starts, self.batches, strict=False):
            volumes = batch.n_rows * batch.n_cols
            better = np.flatnonzero(volumes > (-best[-1][0] if len(best) == n_clusters > 0 else 0))
            indices = better[np.argsort(-volumes[better], kind="stable")[:n_clusters]]
            best = sorted(best + [(-volumes[index], int(start + index)) for index in indices])[:n_clusters]
        return [position for _, position in best]

    def to_frame(self) -> pd.DataFrame:
        """One line per cluster: its size, fit and members."""
        from patternfold.results.table import cluster_frame

        return cluster_frame(self)

    def save(self, folder: storage.PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `patternfold.load` opens."""
        chunks = (
            batch._asdict()
            | {name: values[start : start + batch.size] for name, values in self.stats.items()}
            for start, batch in zip(self._starts, self.batches, strict=False)
        )
        storage.save(folder, "clusters", self.meta, self.matrix, chunks, overwrite)
        if isinstance(self.batches, _StoredBatches) and self.batches.store.folder.samefile(folder):
            self.batches = _StoredBatches(storage.Store.open(folder))  # Its chunks were just replaced.

    @classmethod
    def from_store(cls, store: storage.Store) -> Clusters:
        names = set(store.chunk(0)) - set(Batch._fields) if store.n_chunks else ()
        stats = {n: np.concatenate([store.chunk(i)[n] for i in range(store.n_chunks)]) for n in names}
        return cls(store.matrix(), _StoredBatches(store), stats=stats, **{n: store.meta[n] for n in _META})

    def write_table(self, folder: storage.PathLike) -> None:
        """Write clusters.tsv in a folder, and each of the annotations as enriched_NAME.tsv."""
        from patternfold.results.export import write_tsv
        from patternfold.results.table import write_cluster_table

        write_cluster_table(self, Path(folder, "clusters.tsv"))
        for name, table in self.annotations.items():
            write_tsv(Path(folder, f"enriched_{name}.tsv"), table, zip(*table.values(), strict=True))

    def export(self, path: storage.PathLike, what: str | None = None, *, overwrite: bool = False) -> None:
        """Write the clusters under their ids, in the format that the file name's ending asks for."""
        from patternfold.results.export import export_clusters

        export_clusters(self, path, what, overwrite=overwrite)

    def __repr__(self) -> str:
        state = "" if self.complete else f", incomplete: {self.stopped}"
        lines = [f"<Clusters: {len(self):,} in {self.matrix.shape[0]:,} x {self.matrix.shape[1]:,}{state}>"]
        lines += [f"  {index}: {self[index]!r}" for index in range(min(5, len(self)))]
        lines += ["  ..."] * (len(self) > 5)
        return "\n".join(lines + self.notes)

    def _cluster(self, batch: Batch, index: int, position: int) -> Cluster:
        own: dict[str, Any] = {"delta": self.parameters.get("delta")}
        own |= {name: float(values[position]) for name, values in self.stats.items()}
        rows, cols = (members.astype(np.intp) for members in batch.members(index))
        return Cluster(self.matrix, rows, cols, self.pattern, **own)

    def _take(self, positions: np.ndarray) -> Clusters:
        order = np.argsort(positions, kind="stable")
        groups = np.split(positions[order], np.searchsorted(positions[order], self._starts[1:-1]))
        parts = [
            self.batches[i].take(group - self._starts[i]) for i, group in enumerate(groups) if len(group)
        ]
        return Clusters(
            self.matrix,
            [Batch.join(parts).take(np.argsort(order))],
            self.parameters,
            stats={name: values[positions] for name, values in self.stats.items()},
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


class _StoredBatches(Sequence[Batch]):
    """Maps one chunk at a time: mapping thousands at once would run out of file handles."""

    def __init__(self, store: storage.Store) -> None:
        self.store = store
        self._latest: dict[int, Batch] = {}

    def __len__(self) -> int:
        return self.store.n_chunks

    def __getitem__(self, key: Any) -> Any:
        index = range(len(self))[key]
        batch = self._latest.get(index)
        if batch is None:
            arrays = self.store.chunk(index)
            batch = Batch(*(arrays[name] for name in Batch._fields))
            self._latest = {index: batch}
        return batch
