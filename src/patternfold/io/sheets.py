"""Join titles and sample sheets to a matrix."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import SAMPLE, TITLE, Table, abridge, axis_labels, id_key, id_text
from patternfold.core.matrix import Matrix
from patternfold.io.cells import MISSING, PLAIN, guess_decimal, is_word, number, refuse_mixed_marks
from patternfold.io.names import is_id
from patternfold.io.options import quoted
from patternfold.io.side import code_page_of, read_table

_TITLE_HEADINGS = ("title", "name", "symbol", "description")
_GENOTYPE = re.compile(r"[a-z]|(?:([a-z]+\d*)[/|]?\1\W*)+")  # Here case matters: Aa is not aa.


def with_titles(matrix: Matrix, titles: Any) -> Matrix:
    """The matrix with a `title` annotation, for its columns or, if the ids are plainly theirs, its rows.

    Parameters
    ----------
    matrix : Matrix
    titles : path of a table, DataFrame, Series or dict
        Ids and titles, as in MovieLens's movies.csv.
    """
    table = as_table(titles, code_page_of(matrix))
    known = [set(map(id_key, column)) for column in table]
    in_rows, in_cols = (
        max(np.mean([id_key(name) in ids for name in names]) for ids in known)
        for names in (matrix.row_names, matrix.col_names)
    )
    # Users and items are often both numbered from 1, so a few matching rows prove nothing.
    axis = "row" if in_rows > in_cols and (in_rows > 0.9 or not in_cols) else "column"
    names, annotations = axis_labels(matrix, axis)
    joined = _join(names, table)
    if not joined:
        raise InputError(f"the titles need a column of ids such as {abridge(names)}, and one of text")
    text = [key for key, cells in joined.items() if any(any(map(str.isalpha, cell)) for cell in cells)]
    named = [key for word in _TITLE_HEADINGS for key in text if word in key.lower()]
    annotations = annotations | {TITLE: joined[[*named, *text, *joined][0]]}
    return matrix.replace(**{"row_annotations" if axis == "row" else "col_annotations": annotations})


def sample_groups(matrix: Matrix, sheet: Any) -> Table:
    """Each factor of a sample sheet, in the order of the matrix's columns; blank where one is not listed.

    In a factor of numbers, such as a dose, `float` reads every cell that is not blank.
    """
    names, table = matrix.col_names.tolist(), as_table(sheet, code_page_of(matrix))
    # A sheet may know "LFQ intensity S1" as S1, and a GEO sample by its title.
    aliases = [matrix.col_annotations[key] for key in (SAMPLE, TITLE) if key in matrix.col_annotations]
    factors = next(filter(None, (_join(ids, table, is_sheet=True) for ids in (names, *aliases))), None)
    if not factors:
        raise InputError(
            f"the sample sheet needs a column of samples such as {abridge(names)}, and one of groups"
        )
    return {key: _tidy(cells) for key, cells in factors.items()}


def as_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """A factor from `sample_groups` as numbers, with NaN for a blank. None if it holds words."""
    if all(PLAIN.fullmatch(cell) for cell in set(cells) if cell):
        numbers = np.array([float(cell or "nan") for cell in cells])
        return None if np.isinf(numbers).any() else numbers
    return None


def _tidy(cells: list[str]) -> list[str]:
    """Blank what is missing, and respell numbers such as 1,5 or 20%.

    Among words "None" is a group, and Control and control are one.
    """
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    with suppress(InputError):  # Where the decimal mark is in doubt, the cells are groups as typed.
        decimal = guess_decimal([filled], "\t")
        refuse_mixed_marks(filled, decimal)
        values = {cell: number(cell, decimal) for cell in filled}
        if len(values) > 1 and None not in values.values():
            spelled = {
                cell: cell if decimal == "." and PLAIN.fullmatch(cell) else id_text(value)
                for cell, value in values.items()
            }
            return [spelled.get(cell, "") for cell in cells]
    firsts: dict[str, str] = {}
    groups = (
        cell if _GENOTYPE.fullmatch(key := id_key(cell)) else firsts.setdefault(key, cell) for cell in cells
    )
    return ["" if group in ("NA", "N/A") else group for group in groups]


def as_table(source: Any, code_page: str | None) -> list[Sequence[str]]:
    """Columns of text. The first cell of each is its heading, if it has one."""
    if isinstance(source, str | os.PathLike):
        return list(zip(*read_table(source, encoding=code_page), strict=True))

    import pandas as pd

    if isinstance(source, Mapping | pd.Series):
        source = pd.Series(source).to_frame(getattr(source, "name", None) or "group")
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"expected a file name, DataFrame, Series or dict; got {type(source).__name__}")
    columns = [*source.items(), *([] if _is_row_count(source) else [("", source.index)])]
    return [
        [str(name), *("" if pd.isna(cell) else id_text(cell) for cell in cells)] for name, cells in columns
    ]


def _is_row_count(frame: Any) -> bool:
    return frame.shape[1] > 1 and frame.index.name is None and frame.index.dtype.kind == "i"


def _join(names: Sequence[str], table: list[Sequence[str]], is_sheet: bool = False) -> Table:
    """The table's other columns in the order of `names`, by the column that holds most of them."""
    keys = {id_key(name) for name in names} - {""}
    matches = [len(keys.intersection(map(id_key, column))) for column in table]
    if not any(matches):
        return {}
    position = matches.index(max(matches))
    ids, others = table[position], table[:position] + table[position + 1 :]
    loose = {id_key(name): line for line, name in enumerate(ids)}
    exact = {name: line for line, name in enumerate(ids)}
    lines = [exact.get(name, loose.get(id_key(name))) for name in names]
    top = None if 0 in lines else int(1 not in lines and _has_groups_above(ids, others))
    joined: Table = {}
    for count, column in enumerate(others, 1):
        heading = "" if top is None else column[top].strip()
        if not heading or heading in joined:
            heading = f"{heading or 'group'} {count}" if len(others) > 1 else "group"
        cells = ["" if line is None else column[line].strip() for line in lines]
        if not is_sheet or _describes_samples(heading, dict(zip(names, cells, strict=True)), ids, column):
            joined[heading] = cells
    return joined


def _has_groups_above(ids: Sequence[str], others: list[Sequence[str]]) -> bool:
    """Whether the second line has the headings, and the first only groups them."""
    if len(ids) < 3 or not all(is_word(column[1]) and column.count(column[1]) == 1 for column in others):
        return False
    return is_id(ids[1]) or len({column[0] for column in others} - {""}) < len(others)


def _describes_samples(
    heading: str, taken: dict[str, str], ids: Sequence[str], column: Sequence[str]
) -> bool:
    """A sheet may list a sample once for each lane or file. What differs for most samples describes those."""
    pairs = zip(ids, map(str.strip, column), strict=True)
    clashes = {name: cell for name, cell in pairs if cell and id_key(taken.get(name, cell)) != id_key(cell)}
    if clashes and 2 * len(clashes) <= len(taken.keys() & set(ids)):
        name, cell = min(clashes.items())
        raise InputError(
            f"the sample sheet lists {quoted(name)} twice, with {quoted(cell)} and {quoted(taken[name])} "
            f"under {quoted(heading)}"
        )
    return not clashes
