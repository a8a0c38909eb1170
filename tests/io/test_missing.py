import io

import numpy as np
import pytest

import patternfold as pf


def table(low, high, code, count):
    values = np.random.default_rng(0).integers(low, high + 1, (200, 6)).astype(float)
    values[5 : 5 + count, 2] = code
    np.savetxt(text := io.StringIO(), values, "%g")
    return text.getvalue(), values


@pytest.mark.parametrize(
    ("low", "high", "code", "count"),
    [
        (0, 600, -1, 1),
        (1, 5, -1, 20),
        (0, 600, 999, 5),
        (-50, 50, -9999, 2),
        (-10, 10, 99, 30),
        (0, 9000, -999, 3),
    ],
)
def test_a_plain_code_must_be_settled(low, high, code, count, read):
    text, values = table(low, high, code, count)
    with pytest.raises(pf.InputError, match=f"{code} looks like .* --missing {code} .* --missing none"):
        read(text)
    np.testing.assert_array_equal(read(text, missing="none").values, values)
    np.testing.assert_array_equal(read(text, missing=code).values, np.where(values == code, np.nan, values))


@pytest.mark.parametrize(
    ("low", "high", "code", "count"),
    [(-1, 1, -1, 9), (-2, 600, -1, 9), (0, 5000, 999, 9), (0, 999, 999, 9), (0, 99, 99, 9), (0, 300, 999, 1)],
)
def test_ordinary_values_pass(low, high, code, count, read):
    text, values = table(low, high, code, count)
    np.testing.assert_array_equal(read(text).values, values)


def test_a_code_at_each_end_does_not_hide_the_other(read):
    text, _ = table(0, 50, 9999, 4)
    with pytest.raises(pf.InputError, match="9999 looks like"):
        read(text + "-9999 -9999 1 2 3 4\n")


def test_naming_one_code_does_not_pass_another(read):
    with pytest.raises(pf.InputError, match="9999 looks like"):
        read(table(0, 50, 9999, 4)[0], missing=-1)


def test_zero_as_missing_in_a_sparse_file(read):
    matrix = read("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 0\n", missing=0)
    assert (matrix.absent, matrix.values.nnz) == ("missing", 1)


@pytest.mark.parametrize("code", [0, 0.0, "0,0"])
def test_zero_is_missing_however_it_is_spelt(code, read):
    assert np.isnan(read("g,a,b\nx,0,2\ny,3,4\n", missing=code).values).tolist() == [[1, 0], [0, 0]]
