"""The checked matrix that every search starts from."""

import sys
from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from patternfold.core.anndata_fields import EMBEDDINGS, anndata_fields
from patternfold.core.errors import InputError, check_choice
from patternfold.core.large import PIECE_ENTRIES, csr_copy, float_type, floats_copy
from patternfold.core.preparation import Preparation

if TYPE_CHECKING:
    import pandas as pd


class Matrix:
    """Values with their row and column ids. NaN is missing.

    Attributes
    ----------
    values : ndarray or scipy.sparse.csr_array of shape (n_rows, n_cols)
        float32 or float64. Without `copy` it may share memory with the caller's array.
    absent : {"zero", "missing"} or None
        What a cell that a sparse matrix does not store means. None for dense values.
    row_names, col_names : ndarray of str
        Ids as typed, repeats included. Positions stand in where there are none.
    row_annotations, col_annotations : dict of str to list of str
        Descriptive columns that were kept out of the values.
    embedding : (str, ndarray of shape (n_cols, 2)) or None
        A map of the columns to draw activities on, and its kind: "umap", "tsne", "spatial" or "pca".
    owns_values : bool
        Whether nothing else can change the values, so that a result may keep them without a copy.
    preparation : Preparation
        In a result's matrix, what the data was taken to be and what was done to it.
    source : dict
        JSON-ready facts on where the matrix came from and how it was read.
    """

    def __init__(
        self,
        values: Any,
        row_names: Iterable[object] | None = None,
        col_names: Iterable[object] | None = None,
        *,
        absent: str | None = None,
        row_annotations: Mapping[str, Iterable[object]] | None = None,
        col_annotations: Mapping[str, Iterable[object]] | None = None,
        embedding: tuple[str, Any] | None = None,
        source: Mapping[str, Any] | None = None,
        preparation: Preparation | None = None,
        copy: bool = False,
    ) -> None:
        self.is_sparse = _is_instance(values, "scipy.sparse", "sparray", "spmatrix")
        self.values: Any = (
            _sparse_floats(values, absent, copy) if self.is_sparse else _dense_floats(values, copy)
        )
        self.owns_values = copy
        self.absent = absent if self.is_sparse else None
        self.shape: tuple[int, int] = self.values.shape
        if 0 in self.shape:
            raise InputError(f"the matrix is empty: {self.shape[0]} rows x {self.shape[1]} columns")
        self.given_row_names = _texts(row_names, self.shape[0], "row")
        self.given_col_names = _texts(col_names, self.shape[1], "column")
        self.row_annotations = {str(k): list(map(str, v)) for k, v in (row_annotations or {}).items()}
        self.col_annotations = {str(k): list(map(str, v)) for k, v in (col_annotations or {}).items()}
        self.embedding = embedding and _checked_embedding(*embedding, self.shape[1])
        self.source = dict(source or {})
        self.preparation = preparation or Preparation()
        self._refuse_infinities()

    @cached_property
    def row_names(self) -> np.ndarray:
        return np.array(self.given_row_names or [str(i) for i in range(self.shape[0])], dtype=object)

    @cached_property
    def col_names(self) -> np.ndarray:
        return np.array(self.given_col_names or [str(i) for i in range(self.shape[1])], dtype=object)

    @property
    def stored(self) -> np.ndarray:
        """All the values of a dense matrix, or those that a sparse one lists."""
        return self.values.data if self.is_sparse else self.values

    def replace(self, **changes: Any) -> Matrix:
        """A matrix like this one, with some constructor arguments changed."""
        if changes.keys() == {"preparation"}:  # Checking the values again would take a pass over them.
            matrix = copy(self)
            matrix.preparation = changes["preparation"]
            return matrix
        arguments = {
            "values": self.values,
            "row_names": self.given_row_names,
            "col_names": self.given_col_names,
            "absent": self.absent,
            "row_annotations": self.row_annotations,
            "col_annotations": self.col_annotations,
            "embedding": self.embedding,
            "source": self.source,
            "preparation": self.preparation,
        }
        matrix = Matrix(**(arguments | changes))
        matrix.owns_values |= self.owns_values
        return matrix

    def with_stored(self, stored: np.ndarray) -> Matrix:
        """A matrix like this one, with other values in place of those `stored`."""
        values = self.values
        return self.replace(
            values=type(values)((stored, values.indices, values.indptr), self.shape)
            if self.is_sparse
            else stored
        )

    def transpose(self) -> Matrix:
        return self.replace(
            values=self.values.T,
            row_names=self.given_col_names,
            col_names=self.given_row_names,
            row_annotations=self.col_annotations,
            col_annotations=self.row_annotations,
            embedding=None,
        )

    def block(self, rows: Any = slice(None), cols: Any = slice(None)) -> np.ndarray:
        """The dense values of some rows and columns (positions or slices), NaN where missing."""
        if not self.is_sparse and not isinstance(rows, slice) and not isinstance(cols, slice):
            return self.values[np.ix_(rows, cols)]
        part = self.values[rows][:, cols]
        if not self.is_sparse:
            return part
        stored = part.tocoo()
        dense = np.full(part.shape, np.nan if self.absent == "missing" else 0, part.dtype)
        dense[stored.row, stored.col] = stored.data
        return dense

    def to_frame(self) -> pd.DataFrame:
        """A dense copy under the matrix's own ids."""
        import pandas as pd

        return pd.DataFrame(self.block(), index=self.row_names, columns=self.col_names, copy=True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.block(), dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        layout = f"sparse, absent means {self.absent}" if self.is_sparse else "dense"
        return f"<Matrix {self.shape[0]:,} rows x {self.shape[1]:,} columns, {layout}>"

    def _refuse_infinities(self) -> None:
        if not any(np.isinf(end.reduce(self.stored, None, initial=0)) for end in (np.fmin, np.fmax)):
            return
        infinite = np.isinf(self.stored)
        if self.is_sparse:
            row, col = (axis[infinite.argmax()] for axis in self.values.tocoo().coords)
        else:
            row, col = np.unravel_index(infinite.argmax(), self.shape)
        raise InputError(
            f"row {self.row_names[row]!r}, column {self.col_names[col]!r} is infinite; "
            "give it a finite value or mark it missing"
        )


def as_matrix(data: Any, *, absent: str | None = None, layer: str | None = None) -> Matrix:
    """Check and copy an array, table, sparse array or AnnData. AnnData is turned so that genes are rows."""
    if _is_instance(data, "anndata", "AnnData"):
        matrix = Matrix(**anndata_fields(data, layer), absent=absent or "zero")
        matrix.owns_values = True
        return matrix
    if _is_instance(data, "mudata", "MuData"):
        raise InputError(f"pass one modality of the MuData, as in mdata['rna']; it has {', '.join(data.mod)}")
    if layer is not None:
        raise InputError("layer applies to AnnData only")
    if isinstance(data, Matrix):
        if data.owns_values and (not data.is_sparse or absent in (None, data.absent)):
            return data
        return data.replace(absent=absent or data.absent, copy=not data.owns_values)
    if _is_instance(data, "polars", "DataFrame"):
        import pandas as pd

        data = _indexed_frame(
            pd.DataFrame({name: cells.to_numpy() for name, cells in data.to_dict().items()})
        )
    elif _is_instance(data, "pyarrow", "Table"):
        data = _indexed_frame(data.to_pandas())
    if _is_instance(data, "pandas", "DataFrame"):
        return Matrix(_frame_values(data), data.index, data.columns, copy=True)
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError(f"expected a matrix, not a file name; pass patternfold.read({str(data)!r})")
    return Matrix(data, absent=absent, copy=True)


def _is_instance(value: object, module: str, *classes: str) -> bool:
    """isinstance without an import: a module that is not loaded has no instances."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def _indexed_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """A table's ids are in the index that pandas stored with it, or else in a first column of text."""
    import pandas as pd

    if frame.index.names != [None] or not isinstance(frame.index, pd.RangeIndex):
        return frame.set_axis(frame.index.get_level_values(0))
    has_ids = frame.size and pd.api.types.infer_dtype(frame.iloc[:, 0].to_numpy()) == "string"
    return frame.set_index(frame.columns[0]) if has_ids else frame


def _frame_values(frame: pd.DataFrame) -> np.ndarray:
    kinds = set(frame.dtypes)
    if all(kind.kind in "fiub" for kind in kinds):
        return frame.to_numpy(np.float32 if kinds == {np.dtype("float32")} else np.float64, na_value=np.nan)
    values = np.empty(frame.shape)
    for position, (name, column) in enumerate(frame.items()):
        try:
            values[:, position] = column.astype(object).to_numpy(np.float64, na_value=np.nan)
        except TypeError, ValueError:
            raise InputError(f"column {name!r} is not numeric; drop it or make it the index") from None
    return values


def _dense_floats(data: Any, copy: bool) -> np.ndarray:
    try:
        values = np.asarray(data)
        if values.dtype.kind in "cmM":
            raise TypeError(f"got {values.dtype}")
        if copy and values.ndim == 2 and values.size > PIECE_ENTRIES and values.flags.c_contiguous:
            values = floats_copy(values, float_type(values))
        else:
            values = values.astype(float_type(values), copy=copy)
    except (TypeError, ValueError) as error:
        raise InputError(f"the matrix must be a rectangle of real numbers: {error}") from None
    if values.ndim != 2:
        raise InputError(f"the matrix must have rows and columns; got shape {values.shape}")
    return np.where(data.mask, np.nan, values) if _is_instance(data, "numpy.ma", "MaskedArray") else values


def _sparse_floats(data: Any, absent: str | None, copy: bool) -> Any:
    from scipy.sparse import csr_array

    if absent is None:
        raise InputError('say what an unstored cell of a sparse array means: absent="zero" or "missing"')
    check_choice("absent", absent, ("zero", "missing"))
    if data.ndim != 2 or data.dtype.kind == "c":
        raise InputError(f"the matrix must be a rectangle of real numbers; got {data.dtype} {data.shape}")
    is_ready = data.format == "csr" and data.dtype == float_type(data) and not copy
    if is_ready and data.has_canonical_format:
        return csr_array(data)
    if data.format in ("csr", "csc"):
        dtype = float_type(data.data, are_counts=absent == "zero")
        values = csr_copy(data.data, data.indices, data.indptr, data.shape, data.format == "csr", dtype)
    else:
        values = csr_array(data, dtype=float_type(data), copy=True)
    if not values.has_canonical_format:
        values.sum_duplicates()
    return values


def _checked_embedding(kind: str, places: Any, n_cols: int) -> tuple[str, np.ndarray]:
    check_choice("the embedding's kind", kind, EMBEDDINGS)
    if np.shape(places) != (n_cols, 2):
        raise InputError(f"the embedding needs two numbers for each of {n_cols:,} columns")
    return kind, np.array(places, np.float32)


def _texts(names: Iterable[object] | None, count: int, axis: str) -> list[str] | None:
    if names is None:
        return None
    texts = [str(name) for name in names]
    if len(texts) != count:
        raise InputError(f"{len(texts):,} {axis} names for {count:,} {axis}s")
    return texts
