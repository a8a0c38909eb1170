"""The directions that many unit vectors share, by spherical k-means (Dhillon and Modha 2001)."""

import numpy as np

from patternfold.core.chunks import unit_rows

_STARTERS = 2000  # the heaviest vectors, among which the first centres are sought
# Cosines: within which vectors count towards a first centre, and from which two centres are one.
_NEAR, _SAME, _PLAINLY_SAME = 0.75, 0.85, 0.93
_STEPS, _SHARPNESS = 3, 4  # A vector pulls its centre by its cosine to this power, so strays pull little.


def modes(
    directions: np.ndarray, weights: np.ndarray, most: int, stretch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` unit centres, and each vector's nearest. Nothing is random, and order plays no part.

    Each axis of the `directions` was multiplied by `stretch`. Centres that look the same without it are one
    too.
    """
    centres = _densest(directions, weights, most)
    while True:
        for _ in range(_STEPS):
            cosines = directions @ unit_rows(centres).T
            labels = cosines.argmax(axis=1)
            pulls = weights * np.maximum(cosines.max(axis=1), 0) ** _SHARPNESS
            centres = ((labels == np.unique(labels)[:, None]) * pulls.astype(np.float32)) @ directions
        stretched, plain = unit_rows(centres), unit_rows(centres / (stretch + 1e-9))
        likeness = np.triu(np.maximum(stretched @ stretched.T / _SAME, plain @ plain.T / _PLAINLY_SAME), 1)
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[first, second] < 1:
            return unit_rows(centres), (directions @ unit_rows(centres).T).argmax(axis=1)
        centres[first] += centres[second]
        centres = np.delete(centres, second, axis=0)


def _densest(directions: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """In turn, the mean of the heaviest neighbourhood, without the vectors that earlier ones hold."""
    heaviest = np.argsort(-weights, kind="stable")[:_STARTERS]
    starters, left = directions[heaviest], weights[heaviest].astype(np.float32)
    are_near, centres = (starters @ starters.T > _NEAR).astype(np.float32), list[np.ndarray]()
    while len(centres) < most and (masses := are_near @ left).any():
        own = are_near[masses.argmax()] * left
        centres.append(own @ starters)
        left -= own
    return np.array(centres)
