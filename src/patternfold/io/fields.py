"""Which columns of numbers describe their row, and measure no sample.

A name that a sample could bear is never enough: the column's cells, or the columns beside it, must agree.
"""

import math
import re
from collections import defaultdict

from patternfold.core.errors import InputError
from patternfold.io import names, tools
from patternfold.io.cells import any_number, is_number, is_word
from patternfold.io.layout import Layout
from patternfold.io.options import quoted

_P_VALUE = names.any_of(tools.P_VALUES)
_KINDS = names.any_of(f"{tools.P_VALUES} {tools.FOLD_CHANGES} {tools.SUMMARIES}")
_STATISTIC = re.compile(rf"(|\w+?_)({_KINDS.pattern})(|_\w+)")
_RANGE_FIELD = names.any_of(tools.RANGE_FIELDS)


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
        _ask_about_doubtful(layout, samples, has_ids)
    statistics = _find_statistics(layout, samples)
    if statistics.issuperset({*samples} & {*layout.used}) and statistics:
        raise InputError(
            "the table holds the results of a test, and no samples; use the table of counts, "
            "or choose values with --columns, such as 'logFC*'"
        )
    return set(columns).difference(samples).union(statistics)


def _find_statistics(layout: Layout, columns: list[int]) -> set[int]:
    """The columns of test results."""
    plain = {i: names.plain(layout.names[i]) for i in columns}
    contrasts: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for position, name in plain.items():
        if match := _STATISTIC.fullmatch(name):
            contrasts[match[1], match[3]][position] = match[2]
    found: set[int] = set()
    for (before, after), kinds in contrasts.items():
        affix = before + after
        if len(kinds) == 1 and not all(_fits(kind, affix, _values(layout, i)) for i, kind in kinds.items()):
            continue
        for position, name in plain.items():
            kind = name.removeprefix(before).removesuffix(after)
            is_placed = kinds.get(position - 1) in tools.LETTERS.get(kind, "").split()
            if name == before + kind + after and (
                kind in tools.COMPANIONS.split() or (is_placed and kind not in kinds.values())
            ):
                kinds[position] = kind
        found.update(kinds)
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
        is_coded = max(values, default=0) < 30 or 2 * len(set(values)) <= len(values)
        return is_coded and all(value.is_integer() for value in values)
    if names.plain(name) == "strand":
        return set(_values(layout, position)) <= {-1, 0, 1, 2}
    if names.plain(name) == "length":  # Beside a height or a weight it is a measurement.
        return has_ids and not _named(layout, names.BODY_SIZE)
    return names.says(name, names.TOTAL) and position == layout.used[-1] and _is_sum(layout, position)


def _ask_about_doubtful(layout: Layout, columns: list[int], has_ids: bool) -> None:
    """Whole numbers under a name such as plate_id, or under start beside end, can be read in two ways."""
    named = [i for i in columns if names.is_unnumbered(layout.names[i])]
    doubtful = [i for i in named if names.says(layout.names[i], names.ID)]
    if has_ids and _named(layout, names.END):
        doubtful += _named(layout, names.START)
    for position in doubtful:
        if position in columns and len(doubtful) < len(columns) and _are_counts(_values(layout, position)):
            raise InputError(
                f"column {quoted(layout.names[position])} may be a sample, or describe the rows; "
                "name the columns that are no samples with --annotations, or say --annotations none"
            )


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
    return [value for value in map(any_number, layout.column(position)) if value is not None]


def _are_counts(values: list[float]) -> bool:
    return bool(values) and all(value >= 0 and value.is_integer() for value in values)
