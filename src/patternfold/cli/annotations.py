"""--gene-sets, --samples and --titles: the side files that make clusters readable."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from patternfold.cli.output import say

if TYPE_CHECKING:
    from patternfold.core.matrix import Matrix
    from patternfold.results.clusters import Clusters

GeneSets = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Gene sets to test each cluster's rows against: GMT, or set and gene."),
]
Samples = Annotated[
    Path | None,
    typer.Option(metavar="SHEET", help="Test each cluster's columns against these sample groups."),
]
Titles = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Ids and their titles, such as movies.csv.")
]


class SideFiles:
    """Reads and checks the side files at once, so that a wrong one is refused before the search.

    Search `matrix`, which carries the titles and sample groups, then pass the result to `annotate`.
    """

    def __init__(
        self,
        matrix: Matrix,
        gene_sets: Path | None = None,
        samples: Path | None = None,
        titles: Path | None = None,
    ) -> None:
        from patternfold.io.sheets import sample_groups, with_titles

        self.matrix = matrix if titles is None else with_titles(matrix, titles)
        self._gene_sets = None
        self._factors: list[str] = []
        if gene_sets is not None:
            from patternfold.io.gene_sets import read_gene_sets
            from patternfold.io.side import code_page_of
            from patternfold.stats.enrichment import match_gene_sets

            self._gene_sets = read_gene_sets(gene_sets, code_page_of(matrix))
            match_gene_sets(self.matrix, self._gene_sets)
        if samples is not None:
            from patternfold.stats.enrichment import match_samples

            groups = sample_groups(matrix, samples)
            self._factors = match_samples(matrix, groups).labels["factor"].unique().tolist()
            self.matrix = self.matrix.replace(col_annotations=self.matrix.col_annotations | groups)

    def annotate(self, found: Clusters) -> None:
        """Put the tables `gene_sets` and `samples` in `found.annotations`, and say what was tested."""
        if self._gene_sets is None and not self._factors:
            return
        from patternfold.stats.enrichment import match_gene_sets, match_samples

        # Matched afresh: preparation may have dropped rows or columns, and the rest are the background.
        matrix, tests = found.matrix, {}
        if self._gene_sets is not None:
            tests["gene_sets"] = match_gene_sets(matrix, self._gene_sets)
        if self._factors:
            tests["samples"] = match_samples(
                matrix, {name: matrix.col_annotations[name] for name in self._factors}
            )
        for name, sets in tests.items():
            table = sets.test(found)
            found.annotations[name] = {str(key): cells.tolist() for key, cells in table.items()}
            note = (
                f"{sets.summary} {table['cluster'].nunique()} of {len(found)} clusters are enriched (FDR 5%)."
            )
            found.notes.append(note)
            say(note)


def best_annotations(found: Clusters) -> list[str]:
    """For each cluster, its best gene set and sample group in a few words; blank if it has none."""
    words: list[dict[str, str]] = [{} for _ in range(len(found))]
    for name in ("gene_sets", "samples"):
        table = found.annotations.get(name, {})
        for cells in zip(*table.values(), strict=True):
            line = dict(zip(table, cells, strict=True))
            label = (
                f"{line['factor']}={line['group']}"
                if name == "samples"
                else line["description"] or line["set"]
            )
            words[line["cluster"]].setdefault(name, f"{label} (q={line['p_adjusted']:.1g})")
    return ["; ".join(best.values()) for best in words]
