"""The kernels for ratings: seeds from spikes, and pClusters from those."""

from functools import partial

import numpy as np

from patternfold.core.matrix import Matrix
from patternfold.discovery.candidates import Candidate, ChanceTest, Seed, SeedTask, distinct_seeds, in_groups
from patternfold.discovery.options import DiscoveryOptions
from patternfold.discovery.ratings.data import ratings_data
from patternfold.discovery.ratings.null_models import NullModels
from patternfold.discovery.ratings.seeds import anchor_groups, spike_seeds
from patternfold.discovery.ratings.significance import p_value
from patternfold.discovery.ratings.tightening import RatingsTightening

_SEEDS, _SEEDS_PER_CLUSTER = 200, 5  # to tighten. More find fainter groups, and take longer.
_SEED_OVERLAP = 0.3  # Seeds that share more lead to the same group.
_SEEDS_PER_TASK = 8


class RatingsSearch:
    def __init__(self, matrix: Matrix, options: DiscoveryOptions) -> None:
        self._data, self._shape = ratings_data(matrix, options), matrix.shape
        self._p_value = partial(p_value, self._data, NullModels(self._data))

    def seed_tasks(self) -> list[SeedTask]:
        return [partial(RatingsSearch._seeds, anchors=group) for group in anchor_groups(self._data)]

    def _seeds(self, anchors: np.ndarray) -> list[Seed]:
        return spike_seeds(self._data, anchors)

    def shortlist(self, seeds: list[Seed]) -> list[list[Seed]]:
        best = distinct_seeds(
            seeds, self._shape, _SEEDS + _SEEDS_PER_CLUSTER * self._data.options.n_clusters, _SEED_OVERLAP
        )
        return in_groups(best, _SEEDS_PER_TASK)

    def fit(self, seeds: list[Seed]) -> list[Candidate]:
        tightening = RatingsTightening(self._data)
        return [candidate for seed in seeds for candidate in tightening.tighten(seed, self._p_value)]

    @property
    def test(self) -> ChanceTest:
        return lambda candidate, better: self._p_value(candidate)
