"""HDF5 files: h5ad, and Cell Ranger's matrices."""

from __future__ import annotations

import io
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from patternfold.core.errors import InputError
from patternfold.core.matrix import as_matrix
from patternfold.io.limits import check_size, import_extra, refusing
from patternfold.io.market import name_features
from patternfold.io.options import Draft, Options
from patternfold.io.summary import some

# Where each field of a feature is, from Cell Ranger 3 on and before.
_FEATURE_FIELDS = {
    "id": ("features/id", "genes"),
    "symbol": ("features/name", "gene_names"),
    "type": ("features/feature_type",),
    "genome": ("features/genome",),
}


def read_hdf5(data: bytes, options: Options) -> Draft:
    with ThreadPoolExecutor(1) as pool:
        probe = pool.submit(_declared_bytes, data)
        h5py = import_extra("h5py", "anndata")
        if b"encoding-type" in data:  # Only h5ad needs this slow import, which can run beside the probe.
            with suppress(ImportError):
                import_module("anndata")
    with refusing("HDF5"), warnings.catch_warnings(action="ignore"):
        check_size(probe.result(), "the data that the file declares")
        with h5py.File(io.BytesIO(data)) as file:
            if "obs" not in file or "var" not in file:
                groups = {name: item for name, item in file.items() if isinstance(item, h5py.Group)}
                return _read_cell_ranger(groups, options)
        return _read_h5ad(data, options)


def _read_h5ad(data: bytes, options: Options) -> Draft:
    if options.id_column is not None:
        raise InputError("--id-column does not apply to h5ad")
    content = import_extra("anndata", "anndata").read_h5ad(io.BytesIO(data))
    for values in (content.X, content.layers.get(options.layer or ""), content.raw and content.raw.X):
        if hasattr(values, "check_format"):  # SciPy would follow a bad index out of its array.
            values.check_format(full_check=True)
    found = as_matrix(content, layer=options.layer)
    return Draft(
        "h5ad",
        found.values,
        found.given_row_names,
        found.given_col_names,
        found.absent,
        found.row_annotations,
        found.col_annotations,
        {"values": options.layer or "X"},
        ["genes are rows"],
    )


def _read_cell_ranger(groups: dict[str, Any], options: Options) -> Draft:
    """Version 2 has a group for each genome. They are joined, as in the one group of version 3."""
    from scipy.sparse import csc_array, vstack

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
        block = csc_array(
            tuple(group[part][()] for part in ("data", "indices", "indptr")), tuple(group["shape"])
        )
        block.check_format(full_check=True)
        blocks.append(block)
        barcodes.append(_texts(group["barcodes"], block.shape[1]))
        for field, places in _FEATURE_FIELDS.items():
            for place in filter(group.__contains__, places):
                features.setdefault(field, []).extend(_texts(group[place], block.shape[0]))
    if any(cells != barcodes[0] for cells in barcodes):
        raise InputError(f"the genomes have different cells; choose one with --layer: {some(genomes)}")
    draft = Draft("Cell Ranger HDF5", vstack(blocks, "csr", float), None, barcodes[0], "zero")
    name_features(draft, features, options)
    if len(genomes) > 1:
        draft.notes.append(f"joined the genomes {some(genomes)} (--layer)")
    return draft


def _texts(dataset: Any, count: int) -> list[str]:
    if len(dataset) != count:
        raise ValueError(f"{dataset.name} has {len(dataset):,} entries, but the matrix calls for {count:,}")
    return dataset.asstr("utf-8")[()].tolist()


def _declared_bytes(data: bytes) -> int:
    seconds = 2 + len(data) / 5e6
    command = [sys.executable, "-P", str(Path(__file__).with_name("hdf5_probe.py")), str(seconds)]
    timeout = 10 * seconds if sys.platform == "win32" else None  # Elsewhere the probe keeps its own time.
    done = subprocess.run(command, input=data, capture_output=True, timeout=timeout)
    if done.returncode:
        raise ValueError((done.stderr.decode(errors="replace").splitlines() or ["HDF5 cannot read it"])[-1])
    return int(done.stdout)
