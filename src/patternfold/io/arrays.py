"""Binary formats that hold numbers as numbers: npy, Parquet and other data frames."""

import io
from dataclasses import replace
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.large import float_type
from patternfold.io.body import Body, Labels
from patternfold.io.cells import Numbers, guess_decimal, refuse_mixed_marks
from patternfold.io.delimited import assemble, columns_to_read
from patternfold.io.excel import cell_text
from patternfold.io.fields import find_range
from patternfold.io.layout import Layout
from patternfold.io.limits import check_size, import_extra, refusing
from patternfold.io.long import find_triple
from patternfold.io.options import Draft, Options, quoted
from patternfold.io.roles import find_roles
from patternfold.io.text import Text


def read_npy(data: bytes) -> Draft:
    with refusing("npy"):
        values = np.load(io.BytesIO(data), allow_pickle=False)
    if values.dtype.kind not in "fiub" or values.ndim not in (1, 2):
        raise InputError(
            f"the array must be a table of real numbers; it has shape {values.shape} and type {values.dtype}"
        )
    return Draft("npy", values.reshape(len(values), -1).astype(float_type(values), copy=False))


def read_parquet(data: bytes, options: Options) -> Draft:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    with refusing("Parquet"):
        file = parquet.ParquetFile(arrow.BufferReader(data))
        n_rows, n_cols = file.metadata.num_rows, file.metadata.num_columns
        check_size(8 * n_rows * n_cols, f"the table that the file declares, {n_rows:,} x {n_cols:,},")
        frame = file.read().to_pandas()
    return read_frame(frame, "Parquet", options)


def read_frame(frame: Any, format_name: str, options: Options) -> Draft:
    """The columns get their roles as those of a text table do, but their numbers never pass through text."""
    if frame.empty:
        raise InputError("the table is empty")
    # A stored index holds the ids, unless it only counts the rows.
    index = frame.index
    levels = [] if index.names == [None] and type(index).__name__ == "RangeIndex" else range(index.nlevels)
    columns = [index.get_level_values(level).to_series() for level in levels]
    columns += [column for _, column in frame.items()]
    column_names = ["" if column.name is None else str(column.name) for column in columns]
    spread = np.linspace(0, len(frame) - 1, 100).astype(int)
    rows = np.union1d(np.arange(min(len(frame), 20 + 8000 // len(columns))), spread)
    sample = [_labels(column.iloc[rows]).tolist() for column in columns]
    layout = Layout(
        Text(b"", "\t", 0, 0), column_names, True, [list(row) for row in zip(*sample, strict=True)]
    )
    # A named index or first column of strings holds ids, even if they look like numbers.
    starts_with_text = columns[0].dtype.kind == "O" and not _is_typed(columns[0])
    has_ids = (
        options.id_column is None
        and column_names[0]
        and (levels or (starts_with_text and not (layout.tool or find_range(layout))))
    )
    plan = find_triple(layout, options) or find_roles(
        layout, replace(options, id_column=1) if has_ids else options
    )
    numeric, textual = columns_to_read(layout, plan)
    is_single = all(columns[position].dtype == np.float32 for position in numeric)
    numbers = np.empty((len(frame), len(numeric)), np.float32 if is_single else float)
    as_text = (layout.column(position) for position in numeric if not _is_typed(columns[position]))
    known = Numbers(options.decimal or guess_decimal(as_text, "\t"), options.missing_marks)
    for at, position in enumerate(numeric):
        numbers[:, at] = _numbers(columns[position], known)
    if not options.decimal:
        refuse_mixed_marks(known, known.decimal)
    draft = assemble(
        layout, plan, Body(numbers, [_labels(columns[position]) for position in textual]), options
    )
    draft.format = format_name if draft.format == "text matrix" else f"{format_name}, {draft.format}"
    return draft


def _labels(column: Any) -> Labels:
    is_nested = (
        column.dtype == object and column.map(lambda cell: isinstance(cell, np.ndarray | list | dict)).any()
    )
    codes, distinct = (column.map(str) if is_nested else column).factorize()
    texts = [cell_text(cell) for cell in distinct.tolist()] + [""] * bool((codes < 0).any())
    return Labels(codes % len(texts), texts)


def _is_typed(column: Any) -> bool:
    """Whether a column holds numbers as numbers. pandas keeps a DECIMAL column as objects."""
    from pandas.api.types import infer_dtype

    return column.dtype.kind in "fiub" or infer_dtype(column) == "decimal"


def _numbers(column: Any, known: Numbers) -> np.ndarray:
    if _is_typed(column):
        return column.to_numpy(float, na_value=np.nan)
    codes, texts = _labels(column)
    try:
        return np.array([known[text.strip()] for text in texts])[codes]
    except KeyError as error:
        raise InputError(f"column {quoted(column.name)}: {quoted(error.args[0])} is not a number") from None
