"""What a report says, apart from how it looks. All text here is plain: the templates escape it."""

import math
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.ids import TITLE, symbol_column
from patternfold.core.matrix import Matrix
from patternfold.core.words import counted
from patternfold.plot.chart import Chart, shorten
from patternfold.report import run
from patternfold.report.run import Facts

LONGEST_ANNOTATION = 160
MOST_LISTED, _MOST_ANNOTATIONS = 1000, 3
_WIDEST_PADDED = 32  # A longer text pushes the rest of its line along.
_LONG_DECIMAL = re.compile(r"-?\d*\.\d{6,}(e-?\d+)?")


class Number(NamedTuple):
    """A table sorts by `value`."""

    value: float
    text: str

    def __str__(self) -> str:
        return self.text


Line = dict[str, str | Number]


class Table(NamedTuple):
    title: str
    lines: list[Line]
    note: str = ""


class Members(NamedTuple):
    """`text` has a line of headings, then one for each of the first `positions`."""

    title: str
    axis: str
    positions: np.ndarray
    text: str
    note: str


class Term(NamedTuple):
    """A gene set, sample group or the like.

    A search for it names the cards in order of `rank`, and selects each unless it `is_down` there.
    """

    names: list[str]
    remark: str
    rank: float
    is_down: bool


@dataclass
class Card:
    """One cluster, block, neighbour or item: its line in the section's table, and its details.

    The details repeat the line's numbers, and add `facts`. A search finds the card by its members, by the
    positions that it otherwise `holds` on an axis, and by its `terms`.
    """

    key: str
    title: str
    sentence: str
    line: Line
    charts: list[Chart]
    members: list[Members] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    _: KW_ONLY
    facts: Line = field(default_factory=dict)
    colour: str | None = None
    holds: dict[str, np.ndarray] = field(default_factory=dict)
    inverted: np.ndarray | None = None
    terms: list[Term] = field(default_factory=list)

    def positions(self) -> dict[str, np.ndarray]:
        """By axis, in the order of the lists."""
        return {each.axis: each.positions for each in self.members} | self.holds

    def figures(self) -> Line:
        return {name: cell for name, cell in self.line.items() if isinstance(cell, Number)} | self.facts


@dataclass
class Section:
    """One `result`, of which `cards` are some of the `count`. `noun` is what they are.

    The page has the headline and `findings`, the `lead` charts, the table of cards, other `tables`, and then
    the `charts`. A phone hides the table's `minor` columns. `instead` has some parameters in better words.
    `shown` and `read` are worked out unless they are given.
    """

    result: Any
    title: str
    headline: str
    status: str
    noun: str
    cards: list[Card]
    count: int
    glossary: Facts
    _: KW_ONLY
    findings: Sequence[str] = ()
    lead: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    methods: str = ""
    minor: tuple[str, ...] = ()
    instead: dict[str, Any] = field(default_factory=dict)
    shown: str = ""
    read: Facts | None = None
    complete: bool = True

    def __post_init__(self) -> None:
        self.title = run.title(self.title, self.result.matrix)
        self.read = self.read or run.what_was_read(self.result.matrix)
        self.chosen = run.what_was_chosen(self.result.parameters | self.instead)
        if not self.shown and len(self.cards) < self.count:
            self.shown = f"This page shows the first {len(self.cards):,} of the {self.count:,}."


def total(count: int, noun: str) -> str:
    """To start a sentence."""
    return counted(count, noun) if count else f"No {noun}"


def number(value: Any, digits: int = 3) -> Number:
    """Whole numbers in full, and others to some significant digits."""
    if not math.isfinite(value):
        return Number(-math.inf, "–")
    whole = isinstance(value, int | np.integer) or 10 ** (digits - 1) <= abs(value) < 1e9
    return Number(float(value), (f"{value:,.0f}" if whole else f"{value:.{digits}g}").replace("-", "−"))


def chance(p_value: float) -> Number:
    return Number(p_value, "< 1e−299") if p_value < 1e-299 else number(p_value, 2)


def shown_annotations(matrix: Matrix, axis: str) -> dict[str, list[str]]:
    """The few that a report lists and searches, with titles and symbols first."""
    annotations = matrix.row_annotations if axis == "row" else matrix.col_annotations
    first = (TITLE, symbol_column(matrix) if axis == "row" else TITLE)
    varied = [name for name, cells in annotations.items() if name in first or len(set(cells)) > 1]
    names = sorted(varied, key=lambda name: name not in first)
    return {name: annotations[name] for name in names[:_MOST_ANNOTATIONS]}


def members(
    title: str,
    matrix: Matrix,
    positions: np.ndarray,
    axis: str,
    correlations: np.ndarray | None = None,
    most: int = MOST_LISTED,
) -> Members:
    """`correlations` has one for each position."""
    listed = positions[:most].tolist()
    columns = [["id", *(matrix.row_names if axis == "row" else matrix.col_names)[listed]]]
    if correlations is not None:
        columns.append(["r", *(f"{r:5.2f}" for r in correlations[:most].tolist())])
    for name, cells in shown_annotations(matrix, axis).items():
        texts = (cells[i] for i in listed)
        columns.append(
            [name, *(f"{float(text):.4g}" if _LONG_DECIMAL.fullmatch(text) else text for text in texts)]
        )
    lines = ("  ".join(cells).rstrip() for cells in zip(*map(_padded, columns), strict=True))
    note = "Best correlated first. " * (correlations is not None)
    note += f"The first {len(listed):,}; a copy has all." * (len(listed) < len(positions))
    return Members(f"{title} ({len(positions):,})", axis, positions, "\n".join(lines), note)


def _padded(cells: list[str]) -> list[str]:
    cells = [shorten(cell, LONGEST_ANNOTATION) for cell in cells]
    width = min(max(map(len, cells)), _WIDEST_PADDED)
    return [cell.ljust(width) for cell in cells]
