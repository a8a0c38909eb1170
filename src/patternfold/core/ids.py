"""Users' ids: the row that they ask for, and what to call it."""

import re
import unicodedata
from collections.abc import Iterable
from numbers import Integral

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.matrix import Matrix

TITLE = "title"
SAMPLE = "sample"  # the column annotation with the sample in a name such as "LFQ intensity S1"
LOG = "log of events"  # the format of a table whose values count events, and are no ratings

Table = dict[str, list[str]]

# What joins the parts of ENSG...|TP53, ENSG..._TP53, a probe's "A /// B" and a protein group's "A;B".
_JOINT = re.compile(r"[|;,]|//+|(?<=[A-Z]\d{11})(?:\.\d+)?[_:]")
# The surest first. GEO's data sets keep symbols under IDENTIFIER, and many GCT files under Description.
_SYMBOL_HEADINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r".*symbols?",
        r".*(gene|feature).?(short.?)?names?|(pg.)?genes?",
        r"identifier|name|description",
    )
]
_SYMBOL = re.compile(r"(?!ENS[A-Z]*\d{11})(?=.*[A-Za-z])\S{1,25}")
_NO_SYMBOL = ("na", "n/a", "nan", "none", "null", "-", "--", "---")
_SAMPLED_ROWS = 200


def id_key(text: str) -> str:
    """What two spellings of one id share."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def id_parts(text: str) -> list[str]:
    """The ids that a compound id joins."""
    return _JOINT.split(text)


def id_text(value: object) -> str:
    """An id as a file would hold it. An array of ids and ratings turns 7 into 7.0."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def find_id(matrix: Matrix, wanted: object, axis: str = "row") -> list[int]:
    """The positions of the rows (or with `axis="column"`, the columns) that bear an id.

    The id may be in another letter case, in an annotation such as gene symbols or titles, or one part of a
    compound id. An integer is a position, unless the ids are themselves numbers.
    """
    names, annotations = axis_labels(matrix, axis)
    if isinstance(wanted, Integral) and not any(name.isdigit() for name in names):
        if not 0 <= int(wanted) < len(names):
            raise InputError(f"no {axis} at position {wanted}; there are {len(names):,}")
        return [int(wanted)]
    text = id_text(wanted)
    for spell in (str, id_key):
        for column in (names, *annotations.values()):
            key = spell(text)
            if key and (found := [i for i, name in enumerate(column) if spell(name) == key]):
                return found
    # Lists of numbers and the phrases of a title are not ids.
    for column in (
        names,
        *(cells for name, cells in annotations.items() if name != TITLE and not text.isdigit()),
    ):
        found = [i for i, name in enumerate(column) if id_key(text) in map(id_key, id_parts(name))]
        if text and found:
            return found

    from difflib import get_close_matches

    known = {id_key(name): name for column in (names, *annotations.values()) for name in column[:50_000]}
    close = [] if text.isdigit() else get_close_matches(id_key(text), known, cutoff=0.7)
    hint = (
        f"did you mean {', '.join(known[key] for key in close)}?"
        if close
        else f"the ids are {abridge(names)}"
    )
    raise InputError(f"no {axis} {text!r}; {hint}")


def symbol_column(matrix: Matrix) -> str | None:
    """The row annotation that holds gene symbols: one whose heading allows it, and whose cells are words."""
    step = max(1, matrix.shape[0] // _SAMPLED_ROWS)
    for heading in _SYMBOL_HEADINGS:
        for name, cells in matrix.row_annotations.items():
            if heading.fullmatch(name):
                pairs = zip(cells[::step], matrix.row_names[::step], strict=True)
                new = [id_parts(cell)[0].strip() for cell, row in pairs if _symbol(cell, row)]
                if 2 * sum(bool(_SYMBOL.fullmatch(cell)) for cell in new) > len(new):
                    return name
    return None


def symbols_of(matrix: Matrix, rows: Iterable[int]) -> list[str]:
    """The gene symbols of some rows. Blank where there is none, or it only repeats the id."""
    column = symbol_column(matrix)
    cells = matrix.row_annotations[column] if column else None
    return [_symbol(cells[row], matrix.row_names[row]) if cells else "" for row in rows]


def _symbol(cell: str, row_name: str) -> str:
    return "" if id_key(cell) in (id_key(row_name), *_NO_SYMBOL) else cell.strip()


def titles_of(matrix: Matrix, positions: Iterable[int], axis: str = "column") -> list[str]:
    """What to call some rows or columns: their titles, or else their ids, each after any gene symbol."""
    positions = list(positions)
    names = matrix.row_names if axis == "row" else matrix.col_names
    titles = (matrix.row_annotations if axis == "row" else matrix.col_annotations).get(TITLE)
    symbols = symbols_of(matrix, positions) if axis == "row" else [""] * len(positions)
    return [
        (titles and titles[i]) or (f"{symbol} ({names[i]})" if symbol else names[i])
        for i, symbol in zip(positions, symbols, strict=True)
    ]


def short_names(matrix: Matrix, rows: Iterable[int]) -> list[str]:
    """Where there is little room, a gene symbol stands without its id."""
    rows = list(rows)
    pairs = zip(symbols_of(matrix, rows), titles_of(matrix, rows, "row"), strict=True)
    return [symbol or title for symbol, title in pairs]


def axis_labels(matrix: Matrix, axis: str) -> tuple[list[str], Table]:
    if axis == "row":
        return matrix.row_names.tolist(), matrix.row_annotations
    return matrix.col_names.tolist(), matrix.col_annotations


def abridge(names: list[str], most: int = 3) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} +{len(names) - most:,}"
