"""A study's design, read from its sample sheet: the factors, their references, and their units.

A unit is what was sampled independently, such as a donor. Its cells or repeated samples are not.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.errors import InputError
from patternfold.core.ids import Table, abridge, id_key, id_text
from patternfold.core.matrix import Matrix
from patternfold.io.options import listed
from patternfold.io.sheets import as_numbers
from patternfold.results.groups import coded, donor_column

_CONTROL = re.compile(
    r"(neg(ative)?.?)?(controls?|ctrl|ctl|con|ctr)|un(treated|stim(ulated)?|infected)|veh(icle)?|dmso|pbs|mock"
    r"|sham|placebo|wt|wild.?type|normal|healthy|baseline|none|no|0(\.0)?"
)
_CELL_TYPE = re.compile(r"cell.?type|leiden|louvain|cluster|annot|labels?$", re.IGNORECASE)
_MOST_GROUPS = 200  # More are names of samples, and would take memory for each.


class Factor(NamedTuple):
    """`values` has each column's trait, or its position in `groups`; NaN where the sheet has neither.

    `units` numbers each column's unit, and `unit` says what those are.
    """

    name: str
    values: np.ndarray
    groups: list[str]
    reference: int | None = None
    unit: str = ""
    units: np.ndarray = np.empty(0, int)


class Design(NamedTuple):
    """`labels` are each column's group of the annotation `within`."""

    factors: list[Factor]
    within: str | None
    labels: np.ndarray
    is_cells: bool

    def strata(self, cols: np.ndarray) -> dict[str, Any]:
        """Which of these columns are tested together."""
        if self.within is None:
            return {"": slice(None)}
        codes, names = coded(self.labels[cols])
        return {name: codes == code for code, name in enumerate(names)}

    @property
    def notes(self) -> list[str]:
        names: dict[str, dict[str, None]] = {}
        for factor in self.factors:
            names.setdefault(factor.unit, {})[factor.name] = None
        names.pop("samples", None)
        notes = []
        for unit, own in names.items():
            units = "with each cell as a sample" if unit == "cells" else f"on the means of each {unit}"
            notes.append(f"Tested {units}: {abridge(list(own))}.")
        advice = "If the cells are of several donors, name those with unit (--unit)."
        return notes + [advice] * (set(names) == {"cells"})


def read_design(
    sheet: Table, matrix: Matrix, unit: str | None = None, within: str | None = None, reference: Any = None
) -> Design:
    """The factors of `sheet`. `unit` and `within` may also be among the matrix's own annotations."""
    factors = [factor for name, cells in sheet.items() for factor in _factors(name, cells)]
    if not factors:
        raise InputError("the sample sheet has no column of numbers, and none with groups of two or more")
    wanted = [] if reference is None else [id_text(name) for name in listed(reference)]
    groups = [group for factor in factors for group in factor.groups]
    for name in wanted:
        if id_key(name) not in map(id_key, groups):
            raise InputError(f"no group {name!r} to be the reference; there are: {abridge(groups, 12)}")
    table, is_cells = matrix.col_annotations | sheet, matrix.preparation.kind == "cells"
    chosen = donor_column(table) if unit is None else named_column(table, unit, "unit")
    within = within and named_column(table, within, "within")
    partitions = {name: _partition(table[name]) for name in ([chosen] if chosen else table)}
    designed = []
    for factor in factors:
        own = chosen or _nesting(factor, factors, partitions, is_cells)
        # A cell's type is its own, and a few donors would be too few to show what marks it.
        is_type = is_cells and unit is None and _CELL_TYPE.search(factor.name)
        if not own or own == factor.name or (is_type and not _is_constant(factor.values, partitions[own])):
            own, units = "cells" if is_cells else "samples", np.arange(matrix.shape[1])
        else:
            units = partitions[own]
        designed.append(factor._replace(reference=_reference(factor, wanted), unit=own, units=units))
    return Design(designed, within, np.array(table[within] if within else [], object), is_cells)


def named_column(table: Table, name: str, option: str) -> str:
    """The heading that the user means, in any letter case."""
    for heading in (name, *table):
        if heading in table and id_key(heading) == id_key(str(name)):
            return heading
    raise InputError(f"no sample annotation {name!r} for {option}; there are: {abridge(list(table), 12)}")


def _factors(name: str, cells: Sequence[str]) -> Iterator[Factor]:
    """Numbers are a trait. If each of them repeats, as doses do, they are groups as well.

    Those of clusters and donors are mere names.
    """
    codes, groups = coded(cells)
    is_repeated = np.bincount(codes[codes >= 0]) > 1
    are_codes = _CELL_TYPE.search(name) or donor_column({name: list(cells)})
    if len(groups) > 2 and not are_codes and (numbers := as_numbers(groups)) is not None:
        yield Factor(name, np.append(numbers, np.nan)[codes], [])
        if not is_repeated.all():
            return
    if 2 <= len(groups) <= _MOST_GROUPS and is_repeated.any():
        yield Factor(name, np.where(codes < 0, np.nan, codes), groups)


def _reference(factor: Factor, wanted: list[str]) -> int | None:
    """The group that was asked for, or else the only one that is named like a control."""
    keys = [id_key(group) for group in factor.groups]
    asked = [place for place, key in enumerate(keys) if key in map(id_key, wanted)]
    if _CELL_TYPE.search(factor.name):  # Clusters are numbered from 0.
        return asked[0] if asked else None
    controls = [place for place, key in enumerate(keys) if _CONTROL.fullmatch(key)]
    return asked[0] if asked else controls[0] if len(controls) == 1 else None


def _partition(cells: Sequence[str]) -> np.ndarray:
    """A column with a blank is a unit of its own."""
    codes, groups = coded(cells)
    return np.where(codes < 0, len(groups) + np.cumsum(codes < 0) - 1, codes)


def _is_constant(values: np.ndarray, units: np.ndarray) -> bool:
    is_known, of_unit = ~np.isnan(values), np.empty(units.max() + 1)
    of_unit[units[is_known]] = values[is_known]
    return bool((of_unit[units] == values)[is_known].all())


def _nesting(
    factor: Factor, factors: list[Factor], partitions: dict[str, np.ndarray], is_cells: bool
) -> str | None:
    """The finest annotation within whose groups the factor is constant, as age is within donors.

    One that only spells out each combination of two factors, as "liver_drug" does, has replicates.
    """
    n_levels = len(np.unique(factor.values[~np.isnan(factor.values)]))
    for name, units in sorted(partitions.items(), key=lambda item: -item[1].max()):
        n_units = len(np.unique(units[~np.isnan(factor.values)]))
        is_finer = n_units > n_levels or (
            is_cells and as_numbers(factor.groups) is not None and name != factor.name
        )
        if is_finer and 2 * n_units <= len(units) and _is_constant(factor.values, units):
            crossed = [len(f.groups) for f in factors if f.name != name and _is_constant(f.values, units)]
            is_cross = len(crossed) > 1 and np.prod(crossed, dtype=float) == n_units
            if not (_CELL_TYPE.search(name) if is_cells else is_cross):
                return name
    return None
