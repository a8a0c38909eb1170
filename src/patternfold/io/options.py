"""The reading options, and what a format's reader hands back."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from patternfold.core.errors import InputError, check_choice, check_integer
from patternfold.io.tools import Tool

_CHOICES = {
    "format": ("matrix", "long", "events"),
    "decimal": (".", ","),
    "repeats": ("last", "first", "mean", "sum", "error"),
    "absent": ("missing", "zero"),
}
_SIDE_FILES = ("row_names", "col_names", "gene_map")
Column = str | int


@dataclass(frozen=True)
class Options:
    """The keywords of `read`, which documents them. None leaves the choice to the reader."""

    missing: Any = None
    transpose: bool = False
    row_names: Any = None
    col_names: Any = None
    format: str | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    header: bool | None = None
    id_column: Column | None = None
    annotations: Column | Sequence[Column] | None = None
    columns: Column | Sequence[Column] | None = None
    repeats: str | None = None
    absent: str | None = None
    sheet: Column | None = None
    layer: str | None = None
    feature_type: str | None = None
    all_rows: bool = False
    gene_map: Any = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in ("skip_rows", "skip_footer"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), 0)
        for name, kind in (
            {"header": bool} | dict.fromkeys(("sep", "encoding", "layer", "feature_type"), str)
        ).items():
            if not isinstance(getattr(self, name), kind | None):
                raise InputError(f"{name} must be a {kind.__name__}; got {getattr(self, name)!r}")

    @property
    def missing_marks(self) -> list[str]:
        return [] if self.missing is None else [str(mark).strip() for mark in listed(self.missing)]

    def given(self) -> dict[str, Any]:
        """The options that were set, ready for JSON. Ids given in memory are left out."""
        chosen = vars(self) | {name: bool(getattr(self, name)) or None for name in ("transpose", "all_rows")}
        return {
            name: _plain(value)
            for name, value in chosen.items()
            if value is not None and (name not in _SIDE_FILES or isinstance(value, str | os.PathLike))
        }

    def refuse(self, names: Iterable[str], what: str) -> None:
        """An option that cannot take effect is refused, never ignored."""
        for name in self.given().keys() & names:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {what}")

    def arguments(self) -> list[str]:
        """The same options as a command line has them."""
        words = []
        for name, value in self.given().items():
            flag = "--" + name.replace("_", "-")
            if isinstance(value, bool):
                words += [flag if value else "--no-header"]
            elif name == "missing":
                words += [word for mark in self.missing_marks for word in (flag, mark)]
            else:
                words += [flag, ",".join(map(str, listed(value)))]
        return words


@dataclass
class Draft:
    """A matrix as a format's reader found it, before the options that apply to every format."""

    format: str
    values: Any
    row_names: list[str] | None = None
    col_names: list[str] | None = None
    absent: str | None = None
    row_annotations: dict[str, Any] = field(default_factory=dict)
    col_annotations: dict[str, Any] = field(default_factory=dict)
    embedding: Any = None
    source: dict[str, Any] = field(default_factory=dict)
    # What was guessed, for `inspect`; and what was left out or changed, which every command prints.
    layout: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    tool: Tool | None = None
    missing_code: float | None = None  # The number that the format itself gives that meaning.

    def turn(self) -> None:
        self.values = self.values.T
        self.row_names, self.col_names = self.col_names, self.row_names
        self.row_annotations, self.col_annotations = self.col_annotations, self.row_annotations


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def quoted(text: object) -> str:
    """A user's text, short and on one line, for a message."""
    shown = str(text)
    return repr(shown if len(shown) <= 40 else shown[:37] + "...")


def _plain(value: Any) -> Any:
    if isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return [_plain(item) for item in value] if isinstance(value, Iterable) else str(value)
