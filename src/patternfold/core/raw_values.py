"""Tell raw counts, intensities and ratios from logarithms, and what their zeros mean, in any unit."""

import numpy as np

from patternfold.core.chunks import present_means

# The 99th percentile of the positive values over their median. Logarithms of sparse counts reach 5.
_LONG_TAIL, _LONG_TAIL_OF_RATIOS = 8, 4
_FEWEST_VALUES, _FEWEST_ROWS = 100, 50
# A row whose positive values lie this many standard deviations above zero did not fall to zero by itself.
_FAR_FROM_ZERO = 2.5


def looks_raw(sample: np.ndarray) -> bool:
    """Whether some rows of a matrix with no negative value are plainly unlogged.

    They are if they have a long upper tail, or if they are whole numbers whose rows spread more the higher
    they lie.
    """
    positive = sample[sample > 0]
    if len(positive) < _FEWEST_VALUES:
        return False
    low, middle, high = np.quantile(positive, [0.01, 0.5, 0.99])
    # Ratios reach about as far down as up. Logarithms of x + 1 reach much further down.
    are_ratios = not (sample == 0).any() and (high / middle) ** 2 > middle / low
    if high >= (_LONG_TAIL_OF_RATIOS if are_ratios else _LONG_TAIL) * middle:
        return True
    if len(sample) < _FEWEST_ROWS or (positive != np.rint(positive)).any() or not _has_many_levels(sample):
        return False
    ranks = [np.searchsorted(np.sort(line), line) for line in _moments(sample)]
    return all(rank.any() for rank in ranks) and bool(np.min(np.corrcoef(ranks)) > 0.7)


def zeros_are_undetected(sample: np.ndarray) -> bool:
    """Whether zeros stand for values that were not measured, as among protein intensities.

    Counts dwindle to zero, so a row with a few zeros has other values near it. Intensities drop out.
    """
    nearly_full = _rows_with_few_zeros(sample)
    positive = sample[sample > 0]
    if len(nearly_full) < 10 or (positive.min() == 1 and (positive == np.rint(positive)).all()):
        return False
    means, variances = _moments(np.where(nearly_full > 0, nearly_full, np.nan))
    return bool(np.median(np.sqrt(variances) / means) < 1 / _FAR_FROM_ZERO)


def pseudocount(sample: np.ndarray) -> float:
    """The c at which log(x + c) evens out the noise of low and high rows.

    For a variance of a·mean + φ·mean², as of negative binomial counts, c = a / 4φ (Ahlmann-Eltze and Huber
    2023). φ is read from the highest rows and a, the worth of one count, from the rows that have zeros.
    """
    means, variances = _moments(sample[(sample > 0).any(axis=1)])
    has_zeros = (sample == 0).any(axis=1)[(sample > 0).any(axis=1)]
    count = float(np.median((variances / means)[has_zeros if has_zeros.any() else means <= np.median(means)]))
    count = count or float(sample[sample > 0].min())
    highest = means >= np.quantile(means, 0.8)
    dispersion = np.median((variances[highest] - count * means[highest]) / means[highest] ** 2)
    return count * float(np.clip(1 / max(4 * dispersion, 1e-9), 1, 8))


def noise_at_floor(sample: np.ndarray) -> float:
    """The same c for intensities that were cut off at a floor, or 0 if they were not.

    A floor is set where the background's noise takes over. From a quarter of the median above it to all of
    that serves alike on cancer cohorts.
    """
    is_floored = sample == np.fmin.reduce(sample, axis=0)
    above = sample[~is_floored & (sample > 0)]
    return float(np.median(above)) / 2 if len(above) and is_floored.mean() > 0.02 + 1 / len(sample) else 0.0


def _has_many_levels(sample: np.ndarray) -> bool:
    """Ratings and scores stay on a short scale. Small counts do too, but are mostly zero."""
    return bool(np.nanmax(sample) > 20 or (np.nanmax(sample) > 5 and (sample == 0).mean() > 0.5))


def _rows_with_few_zeros(sample: np.ndarray) -> np.ndarray:
    zeros = (sample == 0).sum(axis=1)
    return sample[(zeros > 0) & (4 * zeros <= (sample >= 0).sum(axis=1))]


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means = present_means(values, axis=1)
    return means, present_means((values - means[:, None]) ** 2, axis=1)
