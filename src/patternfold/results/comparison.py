"""The result of `compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from patternfold.core.ids import abridge, short_names
from patternfold.core.matrix import Matrix
from patternfold.results.base import Contents, Result
from patternfold.results.storage import PathLike, Store
from patternfold.results.tsv import write_tsv

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False, eq=False)
class Comparison(Result):
    """The programs that recur in several runs, the commonest first.

    Attributes
    ----------
    matrix : Matrix
        Genes x runs: 1 where a run searched the gene. A gene has its id in the first run that has it.
    rows : list of list of int
        Each program's consensus genes, as rows of `matrix`, those that most runs hold first.
    match_table : dict of str to list
        What `matches` gives as a DataFrame.
    """

    kind, table_file = "comparison", "programs.tsv"

    matrix: Matrix
    rows: list[list[int]]
    match_table: dict[str, list[Any]]
    parameters: dict[str, Any]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def genes(self) -> list[list[str]]:
        """Each program's consensus genes."""
        return [self.matrix.row_names[rows].tolist() for rows in self.rows]

    @property
    def matches(self) -> pd.DataFrame:
        """A line per `program` and `run`, with its `status` there.

        Where it is present: the cluster that is its `member`, that one's `n_genes`, and its `overlap` and
        `p_value` with the likest cluster of another run.
        """
        import pandas as pd

        return pd.DataFrame(self.match_table).astype(dict.fromkeys(("member", "n_genes", "overlap"), "Int64"))

    @property
    def presence(self) -> pd.DataFrame:
        """Programs x runs: "present", "absent", or "not measured" if the run lacks most of the genes."""
        import pandas as pd

        statuses = np.reshape(self.match_table["status"], (len(self), self.matrix.shape[1]))
        return pd.DataFrame(statuses, columns=self.matrix.col_names).rename_axis("program")

    def table(self) -> dict[str, Any]:
        """One line per program: its name, the runs that have it and lack it, and its genes."""
        presence, runs = self.presence.to_numpy(), self.matrix.col_names
        return {
            "program": list(range(len(self))),
            "name": [", ".join(short_names(self.matrix, rows[:3])) for rows in self.rows],
            "n_genes": list(map(len, self.rows)),
            "n_runs": (presence == "present").sum(axis=1).tolist(),
            **{
                status.replace(" ", "_"): [runs[line == status].tolist() for line in presence]
                for status in ("present", "absent", "not measured")
            },
            "genes": self.genes,
        }

    def write_table(self, folder: PathLike) -> None:
        """Write programs.tsv and matches.tsv."""
        super().write_table(folder)
        write_tsv(Path(folder, "matches.tsv"), self.match_table)

    def _contents(self) -> Contents:
        return {"genes": self.rows, "matches": self.match_table}, []

    @classmethod
    def from_store(cls, store: Store) -> Comparison:
        return cls(store.matrix(), *(store.meta[key] for key in ("genes", "matches", "parameters", "notes")))

    def __repr__(self) -> str:
        return f"<Comparison: {len(self)} programs recur in {abridge(self.matrix.col_names.tolist())}>"
