"""The result of `compare`."""

from typing import Any

import numpy as np

from patternfold.core.words import counted
from patternfold.plot.chart import LABEL_PITCH, Axis, Chart, Dots, Mark
from patternfold.plot.numbers import Summary
from patternfold.plot.palette import BLUE, MISSING
from patternfold.report.model import Card, Number, Section, Table, chance, members, number
from patternfold.report.views import run
from patternfold.results.comparison import Comparison

_GLOSSARY = {
    "Program": "Clusters of two or more runs that share their genes. Its own genes are those that a third of "
    "these runs hold, and two at least.",
    "Absent": "The run searched most of the program's genes, and has no cluster of them.",
    "Not measured": "The run lacks most of the program's genes, so it could not have shown it.",
    "Overlap": "The genes that a cluster shares with the likest one of another run.",
    "p-value": "How often random genes would share as many with any cluster of that run.",
}
_COLOURS = {"present": BLUE, "absent": MISSING}


def section(shared: Comparison, most: int) -> Section:
    table, matrix = shared.table(), shared.matrix
    cards = [_card(shared, table, position) for position in range(min(most, len(shared)))]
    total = counted(len(shared), "program") if len(shared) else "No program"
    labels = [f"{position} · {name}" for position, name in enumerate(table["name"][:most])]
    return Section(
        "Programs that recur",
        f"{total} in two or more of {matrix.shape[1]:,} runs.",
        "A program can be absent because its run had too few samples to show it.",
        {"runs": ", ".join(matrix.col_names), "genes": f"{matrix.shape[0]:,}"},
        run.what_was_chosen(shared.parameters),
        shared.notes,
        "program",
        cards,
        [],
        _GLOSSARY,
        run.first_of(len(cards), len(shared)),
        matrix=matrix,
        lead=[_presence(shared, labels)] if cards else [],
    )


def _presence(shared: Comparison, labels: list[str]) -> Chart:
    statuses, runs = shared.presence.to_numpy()[: len(labels)], shared.matrix.col_names.tolist()
    marks: list[Mark] = []
    for status, colour in _COLOURS.items():
        down, across = np.nonzero(statuses == status)
        marks.append(Dots(across, down, colour, 11 if status == "present" else 6))
    return Chart(
        "Programs by run",
        Axis.across(runs, "run"),
        Axis.down(labels, "program"),
        marks,
        list(_COLOURS.items()),
        caption="There is no dot where a run lacks most of the program's genes.",
        height=max(100, (LABEL_PITCH + 3) * len(labels)),
        wide=True,
        numbers=Summary(
            "program", labels, runs, np.where(statuses == "not measured", np.nan, statuses == "present")
        ),
    )


def _card(shared: Comparison, table: dict[str, Any], position: int) -> Card:
    name, n_genes, n_runs = (table[key][position] for key in ("name", "n_genes", "n_runs"))
    lines: list[dict[str, str | Number]] = [
        {"Run": match.run, "Cluster": number(match.member), "Genes": number(match.n_genes)}
        | {"Overlap": number(match.overlap), "p-value": chance(match.p_value)}
        for match in shared.matches.query(f"program == {position} and status == 'present'").itertuples()
    ]
    lacking = {"Absent": table["absent"][position], "Not measured": table["not_measured"][position]}
    return Card(
        f"program-{position}",
        f"Program {position}",
        f"These {n_genes:,} genes go together in {n_runs:,} of {shared.matrix.shape[1]:,} runs.",
        {"Genes": number(n_genes), "Runs": number(n_runs), "Name": name},
        {status: ", ".join(runs) for status, runs in lacking.items() if runs},
        [],
        [members("Genes", shared.matrix, np.sort(shared.rows[position]), "row")],
        [Table("Its clusters", lines)],
    )
