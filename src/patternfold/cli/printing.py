"""Tables on standard output."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any


def print_table(table: Mapping[str, Sequence[Any]]) -> None:
    """Print named columns: aligned in a terminal, and with tabs in a pipe."""
    from patternfold.results.tsv import escape

    def cell(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else "" if value is None else escape(str(value))

    columns = [[name, *map(cell, values)] for name, values in table.items()]
    if sys.stdout.isatty():
        widths = [max(map(len, column)) for column in columns]
        columns = [
            [text.ljust(width) for text in column] for column, width in zip(columns, widths, strict=True)
        ]
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip() if sys.stdout.isatty() else "\t".join(line))
