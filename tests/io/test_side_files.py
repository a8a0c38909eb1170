import numpy as np
import pytest

import patternfold as pf
from patternfold.core.ids import find_id
from patternfold.io.gene_sets import read_gene_sets
from patternfold.io.sheets import sample_groups, with_titles
from patternfold.stats.enrichment import match_gene_sets


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "side.txt").write_bytes(text.encode(encoding))
        return tmp_path / "side.txt"

    return save


def test_a_quote_in_gmt_is_text(saved):
    text = 'A\t"open\tg1\tg2\nB\t"a, b"\tg3\t"g4"\nC\t3" end\tg5\tg6\nD\t"so" called\tg7\n'
    assert read_gene_sets(saved(text)) == [
        ("A", '"open', ["g1", "g2"]),
        ("B", "a, b", ["g3", "g4"]),
        ("C", '3" end', ["g5", "g6"]),
        ("D", '"so" called', ["g7"]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "term\tgene\nheat shock\t11\ncold\t12\nheat shock\t13\n",
        "heat shock\t11\ncold\t12\nheat shock\t13\n",
        "term\tgene\nheat shock\t11\ncold\t12\nHeat Shock\t13\n",
        "Pathways,Members\nterm,gene\nheat shock,11\ncold,12\nheat shock,13\n",
        "gs_name,entrez_gene\nheat shock,11\ncold,12\nheat shock,13\n",
        "term\tgene\tscore\tsource\nheat shock\t11\t1\tx\ncold\t12\t1\tx\nheat shock\t13\t2\ty\n",
        "Gene ID;Pathway\n11;heat shock\n12;cold\n13;heat shock\n",
        '"","term","gene"\n"1","heat shock",11\n"2","cold",12\n"3","heat shock",13\n',
        '"term"\t"gene"\n"1"\t"heat shock"\t11\n"2"\t"cold"\t12\n"3"\t"heat shock"\t13\n',
        "\tterm\tgene\n0\theat shock\t11\n1\tcold\t12\n2\theat shock\t13\n",
    ],
)
def test_gene_sets_as_two_columns(text, saved):
    assert read_gene_sets(saved(text)) == [("heat shock", "", ["11", "13"]), ("cold", "", ["12"])]


@pytest.mark.parametrize("text", ["g1\ng2\n", "A\tg1\t0.5\nA\tg2\t0.7\n"])
def test_other_tables_are_no_gene_sets(text, saved):
    with pytest.raises(pf.InputError, match="two columns, set and gene, or GMT"):
        read_gene_sets(saved(text))


def members(names, sets, **annotations):
    matrix = pf.Matrix(np.zeros((len(names), 2)), names, row_annotations=annotations)
    matched = match_gene_sets(matrix, read_gene_sets(sets), min_size=1)
    return [np.flatnonzero(np.isin(matched.id_of_row, ids)).tolist() for ids in matched.sets]


@pytest.mark.parametrize("joint", ["|", " /// ", ";", "_"])
def test_either_part_of_a_compound_id_matches(joint):
    names = [f"ENSG{i:011}.2{joint}Sym{i}" for i in range(4)]
    assert members(names, {"A": ["SYM1", "SYM3"]}) == [[1, 3]]
    assert members(names, {"A": [f"ENSG{2:011}"]}) == [[2]]
    assert find_id(pf.Matrix(np.zeros((4, 2)), names), "sym2") == [2]


def test_a_probe_of_two_genes_counts_once_in_the_sets_of_both():
    symbols = ["AAA /// MIR1", "BBB", "---", "AAA"]
    sets = {"first": ["AAA"], "second": ["MIR1", "BBB"]}
    assert members(["p1", "p2", "p3", "p4"], sets, symbol=symbols) == [[0, 3], [0, 1, 3]]


def test_lengths_do_not_pass_for_entrez_ids():
    annotations = {"Length": ["7", "8", "9"], "EntrezID": ["", "9", "1"]}
    assert members(["a", "b", "c"], {"A": [7, 8, 9]}, **annotations) == [[1]]


def test_a_sample_sheet_with_numbers(saved):
    matrix = pf.Matrix(np.zeros((1, 3)), None, ["s1", "s2", "s3"])
    sheet = saved("sample;dose;purity;batch;drug\ns3;n/a;5%;01;none\ns1;1,5;20%;02;x\ns2;10;;01;x\n")
    assert sample_groups(matrix, sheet) == {
        "dose": ["1.5", "10", ""],
        "purity": ["0.2", "", "0.05"],
        "batch": ["02", "01", "01"],
        "drug": ["x", "x", "none"],
    }


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_the_matrix_lends_its_code_page_to_side_files(encoding, saved, read):
    matrix = read("id,мозг,лёгкие\ng,1,2\n".encode("cp1251"), encoding="cp1251")
    titles = saved("\n".join(["мозг,Головной", "лёгкие,Левое"]), encoding)
    assert with_titles(matrix, titles).col_annotations["title"] == ["Головной", "Левое"]


@pytest.mark.parametrize(
    "text",
    [
        "Info,Design,Design\nsample,drug,allele\ns1,ctl,AA\ns2,ctl,Aa\ns3,x,aa\ns4,x,aa\n",
        ",Design,\nrun,drug,allele\ns1,ctl,AA\ns2,ctl,Aa\ns3,x,aa\ns4,x,aa\n",
        "sample,drug,allele\ns0,y,B\ns1,ctl,AA\ns\uff12,CTL,Aa\ns3,x,aa\ns4,x,aa\n",
        "sample,drug,allele,lane\n"
        + "".join(f"{s},L{n}\n" for s in ("s1,ctl,AA", "s2,ctl,Aa", "s3,x,aa", "s4,x,aa") for n in (1, 2)),
    ],
    ids=["groups above", "merged groups above", "letter case", "a line for each lane"],
)
def test_sample_sheets_as_people_keep_them(text, saved):
    matrix = pf.Matrix(np.zeros((1, 4)), None, ["s1", "s2", "s3", "s4"])
    groups = {"drug": ["ctl", "ctl", "x", "x"], "allele": ["AA", "Aa", "aa", "aa"]}
    assert sample_groups(matrix, saved(text)) == groups


def test_a_sample_in_two_groups_is_refused(saved):
    matrix = pf.Matrix(np.zeros((1, 3)), None, ["s1", "s2", "s3"])
    with pytest.raises(pf.InputError, match="lists 's1' twice, with 'a' and 'b' under 'drug'"):
        sample_groups(matrix, saved("sample,drug\ns1,a\ns2,a\ns3,b\ns1,b\n"))
