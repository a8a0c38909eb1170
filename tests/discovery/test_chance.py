import numpy as np
import pytest

import patternfold as pf
from patternfold.datasets import make_noise
from patternfold.datasets.noise import KINDS


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(300, 30), (600, 7)])
def test_noise_gives_no_findings(kind, shape):
    found = pf.discover(make_noise(shape, kind, random_state=0), 5)
    assert len(found) == 0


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
