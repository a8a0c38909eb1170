"""FILE and the reading options, which every command that reads a matrix shares."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from patternfold.cli.output import say

if TYPE_CHECKING:
    from patternfold.core.matrix import Matrix


@dataclass(frozen=True)
class Source:
    """The file that a command was given, with the reading options that were set."""

    file: str
    options: dict[str, Any]

    def read(self, **defaults: Any) -> Matrix:
        """Read the matrix and print its summary. `defaults` stand in for options that were not set."""
        from patternfold.io import read

        matrix = read(self.file, **(defaults | self.options))
        matrix.owns_values = True
        say(matrix.source["summary"])
        return matrix


def _option(name: str, kind: Any, metavar: str | None, text: str, flags: str = "") -> inspect.Parameter:
    option = typer.Option(
        flags or "--" + name.replace("_", "-"), metavar=metavar, help=text, show_default=False
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


_FILE = inspect.Parameter(
    "file",
    inspect.Parameter.KEYWORD_ONLY,
    annotation=Annotated[
        str,
        typer.Argument(metavar="FILE", help="A table, or a folder of cells or samples; - is standard input."),
    ],
)
_OPTIONS = (
    _option("missing", list[str], "VALUE|none", "A number or word that means missing. May be repeated."),
    _option("transpose", bool, None, "Swap rows and columns after reading."),
    _option("row_names", str, "FILE", "Row ids, one per line."),
    _option("col_names", str, "FILE", "Column names, one per line."),
    _option("format", str, "matrix|long|events", "A matrix, a table of (row, column, value), or a log."),
    _option("sep", str, "CHAR|tab|space", "The field separator."),
    _option("decimal", str, ".|,", "The decimal mark."),
    _option("encoding", str, "NAME", "The text encoding, such as cp1250."),
    _option("skip_rows", int, "N", "The number of lines above the table."),
    _option("skip_footer", int, "N", "The number of lines below the table."),
    _option("header", bool, None, "Whether the table starts with column names.", "--header/--no-header"),
    _option("id_column", str, "COLUMN|none", "The column of row ids, by name or number (from 1)."),
    _option("annotations", str, "A,B,..|none", "Columns to keep out of the values."),
    _option(
        "columns",
        str,
        "A,B,..",
        "The value columns (A:B is a range, * any text), or a long table's row,column,value.",
    ),
    _option("repeats", str, "RULE", "For a long table's repeated pairs: last, first, mean, sum or error."),
    _option("absent", str, "missing|zero", "What a blank or unlisted cell means."),
    _option("sheet", str, "NAME", "The workbook's sheet or .RData's object, by name or number (from 1)."),
    _option("layer", str, "NAME", "The h5ad layer that holds the values, raw, or a MuData's modality."),
    _option("feature_type", str, "NAME|all", "The type of 10x feature, or rank of taxa, to read."),
    _option("all_rows", bool, None, "Keep read counters, decoys and contaminants."),
    _option("gene_map", str, "FILE", "Two columns, transcript and gene. Adds up each gene's rows."),
)


def reads_matrix(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command FILE and the reading options. Its parameter `source` receives them."""

    @functools.wraps(command)
    def wrapper(file: str, **given: Any) -> None:
        options = {option.name: given.pop(option.name) for option in _OPTIONS}
        command(source=Source(file, {k: v for k, v in options.items() if v is not None and v != []}), **given)

    own = list(inspect.signature(command, eval_str=True).parameters.values())
    parameters = [_FILE if each.name == "source" else each.replace(kind=each.KEYWORD_ONLY) for each in own]
    parameters += _OPTIONS
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
