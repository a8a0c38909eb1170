"""What a `Matrix` takes from an AnnData, whose values may be in memory or in a file."""

from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.large import csr_copy, float_type, floats_copy

# The kinds of embedding that are drawn, best first, as the keys of `obsm` spell them.
EMBEDDINGS = ("umap", "tsne", "spatial", "pca")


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
    return {
        "values": _turned(values, (len(genes.var), len(data.obs))),
        "row_names": list(map(str, genes.var.index)),
        "col_names": list(map(str, data.obs.index)),
        "row_annotations": _annotations(genes.var),
        "col_annotations": _annotations(data.obs),
        "embedding": _embedding(data.obsm),
    }


def _turned(values: Any, shape: tuple[int, int]) -> Any:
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


def _embedding(obsm: Any) -> tuple[str, np.ndarray] | None:
    for kind in EMBEDDINGS:
        for key in sorted((key for key in obsm if kind in key.lower()), key=len):
            places = obsm[key]
            if len(getattr(places, "shape", ())) == 2 and places.shape[1] > 1 and not hasattr(places, "nnz"):
                places = np.asarray(getattr(places, "iloc", places)[:, :2])
                if places.dtype.kind in "fiu":
                    return kind, places
    return None
