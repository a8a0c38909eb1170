"""The largest clusters seen so far, and what is proved of the others."""

import numpy as np

from patternfold.results.batch import Batch

# Minus the cells, then the rows and the columns: these sort in the order of the answer.
Entry = tuple[int, tuple[int, ...], tuple[int, ...]]


class Shortlist:
    """`picks` are final. `entries` are the largest seen that overlap no pick by more than `max_overlap`.

    No cluster that could be an entry and is not yet seen has more than `most_rows[width]` rows.
    """

    def __init__(self, n_wanted: int, max_overlap: float, picks: list[Entry], most_rows: np.ndarray) -> None:
        self.n_wanted, self.max_overlap, self.picks, self.most_rows = n_wanted, max_overlap, picks, most_rows
        self.entries: list[Entry] = []
        self._rows_at_first = most_rows.copy()

    @property
    def most(self) -> int:
        """The cells of the largest cluster seen."""
        return -min(self.picks + self.entries, default=(0,))[0]

    @property
    def least(self) -> int:
        """The cells that a new entry needs."""
        return -self.entries[-1][0] if len(self.picks) + len(self.entries) == self.n_wanted else 1

    @property
    def bounds(self) -> np.ndarray:
        """For each width, the most cells of a cluster not yet seen."""
        return self.most_rows * np.arange(len(self.most_rows))

    @property
    def upper_bound(self) -> int:
        """The most cells of a cluster that is left out, unless for its overlap."""
        return max(int(self.bounds.max()), self.least)

    def add(self, batch: Batch) -> None:
        batch = self._distinct(
            batch.take(np.flatnonzero(batch.n_rows * batch.n_cols >= self.least)), self.picks
        )
        sizes, entries = batch.n_rows * batch.n_cols, set(self.entries)
        n_places = self.n_wanted - len(self.picks)
        for index in np.flatnonzero(sizes >= np.sort(sizes)[-n_places:][:1]).tolist():
            rows, cols = batch.members(index)
            entries.add((-int(sizes[index]), tuple(rows.tolist()), tuple(cols.tolist())))
        self.entries = sorted(entries)[:n_places]

    def best(self) -> list[Entry]:
        """The picks, then each entry that overlaps no earlier one too much."""
        best = list(self.picks)
        for entry in self.entries:
            if self.max_overlap == 1 or self._distinct(as_batch([entry]), best).size:
                best.append(entry)
        return best

    def following(self) -> Shortlist | None:
        """Once the entries are proved: the list for the places that overlap leaves open, if any."""
        picks = self.best()
        if len(picks) == self.n_wanted or len(self.picks) + len(self.entries) < self.n_wanted:
            return None
        most_rows = np.minimum(self._rows_at_first, self.least // np.arange(len(self.most_rows)).clip(1))
        return Shortlist(self.n_wanted, self.max_overlap, picks, most_rows)

    def _distinct(self, batch: Batch, others: list[Entry]) -> Batch:
        """The clusters whose cell Jaccard with each of `others` is at most `max_overlap`."""
        for _, rows, cols in others:
            shared = np.add.reduceat(np.isin(batch.rows, rows), batch.row_starts[:-1])
            shared *= np.add.reduceat(np.isin(batch.cols, cols), batch.col_starts[:-1])
            overlap = shared / (batch.n_rows * batch.n_cols + len(rows) * len(cols) - shared)
            batch = batch.take(np.flatnonzero(overlap <= self.max_overlap))
        return batch


def as_batch(entries: list[Entry]) -> Batch:
    return Batch.from_members(entry[1:] for entry in entries)
