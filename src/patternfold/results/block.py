"""Some rows and columns of a matrix."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from patternfold.core.matrix import Matrix
from patternfold.results.base import Displayed

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Block(Displayed):
    """What pattern clusters and low-rank submatrices share. `rows` and `cols` are sorted positions."""

    matrix: Matrix
    rows: np.ndarray
    cols: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.cols)

    @property
    def volume(self) -> int:
        return len(self.rows) * len(self.cols)

    @property
    def row_names(self) -> list[str]:
        return self.matrix.row_names[self.rows].tolist()

    @property
    def col_names(self) -> list[str]:
        return self.matrix.col_names[self.cols].tolist()

    @property
    def values(self) -> np.ndarray:
        return self.matrix.block(self.rows, self.cols)

    def to_frame(self) -> pd.DataFrame:
        """The block's values under their ids."""
        import pandas as pd

        return pd.DataFrame(self.values, index=self.row_names, columns=self.col_names)
