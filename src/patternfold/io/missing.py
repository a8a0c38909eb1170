"""Numbers that stand for missing values."""

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.words import counted
from patternfold.io.cells import any_number
from patternfold.io.options import Draft, Options

_CODES = {sign * (10.0**digits - 1) for sign in (1, -1) for digits in range(2, 10)} | {-9.0, -999.9, 999.9}


def declared_codes(options: Options) -> list[float]:
    return [code for mark in options.missing_marks if (code := any_number(mark)) is not None]


def settle_missing(draft: Draft, options: Options) -> None:
    """Blank the numbers that `missing` names, then refuse any other that plainly is such a code."""
    is_sparse = not isinstance(draft.values, np.ndarray)
    cells = draft.values.data if is_sparse else draft.values
    is_literal = "none" in map(str.lower, options.missing_marks)
    codes = declared_codes(options)
    if draft.missing_code is not None and not is_literal and (cells == draft.missing_code).any():
        codes.append(draft.missing_code)
        draft.notes.append(f"{draft.missing_code:g} is missing")
    for code in codes:
        cells[cells == code] = np.nan
        if is_sparse and code == 0:
            draft.absent = "missing"
    if not is_literal and (found := _suspect_code(cells)) is not None:
        count = counted(int(np.count_nonzero(cells == found)), "cell")
        raise InputError(
            f"{found:.10g} looks like a code for missing values ({count}); "
            f"add --missing {found:.10g} if it is, or --missing none if it is a real value"
        )


def _suspect_code(cells: np.ndarray) -> float | None:
    """The lowest or highest value, if it is a customary code and lies apart from the rest."""
    if not cells.size:
        return None
    ends = [float(str(extreme.reduce(cells, axis=None))) for extreme in (np.fmin, np.fmax)]
    suspects = [end for end in ends if end in _CODES or end == ends[0] == -1]
    if not suspects:
        return None
    rest = cells[np.isfinite(cells) & ~np.isin(cells, np.array(suspects, cells.dtype))]
    if not rest.size:
        return None
    low, high = rest.min(), rest.max()
    for code in suspects:
        count = np.count_nonzero(cells == code)
        if code < 0 <= low:
            levels = len(np.unique(rest[:: 1 + rest.size // 1_000_000]))
            # Either many values and no other negative one, or a scale such as 1 to 5 that has no room for it.
            if levels >= 100 or (levels >= 4 and low > 0 and count >= 3 and rest.size >= 30):
                return code
        gap = max(low - code, code - high)
        if code != -1 and count >= 2 and gap > (high - low) * (0.25 if abs(code) > 99 else 1) > 0:
            return code
    return None
