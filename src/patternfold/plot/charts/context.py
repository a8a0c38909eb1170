"""What stands around a block: the other rows and columns, and the sample groups."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import TITLE, titles_of
from patternfold.core.matrix import Matrix
from patternfold.plot.chart import LABEL_PITCH, Axis, Box, Cells, Chart, Mark, evenly, shorten, some_of
from patternfold.plot.palette import CATEGORIES, INK, MISSING, Scale, category

Groups = Mapping[str, list[str]]

MOST_ROWS, MOST_COLS = 120, 160
_MOST_FACTORS, _MOST_ALL_NAMED = 3, 48
_CANDIDATES = 2000
_STRIP_PIXELS = 11


def other_cols(matrix: Matrix, rows: np.ndarray, taken: np.ndarray, most: int) -> np.ndarray:
    """Columns besides those taken, to show for some rows."""
    if matrix.absent == "missing":
        return _fullest(np.bincount(matrix.values[rows].indices, minlength=matrix.shape[1]), taken, most)
    cols = evenly(np.delete(np.arange(matrix.shape[1]), taken), _CANDIDATES)
    return cols[_usable(~np.isnan(matrix.block(rows, cols).T), most)]


def other_rows(matrix: Matrix, taken: np.ndarray, cols: np.ndarray, most: int) -> np.ndarray:
    """Rows besides those taken, to show on some columns."""
    rows = evenly(np.delete(np.arange(matrix.shape[0]), taken), _CANDIDATES)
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


def sample_groups(matrix: Matrix, groups: Any = None) -> Groups:
    """Each factor's group for every column. `plot.heatmap` describes `groups`."""
    known, n_cols = matrix.col_annotations, matrix.shape[1]
    if groups is None:
        most = min(len(CATEGORIES), n_cols - 1)
        names = [name for name in known if name != TITLE and 2 <= len(set(known[name]) - {""}) <= most]
        return {name: known[name] for name in names[:_MOST_FACTORS]}
    if isinstance(groups, str):
        if groups not in known:
            raise InputError(f"no column annotation {groups!r}; there are: {', '.join(known) or 'none'}")
        return {groups: known[groups]}
    if hasattr(groups, "items"):
        by_id = {str(name): group for name, group in groups.items()}
        if not by_id.keys().isdisjoint(matrix.col_names):
            groups = [by_id.get(name, "") for name in matrix.col_names]
        elif isinstance(groups, Mapping):
            raise InputError(f"groups names none of the columns, such as {matrix.col_names[0]!r}")
    labels = ["" if group is None or str(group) in ("nan", "<NA>") else str(group) for group in groups]
    if len(labels) not in (0, n_cols):
        raise InputError(f"{len(labels):,} groups for {n_cols:,} columns")
    return {"group": labels} if labels else {}


def by_group(cols: np.ndarray, groups: Groups) -> np.ndarray:
    """The columns with each group's together."""
    places = [{label: place for place, label in enumerate(dict.fromkeys(each))} for each in groups.values()]
    pairs = list(zip(places, groups.values(), strict=True))
    return np.array(sorted(cols, key=lambda col: [place[labels[col]] for place, labels in pairs]), int)


def grid_height(n_rows: int) -> int:
    """A line of text for each row, as far as that is reasonable."""
    return int(np.clip((LABEL_PITCH + 3) * n_rows, 110, 440))


def block_in_context(
    block: Any, rows: np.ndarray, cols: np.ndarray, groups: Groups
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns to draw of a block, followed by others."""
    matrix = block.matrix
    more_rows = other_rows(matrix, block.rows, cols, max(5, len(rows) // 2))
    room = min(max(12, 2 * len(cols)), MOST_COLS + 20 - len(cols))
    more_cols = other_cols(matrix, rows, block.cols, room)
    return np.r_[rows, more_rows], np.r_[cols, by_group(more_cols, groups)]


def framed_heatmap(
    title: str,
    block: Any,
    rows: np.ndarray,
    cols: np.ndarray,
    values: np.ndarray,
    scale: Scale,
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
        Axis.across(titles_of(matrix, cols), f"framed: {size}{around}"),
        Axis.down(titles_of(matrix, rows, "row")),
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
    n_colours = 0
    for level, (factor, labels) in enumerate(groups.items()):
        names = [name for name in dict.fromkeys(labels) if name]
        colours = {name: category(n_colours + index) for index, name in enumerate(names)}
        n_colours += len(names)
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
