"""Clusters that are the shapes themselves, for a cloud whose growth curves would mix them.

Growth curves are the sharper tool where sampling is even: they find a sheet inside a volume, and a step in
density. So their clusters stand if they are distinct, and keep apart the shapes that are plain to see.
"""

from copy import copy
from itertools import pairwise

import numpy as np

from patternfold.dimension.growth import FitInterval, GrowthFits
from patternfold.dimension.neighbours.space import MetricSpace
from patternfold.dimension.partition import SAMPLE, WIDE_SEPARATION, GrowthPartition
from patternfold.dimension.shape import SHAPES, LocalShapes

# Chosen on the generated clouds and on crops of the scans that shape.py names.
_PLAIN, _LIKELY = 0.9, 0.75  # Probabilities of a point's shape.
_FEWEST, _LEAST_SHARE = 25, 5e-4  # Of a shape's points. Corners and edges give a few by chance.
_LEAST_PLAIN = 0.2  # Of all points. Scans have 0.5 and more, a curved sheet inside a volume 0.03.
_LEAST_KEPT = 0.75  # Of each shape. Growth curves keep over 0.8 in even clouds, and under 0.7 in scans.
_LEAST_PART = 0.1  # Of a shape, for a cluster to count as a part of it and not as a few strays.
_LEAST_OWN = 0.85  # Of the points' shapes. Scans have 0.88 and more, threads in dust 0.5 to 0.8.
_THICKER = 1.3  # A volume that is no thicker than a surface or line is the same thing, sampled more densely.


def _present(shapes: LocalShapes, probability: float) -> np.ndarray:
    counts = shapes.members(probability).sum(axis=0)
    return np.flatnonzero(counts >= max(_FEWEST, _LEAST_SHARE * len(shapes.probabilities)))


def _plain_shapes(shapes: LocalShapes) -> np.ndarray:
    """The shapes that the cloud surely has."""
    is_plain, present = shapes.members(_PLAIN), _present(shapes, _PLAIN)
    if np.count_nonzero(is_plain) < _LEAST_PLAIN * len(is_plain):
        return present[:0]
    if len(present) > 1 and SHAPES[present[-1]] == "volumes":
        *thin, volume = (shapes.thickness(np.flatnonzero(is_plain[:, shape])) for shape in present)
        return present if volume > _THICKER * min(thin) else present[:-1]
    return present


def prefers_shapes(
    partition: GrowthPartition, shapes: LocalShapes, fits: GrowthFits, space: MetricSpace
) -> bool:
    """Whether the cloud has several shapes, and these clusters cut a continuum or mix the shapes."""
    assert space.coordinates is not None
    present = _plain_shapes(shapes)
    if len(present) < 2:
        return False
    if not partition.is_distinct:
        return True
    sample = slice(None, None, space.n_points // (10 * SAMPLE) + 1)
    fits, coordinates = fits.take(sample), space.coordinates[sample]
    labels = partition.posteriors(fits, coordinates).argmax(axis=0)
    members = shapes.members(_PLAIN)[shapes.nearest(coordinates)][:, present].T
    counts = np.array([np.bincount(labels[own], minlength=labels.max() + 1) for own in members])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    owned = shares * (shares.argmax(axis=0) == np.arange(len(shares))[:, None])
    if owned.sum(axis=1).min() < _LEAST_KEPT:
        return True
    return shapes.is_own.mean() > _LEAST_OWN and not all(
        _are_steps([fits.log_spacing[own & (labels == c)] for c in np.flatnonzero(parts > _LEAST_PART)])
        for own, parts in zip(members, owned, strict=True)
    )


def _are_steps(log_spacings: list[np.ndarray]) -> bool:
    """Whether the parts of one shape lie at separate densities, unlike the near and far ground of a scan."""
    levels = sorted((np.median(part), part.std()) for part in log_spacings)
    return all(high - low > WIDE_SEPARATION * (a + b) for (low, a), (high, b) in pairwise(levels))


class ShapePartition:
    """Lines, surfaces and volumes, in that order.

    Asked for fewer clusters, it drops the rarest shape. Asked for more, it cuts the commonest by its growth.
    """

    def __init__(
        self,
        shapes: LocalShapes,
        fits: GrowthFits,
        space: MetricSpace,
        interval: FitInterval,
        n_clusters: int | None,
        rng: np.random.Generator,
    ) -> None:
        assert space.coordinates is not None
        self._shapes = shapes
        sizes = np.bincount(shapes.probabilities.argmax(axis=1), minlength=len(SHAPES))
        kept = _present(shapes, _LIKELY)
        if n_clusters not in (None, len(kept)):
            kept = np.sort(np.argsort(-sizes)[: min(n_clusters or 0, np.count_nonzero(sizes))])
        self._kept, self._cut = kept, int(sizes[kept].argmax())
        self.names, self._parts = [SHAPES[shape] for shape in kept], None
        if n_clusters and n_clusters > len(kept):
            sample = np.sort(rng.permutation(space.n_points)[:SAMPLE])
            own = fits.take(sample[shapes.at(space.coordinates[sample])[:, kept].argmax(axis=1) == self._cut])
            self._parts = GrowthPartition(own, None, interval, 1 + n_clusters - len(kept), "refined", rng)
            self.names[self._cut : self._cut + 1] *= len(self._parts.posteriors(own, None))

    def with_shapes(self, shapes: LocalShapes) -> ShapePartition:
        """The same clusters, among other points."""
        other = copy(self)
        other._shapes = shapes
        return other

    def posteriors(self, fits: GrowthFits, coordinates: np.ndarray | None) -> np.ndarray:
        """Of shape (clusters, points), up to a factor for each point."""
        assert coordinates is not None
        found = self._shapes.at(coordinates)[:, self._kept].T
        if self._parts is None:
            return found
        parts = self._parts.posteriors(fits, None)
        # The likeliest part takes the shape's whole probability, so that cutting never changes a shape.
        return np.vstack(
            [found[: self._cut], found[self._cut] * parts / parts.max(axis=0), found[self._cut + 1 :]]
        )
