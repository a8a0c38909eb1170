"""How long a report takes, and how large it is."""

import subprocess
import sys
import time
import timeit
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import patternfold as pf
from benchmarks.common import best_time, data_file, peak_memory, print_table
from patternfold.cli.annotations import SideFiles

HEADER = [
    "Result",
    "Clusters",
    "`write_report`, s",
    "CPU s",
    "`patternfold report`, s",
    "Peak MB",
    "File, MB",
]


def _report(folder):
    pf.write_report(pf.load(folder), Path(folder, "report.html"))


def _measure(name, result):
    with TemporaryDirectory() as folder:
        result.save(folder)
        command = [sys.executable, "-m", "patternfold", "report", folder]
        return [
            name,
            getattr(result, "n_clusters", None) or len(result),
            best_time(lambda: _report(folder), 2)[0],
            timeit.timeit(lambda: _report(folder), timer=time.process_time, number=1),
            best_time(lambda: subprocess.run(command, check=True, capture_output=True), 1)[0],
            peak_memory(_report, folder)[0],
            Path(folder, "report.html").stat().st_size / 1e6,
        ]


def _yeast():
    return pf.read(data_file("yeast/yeast.matrix"), missing=-1, row_names=data_file("yeast/yeast.genes"))


def _ucec():
    """100 clusters, with their gene sets and sample tests."""
    matrix, sheet, sets = (
        data_file(f"known/modules/ucec_rna.{end}") for end in ("csv.gz", "samples.csv", "gmt")
    )
    side_files = SideFiles(pf.read(matrix), sets, sheet)
    side_files.annotate(found := pf.discover(side_files.matrix))
    return found


def sizes():
    """Reports from saved folders. The command's time includes starting Python."""
    gasch = pf.discover(pf.read(data_file("expression/gasch_prelic_yeast.txt")), 50)
    enriched = pf.enrich(gasch, data_file("yeast/yeast_go_slim.derived.gmt"))
    gasch.annotations["gene_sets"] = enriched.to_dict("list")
    ratings = pf.with_titles(pf.read(data_file("movielens/ratings.csv")), data_file("movielens/movies.csv"))
    with warnings.catch_warnings(action="ignore", category=pf.IncompleteWarning):
        million = pf.mine(_yeast(), 30, 30, 5, max_clusters=1_000_000)
    results = {
        "Endometrial tumours, `discover` with gene sets and a sheet": _ucec(),
        "Kang's 2,800 cells, `discover`": pf.discover(pf.read(data_file("known/cells/kang.h5ad"))),
        "Gasch, `discover` with GO enrichment": gasch,
        "MovieLens, `discover`": pf.discover(ratings),
        "Yeast, `mine` at δ = 5, 30 x 5": pf.mine(_yeast(), 5, 30, 5),
        "Yeast, `mine` at δ = 30, 30 x 5, cut short": million,
        "Yeast, `dimension`": pf.dimension_clusters(_yeast()),
    }
    print_table(HEADER, (_measure(*named) for named in results.items()))


EXPERIMENTS = [sizes]
