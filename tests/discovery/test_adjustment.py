import numpy as np
import pandas as pd
import pytest

import patternfold as pf
from patternfold.core.adjustment import covariate_basis, without_covariates
from patternfold.stats.covariates import read_covariates

BATCHES = np.arange(24) % 3


def with_batch(values, batches, rng):
    effects = rng.normal(0, 2, (len(values), batches.max() + 1))
    return values + effects[:, batches] * (rng.random((len(values), 1)) < 0.3)


def test_rows_with_holes_get_their_own_least_squares_fit():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.eye(3)[BATCHES], 1e9 + 1e4 * rng.normal(size=24)])
    values = np.where(rng.random((20, 24)) < 0.2, np.nan, rng.normal(size=(20, 24)))
    values[0, BATCHES == 0], values[1] = np.nan, rng.normal(size=24)
    adjusted = without_covariates(values, covariate_basis(design))
    design[:, 3] -= 1e9
    for row, result in zip(values, adjusted, strict=True):
        has = ~np.isnan(row)
        residuals = row[has] - design[has] @ np.linalg.lstsq(design[has], row[has], rcond=None)[0]
        np.testing.assert_allclose(result[has], residuals + row[has].mean(), atol=1e-6)
        assert np.isnan(result[~has]).all()


@pytest.mark.parametrize("n_batches", [2, 6, 12])
@pytest.mark.parametrize("kind", ["triplicates", "counts", "floors"])
def test_noise_with_a_batch_gives_nothing(kind, n_batches):
    rng = np.random.default_rng(0)
    batches = rng.permutation(np.arange(24) % n_batches)
    if kind == "counts":
        noise = rng.poisson(
            2 ** with_batch(rng.normal(rng.normal(3, 3, (800, 1)), 0.3, (800, 24)), batches, rng)
        )
    elif kind == "floors":
        noise = np.maximum(rng.normal(rng.normal(5, 2, (2000, 1)), 0.5, (2000, 24)), rng.normal(4, 0.5, 24))
    else:
        noise = with_batch(rng.normal(np.repeat(rng.normal(size=(800, 8)), 3, axis=1), 0.2), batches, rng)
    scopes = {cluster.scope for cluster in pf.discover(noise, adjust_for=batches)}
    assert scopes <= ({"broad"} if kind == "triplicates" else set())


def test_the_batch_goes_and_the_program_stays_however_it_is_named(command, tmp_path):
    rng = np.random.default_rng(0)
    values, names = rng.normal(0, 0.3, (400, 24)), [f"s{j}" for j in range(24)]
    values[:20] += rng.normal(size=24)
    values[10:60] += 3 * (BATCHES == 1)
    frame, sheet = (
        pd.DataFrame(values, columns=names).rename("g{}".format),
        pd.Series(BATCHES, names, name="run"),
    )
    assert any(59 in cluster.rows for cluster in pf.discover(frame))
    for adjust_for in (sheet[::-1], sheet.to_dict(), [f"b{batch}" for batch in BATCHES]):
        assert [c.rows.tolist() for c in pf.discover(frame, adjust_for=adjust_for)] == [list(range(20))]

    frame.to_csv(tmp_path / "x.csv")
    sheet.to_csv(tmp_path / "sheet.csv")
    done = command("discover", "x.csv", "--samples", "sheet.csv", "--adjust-for", "run", "-o", "out")
    assert "adjusted for run (3 groups)" in done.stderr
    assert [c.rows.tolist() for c in pf.load(tmp_path / "out")] == [list(range(20))]


@pytest.mark.parametrize(
    ("adjust_for", "message"),
    [
        ("batch", "no sample annotation 'batch'"),
        ([1, 2], "each of the 24 columns"),
        ([None, *BATCHES[1:]], "blank for 0"),
        ([f"s{j}" for j in range(24)], "leaves nothing"),
    ],
)
def test_covariates_that_cannot_be_used_are_refused(adjust_for, message):
    with pytest.raises(pf.InputError, match=message):
        pf.discover(np.random.default_rng(0).normal(size=(30, 24)), adjust_for=adjust_for)


def test_tests_of_paired_samples_allow_for_the_lost_freedom():
    rng, pairs, p_values = np.random.default_rng(0), np.arange(40) // 2, []
    values = rng.normal(0, 0.3, (200, 40))
    values[:20] += rng.normal(size=40)
    found = pf.discover(values, 1, adjust_for=pairs)
    for _ in range(200):
        treated = (rng.integers(2, size=20)[pairs] + np.arange(40)) % 2
        p_values.append(pf.enrich_samples(found, pd.Series(treated), alpha=1).p_value[0])
    assert np.mean(np.array(p_values) < 0.05) < 0.09


def test_stability_tells_a_program_from_chance(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.3, (300, 15))
    values[:20] += rng.normal(size=15)
    pf.discover(values, 4, alpha=1, stability=True).save(tmp_path)
    first, *others = pf.load(tmp_path)
    assert first.stability > 0.9
    assert np.mean([cluster.stability for cluster in others]) < 0.6
    assert pf.discover(values, 1)[0].stability is None


def test_hormones_outlast_a_batch(data):
    counts, rng = (
        pf.read(data / "expression/arabidopsis_root_hormones_raw_counts.csv"),
        np.random.default_rng(0),
    )
    sheet = pd.read_csv(data / "expression/arabidopsis_root_hormones_sample2conditions.csv", index_col=0)
    sheet["batch"] = BATCHES[:15]
    effects = with_batch(np.zeros(counts.shape), BATCHES[:15], rng)
    found = pf.discover(counts.replace(values=np.rint(counts.values * 2**effects)), adjust_for=sheet["batch"])
    table = pf.enrich_samples(found, sheet)
    assert set(table.factor) == {"condition"}
    assert {"IAA", "ABA", "MeJA"} <= set(table.group[(table.direction == "up") & (table.p_adjusted < 1e-4)])


@pytest.mark.parametrize(
    ("draw", "fitted"),
    [
        (lambda rng: rng.integers(20, 80, 400), "a linear trend"),
        (lambda rng: rng.poisson(900, 400), "a linear trend"),
        (lambda rng: rng.integers(1, 31, 400), "30 groups"),
        (lambda rng: rng.choice([20190301, 20190412, 20200107], 400), "3 groups"),
    ],
)
def test_ages_and_numbers_of_genes_are_trends_and_numbered_batches_groups(draw, fitted):
    covariates = read_covariates(pf.Matrix(np.zeros((2, 400))), draw(np.random.default_rng(0)))
    assert fitted in covariates.words
