"""What a report says, apart from how it looks. All text here is plain: the templates escape it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.ids import TITLE, symbol_column
from patternfold.core.matrix import Matrix
from patternfold.plot.chart import Chart, shorten

Facts = dict[str, str]

LONGEST_ANNOTATION = 160
MOST_LISTED, _MOST_ANNOTATIONS = 1000, 3


class Number(NamedTuple):
    """A table sorts by `value`."""

    value: float
    text: str


class Table(NamedTuple):
    title: str
    lines: list[dict[str, str | Number]]
    note: str = ""


class Members(NamedTuple):
    """`text` has a line for each of the first `positions`: its id and annotations, between tabs."""

    title: str
    axis: str
    positions: np.ndarray
    text: str
    note: str
    tab_size: int


@dataclass
class Card:
    """One cluster, block, neighbour or item: its line in the section's table, and its details.

    A search finds it by its members, by the positions that it otherwise `holds` on an axis, and by its
    `terms`: the names of a gene set or the like, each with a remark.
    """

    key: str
    title: str
    sentence: str
    line: dict[str, str | Number]
    facts: Facts
    charts: list[Chart]
    members: list[Members] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    colour: str | None = None
    holds: dict[str, np.ndarray] = field(default_factory=dict)
    terms: list[tuple[list[str], str]] = field(default_factory=list)

    def positions(self) -> dict[str, np.ndarray]:
        """Sorted, by axis."""
        return {each.axis: each.positions for each in self.members} | self.holds


@dataclass
class Section:
    """One result. `noun` is what its cards are; `shown` says which of them are here, if not all.

    The `lead` charts come before the table, and `charts` after it. A phone hides the table's `minor` columns.
    """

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
    _: KW_ONLY
    matrix: Matrix
    lead: list[Chart] = field(default_factory=list)
    minor: tuple[str, ...] = ()

    def table_texts(self) -> list[str]:
        """The table's headings, and its cells that are not numbers."""
        cells = (cell for card in self.cards for cell in card.line.values())
        return [*self.cards[0].line, *(cell for cell in cells if isinstance(cell, str))]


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


def shown_annotations(matrix: Matrix, axis: str) -> list[list[str]]:
    """The few that a report lists and searches, with titles and symbols first."""
    annotations = matrix.row_annotations if axis == "row" else matrix.col_annotations
    first = (TITLE, symbol_column(matrix) if axis == "row" else TITLE)
    varied = [name for name, cells in annotations.items() if name in first or len(set(cells)) > 1]
    names = sorted(varied, key=lambda name: name not in first)
    return [annotations[name] for name in names[:_MOST_ANNOTATIONS]]


def members(
    title: str,
    matrix: Matrix,
    positions: np.ndarray,
    axis: str,
    remarks: Sequence[str] = (),
    most: int = MOST_LISTED,
) -> Members:
    """`remarks` has one for each position, or none."""
    names = matrix.row_names if axis == "row" else matrix.col_names
    listed = positions[:most].tolist()
    extras = [[cells[i] for i in listed] for cells in shown_annotations(matrix, axis)]
    ids = [shorten(name, 1000) for name in names[listed]]
    lines = (_line(name, cells) for name, *cells in zip(ids, *extras, *filter(None, [remarks]), strict=False))
    note = f"The first {len(listed):,}. A copy has all." * (len(listed) < len(positions))
    tab_size = min(max(map(len, ids), default=0), 24) + 2
    return Members(f"{title} ({len(positions):,})", axis, positions, "\n".join(lines), note, tab_size)


def _line(name: str, annotations: Iterable[str]) -> str:
    return "\t".join(
        [name, *(shorten(text, LONGEST_ANNOTATION) for text in annotations if text and text != name)]
    )
