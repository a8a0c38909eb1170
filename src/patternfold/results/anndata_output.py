"""Clusters in an AnnData, where scanpy looks for them."""

import io
from contextlib import suppress
from typing import IO, Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import Table, abridge
from patternfold.core.matrix import Matrix
from patternfold.io.delimited import distinct_keys
from patternfold.io.limits import import_extra
from patternfold.io.row_matching import match_rows
from patternfold.results.cluster_sequence import ClusterSequence
from patternfold.results.groups import traits

_MOST_CLUSTERS = 1000


def annotate(clusters: ClusterSequence, adata: Any, key: str = "program") -> None:
    """`Clusters.annotate`, which describes the entries."""
    if not hasattr(adata, "obsm"):
        raise InputError(f"expected an AnnData; got {type(adata).__name__}")
    if hasattr(adata.obs, "to_memory"):
        raise InputError("a lazy AnnData cannot be annotated; pass adata.to_memory()")
    if len(clusters) > _MOST_CLUSTERS:
        raise InputError(f"{len(clusters):,} clusters are too many for an AnnData; take the best with top()")
    if "/" in key:
        raise InputError(f"an h5ad file cannot hold the key {key!r}; choose one without a slash")
    names = [f"{key}_{number}" for number in range(len(clusters))]
    earlier = _earlier_names(adata, key, names)
    cells, genes = _cell_places(clusters.matrix, adata), _gene_places(clusters.matrix, adata)
    activity = np.where(cells[:, None] >= 0, clusters.activity.to_numpy(np.float32).T[cells], np.nan)
    weights = np.zeros((clusters.matrix.shape[0], len(clusters)), np.float32)
    for number, cluster in enumerate(clusters):
        weights[cluster.rows, number] = cluster.factors
    on_genes = np.zeros((adata.n_vars, len(clusters)), np.float32)
    on_genes[genes[genes >= 0]] = weights[genes >= 0]

    obs = adata.obs.drop(columns=earlier, errors="ignore")
    adata.obs = obs.assign(**dict(zip(names, activity.T, strict=True)))
    # scanpy's neighbours take no NaN, so here a cell with no activity has every program off.
    adata.obsm[f"X_{key}"], adata.varm[key] = np.nan_to_num(activity), on_genes
    adata.uns[key] = {
        "made_by": "patternfold",
        "params": {name: value for name, value in clusters.parameters.items() if value is not None},
        "names": np.array(names, object),
        "genes": {
            name: clusters.matrix.row_names[cluster.hubs]
            for name, cluster in zip(names, clusters, strict=True)
        },
        **clusters.stats,
    }


def _earlier_names(adata: Any, key: str, names: list[str]) -> list[str]:
    """The columns of `obs` from an earlier call. Nothing else is ever replaced."""
    record = adata.uns.get(key)
    is_ours = hasattr(record, "get") and record.get("made_by") == "patternfold"
    earlier = list(record["names"]) if is_ours else []
    taken = [f"obs[{name!r}]" for name in names if name in adata.obs and name not in earlier]
    if not is_ours:
        slots = (("uns", key), ("varm", key), ("obsm", f"X_{key}"))
        taken += [f"{slot}[{name!r}]" for slot, name in slots if name in getattr(adata, slot)]
    if taken:
        raise InputError(f"the AnnData has {taken[0]} already; choose another key")
    return earlier


def _cell_places(matrix: Matrix, adata: Any) -> np.ndarray:
    """Each cell's column in the matrix, or -1."""
    wanted, known = list(map(str, adata.obs_names)), matrix.given_col_names
    if wanted == known or (known is None and len(wanted) == matrix.shape[1]):
        return np.arange(len(wanted))
    place_of = {name: place for place, name in enumerate(known or ())}
    if len(place_of) < len(known or ()):
        raise InputError("cells' names repeat, so the AnnData must have the same cells in the same order")
    places = np.array([place_of.get(name, -1) for name in wanted])
    if (places < 0).all():
        raise InputError(
            f"no cell matches: the result has {abridge(matrix.col_names.tolist())}, "
            f"and the AnnData {abridge(wanted)}"
        )
    return places


def _gene_places(matrix: Matrix, adata: Any) -> np.ndarray:
    """Each row's position among the AnnData's genes, or -1."""
    annotations = {name: cells.astype(str) for name, cells in adata.var.items()}
    return match_rows(
        matrix, Matrix(np.zeros((adata.n_vars, 1)), adata.var_names, row_annotations=annotations)
    )[0]


def write_h5ad(file: IO[bytes], clusters: ClusterSequence) -> None:
    """The values that were searched, with their annotations and embedding, and the clusters."""
    anndata, h5py = import_extra("anndata", "anndata"), import_extra("h5py", "anndata")
    matrix = clusters.matrix
    if matrix.absent == "missing":
        raise InputError("an h5ad file would take the cells that are missing for zeros; write another format")
    kept = matrix.source.get("anndata", {})
    # Among the annotations of a plain table, only a column's numeric traits are numbers.
    guessed = {name: "float64" if name in traits(matrix) else "category" for name in matrix.col_annotations}
    obs = _frame(matrix.col_annotations, matrix.col_names, guessed | kept.get("obs", {}))
    var = _frame(matrix.row_annotations, matrix.row_names, kept.get("var", {}))
    adata = anndata.AnnData(matrix.values.T, obs, var)
    if matrix.embedding:
        kind, places = matrix.embedding
        adata.obsm[kept.get("embedding") or f"X_{kind}{'_2d' * (kind == 'pca')}"] = places
    key = "program"  # The file that was searched may be an earlier export.
    while any(name.startswith(f"{key}_") for name in obs):
        key = f"new_{key}"
    annotate(clusters, adata, key)
    guarded = _GuardedFile(file)
    try:
        with h5py.File(guarded, "w") as content:
            anndata.io.write_elem(content, "/", adata)
    finally:
        if guarded.error:  # It is the cause of whatever HDF5 then made of the gaps.
            raise guarded.error


def _frame(annotations: Table, ids: np.ndarray, types: dict[str, Any]) -> Any:
    """HDF5 would take a slash in a name for a folder."""
    import pandas as pd

    columns = (
        (name.replace("/", "_"), _typed(cells, types.get(name))) for name, cells in annotations.items()
    )
    return pd.DataFrame(distinct_keys(columns)).set_axis(ids) if annotations else pd.DataFrame(index=ids)


def _typed(cells: list[str], kind: Any) -> Any:
    """Text as the type that `anndata_fields` recorded. What does not fit that stays text."""
    import pandas as pd

    texts = pd.Series([cell or None for cell in cells], dtype=object)
    with suppress(ValueError, TypeError):
        if isinstance(kind, list):
            of_levels, levels, is_ordered = kind
            codes = pd.Index(levels).get_indexer(cells)
            if all(texts.isna() | (codes >= 0)):
                return pd.Categorical.from_codes(codes, _typed(levels, of_levels), is_ordered)
        elif kind in ("bool", "boolean"):
            return texts.map({"True": True, "False": False}).astype(kind)
        elif kind == "category" or (kind and pd.api.types.is_numeric_dtype(kind)):
            return texts.astype(kind)
    return pd.Series(cells, dtype=object)


class _GuardedFile:
    """Keeps a failed write, such as on a full disk, from HDF5, which would crash as it closed the file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = io.FileIO(file.fileno(), "r+", closefd=False)  # Unbuffered, so that no seek writes.
        self.read, self.readinto, self.seek, self.tell = (
            self._file.read,
            self._file.readinto,
            self._file.seek,
            self._file.tell,
        )
        self.error: OSError | None = None

    def write(self, data: Any) -> None:
        rest = memoryview(data).cast("B")
        while rest and not self.error:
            try:
                rest = rest[self._file.write(rest) :]
            except OSError as error:
                self.error = error

    def truncate(self, size: int) -> None:
        try:
            self._file.truncate(size)
        except OSError as error:
            self.error = self.error or error

    def flush(self) -> None:
        """Nothing is buffered."""
