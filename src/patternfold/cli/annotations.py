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
    from patternfold.stats.samples import MatchedSamples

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
        self.samples = None
        if gene_sets is not None:
            from patternfold.io.gene_sets import read_gene_sets
            from patternfold.io.side import code_page_of
            from patternfold.stats.enrichment import match_gene_sets

            self._gene_sets = read_gene_sets(gene_sets, code_page_of(matrix))
            match_gene_sets(self.matrix, self._gene_sets)
        if samples is not None:
            from patternfold.stats.samples import match_samples

            groups = sample_groups(matrix, samples)
            self.samples = match_samples(groups)
            self.matrix = self.matrix.replace(col_annotations=self.matrix.col_annotations | groups)

    def annotate(self, found: Clusters) -> None:
        """Put the tables `gene_sets` and `samples` in `found.annotations`, and say what was tested."""
        if self._gene_sets is not None:
            from patternfold.stats.enrichment import match_gene_sets, searched_rows

            sets = match_gene_sets(found.matrix, self._gene_sets, is_searched=searched_rows(found))
            _add_table(found, "gene_sets", sets.test(found), sets.summary, "are enriched")
        if samples := self.samples or _cell_annotations(found.matrix):
            table = samples.test(found.activity.to_numpy(), lost=found.matrix.preparation.adjusted_share)
            verb = "follow the sheet" if self.samples else "follow the cells' annotations"
            _add_table(found, "samples", table, samples.summary, verb)


def _cell_annotations(matrix: Matrix) -> MatchedSamples | None:
    from patternfold.results.groups import groupings, traits

    if matrix.preparation.kind != "cells" or not (groupings(matrix) or traits(matrix)):
        return None
    from patternfold.stats.samples import match_annotations

    return match_annotations(matrix)


def _add_table(found: Clusters, name: str, table: pd.DataFrame, summary: str, verb: str) -> None:
    found.annotations[name] = {str(key): cells.tolist() for key, cells in table.items()}
    found.notes.append(f"{summary} {table['cluster'].nunique()} of {len(found)} clusters {verb} (FDR 5%).")
    say(found.notes[-1])


def best_annotations(found: Clusters) -> list[str]:
    """For each cluster, its best gene set and sample group in a few words; blank if it has none."""
    labels = [best_labels(found.annotations.get(name, {}), len(found)) for name in ("gene_sets", "samples")]
    return ["; ".join(filter(None, own)) for own in zip(*labels, strict=True)]


def best_labels(table: Mapping[Any, list[Any]], n_clusters: int) -> list[str]:
    """Each cluster's first line of a table from `enrich` or `enrich_samples`."""
    from patternfold.results.hits import hit_name, hits_by_cluster

    labels = [""] * n_clusters
    for cluster, (best, *_) in hits_by_cluster(table).items():
        labels[cluster] = f"{hit_name(best, '=')} (q={best['p_adjusted']:.1g})"
    return labels
