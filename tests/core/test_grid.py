import numpy as np
import pytest
from naive import members

import patternfold as pf

X = np.random.default_rng(0).integers(0, 5, (25, 7)).astype(float)


def found(values, delta, **options):
    return set(members(pf.mine(values, delta, 4, 3, **options)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_decimals_mean_what_was_typed(dtype):
    values = np.array([[0.3, 0.1], [0, 0]], dtype)
    assert [len(pf.mine(values, d, 2, 2)) for d in (0.2, 0.3 - 0.1, dtype(0.2), 0.1999)] == [1, 1, 1, 0]


@pytest.mark.parametrize("delta", [0, 2])
@pytest.mark.parametrize("unit", [0.01, np.pi, 1 / 3, 1e-12, 1e-200, 1e6, 1e25, 1e300])
def test_units_do_not_matter(unit, delta):
    assert found(X * unit, delta * unit) == found(X, delta) != set()


@pytest.mark.parametrize("unit", [1, 0.1, np.pi])
def test_offsets_do_not_matter(unit):
    rng = np.random.default_rng(1)
    offsets = 1e7 + 1000 * rng.normal(size=(25, 1)) + 50 * rng.normal(size=7)
    assert found(X * unit + offsets, unit) == found(X, 1)


@pytest.mark.parametrize("unit", [1, 0.01, np.pi])
@pytest.mark.parametrize("outlier", [1e9, -1e17, 1e300])
def test_one_huge_value_only_excludes_itself(unit, outlier):
    wild, without = X * unit, X.copy()
    wild[3, 2], without[3, 2] = outlier, np.nan
    assert found(wild, unit) == found(without, 1)


def test_a_row_with_a_huge_offset_still_belongs():
    values = X * np.pi
    values[0] += 1e10
    assert found(values, 1.5 * np.pi) == found(X, 1)


def test_data_exact_to_ten_places_is_found_at_zero():
    rng = np.random.default_rng(2)
    values = rng.normal(size=(30, 8))
    values[:6, :4] = rng.normal(size=(6, 1)) + rng.normal(size=4)
    assert found(values.round(10), 0) == {(tuple(range(6)), tuple(range(4)))}
    values[0, 0] += 1e-7
    assert (tuple(range(6)), tuple(range(4))) not in found(values, 0)


def test_large_whole_numbers_are_exact():
    assert found(X + 2.0**52, 0) == found(X, 0)


def test_scaling_allows_a_flipped_row_but_no_zero():
    values = np.array([[1, -2, 3, 0], [-2, 4, -6, 0], [3, -6, 9, 0], [1, 2, 3, 0]])
    assert members(pf.mine(values, 0, 3, 3, pattern="scale")) == [((0, 1, 2), (0, 1, 2))]
    assert members(pf.mine(values, 1e9, 3, 3, pattern="scale")) == [((0, 1, 2), (0, 1, 2))]
