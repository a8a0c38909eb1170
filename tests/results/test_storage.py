"""Saving beside another run, and on a disk that fills."""

import errno
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import patternfold as pf
from patternfold.report import save_figures
from patternfold.results.storage import claim

X = np.random.default_rng(0).integers(0, 12, (70, 9)).astype(float)


@pytest.fixture(scope="module")
def found():
    return pf.mine(X, 1, 4, 3)


@contextmanager
def room_for(n_bytes):
    """The system itself cuts a longer write short, as on a full disk."""
    resource = pytest.importorskip("resource")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        # A lazy import would otherwise leave a truncated .pyc, which breaks every later run.
        with mock.patch("sys.dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_second_command_is_refused_before_it_reads(command, tmp_path, flag):
    sizes = ["--delta", 0, "--min-rows", 3, "--min-cols", 3]
    with claim(tmp_path / "out", overwrite=False):
        done = command("mine", "unread.csv", *sizes, "-o", "out", flag)
    assert (done.returncode, done.stderr) == (
        2,
        "error: another run is writing to out; choose another folder, or wait\n",
    )
    assert "unread.csv" in command("mine", "unread.csv", *sizes, "-o", "out", flag).stderr
    assert not (tmp_path / "out").exists()


def test_a_running_search_keeps_other_writers_out(found, tmp_path, monkeypatch):
    from patternfold.mining.run import Run

    batches, refusals = Run.batches, []

    def intrude(run, *arguments):
        monkeypatch.undo()
        with ThreadPoolExecutor(1) as other:
            saving = other.submit(found.save, tmp_path, overwrite=True)
            mining = other.submit(pf.mine, X, 1, 4, 3, checkpoint=tmp_path)
        refusals.extend(str(each.exception()) for each in (saving, mining))
        return batches(run, *arguments)

    monkeypatch.setattr(Run, "batches", intrude)
    pf.mine(X, 0, 4, 3, checkpoint=tmp_path)
    assert [text.startswith("another run is writing") for text in refusals] == [True, True]
    assert pf.load(tmp_path).parameters["delta"] == 0
    found.save(tmp_path, overwrite=True)
    assert len(pf.load(tmp_path)) == len(found)


WRITES = {
    "values.npy": lambda found, folder: found.save(folder),
    "clusters.tsv": lambda found, folder: found.write_table(folder),
    "out.csv": lambda found, folder: found.export(folder / "out.csv"),
    "out.xlsx": lambda found, folder: found[:2].export(folder / "out.xlsx"),
    "out.html": lambda found, folder: pf.write_report(found[:1], folder / "out.html"),
    "activity-by-cluster-and-sample.svg": lambda found, folder: save_figures(found[:1], folder, "svg"),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_full_disk_names_the_file_and_the_cause(found, tmp_path, tmp_path_factory, name):
    WRITES[name](found, tmp_path_factory.mktemp("roomy"))  # Libraries write their caches on first use.
    with room_for(1000), pytest.raises(OSError, match=name) as caught:
        WRITES[name](found, tmp_path)
    assert caught.value.errno == errno.EFBIG
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_a_full_disk_does_not_pass_the_earlier_result_off_as_the_new(found, tmp_path):
    found.save(tmp_path)
    with room_for(2 * X.nbytes), pytest.raises(OSError, match=r"rows\.npy"):
        pf.mine(X, 3, 4, 3, checkpoint=tmp_path, overwrite=True, algorithm="columns")
    assert len(pf.load(tmp_path)) == len(found)
    assert len(list(tmp_path.glob("patternfold-data-*"))) == 1
