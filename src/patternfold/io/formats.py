"""Tell formats apart by their content, and hand each to its reader."""

import os
import re
from dataclasses import replace
from pathlib import Path

from patternfold.core.errors import InputError
from patternfold.io import scans, source
from patternfold.io.delimited import read_delimited
from patternfold.io.expression import read_expression
from patternfold.io.market import BANNER, read_market
from patternfold.io.options import Draft, Options
from patternfold.io.samples import read_samples, refuse_one_sample
from patternfold.io.text import split_text

_COLUMNS = {"decimal", "id_column", "annotations", "columns", "repeats"}
_TEXT = _COLUMNS | {"skip_rows", "skip_footer", "header"}
_R_DATA = re.compile(rb"RD[XAB][23]\r?\n|[XB]\n[\0\2\3]|A\r?\n[23]\r?\n\d{6}\r?\n")


def read_content(data: bytes | Path, path: Path | None, options: Options) -> Draft:
    """`data` is a path only for an HDF5 file, or a folder."""
    if isinstance(data, Path) and data.is_dir():
        if {"zarr.json", ".zgroup", ".zarray"}.isdisjoint(os.listdir(data)):
            return read_samples(data, _only(options, _TEXT - {"repeats"} | {"sep"}, "a folder of samples"))
        from patternfold.io.hdf5 import read_zarr

        return read_zarr(data, _only(options, {"layer"}, "zarr"))
    if isinstance(data, Path) or (data := source.unpack(data)).startswith(source.HDF5):
        from patternfold.io.hdf5 import read_hdf5

        return read_hdf5(data, _only(options, {"layer", "id_column"}, "HDF5"))
    if data.startswith(source.WORKBOOKS):
        return _read_workbook(data, _only(options, _TEXT | {"sheet"}, "a workbook"))
    if data.startswith((b"\x93NUMPY", b"PAR1\x15")):
        from patternfold.io import arrays

        if data.startswith(b"PAR1"):
            return arrays.read_parquet(data, _only(options, _COLUMNS, "Parquet"))
        _only(options, set(), "npy")
        return arrays.read_npy(data)
    if _R_DATA.match(data):
        from patternfold.io.r_data import read_r_data

        return read_r_data(data, _only(options, _COLUMNS | {"sheet"}, "an R file"))
    if scans.SIGNATURE.match(data):
        return scans.read_scan(data, _only(options, {"columns"}, "a scan"))
    data, encoding = source.decode(data, options.encoding)
    if BANNER.match(data):
        return read_market(data, path, _only(options, {"id_column"}, "MatrixMarket"))
    draft = _read_text(data, _only(options, _TEXT | {"sep"}, "a text file"))
    draft.layout["encoding"] = encoding
    if not encoding.startswith(("ascii", "utf")):
        draft.notes.append(f"decoded as {encoding} (--encoding)")
    return draft


def _read_text(data: bytes, options: Options) -> Draft:
    # Saying where the table starts turns the special formats off.
    draft = read_expression(data, options) if options.skip_rows is None else None
    if draft is None:
        text = split_text(data, options.sep, options.skip_rows, options.skip_footer)
        draft = read_delimited(text, options)
        refuse_one_sample(draft, options)
    return draft


def _read_workbook(data: bytes, options: Options) -> Draft:
    from patternfold.io.excel import decimal_of_text_cells, read_sheet, sheet_text

    rows, sheet, n_sheets = read_sheet(data, options.sheet)
    try:
        decimal = options.decimal or decimal_of_text_cells(rows)
        draft = _read_text(sheet_text(rows, decimal), replace(options, sep="\t", decimal=decimal))
    except InputError as error:
        raise InputError(f"sheet {sheet!r}: {error}") from None
    draft.format = "Excel" if draft.format == "text matrix" else f"Excel, {draft.format}"
    del draft.layout["separator"]
    draft.layout["sheet"] = sheet
    if n_sheets > 1:
        draft.notes.append(f"sheet {sheet!r}, one of {n_sheets}")
    return draft


def _only(options: Options, allowed: set[str], what: str) -> Options:
    options.refuse((_TEXT | {"sep", "sheet", "layer"}) - allowed, what)
    if options.format not in (None, "matrix") and "repeats" not in allowed:
        raise InputError(f"--format {options.format} does not apply to {what}")
    return options
