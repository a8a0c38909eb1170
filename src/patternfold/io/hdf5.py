"""Trees of arrays, in HDF5 or zarr: AnnData, MuData and Cell Ranger's matrices."""

import io
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from patternfold.core.anndata_fields import anndata_fields
from patternfold.core.errors import InputError
from patternfold.core.large import csr_copy, float_type
from patternfold.io.limits import check_size, import_extra, refusing
from patternfold.io.market import name_features
from patternfold.io.options import Draft, Options
from patternfold.io.summary import some
from patternfold.io.tools import RNA

# Where each field of a feature is, from Cell Ranger 3 on and before.
_FEATURE_FIELDS = {
    "id": ("features/id", "genes"),
    "symbol": ("features/name", "gene_names"),
    "type": ("features/feature_type",),
    "genome": ("features/genome",),
}


def read_hdf5(content: bytes | Path, options: Options) -> Draft:
    h5py = import_extra("h5py", "anndata")
    with suppress(ImportError):  # It registers zstd, Blosc and other filters.
        import_module("hdf5plugin")
    with refusing("HDF5"):
        # Given a name, HDF5 would lock the file, and refuse one that a backed AnnData has open.
        stream = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
        with stream, h5py.File(stream) as file:
            if "obs" in file and "var" in file:
                return _read_anndata("h5ad", file, options, stream)
            groups = {name: item for name, item in file.items() if isinstance(item, h5py.Group)}
            return _read_cell_ranger(groups, options)


def read_zarr(folder: Path, options: Options) -> Draft:
    with refusing("zarr"):
        store = import_extra("zarr", "anndata").open(folder, mode="r")
        if hasattr(store, "shape") or "obs" not in store or "var" not in store:
            raise InputError("this zarr store holds neither an AnnData nor a MuData")
        return _read_anndata("zarr", store, options)


def _read_anndata(name: str, group: Any, options: Options, stream: IO[bytes] | None = None) -> Draft:
    if options.id_column is not None:
        raise InputError(f"--id-column does not apply to {name}")
    layer, notes, shared = options.layer, ["genes are rows"], None
    if "mod" in group:
        held = list(group["mod"])
        chosen = [each for wanted in (layer, *RNA) for each in held if each == wanted] or held
        if chosen is held and len(held) != 1:
            raise InputError(f"this MuData has no RNA; choose a modality with --layer: {some(held)}")
        name, shared, group = "MuData", group["obs"], group["mod"][chosen[0]]
        layer = None if layer in held else layer
        notes.append(f"modality {chosen[0]!r} of {some(held)} (--layer)")
    with warnings.catch_warnings(action="ignore"):
        data = _open_anndata(group, stream)
        if shared is not None:
            data.obs = _with_shared(data.obs, shared)
        fields = anndata_fields(data, layer)
    return Draft(name, **fields, absent="zero", layout={"values": layer or "X"}, notes=notes)


def _open_anndata(file: Any, stream: IO[bytes] | None) -> Any:
    """Like an AnnData. Even a backed one would read every layer and graph into memory."""
    anndata = import_extra("anndata", "anndata")
    if "encoding-type" not in file["obs"].attrs:  # Before anndata 0.7, which only its own reader knows.
        return anndata.read_h5ad(stream)

    def genes(group: Any) -> SimpleNamespace:
        return SimpleNamespace(X=group.get("X"), var=anndata.io.read_elem(group["var"]))

    return SimpleNamespace(
        **vars(genes(file)),
        obs=anndata.io.read_elem(file["obs"]),
        raw=genes(file["raw"]) if "raw/var" in file else None,
        layers=file.get("layers", {}),
        obsm=file.get("obsm", {}),
    )


def _with_shared(obs: Any, group: Any) -> Any:
    """A modality's `obs`, with the MuData's own columns. Those such as `rna:n_genes` are only copies."""
    shared = import_extra("anndata", "anndata").io.read_elem(group)
    if not (shared.index.is_unique or shared.index.equals(obs.index)):  # Then names cannot pair the cells.
        return obs
    return obs.assign(**{key: cells for key, cells in shared.items() if key.split(":")[-1] not in obs})


def _read_cell_ranger(groups: dict[str, Any], options: Options) -> Draft:
    """Version 2 has a group for each genome. They are joined, as in the one group of version 3."""
    from scipy.sparse import vstack

    genomes = {name: group for name, group in groups.items() if "indptr" in group and "barcodes" in group}
    if not genomes:
        raise InputError("this HDF5 file is neither h5ad nor a matrix of Cell Ranger's")
    if options.layer is not None:
        if options.layer not in genomes:
            raise InputError(f"no layer {options.layer!r}; the file holds: {some(genomes)}")
        genomes = {options.layer: genomes[options.layer]}
    blocks, barcodes = [], []
    features: dict[str, list[str]] = {}
    for group in genomes.values():
        data, (n_genes, n_cells) = group["data"], map(int, group["shape"])
        check_size(8 * n_genes, "the list of features")
        block = csr_copy(
            data, group["indices"], group["indptr"], (n_genes, n_cells), False, float_type(data, True)
        )
        blocks.append(block)
        barcodes.append(_texts(group["barcodes"], block.shape[1]))
        for field, places in _FEATURE_FIELDS.items():
            for place in filter(group.__contains__, places):
                features.setdefault(field, []).extend(_texts(group[place], block.shape[0]))
    if any(cells != barcodes[0] for cells in barcodes):
        raise InputError(f"the genomes have different cells; choose one with --layer: {some(genomes)}")
    values = blocks[0] if len(blocks) == 1 else vstack(blocks, "csr")
    draft = Draft("Cell Ranger HDF5", values, None, barcodes[0], "zero")
    name_features(draft, features, options)
    if len(genomes) > 1:
        draft.notes.append(f"joined the genomes {some(genomes)} (--layer)")
    return draft


def _texts(dataset: Any, count: int) -> list[str]:
    if len(dataset) != count:
        raise ValueError(f"{dataset.name} has {len(dataset):,} entries, but the matrix calls for {count:,}")
    return dataset.asstr("utf-8")[()].tolist()
