"""Workbooks. A sheet becomes tab-separated text, so that it follows the same rules as a CSV file."""

import csv
import io
import re
import zipfile
from typing import Any

from xlsxwriter.utility import xl_cell_to_rowcol

from patternfold.core.errors import InputError
from patternfold.io.cells import guess_decimal, holds_text, is_number, refuse_mixed_marks
from patternfold.io.limits import check_size, refusing
from patternfold.io.names import find_column
from patternfold.io.options import Column

_BYTES_PER_CELL = 32  # calamine holds a sheet's whole rectangle, however few of its cells are used.


def read_sheet(data: bytes, sheet: Column | None) -> tuple[list[list[Any]], str, int]:
    """A sheet's rows of cells, its name, and the number of sheets."""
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
    return rows, name, len(book.sheet_names)


def decimal_of_text_cells(rows: list[list[Any]]) -> str:
    """The decimal mark of the numbers that are stored as text. A typed fraction has no say."""
    columns = []
    for column in zip(*rows, strict=True):
        texts = {cell.strip() for cell in column if isinstance(cell, str)}
        numbers = {cell for cell in texts if is_number(cell)}
        typed = [cell for cell in column if isinstance(cell, float)] if numbers else []
        if numbers and (typed or len(texts - numbers) < 3 or not holds_text(texts)):
            columns.append(numbers.union(cell_text(cell) for cell in typed[:100] if cell.is_integer()))
    decimal = guess_decimal(columns, "\t")
    refuse_mixed_marks(set().union(*columns), decimal)
    return decimal


def sheet_text(rows: list[list[Any]], decimal: str = ".") -> bytes:
    """One line per row. Typed numbers get the mark that the text will be read with, so none can change."""
    text = io.StringIO()
    lines = ([cell_text(cell, decimal) for cell in row] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(lines)
    return text.getvalue().encode()


def cell_text(cell: Any, decimal: str = ".") -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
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
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+\d+)"', file.read(4096))
        if corner:
            row, col = xl_cell_to_rowcol(cell := corner[1].decode())
            check_size(_BYTES_PER_CELL * row * col, f"a sheet that reaches cell {cell}")
