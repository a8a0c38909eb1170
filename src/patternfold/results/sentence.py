"""A cluster in one sentence."""

import numpy as np

from patternfold.core.ids import TITLE, titles_of
from patternfold.core.matrix import Matrix
from patternfold.results.block import Block

_MOST_NAMED = 3
_WHOLE = ("", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def describe(cluster: Block, pattern: str, levels: np.ndarray, noise: float, n_inverted: int) -> str:
    """For instance "These 34 users rate A and B about two stars above C and D."

    The columns are split into the high and the low where that explains most of the pattern's `levels`. It is
    level if they differ by less than its `noise`.
    """
    matrix, count = cluster.matrix, f"These {len(cluster.rows):,}"
    values = cluster.values
    order = np.argsort(-levels, kind="stable")[: np.count_nonzero(levels == levels)]
    levels, cols = levels[order], cluster.cols[order]
    sizes = np.arange(1, len(cols))
    cut = int(np.argmax(np.cumsum(levels - levels.mean())[:-1] ** 2 / (sizes * sizes[::-1]))) + 1
    gap = float(levels[:cut].mean() - levels[cut:].mean())

    unit = _rating_unit(matrix, values) if pattern == "shift" else None
    noun = "item" if unit else "column"
    high, low, every = (_listed(matrix, part, noun) for part in (cols[:cut], cols[cut:][::-1], cols))
    # Where the halves are themselves uneven, "about" would be untrue.
    about = "about" if np.ptp(levels) < 1.4 * gap else "on average"
    if unit and round(2 * gap):
        return f"{count} users rate {high} {about} {_in_words(round(2 * gap), unit)} above {low}."
    if unit:
        return f"{count} users each give much the same rating to {every}."
    if gap <= max(noise, 1e-9 * np.abs(levels).max()):
        return f"{count} rows are each about level across {every}."
    if pattern == "scale":
        return f"{count} rows are {about} {_rounded(2**gap, 3)} times as large in {high} as in {low}."
    inverted = f"; {n_inverted:,} of them {'is' if n_inverted == 1 else 'are'} lower instead" * bool(
        n_inverted
    )
    return f"{count} rows are {about} {_rounded(gap, 2)} higher in {high} than in {low}{inverted}."


def _rating_unit(matrix: Matrix, values: np.ndarray) -> str | None:
    """What a rating counts, if the matrix is plainly of users and the items that they rated."""
    is_listed = matrix.absent == "missing" or matrix.source.get("format") == "long table"
    is_turned = matrix.source.get("options", {}).get("transpose") or TITLE in matrix.row_annotations
    if is_turned or not (is_listed or TITLE in matrix.col_annotations) or (values % 0.5).any():
        return None
    stored = matrix.values.data if matrix.is_sparse else matrix.values
    low, high = np.nanmin(stored), np.nanmax(stored)
    return None if low < 0 or high > 10 else "star" if high <= 5 else "point"


def _in_words(halves: int, unit: str) -> str:
    if halves == 1:
        return f"half a {unit}"
    return f"{_WHOLE[halves // 2]}{' and a half' * (halves % 2)} {unit}{'s' * (halves > 2)}"


def _rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def _listed(matrix: Matrix, cols: np.ndarray, noun: str) -> str:
    names = titles_of(matrix, cols if len(cols) <= _MOST_NAMED + 1 else cols[:_MOST_NAMED])
    label = f"{noun}{'s' * (len(cols) > 1)} " if all(name.isdigit() for name in names) else ""
    *first, last = names + [f"{len(cols) - len(names):,} more"] * (len(cols) > len(names))
    comma = "; " if any("," in name for name in names) else ", "
    return f"{label}{comma.join(first)}{' and ' * bool(first)}{last}"
