"""Checkpoints, and the same search on a Dask cluster."""

import errno
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from naive import members

import patternfold as pf
from patternfold.mining import checkpoint, schedule
from patternfold.results import storage
from patternfold.results.batch import Batch

X = np.random.default_rng(0).integers(0, 12, (70, 9)).astype(float)
THRESHOLDS = (4, 4, 3)
LONG = np.random.default_rng(1).integers(0, 40, (700, 16)).astype(float)
LONG_THRESHOLDS = (12, 18, 4)


def arrays(clusters):
    return [array.tobytes() for array in Batch.join(list(clusters.batches))]


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(schedule, "_LONGEST_SLICE", 200_000)
    monkeypatch.setattr(checkpoint, "_CHUNK_BYTES", 40_000)


@pytest.fixture(scope="module")
def whole():
    return pf.mine(X, *THRESHOLDS)


@pytest.fixture(scope="module")
def long_whole():
    return pf.mine(LONG, *LONG_THRESHOLDS, algorithm="columns")


@pytest.mark.usefixtures("small_steps")
def test_a_run_goes_on_after_each_limit(whole, tmp_path):
    for most in (10, 11, 5, 3000):
        with pytest.warns(pf.IncompleteWarning):
            part = pf.mine(X, *THRESHOLDS, checkpoint=tmp_path, max_clusters=most)
        assert members(part) == members(whole[: 11 if most == 5 else most])
    with pytest.warns(pf.IncompleteWarning, match="on disk"):
        pf.mine(X, *THRESHOLDS, checkpoint=tmp_path, max_bytes=1000)
    assert not pf.load(tmp_path).complete
    for _ in range(2):
        found = pf.mine(X, *THRESHOLDS, checkpoint=tmp_path)
        assert found.complete
        assert arrays(found) == arrays(whole)
    assert len(found.batches) > 3


@pytest.mark.usefixtures("small_steps")
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("writes_before", [7, 9, 11, 12, 13])
def test_a_fault_in_any_write_loses_and_repeats_nothing(whole, tmp_path, monkeypatch, fault, writes_before):
    writes = iter([None] * writes_before + [fault])

    def fsync(_):
        if error := next(writes, None):
            raise error

    with monkeypatch.context() as patch:
        patch.setattr(storage.os, "fsync", fsync)
        with pytest.warns(pf.IncompleteWarning, match="interrupted|No space"):
            part = pf.mine(X, *THRESHOLDS, checkpoint=tmp_path)
    assert 0 < len(part) < len(whole)
    assert arrays(part) == arrays(whole[: len(part)])
    assert arrays(pf.mine(X, *THRESHOLDS, checkpoint=tmp_path)) == arrays(whole)


def test_another_runs_checkpoint_is_refused(whole, tmp_path):
    with pytest.warns(pf.IncompleteWarning):
        pf.mine(X, *THRESHOLDS, checkpoint=tmp_path / "run", max_clusters=5)
    with pytest.raises(pf.InputError, match=r"delta=4\.0, not 3\.0"):
        pf.mine(X, 3, 4, 3, checkpoint=tmp_path / "run")
    with pytest.raises(pf.InputError, match="other data"):
        pf.mine(X[::-1], *THRESHOLDS, checkpoint=tmp_path / "run")
    assert len(pf.load(tmp_path / "run")) == 5
    whole.save(tmp_path / "saved")
    with pytest.raises(pf.InputError, match="not a checkpoint"):
        pf.mine(X, *THRESHOLDS, checkpoint=tmp_path / "saved")
    assert pf.mine(X, 0, 4, 3, checkpoint=tmp_path / "run", overwrite=True).parameters["delta"] == 0


def test_killed_runs_resume_to_the_unbroken_result(long_whole, tmp_path):
    np.save(tmp_path / "X.npy", LONG)
    # Small chunks, so that kills also fall in the middle of writing.
    program = f"""
import numpy as np, patternfold as pf
from patternfold.mining import checkpoint, schedule
checkpoint._CHUNK_BYTES, schedule._LONGEST_SLICE = 0, 3_000_000
pf.mine(np.load("X.npy"), *{LONG_THRESHOLDS}, algorithm="columns", n_jobs=2, checkpoint="run")
"""
    chance, sizes = random.Random(0), [0]

    def stored():
        return len(pf.load(tmp_path / "run")) if storage.holds_result(tmp_path / "run") else 0

    for _ in range(4):
        with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as process:
            while stored() == sizes[-1] and process.poll() is None:
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.05))
            process.kill()
        sizes.append(stored())
    assert 0 < sizes[1] < sizes[2] < len(long_whole)
    resumed = pf.mine(LONG, *LONG_THRESHOLDS, algorithm="columns", checkpoint=tmp_path / "run")
    assert arrays(resumed) == arrays(long_whole)


@pytest.mark.parametrize("algorithm", ["columns", "pairs"])
def test_a_cluster_gives_the_threads_result(dask_client, algorithm):
    one, two = (pf.mine(X, *THRESHOLDS, algorithm=algorithm, n_jobs=n) for n in (1, 2))
    assert (
        arrays(pf.mine(X, *THRESHOLDS, algorithm=algorithm, client=dask_client)) == arrays(one) == arrays(two)
    )


def test_a_worker_may_die_in_the_middle(dask_client, long_whole):
    victim = next(iter(dask_client.run(os.getpid).values()))
    batches = []
    for part in pf.iter_mine(LONG, *LONG_THRESHOLDS, algorithm="columns", client=dask_client):
        batches += part.batches
        if len(batches) == 3:
            os.kill(victim, signal.SIGKILL)
    assert len(batches) > 10
    assert arrays(pf.Clusters(long_whole.matrix, batches, {})) == arrays(long_whole)
    dask_client.wait_for_workers(2)


def test_the_command_takes_a_scheduler(dask_client, whole, command, tmp_path):
    np.save(tmp_path / "X.npy", X)
    options = ["--delta", 4, "--min-rows", 4, "--min-cols", 3, "--scheduler", dask_client.scheduler.address]
    assert command("mine", "X.npy", "--count", *options).stdout == f"{len(whole)}\n"


def test_an_adaptive_cluster_is_asked_for_a_worker(empty_cluster, whole):
    empty_cluster.cluster.adapt(minimum=0, maximum=1, interval="100ms")
    assert arrays(pf.mine(X, *THRESHOLDS, client=empty_cluster, time_limit=300)) == arrays(whole)


@pytest.mark.parametrize("algorithm", ["columns", "pairs"])
def test_the_time_limit_holds_while_no_worker_comes(empty_cluster, algorithm):
    with pytest.warns(pf.IncompleteWarning, match="time limit"):
        assert not pf.mine(X, *THRESHOLDS, algorithm=algorithm, client=empty_cluster, time_limit=0.5).complete
