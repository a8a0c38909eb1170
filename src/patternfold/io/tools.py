"""What is known about the tables that analysis tools write. This is data: the rules are in its readers.

Column names are listed as the tool writes them, with commas between. `*` is any text and `#` a number. Letter
case and the kind of punctuation do not matter, so "LFQ intensity *" also covers R's `LFQ.intensity.S1`.
"""

from typing import NamedTuple


class Discard(NamedTuple):
    """A row is a `noun`, and is left out, if its cell in one of `columns` starts with a match of `cell`."""

    noun: str
    columns: str
    cell: str


class Tool(NamedTuple):
    name: str
    # The columns that show the tool. Any entry of the list does, where "A & B" calls for both.
    marks: str
    # The columns of row ids, best first.
    ids: str = ""
    # The columns that describe a row. Where they are listed, a column with any other name is a sample.
    fields: str = ""
    # Families of one column per sample: those to take, most conventional first, and those to pass over.
    quantities: str = ""
    other_families: str = ""
    zero_is_missing: bool = False
    discards: tuple[Discard, ...] = ()
    # The row, column and value of a long table that repeats each value on several lines.
    triple: str = ""
    # Why the table is no matrix.
    refusal: str = ""


_DIANN_DISCARDS = (Discard("contaminant", "Protein.Group", "cRAP-|Cont_|contam_|CON__"),)
_FRAGPIPE_DISCARDS = (
    Discard("decoy", "Protein, Index", "rev_"),
    Discard("contaminant", "Protein, Index", "contam_"),
)

# The first whose marks are there is the table's.
TOOLS = (
    Tool(
        "featureCounts",
        marks="Geneid & Chr & Start & End & Strand & Length",
        ids="Geneid",
        fields="Chr, Start, End, Strand, Length",
    ),
    Tool(
        "Salmon, kallisto, RSEM or STAR",
        marks="EffectiveLength & NumReads, eff_length & est_counts, effective_length & expected_count, "
        "unstranded & stranded_first",
        refusal="its columns all measure one sample; merge the samples' files",
    ),
    Tool(
        "FragPipe TMT",
        marks="MaxPepProb, ReferenceIntensity, Index & NumberPSM",
        ids="Index",
        fields="NumberPSM, MaxPepProb, ReferenceIntensity, RefInt_*, RefDInt_*, Start, End, Spectrum Number",
        discards=_FRAGPIPE_DISCARDS,
    ),
    Tool(
        "FragPipe",
        marks="* MaxLFQ Intensity, * Spectral Count, Protein ID & * Intensity, Top Peptide Probability",
        ids="Index, Modified Sequence, Peptide Sequence, Protein, Protein ID",
        fields="Gene, Indistinguishable Proteins, Mapped Genes, Mapped Proteins, *Modifications, Start, End, "
        "Protein Group, Protein Length, Peptide Length, Length, *Coverage, Charge, Charges, M/Z, *Peptides, "
        "Protein Probability, Top Peptide Probability, Best Localization Probability, "
        "Combined Spectral Count, Combined * Spectral Count, Summarized * Spectral Count",
        quantities="* MaxLFQ Intensity, * Intensity, * Razor Intensity",
        other_families="* MaxLFQ Unique Intensity, * MaxLFQ Total Intensity, * Unique Intensity, "
        "* Total Intensity, * Spectral Count, * Unique Spectral Count, * Total Spectral Count, "
        "* Razor Spectral Count, * Match Type, * Localization Probability, * Apex Retention Time",
        zero_is_missing=True,
        discards=_FRAGPIPE_DISCARDS,
    ),
    Tool(
        "DIA-NN report",
        marks="Run & Protein.Group & PG.MaxLFQ",
        triple="Protein.Group, Run, PG.MaxLFQ",
        zero_is_missing=True,
        discards=_DIANN_DISCARDS,
    ),
    Tool(
        "MaxQuant, FragPipe or DIA-NN",
        marks="Raw file & Retention time, Spectrum & Hyperscore, Run & Precursor.Id & Q.Value",
        refusal="it has a line for each spectrum; use proteinGroups.txt, combined_protein.tsv or pg_matrix",
    ),
    Tool(
        "DIA-NN",
        marks="First.Protein.Description, N.Proteotypic.Sequences, Protein.Group & Genes, Precursor.Id",
        ids="Precursor.Id, Protein.Group, Genes",
        fields="Protein.Ids, Protein.Names, Genes, First.Protein.Description, N.Sequences, "
        "N.Proteotypic.Sequences, Proteotypic, Precursor.Charge, *Q.Value",
        zero_is_missing=True,
        discards=_DIANN_DISCARDS,
    ),
    Tool(
        "MaxQuant",
        marks="LFQ intensity *, Reporter intensity *, Majority protein IDs, Potential contaminant, "
        "Protein IDs & Intensity *, Protein IDs & iBAQ *",
        ids="Protein IDs, Sequence, Majority protein IDs",
        fields="Number of proteins, Peptides, Razor + unique peptides, Unique peptides, Peptide counts *, "
        "*sequence coverage [%], Mol. weight [kDa], Sequence length, Sequence lengths, Q-value, PEP, Score, "
        "Intensity, iBAQ, iBAQ peptides, MS/MS count, Fraction #, Fraction average, Reverse, Decoy, "
        "Gene names, Protein names, Fasta headers, *contaminant, Only identified by site, "
        "id, * IDs, Best MS/MS, * site positions",
        quantities="Reporter intensity corrected # *, Reporter intensity corrected #, "
        "Reporter intensity # *, Reporter intensity #, Ratio H/L normalized *, LFQ intensity *, "
        "Intensity *, iBAQ *",
        other_families="Peptides *, Razor + unique peptides *, Unique peptides *, Sequence coverage * [%], "
        "MS/MS count *, Identification type *, Experiment *, Reporter intensity count *, Ratio *, Top3 *, "
        "Localization prob *, Score diff *, Score *, PEP *, Occupancy *, *___#",
        zero_is_missing=True,
        discards=(
            Discard("decoy", "Reverse, Decoy, Protein IDs", r"\+|REV__"),
            Discard("contaminant", "*contaminant, Protein IDs", r"\+|CON__"),
            Discard("site-only identification", "Only identified by site", r"\+"),
        ),
    ),
    Tool(
        "counts beside normalised values",
        marks="* TPM, TPM *, * FPKM, FPKM *, * RPKM, RPKM *, * CPM, CPM *, norm *, normalized *, "
        "* normalized",
        other_families="* TPM, TPM *, * FPKM, FPKM *, * RPKM, RPKM *, * CPM, CPM *, * count, count *, "
        "* counts, counts *, * readcount, norm *, normalized *, * normalized, raw *, * raw",
    ),
)

# Test results, which may stand in any table: DESeq2's, edgeR's, limma's, and Seurat's and Scanpy's markers.
# These are patterns over `names.plain`, and may carry the name of a contrast before or after them.
P_VALUES = r"p_?val(?:ue)?s?(?:_adj)? p_?adj(?:ust)? adj_?p(?:_?val(?:ue)?)? q_?val(?:ue)? fdr fwer"
FOLD_CHANGES = r"log2?_?fc log2?_?fold_?changes? fold_?change"
SUMMARIES = r"base_?mean lfc_?se ave_?expr log_?cpm"
# With more to its name, such a column may be a sample (logCPM_s1, FDR_2), so it needs a statistic beside it.
ALSO_SAMPLES = ("fdr", "log_cpm", "logcpm")
# Statistics only in the company of those above.
COMPANIONS = (
    "stat statistic test_stat svalue weight lfc fc lr coef ci_l ci_r z_std pct_1 pct_2 scores base_var "
    "dispersion disp_gene_est disp_fit disp_map max_cooks deviance"
)
# One letter names samples too. Each is listed with the columns that its tool writes it after.
LETTERS = {
    "t": "ave_expr aveexpr p_value log_fc coef",
    "b": "adj_p_val t ave_expr aveexpr",
    "f": "log_cpm logcpm ave_expr aveexpr p_value",
}

# What stands beside the chromosome, start and end of a range in BED, GRanges, MACS, HOMER and DiffBind.
RANGE_FIELDS = (
    r"name strand width length size (peak_)?score (abs_)?summit signal_value thick_(start|end) item_rgb "
    r"block_(count|sizes|starts) (distance|dist)(_to_tss)? focus_ratio\w* region_size gc conc(_\w+)? fold "
    r"gene_(chr|strand)"
)

# Reads that were assigned to no gene.
COUNTERS = {
    "STAR": ("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    "HTSeq": tuple(
        lead + name
        for lead in ("__", "X__", "")  # R puts an X in front, and early versions wrote no underscores.
        for name in ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
    ),
}

# The annotations that hold a 10x feature's type, and Cell Ranger's types. The first is the default.
FEATURE_TYPE_FIELDS = ("type", "feature_types", "feature_type")
FEATURE_TYPES = (
    "Gene Expression",
    "Antibody Capture",
    "Antigen Capture",
    "CRISPR Guide Capture",
    "Multiplexing Capture",
    "Peaks",
    "Custom",
)
