"""The kernel cache, in new processes on a small copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from naive import maximal_pclusters

import patternfold

KERNEL = "from patternfold.core.jit import kernel\n@kernel\ndef run():\n    return {}\n"
HELPER = "from patternfold.core.jit import helper\n@helper\ndef step():\n    return {}\n"
PROGRAM = """
from patternfold.core.progress import expect_compiling
expect_compiling()
from patternfold.core.outer import run
print(run())
"""
# Permissions do not stop root, so this refuses writes as a read-only mount does.
READ_ONLY = """
import errno, os, sys
def refuse(event, arguments):
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        if str(arguments[0]).startswith(os.environ["NUMBA_CACHE_DIR"]):
            raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""


def python(program, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=folder,
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


@pytest.fixture
def core(tmp_path):
    source, core = Path(patternfold.__file__).parent, tmp_path / "patternfold/core"
    shutil.copytree(source / "core", core, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "__init__.py", core.parent)
    (core / "outer.py").write_text("import numpy as np\n" + KERNEL.format("int(np.ones(7) @ np.ones(7))"))
    return core


def test_a_changed_helper_in_another_file_is_recompiled(core, tmp_path):
    (core / "outer.py").write_text(
        "from patternfold.core import errors, inner\n" + KERNEL.format("inner.step()")
    )
    for value in ("1", "22"):
        (core / "inner.py").write_text(HELPER.format(value))
        assert python(PROGRAM, tmp_path)[0] == value


def test_the_key_follows_every_form_of_import(core, tmp_path):
    forms = [
        "from patternfold.core.inner import step",
        "from patternfold.core.inner import *",
        "from patternfold.core import (\n    errors,  # why\n    inner as other,\n)",
        "import os, patternfold.core.inner",
        "from . import errors, inner",
        "from .inner import step",
        "try:\n    from patternfold.core.form0 import step\nfinally:\n    pass",
        "from patternfold.core import errors",
    ]
    for number, form in enumerate(forms):
        (core / f"form{number}.py").write_text(form)
    program = f"""
from patternfold.core.kernel_cache import source_digest
print(*(source_digest(f"patternfold.core.form{{number}}") for number in range({len(forms)})))
"""
    keys = []
    for value in (1, 2):
        (core / "inner.py").write_text(HELPER.format(value))
        keys.append(python(program, tmp_path)[0].split())
    assert [old != new for old, new in zip(*keys, strict=True)] == [True] * 7 + [False]


def test_a_truncated_cache_is_compiled_again_and_mended(core, tmp_path):
    compiled = python(PROGRAM, tmp_path)
    assert compiled == ("7", "Compiling the arithmetic. Each part is compiled once for this machine.\n")
    for ending, size in (("nbc", 100), ("nbi", 0)):
        (file,) = core.parent.glob(f"__pycache__/*/*.{ending}")
        os.truncate(file, size)
        assert python(PROGRAM, tmp_path) == compiled
    assert python(PROGRAM, tmp_path) == ("7", "")


def test_kernels_run_where_no_cache_can_be_written(core, tmp_path):
    # A file in a folder's place stops root too, as a read-only mount does.
    (blocked := core.parent / "__pycache__").touch()
    value, message = python(PROGRAM, tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert value == "7"
    assert "NUMBA_CACHE_DIR" in message


def test_the_miner_runs_without_numbas_compiler():
    X = np.random.default_rng(0).integers(0, 3, (5, 6)) * 300.0
    X[0, 0] = np.nan
    # Repeating a column fills a whole word of a bitmap, sign bit included.
    wide = np.hstack([np.tile(X[1:, 1:2], 62), X[1:, 2:5]])
    program = f"""
import patternfold as pf
from naive import members
from numpy import nan
for X in ({X.tolist()}, {wide.tolist()}):
    for search in ({{"algorithm": "columns"}}, {{"algorithm": "pairs"}}, {{"pruning": "symmetric"}}):
        print(sorted(members(pf.mine(X, 300, 3, 3, **search))))
"""
    expected = [str(sorted(maximal_pclusters(each, 300, 3, 3))) for each in (X, wide) for _ in range(3)]
    assert python(program, Path(__file__).parents[1], NUMBA_DISABLE_JIT="1") == ("\n".join(expected), "")


@pytest.mark.parametrize("has_home", [True, False])
def test_a_filled_cache_that_is_read_only_is_used(core, tmp_path, has_home):
    (blocked := core.parent / "__pycache__").touch()
    shared = tmp_path / "shared"
    variables = {
        "NUMBA_CACHE_DIR": str(shared),
        "XDG_CACHE_HOME": str(tmp_path / "home" if has_home else blocked),
    }
    assert "Compiling" in python(PROGRAM, tmp_path, **variables)[1]
    assert python(READ_ONLY + PROGRAM, tmp_path, **variables) == ("7", "")
    (core / "outer.py").write_text(KERNEL.format(8))
    assert python(READ_ONLY + PROGRAM, tmp_path, **variables)[0] == "8"
    assert len(list(shared.rglob("*.nbc"))) == 1


def test_other_packages_keep_their_cache_folder(core, tmp_path):
    program = "import numba, patternfold.core.outer\nprint(repr(numba.config.CACHE_DIR))"
    assert python(program, tmp_path)[0] == "''"
