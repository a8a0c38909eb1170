import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from naive import members

import patternfold as pf
from patternfold.results.storage import holds_result

SIZES = ["--min-rows", 3, "--min-cols", 3]


@pytest.fixture
def table(tmp_path):
    (tmp_path / "t.csv").write_text("id,a,b,c,d\nx,1,2,3,9\ny,2,3,4,0\nz,7,8,9,5\nw,1,5,2,2\n")
    return "t.csv"


def test_the_papers_count(command, data):
    done = command(
        "mine",
        data / "yeast/yeast.matrix",
        "--missing",
        "none",
        "--delta",
        0,
        "--min-rows",
        30,
        "--min-cols",
        5,
    )
    assert done.returncode == 0
    assert done.stdout.startswith("9370 maximal pClusters")


def test_the_largest(command, table, tmp_path):
    done = command("mine", table, "--delta", 0, "--largest", 1, "-o", "out")
    assert done.stdout.startswith("1 largest maximal pCluster of at least 2 x 2")
    assert members(pf.load(tmp_path / "out")) == [((0, 1, 2), (0, 1, 2))]
    assert "1 largest maximal" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "or --largest" in command("mine", table, "--delta", 0).stderr


def test_output_folder(command, table, tmp_path):
    assert command("mine", table, "--delta", 0, *SIZES, "-o", "out").returncode == 0
    assert (tmp_path / "out/clusters.tsv").read_text().splitlines()[1].endswith("x, y, z\ta, b, c")
    assert len(json.loads((tmp_path / "out/run.json").read_text())["input"]["sha256"]) == 64
    again = command("mine", table, "--delta", 9, *SIZES, "-o", "out")
    assert (again.returncode, pf.load(tmp_path / "out").parameters["delta"]) == (2, 0)

    cut = command(
        "mine",
        table,
        "--delta",
        5,
        "--min-rows",
        2,
        "--min-cols",
        2,
        "-o",
        "out",
        "--overwrite",
        "--max-clusters",
        1,
    )
    assert cut.returncode == 3
    assert "incomplete" in cut.stderr
    assert (
        command(
            "mine", table, "--delta", 5, "--min-rows", 2, "--min-cols", 2, "-o", "out", "--resume"
        ).returncode
        == 0
    )
    assert (
        len((tmp_path / "out/clusters.tsv").read_text().splitlines())
        == 1 + len(pf.load(tmp_path / "out"))
        > 2
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["t.csv", "--delta", -1], "delta must be"), (["none.csv", "--delta", 0], "none.csv")],
)
def test_bad_input_exits_2(command, table, arguments, message):
    done = command("mine", *arguments, *SIZES)
    assert done.returncode == 2
    assert message in done.stderr.splitlines()[-1]


def test_ctrl_c_exits_3_and_keeps_what_was_found(tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).normal(size=(400, 40)))
    arguments = [
        "mine",
        "X.npy",
        "--delta",
        "1",
        "--min-rows",
        "14",
        "--min-cols",
        "5",
        "--algorithm",
        "columns",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "patternfold", *arguments, "-o", "out"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while (
            not (holds_result(tmp_path / "out") and len(pf.load(tmp_path / "out"))) and process.poll() is None
        ):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "incomplete: it was interrupted" in process.communicate(timeout=120)[1]
    assert process.returncode == 3
    assert len(pf.load(tmp_path / "out")) > 0


def test_help_and_import_load_nothing_heavy():
    program = "import sys, patternfold.cli.app; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"numpy", "numba", "pandas", "sklearn", "matplotlib", "rich"} & set(loaded.split())


def test_the_best_distinct_clusters_are_listed(command, tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 8))
    np.save(tmp_path / "X.npy", X)
    lines = command("mine", "X.npy", "--delta", 1.5, "--min-rows", 4, "--min-cols", 3).stdout.splitlines()[2:]
    found = pf.mine(X, 1.5, 4, 3)
    assert members(found[[int(line.split()[0]) for line in lines]]) == members(found.top(10))


def test_jobs_holds_every_pool(table, tmp_path):
    program = f"""
import atexit, concurrent.futures as futures, sys, threadpoolctl
sizes, start = [], futures.ThreadPoolExecutor.__init__
futures.ThreadPoolExecutor.__init__ = lambda pool, size, *rest: sizes.append(size) or start(pool, size, *rest)
atexit.register(lambda: print({{*sizes, *(each["num_threads"] for each in threadpoolctl.threadpool_info())}}))
sys.argv[1:] = "mine {table} --delta 0 --min-rows 3 --min-cols 3 -o out --jobs 1".split()
import patternfold.__main__
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1] == "{1}"


def test_required_arguments_are_enforced(command, table):
    assert "Missing argument 'FILE'" in command("mine").stderr
    assert "Missing option '--delta'" in command("mine", table, *SIZES).stderr
