"""A low-rank block."""

import numpy as np

from patternfold.core.ids import short_names
from patternfold.lowrank.result import Submatrix
from patternfold.plot.chart import Axis, Chart, Dots, Lines, evenly, shorten
from patternfold.plot.charts import context
from patternfold.plot.numbers import CellNumbers, Records
from patternfold.plot.palette import BLUE, GREY, ColourScale


def submatrix(block: Submatrix) -> Chart:
    matrix, groups = block.matrix, context.column_groups(block.matrix)
    rows, cols = evenly(block.rows, context.MOST_ROWS), evenly(block.cols, context.MOST_COLS)
    own = matrix.block(rows, cols).astype(float)
    left, _, right = np.linalg.svd(np.nan_to_num(own - np.nanmean(own)), full_matrices=False)
    rows, cols = rows[_smooth_order(left, block.rank)], cols[_smooth_order(right.T, block.rank)]
    # Those left out come first, so that one that is found is drawn at the top, within the frame.
    left_out = evenly(np.setdiff1d(block.rows, rows), context.MOST_KEPT_ENTRIES // len(cols))
    own_cols = block.cols if len(block.rows) * len(block.cols) <= context.MOST_KEPT_ENTRIES else cols
    n_members, room = (
        len(left_out) + len(rows),
        min(max(12, 2 * len(cols)), context.MOST_COLS + 20 - len(cols)),
    )
    rows, cols = (
        np.r_[rows, context.other_rows(matrix, block.rows, cols, context.other_row_room(len(rows)))],
        np.r_[cols, context.by_group(context.other_cols(matrix, rows, block.cols, room), groups)],
    )
    numbers = CellNumbers(
        np.r_[left_out, rows], cols, len(left_out) + np.arange(len(rows)), n_members, own_cols
    )
    values, names = matrix.block(rows, cols).astype(float), [*map(shorten, short_names(matrix, rows))]
    is_signed = (values < 0).sum() > 0.1 * values.size
    scale = (ColourScale.about_zero if is_signed else ColourScale.over)(values, "value")
    chart = context.framed_heatmap("The block, reordered", block, numbers, names, values, scale, groups)
    chart.caption = "Rows and columns follow the block's leading singular vectors."
    return chart


def singular_values(block: Submatrix) -> Chart:
    values = block.singular_values[: max(12, 2 * block.rank + 2)]
    # An exact block's further values are mere rounding, which would stretch the axis.
    values = np.maximum(values, 1e-7 * values[0])
    places, every, rank = np.arange(len(values)), np.arange(len(block.singular_values)), block.rank
    return Chart(
        "Singular values",
        Axis.across([str(place + 1) for place in places]),
        Axis.around(values, "singular value", log=True),
        [
            Lines(places, values, GREY),
            Dots(places[:rank], values[:rank], BLUE, 8),
            Dots(places[rank:], values[rank:], GREY, 6),
        ],
        [(f"rank {rank}", BLUE), ("the rest", GREY)],
        caption=f"After number {rank}, they drop by a factor of {block.gap:,.3g}.",
        height=context.grid_height(len(block.rows) * 3 // 2),
        numbers=Records(
            every, block.singular_values, {"number": every + 1, "singular value": block.singular_values}
        ),
    )


def _smooth_order(vectors: np.ndarray, rank: int) -> np.ndarray:
    """Like lines together: along the first vector, or by the angle in the plane of the first two."""
    return np.argsort(vectors[:, 0] if rank == 1 else np.arctan2(vectors[:, 1], vectors[:, 0]))
