"""What the data is taken to be, and that nothing hangs on a hair."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patternfold as pf
from patternfold.core.recognition import recognise


def with_program(rng, shape):
    """Standard normal values, of which the first 30 rows share a pattern."""
    values = rng.normal(size=shape)
    values[:30] = 0.4 * values[:30] + 1.2 * rng.normal(size=shape[1])
    return values


def _co_fractionation(rng, z):
    peaks = np.r_[np.full(30, 40), rng.uniform(0, z.shape[1], len(z) - 30)][:, None]
    amounts = np.exp(12 + 0.5 * z - (np.arange(z.shape[1]) - peaks) ** 2 / 200)
    return np.where(amounts > 3000, amounts, 0)


def _z_scored_arrays(rng, z):
    values = np.maximum(z, -0.3)
    return (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)


MANY_ZEROS = {
    "mutations": lambda rng, z: (z > 1).astype(float),
    "methylation": lambda rng, z: np.clip(np.rint(15 + 45 * z), 0, 100),
    "survey": lambda rng, z: np.clip(np.rint(0.5 + z), 0, 3),
    "zero-filled ratings": lambda rng, z: np.where(z > 0.5, np.clip(np.rint(3 * z), 1, 5), 0),
    "z-scored arrays": _z_scored_arrays,
    "co-fractionation": _co_fractionation,
}


def rows_kept(found, again):
    """The mean best Jaccard of the first result's rows in the second."""
    return np.mean(
        pf.metrics.jaccard(*([(c.rows, [0]) for c in each] for each in (found, again))).max(axis=1)
    )


@pytest.mark.parametrize("name", MANY_ZEROS)
def test_many_zeros_do_not_make_single_cells(name):
    rng = np.random.default_rng(0)
    assert (
        recognise(pf.Matrix(MANY_ZEROS[name](rng, with_program(rng, (400, 300))))).preparation.kind == "bulk"
    )


@pytest.mark.parametrize("name", ["mutations", "methylation"])
def test_the_hundredth_column_changes_nothing(name):
    rng = np.random.default_rng(0)
    values = MANY_ZEROS[name](rng, with_program(rng, (400, 100)))
    for width in (99, 100):
        assert pf.metrics.recovery(pf.discover(values[:, :width]), [(range(30), range(width))]) > 0.9


def test_both_searches_agree_where_counts_become_cells():
    counts = pf.datasets.make_cells((600, 100), (0.4, 0.25), depth=500, strength=4, random_state=0)[
        0
    ].toarray()
    narrower, wider = pf.discover(counts[:, :99]), pf.discover(counts)
    assert (narrower.preparation.kind, wider.preparation.kind) == ("bulk", "cells")
    assert rows_kept(wider, narrower) > 0.85


@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**16), n_cols=st.sampled_from([20, 50, 99]))
def test_small_changes_leave_the_clusters_much_the_same(tmp_path_factory, seed, n_cols):
    rng = np.random.default_rng(seed)
    levels = np.r_[rng.uniform(4, 8, 30), rng.normal(4, 2, 470)][:, None]
    logs = levels + 0.5 * with_program(rng, (500, n_cols + 1)) + rng.normal(0, 0.3, n_cols + 1)
    wider = rng.poisson(np.exp(logs)).astype(float)
    counts, place = wider[:, :-1], (rng.integers(500), rng.integers(n_cols))
    holed, negative = counts.copy(), counts.copy()
    holed[place], negative[place] = np.nan, -0.1
    pd.DataFrame(counts).rename("g{}".format).rename(columns="s{}".format).to_csv(
        path := tmp_path_factory.mktemp("counts") / "counts.csv"
    )
    found = pf.discover(counts)
    assert found.preparation.scale == "linear"
    for changed in (
        wider,
        holed,
        negative,
        counts / 1000,
        np.log1p(counts),
        np.log10(1 + counts),
        pf.read(path),
    ):
        again = pf.discover(changed)
        assert min(rows_kept(found, again), rows_kept(again, found)) > 0.85


def test_the_guesses_are_shown_saved_and_overruled(command, tmp_path):
    counts = pf.datasets.make_noise((300, 12), "counts", random_state=0)
    found = pf.discover(counts, top_rows=200, standardize=True)
    assert all(words in str(found.preparation) for words in ("bulk", "linear", "100", "for depth"))
    found.save(tmp_path / "run")
    assert pf.load(tmp_path / "run").preparation == found.preparation

    np.testing.assert_array_equal(pf.discover(counts, scale="other").matrix.values, counts)
    assert pf.similar(counts, 0, kind="cells").matrix.preparation.kind == "cells"
    assert pf.PCluster(scale="log2").fit(counts).clusters_.preparation.pseudocount is None
    np.save(tmp_path / "counts.npy", counts)
    assert "taken for single cells" in command("discover", "counts.npy", "--kind", "cells").stderr
    with pytest.raises(pf.InputError, match="kind"):
        pf.discover(counts, kind="genes")


def test_zero_is_unrated_if_the_values_are_said_to_be_ratings():
    ratings = pf.datasets.make_ratings((200, 100), 3000, 2, group_shape=(15, 6), random_state=0)[0]
    listed = recognise(ratings)
    filled = recognise(pf.Matrix(np.nan_to_num(listed.block())), kind="ratings")
    np.testing.assert_array_equal(filled.block(), listed.block())


def test_samples_in_the_rows_are_noticed_though_clusters_are_found():
    rng = np.random.default_rng(0)
    found = pf.discover((rng.normal(8, 2, (600, 1)) + with_program(rng, (600, 24))).T, alpha=1)
    assert len(found)
    assert any("--transpose" in note for note in found.notes)


def test_logged_proteins_have_zero_for_undetected():
    rng = np.random.default_rng(0)
    logs = rng.normal(24, 2, (400, 1)) + 0.5 * with_program(rng, (400, 30))
    found = pf.discover(np.where(logs > 22, logs, 0))
    np.testing.assert_array_equal(np.isnan(found.matrix.values), logs <= 22)
