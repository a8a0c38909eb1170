import numpy as np
import pytest
from scipy.sparse import csr_array

import patternfold as pf

describe = pf.Cluster.describe


def whole(matrix, pattern="shift"):
    return pf.Cluster(matrix, *map(np.arange, matrix.shape), pattern, 0)


@pytest.mark.parametrize(
    ("first", "words"),
    [
        ([1, 1, 3, 3], "rate C and D about two stars above B and A."),
        ([1, 1.5, 1, 1], "rate B about half a star above D, C and A."),
        ([1, 2, 3, 4], "rate D and C on average two stars above A and B."),
        ([9, 7.5, 7.5, 7.5], "rate A about one and a half points above D, C and B."),
        ([2, 2, 2, 2], "each give much the same rating to A, B, C and D."),
    ],
)
def test_ratings(first, words):
    ratings = pf.Matrix(csr_array(np.add.outer([0, 1, 0.5], first)), col_names=[5, 6, 7, 8], absent="missing")
    titled = pf.with_titles(ratings, {5: "A", 6: "B", 7: "C", 8: "D"})
    assert describe(whole(titled)) == f"These 3 users {words}"


def test_other_matrices():
    matrix = pf.Matrix([[1, 1, 1, 1, 1, 8], [-2, -2, -2, -2, -2, -16]])
    assert describe(whole(matrix, "scale")) == (
        "These 2 rows are about 8 times as large in column 5 as in columns 4, 3, 2 and 2 more."
    )
    genes = pf.Matrix([[0.1, 1.3], [1.1, 2.3]], col_names=["cold", "hot"])
    assert describe(whole(genes)) == "These 2 rows are about 1.2 higher in hot than in cold."
