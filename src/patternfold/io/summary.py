"""What was read, in words."""

from collections.abc import Collection
from itertools import islice

import numpy as np

from patternfold.core.matrix import Matrix
from patternfold.core.words import counted
from patternfold.io.options import Draft

MOST_NAMED = 80  # annotations: enough for the widest of tools' tables, MaxQuant's peptides.txt
_KEYS = ("row ids", "column ids", "values")


def count_missing(matrix: Matrix) -> int:
    if not matrix.is_sparse:
        return int(np.count_nonzero(np.isnan(matrix.values)))
    unlisted = matrix.shape[0] * matrix.shape[1] - matrix.values.nnz
    return int(np.count_nonzero(np.isnan(matrix.values.data))) + unlisted * (matrix.absent == "missing")


def value_range(matrix: Matrix) -> str:
    cells = matrix.stored
    has_zeros = matrix.absent == "zero" and cells.size < matrix.shape[0] * matrix.shape[1]
    low, high = (
        end.reduce(cells, axis=None, initial=0 if has_zeros else np.nan) for end in (np.fmin, np.fmax)
    )
    return "none" if np.isnan(low) else f"{low:.6g} to {high:.6g}"


def some(names: Collection[str] | np.ndarray, most: int = 4, width: int = 60) -> str:
    """The first few names, without what a terminal would act on."""
    shown = ", ".join(
        name[:width] if name.isprintable() else repr(name[:width]) for name in islice(names, most)
    )
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def one_line(name: str, matrix: Matrix, draft: Draft) -> str:
    n_rows, n_cols = matrix.shape
    parts = [f"{counted(n_rows, 'row')} x {counted(n_cols, 'column')} ({draft.format})"]
    if "column ids" in draft.layout:
        parts.append(f"read as ({some([draft.layout[key] for key in _KEYS if key in draft.layout])})")
    elif "row ids" in draft.layout:
        ids = draft.layout["row ids"]
        parts.append("no ids" if ids == "none" else f"ids from {some([ids])}")
    if draft.layout.get("header") == "none":
        parts.append("no header")
    if draft.row_annotations:
        parts.append(f"annotations: {some(draft.row_annotations, MOST_NAMED)}")
    parts += [f"values {value_range(matrix)}", f"missing: {_missing(matrix)}"]
    return f"{name}: {'; '.join(parts + draft.notes)}"


def describe(matrix: Matrix) -> str:
    """A page on a matrix from `read`: every guess that was made, and the top left corner."""
    source = matrix.source
    empty_rows, constant_rows = _idle_rows(matrix)
    empty_cols, constant_cols = _idle_rows(matrix.transpose())
    facts = {
        "file": some([source["name"]], width=500),
        "format": source["format"] + (f", sparse (absent means {matrix.absent})" if matrix.is_sparse else ""),
        **{key: some([value]) for key, value in source["layout"].items()},
        "rows": _axis(matrix.row_names, matrix.given_row_names is not None),
        "columns": _axis(matrix.col_names, matrix.given_col_names is not None),
        "row annotations": some(matrix.row_annotations, MOST_NAMED) or "none",
        "column annotations": some(matrix.col_annotations, 20) or "none",
        "range": value_range(matrix),
        "missing": _missing(matrix),
        "constant rows": _some_of(matrix.row_names[constant_rows]),
        "constant columns": _some_of(matrix.col_names[constant_cols]),
        "empty rows": _some_of(matrix.row_names[empty_rows]),
        "empty columns": _some_of(matrix.col_names[empty_cols]),
        "notes": "; ".join(source["notes"]) or "none",
    }
    return "\n".join([*(f"{key:<19} {value}" for key, value in facts.items()), "", *_corner(matrix)])


def _missing(matrix: Matrix) -> str:
    count = count_missing(matrix)
    percent = 100 * count / (matrix.shape[0] * matrix.shape[1])
    share = "over 99.9" if 99.9 < percent < 100 else f"{percent:.3g}"
    return f"{count:,} ({share}%)" if count else "none"


def _axis(names: np.ndarray, is_named: bool) -> str:
    if not is_named:
        return f"{len(names):,}, unnamed, so numbered from 0"
    repeats = len(names) - len(set(names))
    return _some_of(names) + (f" ({counted(repeats, 'repeated name')})" if repeats else "")


def _some_of(names: np.ndarray) -> str:
    return f"{len(names):,}: {some(names)}" if len(names) else "none"


def _idle_rows(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows without any value, and of the rows whose values are all the same."""
    values = matrix.values
    if matrix.is_sparse:
        is_listed = matrix.absent == "missing"
        low, high = (end(axis=1, explicit=is_listed).toarray() for end in (values.nanmin, values.nanmax))
        counts = np.diff(values.indptr) if is_listed else np.full(len(low), matrix.shape[1])
    else:
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        counts = np.count_nonzero(values == values, axis=1)
    return np.isnan(low) | (counts == 0), (low == high) & (counts > 1)


def _corner(matrix: Matrix, size: int = 5) -> list[str]:
    block = matrix.block(slice(size), slice(size))
    lines = [["", *matrix.col_names[:size]]]
    for name, row in zip(matrix.row_names, block, strict=False):
        lines.append([name, *("NA" if np.isnan(value) else f"{value:.6g}" for value in row)])
    lines = [[some([cell], width=20) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.rjust, line, widths, strict=False)) for line in lines]
