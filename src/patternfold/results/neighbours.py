"""The rows that move with one row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from patternfold.core.ids import abridge
from patternfold.core.matrix import Matrix
from patternfold.results.base import Contents, Result
from patternfold.results.batch import Batch
from patternfold.results.cluster import Cluster
from patternfold.results.storage import PathLike, Store
from patternfold.results.tsv import escape, write_tsv


class Neighbours(Result, Sequence[Cluster]):
    """The result of `similar`, nearest first. Item i is the `Cluster` of the query and its ith neighbour.

    Attributes
    ----------
    matrix : Matrix
    query : int
        The position of the row that was asked about.
    rows, n_shared, n_compared : ndarray of int
        Each neighbour's position, how many columns it shares, and in how many both rows have a value.
    similarity : ndarray of float
        From 0 to 1: high when the shared columns are most of those compared, and much of both rows.
    parameters : dict
    notes : list of str
        What the user should know about the run, one sentence each.
    """

    kind, table_file = "neighbours", "neighbours.tsv"

    def __init__(
        self,
        matrix: Matrix,
        pairs: Batch,
        n_compared: np.ndarray,
        similarity: np.ndarray,
        parameters: Mapping[str, Any],
        notes: Sequence[str] = (),
    ) -> None:
        self.matrix, self.parameters, self.notes = matrix, dict(parameters), list(notes)
        self._pairs = pairs
        self.query = parameters["query"]
        self.rows = pairs.rows[pairs.rows != self.query].astype(np.intp)
        self.n_shared, self.n_compared, self.similarity = pairs.n_cols, n_compared, similarity

    @property
    def row_names(self) -> list[str]:
        return self.matrix.row_names[self.rows].tolist()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            kept = np.arange(len(self))[key]
            figures = self.n_compared[kept], self.similarity[kept]
            return Neighbours(self.matrix, self._pairs.take(kept), *figures, self.parameters, self.notes)
        rows, cols = (members.astype(np.intp) for members in self._pairs.members(range(len(self))[key]))
        return Cluster(self.matrix, rows, cols, self.parameters["pattern"], self.parameters["delta"])

    def table(self) -> dict[str, list[Any]]:
        """One line per neighbour, which is the query plus `offset`, or the query times `factor`."""
        is_scaling = self.parameters["pattern"] == "scale"
        pairs, steps = list(self), []
        for row, pair in zip(self.rows, pairs, strict=True):
            own, other = pair.values.astype(float)[:: 1 if row > self.query else -1]
            if is_scaling:
                steps.append(np.sign(other[0] / own[0]) * np.exp(np.log(np.abs(other / own)).mean()))
            else:
                steps.append((other - own).mean())
        return {
            "row": self.row_names,
            "n_shared": self.n_shared.tolist(),
            "n_compared": self.n_compared.tolist(),
            "factor" if is_scaling else "offset": [float(f"{step:.10g}") for step in steps],
            "p_score": [float(f"{pair.p_score:.10g}") for pair in pairs],
            "similarity": self.similarity.tolist(),
            "columns": [pair.col_names for pair in pairs],
        }

    def write_table(self, folder: PathLike) -> None:
        """Write neighbours.tsv in a folder, with no space between the names of columns."""
        table = self.table()
        table["columns"] = [",".join(map(escape, names)) for names in table["columns"]]
        write_tsv(Path(folder, self.table_file), table)

    def _contents(self) -> Contents:
        return {}, [self._pairs._asdict() | {"n_compared": self.n_compared, "similarity": self.similarity}]

    @classmethod
    def from_store(cls, store: Store) -> Neighbours:
        arrays = store.chunk(0)
        pairs = Batch(*(arrays[name] for name in Batch._fields))
        return cls(store.matrix(), pairs, arrays["n_compared"], arrays["similarity"], **store.meta)

    def __repr__(self) -> str:
        lines = [f"<Neighbours of {self.parameters['row']}: {len(self):,} at δ={self.parameters['delta']:g}>"]
        lines += [
            f"  {name}: {len(pair.cols):,} of {compared:,} columns ({abridge(pair.col_names)})"
            for name, compared, pair in zip(self.row_names, self.n_compared, self[:5], strict=False)
        ]
        return "\n".join(lines + ["  ..."] * (len(self) > 5) + self.notes)
