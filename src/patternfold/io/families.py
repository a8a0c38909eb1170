"""Recognise a tool's table, and choose among its families of one column per sample."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from patternfold.core.errors import InputError
from patternfold.io import names
from patternfold.io.cells import number
from patternfold.io.tools import TOOLS, Tool

if TYPE_CHECKING:
    from patternfold.io.layout import Layout

Family = dict[int, str]  # The sample of each column.


def recognise(header: Sequence[str]) -> Tool | None:
    text = re.sub("[^a-z]+", "", "".join(header).lower())

    def is_there(listed: str) -> bool:
        # Looking for its words first spares a wide table most patterns.
        has_words = all(word in text for word in re.findall("[a-z]+", listed.lower()))
        return has_words and bool(names.matching(listed, header))

    shown = (t for t in TOOLS for mark in t.marks.split(", ") if all(map(is_there, mark.split(" & "))))
    return next(shown, None)


def find_families(header: Sequence[str], tool: Tool) -> dict[str, Family]:
    """A column is in the family that spells out most of its name."""
    listed = names.entries(tool.quantities) + names.entries(tool.other_families)
    free = set(range(len(header))).difference(names.matching(tool.fields, header))
    families = {}
    for entry in sorted(listed, key=len, reverse=True):
        pattern = names.template(entry)
        matches = {i: match for i in sorted(free) if (match := pattern.fullmatch(header[i]))}
        free -= matches.keys()
        if matches:
            families[entry] = {i: match["sample"] for i, match in matches.items()}
    return families


def choose_family(layout: Layout, tool: Tool, families: dict[str, Family]) -> str | None:
    """The most conventional quantity that was measured. None if the samples are named in no such way."""
    for entry in names.entries(tool.quantities):
        # FragPipe fills the columns of a step that was not run with zeros.
        cells = (cell for position in families.get(entry, ()) for cell in layout.column(position))
        if len(families.get(entry, ())) > 1 and any((number(c) or number(c, ",")) for c in cells):
            return entry
    samples = {f"--columns '{entry}'": set(family.values()) for entry, family in families.items()}
    samples["the samples' own names"] = set(layout.names)
    for one, other in combinations(samples, 2):
        if len(samples[one] & samples[other]) > 1:
            raise InputError(
                f"each sample has several columns; choose the values, as with {one} or with {other}"
            )
    return None
