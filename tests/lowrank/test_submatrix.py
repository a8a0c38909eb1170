import numpy as np
import pytest

import patternfold as pf
from patternfold.datasets import make_low_rank

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def members(blocks):
    pairs = (block if isinstance(block, tuple) else (block.rows, block.cols) for block in blocks)
    return sorted((rows.tolist(), cols.tolist()) for rows, cols in pairs)


@pytest.mark.parametrize(("side", "rank"), [(100, 2), (100, 5), (50, 2)])
def test_a_block_among_a_million_cells(side, rank):
    values, truth = make_low_rank(block=(side, side), ranks=rank, random_state=side + rank)
    found = pf.low_rank_submatrix(values, n_jobs=1)
    assert (members([found]), found.rank) == (members(truth), rank)
    np.testing.assert_allclose(found.singular_values, np.linalg.svd(found.values, compute_uv=False))


RNG = np.random.default_rng(0)
CHANGES = {
    "offset": lambda values: values * 1e-3 + 1e3,
    "column units": lambda values: values * RNG.lognormal(0, 2, values.shape[1]),
    "row levels": lambda values: values + RNG.normal(0, 3, (len(values), 1)),
    "missing cells": lambda values: np.where(RNG.random(values.shape) < 0.1, np.nan, values),
    "empty and constant lines": lambda values: np.pad(np.pad(values, (0, 9)), (0, 2), constant_values=np.nan),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_block_survives(change):
    values, truth = make_low_rank((300, 200), (50, 40))
    assert members(pf.low_rank_submatrices(CHANGES[change](values))) == members(truth)


@pytest.mark.parametrize("transpose", [False, True])
def test_columns_of_low_rank_whatever_their_offsets_and_units(transpose):
    rng = np.random.default_rng(0)
    values, [truth] = make_low_rank((200, 500), (200, 20), 5)
    values = (values + rng.normal(0, 10, 500)) * rng.lognormal(0, 2, 500)
    found = pf.low_rank_submatrix(values.T if transpose else values)
    assert (members([found]), found.rank) == (members([truth[::-1] if transpose else truth]), 6)


@pytest.mark.parametrize(
    ("shape", "block"), [((3000, 20), (200, 10)), ((30, 2000), (12, 200)), ((30, 30), (12, 12))]
)
@pytest.mark.parametrize("noise", [0, 0.05])
def test_shapes(shape, block, noise):
    values, truth = make_low_rank(shape, block, noise=noise)
    found = pf.low_rank_submatrix(values)
    assert pf.metrics.recovery([(found.rows, found.cols)], truth) > 0.98
    assert found.rank == 2


NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_t(2, shape),
    "sparse counts": lambda rng, shape: rng.poisson(0.1, shape),
    "ratings": lambda rng, shape: rng.integers(1, 6, shape),
    "row levels": lambda rng, shape: rng.normal(rng.normal(0, 5, (shape[0], 1)), 1, shape),
    "counts with row levels": lambda rng, shape: rng.poisson(rng.lognormal(2, 1.5, (shape[0], 1)), shape),
    "low counts with depths": lambda rng, shape: rng.poisson(
        rng.lognormal(0, 2, (shape[0], 1)) * rng.lognormal(0, 0.7, shape[1])
    ),
    "intensities on a floor": lambda rng, shape: np.maximum(
        rng.lognormal(rng.normal(4, 2, (shape[0], 1)), 1, shape), 20
    ),
    "overdispersed counts with depths": lambda rng, shape: rng.poisson(
        rng.lognormal(4, 1.5, (shape[0], 1)) * rng.lognormal(0, 0.5, shape[1]) * rng.gamma(20, 0.05, shape)
    ),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("shape", [(300, 200), (1000, 12), (12, 12)])
def test_noise_has_no_block(noise, shape):
    assert pf.low_rank_submatrix(NOISES[noise](np.random.default_rng(1), shape)) is None


@pytest.mark.parametrize("rank", [1, 2])
def test_a_block_among_overdispersed_counts(rank):
    rng, block = np.random.default_rng(7), (np.arange(60), np.arange(20))
    expression = rng.gamma(4, 0.25, (600, 60))
    expression[np.ix_(*block)] = rng.exponential(size=(60, rank)) @ rng.exponential(size=(rank, 20))
    counts = rng.poisson(rng.lognormal(7, 1.5, (600, 1)) * rng.lognormal(0, 0.5, 60) * expression)
    (found,) = pf.low_rank_submatrices(counts)
    assert found.rank == rank
    assert pf.metrics.recovery([found], [block]) > 0.85


def test_several_blocks_are_saved_and_the_same_on_any_threads(tmp_path):
    values, truth = make_low_rank((300, 300), (50, 50), ranks=[1, 2, 4])
    found = pf.low_rank_submatrices(values, n_jobs=2)
    assert members(found) == members(truth)
    assert sorted(block.rank for block in found) == [1, 2, 4]
    found.save(tmp_path / "run")
    again = pf.low_rank_submatrices(found.matrix, n_jobs=1)
    assert pf.load(tmp_path / "run").table() == found.table() == again.table()


def test_blocks_that_share_rows():
    values, [(rows, cols)] = make_low_rank((300, 200), (60, 40))
    spare_rows, spare_cols = np.setdiff1d(np.arange(300), rows), np.setdiff1d(np.arange(200), cols)
    second = np.union1d(rows[:15], spare_rows[:35]), spare_cols[:40]
    values[np.ix_(*second)] = make_low_rank((50, 40), (50, 40), random_state=1)[0]
    assert members(pf.low_rank_submatrices(values)) == members([(rows, cols), second])


def test_the_published_method_finds_part_of_a_block_and_none_in_noise():
    values, truth = make_low_rank((500, 500), (80, 80))
    found = pf.low_rank_submatrix(values, method="paper")
    assert pf.metrics.recovery([(found.rows, found.cols)], truth) > 0.3
    assert pf.low_rank_submatrix(np.random.default_rng(0).normal(size=(500, 500)), method="paper") is None


@pytest.mark.parametrize("values", [np.ones((50, 50)), np.eye(5), np.full((9, 9), np.nan)])
def test_too_little_to_search(values):
    with pytest.raises(pf.InputError, match="at least 6 rows"):
        pf.low_rank_submatrix(values)


@pytest.mark.parametrize(("kind", "rank"), [("V", 2), ("VI", 1)])
def test_shifting_and_scaling_blocks_of_a_public_benchmark(data, kind, rank):
    found = pf.low_rank_submatrices(pf.read(data / f"planted/square_15_15_type{kind}_data2.txt"))
    assert [(len(b.rows), len(b.cols), b.rank) for b in found] == [(15, 15, rank)] * 3
