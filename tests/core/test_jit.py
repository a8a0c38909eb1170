import shutil
import subprocess
import sys
from pathlib import Path

import patternfold


def test_a_changed_helper_in_another_file_is_recompiled(tmp_path):
    package = tmp_path / "patternfold"
    source = Path(patternfold.__file__).parent
    shutil.copytree(source / "core", package / "core", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "__init__.py", package)
    (package / "outer.py").write_text(
        "from patternfold.inner import step\nfrom patternfold.core.jit import kernel\n"
        "@kernel\ndef run():\n    return step()\n"
    )
    for value in ("1", "22"):
        (package / "inner.py").write_text(
            f"from patternfold.core.jit import helper\n@helper\ndef step():\n    return {value}\n"
        )
        program = [sys.executable, "-c", "from patternfold.outer import run; print(run())"]
        done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stdout.strip() == value
