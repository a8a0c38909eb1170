"""Tables as analysis tools write them, with made-up numbers. Only the samples may become values."""

import io

import numpy as np
import pandas as pd
import pytest

import patternfold as pf
from patternfold.io.sheets import sample_groups

nan = np.nan
COUNTS = [[10, 12, 30], [0, 3, 1], [250, 190, 410], [55, 61, 20]]
IDS = ["g1", "g2", "g3", "g4"]
SMALL = [0.0002, 0.38, nan, 0.01]
SIGNED = [1.5, -0.4, 3.75, -4.57]
START, END = [15200, 880100, 40300, 9100], [15900, 881000, 40800, 9700]
CELLS = {
    "p": SMALL,
    "signed": SIGNED,
    "start": START,
    "end": END,
    "chr": [1, 1, 2, 19],
    "strand": [1, -1, 1, 1],
}


def table(header, ids="gene", scale=1):
    """Tab-separated text. `[name]` is the next sample, and `name=kind` takes its cells from CELLS."""
    samples, columns = iter(np.transpose(COUNTS) * scale), []
    for word in header.split(", "):
        name, _, kind = word.strip("[]").partition("=")
        columns.append(
            pd.Series(next(samples) if word[0] == "[" else CELLS[kind or "signed"], IDS, name=name)
        )
    return pd.concat(columns, axis=1).to_csv(sep="\t", index=bool(ids), index_label=ids, na_rep="NA")


HEADERS = {
    "DESeq2": "baseMean, log2FoldChange, lfcSE, stat, pvalue=p, padj=p, [A], [B], [F]",
    "DESeq2, shrunk": "[a], [b], [c], baseMean, log2FoldChange, lfcSE, svalue=p, weight, dispFit",
    "DESeq2, contrasts": "log2FoldChange_KO, stat_KO, padj_KO=p, x.y.stat, x.y.pvalue=p, [stat], [b], [c]",
    "edgeR QL": "logFC, logCPM, F, PValue=p, FDR=p, [F], [M], [B]",
    "edgeR LRT": "[E], [F], [G], logFC.b, logFC.c, logCPM, LR, PValue=p, FWER=p",
    "edgeR, rounded": "[a], [b], [c], logFC, logCPM, F=chr, PValue=p",
    "edgeR exact": "logFC, logCPM, PValue=p, FDR=p, [F], [M], [logCPM_s3]",
    "limma": "logFC, CI.L, CI.R, AveExpr, t, P.Value=p, adj.P.Val=p, B, [A], [B], [T]",
    "limma, sorted": "AveExpr, B, P.Value=p, [WT], adj.P.Val=p, logFC, t, [s2], [s3]",
    "GEO2R": "adj.P.Val=p, P.Value=p, t, B, logFC, [GSM1], [GSM2], [GSM3]",
    "Seurat": "p_val=p, avg_log2FC, pct.1=p, pct.2=p, p_val_adj=p, [c1], [c2], [c3]",
    "a user's own": "[B], [T], [NK], log2FC, p_value=p, -log10(padj)",
    "GRanges": "seqnames=chr, start=start, end=end, width=chr, strand=strand, score=chr, [a], [b], [c]",
    "BioMart": "Chromosome/scaffold name=chr, Gene start (bp)=start, Gene end (bp)=end, [a], [b], [c]",
    "HOMER": "Chr=chr, Start=start, End=end, Peak Score, Distance to TSS, Entrez ID=end, [a], [b], [c]",
    "positions": "chr=chr, pos=start, [a], [b], [c]",
    "featureCounts": "Chr=chr, Start=start, End=end, Strand=strand, Length=end, [ID_ctrl], [WT_ID], [pos]",
    "numbered ids": "[ID_01], [ID_02], [ctrl]",
    "all named like ids": "[ID_ctrl], [ID_hot], [ID_cold]",
    "controls": "[neg], [pos], [target]",
    "initials": "[FDR], [CHR], [FC]",
    "relatives": "[FDR_1], [FDR_2], [stat]",
}


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_only_samples_are_values(header, scale, read, parser):
    matrix = read(table(header, "Geneid", scale))
    np.testing.assert_array_equal(matrix.values, np.multiply(COUNTS, scale))
    assert list(matrix.row_names) == IDS
    for word in header.split(", "):
        assert word[0] == "[" or word.partition("=")[0] in matrix.source["summary"]


def test_a_sample_named_like_an_id_may_come_first(read):
    assert read(table("[ID_01], [ID_02], [ctrl]", ids=None)).values.tolist() == COUNTS


@pytest.mark.parametrize(
    ("header", "doubtful"), [("[WT], [WT_ID], [KO]", "WT_ID"), ("[start], [end], [later]", "start")]
)
def test_a_column_in_doubt_is_asked_about(header, doubtful, read):
    with pytest.raises(pf.InputError, match=rf"'{doubtful}' may be a sample.*--annotations none"):
        read(table(header))
    assert read(table(header), annotations="none").values.tolist() == COUNTS
    assert read(table(header), annotations=doubtful).shape == (4, 2)


def test_results_without_samples(read):
    with pytest.raises(pf.InputError, match="results of a test, and no samples"):
        read(table("baseMean, log2FoldChange, lfcSE, stat, pvalue=p, padj=p"))
    contrasts = read(table("logFC_a, FDR_a=p, logFC_b, FDR_b=p"), columns="logFC*")
    assert list(contrasts.col_names) == ["logFC_a", "logFC_b"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("chr,start,end,a,b\n1,5,1e+05,1,2\nX,7,8,3,4\n", ["1:5-100000", "X:7-8"]),
        ("#'chr'\t'start'\t'end'\t'a'\t'b'\nchr1\t5\t9\t1\t2\nchr1\t7\t8\t3\t4\n", ["chr1:5-9", "chr1:7-8"]),
        ("chrom,chromStart,chromEnd,name,score,a,b\nchr1,5,9,p,0,1,2\nchr1,7,8,q,9,3,4\n", ["p", "q"]),
        ("chr1\t5\t9\t1\t2\nchr1\t7\t8\t3\t4\n", ["chr1:5-9", "chr1:7-8"]),
        ("chr1\t5\t9\tp\t60\t+\t1\t2\nchr1\t7\t8\tq\t0\t-\t3\t4\n", ["p", "q"]),
    ],
)
def test_ranges_become_ids(text, ids, read):
    matrix = read(text)
    assert (list(matrix.row_names), matrix.values.tolist()) == (ids, [[1, 2], [3, 4]])


@pytest.mark.parametrize("counter", ["N_noFeature", "__no_feature", "X__ambiguous", "alignment_not_unique"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_counters_wherever_they_stand(counter, place, read):
    frame = pd.DataFrame(
        np.insert(COUNTS, place, 99999, 0), [*IDS[:place], counter, *IDS[place:]], list("abc")
    )
    for matrix in (read(frame.to_csv()), read(frame.T.to_csv(), transpose=True)):
        assert (list(matrix.row_names), matrix.values.tolist()) == (IDS, COUNTS)
        assert counter in matrix.source["summary"]
    assert read(frame.to_csv(), all_rows=True, missing="none").shape == (5, 3)


INTENSITIES = np.array([[2.5e6, 0], [7e5, 8e5], [1e4, 2e4], [3e4, 4e4]])


def proteins(fields, *families):
    """The last family holds INTENSITIES, and the others small counts."""
    columns = dict(fields)
    for family in families:
        values = INTENSITIES if family == families[-1] else INTENSITIES // 1e6 + len(family)
        columns |= {family.replace("*", sample): values[:, i] for i, sample in enumerate(["1", "2"])}
    return pd.DataFrame(columns)


MAXQUANT = {
    "Protein IDs": ["P1;P9", "P2", "REV__P3", "P4"],
    "Gene names": ["A;B", "", "", ""],
    "Peptides": [3, 4, 5, 6],
    "Intensity": [1e7] * 4,
    "Reverse": ["", "", "+", ""],
    "Potential contaminant": ["", "", "", "+"],
    "id": [0, 1, 2, 3],
}
FRAGPIPE = {
    "Protein": ["P1;P9", "P2", "rev_sp|P3", "contam_sp|P4"],
    "Protein ID": ["P1", "P2", "P3", "P4"],
    "Protein Length": [300, 400, 500, 600],
    "Top Peptide Probability": [0.99] * 4,
    "Combined Spectral Count": [7, 8, 9, 10],
}
DIANN = {
    "Protein.Group": ["P1;P9", "P2", "cRAP-P3", "Cont_P4"],
    "Genes": ["A", "B", "C", "D"],
    "First.Protein.Description": [""] * 4,
    "N.Sequences": [3, 4, 5, 6],
    "N.Proteotypic.Sequences": [1, 2, 3, 4],
}
PROTEOMICS = [
    (MAXQUANT, "Peptides s*", "Sequence coverage s* [%]", "iBAQ s*", "Intensity s*", "LFQ intensity s*"),
    (MAXQUANT, "Unique peptides s*", "iBAQ s*", "Intensity s*___1", "Intensity s*"),
    (MAXQUANT, "Reporter intensity count *", "Reporter intensity *", "Reporter intensity corrected *"),
    (MAXQUANT, "Reporter intensity corrected *", "Intensity x*", "Reporter intensity corrected * set"),
    (MAXQUANT, "Intensity L s*", "Ratio H/L s*", "Ratio H/L count s*", "Ratio H/L normalized s*"),
    (MAXQUANT, "renamed *"),
    (FRAGPIPE, "s* Spectral Count", "s* Intensity", "s* MaxLFQ Total Intensity", "s* MaxLFQ Intensity"),
    (FRAGPIPE, "s* Unique Spectral Count", "s* Total Intensity", "s* Intensity"),
    (DIANN, "D:\\raw\\ID_*.d"),
]


@pytest.mark.parametrize("form", ["text", "from R", "snake case", "Excel"])
@pytest.mark.parametrize("case", PROTEOMICS, ids=[case[-1] for case in PROTEOMICS])
def test_proteomics_tables(case, form, read):
    frame = proteins(*case)
    if form == "from R":
        frame.columns = frame.columns.str.replace(r"\W", ".", regex=True)
    if form == "snake case":
        frame.columns = frame.columns.str.replace(r"\W|(?<=Max)", "_", regex=True).str.lower()
    if form == "Excel":
        frame.to_excel(file := io.BytesIO(), index=False)
    matrix = read(file.getvalue() if form == "Excel" else frame.to_csv(sep="\t", index=form == "from R"))
    np.testing.assert_array_equal(matrix.values, [[2.5e6, nan], [7e5, 8e5]])
    assert (list(matrix.row_names), list(matrix.col_names)) == (["P1;P9", "P2"], list(frame.columns[-2:]))
    assert "left out 2 rows" in matrix.source["summary"]


def test_a_sample_may_end_as_a_family_begins(read):
    frame = proteins(FRAGPIPE, "s* Intensity").rename(columns={"s2 Intensity": "WT_Total Intensity"})
    assert read(frame.to_csv(index=False)).col_annotations["sample"] == ["s1", "WT_Total"]


def test_another_family_may_be_chosen(read):
    frame = proteins(FRAGPIPE, "s* Spectral Count", "s* MaxLFQ Intensity", "s* Intensity")
    frame["s1 Spectral Count"] = 0
    text = frame.to_csv(index=False)
    assert "2 '* Spectral Count'" in read(text).source["summary"]
    assert sample_groups(read(text), {"s2": "hot", "s1": "cold"}) == {"group": ["cold", "hot"]}
    assert read(text, columns="* Spectral Count").values[:, 0].tolist() == [0, 0]
    everything = read(text, columns="* Intensity", all_rows=True, missing="none")
    np.testing.assert_array_equal(everything.values, INTENSITIES)
    frame[["s1 MaxLFQ Intensity", "s2 MaxLFQ Intensity"]] = 0
    assert list(read(frame.to_csv(index=False)).col_names) == ["s1 Intensity", "s2 Intensity"]


@pytest.mark.parametrize("other", ["s*_count", "s*"])
def test_families_without_a_convention_are_asked_about(other, read):
    text = proteins({"gene": IDS}, other, "s*_FPKM").to_csv(index=False)
    with pytest.raises(pf.InputError, match=r"several columns.*--columns '\* FPKM'"):
        read(text)
    np.testing.assert_array_equal(read(text, columns="* FPKM").values, INTENSITIES)


def test_fragpipe_tmt(read):
    text = "Index,NumberPSM,Gene,MaxPepProb,ReferenceIntensity,a,b\nP1,4,A,1,20.5,0,-1.5\nP2,9,B,1,18,2,NA\n"
    np.testing.assert_array_equal(read(text).values, [[0, -1.5], [2, nan]])


def test_the_main_report_of_diann_is_a_long_table(read):
    lines = [
        f"r{run},P{p},{p}pep{i},0.001,{100 * p * run},{i}.5"
        for run in (1, 2)
        for p in (0, 1)
        for i in range(20)
    ]
    matrix = read("\n".join(["Run,Protein.Group,Precursor.Id,Q.Value,PG.MaxLFQ,RT", *lines[:-20]]))
    np.testing.assert_array_equal(matrix.to_frame().loc["P1", ["r1", "r2"]], [100, nan])
    assert np.isnan(matrix.block()[0]).all()


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("Length, EffectiveLength, TPM, NumReads", "one sample"),
        ("Raw file, Retention time, Score", "spectrum"),
    ],
)
def test_tables_that_are_no_matrix(header, message, read):
    with pytest.raises(pf.InputError, match=message):
        read(table(header))


SPECTRONAUT = {"PG.ProteinGroups": ["P1", "P2", "P3", "P4"], "PG.Qvalue": SMALL, "PG.MolecularWeight": END}
SITE = {"Protein": ["P1", "P1", "P2", "P3"], "Position": [5, 17, 5, 9], "Amino acid": list("STSY")}
SITES = ["P1_S5", "P1_T17", "P2_S5", "P3_Y9"]
OTHERS = {
    "Spectronaut": (SPECTRONAUT, "[*] r*.raw.PG.NrOfPrecursorsIdentified", "[*] r*.raw.PG.Quantity"),
    "Spectronaut sites": (
        SPECTRONAUT | {"PTM.CollapseKey": SITES, "PTM.SiteLocation": SITE["Position"]},
        "[*] r*.raw.PTM.SiteProbability",
        "[*] r*.raw.PG.Quantity",
        "[*] r*.raw.PTM.Quantity",
    ),
    "Proteome Discoverer": (
        {"Checked": ["False"] * 4, "Accession": IDS, "# PSMs": END, "MW [kDa]": SMALL},
        "Abundances Count: F*: Sample",
        "Abundance: F*: Sample",
        "Abundances (Normalized): F*: Sample",
    ),
    "FragPipe TMT proteins": (
        {"Protein": IDS, "Protein ID": IDS, "Top Peptide Probability": SMALL}
        | {
            f"{kind} {what}": END
            for kind in ("Total", "Unique", "Razor")
            for what in ("Intensity", "Spectral Count")
        },
        "plex_12*N",
    ),
    "MaxQuant sites": (
        {"Proteins": IDS, "Localization prob": SMALL, **SITE, "Intensity": END, "Intensity___1": END},
        "Localization prob s*",
        "Intensity s*___1",
        "Intensity s*",
    ),
    "DIA-NN sites": ({"Protein": SITE["Protein"], "Residue": list("STSY"), "Site": SITE["Position"]}, "r*.d"),
    "Cuffdiff": ({"tracking_id": IDS, "length": END, "coverage": "-"}, "q*_conf_lo", "q*_conf_hi", "q*_FPKM"),
    "Bracken": ({"name": IDS, "taxonomy_id": END, "taxonomy_lvl": "S"}, "s*.bracken_frac", "s*.bracken_num"),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_tools_and_their_sites(name, read, parser):
    frame = proteins(*OTHERS[name])
    matrix = read(frame.to_csv(sep="\t", index=False))
    np.testing.assert_array_equal(np.nan_to_num(matrix.values), INTENSITIES)
    assert list(matrix.col_names) == list(frame.columns[-2:])
    assert list(matrix.row_names) == (
        SITES if "sites" in name else SPECTRONAUT["PG.ProteinGroups"] if name == "Spectronaut" else IDS
    )


def test_spectronauts_runs_go_by_their_own_names(read):
    text = proteins(*OTHERS["Spectronaut"]).to_csv(index=False).replace(",0.0\n", ",Filtered\n")
    assert np.isnan(read(text).values[0, 1])
    assert sample_groups(read(text), {"r2": "hot", "r1": "cold"}) == {"group": ["cold", "hot"]}


def test_plexdia_has_a_sample_for_each_run_and_channel(read, parser):
    lines = ["r1,L,P1,10", "r1,H,P1,20", "r1,L,P1,10", "r2,L,P1,30", "r2,H,P1,40", "r2,H,,50"]
    matrix = read("\n".join(["Run,Channel,Protein.Group,PG.MaxLFQ", *lines]))
    assert matrix.to_frame().T.to_dict() == {"P1": {"r1 L": 10, "r1 H": 20, "r2 L": 30, "r2 H": 40}}
    assert "left out 1 line with no id" in matrix.source["summary"]


def test_lists_inside_cells_are_not_the_separator(read):
    numbers = ";".join(map(str, range(900)))
    assert read(f"id,peptides,a,b\nP1,{numbers},1,2\nP2,{numbers},3,4\n").values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "top",
    ["ID\ta\tb\n#SampleID\tMetaphlan2_Analysis\tMetaphlan2_Analysis\n", "#mpa_vJan21\nclade_name\ta\tb\n"],
)
def test_metaphlan_is_read_at_one_rank(top, read, parser):
    genus = "k__Bacteria|p__Firmicutes|g__Blautia"
    taxa = ["UNCLASSIFIED", "k__Bacteria", "k__Bacteria|p__Firmicutes", genus]
    taxa += [f"{genus}|s__obeum", f"{genus}|s__obeum|t__SGB4811", f"{genus}|s__wexlerae"]
    text = top + "".join(f"{taxon}\t{i}.5\t2\n" for i, taxon in enumerate(taxa))
    assert read(text).to_frame()["a"].to_dict() == {taxa[4]: 4.5, taxa[6]: 6.5}
    assert list(read(text, feature_type="genus").row_names) == [genus]
    assert list(read(text, feature_type="all").row_names) == taxa


def test_humann_is_read_without_its_strata_and_plain_lineages_whole(read):
    text = (
        "# Pathway\ta\tb\nPWY-1: x\t3\t4\nPWY-1: x|g__Blautia.s__obeum\t2\t3\nPWY-1: x|unclassified\t1\t1\n"
    )
    assert read(text).to_frame().T.to_dict("list") == {"PWY-1: x": [3, 4]}
    assert read("#OTU ID\ta\tb\nk__B;p__F;__\t1\t2\nk__B;p__F;c__C\t3\t4\n").shape == (2, 2)
