"""Small tables of text beside a matrix: id lists, sample sheets, titles and gene sets."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix
from patternfold.core.words import counted
from patternfold.io import names, source
from patternfold.io.text import Text, split_text, usual_width


@contextmanager
def naming(file: Any) -> Iterator[str]:
    """Put the file's name in front of any complaint about it."""
    name = source.name_of(file)
    try:
        yield name
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def code_page_of(matrix: Matrix) -> str | None:
    """The encoding given for a matrix, which also serves those of its side files that are not Unicode."""
    return matrix.source.get("options", {}).get("encoding")


def read_rows(file: Any, *, sep: str | None = None, encoding: str | None = None) -> list[list[str]]:
    """The cells of each line, however many, without blank lines or trailing blanks."""
    with naming(file):
        return cells_of(open_text(file, sep, encoding))


def read_table(file: Any, *, sep: str | None = None, encoding: str | None = None) -> list[list[str]]:
    """A table as rows of equal length, its header (if it has one) first. Titles and comments are dropped."""
    with naming(file):
        return table_of(open_text(file, sep, encoding))


def cells_of(text: Text) -> list[list[str]]:
    rows = [record.cells for record in text.records()]
    for row in rows:
        while not row[-1]:
            row.pop()
    return rows


def table_of(text: Text) -> list[list[str]]:
    records = list(text.records())
    width = usual_width([record for record in records if not record.is_comment])
    records = [r for r in records if not r.is_comment or (len(r.cells) == width and r.cells[0][1:2] != " ")]
    if not records:
        raise InputError("the file is empty")
    used = [i for i in range(width) if any(i < len(r.cells) and r.cells[i] for r in records)]
    # A title fills one cell; so may the header of two columns, whose first is often unnamed.
    first = next((i for i, r in enumerate(records) if any(r.cells[used[0] + 1 :])), 0)
    if len(records[first].cells) == width - 1:
        records[first].cells.insert(0, "")
    for record in records[first:]:
        if any(record.cells[width:]):
            raise InputError(
                f"line {text.line_number(record.start):,} has {counted(len(record.cells), 'field')} "
                f"where the table has {width:,}"
            )
    return [[r.cells[i] if i < len(r.cells) else "" for i in used] for r in records[first:]]


def read_ids(file: Any, count: int | None = None, *, encoding: str | None = None) -> list[str]:
    """Ids, one per line or in a table's first column. `count`, if known, tells a header from an id."""
    with naming(file):
        text = open_text(file, None, encoding)
        rows = [record.cells for record in text.records()]
        if len(rows) == 1 and count == len(rows[0]):
            return rows[0]
        if text.sep not in "\t,;" or len(set(map(len, rows))) > 1:  # Then the marks are part of the ids.
            rows = [record.cells for record in replace(text, sep="\t").records()]
    ids = [row[0].replace("\x01", "::") for row in rows if not row[0].startswith("# ")]
    may_have_header = bool(ids) and count in (None, len(ids) - 1)
    return ids[1:] if may_have_header and (names.is_id(ids[0]) or ids[0] in ("", "x")) else ids


def open_text(file: Any, sep: str | None, code_page: str | None) -> Text:
    data = source.unpack(source.load(file))
    if data.startswith(source.WORKBOOKS):
        from patternfold.io.excel import read_sheet, sheet_text

        return split_text(sheet_text(read_sheet(data, None)[0]), "\t")
    return split_text(source.decode(data, None, code_page)[0], sep)
