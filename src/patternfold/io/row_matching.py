"""Find one matrix's rows in another."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import abridge, id_parts, symbols_of
from patternfold.core.matrix import Matrix
from patternfold.io.gene_sets import gene_key


def match_rows(own: Matrix, other: Matrix) -> tuple[np.ndarray, str]:
    """Each row's position in `other`, or -1, and whether ids or symbols matched more of them."""
    if own.given_row_names is None or other.given_row_names is None:
        if own.shape[0] != other.shape[0]:
            raise InputError(
                f"rows without ids are matched by position, but there are {other.shape[0]:,} "
                f"where the result has {own.shape[0]:,}"
            )
        return np.arange(own.shape[0]), "position"
    own_labels, other_labels = _labels(own), _labels(other)
    if own_labels == other_labels:
        return np.arange(own.shape[0]), "id"
    if _are_numbered(own_labels) and _are_numbered(other_labels):
        del own_labels["id"], other_labels["id"]
    matches = [
        (find_rows(wanted, labels), own_kind if own_kind == kind else "id and symbol")
        for own_kind, wanted in own_labels.items()
        for kind, labels in other_labels.items()
    ]
    places, matched_on = max(matches, key=lambda match: np.sum(match[0] >= 0))
    if (places < 0).all():
        is_turned = not set(own.given_row_names).isdisjoint(other.given_col_names or ())
        raise InputError(
            f"no row id matches: the result has {abridge(own.given_row_names)}, and the new matrix "
            f"{abridge(other.given_row_names)}" + "; its columns match, so transpose it" * is_turned
        )
    return places, matched_on


def _labels(matrix: Matrix) -> dict[str, list[str]]:
    symbols = symbols_of(matrix, range(matrix.shape[0]))
    return {"id": matrix.row_names.tolist()} | ({"symbol": symbols} if any(symbols) else {})


def _are_numbered(labels: dict[str, list[str]]) -> bool:
    """Two platforms may both number their probes. Where both have symbols too, those decide."""
    return "symbol" in labels and all(map(str.isdigit, labels["id"]))


def find_rows(wanted: Sequence[str], labels: Sequence[str]) -> np.ndarray:
    """As typed, or else in another case or version, or by a part. Rows of one name pair off in order."""
    exact, loose = defaultdict(list), defaultdict(list)
    for row, label in enumerate(labels):
        exact[label].append(row)
        for key in _loose_keys(label):
            loose[key].append(row)
    rows_of = loose | exact
    places, uses = np.full(len(wanted), -1), dict.fromkeys(wanted, 0)
    for row, label in enumerate(wanted):
        rows = rows_of.get(label) or next(filter(None, map(rows_of.get, _loose_keys(label))), None)
        if rows and _loose_keys(label):
            places[row] = rows[uses[label] % len(rows)]
            uses[label] += 1
    return places


def _loose_keys(label: str) -> list[str]:
    return [key for key in dict.fromkeys(map(gene_key, [label, *id_parts(label)])) if key]
