"""What every kind of result can do: be a table, be saved, and show in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from patternfold.core.matrix import Matrix
from patternfold.results.registry import NOTEBOOK_VIEW, resolve
from patternfold.results.storage import Arrays, PathLike, Store, claim
from patternfold.results.tsv import write_tsv

if TYPE_CHECKING:
    import pandas as pd

# The manifest's entries beside `parameters` and `notes`, and the chunks of arrays.
Contents = tuple[dict[str, Any], Iterable[Arrays]]


class Displayed:
    """A result, or one item of it. `kind` is its key in the registry."""

    kind: ClassVar[str]

    def _repr_html_(self) -> str:
        return resolve(NOTEBOOK_VIEW)(self)


class Result(Displayed, ABC):
    """The whole result of a method: the `matrix` analysed, the `parameters` used, and `notes` on the run."""

    table_file: ClassVar[str]
    matrix: Matrix
    parameters: dict[str, Any]
    notes: list[str]

    @abstractmethod
    def table(self) -> Mapping[str, Any]:
        """Named columns, as lists or arrays."""

    @abstractmethod
    def _contents(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def from_store(cls, store: Store) -> Result:
        """Read what `save` wrote, in any version of the format."""

    def to_frame(self) -> pd.DataFrame:
        """`table` as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.table())

    def write_table(self, folder: PathLike) -> None:
        """Write `table` in a folder, under the name `table_file`."""
        write_tsv(Path(folder, self.table_file), self.table())

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `patternfold.load` opens."""
        meta, chunks = self._contents()
        with claim(folder, overwrite):
            store = Store.create(folder, self.kind, self.matrix)
            for arrays in chunks:
                store.append(arrays)
            store.commit({"parameters": self.parameters, "notes": self.notes} | meta)


def result_of(value: Any) -> Any:
    """The result that a fitted estimator holds, or else the value itself."""
    return getattr(value, "result_", getattr(value, "clusters_", value))
