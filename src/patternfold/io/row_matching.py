"""Find one matrix's rows in another."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import Table, abridge, id_parts, symbols_of
from patternfold.core.matrix import Matrix
from patternfold.io.gene_sets import gene_key
from patternfold.io.sheets import as_table
from patternfold.io.side import code_page_of


def match_rows(
    own: Matrix,
    other: Matrix,
    id_map: Any = None,
    sides: tuple[str, str] = ("the result has", "the new matrix"),
) -> tuple[np.ndarray, str]:
    """Each row's position in `other`, or -1, and whether ids or symbols matched more of them.

    `sides` name the two in a message.
    """
    if own.given_row_names is None or other.given_row_names is None:
        if own.shape[0] != other.shape[0]:
            raise InputError(
                f"rows without ids are matched by position, but {sides[0]} {own.shape[0]:,}, "
                f"and {sides[1]} {other.shape[0]:,}"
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
    if id_map is not None and (mapped := _by_map(own_labels, other_labels, other, id_map)).max() >= 0:
        places, matched_on = np.where((mapped >= 0) | np.isin(places, mapped), mapped, places), "the id map"
    if (places < 0).all():
        is_turned = not set(own.given_row_names).isdisjoint(other.given_col_names or ())
        raise InputError(
            f"no row id matches: {sides[0]} {abridge(own.given_row_names)}, and {sides[1]} "
            f"{abridge(other.given_row_names)}"
            + (
                "; its columns match, so transpose it"
                if is_turned
                else "; id_map (--id-map) takes a table of both"
            )
        )
    return places, matched_on


def _by_map(own: Table, others: Table, other: Matrix, id_map: Any) -> np.ndarray:
    """By the map's two columns that join most rows. A row of `other` is taken once, the highest first."""
    columns = as_table(id_map, code_page_of(other))
    if len(columns) < 2:
        raise InputError("the id map needs two columns of ids")
    firsts, seconds = (
        [
            max((find_rows(column, each) for each in labels.values()), key=lambda rows: np.sum(rows >= 0))
            for column in columns
        ]
        for labels in (own, others)
    )
    joins = (np.column_stack([firsts[a], seconds[b]]) for a, b in permutations(range(len(columns)), 2))
    pairs = max((join[(join >= 0).all(axis=1)] for join in joins), key=len)
    totals = np.nan_to_num(other.values.sum(axis=1)) if other.is_sparse else np.nansum(other.values, axis=1)
    places, taken = np.full(len(next(iter(own.values()))), -1), set()
    for row, place in pairs[np.argsort(-totals[pairs[:, 1]], kind="stable")].tolist():
        if places[row] < 0 and place not in taken:
            places[row] = place
            taken.add(place)
    return places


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
