import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import patternfold as pf

VALUES = [[1.0, 2, 4], [3, 4, 6], [5, 6, 8]]


def _anndata(values):
    data = pytest.importorskip("anndata").AnnData(values.T)
    return data, data.X


def _sparse(values):
    data = csr_array(values)
    return data, data.data


# Each gives an input, and the caller's array that it is a view of.
HOLDERS = {
    "array": lambda values: (values, values),
    "float32": lambda values: (small := values.astype(np.float32), small),
    "frame": lambda values: (pd.DataFrame(values, copy=False), values),
    "Matrix": lambda values: (pf.Matrix(values), values),
    "sparse": _sparse,
    "AnnData": _anndata,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_result_keeps_its_values_when_the_input_changes(holder):
    data, memory = HOLDERS[holder](np.array(VALUES))
    found = pf.mine(data, 0, 3, 3, absent="missing")
    memory[...] = 0
    assert found[0].values.tolist() == VALUES


@pytest.mark.parametrize(
    "method",
    [
        lambda X: pf.discover(X, 1),
        lambda X: pf.similar(X, 0),
        lambda X: pf.dimension_clusters(X, 1),
        lambda X: pf.low_rank_submatrices(X),
        lambda X: pf.recommend(X, 0),
    ],
    ids=["discover", "similar", "dimension", "submatrices", "recommend"],
)
def test_no_method_keeps_the_callers_array(method):
    values = np.random.default_rng(0).integers(1, 6, (40, 8)).astype(float)
    values[0, 0] = np.nan
    assert not np.shares_memory(method(pf.Matrix(values)).matrix.values, values)


@pytest.mark.parametrize(("library", "make"), [("polars", "DataFrame"), ("pyarrow", "table")])
def test_tables_without_an_index_keep_their_names(library, make):
    table = getattr(pytest.importorskip(library), make)
    columns = {"a": [1, 3, 5], "b": [2.0, 4.0, 6.0], "c": [4, None, 8]}
    assert pf.mine(table(columns), 0, 3, 2)[0].col_names == ["a", "b"]
    found = pf.mine(table({"gene": ["x", "y", "z"], **columns}), 0, 2, 3)
    assert (found[0].row_names, found[0].col_names) == (["x", "z"], ["a", "b", "c"])
    with pytest.raises(pf.InputError, match="'note' is not numeric"):
        pf.mine(table({**columns, "note": ["p", "q", "r"]}), 0, 2, 2)
