"""Tab-separated tables, in which users' ids stay text."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import IO, Any

import numpy as np

from patternfold.results.storage import PathLike, atomic_file

Records = Iterable[Iterable[Any]]


_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")
_FORMULA = re.compile(r'(?![-+]?\d+(\.\d+)?$)\s*[-+=@"]')


def escape(text: str) -> str:
    """Make text safe as a cell of a TSV file, or as part of one.

    Tabs and line ends are spelled out (``\\t``, ``\\n``), and what a spreadsheet would run as a formula gets
    a leading apostrophe. All other text is unchanged.
    """
    text = _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return f"'{text}" if _FORMULA.match(text) else text


def write_tsv(path: PathLike, table: Mapping[str, Any]) -> None:
    """Write named columns atomically. Text is escaped, numbers keep every digit, None and NaN are blank."""
    columns = (column.tolist() if isinstance(column, np.ndarray) else column for column in table.values())
    with atomic_file(path) as file:
        write_lines(file, chain([table], zip(*columns, strict=True)))


def write_lines(file: IO[bytes], lines: Records) -> None:
    file.writelines(("\t".join(map(str, map(cell_of, line))) + "\n").encode() for line in lines)


def is_blank(value: Any) -> bool:
    return value is None or value != value


def cell_of(value: Any) -> Any:
    if isinstance(value, list):
        return ", ".join(map(escape, value))
    return escape(value) if isinstance(value, str) else "" if is_blank(value) else value
