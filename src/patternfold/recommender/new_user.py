"""The ratings of someone who was not in the training data: a few items, by id or title."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from patternfold.core.errors import InputError
from patternfold.core.ids import TITLE, abridge, find_id, id_key, id_text
from patternfold.core.matrix import Matrix
from patternfold.core.ratings import Scale

_RATING_HEADING = re.compile(r"rating|score|stars", re.IGNORECASE)
_YEAR = re.compile(r"\s*\(\d{4}\)$")
_ARTICLE = re.compile(r"^(the|an?) |, (the|an?)(?= \(|$)")
_ALIAS = re.compile(r"\s*\(.*\)$")


class NewRatings(NamedTuple):
    """Positions of items, their ratings, and the names that match no item."""

    items: np.ndarray
    ratings: np.ndarray
    unknown: list[str]


def is_new_user(user: object) -> bool:
    """Whether `user` is someone's ratings, or a file of them, rather than an id."""
    return isinstance(user, Mapping | pd.Series | pd.DataFrame | os.PathLike)


class Catalogue:
    """Finds items by id or title. A title may lack its year, or have its article at the other end."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix, self._titles = matrix, matrix.col_annotations.get(TITLE, [])

    def read(self, source: Any, scale: Scale | None) -> NewRatings:
        """From a dict, Series, DataFrame or file. Blanks are skipped, and a repeated item's last counts.

        A log has no `scale`, and takes the items alone.
        """
        if scale is None:
            keys, scale = self._items(source), Scale(1, 1, 1)
            cells: Sequence[Any] = [1] * len(keys)
        else:
            keys, cells = self._two_columns(source, scale)
        names = list(map(_text, keys))
        # "1917" is a title among titles, and an id among ids. The number 1917 is an id.
        has_titles = any(name not in self._by_id and name and not name.isdigit() for name in names)
        ratings, unknown = {}, []
        for key, name, cell in zip(keys, names, cells, strict=True):
            rating = _number(cell)
            if rating is None or not (np.isnan(rating) or _fits(rating, scale)):
                raise InputError(
                    f"the rating of {name!r} is {cell}, but ratings are numbers "
                    f"from {scale.low:g} to {scale.high:g}"
                )
            if np.isnan(rating):
                continue
            found = self._find(name, has_titles and isinstance(key, str))
            if len(found) > 1:
                choices = [
                    f"{self._title(item)} with id {self._matrix.col_names[item]}" for item in sorted(found)
                ]
                raise InputError(f"{name!r} could be {abridge(choices)}; give the full title or the id")
            if found:
                ratings[found[0]] = rating
            else:
                unknown.append(name)
        if unknown and not ratings:
            self._refuse(unknown[0])
        items = sorted(ratings)
        return NewRatings(np.array(items, np.int64), np.array([ratings[i] for i in items], float), unknown)

    def _items(self, source: Any) -> Sequence[Any]:
        from patternfold.io import names, side  # The readers are slow to import.

        if isinstance(source, pd.Series):
            source = source.tolist() if isinstance(source.index, pd.RangeIndex) else source.index.tolist()
        if isinstance(source, pd.DataFrame):
            columns: list[Sequence[Any]] = [column.tolist() for _, column in source.items()]
        elif isinstance(source, os.PathLike):
            columns = [side.read_ids(source)]
            with suppress(InputError):  # A plain list of titles is no even table.
                columns += [
                    cells[1:] if names.is_id(cells[0]) else cells
                    for cells in zip(*side.read_table(source), strict=True)
                ]
        else:
            columns = [list(source)]
        return [key for key in max(columns, key=self._merit) if _text(key)]

    def _two_columns(self, source: Any, scale: Scale) -> tuple[Sequence[Any], Sequence[Any]]:
        if isinstance(source, Mapping | pd.Series):
            return [key for key, _ in source.items()], [cell for _, cell in source.items()]
        headings, columns = _columns(source)
        named = [i for i, heading in enumerate(headings) if _RATING_HEADING.search(heading)]
        fitting = [i for i in reversed(range(len(columns))) if _are_ratings(columns[i], scale)]
        if len(columns) < 2 or not (named or fitting or len(columns) == 2):
            raise InputError(
                "a new user's table needs a column of titles or ids, "
                f"and one of ratings from {scale.low:g} to {scale.high:g}"
            )
        cells = columns.pop([*named, *fitting, 1][0])
        return max(columns, key=self._merit), cells

    def _merit(self, names: Sequence[Any]) -> tuple[bool, int]:
        """Line numbers and years pass for ids, so titles come first where most of them are known."""
        distinct = set(map(_text, names))
        titles = sum(bool(self._find(name, True)) for name in distinct if name not in self._by_id)
        return 2 * titles > len(names), titles + sum(name in self._by_id for name in distinct)

    def _find(self, name: str, by_title: bool) -> list[int]:
        key, by_id = id_key(name), [self._by_id[name]] if name in self._by_id else []
        if by_id and not (by_title and name.isdigit()):
            return by_id
        return self._by_title.get(key) or self._by_other_spelling.get(_ARTICLE.sub("", key)) or by_id

    def _title(self, item: int) -> str:
        return (self._titles and self._titles[item]) or "the item"

    def _refuse(self, name: str) -> None:
        hint = "" if self._titles else " (to give titles, add the file of titles)"
        try:
            find_id(self._matrix, name, "column")
        except InputError as error:
            hint += ": " + str(error).replace("no column", "no item", 1)
        raise InputError(f"none of the new user's items is known{hint}")

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self._matrix.col_names.tolist())}

    @cached_property
    def _by_title(self) -> dict[str, list[int]]:
        return _index((id_key(title), item) for item, title in enumerate(self._titles))

    @cached_property
    def _by_other_spelling(self) -> dict[str, list[int]]:
        """Ids count too, since they may be titles themselves; but not numbers, which titles may also be."""
        named = [(item, name) for name, item in self._by_id.items() if not name.isdigit()]
        pairs = {(key, item) for item, name in (*enumerate(self._titles), *named) for key in _spellings(name)}
        return _index(pairs)


def _spellings(title: str) -> set[str]:
    """Without its article, and also without its year, its other titles, or both."""
    full = _ARTICLE.sub("", id_key(title))
    short, year = _ALIAS.sub("", full) or full, _YEAR.search(full)
    return {full, _YEAR.sub("", full), short, short + (year[0] if year else "")}


def _index(pairs: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for key, item in pairs:
        index.setdefault(key, []).append(item)
    index.pop("", None)
    return index


def _columns(source: Any) -> tuple[list[str], list[Sequence[Any]]]:
    """A table's headings, if it has any, and its columns."""
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index() if source.shape[1] == 1 or source.index.name else source
        return list(map(str, frame.columns)), [column.tolist() for _, column in frame.items()]
    from patternfold.io.side import read_table

    rows = read_table(source)
    has_header = all(cell == "" or _number(cell) is None for cell in rows[0])
    has_header &= all(rows[0][1:]) or any(map(_RATING_HEADING.search, rows[0]))
    if len(rows) == has_header:
        raise InputError(f"{source} holds no ratings")
    return rows[0] * has_header, list(zip(*rows[has_header:], strict=True))


def _text(cell: Any) -> str:
    return "" if pd.isna(cell) is True else id_text(cell)


def _number(cell: Any) -> float | None:
    """NaN for a blank, and None for what is not a number."""
    if isinstance(cell, str):
        from patternfold.io.cells import MISSING, any_number  # The readers are slow to import.

        return np.nan if cell.strip().lower() in MISSING else any_number(cell.strip())
    try:
        return np.nan if pd.isna(cell) else float(cell)
    except TypeError, ValueError:
        return None


def _fits(rating: float, scale: Scale) -> bool:
    """A small table may lack the ends of its scale, so one step past them is allowed."""
    return scale.low - scale.step <= rating <= scale.high + scale.step


def _are_ratings(cells: Sequence[Any], scale: Scale) -> bool:
    given = [number for number in map(_number, cells) if number is None or not np.isnan(number)]
    return bool(given) and all(number is not None and _fits(number, scale) for number in given)
