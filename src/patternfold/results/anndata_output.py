"""Clusters in an AnnData, where scanpy looks for them."""

from typing import IO, Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import abridge
from patternfold.core.matrix import Matrix
from patternfold.io.limits import import_extra
from patternfold.io.row_matching import match_rows
from patternfold.io.sheets import as_numbers
from patternfold.results.cluster_sequence import ClusterSequence
from patternfold.results.groups import traits

_MOST_CLUSTERS = 1000


def annotate(clusters: ClusterSequence, adata: Any, key: str = "program") -> None:
    """`Clusters.annotate`, which describes the entries."""
    if not hasattr(adata, "obsm"):
        raise InputError(f"expected an AnnData; got {type(adata).__name__}")
    if len(clusters) > _MOST_CLUSTERS:
        raise InputError(f"{len(clusters):,} clusters are too many for an AnnData; take the best with top()")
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
    adata.obsm[f"X_{key}"], adata.varm[key] = activity, on_genes
    adata.uns[key] = {
        "made_by": "patternfold",
        "params": {name: value for name, value in clusters.parameters.items() if value is not None},
        "names": np.array(names, object),
        "genes": {name: _best_first(cluster) for name, cluster in zip(names, clusters, strict=True)},
        **clusters.stats,
    }


def _best_first(cluster: Any) -> np.ndarray:
    return np.array(cluster.row_names, object)[np.argsort(-cluster.correlations, kind="stable")]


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
    import pandas as pd

    anndata, h5py = import_extra("anndata", "anndata"), import_extra("h5py", "anndata")
    matrix = clusters.matrix
    if matrix.absent == "missing":
        raise InputError("an h5ad file would take the cells that are missing for zeros; write another format")
    measured = traits(matrix)
    obs = {
        name: as_numbers(cells) if name in measured else pd.Categorical([cell or None for cell in cells])
        for name, cells in matrix.col_annotations.items()
    }
    adata = anndata.AnnData(
        matrix.values.T,
        pd.DataFrame(obs, index=matrix.col_names),
        pd.DataFrame(matrix.row_annotations, index=matrix.row_names, dtype=object),
        obsm={f"X_{matrix.embedding[0]}": matrix.embedding[1]} if matrix.embedding else None,
    )
    key = "program"  # The file that was searched may be an earlier export.
    while any(name.startswith(f"{key}_") for name in obs):
        key = f"new_{key}"
    annotate(clusters, adata, key)
    with h5py.File(file, "w") as content:
        anndata.io.write_elem(content, "/", adata)
