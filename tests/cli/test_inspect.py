import os
import re
import subprocess
import sys

import patternfold as pf
from patternfold.results.batch import Batch


def facts(page):
    return dict(re.split(" {2,}", line, maxsplit=1) for line in page.split("\n\n")[0].splitlines())


def test_inspect_reads_standard_input(command):
    text = "gene;note;a;b;c\ng1;x;1,5;-9;3\ng2;y;2;2;2\ng2;z;;;\n"
    done = command("inspect", "-", "--missing", "-9", stdin=text)
    assert done.stderr.startswith("standard input: 3 rows x 3 columns")
    assert done.stderr.count("\n") == 1
    expected = {
        "row ids": "gene",
        "rows": "3: g1, g2, g2 (1 repeated name)",
        "row annotations": "note",
        "range": "1.5 to 3",
        "missing": "4 (44.4%)",
        "constant rows": "1: g2",
        "empty rows": "1: g2",
    }
    assert expected.items() <= facts(done.stdout).items()


def test_inspect_counts_unlisted_zeros(command):
    text = "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 5\n2 1 5\n1 3 5\n"
    found = facts(command("inspect", "-", "--transpose", stdin=text).stdout)
    assert (found["range"], found["constant rows"], found["empty rows"]) == ("0 to 5", "2: 0, 1", "none")


def test_a_fault_is_one_line_and_exit_2(command):
    done = command("inspect", "-", stdin="a,b\n1,2\n3,4\n5\n")
    assert done.returncode == 2
    assert done.stderr == "error: standard input: line 4 has 1 field where the table has 2\n"


def test_export(command, tmp_path):
    matrix = pf.Matrix([[1, 2], [3, 4]], ["a", "b"], ["x", "y"])
    batch = Batch.from_members([([0, 1], [0, 1]), ([1], [0])])
    pf.Clusters(matrix, [batch], {"method": "mine", "pattern": "shift", "delta": 0}).save(tmp_path / "run")
    assert command("export", "run", "sets.gmt", "--first", "1").returncode == 0
    assert command("export", "run", "sets.gmt").returncode == 2
    assert (tmp_path / "sets.gmt").read_text() == "cluster_0\tx, y\ta\tb\n"


def test_a_closed_pipe_loses_no_result(tmp_path):
    (tmp_path / "m.csv").write_text("1,2,3\n2,3,4\n5,6,7\n")
    reader, writer = os.pipe()
    os.close(reader)
    words = ["mine", "m.csv", "--delta", "0", "--min-rows", "2", "--min-cols", "2", "-o", "run"]
    done = subprocess.run(
        [sys.executable, "-m", "patternfold", *words], stdout=writer, stderr=writer, cwd=tmp_path
    )
    os.close(writer)
    assert (done.returncode, (tmp_path / "run/report.html").exists()) == (0, True)
