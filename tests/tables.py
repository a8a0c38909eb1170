"""What each figure's downloaded table must hold, worked out from the result alone."""

import io

import numpy as np
import pandas as pd

import patternfold as pf
from patternfold.results.tsv import escape


def check(result, position, title, text):
    """`position` is that of the figure's card, or None for a figure of the whole result."""
    ids = dict.fromkeys(["row", "column"], str)
    table = pd.read_csv(io.StringIO(text), sep="\t", index_col=0, quoting=3, dtype=ids)
    table = table.drop(columns="name", errors="ignore")
    if hasattr(result, "labels"):
        _of_points(result, position, title, table)
    elif position is None:
        _of_result(result, title, table)
    else:
        _of_item(result[position], title, table)


def _close(found, expected):
    expected = np.asarray(expected, float)
    assert np.shape(found) == expected.shape
    np.testing.assert_allclose(np.asarray(found, float), expected, rtol=1e-5, atol=1e-5)


def _same(table, expected):
    """The same ids, in any order, with the same numbers."""
    expected = expected.rename(index=escape, columns=escape)
    assert (sorted(table.index), sorted(table.columns)) == (sorted(expected.index), sorted(expected.columns))
    _close(table.loc[expected.index, expected.columns], expected)


def _by_cluster(table, lines):
    expected = pd.DataFrame(lines).rename(index=str)
    _same(table.set_axis(expected.index), expected)


def _of_columns(matrix, table):
    assert table.index.tolist() == list(map(escape, matrix.col_names))
    for name in set(table) & set(matrix.col_annotations):
        assert table[name].astype(str).tolist() == list(map(escape, matrix.col_annotations[name]))
    if "UMAP 1" in table:
        _close(table[["UMAP 1", "UMAP 2"]], matrix.embedding[1])


def _of_result(result, title, table):
    match title.split(",")[0]:
        case "Map of the samples" | "Map of the cells":
            _of_columns(result.matrix, table)
        case "Activity by cluster and sample":
            _by_cluster(table, result.activity.sub(result.activity.median(axis=1), axis=0))
        case "Each cluster's pattern on its own columns":
            means = [pd.Series(each.values.mean(axis=0), each.col_names) for each in result]
            _by_cluster(table.dropna(axis=1, how="all"), [own - own.mean() for own in means])
        case "Each cluster's rows":
            _by_cluster(table, pd.DataFrame([pd.Series(1, each.row_names) for each in result]).fillna(0))
        case "Overlap":
            sets = [{(0 if c.is_of_cells else row, col) for row in c.rows for col in c.cols} for c in result]
            _close(table, [[100 * len(one & other) / len(one) for other in sets] for one in sets])
        case "Programs by run":
            _close(table, result.presence.map({"present": 1, "absent": 0}.get))
        case "What the patterns add":
            _close(table, [(item.baseline, item.prediction) for item in result])
        case _:
            raise AssertionError(title)


def _of_item(item, title, table):
    if title.startswith("Activity"):
        _of_columns(item.matrix, table)
        _close(table.iloc[:, -1], item.activity)
    elif title == "The votes":
        _close(table, [(term.vote, term.weight) for term in item.prediction_terms() if term.vote is not None])
    elif title == "Singular values":
        _close(table["singular value"], item.singular_values)
    else:
        values = pd.DataFrame(item.values, item.row_names, item.col_names)
        is_bulk = isinstance(item, pf.Cluster) and item.matrix.preparation.kind == "bulk"
        if title.endswith("removed") or (title == "In context" and is_bulk):
            values = values.sub(values.mean(axis=1), axis=0).div(item.factors, axis=0)
        _same(table, values)


def _of_points(found, cluster, title, table):
    match title.split(",")[0]:
        case "Points by cluster" | "Among the other points":
            _close(table, np.c_[found.matrix.values, found.labels])
        case "Points by dimension":
            _close(table, np.c_[found.matrix.values, found.dimension, found.labels])
        case "Dimension and density":
            _close(table, np.c_[found.dimension, found.density, found.labels])
        case "Local dimensions":
            _close(table.iloc[:, 1:].sum(), np.bincount(found.labels))
        case "Local growth curves":
            own = slice(None) if cluster is None else found.labels[found.curves.rows] == cluster
            _close(table["radius r"], found.curves.radii[own].ravel())
        case "Dimension against scale":
            _close(table.reset_index(), np.column_stack(found.intrinsic[:4]))
        case "Correlation integral":
            _close(table.reset_index(), np.column_stack(found.correlation[:3]))
        case _:
            raise AssertionError(title)
