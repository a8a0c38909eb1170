"""A simulated laser scan: a van drives along x, and its scanner sweeps the plane across the street."""

import numpy as np

from patternfold.core.errors import check_integer, check_number
from patternfold.core.randomness import RandomState, as_generator

_LINE, _SURFACE, _VOLUME = range(3)
_HEIGHT, _RANGE, _BLOCK_LENGTH = 2.2, 45.0, 28.0  # In metres, as are all lengths here.


def make_street_scan(
    n_points: int = 50_000, *, spacing: float = 0.2, noise: float = 0.02, random_state: RandomState = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A street that is mostly ground, with scan lines, shadows, and a density that falls with range.

    Parameters
    ----------
    n_points : int
        The street is as long as it takes.
    spacing : float
        Metres between scan lines. Points on a line are as far apart at a range of 20 m.
    noise : float
        The standard deviation of a range, in metres.

    Returns
    -------
    points : ndarray of shape (n_points, 3)
    labels : ndarray of shape (n_points,)
        0 for wires and poles, 1 for ground and facades, 2 for trees.
    """
    check_integer("n_points", n_points, 1)
    spacing, noise = check_number("spacing", spacing, 0.01, 2), check_number("noise", noise)
    rng = as_generator(random_state)
    points, labels, filled, start = np.empty((n_points, 3)), np.empty(n_points, int), 0, 0.0
    while filled < n_points:
        rays = _Rays(spacing, rng)
        rays.cast_ground()
        rays.cast_wires()
        for side in (-1, 1):
            rays.cast_facade(side)
            rays.cast_poles(side)
            rays.cast_tree(side)
        hits = np.flatnonzero(rays.ranges < _RANGE)[: n_points - filled]
        ranges, part = rng.normal(rays.ranges[hits], noise), slice(filled, filled + len(hits))
        points[part] = np.column_stack(
            [start + rays.x[hits], ranges * rays.out[hits], ranges * rays.up[hits]]
        )
        labels[part] = rays.labels[hits]
        filled, start = part.stop, start + _BLOCK_LENGTH
    points[:, 2] += _HEIGHT
    return points, labels


class _Rays:
    """Those of one block of the street, from (x, 0, 0) along (0, out, up), with the nearest hit so far."""

    def __init__(self, spacing: float, rng: np.random.Generator) -> None:
        self._rng = rng
        sweep = np.arange(-1.4, 1.4, spacing / 20) + 1e-4
        angles, stops = np.r_[sweep, np.pi - sweep], np.arange(0, _BLOCK_LENGTH, spacing)
        self.x = np.add.outer(rng.normal(stops, spacing / 8), 0.1 * spacing * angles).ravel()
        self.out, self.up = np.tile(np.cos(angles), len(stops)), np.tile(np.sin(angles), len(stops))
        self.ranges, self.labels = np.full(len(self.x), _RANGE), np.zeros(len(self.x), int)

    def _hit(self, ranges: np.ndarray, where: np.ndarray, label: int) -> None:
        nearer = where & (ranges > 0) & (ranges < self.ranges)
        self.ranges[nearer], self.labels[nearer] = ranges[nearer], label

    def cast_ground(self) -> None:
        road, kerb = -_HEIGHT / self.up, 5 / np.abs(self.out)
        pavement = np.maximum((0.15 - _HEIGHT) / self.up, kerb)
        self._hit(np.minimum(road, pavement), self.up < 0, _SURFACE)

    def cast_facade(self, side: int) -> None:
        distance, height, start, width = self._rng.uniform((12, 4, 0, 8), (28, 12, 8, 20))
        z = _HEIGHT + side * distance * self.up / self.out
        is_window = (self.x % 3 < 1.2) & (np.abs(z % 3 - 1.8) < 0.65)
        is_wall = (self.x > start) & (self.x < start + width) & (z < height)
        self._hit(side * (distance + 0.2 * is_window) / self.out, is_wall, _SURFACE)

    def cast_poles(self, side: int) -> None:
        for x, radius, height in self._rng.uniform((0, 0.08, 4), (_BLOCK_LENGTH, 0.2, 9), (2, 3)):
            inside = radius**2 - (self.x - x) ** 2
            ranges = side * (6 - np.sqrt(np.abs(inside))) / self.out
            self._hit(ranges, (inside > 0) & (_HEIGHT + ranges * self.up < height), _LINE)

    def cast_wires(self) -> None:
        sag = 0.4 * np.sin(np.pi * self.x / _BLOCK_LENGTH)
        for y, height in ((6, 6), (6, 6.6), (5.5, 8), (6.5, 8)):
            z = height - _HEIGHT - sag
            self._hit(y * self.out + z * self.up, np.abs(y * self.up - z * self.out) < 0.03, _LINE)

    def cast_tree(self, side: int) -> None:
        """Balls of foliage, into which a ray goes an exponentially distributed way."""
        x, y, z, size = self._rng.uniform((0, 8, 0, 1), (_BLOCK_LENGTH, 14, 4, 3))
        for centre in self._rng.normal((x, side * y, z), 0.35 * size, (8, 3)):
            along = centre[1] * self.out + centre[2] * self.up
            inside = (0.6 * size) ** 2 - (self.x - centre[0]) ** 2 - centre[1:] @ centre[1:] + along**2
            half, depth = np.sqrt(np.maximum(inside, 0)), self._rng.exponential(0.8, len(self.x))
            self._hit(along - half + depth, depth < 2 * half, _VOLUME)
