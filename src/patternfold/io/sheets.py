"""Join titles and sample sheets to a matrix."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import TITLE, Table, abridge, axis_labels, id_key, id_text
from patternfold.core.matrix import Matrix
from patternfold.io.side import read_table

_TITLE_HEADINGS = ("title", "name", "symbol", "description")


def with_titles(matrix: Matrix, titles: Any) -> Matrix:
    """The matrix with a `title` annotation, for its columns or, if the ids are plainly theirs, its rows.

    Parameters
    ----------
    matrix : Matrix
    titles : path of a table, DataFrame, Series or dict
        Ids and titles, as in MovieLens's movies.csv.
    """
    table = _as_table(titles)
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
    """Each factor of a sample sheet, in the order of the matrix's columns; blank where one is not listed."""
    names = matrix.col_names.tolist()
    factors = _join(names, _as_table(sheet))
    if not factors:
        raise InputError(
            f"the sample sheet needs a column of samples such as {abridge(names)}, and one of groups"
        )
    return {key: ["" if cell in ("NA", "N/A") else cell for cell in cells] for key, cells in factors.items()}


def _as_table(source: Any) -> list[Sequence[str]]:
    """Columns of text. The first cell of each is its heading, if it has one."""
    if isinstance(source, str | os.PathLike):
        return list(zip(*read_table(source), strict=True))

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


def _join(names: Sequence[str], table: list[Sequence[str]]) -> Table:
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
    has_header = 0 not in lines
    joined: Table = {}
    for number, column in enumerate(others, 1):
        heading = column[0].strip() if has_header else ""
        if not heading or heading in joined:
            heading = f"{heading or 'group'} {number}" if len(others) > 1 else "group"
        joined[heading] = ["" if line is None else column[line].strip() for line in lines]
    return joined
