import os
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings

# Otherwise its estimator checks cannot be imported beside the array-api-compat that anndata brings.
if version("scikit-learn").startswith("1.6."):
    os.environ["SCIPY_ARRAY_API"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _close_figures():
    """So that no test sees another's."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def data():
    """The folder of real files."""
    folder = os.environ.get("PATTERNFOLD_DATA")
    if not folder:
        pytest.skip("PATTERNFOLD_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def command(tmp_path):
    """Run `patternfold` in a new process, in a scratch folder. No run may end in a traceback."""

    def run(*arguments, stdin=None):
        done = subprocess.run(
            [sys.executable, "-m", "patternfold", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            timeout=600,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@contextmanager
def _local_cluster(n_workers):
    """A real cluster of one-thread worker processes, all on 127.0.0.1."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def dask_client():
    with _local_cluster(2) as client:
        yield client


@pytest.fixture
def empty_cluster():
    with _local_cluster(0) as client:
        yield client
