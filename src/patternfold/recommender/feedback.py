"""Whether a table holds ratings, or implicit feedback: a log of what each user bought, played or opened."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from patternfold.core.errors import InputError
from patternfold.core.ids import LOG
from patternfold.core.matrix import Matrix
from patternfold.core.ratings import keep_cells, stored_ratings
from patternfold.recommender.options import RecommenderOptions

# Counts have a long tail, and ratings none: no scale reaches past this value and so many times its median.
_TOP_OF_SHORT_SCALES, _TAIL = 20, 10
# A full table of this shape has a line per rating or event: a user, an item, and perhaps a value and a time.
MOST_FIELDS, _FEWEST_LINES = 4, 20
# What users did, by the words in the names of their file and its columns.
_VERBS = {
    "played": "play|listen|song|track|artist|game",
    "bought": "buy|bought|purchas|order|invoice|quantity|qty|stock|basket|transaction|sales|customer",
    "viewed": "click|(?<!re)view|watch|visit|page",
}


def feedback(matrix: Matrix, options: RecommenderOptions) -> tuple[Any, RecommenderOptions]:
    """The CSR table to learn from, and the options with `implicit` settled. In a log every event is 1."""
    is_list = matrix.shape[1] <= MOST_FIELDS and matrix.shape[0] >= _FEWEST_LINES
    is_full = not matrix.is_sparse and not np.isnan(matrix.values).any()
    if is_full and is_list and "column ids" not in matrix.source.get("layout", {}):
        raise InputError(
            "every user has rated every item. If the table has a line per rating or event, read it with "
            "--format long or --format events"
        )
    implicit = options.implicit
    if implicit is None and is_log(matrix):
        implicit = True
    table = csr_array(matrix.values) if implicit else stored_ratings(matrix)
    if implicit is None:
        implicit = _are_counts(table.data)
    if implicit:
        table = keep_cells(table, table.data > 0)
        table.data[:] = 1
        if not table.nnz:
            raise InputError("there are no events")
    return table, replace(options, implicit=implicit)


def is_log(matrix: Matrix) -> bool:
    return matrix.source.get("format", "").endswith(LOG)


def _are_counts(values: np.ndarray) -> bool:
    has_tail = values.min() >= 0 and values.max() > max(_TOP_OF_SHORT_SCALES, _TAIL * np.median(values))
    return bool(has_tail or (values == 1).all())


def verb_of(matrix: Matrix) -> str:
    file = re.split(r"[/\\]", matrix.source.get("name", ""))[-1]
    words = " ".join([file, *matrix.source.get("layout", {}).values()]).lower()
    return next((verb for verb, pattern in _VERBS.items() if re.search(pattern, words)), "chosen")
