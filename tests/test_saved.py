"""Folders that earlier releases saved must open whole. Never rewrite them; add a version beside them.

Each holds a result on generated data, and the table that its release wrote of it.
"""

from pathlib import Path

import pandas as pd
import pytest

import patternfold as pf
from patternfold.results.registry import KINDS
from patternfold.results.storage import FORMAT_VERSION, Store

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize(
    "folder", sorted(SAVED.glob("v*/*")), ids=lambda path: f"{path.parent.name}-{path.name}"
)
def test_a_saved_result_gives_the_table_that_it_gave(folder, tmp_path):
    result = pf.load(folder)
    result.write_table(tmp_path)
    tables = sorted(folder.glob("*.tsv"))
    assert tables
    for table in tables:
        then, now = (pd.read_csv(path, sep="\t") for path in (table, tmp_path / table.name))
        if result.kind == "clusters" and result.profiles and "row_names" in then:  # Hubs now come first.
            then["row_names"], now["row_names"] = (
                each.row_names.str.split(", ").map(sorted) for each in (then, now)
            )
        pd.testing.assert_frame_equal(now[then.columns], then)
    pf.write_report(result, tmp_path / "report.html")


def test_the_current_version_has_a_sample_of_every_kind():
    assert {Store.open(folder).kind for folder in (SAVED / f"v{FORMAT_VERSION}").iterdir()} == set(KINDS)


def test_a_first_format_cluster_has_its_activity_from_its_matrix():
    cluster = pf.load(SAVED / "v1/discover")[0]
    means = cluster.values.mean(axis=0, dtype=float)
    assert cluster.activity[cluster.cols] == pytest.approx(means - means.mean())


def test_saved_cells_are_still_cells_with_their_map():
    found = pf.load(SAVED / "v2/cells")
    assert (found.matrix.embedding[0], found.matrix.embedding[1].shape) == ("umap", (120, 2))
    assert found[0].describe().endswith("cell_type is on.")
