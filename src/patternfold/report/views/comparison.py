"""The result of `compare`."""

from typing import Any

import numpy as np

from patternfold.plot.chart import LABEL_PITCH, Axis, Chart, Dots, Mark
from patternfold.plot.numbers import Summary
from patternfold.plot.palette import BLUE, MISSING
from patternfold.report.model import Card, Line, Section, Table, chance, members, number, total
from patternfold.results.comparison import Comparison

_GLOSSARY = {
    "Program": "Clusters of two or more runs that share their genes. Its own genes are those that a third of "
    "these runs hold, and two at least.",
    "Absent": "The run searched most of the program's genes, and has no cluster of them.",
    "Not measured": "The run lacks most of the program's genes, so it could not have shown it.",
    "Overlap": "The genes that a cluster shares with the most similar one of another run.",
    "p-value": "How often random genes would share as many with any cluster of that run.",
}
_COLOURS = {"present": BLUE, "absent": MISSING}


def section(shared: Comparison, most: int) -> Section:
    table, matrix = shared.table(), shared.matrix
    cards = [_card(shared, table, position) for position in range(min(most, len(shared)))]
    n_runs = matrix.shape[1]
    everywhere = f", and {table['n_runs'].count(n_runs):,} in all" * (n_runs > 2)
    return Section(
        shared,
        "Programs that recur",
        f"{total(len(shared), 'program')} in two or more of {n_runs:,} runs{everywhere}.",
        "A program can be absent because its run had too few samples to show it.",
        "program",
        cards,
        len(shared),
        _GLOSSARY,
        read={"runs": ", ".join(matrix.col_names), "genes": f"{matrix.shape[0]:,}"},
        lead=[_presence(shared, table["name"][:most])] if cards else [],
    )


def _presence(shared: Comparison, names: list[str]) -> Chart:
    labels = [f"{position} · {name}" for position, name in enumerate(names)]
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
        height=max(100, (LABEL_PITCH + 1) * len(labels)),
        numbers=Summary(
            "program", labels, runs, np.where(statuses == "not measured", np.nan, statuses == "present")
        ),
    )


def _card(shared: Comparison, table: dict[str, Any], position: int) -> Card:
    name, n_genes, n_runs = (table[key][position] for key in ("name", "n_genes", "n_runs"))
    lines: list[Line] = [
        {"Run": match.run, "Cluster": number(match.member), "Genes": number(match.n_genes)}
        | {"Overlap": number(match.overlap), "p-value": chance(match.p_value)}
        for match in shared.matches.query(f"program == {position} and status == 'present'").itertuples()
    ]
    lacking = {"Absent": table["absent"][position], "Not measured": table["not_measured"][position]}
    return Card(
        f"program-{position}",
        f"Program {position}",
        f"These {n_genes:,} genes go together in {n_runs:,} of {shared.matrix.shape[1]:,} runs.",
        {
            "Name": name,
            "Genes": number(n_genes),
            "Runs": number(n_runs),
            "In": ", ".join(table["present"][position]),
        },
        [],
        [members("Genes", shared.matrix, np.array(shared.rows[position]), "row")],
        [Table("Its clusters", lines)],
        facts={status: ", ".join(runs) for status, runs in lacking.items()},
    )
