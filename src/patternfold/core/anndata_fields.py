"""What a `Matrix` takes from an AnnData, whose values may be in memory, in a file or in Dask."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.large import csr_copy, csr_from_pieces, float_type, floats_copy

# The kinds of embedding that are drawn, best first, as the keys of `obsm` spell them.
EMBEDDINGS = ("umap", "tsne", "spatial", "pca")
_MOST_CATEGORIES = 1000  # whose order is recorded. More are ids, and would swell every result's record.


def anndata_fields(data: Any, layer: str | None) -> dict[str, Any]:
    """The arguments of `Matrix`, with genes as rows and values of their own."""
    layers = [name for name in data.layers if name is not None]  # From anndata 0.13, None stands for X.
    choices = ", ".join(layers + ["raw"] * (data.raw is not None)) or "none"
    genes = data  # `raw` has genes of its own.
    if layer == "raw" and layer not in layers and data.raw is not None:
        genes, layer = data.raw, None
    if layer is not None and layer not in layers:
        raise InputError(f"no layer {layer!r}; the layers are: {choices}")
    values = genes.X if layer is None else data.layers[layer]
    if values is None:
        raise InputError(f"the AnnData has no X; choose a layer: {choices}")
    var, obs = (
        frame.to_memory() if hasattr(frame, "to_memory") else frame for frame in (genes.var, data.obs)
    )
    embedding, key = _embedding(data.obsm)
    return {
        "values": _turned(values, (len(var), len(obs))),
        "row_names": list(map(str, var.index)),
        "col_names": list(map(str, obs.index)),
        "row_annotations": _annotations(var),
        "col_annotations": _annotations(obs),
        "embedding": embedding,
        # What an export needs to give these back as they were.
        "source": {"anndata": {"var": _types(var), "obs": _types(obs), "embedding": key}},
    }


def _turned(values: Any, shape: tuple[int, int]) -> Any:
    if hasattr(values, "compute") and hasattr(values[:1, :1].compute(), "nnz"):  # Dask's, of sparse chunks.
        _check_numbers(values)
        dtype = np.result_type(values.dtype, np.float32)

        def pieces() -> Iterator[tuple[Any, int, int]]:
            for start, stop in pairwise(accumulate(values.chunks[0], initial=0)):
                yield values[start:stop].compute().tocsr().T, 0, start

        return csr_from_pieces(pieces, shape, dtype)
    values = getattr(values, "group", values)  # That of a backed sparse array.
    if not hasattr(values, "dtype"):
        parts = [values[name] for name in ("data", "indices", "indptr")]
        layout = values.attrs.get("encoding-type") or values.attrs["h5sparse_format"]
    elif hasattr(values, "indptr"):
        parts, layout = [values.data, values.indices, values.indptr], values.format
    else:
        _check_numbers(values)
        return floats_copy(values, float_type(values), turn=True)
    _check_numbers(parts[0])
    return csr_copy(parts[0], parts[1], parts[2], shape, "csc" in str(layout), float_type(parts[0], True))


def _check_numbers(values: Any) -> None:
    if values.dtype.kind not in "fiub":
        raise InputError(f"the matrix must be a rectangle of real numbers; got {values.dtype}")


def _annotations(frame: Any) -> dict[str, list[str]]:
    """Blank where a value is missing."""
    return {
        name: ["" if is_missing else str(cell) for cell, is_missing in zip(cells, cells.isna(), strict=True)]
        for name, cells in frame.items()
    }


def _types(frame: Any) -> dict[str, Any]:
    """Each column's dtype by name or, for a categorical, its categories' dtype, their order and its flag."""
    types: dict[str, Any] = {}
    for name, dtype in frame.dtypes.items():
        types[str(name)] = str(dtype)
        if hasattr(dtype, "categories") and len(dtype.categories) <= _MOST_CATEGORIES:
            types[str(name)] = [str(dtype.categories.dtype), list(map(str, dtype.categories)), dtype.ordered]
    return types


def _embedding(obsm: Any) -> tuple[tuple[str, np.ndarray] | None, str | None]:
    """The best one's kind and first two columns, and a key that says so if it has more."""
    for kind in EMBEDDINGS:
        for key in sorted((key for key in obsm if kind in key.lower()), key=len):
            whole = obsm[key]
            if len(getattr(whole, "shape", ())) == 2 and whole.shape[1] > 1 and not hasattr(whole, "nnz"):
                places = np.asarray(getattr(whole, "iloc", whole)[:, :2])
                if places.dtype.kind in "fiu":
                    return (kind, places), key if whole.shape[1] == 2 else f"{key}_2d"
    return None, None
