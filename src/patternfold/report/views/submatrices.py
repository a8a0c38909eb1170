"""The result of `low_rank_submatrices`."""

from patternfold.lowrank.result import Submatrices, Submatrix
from patternfold.plot.charts.low_rank import singular_values, submatrix
from patternfold.report.model import Card, Line, Section, members, number, total

_GLOSSARY = {
    "Rank": "How many profiles it takes to mix every row of the block, but for noise.",
    "Gap": "The singular value at the rank over the next one. In noise it is close to 1.",
    "Explained": "The share of the block's sum of squares that its rank accounts for.",
}


def section(found: Submatrices, most: int) -> Section:
    n_rows, n_cols = found.matrix.shape
    return Section(
        found,
        "Low-rank blocks",
        f"{total(len(found), 'low-rank block')} in {n_rows:,} rows × {n_cols:,} columns.",
        "The search ran to its end. It can miss a block that is small or noisy.",
        "block",
        [card(block, position) for position, block in enumerate(found[:most])],
        len(found),
        _GLOSSARY,
        minor=("Explained, %",),
    )


def card(block: Submatrix, position: int | None = None) -> Card:
    figures: Line = {
        "Rows": number(len(block.rows)),
        "Columns": number(len(block.cols)),
        "Rank": number(block.rank),
        "Gap": number(block.gap),
        "Explained, %": number(100 * block.explained, 4),
    }
    return Card(
        f"block-{position}",
        "Block" if position is None else f"Block {position}",
        f"On {len(block.cols):,} columns, these {len(block.rows):,} rows are "
        + (f"mixtures of {block.rank} profiles." if block.rank > 1 else "multiples of one profile."),
        figures,
        [submatrix(block), singular_values(block)],
        [
            members("Rows", block.matrix, block.rows, "row"),
            members("Columns", block.matrix, block.cols, "column"),
        ],
    )
