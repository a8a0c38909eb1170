"""A cluster in one sentence. Its figure is measured on the cluster's cells, not read off the fit."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import present_means
from patternfold.core.ids import TITLE, titles_of
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import INPUT_UNITS
from patternfold.results.block import Block
from patternfold.results.groups import groupings

_MOST_NAMED, _MOST_IN_ORDER = 3, 12
# Sample groups are named if they explain this share of the pattern's variance (adjusted R²). Below it, the
# difference between groups is small beside that between columns, and would hide it.
LEAST_EXPLAINED = 1 / 3
# Activity borrows from like cells. Below this share of its cells with a gene detected, "on" would mislead.
_MOSTLY_DETECTED = 0.9
_WHOLE = ("", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class _Contrast(NamedTuple):
    """The smaller side of a split and the other, in words, and how far the first's mean is above."""

    few: str
    many: str
    gap: float


def describe(cluster: Block, pattern: str, factors: np.ndarray, units: str | None) -> str:
    """For instance "These 34 users rate A and B about two stars above C and D."

    The columns, or the sample groups, are split into the high and the low where that explains most.
    """
    matrix, values = cluster.matrix, cluster.values.astype(float)
    # A ratio says nothing of a row that changes sign.
    is_ratio = pattern == "scale" and not ((values <= 0).any(axis=1) & (values >= 0).any(axis=1)).any()
    is_inverted = (factors < 0) & (not is_ratio)
    upright = np.log2(np.abs(values)) if is_ratio else values[~is_inverted]
    is_known = ~np.isnan(upright).all(axis=0)
    levels = present_means(upright - present_means(upright, axis=1)[:, None], axis=0)[is_known]
    cols, unit = cluster.cols[is_known], _rating_unit(matrix, values) if pattern == "shift" else None
    subject, rest = f"These {len(values):,} rows are", ""
    if n_inverted := int(is_inverted.sum()):
        subject = f"Of these {len(values):,} rows, {len(upright):,} {'is' if len(upright) == 1 else 'are'}"
        rest = f" The other {'is' if n_inverted == 1 else f'{n_inverted:,} are'} inverted."

    if unit:
        return _of_ratings(matrix, len(values), cols, levels, unit)
    if len(cols) < 2 or np.ptp(levels) <= 1e-9 * np.nanmax(np.abs(upright)):
        return f"{subject} on average level across {_side(matrix, cols, 'column', 'such as')}.{rest}"
    few, many, gap = _by_group(matrix, cols, levels) or _by_column(matrix, cols, levels)
    if is_ratio:
        digits = 3 + max(0, -int(np.log10(abs(gap))))  # So that a ratio near 1 does not read as 1.
        return f"{subject} on average {_rounded(2**gap, digits)} times as large {few} as {many}."
    direction = "higher" if gap > 0 else "lower"
    amount = "on average, in the input's units" if units in (None, INPUT_UNITS) else f"{units} on average"
    size = _rounded(abs(gap), 2)
    return f"{subject} {direction} {few} than {many}, by {'1.0' if size == '1' else size} {amount}.{rest}"


def describe_trend(cluster: Block, order: np.ndarray, factors: np.ndarray) -> str:
    """Its columns from low to high, or the first and last few of them."""
    names = titles_of(cluster.matrix, order)
    if len(names) > _MOST_IN_ORDER:
        names = [*names[:_MOST_NAMED], f"{len(names) - 2 * _MOST_NAMED:,} more", *names[-_MOST_NAMED:]]
    n_rows, n_falling = len(factors), int((factors < 0).sum())
    subject = f"Of these {n_rows:,} rows, {n_rows - n_falling:,}" if n_falling else f"These {n_rows:,} rows"
    rest = f" The other {'falls' if n_falling == 1 else f'{n_falling:,} fall'}." * bool(n_falling)
    return f"{subject} rise, at all steps or nearly all, along the columns {' < '.join(names)}.{rest}"


def describe_program(cluster: Block, activity: np.ndarray, units: str | None) -> str:
    """For instance "These 33 genes are on in 209 of 3,774 cells, and higher there by 1.8 log2 units."

    The first group that matches those cells by more than half (F1) is named.
    """
    is_on, is_known = np.isin(np.arange(len(activity)), cluster.cols), ~np.isnan(activity)
    sentence = f"These {len(cluster.rows):,} genes are on in {is_on.sum():,} of {is_known.sum():,} cells"
    n_detected = np.count_nonzero((cluster.matrix.values[cluster.rows][:, cluster.cols] > 0).sum(axis=0))
    if cluster.matrix.preparation.undetected == "zero" and n_detected < _MOSTLY_DETECTED * is_on.sum():
        sentence = sentence.replace("are on", "are inferred, from similar cells, to be on")
        sentence += f" (only {n_detected:,} of which have any of them detected)"
    if (is_known & ~is_on).any():
        gap = activity[is_on].mean() - activity[is_known & ~is_on].mean()
        amount = "of the input's units" if units in (None, INPUT_UNITS) else units
        sentence += f", and higher there by {_rounded(gap, 2)} {amount} on average"
    for factor, labels in groupings(cluster.matrix).items():
        everywhere, inside = Counter(labels), Counter(labels[col] for col in cluster.cols.tolist())
        for name, count in inside.most_common():
            if name and 4 * count > everywhere[name] + len(cluster.cols):
                return f"{sentence}. In {count / len(cluster.cols):.0%} of them, {factor} is {name}."
    return f"{sentence}."


def _split(levels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The high and the low positions (Otsu 1979), each from its far end, and the gap between their means."""
    order = np.argsort(-levels, kind="stable")
    sums, sizes = np.cumsum((levels * weights)[order]), np.cumsum(weights[order])
    above, below = sizes[:-1], sizes[-1] - sizes[:-1]
    gaps = sums[:-1] / above - (sums[-1] - sums[:-1]) / below
    cut = int(np.argmax(gaps**2 * above * below)) + 1
    return order[:cut], order[cut:][::-1], float(gaps[cut - 1])


def _by_column(matrix: Matrix, cols: np.ndarray, levels: np.ndarray) -> _Contrast:
    high, low, gap = _split(levels, np.ones(len(levels)))
    above = f"in {_side(matrix, cols[high], 'column', 'highest in')}"
    below = f"in {_side(matrix, cols[low], 'column', 'lowest in')}"
    return _Contrast(above, below, gap) if len(high) <= len(low) else _Contrast(below, above, -gap)


def _by_group(matrix: Matrix, cols: np.ndarray, levels: np.ndarray) -> _Contrast | None:
    """By the annotation that explains the most, if any explains enough."""
    best, most = None, LEAST_EXPLAINED
    for factor, every_label in groupings(matrix).items():
        labels = np.array(every_label)[cols]
        names, codes, sizes = np.unique(labels[labels != ""], return_inverse=True, return_counts=True)
        own = levels[labels != ""]
        if not 2 <= len(names) < len(own):
            continue
        means = np.bincount(codes, own) / sizes
        within = np.sum((own - means[codes]) ** 2) / (len(own) - len(names))
        if within < (1 - most) * own.var(ddof=1):
            most, (high, low, gap) = 1 - within / own.var(ddof=1), _split(means, sizes)
            few, many = _groups(names[high].tolist(), "highest"), _groups(names[low].tolist(), "lowest")
            if sizes[high].sum() > sizes[low].sum():
                few, many, gap = many, few, -gap
            best = _Contrast(f"where {factor} is {few}", f"where it is {many}", gap)
    return best


def _groups(names: list[str], end: str) -> str:
    if len(names) <= _MOST_NAMED + 1:
        return joined(names, "or")
    return f"one of {len(names)} groups ({end} in {joined(names[:_MOST_NAMED])})"


def _side(matrix: Matrix, cols: np.ndarray, noun: str, lead: str) -> str:
    """A few columns by name, or many by their number and the first of them."""
    is_few = len(cols) <= _MOST_NAMED + 1
    names = titles_of(matrix, cols if is_few else cols[:_MOST_NAMED])
    listed = f"{noun}{'s' * (len(cols) > 1)} " * all(name.isdigit() for name in names) + joined(names)
    return listed if is_few else f"{len(cols):,} {noun}s ({lead} {listed})"


def joined(names: list[str], conjunction: str = "and") -> str:
    *first, last = names
    comma = "; " if any("," in name for name in names) else ", "
    return f"{comma.join(first)}{f' {conjunction} ' * bool(first)}{last}"


def _of_ratings(matrix: Matrix, n_users: int, cols: np.ndarray, levels: np.ndarray, unit: str) -> str:
    high, low, gap = _split(levels, np.ones(len(levels)))
    if not round(2 * gap):
        every = _side(matrix, cols[np.r_[high, low[::-1]]], "item", "such as")
        return f"These {n_users:,} users give much the same mean rating to {every}."
    # Where the halves are themselves uneven, "about" would be untrue.
    about = "about" if np.ptp(levels) < 1.4 * gap else "on average"
    liked, others = _side(matrix, cols[high], "item", "highest:"), _side(matrix, cols[low], "item", "lowest:")
    return f"These {n_users:,} users rate {liked} {about} {_in_words(round(2 * gap), unit)} above {others}."


def _rating_unit(matrix: Matrix, values: np.ndarray) -> str | None:
    """What a rating counts, if the matrix is plainly of users and the items that they rated."""
    is_listed = matrix.absent == "missing" and not matrix.preparation.rows_left_out
    is_listed |= matrix.source.get("format") == "long table"
    is_turned = matrix.source.get("options", {}).get("transpose") or TITLE in matrix.row_annotations
    if is_turned or not (is_listed or TITLE in matrix.col_annotations) or (values % 0.5).any():
        return None
    low, high = np.nanmin(matrix.stored), np.nanmax(matrix.stored)
    return None if low < 0 or high > 10 else "star" if high <= 5 else "point"


def _in_words(halves: int, unit: str) -> str:
    if halves == 1:
        return f"half a {unit}"
    return f"{_WHOLE[halves // 2]}{' and a half' * (halves % 2)} {unit}{'s' * (halves > 2)}"


def _rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,.15g}"
