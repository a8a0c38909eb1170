"""Low-rank submatrices as results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from patternfold.core.matrix import Matrix
from patternfold.results.base import Contents, Result
from patternfold.results.block import Block
from patternfold.results.storage import Store


def singular_ratios(singular_values: np.ndarray) -> np.ndarray:
    """Each singular value over the next. Those that are mere rounding count as equal."""
    floored = np.maximum(singular_values, max(1e-12 * singular_values[0], 1e-300))
    return floored[:-1] / floored[1:]


@dataclass(frozen=True, repr=False, eq=False)
class Submatrix(Block):
    """Rows and columns whose block has a low rank.

    Attributes
    ----------
    matrix : Matrix
    rows, cols : ndarray of int
        Sorted positions in the matrix.
    rank : int
    singular_values : ndarray
        Of the block, with its missing cells estimated. Raw amounts are first divided by their levels,
        and rows or columns in different units by their spreads.
    """

    kind = "submatrices"

    rank: int
    singular_values: np.ndarray

    @property
    def gap(self) -> float:
        """Singular value number `rank` over the next."""
        return float(singular_ratios(self.singular_values)[self.rank - 1])

    @property
    def explained(self) -> float:
        """The share of the block's sum of squares that its rank accounts for."""
        return float((self.singular_values[: self.rank] ** 2).sum() / (self.singular_values**2).sum())

    def __repr__(self) -> str:
        size = f"{len(self.rows):,} rows x {len(self.cols):,} columns"
        return f"<Submatrix {size}, rank {self.rank}, gap {self.gap:.3g}>"


@dataclass(repr=False, eq=False)
class Submatrices(Result, Sequence[Submatrix]):
    """The result of `low_rank_submatrices`: a sequence of `Submatrix`, best first."""

    kind, table_file = "submatrices", "clusters.tsv"

    matrix: Matrix
    blocks: list[Submatrix]
    parameters: dict[str, Any]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, key: Any) -> Any:
        return self.blocks[key]

    def table(self) -> dict[str, list[Any]]:
        """Named columns with one line per block: its size, rank and members."""
        return {
            "cluster": list(range(len(self))),
            "n_rows": [len(block.rows) for block in self],
            "n_cols": [len(block.cols) for block in self],
            **{name: [getattr(block, name) for block in self] for name in ("rank", "gap", "explained")},
            "rows": [block.row_names for block in self],
            "cols": [block.col_names for block in self],
        }

    def _contents(self) -> Contents:
        chunks = [{"rows": b.rows, "cols": b.cols, "singular_values": b.singular_values} for b in self]
        return {"ranks": [block.rank for block in self]}, chunks

    @classmethod
    def from_store(cls, store: Store) -> Submatrices:
        matrix, meta = store.matrix(), store.meta
        blocks = [Submatrix(matrix, rank=rank, **store.chunk(i)) for i, rank in enumerate(meta["ranks"])]
        return cls(matrix, blocks, meta["parameters"], meta["notes"])

    def __repr__(self) -> str:
        lines = [f"<Submatrices: {len(self)} in {self.matrix.shape[0]:,} x {self.matrix.shape[1]:,}>"]
        return "\n".join(lines + [f"  {index}: {block!r}" for index, block in enumerate(self)] + self.notes)
