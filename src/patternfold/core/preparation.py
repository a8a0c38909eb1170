"""The one statement of what a matrix is, and of what was done to its values.

It is decided once, by `recognition` and `steps`, and saved with the matrix. All else reads it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

KINDS = ("bulk", "cells", "ratings")
BASES = {"log2": 2.0, "ln": math.e, "log10": 10.0}
SCALES = ("linear", *BASES, "other")
TRANSFORMS = ("auto", "none", "log2")
INPUT_UNITS = "the input's units"


@dataclass(frozen=True)
class Preparation:
    """What the data was taken to be, what was done to it, and why. Print it to read it.

    Attributes
    ----------
    kind : {"bulk", "cells", "ratings"}
    scale : {"linear", "log2", "ln", "log10", "other"}
        Of the input. "other" is any on which a change is a difference, as logarithms of unknown base are.
    depth : {"as given", "totals", "unchanged rows"}
        What the columns were scaled to agree in.
    column_total : float or None
        The total that each column was scaled to.
    pseudocount : float or None
        Values became log2(1 + x / pseudocount), or log2(x) if it is 0. None if no logarithm was taken.
    undetected : {"zero", "missing", "row minimum", "row mean"}
        What stands for a value too low to measure. "missing" says that the input's zeros were made so.
    rows_left_out : int
        By `top_rows`, or by `standardize` as they are constant.
    covariates : dict of str to list of str, or None
        What `adjust_for` took out: each covariate's value in every column.
    row_means, row_spreads : list of float or None
        What `standardize` took from each row, and divided it by.
    units : str
        Of the prepared values.
    reasons : list of str

    Examples
    --------
    >>> import patternfold as pf
    >>> counts = pf.datasets.make_noise((300, 12), "counts", random_state=0)
    >>> pf.discover(counts).preparation.scale
    'linear'
    """

    kind: str = "bulk"
    scale: str = "other"
    depth: str = "as given"
    column_total: float | None = None
    pseudocount: float | None = None
    undetected: str = "zero"
    rows_left_out: int = 0
    covariates: dict[str, list[str]] | None = field(default=None, repr=False)
    row_means: list[float] | None = field(default=None, repr=False)
    row_spreads: list[float] | None = field(default=None, repr=False)
    units: str = INPUT_UNITS
    reasons: list[str] = field(default_factory=list)

    @property
    def transform(self) -> str:
        return "none" if self.pseudocount is None else "log2"

    def because(self, reason: str, **changes: Any) -> Self:
        """A copy with one more decision."""
        return replace(self, reasons=[*self.reasons, reason], **changes)

    @classmethod
    def of_earlier_format(cls, record: Mapping[str, Any], parameters: Mapping[str, Any], kind: str) -> Self:
        """Formats 1 and 2 kept some of this in a `record`, and the rest in a result's `parameters`."""
        total, is_logged = record.get("cells", {}).get("total"), parameters.get("transform") == "log2"
        by_totals = "totals" if total or parameters.get("normalize") else "as given"
        return cls(
            kind="cells" if "cells" in record else "bulk" if "rows_left_out" in record else kind,
            scale="linear" if is_logged or by_totals == "totals" else "other",
            depth="unchanged rows" if record.get("same_depth") else by_totals,
            column_total=total or record.get("column_total"),
            pseudocount=record.get("pseudocount", float(bool(total))) if is_logged else None,
            undetected="missing" if record.get("zeros_missing") else "zero",
            rows_left_out=int("rows_left_out" in record),
            units=parameters.get("units", "log2 units" if is_logged else INPUT_UNITS),
        )

    def __str__(self) -> str:
        shown = ("kind", "scale", "depth", "undetected", "rows_left_out", "units")
        return "\n".join(
            [*(f"{name.replace('_', ' '):15}{getattr(self, name)}" for name in shown), *self.reasons]
        )
