import numpy as np
import pytest

from patternfold.core.grid import to_grid
from patternfold.discovery.maximal import admit, least_delta


def span(block):
    gaps = block[:, :, None] - block[:, None, :]
    return (gaps.max(axis=0) - gaps.min(axis=0)).max()


@pytest.mark.parametrize(("shape", "limit"), [((200, 6), 12), ((60, 20), 24), ((25, 150), 33)])
def test_lines_are_admitted_as_by_the_definition(shape, limit):
    rng = np.random.default_rng(0)
    X = (
        np.rint(rng.normal(0, 3.5, shape))
        + rng.integers(0, 999, (shape[0], 1))
        + rng.integers(0, 999, shape[1])
    )
    X[rng.integers(shape[0], size=3), 2] = np.nan
    queue, expected = rng.permutation(shape[0]), []
    for row in queue:
        if span(X[[*expected, row]]) <= limit:
            expected.append(row)
    assert 3 < len(expected) < shape[0] - 3
    assert admit(to_grid(X).cells, queue, np.arange(shape[1]), limit, 0).tolist() == expected


@pytest.mark.parametrize(("corner", "delta"), [(0.3, 0), (0.5, 0.2), (0.423, 0.13), (1234.3, 1300)])
def test_delta_is_rounded_up_to_two_digits(corner, delta):
    grid = to_grid(np.array([[0, 0.1], [0.2, corner]]))
    assert least_delta(grid, grid.cells) == delta
