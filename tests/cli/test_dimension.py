import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import patternfold as pf

POINTS, TRUTH = pf.datasets.make_flats(3, [1], 200)
FRAME = pd.DataFrame(POINTS, columns=list("xyz"))


@pytest.mark.parametrize(
    ("frame", "written", "options"),
    [
        (FRAME.assign(label=TRUTH).rename(index="p{}".format), {}, []),
        (FRAME.assign(label=TRUTH), {"header": False, "index": False}, []),
        (FRAME.T, {"header": False, "index": False}, ["--on", "columns"]),
    ],
)
def test_a_point_file_gives_the_library_s_labels(command, tmp_path, frame, written, options):
    frame.to_csv(tmp_path / "points.csv", **written)
    done = command("dimension", "points.csv", "-o", "run", *options)
    expected = pf.dimension_clusters(POINTS)
    table = pd.read_csv(tmp_path / "run/labels.tsv", sep="\t")
    np.testing.assert_array_equal(table["label"], expected.labels)
    np.testing.assert_allclose(table["dimension"], expected.dimension)
    header, *lines = (line.split("\t") for line in done.stdout.splitlines())
    assert header == ["cluster", "size", "dimension", "density", "intrinsic_dimension"]
    assert [int(line[1]) for line in lines] == np.bincount(expected.labels).tolist()


def test_the_command_and_the_function_set_the_same_column_aside(command, tmp_path):
    FRAME.set_axis(["a1", "a2", "a3"], axis=1).assign(a4=TRUTH).to_csv(tmp_path / "points.csv", index=False)
    assert "a4 as class numbers" in command("dimension", "points.csv", "-o", "run", "--seed", 3).stderr
    saved, found = pf.load(tmp_path / "run"), pf.dimension_clusters(pf.read(tmp_path / "points.csv"))
    np.testing.assert_array_equal(saved.labels, found.labels)
    np.testing.assert_allclose(saved.dimension, pf.dimension_clusters(POINTS).dimension)
    assert (saved.parameters["random_state"], saved.table()["a4"].tolist()) == (3, TRUTH.tolist())


def test_a_scan_is_written_but_never_over_its_input(command, tmp_path):
    FRAME.to_csv(tmp_path / "points.csv", index=False)
    command("dimension", "points.csv", "--write-scan", "points.ply")
    written = pf.read(tmp_path / "points.ply").to_frame()
    np.testing.assert_array_equal(written["scalar_cluster"], pf.dimension_clusters(POINTS).labels)
    done = command("dimension", "points.ply", "--write-scan", "points.ply", "--overwrite")
    assert (done.returncode, "is the input" in done.stderr) == (2, True)


def test_a_distance_matrix_is_recognised(command, tmp_path):
    np.savetxt(tmp_path / "distances.txt", cdist(POINTS, POINTS))
    lines = command("dimension", "distances.txt").stdout.splitlines()[1:]
    expected = pf.dimension_clusters(cdist(POINTS, POINTS), metric="precomputed").clusters
    assert [line.split("\t")[2] for line in lines] == [f"{each.dimension:.4g}" for each in expected]


def test_a_scheduler(command, tmp_path, dask_client):
    FRAME.to_csv(tmp_path / "points.csv", index=False)
    before = dask_client.run(lambda dask_worker: dask_worker.state.executed_count)
    command("dimension", "points.csv", "-n", 2, "-o", "run", "--scheduler", dask_client.scheduler.address)
    np.testing.assert_array_equal(pf.load(tmp_path / "run").labels, pf.dimension_clusters(POINTS, 2).labels)
    assert dask_client.run(lambda dask_worker: dask_worker.state.executed_count) != before


def test_too_few_points(command, tmp_path):
    FRAME[:3].to_csv(tmp_path / "points.csv", index=False)
    done = command("dimension", "points.csv", "-o", "run")
    assert done.returncode == 2
    assert "at least 6 distinct points" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("ranks", [[], [2]])
def test_submatrix(command, tmp_path, ranks):
    values, truth = pf.datasets.make_low_rank((150, 120), (30, 30), ranks)
    pd.DataFrame(values).rename(index="g{}".format, columns="s{}".format).to_csv(tmp_path / "matrix.csv")
    done = command("submatrix", "matrix.csv", "-o", "run")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 1 + len(ranks))
    table = pd.read_csv(tmp_path / "run/clusters.tsv", sep="\t")
    assert table["rows"].tolist() == [", ".join(f"g{row}" for row in rows) for rows, _ in truth]
