"""What stands around a block: the other rows and columns, and the sample groups."""

from collections.abc import Mapping
from itertools import count, groupby, islice
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import short_names, titles_of
from patternfold.core.matrix import Matrix
from patternfold.plot.chart import LABEL_PITCH, Axis, Box, Cells, Chart, Mark, evenly, shorten, some_of
from patternfold.plot.palette import INK, MISSING, ColourScale, category
from patternfold.results.groups import groupings, traits

Groups = Mapping[str, list[str]]

MOST_ROWS, MOST_COLS = 120, 200
# Members are kept, to be drawn when a reader finds them, up to this many cells: a megabyte of the report.
MOST_KEPT_CELLS = 250_000
_MOST_FACTORS, _MOST_ALL_NAMED = 3, 48
_CANDIDATES = 2000
_MOST_OTHER_ROWS = 20
# More than a sentence names, and few enough to leave a sample of columns representative.
_NAMED_EXTREMES = 5
_STRIP_PIXELS = 11


def column_labels(matrix: Matrix, cols: np.ndarray) -> list[str]:
    """Barcodes say nothing on an axis."""
    return [""] * len(cols) if matrix.preparation.kind == "cells" else titles_of(matrix, cols)


def other_cols(matrix: Matrix, rows: np.ndarray, taken: np.ndarray, most: int) -> np.ndarray:
    """Columns besides those taken, to show for some rows."""
    if len(taken) == matrix.shape[1]:
        return taken[:0]
    if matrix.absent == "missing":
        return _fullest(np.bincount(matrix.values[rows].indices, minlength=matrix.shape[1]), taken, most)
    cols = evenly(np.delete(np.arange(matrix.shape[1]), taken), _CANDIDATES)
    return cols[_usable(~np.isnan(matrix.block(rows, cols).T), most)]


def other_rows(matrix: Matrix, taken: np.ndarray, cols: np.ndarray, most: int) -> np.ndarray:
    """Rows besides those taken, to show on some columns."""
    n_candidates = (
        _CANDIDATES if matrix.absent == "missing" else max(10 * most, _CANDIDATES * 20 // len(cols))
    )
    rows = evenly(np.delete(np.arange(matrix.shape[0]), taken), n_candidates)
    return rows[_usable(~np.isnan(matrix.block(rows, cols)), most)]


def _usable(present: np.ndarray, most: int) -> np.ndarray:
    """An even sample of the lines that hold values or, in a mostly empty table, the fullest."""
    counts = present.sum(axis=1)
    if 2 * counts.sum() < present.size:
        return _fullest(counts, np.empty(0, int), most)
    return evenly(np.flatnonzero(counts), most)


def _fullest(counts: np.ndarray, taken: np.ndarray, most: int) -> np.ndarray:
    counts[taken] = 0
    lines = np.flatnonzero(counts)
    return np.sort(lines[np.argsort(-counts[lines], kind="stable")[:most]])


def column_groups(matrix: Matrix, groups: Any = None) -> Groups:
    """Each factor's group for every column. `plot.heatmap` describes `groups`."""
    known, n_cols = matrix.col_annotations, matrix.shape[1]
    if groups is None:
        return dict(
            islice(groupings(matrix).items(), 1 if matrix.preparation.kind == "cells" else _MOST_FACTORS)
        )
    if isinstance(groups, str):
        if groups not in known:
            raise InputError(f"no column annotation {groups!r}; there are: {', '.join(known) or 'none'}")
        return {groups: known[groups]}
    factor = str(getattr(groups, "name", None) or "group")
    if hasattr(groups, "items"):
        by_id = {str(name): group for name, group in groups.items()}
        if not by_id.keys().isdisjoint(matrix.col_names):
            groups = [by_id.get(name, "") for name in matrix.col_names]
        elif isinstance(groups, Mapping):
            raise InputError(f"groups names none of the columns, such as {matrix.col_names[0]!r}")
    labels = ["" if group is None or str(group) in ("nan", "<NA>") else str(group) for group in groups]
    if len(labels) not in (0, n_cols):
        raise InputError(f"{len(labels):,} groups for {n_cols:,} columns")
    return {factor: labels} if labels else {}


def sample_factors(matrix: Matrix) -> list[str]:
    """The names of the groupings and traits to draw an activity by."""
    if matrix.preparation.kind == "cells":  # Their traits are mostly measures of quality.
        return list(groupings(matrix))[: 1 if matrix.embedding else 2]
    return [*column_groups(matrix), *islice(traits(matrix), _MOST_FACTORS)]


def group_codes(groups: Groups, n_cols: int) -> np.ndarray:
    """For each column, a number that orders and tells apart the combinations of groups."""
    codes = np.zeros(n_cols, int)
    for labels in groups.values():
        places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
        codes = codes * len(places) + [places[label] for label in labels]
    return codes


def by_group(cols: np.ndarray, groups: Groups) -> np.ndarray:
    """The columns with each group's together."""
    if not groups:
        return cols
    return cols[np.argsort(group_codes(groups, len(next(iter(groups.values()))))[cols], kind="stable")]


def group_colours(groups: Groups) -> dict[str, dict[str, str]]:
    """By factor and group. No two are the same."""
    indices = count()
    return {
        factor: {name: category(next(indices)) for name in dict.fromkeys(labels) if name}
        for factor, labels in groups.items()
    }


def with_extremes(levels: np.ndarray, most: int) -> np.ndarray:
    """At most `most` positions along `levels`: each line's highest and lowest, and an even sample."""
    every = np.arange(levels.shape[1])
    if len(every) <= most:
        return every
    each = min(_NAMED_EXTREMES, max(1, most // (4 * len(levels))))
    ends = np.unique([np.argsort(sign * levels, axis=1)[:, :each] for sign in (1, -1)])[:most]
    return np.union1d(ends, evenly(np.delete(every, ends), most - len(ends)))


def other_row_room(n_rows: int) -> int:
    return int(np.clip(n_rows // 2, 5, _MOST_OTHER_ROWS))


def grid_height(n_rows: int) -> int:
    """A line of text for each row, as far as that is reasonable."""
    return int(np.clip((LABEL_PITCH + 3) * n_rows, 110, 440))


def block_in_context(
    block: Any, rows: np.ndarray, cols: np.ndarray, groups: Groups
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns to draw of a block, followed by others."""
    matrix = block.matrix
    more_rows = other_rows(matrix, block.rows, cols, other_row_room(len(rows)))
    room = min(max(12, 2 * len(cols)), MOST_COLS + 20 - len(cols))
    more_cols = other_cols(matrix, rows, block.cols, room)
    return np.r_[rows, more_rows], np.r_[cols, by_group(more_cols, groups)]


def framed_heatmap(
    title: str,
    block: Any,
    rows: np.ndarray,
    cols: np.ndarray,
    values: np.ndarray,
    scale: ColourScale,
    groups: Groups,
) -> Chart:
    """The `values` of some rows and columns, of which the block's come first and get a frame."""
    matrix = block.matrix
    height, width = int(np.isin(rows, block.rows).sum()), int(np.isin(cols, block.cols).sum())
    frame = Box((-0.5, width - 0.5), (-0.5, height - 0.5), INK, filled=False)
    size = f"{some_of(height, len(block.rows), 'row')} on {some_of(width, len(block.cols), 'column')}"
    around = ", amid others" * (values.shape != (height, width))
    chart = Chart(
        title,
        Axis.across(column_labels(matrix, cols), f"framed: {size}{around}"),
        Axis.down(short_names(matrix, rows)),
        [Cells(values), frame],
        [("missing", MISSING)] * bool(np.isnan(values).any()),
        scale,
        height=max(grid_height(len(rows)), LABEL_PITCH * len(rows) * (len(rows) <= _MOST_ALL_NAMED)),
        wide=True,
    )
    return with_groups(chart, cols, groups)


def with_groups(chart: Chart, cols: np.ndarray, groups: Groups) -> Chart:
    """Put a coloured strip for each factor above a grid."""
    pitch = _STRIP_PIXELS * (chart.y.start - chart.y.stop) / chart.height
    strips: list[Mark] = []
    for level, (factor, colours) in enumerate(group_colours(groups).items()):
        labels = groups[factor]
        prefix = f"{shorten(factor)}: " * (len(groups) > 1)
        chart.legend += [(prefix + shorten(name), colour) for name, colour in colours.items()]
        left, top = -0.5, -0.5 - (len(groups) - level) * pitch
        for name, run in groupby(labels[col] for col in cols):
            right = left + len(list(run))
            if name:
                strips.append(Box((left, right), (top, top + 0.75 * pitch), colours[name]))
            left = right
    chart.marks += strips
    chart.y = chart.y._replace(stop=-0.5 - len(groups) * pitch)
    chart.height += _STRIP_PIXELS * len(groups)
    return chart
