"""Folders with a file for each sample, laid out as the tools' manuals and tximport describe them."""

import gzip

import numpy as np
import pytest

import patternfold as pf

IDS = ["ENST00000000007.2", "ENST00000000003.1", "ENST00000000005.9"]
COUNTS = {"s2": [10, 0, 250], "s10": [12, 3, 190], "wt": [30, 1, 410]}
STAR = "".join(
    f"N_{name}\t900\t9000\t900\n" for name in ("unmapped", "multimapping", "noFeature", "ambiguous")
)
HTSEQ = "".join(f"__{name}\t900\n" for name in ("no_feature", "ambiguous", "alignment_not_unique"))
# The path, what is above the rows, a row, and what is below them.
SALMON = (
    "{s}/quant.sf",
    "Name\tLength\tEffectiveLength\tTPM\tNumReads\n",
    "{id}\t1500\t1320.5\t7.5\t{n}.000\n",
    "",
)
TOOLS = {
    "Salmon": SALMON,
    "Salmon, deeper and packed": ("{s}/salmon/quant.sf.gz", *SALMON[1:]),
    "kallisto": (
        "{s}/abundance.tsv",
        "target_id\tlength\teff_length\test_counts\ttpm\n",
        "{id}\t9\t8.5\t{n}\t7.5\n",
        "",
    ),
    "RSEM": (
        "{s}/{s}.genes.results",
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n",
        "{id}\ta,b,c\t9.00\t8.50\t{n}.00\t7.50\t6.50\n",
        "",
    ),
    "RSEM isoforms": (
        "{s}.isoforms.results",
        "transcript_id\tgene_id\tlength\teffective_length\texpected_count\tTPM\tFPKM\tIsoPct\n",
        "{id}\tg\t9\t8.50\t{n}.00\t7.50\t6.50\t100.00\n",
        "",
    ),
    "HTSeq": ("{s}.htseq.counts", "", "{id}\t{n}\n", HTSEQ),
    "HTSeq as text": ("{s}.txt", "", "{id}\tSYM\t{n}\n", HTSEQ.replace("\t", "\t\t")),
    "STAR, unstranded": ("{s}_ReadsPerGene.out.tab", STAR, "{id}\t{n}\t5\t6\n", ""),
    "STAR, forward": ("{s}/ReadsPerGene.out.tab", STAR, "{id}\t500\t{n}\t1\n", ""),
    "STAR, reverse": ("{s}.ReadsPerGene.out.tab", STAR, "{id}\t500\t1\t{n}\n", ""),
    "featureCounts": (
        "{s}_counts.txt",
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t{s}.bam\n",
        "{id}\t1;1\t5;20\t9;30\t+;+\t16\t{n}\n",
        "",
    ),
}


def write(folder, tool=SALMON, counts=COUNTS, ids=IDS):
    name, above, row, below = tool
    for sample, values in counts.items():
        (path := folder / name.format(s=sample)).parent.mkdir(parents=True, exist_ok=True)
        rows = "".join(row.format(id=id, n=n) for id, n in zip(ids, values, strict=True))
        text = (above.format(s=sample) + rows + below).encode()
        path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    return folder


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_a_file_per_sample_becomes_one_matrix(tool, tmp_path, parser):
    (tmp_path / "README.txt").write_text("Counts of May")
    matrix = pf.read(write(tmp_path, tool))
    assert list(matrix.row_names) == IDS
    assert list(matrix.to_frame().to_dict("list").items()) == list(COUNTS.items())
    assert "TPM" not in matrix.row_annotations


def test_ids_may_be_numbers(tmp_path, parser):
    matrix = pf.read(
        write(
            tmp_path, TOOLS["HTSeq"], {"a": range(6), "b": range(6)}, ["7157", "672", "1", "29974", "2", "9"]
        )
    )
    assert matrix.to_frame().loc["29974"].tolist() == [3, 3]


def test_a_run_that_left_no_counts_is_named(tmp_path):
    (write(tmp_path) / "s3/logs").mkdir(parents=True)
    assert "no such file in s3" in pf.read(tmp_path).source["summary"]


def test_another_column_may_be_chosen(tmp_path):
    assert set(pf.read(write(tmp_path), columns="TPM").values.flat) == {7.5}


def test_ids_may_differ_in_order_but_in_nothing_else(tmp_path, parser):
    write(write(tmp_path), counts={"wt": COUNTS["wt"][::-1]}, ids=IDS[::-1])
    assert pf.read(tmp_path).to_frame().to_dict("list") == COUNTS
    write(tmp_path, counts={"s10": [1, 2, 3], "x": [1, 2, 3]}, ids=[*IDS[:2], "Actb"])
    with pytest.raises(pf.InputError, match="ids of s10, x differ from those of s2, as in 'Actb'"):
        pf.read(tmp_path)


def test_libraries_of_different_strands_are_not_mixed(tmp_path):
    path, above, _, below = TOOLS["STAR, forward"]
    write(
        write(tmp_path, TOOLS["STAR, forward"]), (path, above, "{id}\t9\t0\t{n}\n", below), {"wt": [5, 6, 7]}
    )
    with pytest.raises(pf.InputError, match=r"s2 has .* forward .* but wt .* reverse"):
        pf.read(tmp_path)
    assert pf.read(tmp_path, columns=2).values[0].tolist() == [500, 500, 9]


def test_one_star_file_is_not_three_samples(read):
    text = "N_unmapped\t9\t9\t9\nN_noFeature\t5\t80\t7\ng1\t50\t1\t49\ng2\t20\t0\t20\n"
    with pytest.raises(pf.InputError, match="one sample, by strand; name the folder"):
        read(text)
    assert read(text, columns=4).values.tolist() == [[49], [20]]
    assert read(text.replace("9\t9\t9", "9\t4\t6")).shape == (2, 3)


def test_a_cut_file_is_named(tmp_path, parser):
    path = write(tmp_path) / "wt/quant.sf"
    path.write_text(path.read_text().removesuffix("\t410.000\n"))
    with pytest.raises(pf.InputError, match=r"wt.quant\.sf: line 4 has 4 fields"):
        pf.read(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "TXNAME,GENEID\nENST00000000007.2,B\nENST00000000003.1,A\nENST00000000005.9,B\n",
        "B\tENST00000000005\nA\tENST00000000003\nB\tENST00000000007\nC\tENST00000000001\n",
    ],
)
@pytest.mark.parametrize("rest", ["", "|ENSG00000000001.1|-|"], ids=["Ensembl", "GENCODE"])
def test_transcripts_are_summed_to_genes(text, rest, tmp_path):
    (tmp_path / "map").write_text(text)
    matrix = pf.read(write(tmp_path, ids=[name + rest for name in IDS]), gene_map=tmp_path / "map")
    assert matrix.to_frame().T.to_dict("list") == {"B": [260, 202, 440], "A": [0, 3, 1]}


def test_transcripts_that_the_map_lacks_are_counted(tmp_path):
    matrix = pf.read(write(tmp_path), gene_map={IDS[0]: "B"})
    np.testing.assert_array_equal(matrix.values, [[10, 12, 30]])
    assert "left out 2 that the map lacks" in matrix.source["summary"]
    with pytest.raises(pf.InputError, match="gene map needs a column of ids such as ENST"):
        pf.read(tmp_path, gene_map={"other": "B"})
