"""What `adjust_for` names, as directions among the columns."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.adjustment import covariate_basis
from patternfold.core.chunks import live_lines
from patternfold.core.errors import InputError
from patternfold.core.ids import Table, abridge
from patternfold.core.matrix import Matrix
from patternfold.core.words import counted
from patternfold.io.sheets import as_numbers, sample_groups
from patternfold.results.groups import MOST_GROUPS, coded

_FEWEST_FREEDOMS, _MOST_CODES = 2, 12
_NOTABLE_CONFOUNDING = 0.25


class Covariates(NamedTuple):
    """`basis` is columns x degrees of freedom, and orthonormal. `words` say how each was fitted."""

    table: Table
    basis: np.ndarray
    words: str


def read_covariates(matrix: Matrix, adjust_for: Any) -> Covariates:
    table, is_live = column_table(matrix, adjust_for, "adjust_for"), live_lines(matrix, axis=0)
    for name, cells in table.items():
        if blank := matrix.col_names[is_live & (np.array(cells) == "")].tolist():
            raise InputError(
                f"to adjust for {name!r}, every sample needs one; it is blank for {abridge(blank)}"
            )
    covariates = covariates_of(table, is_live)
    if is_live.sum() - 1 - covariates.basis.shape[1] < _FEWEST_FREEDOMS:
        raise InputError(
            f"adjusting {is_live.sum():,} samples for {covariates.words} leaves nothing to search"
        )
    return covariates


def covariates_of(table: Table, is_live: np.ndarray) -> Covariates:
    """Words and numbered batches are groups, and other numbers a linear trend."""
    parts, words = [np.empty((is_live.sum(), 0))], []
    for name, cells in table.items() if is_live.any() else ():
        codes, levels = coded(np.array(cells, object)[is_live])
        numbers = as_numbers(levels)
        if numbers is None or _are_codes(numbers[codes], np.bincount(codes)):
            parts.append(codes[:, None] == np.arange(len(levels)))
            words.append(f"{name} ({counted(len(levels), 'group')})")
        else:
            parts.append(numbers[codes, None])
            words.append(f"{name} (a linear trend)")
    live_basis = covariate_basis(np.hstack(parts)) if words else parts[0]
    basis = np.zeros((len(is_live), live_basis.shape[1]))
    basis[is_live] = live_basis
    return Covariates(table, basis, ", ".join(words))


def with_covariates(matrix: Matrix, covariates: Covariates) -> Matrix:
    """The matrix, with a record of what its rows were adjusted for."""
    note = f"Each row was adjusted for {covariates.words}."
    return matrix.replace(preparation=matrix.preparation.because(note, covariates=covariates.table))


def confounding(covariates: Covariates, sheet: Table) -> Iterator[str]:
    """A warning for each factor of which the covariates explain a good part."""
    names = " and ".join(covariates.table)
    for name, cells in sheet.items() if names else ():
        codes, levels = coded(cells)
        numbers = as_numbers(levels)
        if name in covariates.table or not 2 <= len(levels) <= (
            len(codes) if numbers is not None else MOST_GROUPS
        ):
            continue
        terms = (
            codes[:, None] == np.arange(len(levels))
            if numbers is None
            else np.nan_to_num(numbers[codes, None])
        )
        own = covariate_basis(terms[codes >= 0].astype(float))
        others = covariate_basis(covariates.basis[codes >= 0])
        share, by_chance = (
            np.sum((own.T @ others) ** 2) / max(own.shape[1], 1),
            others.shape[1] / (len(own) - 1),
        )
        if share > 1 - 1e-6:
            yield f"{name} is wholly confounded with {names}, so adjusting took its effect out too."
        elif share > by_chance + _NOTABLE_CONFOUNDING:
            yield f"{name} is partly confounded with {names}, which explains {share:.0%} of it."


def _are_codes(numbers: np.ndarray, sizes: np.ndarray) -> bool:
    """Batches are often numbered, or dated: a few whole numbers that samples share, or a count from 0 or 1.

    Ages and numbers of genes repeat too, but are many and start elsewhere.
    """
    is_count = numbers.min() in (0, 1) and np.ptp(numbers) < len(sizes)
    is_few = len(sizes) <= _MOST_CODES and sizes.min() > 1
    return bool(
        (numbers == np.rint(numbers)).all()
        and 2 * len(sizes) <= len(numbers)
        and (is_count or is_few or sizes.min() == sizes.max())
    )


def column_table(matrix: Matrix, wanted: Any, option: str) -> Table:
    """The annotations that an `option` names or holds, in the order of the matrix's columns."""
    import pandas as pd

    known = matrix.col_annotations
    if isinstance(wanted, Mapping | os.PathLike | pd.Series | pd.DataFrame):
        return sample_groups(matrix, wanted)
    given = np.atleast_1d(np.asarray(wanted, object))
    are_names = given.ndim == 1 and all(isinstance(name, str) for name in given)
    if are_names and len(given) and all(name in known for name in given):
        return {name: known[name] for name in given}
    if len(given) == matrix.shape[1] and given.ndim <= 2:
        frame = pd.DataFrame(given)
        frame.columns = [f"covariate {k + 1}" for k in range(frame.shape[1])]
        return sample_groups(
            Matrix(np.zeros((1, len(given)))), frame.rename(index=str).rename_axis("column").reset_index()
        )
    if are_names and (unknown := [name for name in given if name not in known]):
        choices = f"there are: {abridge(list(known), 12)}" if known else "give a sample sheet that has it"
        raise InputError(f"no sample annotation {unknown[0]!r} for {option}; {choices}")
    raise InputError(
        f"{option} needs a value for each of the {matrix.shape[1]:,} columns; got {len(given):,}"
    )
