"""What `discover` was asked for, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from patternfold.core.errors import InputError, check_choice, check_integer, check_number
from patternfold.core.ids import find_id
from patternfold.core.matrix import Matrix
from patternfold.core.tightness import PATTERNS
from patternfold.io.options import listed
from patternfold.stats.ranking import RANKINGS

FITTED_PATTERNS = ("auto", "shift-scale", "trend")
USUAL_LIST = 100
_GENES_PER_MARKER = 50


@dataclass(frozen=True)
class DiscoveryOptions:
    """`rows` and `cols` are the positions that every cluster must hold."""

    n_clusters: int | None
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

    def __post_init__(self) -> None:
        check_choice("pattern", self.pattern, FITTED_PATTERNS + PATTERNS)
        check_choice("rank_by", self.rank_by, RANKINGS)
        checked = {
            "n_clusters": None
            if self.n_clusters is None
            else check_integer("n_clusters", self.n_clusters, 1),
            "delta": None if self.delta is None else check_number("delta", self.delta),
            "min_rows": check_integer("min_rows", self.min_rows, 2),
            "min_cols": check_integer("min_cols", self.min_cols, 2),
            "max_overlap": check_number("max_overlap", self.max_overlap, 0, 1),
            "alpha": check_number("alpha", self.alpha, 0, 1),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def list_length(self) -> int:
        """How many clusters the search looks for. A shorter list is the start of the usual one."""
        return max(self.n_clusters or 0, USUAL_LIST)

    def budget(self, n_seeds: int) -> int:
        """The seeds to try, if the usual list takes `n_seeds`."""
        return n_seeds * self.list_length // USUAL_LIST

    @property
    def is_exact(self) -> bool:
        """Whether the clusters must be pClusters, valid and maximal at their δ."""
        return self.pattern in PATTERNS

    @property
    def seeks_volume(self) -> bool:
        """Without a given δ the loosest would always win, so volume then only ranks what was found."""
        return self.rank_by == "volume" and self.delta is not None


def chosen_pattern(pattern: str, needs_exact: bool) -> str:
    """A δ, a ranking by volume and ratings all call for pClusters, which "auto" then takes to be shifts."""
    if pattern in FITTED_PATTERNS[1:] and needs_exact:
        raise InputError(f'pattern="{pattern}" takes no delta, no rank_by="volume" and no ratings')
    return "shift" if pattern == "auto" and needs_exact else pattern


def default_sizes(shape: tuple[int, int], pattern: str, kind: str) -> tuple[int, int]:
    """Five rows by four columns, or less in a matrix too small for that. A fitted pattern needs four rows.

    A panel for single cells has only a few markers of each type, so its programs may be smaller.
    """
    most_rows = shape[0] // (_GENES_PER_MARKER if kind == "cells" else 3)
    return max(2, min(5 if pattern in PATTERNS else 4, most_rows)), max(2, min(4, (shape[1] + 1) // 2))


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


def places_among(wanted: tuple[int, ...], live: np.ndarray, names: np.ndarray) -> tuple[int, ...]:
    """Where the lines that every cluster must hold are, among those that are searched."""
    for position in np.setdiff1d(wanted, live):
        raise InputError(f"{names[position]!r} has no values to search, so no cluster can include it")
    return tuple(np.searchsorted(live, wanted).tolist())


def _listed(keys: Any) -> list[Any]:
    return [] if keys is None else listed(keys)


def _locate(matrix: Matrix, key: Any, sides: list[str]) -> tuple[str, int]:
    """Of several lines with one id, such as a gene's probes, the first is taken."""
    errors = []
    for side in sides:
        try:
            return side, find_id(matrix, key, "row" if side == "rows" else "column")[0]
        except InputError as error:
            errors.append(error)
    raise errors[0]
