"""--gene-sets, --samples and --titles: the side files that make clusters readable."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from patternfold.cli.output import say

if TYPE_CHECKING:
    import pandas as pd

    from patternfold.core.matrix import Matrix
    from patternfold.results.clusters import Clusters

GeneSets = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Gene sets to test each cluster's rows against: GMT, or set and gene."),
]
Samples = Annotated[
    Path | None,
    typer.Option(metavar="SHEET", help="Groups and traits to test each cluster's activity against."),
]
AdjustFor = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="A batch or covariate in the sample sheet to take out. May be repeated."
    ),
]
Unit = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The donors or samples, whose columns are not independent."),
]
Within = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Test the other factors in each of its groups, as cell types."),
]
Reference = Annotated[
    list[str] | None,
    typer.Option(metavar="GROUP", help="The control, to compare other groups with. May be repeated."),
]
Titles = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Ids and their titles, such as movies.csv.")
]


class SideFiles:
    """Reads and checks the side files at once, so that a wrong one is refused before the search.

    Search `matrix`, which carries the titles and sample groups, then pass the result to `annotate`.
    `design` holds the `unit`, `within` and `reference` of `enrich_samples`.
    """

    def __init__(
        self,
        matrix: Matrix,
        gene_sets: Path | None = None,
        samples: Path | None = None,
        titles: Path | None = None,
        **design: Any,
    ) -> None:
        from patternfold.io.sheets import sample_groups, with_titles

        self.matrix = matrix if titles is None else with_titles(matrix, titles)
        self._gene_sets, self._sheet, self._design = None, None, design
        if gene_sets is not None:
            from patternfold.io.gene_sets import read_gene_sets
            from patternfold.io.side import code_page_of
            from patternfold.stats.enrichment import match_gene_sets

            self._gene_sets = read_gene_sets(gene_sets, code_page_of(matrix))
            match_gene_sets(self.matrix, self._gene_sets)
        if samples is not None:
            groups = sample_groups(matrix, samples)
            self._sheet = samples
            self.matrix = self.matrix.replace(col_annotations=self.matrix.col_annotations | groups)
        if samples is not None or any(design.values()):
            from patternfold.stats.design import read_design

            read_design(groups if samples else matrix.col_annotations, self.matrix, **design)

    def annotate(self, found: Clusters) -> None:
        """Put the tables `gene_sets` and `samples` in `found.annotations`, and say what was tested."""
        if self._gene_sets is not None:
            from patternfold.stats.enrichment import match_gene_sets, searched_rows

            sets = match_gene_sets(found.matrix, self._gene_sets, is_searched=searched_rows(found))
            _add_table(found, "gene_sets", sets.test(found), [sets.summary], "are enriched")
        if (table := self.sample_tests(found, found.matrix)) is not None:
            verb = "follow the sheet" if self._sheet else "follow the columns' annotations"
            _add_table(found, "samples", table, table.attrs["notes"], verb)

    def sample_tests(self, activities: Any, matrix: Matrix) -> pd.DataFrame | None:
        """Cells' own annotations are tested unasked. The first note says what was."""
        from patternfold.results.groups import groupings, traits

        is_asked = matrix.preparation.kind == "cells" or any(self._design.values())
        if self._sheet is None and not (is_asked and (groupings(matrix) or traits(matrix))):
            return None
        from patternfold.stats.samples import enrich_samples

        table = enrich_samples(activities, self._sheet, **self._design)
        n_unmapped = table.attrs["unmapped"]
        summary = f"{table.attrs['sets_tested']:,} sample groups and traits tested"
        summary += f"; {n_unmapped:,} of {matrix.shape[1]:,} columns are not in the sheet" * bool(self._sheet)
        table.attrs["notes"].insert(0, f"{summary}.")
        return table


def _add_table(found: Clusters, name: str, table: pd.DataFrame, notes: list[str], verb: str) -> None:
    found.annotations[name] = {
        str(key): [None if cell != cell else cell for cell in cells.tolist()] for key, cells in table.items()
    }
    count = table.dropna(subset="p_adjusted")["cluster"].nunique()
    for note in (f"{notes[0]} {count} of {len(found)} clusters {verb} (FDR 5%).", *notes[1:]):
        if note not in found.notes:
            found.notes.append(note)
            say(note)


def best_labels(table: Mapping[Any, list[Any]], n_clusters: int) -> list[str]:
    """Each cluster's first line of a table from `enrich` or `enrich_samples`."""
    from patternfold.results.labels import hit_name, hits_by_cluster
    from patternfold.results.tsv import is_blank

    labels = [""] * n_clusters
    for cluster, (best, *_) in hits_by_cluster(table).items():
        share = f"explains {best['explained']:.0%}, " if "explained" in best else ""
        chance = "no replicates" if is_blank(best["p_adjusted"]) else f"q={best['p_adjusted']:.1g}"
        labels[cluster] = f"{hit_name(best, '=')} ({share}{chance})"
    return labels
