"""The result of `mine` and `discover`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.results.base import Contents, Result
from patternfold.results.batch import Batch
from patternfold.results.cluster import Cluster
from patternfold.results.cluster_sequence import META_FIELDS, ClusterSequence
from patternfold.results.profile import MODELS, Profile
from patternfold.results.registry import PROJECTOR, RANKER, resolve
from patternfold.results.storage import PathLike, Store
from patternfold.results.tsv import write_tsv


class Clusters(ClusterSequence, Result):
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
        Per-cluster `delta`, `p_value`, `scope`, `score` and `explained`, where they exist.
    profiles : list of Profile
        Each fitted pattern's factors and activity. Empty for pClusters, whose values give them.
    stopped : str or None
        Why the search ended early.
    notes : list of str
        What the user should know about the run, one sentence each.
    annotations : dict of str to dict of str to list
        Tables about the clusters, such as enrichment. A `cluster` column holds positions in this result.
    """

    kind, table_file = "clusters", "clusters.tsv"

    def top(self, n_clusters: int = 20, *, rank_by: str = "signal", max_overlap: float = 0.25) -> Clusters:
        """The best distinct clusters, ranked as `discover` ranks them."""
        return resolve(RANKER)(self, n_clusters, rank_by=rank_by, max_overlap=max_overlap)

    def project(
        self,
        Y: Any,
        *,
        kind: str = "auto",
        scale: str = "auto",
        transform: str = "auto",
        adjust_for: Any = None,
        id_map: Any = None,
        absent: str | None = None,
        layer: str | None = None,
    ) -> Any:
        """The clusters' activities in another matrix, prepared as this result's was.

        Parameters
        ----------
        Y : Matrix, array, DataFrame, sparse array or AnnData
            Rows are matched by id or gene symbol, or by position if either side has no ids.
        transform : {"auto", "none", "log2"}
            Whether `Y` needs logarithms. "auto" brings it to the scale that was searched.
        id_map : path of a table, DataFrame, Series or dict, optional
            Ids that stand for one gene, such as orthologs. Of several in `Y`, the best expressed is taken.
        kind, scale, adjust_for, absent, layer
            As in `discover`, for `Y`.

        Returns
        -------
        DataFrame
            Clusters x columns of `Y`, on the scale of `activity`; NaN where no member has a value. `attrs`
            hold `notes` and, for each cluster, `share_matched` (of its rows), `coherence` (their mean
            correlation in `Y`), `original_coherence` (the same in the matrix searched), and the `verdict`,
            `preservation` and `p_value` of a test against random genes of like expression.
        """
        return resolve(PROJECTOR)(self, Y, kind, scale, transform, adjust_for, id_map, absent, layer)

    def annotate(self, adata: Any, key: str = "program") -> None:
        """Write the clusters into an AnnData, so that `sc.pl.umap(adata, color="program_0")` shows one.

        `obs` gets a column of activities for each, `obsm["X_program"]` the same as an array,
        `varm["program"]` each gene's factor or 0, and `uns["program"]` the parameters, genes, scores and
        p-values. Cells are matched by name, and genes by id or symbol. An earlier call's entries are
        replaced, and no others.

        Parameters
        ----------
        adata : AnnData
            It may be backed.
        key : str
            In place of "program".
        """
        from patternfold.results.anndata_output import annotate

        annotate(self, adata, key)

    def table(self) -> Any:
        """One line per cluster: its size, fit and members."""
        from patternfold.results.table import cluster_frame

        return cluster_frame(self)

    def write_table(self, folder: PathLike) -> None:
        """Write clusters.tsv, each annotation as enriched_NAME.tsv and, from `discover`, activity.tsv."""
        from patternfold.results.table import activity_table, write_cluster_table

        write_cluster_table(self, Path(folder, self.table_file))
        if self.is_discovered:
            write_tsv(Path(folder, "activity.tsv"), activity_table(self))
        for name, table in self.annotations.items():
            write_tsv(Path(folder, f"{name}.tsv" if name == "recurrence" else f"enriched_{name}.tsv"), table)

    def export(self, path: PathLike, what: str | None = None, *, overwrite: bool = False) -> None:
        """Write the clusters under their ids, in the format that the file name's ending asks for."""
        from patternfold.results.export import export_clusters

        export_clusters(self, path, what, overwrite=overwrite)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        super().save(folder, overwrite=overwrite)
        if isinstance(self.batches, _StoredBatches) and self.batches.store.folder.samefile(folder):
            self.batches = _StoredBatches(Store.open(folder))  # Its chunks were just replaced.

    def _contents(self) -> Contents:
        return self.meta, (
            batch._asdict()
            | {name: values[start : start + batch.size] for name, values in self.stats.items()}
            | _profile_arrays(self.profiles[start : start + batch.size])
            for start, batch in zip(self._starts, self.batches, strict=False)
        )

    @classmethod
    def from_store(cls, store: Store) -> Clusters:
        names, chunks = set(store.chunk(0)) if store.n_chunks else set(), range(store.n_chunks)
        stats = {
            name: np.concatenate([store.chunk(i)[name] for i in chunks])
            for name in names - {*Batch._fields, *Profile._fields}
        }
        profiles = [p for i in chunks for p in _read_profiles(store.chunk(i))] if "factors" in names else []
        meta = {name: store.meta[name] for name in META_FIELDS}
        return cls(store.matrix(), _StoredBatches(store), stats=stats, profiles=profiles, **meta)

    def __repr__(self) -> str:
        state = "" if self.complete else f", incomplete: {self.stopped}"
        lines = [f"<Clusters: {len(self):,} in {self.matrix.shape[0]:,} x {self.matrix.shape[1]:,}{state}>"]
        lines += [f"  {index}: {self[index]!r}" for index in range(min(5, len(self)))]
        lines += ["  ..."] * (len(self) > 5)
        return "\n".join(lines + self.notes)


def unpack(clusters: Clusters | Cluster) -> tuple[Matrix, Iterable[Cluster]]:
    """The matrix and the clusters of a result, or of one cluster."""
    if not isinstance(clusters, Clusters | Cluster):
        raise InputError(f"expected the result of mine or discover; got {type(clusters).__name__}")
    return clusters.matrix, [clusters] if isinstance(clusters, Cluster) else clusters


def _profile_arrays(profiles: list[Profile]) -> dict[str, np.ndarray]:
    if not profiles:
        return {}
    patterns, factors, correlations, activity = zip(*profiles, strict=True)
    return {
        "pattern": np.array([MODELS.index(pattern) for pattern in patterns], np.int8),
        "factors": np.concatenate(factors),
        "correlations": np.concatenate(correlations),
        "activity": np.array(activity),
    }


def _read_profiles(chunk: dict[str, np.ndarray]) -> Iterator[Profile]:
    for index, (start, stop) in enumerate(pairwise(chunk["row_starts"])):
        factors, correlations = (np.array(chunk[name][start:stop]) for name in ("factors", "correlations"))
        yield Profile(
            MODELS[chunk["pattern"][index]], factors, correlations, np.array(chunk["activity"][index])
        )


class _StoredBatches(Sequence[Batch]):
    """Maps one chunk at a time: mapping thousands at once would run out of file handles."""

    def __init__(self, store: Store) -> None:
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
