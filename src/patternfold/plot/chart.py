"""What to draw, apart from how: matplotlib draws a chart for `pf.plot`, and the report writes it as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from patternfold.core.words import counted
from patternfold.plot.numbers import Numbers
from patternfold.plot.palette import ColourScale

LABEL_PITCH = 13  # Pixels from one name on an axis to the next.
_LONGEST_LABEL, _LONGEST_BESIDE = 26, 120  # Beside a plot there is room for the whole name of a gene set.


class Axis(NamedTuple):
    """From `start` at the left or bottom to `stop`. With `names`, they stand at 0, 1, 2 and so on."""

    start: float
    stop: float
    label: str = ""
    log: bool = False
    names: Sequence[str] | None = None

    @classmethod
    def across(cls, names: Sequence[str], label: str = "") -> Axis:
        return cls(-0.5, len(names) - 0.5, label, names=names)

    @classmethod
    def down(cls, names: Sequence[str], label: str = "") -> Axis:
        return cls(len(names) - 0.5, -0.5, label, names=names)

    @classmethod
    def around(cls, values: Any, label: str = "", log: bool = False) -> Axis:
        """Wide enough for the values, with a margin."""
        values = np.asarray(values, float)
        known = np.log(values[values > 0]) if log else values
        known = known[np.isfinite(known)]
        low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
        margin = 0.05 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
        ends = np.array([low - margin, high + margin])
        start, stop = (np.exp(ends) if log else ends).tolist()
        return cls(start, stop, label, log)

    def shares(self, values: Any) -> np.ndarray:
        """How far along the axis the values lie, from 0 to 1; NaN for those that have no place."""
        values, ends = np.asarray(values, float), np.array([self.start, self.stop])
        if self.log:
            values, ends = np.log(np.where(values > 0, values, np.nan)), np.log(ends)
        return (values - ends[0]) / (ends[1] - ends[0])

    def legible(self, pixels: float) -> range:
        """The positions whose names have room on an axis of this length."""
        step = math.ceil(LABEL_PITCH * abs(self.stop - self.start) / (pixels + 1))
        return range(0, len(self.names or ()), step)

    def texts(self) -> list[str]:
        """The names as they are drawn."""
        most = _LONGEST_BESIDE if self.start > self.stop else _LONGEST_LABEL
        return [shorten(name, most) for name in self.names or ()]

    def name_room(self) -> float:
        return text_room(self.texts())

    def fits_level(self, pixels: float) -> bool:
        """Whether all the names can stand side by side, unturned."""
        return (self.name_room() + 5) * len(self.names or ()) <= pixels


class Lines(NamedTuple):
    """A line for each row of `x` and `y`, which broadcast. NaN breaks a line."""

    x: Any
    y: Any
    colour: str
    width: float = 1.0
    opacity: float = 1.0
    dashed: bool = False


class Dots(NamedTuple):
    """`colour` is one colour, or each dot's value on the chart's scale. `size` is a diameter in pixels."""

    x: Any
    y: Any
    colour: str | np.ndarray
    size: float = 4.0
    opacity: float = 1.0


class Cells(NamedTuple):
    """Values on the chart's scale. Cell [i, j] lies at x = j, y = i."""

    values: np.ndarray


class Box(NamedTuple):
    x: tuple[float, float]
    y: tuple[float, float]
    colour: str
    filled: bool = True


class Tag(NamedTuple):
    """A few characters in the plot."""

    x: float
    y: float
    text: str


Mark = Lines | Dots | Cells | Box | Tag


@dataclass
class Chart:
    """Marks in the order in which they are drawn.

    `height` is that of the plotting area, in pixels. With `same_units`, a unit is as long on both axes.
    Unless `is_whole`, the `numbers` are only a sample, and a page offers no table of them.
    """

    title: str
    x: Axis
    y: Axis
    marks: list[Mark]
    legend: list[tuple[str, str]] = field(default_factory=list)
    scale: ColourScale | None = None
    caption: str = ""
    height: int = 250
    wide: bool = False
    same_units: bool = False
    numbers: Numbers | None = None
    is_whole: bool = True


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the items, evenly spaced from the first to the last."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).round().astype(int)]


def some_of(shown: int, count: int, noun: str) -> str:
    """For instance "60 of 5,000 rows", or "5 rows"."""
    return f"{shown:,} of " * (shown < count) + counted(count, noun)


def text_room(texts: Iterable[str]) -> float:
    """The pixels that the longest text needs, in a wide font."""
    return max(map(_width, texts), default=0)


@lru_cache(4096)  # Every figure of a report has the same columns.
def _width(text: str) -> float:
    return sum(6.2 if c.islower() or c in " ." else 7.6 for c in text)


def shorten(name: str, most: int = _LONGEST_LABEL) -> str:
    """On one line. The middle goes, since ids often differ only at their ends."""
    name = name if name.isprintable() else "".join(c if c.isprintable() else " " for c in name)
    if len(name) <= most:
        return name
    end = name[-(most // 3) :]
    end = end[max(end.find(" "), 0) :]
    return f"{name[: most - len(end) - 1].rstrip()}…{end}"
