"""MatrixMarket files, alone or as part of a 10x Genomics folder."""

from __future__ import annotations

import io
import re
from pathlib import Path

import numpy as np

from patternfold.core.errors import InputError
from patternfold.io.limits import MAX_SIDE, check_size, refusing
from patternfold.io.names import find_column
from patternfold.io.options import Draft, Options, counted, quoted
from patternfold.io.side import read_rows

BANNER = re.compile(rb"%%?MatrixMarket\b", re.IGNORECASE)
_FEATURE_FIELDS = ["id", "symbol", "type", "chromosome", "start", "end"]


def matrix_file(folder: Path) -> Path:
    found = [path for path in sorted(folder.glob("*.mtx*")) if not path.name.startswith(".")]
    if len({path.name.partition(".mtx")[0] for path in found}) != 1:
        raise InputError(
            f"this folder has {counted(len(found), '.mtx file')}; name a file, or a 10x matrix folder"
        )
    return found[0]


def read_market(data: bytes, path: Path | None, options: Options) -> Draft:
    from scipy.io import mminfo, mmread

    banner = data[: data.find(b"\n") + 1]
    # SciPy would cut 1.5 down to 1 in a file that calls itself integer.
    kind = BANNER.sub(b"", banner).lower().replace(b"integer", b"real")
    data = b"".join([b"%%MatrixMarket", kind, memoryview(data)[len(banner) :], b"\n"])
    _refuse_words(data)
    with refusing("MatrixMarket"):
        n_rows, n_cols, n_entries, storage, field, _ = mminfo(io.BytesIO(data))
        if field == "complex":
            raise InputError("the values are complex numbers")
        promise = f"the size line promises {n_rows:,} x {n_cols:,} with {n_entries:,} entries"
        if not 0 < min(n_rows, n_cols) <= max(n_rows, n_cols) <= MAX_SIDE:
            raise InputError(f"{promise}; a side must be from 1 to {MAX_SIDE:,}")
        check_size(8 * n_rows * n_cols if storage == "array" else 16 * n_entries, f"{promise}, which")
        if n_entries > 2 * len(data):
            raise InputError(f"the file is cut short: {promise}")
        values = mmread(io.BytesIO(data))
    draft = Draft("MatrixMarket", values)
    if not isinstance(values, np.ndarray):
        draft.values, draft.absent = values.tocsr(), "zero"
        if repeated := values.nnz - draft.values.nnz:
            draft.notes.append(f"{counted(repeated, 'repeated pair')}: kept the sum")
    if path is not None:
        _add_names(draft, path, options)
    return draft


def _refuse_words(data: bytes) -> None:
    """SciPy reads as much of a word as looks like a number, so 1,5 would pass for 1."""
    start = next(re.finditer(rb"(?m)^(?!%)", data)).start()
    if not data[start:].translate(None, b"0123456789+-.eE \t\n"):
        return
    for found in re.compile(rb"(?<!\S)[-+.eE0-9]*+[^-+.eE0-9\s]\S*").finditer(data, start):
        if found[0].lower().lstrip(b"+-") not in (b"nan", b"inf", b"infinity"):
            line = data.count(b"\n", 0, found.start()) + 1
            raise InputError(f"line {line:,}: {quoted(found[0].decode())} is not a number")


def _add_names(draft: Draft, path: Path, options: Options) -> None:
    """Take ids from the files beside a 10x matrix. GEO puts one prefix on all three names."""
    prefix = path.name.partition(".mtx")[0].removesuffix("matrix")

    def beside(stems: list[str], count: int) -> list[list[str]]:
        files = (path.with_name(f"{prefix}{stem}.tsv{ending}") for stem in stems for ending in ("", ".gz"))
        file = next(filter(Path.is_file, files), None)
        rows = read_rows(file, sep="\t", encoding=options.encoding) if file else []
        if file and len(rows) != count:
            raise InputError(
                f"{file.name} has {counted(len(rows), 'line')}, but the matrix calls for {count:,}"
            )
        return rows

    if features := beside(["features", "genes"], draft.values.shape[0]):
        fields = _FEATURE_FIELDS[: max(map(len, features))]
        columns = {
            name: [row[i] if i < len(row) else "" for row in features] for i, name in enumerate(fields)
        }
        ids = fields[find_column(options.id_column or 1, fields)]
        draft.format, draft.row_names, draft.row_annotations = "10x", columns.pop(ids), columns
        draft.layout["row ids"] = f"feature {ids}"
    if barcodes := beside(["barcodes"], draft.values.shape[1]):
        draft.col_names = [row[0] for row in barcodes]
