"""The column annotations that a cluster is described and drawn by: sample groups, and numeric traits."""

from collections.abc import Iterator, Sequence

import numpy as np

from patternfold.core.ids import TITLE
from patternfold.core.matrix import Matrix
from patternfold.io.sheets import as_numbers

# More groups than this cannot be told apart by colour.
MOST_GROUPS = 24
# Numbers with so few values, such as batches or doses, read better as groups than as a trait.
_MOST_NUMBERED_GROUPS = 8


def groupings(matrix: Matrix) -> dict[str, list[str]]:
    """The annotations that put the columns in a few groups. A blank is in none."""
    return {
        name: labels
        for name, labels, count in _annotations(matrix)
        if 2 <= count <= min(MOST_GROUPS, sum(map(bool, labels)) - 1) and as_trait(labels) is None
    }


def traits(matrix: Matrix) -> dict[str, list[str]]:
    return {name: labels for name, labels, _ in _annotations(matrix) if as_trait(labels) is not None}


def as_trait(labels: Sequence[str]) -> np.ndarray | None:
    """The labels as numbers, with NaN for a blank, if they are a measurement and not groups."""
    values = as_numbers(labels)
    if values is None or len(np.unique(values[~np.isnan(values)])) <= _MOST_NUMBERED_GROUPS:
        return None
    return values


def _annotations(matrix: Matrix) -> Iterator[tuple[str, list[str], int]]:
    for name, labels in matrix.col_annotations.items():
        if name != TITLE:
            yield name, labels, len(set(labels) - {""})
