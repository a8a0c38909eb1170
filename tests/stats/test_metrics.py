from itertools import permutations, product

import numpy as np
import pytest

import patternfold as pf
from patternfold.results.batch import Batch


def random_blocks(rng, count):
    return [tuple(rng.choice(n, rng.integers(2, 6), replace=False) for n in (9, 7)) for _ in range(count)]


def cells(block):
    return set(product(*block))


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_a_search_of_every_matching(seed):
    rng = np.random.default_rng(seed)
    found, truth = random_blocks(rng, 4), random_blocks(rng, 3)
    best = max(
        sum(len(cells(a) & cells(b)) / len(cells(a) | cells(b)) for a, b in zip(truth, chosen, strict=True))
        for chosen in permutations(found, 3)
    )
    result = pf.Clusters(pf.Matrix(np.zeros((9, 7))), [Batch.from_members(found)], {"pattern": "shift"})
    for given in (found, result, list(result)):
        assert pf.metrics.recovery(given, truth) == pytest.approx(best / 3)
        assert pf.metrics.relevance(given, truth) == pytest.approx(best / 4)
    assert pf.metrics.coverage(result) == len(set().union(*map(cells, found))) / 63
    assert pf.metrics.coverage(found, (9, 7), of="rows") == len({r for rows, _ in found for r in rows}) / 9


def test_masks_and_empty_results():
    truth = [([0, 2], [0, 1])]
    assert pf.metrics.recovery([([True, False, True], {0, 1})], truth) == 1
    assert pf.metrics.recovery([], truth) == pf.metrics.relevance([], truth) == 0
    assert pf.metrics.coverage([], (3, 3)) == 0
    with pytest.raises(pf.InputError, match="positions"):
        pf.metrics.recovery([(["a"], ["b"])], truth)
    with pytest.raises(pf.InputError, match="outside"):
        pf.metrics.coverage(truth, (2, 2))


def test_a_two_by_two_block_has_the_residue_of_its_p_score():
    block = [[1, 2], [3, 10]]
    assert pf.metrics.p_score(block) == 6
    assert pf.metrics.mean_squared_residue(block) == pytest.approx((6 / 4) ** 2)
    assert pf.metrics.p_score([[1, 2], [3, 12]], pattern="scale") == pytest.approx(1)
