"""MatrixMarket files, alone or with the ids beside them, as 10x, Parse and alevin-fry write."""

import io
import re
from itertools import zip_longest
from pathlib import Path

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.words import counted
from patternfold.io.limits import MAX_SIDE, check_size, refusing
from patternfold.io.names import find_column, is_id, plain
from patternfold.io.options import Draft, Options
from patternfold.io.side import read_rows, read_table
from patternfold.io.source import files_in
from patternfold.io.summary import some
from patternfold.io.tools import CELL_FILES, CELLS_IN_ROWS, GENE_FILES, ID_HEADINGS

BANNER = re.compile(rb"\s*%%?MatrixMarket\b", re.IGNORECASE)
_FEATURE_FIELDS = ["id", "symbol", "type", "chromosome", "start", "end"]
_SIDE_FILE = re.compile(
    rf"(.*)(?<!all_)({'|'.join(GENE_FILES + CELL_FILES)})(.*)\.(tsv|txt|csv)(\.(gz|bz2|xz))?", re.IGNORECASE
)


def matrix_file(folder: Path) -> Path | None:
    """The one at the top of a folder, or else below. Of STARsolo's several, matrix.mtx."""
    found = [path for path in files_in(folder) if re.search(r"\.mtx(\.\w+)?$", path.name)]
    found = [path for path in found if path.parent == folder] or found
    found = [path for path in found if path.name.startswith("matrix.mtx")] or found
    if len({str(path).rpartition(".mtx")[0] for path in found}) > 1:
        choices = some([str(path.relative_to(folder)) for path in found])
        raise InputError(f"this folder has {len(found):,} .mtx files; name one: {choices}")
    return found[0] if found else None


def read_market(data: bytes, path: Path | None, options: Options) -> Draft:
    from scipy.io import mminfo, mmread

    banner = data[: data.find(b"\n", data.index(b"%")) + 1]
    # SciPy would cut 1.5 down to 1 in a file that calls itself integer.
    kind = re.sub(rb"(unsigned-)?integer", b"real", BANNER.sub(b"", banner).lower())
    data = b"".join([b"%%MatrixMarket", kind, memoryview(data)[len(banner) :], b"\n"])
    if re.search(rb"\n[^%\n,]*,", data[: 1 << 16]):  # SciPy would read 1,5 as 1.
        raise InputError("a MatrixMarket file needs decimal points, and this one has commas")
    with refusing("MatrixMarket"):
        n_rows, n_cols, n_entries, storage, field, _ = mminfo(io.BytesIO(data))
        if field == "complex":
            raise InputError("the values are complex numbers")
        promise = f"the size line promises {n_rows:,} x {n_cols:,} with {n_entries:,} entries"
        if not 0 < min(n_rows, n_cols) <= max(n_rows, n_cols) <= MAX_SIDE:
            raise InputError(f"{promise}; a side must be from 1 to {MAX_SIDE:,}")
        check_size(8 * n_rows * n_cols if storage == "array" else 16 * n_entries, f"{promise}, which")
        values = mmread(io.BytesIO(data), spmatrix=False)
    draft = Draft("MatrixMarket", values)
    if not isinstance(values, np.ndarray):
        draft.values, draft.absent = values.tocsr(), "zero"
        if repeated := values.nnz - draft.values.nnz:
            draft.notes.append(f"{counted(repeated, 'repeated pair')}: kept the sum")
    if path is not None:
        _add_names(draft, path, options)
    if draft.row_names is None:
        options.refuse(("id_column",), "a MatrixMarket file with no list of features beside it")
    return draft


def name_features(draft: Draft, fields: dict[str, list[str]], options: Options) -> None:
    ids = list(fields)[find_column(options.id_column or 1, list(fields))]
    draft.row_names, draft.row_annotations = fields.pop(ids), fields
    draft.layout["row ids"] = f"feature {ids}"


def _add_names(draft: Draft, path: Path, options: Options) -> None:
    """Take ids from the files beside a matrix of cells."""
    files = [_beside(path, roles) for roles in (GENE_FILES, CELL_FILES)]
    tool = next(
        (tool for mark, tool in CELLS_IN_ROWS.items() if any(file and mark in file.name for file in files)),
        None,
    )
    features, barcodes = tables = [_lines(file, options) for file in files]
    headers = [
        lines.pop(0) if len(lines) - 1 in draft.values.shape and any(map(_is_heading, lines[0])) else []
        for lines in tables
    ]
    if tool or (len(barcodes), len(features)) == draft.values.shape != draft.values.shape[::-1]:
        draft.values = draft.values.T
        draft.notes.append("genes are rows")
    for file, lines, count in zip(files, tables, draft.values.shape, strict=True):
        if file and len(lines) != count:
            # Without these signs it is some other matrix, such as a graph of the cells.
            if not tool and "matrix" not in path.name.lower():
                draft.notes.append(f"no ids, since {file.name} does not fit")
                return
            raise InputError(
                f"{file.name} has {counted(len(lines), 'line')}, but the matrix calls for {count:,}"
            )
    if features:
        draft.format = tool or "10x"
        name_features(draft, _columns((tool and headers[0]) or _FEATURE_FIELDS, features), options)
    if barcodes:
        fields = _columns(headers[1] or [""], barcodes)
        draft.col_names = fields.pop(min(fields, key=lambda name: plain(name) != "bc_wells"))
        draft.col_annotations = fields


def _is_heading(cell: str) -> bool:
    return is_id(cell) or plain(cell) in ID_HEADINGS


def _columns(header: list[str], lines: list[list[str]]) -> dict[str, list[str]]:
    return dict(zip(header, map(list, zip_longest(*lines, fillvalue="")), strict=False))


def _beside(matrix: Path, roles: tuple[str, ...]) -> Path | None:
    """The features or barcodes of a matrix: the file whose name says most of the matrix's, and nothing else.

    So GSM1_barcodes_wt.tsv goes with GSM1_matrix_wt.mtx, and a bare features.tsv with any matrix beside it.
    """
    found = []
    for file in matrix.parent.iterdir():
        match = _SIDE_FILE.fullmatch(file.name)
        if match and match[2].lower() in roles and not file.name.startswith("."):
            own, wanted = _words(f"{match[1]} {match[3]}"), iter(_words(matrix.name))
            if all(word in wanted for word in own):
                found.append((-len(own), roles.index(match[2].lower()), match[4] != "tsv", file))
    return min(found)[-1] if found else None


def _words(name: str) -> list[str]:
    """Without a series' accession, since a series may give all its samples one list of features."""
    spaced = re.sub(r"gse\d+|matrix", " ", name.lower())
    return re.findall(r"[^\W_]+", spaced)


def _lines(file: Path | None, options: Options) -> list[list[str]]:
    if file is None:
        return []
    if ".csv" in file.suffixes:
        return read_table(file, encoding=options.encoding)
    return read_rows(file, sep="\t", encoding=options.encoding)
