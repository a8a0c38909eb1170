import numpy as np
import pytest
from scipy.stats import binom

import patternfold as pf
from patternfold.datasets import make_noise
from patternfold.datasets.noise import KINDS
from patternfold.discovery.evidence import _binomial_evidence


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("shape", "pattern"), [((900, 24), "auto"), ((600, 7), "auto"), ((300, 30), "shift")]
)
def test_noise_gives_no_findings(kind, shape, pattern):
    found = pf.discover(make_noise(shape, kind, random_state=0), 5, pattern=pattern)
    # Replicates truly are alike, which is what a broad program claims.
    assert {cluster.scope for cluster in found} <= ({"broad"} if "replicates" in kind else set())


def test_one_bad_sample_is_no_finding():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 20))
    X[:, 3] += rng.standard_t(1.5, 1500)
    assert len(pf.discover(X)) == 0


def test_cells_scaled_row_by_row_are_no_finding():
    rng = np.random.default_rng(0)
    depths = rng.lognormal(0, 0.35, 200)
    X = np.log1p(rng.poisson(rng.lognormal(-1, 1, (300, 1)) * depths) / depths)
    assert len(pf.discover((X - X.mean(axis=1, keepdims=True)) / (X.std(axis=1, keepdims=True) + 1e-9))) == 0


@pytest.mark.parametrize(("count", "rate", "n"), [(1, 1e-6, 1000), (5, 1e-4, 2000), (300, 0.1, 1000)])
def test_evidence_bounds_the_binomial_tail_closely(count, rate, n):
    exact = -binom.logsf(count - 1, n, rate)
    ladder = np.log(1 + np.log(count) / np.log(1.4))
    assert exact - ladder - 0.1 <= _binomial_evidence(np.full(count, np.log(rate)), n) <= exact


def test_samples_in_the_rows_are_named_as_the_likely_cause():
    assert "--transpose" in pf.discover(make_noise((12, 400), random_state=0)).notes[-1]


def test_columns_piled_against_the_top_of_the_scale_are_no_finding():
    assert len(pf.discover(make_noise((2000, 100), "ratings", random_state=2), 5)) == 0


def test_alpha_of_one_lists_what_chance_explains():
    found = pf.discover(make_noise((200, 20), random_state=0), 5, alpha=1)
    assert len(found) == 5
    assert found.stats["p_value"].min() > 0.5


def test_a_small_exact_block_beats_chance():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (30, 10))
    X[:6, :5] = rng.uniform(0, 5, (6, 1)) + rng.uniform(0, 5, 5)
    (cluster,) = pf.discover(X)
    assert (cluster.rows.tolist(), cluster.cols.tolist(), cluster.delta) == ([*range(6)], [*range(5)], 0)


def _log_cpm_with_zeros(seed):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(1.5, 2.5, (1500, 1)) * rng.lognormal(0, 0.3, 24)
    return rng.negative_binomial(10, 1 / (1 + 0.1 * means)).astype(float), np.arange(24) % 2 == 0


def _after(step, counts, batch):
    logs = np.log2((counts + 0.5) / counts.sum(axis=0) * 1e6)
    if step == "batch removed":
        for own in (batch, ~batch):
            logs[:, own] += (logs.mean(axis=1) - logs[:, own].mean(axis=1))[:, None]
        return logs.round(3)
    centred = logs - logs.mean(axis=1, keepdims=True)
    return centred if step == "centred" else centred / centred.std(axis=1, keepdims=True)


@pytest.mark.parametrize("step", ["centred", "z-scores", "batch removed"])
def test_undetected_rows_are_no_cluster_though_arithmetic_hides_their_floor(step):
    counts, batch = _log_cpm_with_zeros(7)
    assert len(pf.discover(_after(step, counts, batch))) == 0
    markers = np.flatnonzero(counts.sum(axis=1) < 5)[:30]
    counts[markers, :6] += np.random.default_rng(0).poisson(60, (30, 6))
    found = pf.discover(_after(step, counts, batch))[0]
    assert np.isin(markers, found.rows).all()
    assert len(found.rows) < 40


def test_a_tight_program_with_repeated_rows_is_no_floor():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 24))
    values[:60] = rng.normal(size=24) + rng.normal(0, 0.1, (60, 24))
    values[1:5] = values[0]
    assert pf.discover(values)[0].rows.tolist() == list(range(60))
