"""The column annotations that a cluster is described and drawn by: sample groups, and numeric traits."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from patternfold.core.ids import TITLE, Table
from patternfold.core.matrix import Matrix
from patternfold.io.sheets import as_numbers

# More groups than this cannot be told apart by colour. An atlas's cell types are named on an axis.
MOST_GROUPS, _MOST_CELL_TYPES = 24, 80
# Numbers with so few values, such as batches or doses, read better as groups than as a trait.
_MOST_NUMBERED_GROUPS = 8
_FEWEST_IN_NUMBERED_CLUSTER = 20
_CELL_TYPE_HEADINGS = [
    re.compile(words, re.IGNORECASE) for words in ("type|label|annot", "leiden|louvain|cluster")
]
_DONOR_HEADINGS = [
    re.compile(rf"({words})s?([ _.-]?(id|name|no|number))?", re.IGNORECASE)
    for words in (
        "donor|patient|subject|individual|ind|participant|person|mouse|animal|pair",
        "sample|orig.ident",
    )
]

# A report asks for each chart, and sorting the annotations of many cells takes a second.
_sorted: WeakKeyDictionary[Matrix, tuple[Table, Table, Table]] = WeakKeyDictionary()


def groupings(matrix: Matrix) -> Table:
    """The annotations that put the columns in a few groups, with cell types first. A blank is in none."""
    return _sort(matrix)[1]


def traits(matrix: Matrix) -> Table:
    return _sort(matrix)[2]


def donor_column(table: Table) -> str | None:
    """The annotation that is named like donors, or else like samples, if several columns share one."""
    for heading, name in product(_DONOR_HEADINGS, table):
        if heading.fullmatch(name) and 2 <= len(set(table[name]) - {""}) < sum(map(bool, table[name])):
            return name
    return None


def coded(labels: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """Each label's place among the distinct ones, or -1 for a blank; and those, as they first appear."""
    places = {"": -1}
    codes = [places.setdefault(label, len(places) - 1) for label in labels]
    return np.array(codes, int), list(places)[1:]


def as_trait(labels: Sequence[str]) -> np.ndarray | None:
    """The labels as numbers, with NaN for a blank, if they are a measurement and not groups."""
    values = as_numbers(labels)
    if values is None or len(levels := np.unique(values[~np.isnan(values)])) <= _MOST_NUMBERED_GROUPS:
        return None
    is_count_off = levels[0] in (0, 1) and (np.diff(levels) == 1).all() and len(levels) <= _MOST_CELL_TYPES
    return None if is_count_off and len(values) >= _FEWEST_IN_NUMBERED_CLUSTER * len(levels) else values


def _sort(matrix: Matrix) -> tuple[Table, Table, Table]:
    if matrix not in _sorted or _sorted[matrix][0] != matrix.col_annotations:
        names, most = [name for name in matrix.col_annotations if name != TITLE], MOST_GROUPS
        if matrix.preparation.kind == "cells":
            names.sort(key=lambda name: [not heading.search(name) for heading in _CELL_TYPE_HEADINGS])
            most = _MOST_CELL_TYPES
        groups, measured = {}, {}
        for name in names:
            labels = matrix.col_annotations[name]
            if as_trait(labels) is not None:
                measured[name] = labels
            elif 2 <= len(set(labels) - {""}) <= min(most, sum(map(bool, labels)) - 1):
                groups[name] = labels
        _sorted[matrix] = dict(matrix.col_annotations), groups, measured
    return _sorted[matrix]
