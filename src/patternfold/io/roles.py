"""Which columns of a table are ids, annotations and values."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

from patternfold.core.errors import InputError
from patternfold.io import names
from patternfold.io.cells import as_whole, holds_text, is_number, is_padded, is_whole, number
from patternfold.io.layout import Layout
from patternfold.io.options import Options


class Roles(NamedTuple):
    ids: int | None
    annotations: list[int]
    values: list[int]


def find_roles(layout: Layout, options: Options) -> Roles:
    """Options decide first, then the columns' names and the sample's cells."""
    everything = range(len(layout.names))
    marks = set(options.missing_marks)
    text = {
        i for i in everything if holds_text([cell for cell in layout.column(i)[-400:] if cell not in marks])
    }
    chosen = None if options.columns is None else names.find_columns(options.columns, layout.names)
    apart = set(names.find_columns(options.annotations or (), layout.names))

    is_none = str(options.id_column).lower() == "none"
    if options.id_column is None:
        ids = _guess_ids(layout, text, apart.union(chosen or ()))
    else:
        ids = None if is_none else names.find_column(options.id_column, layout.names)
    if chosen is None:
        apart |= text
        if options.annotations is None:
            apart |= _annotations_by_name(layout, ids is not None) - ({0} if is_none else set())
            if ids == 1 and options.id_column is None and _numbers_are_ids(layout, 0, text):
                apart.add(0)
        chosen = list(everything)
    chosen = [i for i in chosen if i not in apart and i != ids]
    if not any(is_number(cell) for i in chosen for cell in layout.column(i)) and len(text) > (ids in text):
        chosen = []
    if not chosen:
        raise InputError("found no column of numbers; check the file, or set --sep or --columns")
    return Roles(ids, sorted(set(everything) - {ids, *chosen}), chosen)


def _guess_ids(layout: Layout, text: set[int], taken: set[int]) -> int | None:
    used = [i for i in layout.used if i not in taken]
    if not used:
        return None
    first = used[0]
    if first in text:
        return first
    if not any(i < first for i in taken) and _numbers_are_ids(layout, first, text):
        # Row numbers give way to the names beside them.
        is_counter = not layout.names[first].strip("#") or names.says(layout.names[first], names.ROW_NUMBER)
        has_names = (
            layout.has_header and first + 1 in text - taken and _mostly_distinct(layout.column(first + 1))
        )
        return first + 1 if is_counter and has_names else first
    named = [i for i in used if names.is_id(layout.names[i]) and (i in text or _all_whole(layout.column(i)))]
    return next((i for i in named + sorted(text - taken) if _mostly_distinct(layout.column(i))), None)


def _numbers_are_ids(layout: Layout, position: int, text: set[int]) -> bool:
    """Whole numbers alone prove nothing: counts and coordinates are whole too."""
    name, cells = layout.names[position], layout.column(position)
    others = layout.names[position + 1 :]
    if not others:
        return False
    if layout.has_header and (name in ("", "#") or names.says(name, names.ID)):
        return True
    if names.is_id(name) or names.says(name, names.ROW_NUMBER):
        # Protein or No may head a measurement too, which then has fractions or repeats.
        n_fractions = sum(is_number(cell) and not as_whole(cell) for cell in cells)
        if not cells or (2 * n_fractions < len(cells) and _mostly_distinct(cells)):
            return True
    if not cells or not _all_whole(cells):
        return False
    if any(map(is_padded, cells)) and not any(is_padded(row[-1]) for row in layout.sample):
        return True
    if len(set(cells)) < len(cells) or len(cells) < 3 or names.says(name, names.COORDINATE):
        return False
    if position + 1 in text and len(others) > 1:
        return True
    counts_up = cells[0] in "01" and all(int(b) == int(a) + 1 for a, b in pairwise(cells[:10]))
    rest = [cell for row in layout.sample[:10] for cell in row[position + 1 :] if is_number(cell)]
    has_fractions = 2 * sum(not as_whole(cell.lstrip("-")) for cell in rest) > len(rest)
    if not layout.has_header:
        return counts_up and len(cells) >= 10 and len(others) >= 3 and has_fractions
    stems = {names.stem(other) for other in others if other}
    if names.stem(name) in stems or any(map(str.isdigit, name)):
        return False
    # A name outside a series (locus, t1, t2) heads ids when its numbers only ever rise.
    is_series = len(stems) == 1 < len(others)
    if counts_up and len(cells) >= 5:
        return is_series or has_fractions
    return (
        is_series and has_fractions and len(cells) >= 8 and all(int(a) < int(b) for a, b in pairwise(cells))
    )


def _annotations_by_name(layout: Layout, has_ids: bool) -> set[int]:
    """The columns whose names show that their numbers are no measurements."""
    # A length beside a height or a weight is a measurement; beside samples it describes a gene.
    is_genomic = has_ids and not any(names.says(name, names.BODY_SIZE) for name in layout.names)
    found = set()
    for position, name in enumerate(layout.names):
        if names.says(name, names.ID, names.ANNOTATION):
            found.add(position)
        elif names.says(name, names.CATEGORY) or (is_genomic and names.says(name, names.LOCUS)):
            cells = layout.column(position)
            is_coded = all(as_whole(cell.lstrip("-")) for cell in cells)
            if names.says(name, names.LOCUS) or (is_coded and len(set(cells)) <= max(10, len(cells) / 4)):
                found.add(position)
        elif names.says(name, names.TOTAL) and position == layout.used[-1] and _is_sum(layout, position):
            found.add(position)
    return found


def _is_sum(layout: Layout, position: int) -> bool:
    """Whether a column adds up the two or more columns before it."""
    rows = [[number(cell) or number(cell, ",") or 0 for cell in row] for row in layout.sample[:20]]
    return any(
        all(math.isclose(sum(row[first:position]), row[position], rel_tol=0.01) for row in rows)
        for first in range(min(position - 1, 8))
    )


def _all_whole(cells: list[str]) -> bool:
    return all(map(is_whole, cells))


def _mostly_distinct(cells: list[str]) -> bool:
    return 2 * len(set(cells)) > len(cells)
