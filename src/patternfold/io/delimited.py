"""A matrix or a long table from delimited text."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from patternfold.core.ids import SAMPLE
from patternfold.core.words import counted
from patternfold.io import names
from patternfold.io.body import Body, Parser, StrayWord
from patternfold.io.cells import Numbers, as_whole, guess_decimal, holds_text, refuse_mixed_marks
from patternfold.io.layout import STRAY_SHARE, Layout, find_layout
from patternfold.io.long import Triple, find_triple
from patternfold.io.options import Draft, Options
from patternfold.io.pivot import pivot
from patternfold.io.roles import Roles, find_roles
from patternfold.io.text import SEPARATORS, Text
from patternfold.io.tools import RUN_AFFIXES

_MOST_ATTEMPTS = 20


def read_delimited(text: Text, options: Options) -> Draft:
    return read_layout(find_layout(text, options), options)


def read_layout(layout: Layout, options: Options, values_only: bool = False) -> Draft:
    plan, decimal = _plan(layout, options)
    if isinstance(plan, Roles) and values_only:
        plan = plan._replace(ids=None, annotations=[], id_parts=[])
    for attempts_left in reversed(range(_MOST_ATTEMPTS)):
        numbers = Numbers(decimal, options.missing_marks)
        try:
            body = Parser(layout, *columns_to_read(layout, plan), numbers).parse()
            break
        except StrayWord as error:
            # The sample may have missed the first note in a column, or the first decimal comma.
            layout.sample.append(error.cells)
            earlier, (plan, decimal) = (plan, decimal), _plan(layout, options)
            if (plan, decimal) == earlier or not attempts_left:
                raise
    sep = layout.body.sep
    if not options.decimal and (sep, decimal) != (",", "."):  # Whoever writes decimal commas saves with ";".
        refuse_mixed_marks(numbers, decimal)
    draft = assemble(layout, plan, body, options)
    draft.layout = {
        "separator": next((name for name, mark in SEPARATORS.items() if mark == sep), options.sep or "::"),
        "decimal mark": decimal,
        "header": "yes" if layout.has_header else "none",
    } | draft.layout
    draft.notes = layout.notes + draft.notes
    return draft


def _plan(layout: Layout, options: Options) -> tuple[Roles | Triple, str]:
    plan = find_triple(layout, options) or find_roles(layout, options)
    values = plan.values
    if layout.has_decimal_point and not any("," in row[i] for row in layout.sample for i in values):
        return plan, options.decimal or "."
    return plan, options.decimal or guess_decimal(map(layout.column, values), layout.body.sep)


def columns_to_read(layout: Layout, plan: Roles | Triple) -> tuple[list[int], list[int]]:
    """The columns to read as numbers, and those to read as text."""
    if isinstance(plan, Roles):
        return plan.values, plan.annotations + ([] if plan.ids is None else [plan.ids])
    numeric, textual = [*plan.values], [plan.row, *plan.cols]
    if plan.time is not None:
        (textual if holds_text(layout.column(plan.time)) else numeric).append(plan.time)
    return numeric, textual


def assemble(layout: Layout, plan: Roles | Triple, body: Body, options: Options) -> Draft:
    if isinstance(plan, Triple):
        options.refuse(("id_column", "annotations"), "a long table; use --columns, or --format matrix")
        draft = pivot(layout, plan, body, options)
    else:
        options.refuse(("repeats",), "a matrix; for a long table, add --format long")
        draft = _matrix(layout, plan, body)
    if tool := layout.tool:
        draft.tool = tool
        if tool.ids or tool.site or tool.triple:
            draft.format = tool.name
        family = _note_families(draft, plan) if isinstance(plan, Roles) else None
        # Zero is a true count of peptides, and a true value once intensities have been centred.
        is_quantity = family not in names.entries(tool.other_families) and not (body.numbers < 0).any()
        draft.missing_code = 0 if tool.zero_is_missing and is_quantity else None
    return draft


def _note_families(draft: Draft, roles: Roles) -> str | None:
    """Say which of a tool's families of columns were left out, and return the one that holds the values."""
    values = set(roles.values)
    taken = next((entry for entry, family in roles.families.items() if values <= family.keys()), None)
    if taken:
        draft.col_annotations[SAMPLE] = [
            re.sub(RUN_AFFIXES, "", roles.families[taken][i]) for i in roles.values
        ]
        draft.notes.append(f"values from {taken!r} (--columns)")
    unread = {
        entry: len(family.keys() - {roles.ids, *values, *roles.annotations})
        for entry, family in roles.families.items()
    }
    if listed := [f"{count:,} {entry!r}" for entry, count in unread.items() if count]:
        draft.notes.append(f"left out the columns: {', '.join(listed)}")
    return taken


def _matrix(layout: Layout, roles: Roles, body: Body) -> Draft:
    # Stray separators make columns with no name and no value, and stray cells beside a table nearly none.
    most = STRAY_SHARE * len(body.numbers) if layout.has_header else 0
    filled = {
        i: int(np.count_nonzero(~np.isnan(body.numbers[:, i])))
        for i, at in enumerate(roles.values)
        if not layout.names[at]
    }
    stray = {
        i: count
        for i, count in filled.items()
        if count <= most and (count or not layout.column(roles.values[i]))
    }
    kept = [index for index in range(len(roles.values)) if index not in stray]
    if kept and not layout.has_header:
        kept = list(range(kept[0], kept[-1] + 1))
    positions = [roles.values[index] for index in kept]
    values = body.numbers if positions == roles.values else body.numbers[:, kept]
    draft = Draft("text matrix", values)
    if any(stray.values()):
        draft.notes.append(f"left out {counted(sum(stray.values()), 'stray cell')} in columns with no name")
    if layout.has_header:
        draft.col_names = [layout.names[position] for position in positions]
    if roles.ids is not None:
        draft.row_names = body.labels[-1].tolist()
    draft.row_annotations = distinct_keys(
        (layout.label(position), labels.tolist())
        for position, labels in zip(roles.annotations, body.labels, strict=False)
        if layout.names[position] or any(labels.texts)
    )
    draft.col_annotations = distinct_keys(
        (row[0] if row[0] and 0 not in positions else "header", [row[position] for position in positions])
        for row in layout.more_headers
    )
    if layout.more_headers:
        draft.notes.append(f"{counted(len(layout.more_headers), 'row')} under the header kept out")
    draft.layout = {"row ids": "none" if roles.ids is None else layout.label(roles.ids)}
    if roles.id_parts:
        parts = (body.labels[roles.annotations.index(position)].tolist() for position in roles.id_parts)
        form = (
            "{}_{}{}" if layout.tool and layout.tool.site else "{}:{}-{}" if roles.id_parts[2:] else "{}:{}"
        )
        draft.row_names = [
            form.format(first, *(as_whole(part) or part for part in rest))
            for first, *rest in zip(*parts, strict=True)
        ]
        draft.layout["row ids"] = ", ".join(map(layout.label, roles.id_parts))
    return draft


def distinct_keys(items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict that numbers repeated keys, so that none is lost."""
    found: dict[str, Any] = {}
    seen: dict[str, int] = {}
    for key, value in items:
        seen[key] = seen.get(key, 0) + 1
        found[key if seen[key] == 1 else f"{key} ({seen[key]})"] = value
    return found
