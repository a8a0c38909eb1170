"""Every guess at what a matrix is: its kind, its scale, and what its zeros mean.

Each rests on a sample of the values and on shares of it, so no one value decides, and nor does the unit.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from patternfold.core.chunks import MAX_DENSE_ENTRIES, live_lines, present_means, row_moments, sample_rows
from patternfold.core.errors import InputError, check_choice
from patternfold.core.matrix import Matrix
from patternfold.core.preparation import BASES, KINDS, SCALES, Preparation

# The 99th percentile of raw values over their median. Logarithms of sparse counts reach 5.
_LONG_TAIL, _LONG_TAIL_OF_RATIOS = 8, 4
_FEWEST_VALUES, _FEWEST_ROWS = 100, 50
# Negative values whose sum is a smaller share of the positive ones' are strays, as a background leaves.
_STRAY_NEGATIVES = 0.02
# Dropout is the share of zeros in the row of a usual detected value. A bulk gene is on or off in nearly all
# samples. Eight single-cell studies, from droplets to full-length reads, gave 0.33 to 0.89.
_LEAST_DROPOUT = 0.25
_FEWEST_CELLS, _FEWEST_UNCOUNTED_CELLS = 100, 500  # if the values are counts, and if they only might be
_LEAST_BELOW_MEAN = 0.72  # Regression spreads a gene's zeros into a band, and leaves so many below its mean.
_AT_THE_TOP = 0.002  # the share of the values at the greatest, from which that is the end of a scale
_HIGHEST_LOGARITHM = 40  # protein intensities reach 2 ** 38
_MOST_MISFIT = 0.03  # of counts from whole multiples, or of totals from one another. It allows for rounding.
_FULL_ENOUGH, _LONGEST_SCALE = 1 / 3, 101  # for the dense search; ratings from 0 to 100
_WHOLE_COLS, _MOST_COLS = 200, 5000  # in which all rows are looked at, and a few

_KIND_WORDS = {"bulk": "bulk samples", "cells": "single cells", "ratings": "ratings"}
_SCALE_WORDS = {"linear": "raw counts, intensities or ratios", "other": "logarithms, scores or ratings"}


def recognise(matrix: Matrix, kind: str = "auto", scale: str = "auto", may_be_cells: bool = True) -> Matrix:
    """The matrix with a `preparation` that says what it is, and with unlisted entries read to match."""
    check_choice("kind", kind, ("auto", *KINDS))
    check_choice("scale", scale, ("auto", *SCALES))
    preparation = Preparation()
    if kind == "ratings" and not np.isnan(matrix.stored).any() and matrix.absent != "missing":
        preparation = preparation.because("No rating is missing, so 0 was taken for unrated.")
        matrix = matrix.replace(values=_nonzero(matrix), absent="missing")
    elif kind != "ratings" and matrix.absent == "missing" and (kind == "cells" or _lists_counts(matrix)):
        preparation = preparation.because("The table lists counts from 1 up, so the unlisted ones are 0.")
        matrix = matrix.replace(absent="zero")
    if kind == "ratings" or (kind == "auto" and looks_like_ratings(matrix)):
        reason = "The values are ratings" + ", since most are missing (--kind overrules)" * (kind == "auto")
        return matrix.replace(preparation=preparation.because(f"{reason}.", kind="ratings"))

    sample = sample_of(matrix)
    guesses = [name for name, value in (("--kind", kind), ("--scale", scale)) if value == "auto"]
    kind = kind if may_be_cells else "bulk"
    undetected = _dropout_level(sample) if matrix.shape[1] >= _FEWEST_CELLS and kind != "bulk" else None
    counted = _counted_scale(matrix, sample) if undetected == "zero" or kind == "cells" else None
    if scale == "auto":
        scale = counted or ("linear" if looks_raw(sample) else "other")
    zeros_are_missing = not counted and _zeros_are_missing(sample, scale)
    if kind == "auto":
        is_declared = matrix.source.get("format") == "10x" or "anndata" in matrix.source
        is_likely = counted or is_declared or matrix.shape[1] >= _FEWEST_UNCOUNTED_CELLS
        kind = "cells" if undetected and is_likely and not zeros_are_missing else "bulk"
        preparation = preparation if is_declared else _checked_orientation(sample, kind, preparation)
    seen = _SCALE_WORDS.get(scale, f"logarithms ({scale})")
    overruled = f" ({' and '.join(guesses)} can overrule this)" * bool(guesses)
    reason = f"The columns were taken for {_KIND_WORDS[kind]}, and the values for {seen}{overruled}."
    preparation = replace(preparation, kind=kind, scale=scale, reasons=[reason, *preparation.reasons])
    if kind == "cells":
        return matrix.replace(
            preparation=replace(preparation, undetected=undetected or _lowest_level(sample))
        )
    return matrix.replace(
        preparation=replace(preparation, undetected="missing" if zeros_are_missing else "zero")
    )


def as_given(matrix: Matrix) -> Matrix:
    """For a search that takes the values as they are. Only ranking asks whether they are ratings."""
    return matrix.replace(preparation=Preparation("ratings" if looks_like_ratings(matrix) else "bulk"))


def recognise_like(matrix: Matrix, searched: Preparation, kind: str = "auto", scale: str = "auto") -> Matrix:
    """New values for a result. Too few may show little, so they are taken to be like those searched."""
    if scale == "auto" and (searched.pseudocount is not None or searched.kind == "cells"):
        is_high = np.nanmax(matrix.stored, initial=0) > _HIGHEST_LOGARITHM and not _has_negatives(
            matrix.stored
        )
        scale = "linear" if is_high else _counted_scale(matrix, sample_of(matrix)) or scale
    declared = matrix.replace(source={"format": "10x"}) if searched.kind == "cells" else matrix
    return recognise(declared, searched.kind if kind == "auto" and searched.kind != "cells" else kind, scale)


def sample_of(matrix: Matrix, every_column: bool = False) -> np.ndarray:
    """Rows from the lowest to the highest at even steps, so that their order in the file plays no part."""
    totals = (
        matrix.values.sum(axis=1)
        if matrix.is_sparse
        else np.sum(matrix.values, axis=1, where=matrix.values == matrix.values)
    )
    rows = np.argsort(totals, kind="stable")[sample_rows(matrix.shape)]
    step = 1 if every_column else 1 + matrix.shape[1] // _MOST_COLS
    return matrix.block(rows, slice(None, None, step)).astype(np.float64)


def looks_like_ratings(matrix: Matrix) -> bool:
    """Whether most entries are missing, stored sparse or not, and the rest are not plainly measurements.

    A table of proteins can be as empty. But its values lie on no short scale, and the abundant proteins,
    which are seen in many samples, hold a good part of them.
    """
    if matrix.absent == "zero":
        return False
    values = matrix.values
    row_sizes = np.diff(values.indptr) if matrix.is_sparse else (~np.isnan(values)).sum(axis=1)
    n_present, n_cols = int(row_sizes.sum()), int(live_lines(matrix, axis=0).sum())
    n_entries = int(np.count_nonzero(row_sizes)) * n_cols
    if n_present >= _FULL_ENOUGH * n_entries:
        return False
    full_rows = np.flatnonzero(row_sizes >= _FULL_ENOUGH * n_cols)
    if n_entries > MAX_DENSE_ENTRIES or row_sizes[full_rows].sum() < _FULL_ENOUGH * n_present:
        return True
    sample = matrix.block(full_rows[sample_rows((len(full_rows), matrix.shape[1]))])
    return len(np.unique(sample[~np.isnan(sample)])) <= _LONGEST_SCALE


def looks_raw(sample: np.ndarray) -> bool:
    """Whether values have a long upper tail, or are whole numbers whose higher rows spread more."""
    positive = sample[sample > 0]
    if len(positive) < _FEWEST_VALUES or _has_negatives(sample):
        return False
    low, middle, high = np.quantile(positive, [0.01, 0.5, 0.99])
    # Ratios reach about as far down as up. Logarithms of x + 1 reach much further down.
    are_ratios = (high / middle) ** 2 > middle / low and np.mean(sample == 0) < _AT_THE_TOP
    if high >= (_LONG_TAIL_OF_RATIOS if are_ratios else _LONG_TAIL) * middle:
        return True
    if len(sample) < _FEWEST_ROWS or not _are_whole(positive) or _has_top(positive):
        return False
    ranks = [np.searchsorted(np.sort(moment), moment) for moment in row_moments(sample)]
    return all(rank.any() for rank in ranks) and bool(np.min(np.corrcoef(ranks)) > 0.7)


def _counted_scale(matrix: Matrix, rows: np.ndarray) -> str | None:
    """The scale on which the values are counts, if there is one: as counted, or at one depth."""
    cols = np.unique(np.linspace(0, matrix.shape[1] - 1, _WHOLE_COLS).astype(int))
    sample = _nonzero(Matrix(matrix.values[:, cols], absent=matrix.absent)).tocsc().astype(np.float64)
    if not sample.nnz or _has_negatives(sample.data):
        return None
    sample = sample.maximum(0)
    if _are_whole(sample.data) and (sample.data == 1).any():
        return "linear"
    starts, values = sample.indptr[:-1][np.diff(sample.indptr) > 0], sample.data
    # Logarithms too may have one total, but have no long tail.
    misfits = {"linear": _misfit(values, starts, looks_raw(rows))}
    if values.max() < _HIGHEST_LOGARITHM:
        misfits |= {name: _misfit(base**values - 1, starts) for name, base in BASES.items()}
    best = min(misfits, key=misfits.__getitem__)
    return best if misfits[best] < _MOST_MISFIT else None


def _misfit(counts: np.ndarray, starts: np.ndarray, by_totals: bool = True) -> float:
    """How far columns are from one total, or else their low values from whole multiples of their least."""
    totals = np.add.reduceat(counts, starts)
    usual = totals.mean() if len(totals) > 1 else 10 ** round(math.log10(totals[0]))
    multiples = counts / np.repeat(np.minimum.reduceat(counts, starts), np.diff(starts, append=len(counts)))
    multiples = multiples[(multiples > 1.1) & (multiples < 6)]
    off_lattice = np.abs(multiples - np.rint(multiples)).mean() if len(multiples) > len(starts) else 1
    return round(min(np.abs(totals / usual - 1).mean() if by_totals else 1, off_lattice), 3)


def _dropout_level(sample: np.ndarray) -> str | None:
    """Where undetected values lie, if a usual row has many. A short scale, as of a survey, has none."""
    sample = sample[np.fmax.reduce(sample, axis=1) > np.fmin.reduce(sample, axis=1)]
    level = _lowest_level(sample)
    if not len(sample) or (level == "zero" and _has_top(sample[sample > 0])):
        return None
    floors = 0 if level == "zero" else np.fmin.reduce(sample, axis=1)[:, None]
    if (
        np.average(np.mean(sample <= floors, axis=1), weights=np.sum(sample > floors, axis=1))
        > _LEAST_DROPOUT
    ):
        return level
    below_mean = np.median(np.mean(sample < present_means(sample, axis=1)[:, None], axis=1))
    return "row mean" if level != "zero" and below_mean > _LEAST_BELOW_MEAN else None


def _lowest_level(sample: np.ndarray) -> str:
    """Scaling moves each row's zeros to a value of its own."""
    return "row minimum" if _has_negatives(sample) else "zero"


def _zeros_are_missing(sample: np.ndarray, scale: str) -> bool:
    """Counts dwindle to zero, so a row with a few zeros has other values near it. Intensities drop out."""
    positive, n_zeros = sample[sample > 0], np.sum(sample == 0, axis=1)
    if len(positive) <= sample.size / 4 or not n_zeros.any() or _has_negatives(sample) or _has_top(positive):
        return False
    low, high = np.quantile(positive, [0.01, 0.99])
    if scale != "linear":
        return bool(high < 2 * low)
    nearly_full = sample[(n_zeros > 0) & (4 * n_zeros <= np.sum(sample >= 0, axis=1))]
    if not len(nearly_full) or (positive.min() == 1 and _are_whole(positive)):
        return False
    means, variances = row_moments(np.where(nearly_full > 0, nearly_full, np.nan))
    return bool(np.median(np.sqrt(variances) / means) < 0.4)  # Zero is then 2.5 standard deviations away.


def _lists_counts(matrix: Matrix) -> bool:
    """Whether a sparse table has whole numbers, most often 1, that end at no top as ratings do."""
    listed = matrix.stored[:: 1 + len(matrix.stored) // 10**6]
    if len(listed) < _FEWEST_VALUES or listed.min() != 1 or not _are_whole(listed) or _has_top(listed):
        return False
    return bool(np.sum(listed == 1) > np.sum(listed == 2))


def _checked_orientation(sample: np.ndarray, kind: str, preparation: Preparation) -> Preparation:
    """Genes differ in level far more than samples or cells do in depth."""
    (n_rows, n_cols), spreads = sample.shape, []
    for means in (present_means(sample, axis=1), present_means(sample, axis=0)):
        levels = np.log(means[means > 0]) if kind == "cells" else means
        spreads.append(np.ptp(np.quantile(levels, [0.25, 0.75])) if len(levels) else 0)
    advice = (
        "The columns differ in level far more than the rows do, as genes would: turn them with --transpose"
    )
    if kind == "cells" and n_rows >= _FEWEST_CELLS and spreads[1] > max(2 * spreads[0], 1):
        raise InputError(f"{advice[0].lower()}{advice[1:]} (X.T), or say --kind cells if they are cells")
    is_turned = kind == "bulk" and n_cols > 2 * n_rows and spreads[1] > 3 * spreads[0]
    return preparation.because(f"{advice} if the rows are samples.") if is_turned else preparation


def _has_negatives(values: np.ndarray) -> bool:
    return bool(-values[values < 0].sum() > _STRAY_NEGATIVES * values[values > 0].sum())


def _has_top(positive: np.ndarray) -> bool:
    """Whether the greatest value is common, as on a scale of ratings or percentages. A count's is rare."""
    return bool(np.sum(positive == positive.max(initial=0)) > 2 + _AT_THE_TOP * len(positive))


def _are_whole(values: np.ndarray) -> bool:
    return bool(np.mean(values != np.rint(values)) < _AT_THE_TOP)


def _nonzero(matrix: Matrix) -> Any:
    """A sparse copy of the values that are present and not 0."""
    from scipy.sparse import csr_array

    values = csr_array(matrix.values, copy=True)
    values.data[np.isnan(values.data)] = 0
    values.eliminate_zeros()
    return values
