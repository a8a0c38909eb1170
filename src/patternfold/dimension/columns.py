"""Which of a matrix's columns are coordinates, and which only describe the points."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.errors import InputError, check_choice
from patternfold.core.matrix import Matrix
from patternfold.core.words import counted
from patternfold.dimension.neighbours.space import Metric, as_points, check_metric
from patternfold.io.scans import discarded_points, is_in_degrees
from patternfold.io.summary import some

_MOST_CLASSES = 20
_FEWEST_ROWS = 2 * _MOST_CLASSES  # With fewer, any column may be sorted or have few values by chance.
_FEWEST_SCAN_ROWS = 1000
_LEAST_TIMESTAMP = 1e8  # Unix and GPS seconds are above this, and map coordinates in metres below.
_LEAST_SPREAD_RATIO = 20
_METRES_PER_DEGREE = 111_195  # On a sphere, which is within 0.6% everywhere.
_AXIS_NAME = re.compile(r"(?:(?:pos|position|point|coord)[ _.]?)?([a-z]+)(?: ?[(\[]\w+[)\]])?")
_AXIS_OF = {"x": "x", "easting": "x", "y": "y", "northing": "y"} | dict.fromkeys(
    ("z", "elevation", "height", "altitude"), "z"
)
_ATTRIBUTE_NAME = re.compile(r"intensity|reflect|return|time|classif|normal|^(red|r|nx)$")
_SCAN_LETTERS = set("rgbit")  # Colour, intensity and time. Other single letters, such as w, name more axes.


class CoordinateColumns(NamedTuple):
    """The positions of the columns that are set aside and why, and what the rest are divided by."""

    aside: list[int]
    notes: list[str]
    units: np.ndarray | None = None
    skips_noise: bool = False
    axes: tuple[str, ...] = ()  # The names of a scan's x, y and z, if they are the coordinates.

    def finds_axes(self, matrix: Matrix) -> bool:
        """Whether they are among its columns. Another tile of a scan may have other attributes."""
        return bool(self.axes) and self.axes == tuple(name for name in matrix.col_names if name in self.axes)

    def take(self, matrix: Matrix) -> Matrix:
        """A point that is left out becomes an empty row."""
        aside = self.aside
        if self.finds_axes(matrix):
            aside = [i for i, name in enumerate(matrix.col_names) if name not in self.axes]
        points = without_columns(matrix, aside)
        if self.units is not None:
            points = points.replace(values=points.values * (1 / self.units))
        if self.skips_noise and (discarded := discarded_points(matrix)).any():
            points = points.replace(values=np.where(discarded[:, None], np.nan, points.values))
        return points


def without_columns(matrix: Matrix, positions: list[int]) -> Matrix:
    if not positions:
        return matrix
    kept = np.delete(np.arange(matrix.shape[1]), positions)
    is_run = kept[-1] - kept[0] == len(kept) - 1  # Then the values need not be copied.
    return matrix.replace(
        values=matrix.values[:, slice(kept[0], kept[-1] + 1) if is_run else kept],
        col_names=matrix.col_names[kept],
        col_annotations={key: [texts[i] for i in kept] for key, texts in matrix.col_annotations.items()},
    )


def _holds_distances(matrix: Matrix) -> bool:
    values = matrix.values
    if matrix.is_sparse or matrix.shape[0] != matrix.shape[1] or values.diagonal().any():
        return False
    return bool(values.min() >= 0 and np.allclose(values, values.T, atol=0))


def take_coordinates(points: Any, metric: Metric | None, coordinates: str) -> tuple[Matrix, Metric]:
    """For a function whose result has no notes: what is guessed is a warning."""
    matrix = as_points(points)
    metric, columns = choose_metric_and_columns(matrix, metric, coordinates)
    for note in columns.notes:
        warnings.warn(note, stacklevel=3)
    return columns.take(matrix), metric


def choose_metric_and_columns(
    matrix: Matrix, metric: Metric | None, coordinates: str, default: str = "euclidean"
) -> tuple[Metric, CoordinateColumns]:
    if metric is None and coordinates == "auto" and _holds_distances(matrix):
        note = "Taking the values as distances between rows; --metric euclidean takes them as coordinates."
        return "precomputed", CoordinateColumns([], [note])
    metric = check_metric(metric or default)
    return metric, _choose_columns(matrix, metric, coordinates)


def _choose_columns(matrix: Matrix, metric: Metric, coordinates: str) -> CoordinateColumns:
    check_choice("coordinates", coordinates, ("auto", "scaled", "raw"))
    if metric == "precomputed" and coordinates == "scaled":
        raise InputError("precomputed distances have no coordinates to scale")
    aside: list[int] = []
    notes = []
    was_told = matrix.source.get("options", {}).keys() & {"columns", "annotations"}
    needs_all = metric == "precomputed" or callable(metric)  # A function may know what each column means.
    if not (coordinates == "raw" or was_told or needs_all or matrix.is_sparse):
        for find, meaning in (
            (_scan_attributes, "attributes of a scan"),
            (_counters, "a running index or time"),
            (_class_numbers, "class numbers"),
        ):
            kept = np.delete(np.arange(matrix.shape[1]), aside)
            found = kept[find(without_columns(matrix, aside))].tolist()
            if 0 < len(found) < len(kept):
                aside += found
                notes.append(
                    f"Taking {some([column_name(matrix, i) for i in found], 8)} as {meaning}, not as "
                    f"{'coordinates' if len(found) > 1 else 'a coordinate'}; --coordinates raw keeps all."
                )
    points, units = without_columns(matrix, aside), None
    if coordinates == "scaled":
        units = _standard_deviations(points)
    elif (
        coordinates == "auto" and is_in_degrees(matrix) and {"x", "y"} <= (axes := named_axes(points)).keys()
    ):
        units = np.ones(points.shape[1])
        east = np.cos(np.radians(np.median(points.values[:, axes["y"]])))
        units[[axes["x"], axes["y"]]] = 1 / (_METRES_PER_DEGREE * np.array([east, 1]))
        notes.append(
            "x and y are degrees, and were measured in metres; --coordinates raw takes them as they are."
        )
    skips_noise = coordinates != "raw"
    if skips_noise and (count := int(discarded_points(matrix).sum())):
        notes.append(
            f"Leaving out {counted(count, 'point')} marked as withheld or noise; --columns x:z keeps all."
        )
    names = tuple(points.col_names) if len(named_axes(points)) == points.shape[1] == 3 else ()
    return CoordinateColumns(sorted(aside), notes, units, skips_noise, names)


def refuse_mixed_units(matrix: Matrix, aside: list[int], neighbourhood: float) -> None:
    """Stop if the cloud is a line along one column, for neighbourhoods that hold this share of the points."""
    kept, points = np.delete(np.arange(matrix.shape[1]), aside), without_columns(matrix, aside)
    if points.is_sparse or points.shape[0] < _FEWEST_ROWS or len(named_axes(points)) == len(kept):
        return
    sample = np.sort(_sample(points), axis=0)
    known = np.maximum(np.count_nonzero(sample == sample, axis=0) - 1, 0)
    low, high = (sample[(share * known).astype(int), np.arange(len(kept))] for share in (0.05, 0.95))
    spreads = np.nan_to_num(high - low).astype(float)
    widest = int(spreads.argmax())
    # A start and an end time lie along one line together, and must not vouch for each other.
    times = np.flatnonzero(low > _LEAST_TIMESTAMP)
    rest = np.hypot.reduce(np.delete(spreads, times if widest in times else widest), initial=0)
    if rest > 0 and spreads[widest] > rest * max(_LEAST_SPREAD_RATIO, 1 / neighbourhood):
        raise InputError(
            f"{some([column_name(matrix, kept[widest])])} spreads {spreads[widest] / rest:,.0f} times as far "
            "as the other columns, so it alone would decide the distances; leave it out, or set "
            "--coordinates to scaled (if its units differ) or raw (if the points do lie along it)"
        )


def column_name(matrix: Matrix, position: int) -> str:
    name = matrix.col_names[position]
    return f"column {position + 1}" if name in ("", str(position)) else name


def _sample(matrix: Matrix) -> np.ndarray:
    return matrix.values[:: matrix.shape[0] // 1000 + 1]


def _is_whole(values: np.ndarray) -> np.ndarray:
    return ~(np.abs(values - np.rint(values)) > 0).any(axis=0)


def named_axes(matrix: Matrix) -> dict[str, int]:
    """The positions of the columns whose names say x, y or z."""
    matches = (_AXIS_NAME.fullmatch(name.lower().strip("/# ")) for name in matrix.given_col_names or ())
    return {_AXIS_OF[match[1]]: i for i, match in enumerate(matches) if match and match[1] in _AXIS_OF}


def _scan_attributes(matrix: Matrix) -> list[int]:
    """All but x, y and z: by their names, or else as the first three columns, before colours or normals."""
    axes = named_axes(matrix)
    if len(axes) == 3:
        others = [i for i in range(matrix.shape[1]) if i not in axes.values()]
        names = {matrix.col_names[i].lower() for i in others}
        are_axes = all(len(name) == 1 for name in names) and len(names - _SCAN_LETTERS) * 2 > len(names)
        # In a table of sizes, x, y and z follow the other measurements, or the third is a height beside x.
        x, z = (matrix.col_names[axes[axis]].lower() for axis in "xz")
        is_size = min(axes.values()) >= 3 or ("height" in z and "easting" not in x)
        is_scan = not is_size or any(map(_ATTRIBUTE_NAME.search, names))
        return others if is_scan and not are_axes else []
    is_named = not all(name.isdigit() for name in matrix.given_col_names or ())
    if is_named or not 4 <= matrix.shape[1] <= 16 or matrix.shape[0] < _FEWEST_ROWS:
        return []
    sample = _sample(matrix)
    is_whole = _is_whole(sample)
    low, high = sample.min(axis=0), sample.max(axis=0)
    is_colour = is_whole & (low >= 0) & (high - low > 50) & (high < 256)
    is_scan = not is_whole[:3].any() and any(
        is_colour[first : first + 3].all()
        or np.allclose(np.hypot.reduce(sample[:, first : first + 3], axis=1), 1, atol=0.01)
        for first in range(3, matrix.shape[1] - 2)
    )
    # In a long file without a header, whole numbers after three continuous columns are intensities.
    is_long_file = "name" in matrix.source and matrix.shape[0] >= _FEWEST_SCAN_ROWS
    is_scan |= is_long_file and not is_whole[:3].any() and bool(is_whole[3:].all())
    is_scan |= re.search(r"\.(xyz|pts)(\.\w+)?$", matrix.source.get("name", "").lower()) is not None
    return list(range(3, matrix.shape[1])) if is_scan else []


def _counters(matrix: Matrix) -> list[int]:
    """Row numbers in any order, whole numbers that only ever rise, and clock times in order."""
    if matrix.shape[0] < _FEWEST_ROWS:
        return []
    sample = _sample(matrix)
    steps, is_whole = np.diff(sample, axis=0), _is_whole(sample)
    is_sorted = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)) & steps.any(axis=0)
    is_time = is_sorted & (sample.min(axis=0) > _LEAST_TIMESTAMP)

    def counts_rows(column: np.ndarray) -> bool:
        is_rising = (column[1:] > column[:-1]).all()
        return bool(is_rising or (np.ptp(column) == len(column) - 1 == len(np.unique(column)) - 1))

    may_count = is_whole & (np.ptp(sample, axis=0) >= len(sample) - 1)
    axes = named_axes(matrix).values()
    return [
        int(i)
        for i in np.flatnonzero(is_time | may_count)
        if i not in axes and (is_time[i] or counts_rows(matrix.values[:, i]))
    ]


def _class_numbers(matrix: Matrix) -> list[int]:
    """A first or last column of a few whole numbers, if the other columns are all continuous."""
    n_rows, n_cols = matrix.shape
    if n_cols < 3 or n_rows < _FEWEST_ROWS:
        return []
    whole = np.flatnonzero(_is_whole(_sample(matrix))).tolist()
    if whole not in ([0], [n_cols - 1]) or whole[0] in named_axes(matrix).values():
        return []
    return whole if 1 < len(np.unique(matrix.values[:, whole[0]])) <= _MOST_CLASSES else []


def _standard_deviations(matrix: Matrix) -> np.ndarray:
    """1 for a column that does not vary."""
    if matrix.is_sparse:
        raise InputError("coordinates cannot be scaled in a sparse matrix; scale it first, or make it dense")
    values = matrix.values
    varies = np.fmin.reduce(values, axis=0) < np.fmax.reduce(values, axis=0)
    spreads = np.ones(matrix.shape[1])
    spreads[varies] = np.nanstd(values[:, varies], axis=0, dtype=np.float64)
    return spreads
