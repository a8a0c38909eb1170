"""Which columns of numbers describe their row, and measure no sample.

A name that a sample could bear is never enough: the column's cells, or the columns beside it, must agree.
"""

import math
import re
from collections import defaultdict
from statistics import fmean, median

from patternfold.core.errors import InputError
from patternfold.io import names, tools
from patternfold.io.cells import any_number, is_number, is_word, number
from patternfold.io.layout import Layout
from patternfold.io.options import quoted

_P_VALUE, _FOLD_CHANGE = names.any_of(tools.P_VALUES), names.any_of(tools.FOLD_CHANGES)
_KINDS = names.any_of(f"{tools.P_VALUES} {tools.FOLD_CHANGES} {tools.SUMMARIES}")
_STATISTIC = re.compile(rf"(|\w+?_)({_KINDS.pattern})(|_\w+)")
_RANGE_FIELD = names.any_of(tools.RANGE_FIELDS)
_MOST_COMPARED = 50  # samples that a column in doubt is compared with


def find_range(layout: Layout) -> list[int]:
    """The columns of a genomic range: chromosome, start and end, or chromosome and position."""
    if not layout.has_header:  # BED
        rows = layout.sample[:50]
        is_bed = len(layout.names) > 3 and all(
            re.fullmatch(r"chr\S+ \d+ \d+", " ".join(row[:3]), re.I) and int(row[1]) <= int(row[2])
            for row in rows
        )
        return [0, 1, 2] if is_bed else []
    chromosome = _named(layout, names.CHROMOSOME)
    if not chromosome:
        return []
    ends = _named(layout, names.START) + _named(layout, names.END)
    place = ends if len(ends) == 2 else _named(layout, names.POSITION)
    return chromosome + place if place else []


def range_fields(layout: Layout, genomic_range: list[int]) -> set[int]:
    """A range's columns, and those that come with it."""
    if not genomic_range:
        return set()
    if layout.has_header:
        return {*genomic_range, *(i for i, name in enumerate(layout.names) if names.says(name, _RANGE_FIELD))}
    has_strand = len(layout.names) > 6 and set(layout.column(5)) <= set("+-.")
    return set(range(6 if has_strand else 3))


def find_fields(layout: Layout, columns: list[int], has_ids: bool) -> set[int]:
    """Those of `columns` that are no samples."""
    samples = [i for i in columns if not _is_field(layout, i, has_ids)]
    if not (layout.tool and layout.tool.fields):
        doubtful = [i for i in samples if _may_be_field(layout, i, has_ids)]
        samples = _settle(layout, doubtful, samples)
    statistics = _find_statistics(layout, samples)
    rest = [i for i in samples if i not in statistics and layout.names[i] + "".join(layout.column(i)[:1])]
    if statistics and len(rest) < 2:
        # Without samples, one statistic over several contrasts is the matrix.
        changes = [i for i, kind in statistics.items() if _FOLD_CHANGE.fullmatch(kind)]
        series = changes if changes or len(set(statistics.values())) > 1 else list(statistics)
        if len(series) > 1:
            return set(columns).difference(series)
        if not rest:
            raise InputError(
                "the table holds the results of a test, and no samples; use the table of counts, or --columns"
            )
    return set(columns).difference(samples).union(statistics)


def _find_statistics(layout: Layout, columns: list[int]) -> dict[int, str]:
    """The columns of test results, each with its kind."""
    plain = {i: names.plain(layout.names[i]) for i in columns}
    contrasts: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for position, name in plain.items():
        if match := _STATISTIC.fullmatch(name):
            contrasts[match[1], match[3]][position] = match[2]
    found: dict[int, str] = {}
    for (before, after), kinds in contrasts.items():
        affix = before + after
        if len(kinds) == 1 and not all(_fits(kind, affix, _values(layout, i)) for i, kind in kinds.items()):
            continue
        bare = {
            i: name.removeprefix(before).removesuffix(after)
            for i, name in plain.items()
            if name.startswith(before) and name.endswith(after)
        }
        kinds |= {i: name for i, name in bare.items() if name in tools.COMPANIONS.split()}
        letters = [i for i, name in bare.items() if len(name) == 1]
        for position in letters:
            leaders = set(
                tools.LETTERS.get(layout.names[position], tools.LETTERS.get(bare[position], "")).split()
            )
            is_only_letter = not affix and all(bare[i] in tools.LETTERS for i in letters)
            is_placed = kinds.get(position - 1) in leaders or (is_only_letter and leaders & {*kinds.values()})
            if is_placed and bare[position] not in kinds.values():
                kinds[position] = bare[position]
        # Unless it stands between statistics, a column of counts named FC or B is a sample.
        found |= {
            i: kind
            for i, kind in kinds.items()
            if _KINDS.fullmatch(kind) or {i - 1, i + 1} <= kinds.keys() or not _are_counts(_values(layout, i))
        }
    return found


def _fits(kind: str, affix: str, values: list[float]) -> bool:
    """Whether the values bear out a statistic's name where no other statistic does."""
    if affix and kind in tools.ALSO_SAMPLES:
        return False
    if _P_VALUE.fullmatch(kind) and "log" not in affix:
        return all(0 <= value <= 1 for value in values)
    return kind not in tools.ALSO_SAMPLES or not _are_counts(values)


def _is_field(layout: Layout, position: int, has_ids: bool) -> bool:
    name = layout.names[position]
    if names.says(name, names.ANNOTATION):
        return True
    if names.says(name, names.ID):
        says_of_what = names.plain(name) == "id" or names.says(
            name, names.GENE, names.ROW_KEY, names.COLUMN_KEY
        )
        cells = layout.column(position)
        return says_of_what or any(map(is_word, cells)) or not any(map(is_number, cells))
    if names.says(name, names.CHROMOSOME, names.CATEGORY):
        values = _values(layout, position)
        n_levels = len(set(values))
        is_coded = max(values, default=0) < 30 or n_levels < len(values) * (1 if n_levels <= 10 else 0.26)
        return is_coded and all(value.is_integer() for value in values)
    if names.plain(name) == "strand":
        return set(_values(layout, position)) <= {-1, 0, 1, 2}
    if names.plain(name) == "length":  # Beside a height or a weight it is a measurement.
        return has_ids and not _named(layout, names.BODY_SIZE)
    return names.says(name, names.TOTAL) and position == layout.used[-1] and _is_sum(layout, position)


def _may_be_field(layout: Layout, position: int, has_ids: bool) -> bool:
    name = layout.names[position]
    is_id = names.says(name, names.ID) and not re.search(r"\d", name)
    is_place = has_ids and names.says(name, names.START, names.END, names.POSITION)
    return (is_id or is_place) and _are_counts(_values(layout, position))


def _settle(layout: Layout, doubtful: list[int], columns: list[int]) -> list[int]:
    """`columns`, without those doubtful ones that are plainly unlike the others."""
    others = [_values(layout, i) for i in columns[:_MOST_COMPARED] if i not in doubtful] if doubtful else []
    others = list(filter(None, others))
    if not others:
        return columns
    unlike = [i for i in doubtful if _is_unlike(_values(layout, i), others)]
    alike = [i for i in doubtful if i not in unlike]
    start, end = ([i for i in alike if i in _named(layout, side)] for side in (names.START, names.END))
    is_range = (
        start and end and all(map(float.__le__, _values(layout, *start), _values(layout, *end), strict=False))
    )
    for position in alike:
        if is_range or names.says(layout.names[position], names.ID):
            raise InputError(
                f"column {quoted(layout.names[position])} may be a sample, or describe the rows; "
                "name the columns that are no samples with --annotations, or say --annotations none"
            )
    return [i for i in columns if i not in unlike]


def _is_unlike(values: list[float], samples: list[list[float]]) -> bool:
    """Whole numbers among fractions, of another order of magnitude, or a few codes counted from 1."""
    is_coded = len(values) >= 20 and min(values) > 0 and 4 * len(set(values)) <= len(values)
    is_larger = median(values) > 10 * max(map(fmean, samples))
    return is_coded or is_larger or 2 * sum(map(_are_counts, samples)) < len(samples)


def _is_sum(layout: Layout, position: int) -> bool:
    """Whether a column adds up the two or more columns before it."""
    rows = [[any_number(cell) or 0 for cell in row] for row in layout.sample[:20]]
    return any(
        all(math.isclose(sum(row[first:position]), row[position], rel_tol=0.01) for row in rows)
        for first in range(min(position - 1, 8))
    )


def _named(layout: Layout, pattern: re.Pattern[str]) -> list[int]:
    """The first column with such a name, if there is one."""
    return next(([i] for i, name in enumerate(layout.names) if names.says(name, pattern)), [])


def _values(layout: Layout, position: int) -> list[float]:
    cells = layout.column(position)
    decimal = "," if any(number(cell) is None and is_number(cell) for cell in cells) else "."
    return [value for cell in cells if (value := number(cell, decimal)) is not None]


def _are_counts(values: list[float]) -> bool:
    return bool(values) and all(value >= 0 and value.is_integer() for value in values)
