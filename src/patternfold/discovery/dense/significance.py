"""The p-value of a cluster in dense values: how often independent rows would give one as good, anywhere."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from patternfold.core.adjustment import without_covariates
from patternfold.discovery.candidates import Candidate, fresh_rows
from patternfold.discovery.dense.block_evidence import BlockEvidence
from patternfold.discovery.dense.program_evidence import ProgramEvidence
from patternfold.discovery.dense.rounding import RoundingNoise
from patternfold.discovery.dense.surrogates import draw_surrogates, with_holes
from patternfold.discovery.dense.values import WorkingValues
from patternfold.discovery.dense.views import View
from patternfold.discovery.evidence import p_value

_DECISIVE = 25  # nats, past which a second test is not worth its time


class SurrogateTest:
    """A program is tested on all columns and a block on its own. A pCluster may pass either test."""

    def __init__(self, values: WorkingValues, view: View) -> None:
        self._values, self._rounding = values.scaled, RoundingNoise(values)
        self._uncensored = values.uncensored
        self._surrogates = draw_surrogates(values, view)
        noise = (
            self._rounding.on(np.arange(len(view.axes)))
            if values.censored_share
            else values.scaled.least_noise
        )
        most_explained = np.clip(1 - noise / values.scaled.row_spread**2, 0, 1)
        if values.covariates is not None:
            # Real rows have nothing along a covariate or their mean, and some axes then point that way.
            axes = view.axes - view.axes.mean(axis=0)
            view = view._replace(axes=without_covariates(axes.T, values.covariates).T)
        self._programs = ProgramEvidence(view, with_holes(self._surrogates, values), most_explained)

    @cached_property
    def _blocks(self) -> BlockEvidence:
        return BlockEvidence(self._values, self._surrogates, self._rounding)

    def __call__(self, candidate: Candidate, better: Sequence[Candidate]) -> float:
        (n_rows, n_cols), rows, cols = self._values.by_row.shape, candidate.rows, candidate.cols
        is_pcluster, found = candidate.factors is None, [0.0]
        signs = np.ones(len(rows)) if candidate.factors is None else np.sign(candidate.factors)
        if is_pcluster or len(cols) == n_cols:
            is_fresh = np.ones(n_rows, bool)
            for other in better:
                is_fresh[other.rows] = False
            found += self._programs.evidences(rows, signs, is_fresh)
        if (is_pcluster or len(cols) < n_cols) and max(found) < _DECISIVE:
            # What is left of a row without its cells on a floor is tighter than a surrogate, with them.
            cells = np.ix_(rows, cols)
            is_censored = np.isnan(self._values.by_row[cells]) & ~np.isnan(self._uncensored[cells])
            is_fresh = fresh_rows(rows, cols, better) & ~is_censored.any(axis=1)
            found += self._blocks.evidences(rows[is_fresh], signs[is_fresh], cols)
        return p_value(max(found) - math.log(max(len(found) - 1, 1)))
