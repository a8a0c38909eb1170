"""Point clouds whose parts have known dimensions, and fractals."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.core.randomness import RandomState, as_generator

Labelled = tuple[np.ndarray, np.ndarray]


def make_flats(
    n_features: int = 3,
    dimensions: Sequence[int] = (2,),
    sizes: int | Sequence[int] = 500,
    *,
    noise: float = 0.01,
    random_state: RandomState = 0,
) -> Labelled:
    """Flats in a unit cube of background points.

    Parameters
    ----------
    n_features : int
        The dimension of the cube.
    dimensions : sequence of int
        A flat of dimension m is uniform in the first m coordinates and close to 0.5 in the rest.
    sizes : int or sequence of int
        The points in each part, background first.
    noise : float
        The standard deviation across a flat.

    Returns
    -------
    points : ndarray of shape (n_points, n_features)
    labels : ndarray of shape (n_points,)
        0 for the background, then 1, 2 and so on for the flats.
    """
    counts = [sizes] * (1 + len(dimensions)) if isinstance(sizes, int | np.integer) else list(sizes)
    if len(counts) != 1 + len(dimensions) or not all(0 <= m <= n_features for m in dimensions):
        raise InputError("give dimensions from 0 to n_features, and a size for the background and each flat")
    rng = as_generator(random_state)
    parts = [
        np.hstack([rng.random((count, m)), rng.normal(0.5, noise, (count, n_features - m))])
        for m, count in zip([n_features, *dimensions], counts, strict=True)
    ]
    return _shuffled(parts, rng)


def _river(*, random_state: np.random.Generator) -> Labelled:
    rng = random_state
    lake = (0.25, 0.5) + 0.2 * np.sqrt(rng.random((1200, 1))) * _directions(1200, rng)
    x = np.linspace(0.45, 1, 2000)
    course = x + 1j * (0.5 + 0.25 * np.sin(4 * np.pi * (x - 0.45) / 0.55))
    steps = np.diff(course, prepend=2 * course[0] - course[1])
    distance = np.cumsum(np.abs(steps))
    width = 500 / 1200 * np.pi * 0.2**2 / distance[-1]  # As dense as the lake.
    along, across = rng.uniform(0, distance[-1], 500), rng.uniform(-width / 2, width / 2, 500)
    river = np.interp(along, distance, course) + across * np.interp(along, distance, 1j * steps / abs(steps))
    return _shuffled([rng.random((300, 2)), lake, np.column_stack([river.real, river.imag])], rng)


def _circle(*, random_state: np.random.Generator) -> Labelled:
    rng = random_state
    return _shuffled([rng.random((500, 2)), rng.normal(0.5 + 0.3 * _directions(500, rng), 0.005)], rng)


def _swiss(*, random_state: np.random.Generator) -> Labelled:
    rng = random_state
    t = rng.uniform(1.5 * np.pi, 4.5 * np.pi, 2000)
    roll = np.column_stack([0.5 + t * np.cos(t) / 30, rng.random(2000), 0.5 + t * np.sin(t) / 30])
    return _shuffled([rng.random((1000, 3)), rng.normal(roll, 0.002)], rng)


POINT_CLOUDS: dict[str, Callable[..., Labelled]] = {
    "flat2in3": partial(make_flats, 3, [2]),
    "flat40in50": partial(make_flats, 50, [40]),
    "nested3": partial(make_flats, 3, [2, 1]),
    "nested10": partial(make_flats, 10, [6, 3]),
    "rare5in10": partial(make_flats, 10, [5], [1900, 100]),
    "river": _river,
    "circle": _circle,
    "swiss": _swiss,
}


def make_point_cloud(name: str = "river", *, rotate: bool = False, random_state: RandomState = 0) -> Labelled:
    """One of the eight standard clouds, as points and labels. The background is label 0.

    Parameters
    ----------
    name : {"flat2in3", "flat40in50", "nested3", "nested10", "rare5in10", "river", "circle", "swiss"}
    rotate : bool
        Turn the cloud at random, so that nothing lies along an axis.
    """
    check_choice("name", name, POINT_CLOUDS)
    rng = as_generator(random_state)
    points, labels = POINT_CLOUDS[name](random_state=rng)
    if rotate:
        points = points @ np.linalg.qr(rng.normal(size=(points.shape[1],) * 2))[0]
    return points, labels


def make_embedding(
    n_points: int = 10_000,
    n_features: int = 384,
    dimensions: Sequence[int] = (4, 12, 32),
    *,
    random_state: RandomState = 0,
) -> Labelled:
    """Curved, slightly noisy manifolds of these dimensions, with equal shares of the points, in float32."""
    rng = as_generator(random_state)
    parts = []
    for rows, dimension in zip(np.array_split(np.arange(n_points), len(dimensions)), dimensions, strict=True):
        latent = rng.standard_normal((len(rows), dimension), np.float32)
        weights = rng.standard_normal((dimension, n_features), np.float32) / dimension**0.5
        part = np.tanh(latent @ weights + rng.standard_normal(n_features, np.float32) / 2)
        parts.append(part + 0.02 * rng.standard_normal(part.shape, np.float32))
    return _shuffled(parts, rng)


def make_fractal(
    name: str = "sierpinski", n_points: int = 20_000, *, random_state: RandomState = 0
) -> np.ndarray:
    """Random points of the "sierpinski" triangle (dimension 1.585) or the "cantor" set (0.631)."""
    shapes = {"sierpinski": ([[0, 0], [1, 0], [0.5, 0.75**0.5]], 1 / 2), "cantor": ([[0], [1]], 1 / 3)}
    check_choice("name", name, shapes)
    corners, shrink = shapes[name]
    rng = as_generator(random_state)
    points = np.zeros((check_integer("n_points", n_points, 1), 1))
    for _ in range(50):
        points = shrink * points + (1 - shrink) * rng.choice(np.asarray(corners), n_points)
    return points


def _directions(count: int, rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _shuffled(parts: list[np.ndarray], rng: np.random.Generator) -> Labelled:
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    order = rng.permutation(len(labels))
    return np.vstack(parts)[order], labels[order]
