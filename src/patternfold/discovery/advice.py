"""What to tell a user whose search found nothing."""

from patternfold.core.matrix import Matrix
from patternfold.discovery.options import DiscoveryOptions

# With fewer columns, many rows match any pattern by chance.
_FEW_COLS = 8
_FEW_ROWS = 100


def why_nothing(matrix: Matrix, options: DiscoveryOptions, n_rejected: int) -> str:
    """`n_rejected` candidates were found, and did not beat chance."""
    n_rows, n_cols = matrix.shape
    if n_rejected:
        verdict = f"No cluster beat chance at alpha={options.alpha:g}; alpha=1 lists the best all the same."
    else:
        at_delta = "" if options.delta is None else f" at δ={options.delta:g}"
        size = f"{options.min_rows:,} rows x {options.min_cols:,} columns"
        verdict = f"No cluster of {size} or more was found{at_delta}."
    if n_cols >= 5 * n_rows:
        return (
            f"{verdict} There are {n_rows:,} rows and {n_cols:,} columns: if the rows are samples, "
            "turn the matrix with --transpose."
        )
    if n_rejected and n_cols < _FEW_COLS:
        return f"{verdict} With only {n_cols} columns, many rows match any pattern by chance."
    if n_rejected and n_rows < _FEW_ROWS:
        return f"{verdict} Among only {n_rows} rows, a group is hard to tell from columns that are alike."
    return verdict
