import subprocess
import sys

import samples


def test_a_run_leaves_a_report_that_the_saved_result_alone_gives_again(command, tmp_path):
    (tmp_path / "m.tsv").write_text("id\tu\tv\tw\na\t1\t2\t4\nb\t3\t4\t6\nc\t5\t6\t8\n")
    done = command("mine", "m.tsv", "--delta", 0, "--min-rows", 3, "--min-cols", 3, "-o", "run")
    assert done.stderr.rstrip().endswith("report.html")
    (tmp_path / "m.tsv").unlink()
    assert command("report", "run", "-o", "again.html").returncode == 0
    assert (tmp_path / "again.html").read_bytes() == (tmp_path / "run/report.html").read_bytes()


def test_a_report_made_later_goes_with_its_result(command, tmp_path):
    samples.awkward().save(tmp_path / "run")
    done = command("report", "run", "-n", 1, "--title", "For Ann", "--figures", "figures", "--format", "PDF")
    assert done.returncode == 0
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert "<h1>For Ann</h1>" in page
    assert "the first 1 of the 3" in page
    assert len(list(tmp_path.glob("figures/cluster-0-*.pdf"))) == 4
    assert command("report", "run", "-n", 1, "--figures", "more", "--format", "svg").returncode == 0
    assert (tmp_path / "run/report.html").read_text("utf-8") == page
    samples.awkward()[:1].save(tmp_path / "run", overwrite=True)
    assert not (tmp_path / "run/report.html").exists()


def test_users_files_are_not_replaced_unasked(command, tmp_path):
    samples.awkward().save(tmp_path / "run")
    for name in ("notes.html", "figure.png"):
        (tmp_path / name).write_text("mine")
    for arguments in (
        ["run", "-o", "notes.html"],
        ["run", "--figures", "."],
        ["."],
        ["run", "-o", "no/r.html"],
    ):
        done = command("report", *arguments)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert (tmp_path / "notes.html").read_text() == "mine"


def test_a_report_imports_no_slow_library(tmp_path):
    samples.awkward().save(tmp_path / "run")
    script = (
        "import sys, patternfold as pf; pf.write_report(pf.load('run'), 'r.html');"
        "print({'matplotlib', 'pandas', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"


def test_demo_shows_both_methods_and_spares_an_earlier_one(command, tmp_path):
    (tmp_path / "patternfold-demo").mkdir()
    (tmp_path / "patternfold-demo/report.html").write_text("mine")
    assert command("demo", "-o", "patternfold-demo").returncode == 2
    done = command("demo")
    assert done.returncode == 0
    assert done.stdout.count("100%") >= 4
    assert "river" in done.stdout
    assert "as dense" not in done.stderr
    assert "more than 2 columns can hold" in done.stderr
    page = (tmp_path / done.stderr.split()[-1]).read_text("utf-8")
    assert "<h2>Pattern clusters</h2>" in page
    assert "<h2>Dimension clusters</h2>" in page
    assert (tmp_path / "patternfold-demo/report.html").read_text() == "mine"


def test_the_notes_name_the_side_files_but_not_their_folder(command, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/go.gmt").write_text("set\t\t" + "\t".join(f"g{i}" for i in range(6)))
    (tmp_path / "private/sheet.csv").write_text("id,dose\na,low\nb,low\nc,high\nd,high\n")
    (tmp_path / "m.csv").write_text(
        "id,a,b,c,d\n" + "".join(f"g{i},{i},{i},{i + 2},{i + 2}\n" for i in range(8))
    )
    options = ["--gene-sets", "private/go.gmt", "--samples", "private/sheet.csv"]
    assert command("discover", "m.csv", *options, "-o", "run").returncode == 0
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert "<li>go.gmt: 1 gene set" in page
    assert "<li>sheet.csv: " in page
    assert "private" not in page
