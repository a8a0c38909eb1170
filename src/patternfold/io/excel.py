"""Workbooks. A sheet becomes tab-separated text, so that it follows the same rules as a CSV file."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from typing import Any

from patternfold.core.errors import InputError
from patternfold.io.limits import check_size, refusing
from patternfold.io.names import find_column
from patternfold.io.options import Column

_BYTES_PER_CELL = 32  # calamine holds a sheet's whole rectangle, however few of its cells are used.


def sheet_text(data: bytes, sheet: Column | None) -> tuple[bytes, str, int]:
    """A sheet as text with one line per row, its name, and the number of sheets."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with refusing("Excel"):
        _check_extent(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is None:
            shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            candidates = [item.name for item in book.sheets_metadata if (item.typ, item.visible) == shown]
        else:
            candidates = [book.sheet_names[find_column(sheet, book.sheet_names, "sheet")]]
        filled = []
        for name in candidates:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            if _holds_numbers(rows):
                filled = [(name, rows)]
                break
            filled += [(name, rows)] * bool(rows)
    if not filled:
        raise InputError("the sheet is empty")
    name, rows = max(filled, key=lambda item: len(item[1]))
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(cell_text, row) for row in rows)
    return text.getvalue().encode(), name, len(book.sheet_names)


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return " ".join(str(cell).replace("\0", "").splitlines())


def _holds_numbers(rows: list[list[Any]]) -> bool:
    """Tell data from a sheet of notes or a sample list."""
    cells = [cell for row in rows[:200] for cell in row if cell != ""]
    numbers = sum(isinstance(cell, int | float) for cell in cells)
    return numbers >= max(4, len(cells) / 4)


def _check_extent(data: bytes) -> None:
    if not data.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    for part in archive.namelist():
        with archive.open(part) as file:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
        if corner:
            n_cols = sum((letter - ord("@")) * 26**power for power, letter in enumerate(corner[1][::-1]))
            reach = f"a sheet that reaches cell {corner[1].decode()}{corner[2].decode()}"
            check_size(_BYTES_PER_CELL * n_cols * int(corner[2]), reach)
