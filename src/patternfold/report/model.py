"""What a report says, apart from how it looks. All text here is plain: the templates escape it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.ids import TITLE
from patternfold.core.matrix import Matrix
from patternfold.plot.chart import Chart, shorten
from patternfold.results.tsv import escape

Facts = dict[str, str]

_MOST_MEMBERS, _MOST_ANNOTATIONS = 20_000, 3


class Number(NamedTuple):
    """A table sorts by `value`."""

    value: float
    text: str


class Table(NamedTuple):
    title: str
    lines: list[dict[str, str | Number]]
    note: str = ""


class Members(NamedTuple):
    """`text` has a line for each member: its id and annotations, between tabs.

    `safe_ids` is what to copy if a spreadsheet would misread the ids as they stand.
    """

    title: str
    text: str
    safe_ids: str | None
    note: str
    tab_size: int


@dataclass
class Card:
    """One cluster, block, neighbour or item: its line in the section's table, and its details."""

    key: str
    title: str
    sentence: str
    line: dict[str, str | Number]
    facts: Facts
    charts: list[Chart]
    members: list[Members] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    colour: str | None = None


@dataclass
class Section:
    """One result. `noun` is what its cards are; `shown` says which of them are here, if not all."""

    title: str
    headline: str
    status: str
    read: Facts
    chosen: Facts
    notes: list[str]
    noun: str
    cards: list[Card]
    charts: list[Chart]
    glossary: Facts
    shown: str = ""
    complete: bool = True


def number(value: Any, digits: int = 3) -> Number:
    """Whole numbers in full, and others to some significant digits."""
    if not math.isfinite(value):
        return Number(-math.inf, "–")
    whole = isinstance(value, int | np.integer) or 10 ** (digits - 1) <= abs(value) < 1e9
    return Number(float(value), (f"{value:,.0f}" if whole else f"{value:.{digits}g}").replace("-", "−"))


def chance(p_value: float) -> Number:
    return Number(p_value, "< 1e−299") if p_value < 1e-299 else number(p_value, 2)


def first_few(names: Sequence[str], count: int, most: int = 2) -> str:
    shown = ", ".join(shorten(name) for name in names[:most])
    return shown if count <= most else f"{shown} +{count - most:,}"


def members(title: str, matrix: Matrix, positions: np.ndarray, axis: str) -> Members:
    names = matrix.row_names if axis == "row" else matrix.col_names
    annotations = matrix.row_annotations if axis == "row" else matrix.col_annotations
    extras = [annotations[name] for name in sorted(annotations, key=TITLE.__ne__)[:_MOST_ANNOTATIONS]]
    listed = positions[:_MOST_MEMBERS].tolist()
    ids = names[listed].tolist()
    lines = [shorten(name, 1000) for name in ids]
    safe = [escape(name) for name in ids]
    safe_ids = None if safe == lines else "\n".join(safe)
    tab_size = min(max(map(len, lines), default=0), 24) + 2
    if extras:
        lines = [_line(name, (column[i] for column in extras)) for name, i in zip(lines, listed, strict=True)]
    note = f"The first {len(listed):,}. The result's table has all." * (len(listed) < len(positions))
    return Members(f"{title} ({len(positions):,})", "\n".join(lines), safe_ids, note, tab_size)


def _line(name: str, annotations: Iterable[str]) -> str:
    return "\t".join([name, *(shorten(text, 160) for text in annotations if text and text != name)])
