"""The rows that move with one row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.ids import abridge, symbols_of, titles_of
from patternfold.core.matrix import Matrix
from patternfold.results.base import Contents, Result
from patternfold.results.batch import Batch
from patternfold.results.cluster import Cluster
from patternfold.results.storage import PathLike, Store
from patternfold.results.tsv import escape, write_tsv

_STRONGEST_COLUMNS = 3


def correlate(own: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each other row's Pearson correlation with one, its slope on it, and how many columns both have."""
    is_compared = ~np.isnan(others) & ~np.isnan(own)
    x, y = (np.where(is_compared, values, np.nan).astype(np.float64) for values in (own, others))
    for values in (x, y):
        values -= np.fmin.reduce(values, axis=1)[:, None]  # So that a constant row is exactly 0.
        values -= present_means(values, axis=1)[:, None]
        values[~is_compared] = 0
    cross, xx, yy = (np.einsum("ij,ij->i", *pair) for pair in ((x, y), (x, x), (y, y)))
    correlations = np.clip(cross / np.maximum(np.sqrt(xx) * np.sqrt(yy), 1e-300), -1, 1)
    return correlations, cross / np.maximum(xx, 1e-300), is_compared.sum(axis=1)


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
        From 0 to 1. Ranked by signal, it is how much the agreement tells, and all compared columns count as
        shared. At a δ, it is high when the shared columns are most of those compared, and much of both rows.
    correlations : ndarray of float
        Pearson's, on the columns compared. Negative for an inverted partner.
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

    @property
    def correlations(self) -> np.ndarray:
        return correlate(self.matrix.block([self.query])[0], self.matrix.block(self.rows))[0]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            kept = np.arange(len(self))[key]
            figures = self.n_compared[kept], self.similarity[kept]
            return Neighbours(self.matrix, self._pairs.take(kept), *figures, self.parameters, self.notes)
        rows, cols = (members.astype(np.intp) for members in self._pairs.members(range(len(self))[key]))
        pair = Cluster(self.matrix, rows, cols, self.parameters["pattern"], self.parameters["delta"] or 0.0)
        return replace(pair, delta=pair.p_score) if self.parameters["delta"] is None else pair

    def table(self) -> dict[str, list[Any]]:
        """One line per neighbour, with its gene symbol if the matrix has them."""
        table = self._signal_table() if self.parameters["delta"] is None else self._window_table()
        symbols = symbols_of(self.matrix, self.rows)
        return {"row": self.row_names} | ({"symbol": symbols} if any(symbols) else {}) | table

    def _signal_table(self) -> dict[str, list[Any]]:
        """A neighbour moves by `factor` times as much as the query, and most of all in `columns`."""
        own, others = self.matrix.block([self.query])[0], self.matrix.block(self.rows)
        correlations, factors, _ = correlate(own, others)
        strongest = []
        for other, factor in zip(others, factors, strict=True):
            products = (own - np.nanmedian(own)) * (other - np.nanmedian(other)) * np.sign(factor)
            cols = np.argsort(-products, kind="stable")[:_STRONGEST_COLUMNS]
            strongest.append(self.matrix.col_names[cols[products[cols] > 0]].tolist())
        return {
            "similarity": self.similarity.tolist(),
            "correlation": correlations.tolist(),
            "direction": ["inverted" if factor < 0 else "same" for factor in factors],
            "factor": factors.tolist(),
            "n_compared": self.n_compared.tolist(),
            "columns": strongest,
        }

    def _window_table(self) -> dict[str, list[Any]]:
        """On the shared `columns`, a neighbour is the query plus `offset`, or the query times `factor`."""
        is_scaling = self.parameters["pattern"] == "scale"
        pairs, steps = list(self), []
        for row, pair in zip(self.rows, pairs, strict=True):
            own, other = pair.values.astype(float)[:: 1 if row > self.query else -1]
            if is_scaling:
                steps.append(np.sign(other[0] / own[0]) * np.exp(np.log(np.abs(other / own)).mean()))
            else:
                steps.append((other - own).mean())
        return {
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
        delta, shown = self.parameters["delta"], self[:5]
        if delta is None:
            how, facts = "by signal", [f"r = {correlation:.2f}" for correlation in shown.correlations]
        else:
            how = f"at δ={delta:g}"
            facts = [
                f"{len(pair.cols):,} of {compared:,} columns ({abridge(pair.col_names)})"
                for compared, pair in zip(shown.n_compared, shown, strict=True)
            ]
        lines = [f"<Neighbours of {self.parameters['row']}: {len(self):,} {how}>"]
        lines += map("  {}: {}".format, titles_of(self.matrix, shown.rows, "row"), facts, strict=False)
        return "\n".join(lines + ["  ..."] * (len(self) > 5) + self.notes)
