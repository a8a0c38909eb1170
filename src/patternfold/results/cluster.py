"""One pattern cluster."""

from __future__ import annotations

from dataclasses import dataclass

from patternfold.core.ids import abridge
from patternfold.results.block import Block


@dataclass(frozen=True, eq=False, repr=False)
class Cluster(Block):
    """Rows that rise and fall together on some columns.

    Attributes
    ----------
    matrix : Matrix
        The matrix that was searched, after any transform.
    rows, cols : ndarray of int
        Sorted positions in the matrix.
    pattern : {"shift", "scale"}
    delta : float
        The threshold at which the cluster is valid and maximal, in log2 units for a scaling pattern.
    p_value : float or None
        How often chance gives a cluster as good. Only `discover` measures it.
    score : float or None
        What the cluster was ranked by, if it was.
    """

    kind = "clusters"

    pattern: str
    delta: float
    p_value: float | None = None
    score: float | None = None

    @property
    def p_score(self) -> float:
        """The smallest δ at which these cells form a pCluster."""
        from patternfold.core.tightness import p_score

        return p_score(self.values, pattern=self.pattern)

    @property
    def residue(self) -> float:
        """Cheng and Church's mean squared residue."""
        from patternfold.core.tightness import mean_squared_residue

        return mean_squared_residue(self.values, pattern=self.pattern)

    def describe(self) -> str:
        """The cluster as a sentence, with titles in place of ids where the matrix has them."""
        from patternfold.results.sentence import describe

        return describe(self, self.pattern, self.delta)

    def __repr__(self) -> str:
        chance = "" if self.p_value is None else f", p={self.p_value:.2g}"
        return (
            f"<Cluster {len(self.rows)} x {len(self.cols)}, {self.pattern}, δ={self.delta:g}{chance}: "
            f"{abridge(self.row_names)} on {abridge(self.col_names)}>"
        )
