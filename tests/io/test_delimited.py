import re
import subprocess
import sys

import numpy as np
import pytest

import patternfold as pf

nan = np.nan
CLEAN = "gene,a,b,c\ng1,1.5,2000.25,-3\ng2,4,,6\ng3,7,8,0.5\n"
VALUES = [[1.5, 2000.25, -3], [4, nan, 6], [7, 8, 0.5]]
SAME = {
    "title": "My study,,,\nExported,2024,,\n,,,\n" + CLEAN,
    "comments": '# a 5" plate\n' + CLEAN.replace("g2", "# a remark, in passing\ng2"),
    "header as a comment": "#" + CLEAN,
    "groups above": ",control,,treated\n" + CLEAN,
    "units below": CLEAN.replace("g1", ",mg,mg,ml\ng1"),
    "dashes below": CLEAN.replace("g1", ",-,-,-\ng1"),
    "totals": CLEAN + "Total,12.5,2008.25,3.5\n\nSource: the lab\n",
    "total column": "gene,a,b,c,Total\ng1,1.5,2000.25,-3,1998.75\ng2,4,,6,10\ng3,7,8,0.5,15.5\n",
    "HTSeq counters": CLEAN + "__no_feature,1,2,3\n__ambiguous,1,2,3\n",
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "some trailing separators": CLEAN.replace("6\n", "6,,\n"),
    "header without trailing separator": CLEAN.replace("\n", ",\n").replace("c,\n", "c\n"),
    "offset": "".join(f",,{line}\n" for line in CLEAN.splitlines()),
    "padded": CLEAN.replace(",", " , "),
    "Markdown": "| gene | a | b | c |\n|---|---|---|---|\n|g1|1.5|2000.25|-3|\n|g2|4||6|\n|g3|7|8|0.5|\n",
    "as shown": 'gene,a,b,c\ng1,$1.50,"2,000.25",(3)\ng2,4,#DIV/0!,6e0\ng3,+7,8.,50%\n',
    "German": "gene;a;b;c\ng1;1,5;2.000,25;\u22123\ng2;4;#NV;6\ng3;7;8;0,5\n",
    "French": "gene\ta\tb\tc\ng1\t1,5\t2\u00a0000,25\t-3\ng2\t4\t\t6\ng3\t7\t8\t0,5\n",
    "quoted decimal commas": 'gene,a,b,c\ng1,"1,5","2000,25",-3\ng2,4,,6\ng3,7,8,"0,5"\n',
    "aligned": "gene    a\t\tb c\ng1    1.5\t2000.25  -3\n  g2  4\t\tNA 6 \ng3 7\t\t8 .5",
    "ids last": "a,b,c,gene\n1.5,2000.25,-3,g1\n4,,6,g2\n7,8,0.5,g3\n",
    "R row numbers": '"","gene","a","b","c"\n"1","g1",1.5,2000.25,-3\n"2","g2",4,NA,6\n"3","g3",7,8,0.5\n',
    "numeric annotations": "gene,GeneID,chr,a,b,c\ng1,5,1,1.5,2000.25,-3\ng2,6,2,4,,6\ng3,7,X,7,8,.5",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_one_table_saved_in_many_ways(text, read, parser):
    matrix = read(text)
    np.testing.assert_array_equal(matrix.values, VALUES)
    assert (list(matrix.row_names), list(matrix.col_names)) == (["g1", "g2", "g3"], ["a", "b", "c"])


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("id,a,a\n007,1,2\n7,3,4\nNA,5,6\n007,7,8\n", ["007", "7", "NA", "007"], ["a", "a"]),
        ("007,1,2,3\n012,3,4,5\n130,5,6,7\n", ["007", "012", "130"], None),
        ("a,b\n10,1.5,2\n31,3,4\n", ["10", "31"], ["a", "b"]),
        (",0,1\n0,1.5,2\n1,3,4\n", ["0", "1"], ["0", "1"]),
        ("EntrezID,s1,s2\n7157,1,2\n672,3,4\n", ["7157", "672"], ["s1", "s2"]),
        ("gene,0,10,5\nA,1,2,3\nB,4,5,6\n", ["A", "B"], ["0", "10", "5"]),
        ("country,2019,2020\nChad,1,2\nPeru,4,5\n", ["Chad", "Peru"], ["2019", "2020"]),
        ("Time,0,5,9\nA,.1,.2,.3\nB,.4,.5,.6\nC,.7,.1,.2\n", ["A", "B", "C"], ["0", "5", "9"]),
        ("0,1,2\n.1,.2,.3\n.4,.5,.6\n.7,.1,.2\n", None, ["0", "1", "2"]),
        ("# x y z\n1 2 3\n4 5 6\n", None, ["x", "y", "z"]),
        ("g1,1,2,3\ng2,2,3,4\ng3,3,4,5\n", ["g1", "g2", "g3"], None),
        ("1 2 3 4\n2 3 4 5\n3 4 5 6\n4 5 6 7\n5 6 7 8\n", None, None),
        ("gene,a\n007,1\nNA,2\n1e5,3\n", ["007", "NA", "1e5"], ["a"]),
        ("Year,Jan,Feb\n2001,1,2\n2002,3,4\n", ["2001", "2002"], ["Jan", "Feb"]),
        ("locus,t1,t2\n1,5,2\n2,1,3\n3,2,2\n4,3,1\n5,1,1\n", list("12345"), ["t1", "t2"]),
        # Whole numbers in the first column are values unless something shows otherwise.
        ("s1,s2,s3\n1,.5,.2\n2,.1,.3\n3,.2,.2\n4,.3,.1\n5,.1,.1\n", None, ["s1", "s2", "s3"]),
        ("ctrl,hot,cold\n1,5,2\n2,1,3\n3,2,2\n4,3,1\n5,1,1\n", None, ["ctrl", "hot", "cold"]),
        ("age,t1,t2\n31,.5,.2\n25,.1,.3\n47,.2,.2\n", None, ["age", "t1", "t2"]),
        ("31,.5,.2,.1\n25,.1,.3,.7\n47,.2,.2,.9\n", None, None),
        ("protein,fat,total\n3.5,1,2\n2.5,4,1\n", None, ["protein", "fat", "total"]),
        ("name,length,height\nA,1,2\nB,3,4\n", ["A", "B"], ["length", "height"]),
        ("x,y,label\n.1,.2,0\n.3,.4,1\n.5,.6,0\n", None, ["x", "y"]),
        ("1.5\n2.5\n", None, None),
    ],
)
def test_ids_and_names(text, rows, columns, read, parser):
    matrix = read(text)
    assert (matrix.given_row_names, matrix.given_col_names) == (rows, columns)


def test_empty_rows_and_columns_with_names_are_kept(read, parser):
    np.testing.assert_array_equal(read("id,a,b,c\ng1,,,\ng2,1,,2\n").values, [[nan] * 3, [1, nan, 2]])


def test_blank_and_na_stay_as_typed_in_a_wide_table(read, parser):
    header, numbers = ",".join(f"s{i}" for i in range(30)), ",1.5" * 30
    matrix = read(f"id,symbol,{header}\ng1,A{numbers}\nNA,{numbers}\ng3,NA{numbers}\ng4,B{numbers}\n")
    assert list(matrix.row_names) == ["g1", "NA", "g3", "g4"]
    assert matrix.row_annotations == {"symbol": ["A", "", "NA", "B"]}


def test_thousands_commas_in_counts(read):
    assert read('id,a,b\ng1,"1,234",5\ng2,67,"8,900"\n').values.tolist() == [[1234, 5], [67, 8900]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "g4,1,2\n", "line 5 has 3 fields where the table has 4"),
        (CLEAN + "g4,1,2,3,4\ng5,1,2,3\n", "line 5 has 5 fields"),
        ("1,2\n1,2,3\n4,5,6\n7,8,9\n", "line 1 has 2 fields"),
        ("1 2 3\n4 5 6\n7 8\n", "line 3 has 2 fields"),
        (CLEAN.replace("g2", '"g2'), "line 3 .* quote"),
        ("id,a,b,c,d\n" + CLEAN.partition("\n")[2], "line 1: the header has 5 names"),
        (CLEAN.replace("8", "eight"), "line 4, column 'b': 'eight' is not a number"),
        ("1.5,oops,3\n4,5,6\n7,8,9\n", "line 1, column 2: 'oops'"),
        ("id,a,b\ng1,low,1\ng2,low,2\ng3,low,2\ng4,4.5,3\n", "line 2, column 'a': 'low'"),
        (CLEAN.replace("0.5", "<0.1"), "line 4, column 'c': '<0.1'"),
        ("id;a;b\ng1;1,5;2,5\ng2;3.5;4,5\n", "line 3, column 'a': '3.5' .*--decimal"),
        ("id\ta\tb\ng1\t1,234\t5\ng2\t6\t7\n", "'1,234' may have a decimal mark or a thousands"),
        ("id;a;b\ng1;1.234;5\ng2;6;7\n", "'1.234' may have a decimal mark or a thousands"),
        ("id\ta\ng1\t1.234\ng2\t6\n", "'1.234' may have a decimal mark or a thousands"),
        (CLEAN.replace("8", "Inf"), "row 'g3', column 'b' is infinite"),
        ("", "empty"),
        ("gene,a,b\n", "no rows"),
        ("name,town\nAnn,Rome\nBob,Oslo\n", "no column of numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a known format"),
    ],
)
def test_faults_are_named(text, message, read, parser):
    with pytest.raises(pf.InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ("1,2,3\n4,5,6\n", {"header": True}, [[4, 5, 6]]),
        ("id,1,2\ng,5,6\n", {"header": False}, [[1, 2], [5, 6]]),
        ("9,9\n1,2\n3,4\n9,9\n", {"skip_rows": 1, "skip_footer": 1}, [[1, 2], [3, 4]]),
        ("id,a\ng1,1\ng2,2\nTotal,3\n", {"skip_footer": 0}, [[1], [2], [3]]),
        ("id,a\n1,2\n3,4\n", {"id_column": "none"}, [[1, 2], [3, 4]]),
        ("a,b,c\n1,2,3\n", {"id_column": "B"}, [[1, 3]]),
        ("a,b,c\n1,2,3\n", {"annotations": [1, "c"]}, [[2]]),
        ("a,b,c,d\n1,2,3,4\n", {"columns": "d,a:b"}, [[4, 1, 2]]),
        ("id,Length,a\ng,1,2\n", {"annotations": "none"}, [[1, 2]]),
        ("a~~b\n1~~2\n", {"sep": "~~"}, [[1, 2]]),
        ("1,5\n2,5\n", {"sep": "tab"}, [[1.5], [2.5]]),
        ("a\tb\n1,234\t5\n", {"decimal": ","}, [[1.234, 5]]),
        ("a\tb\n1,234\t5\n", {"decimal": "."}, [[1234, 5]]),
        ("a,b\nlow,low\n1,-inf\n", {"missing": ["low", "-inf"]}, [[nan, nan], [1, nan]]),
        ("a,b\n1,2\n", {"transpose": True}, [[1], [2]]),
    ],
)
def test_options_override_guesses(text, options, values, read, parser):
    np.testing.assert_array_equal(read(text, **options).values, values)


@pytest.mark.parametrize(
    "options",
    [{"columns": "z"}, {"id_column": 0}, {"sep": ""}, {"encoding": "x"}, {"sheet": 1}, {"row_names": ["a"]}],
)
def test_bad_options(options, read):
    with pytest.raises(pf.InputError):
        read(CLEAN, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(encoding, read):
    matrix = read("Größe,10 µM,37°C\nSão Paulo,1,2\nZoë – €,3,4\n".encode(encoding))
    assert [*matrix.col_names, *matrix.row_names] == ["10 µM", "37°C", "São Paulo", "Zoë – €"]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("tüdő", "cp1250"),
        ("мозг", "cp1251"),
        ("Müller", "mac_roman"),
    ],
)
def test_other_code_pages_are_named_by_an_option(word, encoding, read):
    content = f"id,a\nheat shock protein,2\n{word},1\n".encode(encoding)
    assert "decoded as windows-1252 (--encoding)" in read(content).source["summary"]
    assert read(content, encoding=encoding).row_names[1] == word


def test_what_the_sample_missed(read, parser):
    lines = [f"g{i};{i};{i % 7};" for i in range(9000)]
    lines[7001], lines[8003] = "g7001;1;2;see me", "g8003;1,5;2;"
    matrix = read("\n".join(["id;a;b;remark", *lines]))
    assert matrix.shape == (9000, 2)
    assert (matrix.row_annotations["remark"][7001], matrix.values[8003, 0]) == ("see me", 1.5)


def test_tiny_numbers_keep_their_digits(read, parser):
    assert read("a,b\n0.00000000000000000012,1\n").values[0, 0] == 1.2e-19


def test_a_quoted_line_break_is_never_cut(read, parser):
    matrix = read("id,a\n" + "".join(f'"gene\n{i}",{i}\n' for i in range(200)))
    assert list(matrix.row_names) == [f"gene\n{i}" for i in range(200)]


def test_a_small_file_loads_no_heavy_library(tmp_path):
    (tmp_path / "small.csv").write_text(CLEAN)
    code = "import sys, patternfold; patternfold.read('small.csv'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert "numpy" in loaded
    assert not re.findall(r"\b(pandas|scipy|numba|chardet)\b", loaded)


@pytest.mark.parametrize("text", ["g;a;b\nx;1.125;2,25\ny;3;4\n", "g\ta\tb\nx\t1,125\t2.25\ny\t3.5\t4\n"])
def test_two_decimal_marks_are_refused(text, read, parser):
    with pytest.raises(pf.InputError, match=r"'1.125' stands beside '2.25'"):
        read(text)
    assert read(text, decimal="," if ";" in text else ".").values[0].tolist() == [1125, 2.25]


def test_one_cell_with_the_other_mark_is_seen_anywhere(read, parser):
    lines = [f"g{i};{i},5;{'1.125' if i == 7777 else 2}\n" for i in range(9000)]
    with pytest.raises(pf.InputError, match=r"'1\.125' stands beside"):
        read("g;a;b\n" + "".join(lines))


@pytest.mark.parametrize(
    "header",
    [
        ",ctl,,drug,\ngene,1,2,1,2\n",
        "gene,ctl,,drug,\n,1,2,1,2\n",
        "gene,ctl,ctl,drug,drug\n,1,2,1,2\n",
        "group,ctl,ctl,drug,drug\nreplicate,1,2,1,2\ngene,,,,\n",
    ],
)
def test_two_header_rows_name_the_columns_together(header, read):
    matrix = read(header + "g1,5,6,7,9\ng2,4,3,8,1\n")
    assert matrix.col_names.tolist() == ["ctl 1", "ctl 2", "drug 1", "drug 2"]
    assert matrix.values.tolist() == [[5, 6, 7, 9], [4, 3, 8, 1]]


def test_a_row_of_times_under_the_header_is_no_gene(read):
    matrix = read("gene,a,b,c\nTime (h),0,2,8\ng1,5,6,7\ng2,4,3,8\n")
    assert matrix.row_names.tolist() == ["g1", "g2"]
    assert matrix.col_annotations == {"Time (h)": ["0", "2", "8"]}


@pytest.mark.parametrize(
    "text", ["2\n1.5 2 3\n4 5 6.5\n", "2 3\nthe 1.5 2 3\nof 4 5 6.5\n"], ids=["pts", "vec"]
)
def test_a_count_of_rows_above_the_table(text, read):
    assert read(text).values.tolist() == [[1.5, 2, 3], [4, 5, 6.5]]
