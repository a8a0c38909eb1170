"""What `discover` was asked for, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from patternfold.core.errors import InputError
from patternfold.core.ids import find_id
from patternfold.core.matrix import Matrix


@dataclass(frozen=True)
class Request:
    """`rows` and `cols` are the positions that every cluster must hold."""

    n_clusters: int
    delta: float | None
    min_rows: int
    min_cols: int
    pattern: str
    rank_by: str
    max_overlap: float
    alpha: float
    random_state: int
    rows: tuple[int, ...] = ()
    cols: tuple[int, ...] = ()


def default_sizes(shape: tuple[int, int]) -> tuple[int, int]:
    """Five rows by four columns, or less in a matrix too small for that."""
    return max(2, min(5, shape[0] // 3)), max(2, min(4, (shape[1] + 1) // 2))


def included_lines(matrix: Matrix, including: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The rows and the columns that `including` names. A bare name or position is tried as a row first."""
    found: dict[str, set[int]] = {"rows": set(), "cols": set()}
    if isinstance(including, Mapping):
        if not set(including) <= set(found):
            raise InputError(f'including takes the keys "rows" and "cols"; got {list(including)}')
        wanted = [(key, [side]) for side, keys in including.items() for key in _listed(keys)]
    else:
        wanted = [(key, ["rows", "cols"]) for key in _listed(including)]
    for key, sides in wanted:
        side, position = _locate(matrix, key, sides)
        found[side].add(position)
    return tuple(sorted(found["rows"])), tuple(sorted(found["cols"]))


def _listed(keys: Any) -> list[Any]:
    if keys is None:
        return []
    return list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]


def _locate(matrix: Matrix, key: Any, sides: list[str]) -> tuple[str, int]:
    """Of several lines with one id, such as a gene's probes, the first is taken."""
    errors = []
    for side in sides:
        try:
            return side, find_id(matrix, key, "row" if side == "rows" else "column")[0]
        except InputError as error:
            errors.append(error)
    raise errors[0]
