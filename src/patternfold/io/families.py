"""Choose among a tool's families of one column per sample."""

from collections.abc import Sequence
from itertools import combinations

from patternfold.core.errors import InputError
from patternfold.io import names
from patternfold.io.cells import any_number
from patternfold.io.layout import Layout
from patternfold.io.tools import Tool

Family = dict[int, str]  # The sample of each column.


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
        if len(families.get(entry, ())) > 1 and any(map(any_number, cells)):
            return entry
    samples = {f"--columns '{entry}'": set(family.values()) for entry, family in families.items()}
    samples["the samples' own names"] = set(layout.names)
    for one, other in combinations(samples, 2):
        if len(samples[one] & samples[other]) > 1:
            raise InputError(
                f"each sample has several columns; choose the values, as with {one} or with {other}"
            )
    return None
