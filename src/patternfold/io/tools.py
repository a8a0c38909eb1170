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
    # The protein, residue and position that make up the id of a modified site.
    site: str = ""
    # The row, column, value and any channel of a long table that repeats each value on several lines.
    triple: str = ""
    # Why the table is no matrix.
    refusal: str = ""


_DIANN_DISCARDS = (Discard("contaminant", "Protein.Group", "cRAP-|Cont_|contam_|CON__"),)
_FRAGPIPE_DISCARDS = (
    Discard("decoy", "Protein, Index", "rev_"),
    Discard("contaminant", "Protein, Index", "contam_"),
)
_MAXQUANT = Tool(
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
)
_SPECTRONAUT_REPORT = Tool(
    "Spectronaut report",
    marks="R.FileName & PG.ProteinGroups & PG.Quantity",
    triple="PG.ProteinGroups, R.FileName, PG.Quantity",
    zero_is_missing=True,
)
# What Spectronaut puts round the name of a run: "[1] liver.raw".
RUN_AFFIXES = r"^\[\d+\] |\.(raw|d|htrms|wiff|mzML)$"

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
        ids="Name, target_id, transcript_id, gene_id",
        refusal="its columns all measure one sample; name the folder that holds all the samples' files",
    ),
    Tool(
        "Cuffdiff",
        marks="tracking_id & * conf_lo, tracking_id & * count_variance",
        ids="tracking_id",
        fields="length, coverage",
        quantities="* FPKM, * count",
        other_families="* conf_lo, * conf_hi, * status, * count_variance, * count_uncertainty_var, "
        "* count_dispersion_var",
    ),
    Tool(
        "Bracken", "taxonomy_id & taxonomy_lvl & * frac", "name", quantities="* num", other_families="* frac"
    ),
    Tool("mothur", "label & Group & numOtus", "Group", fields="label, numOtus"),
    _SPECTRONAUT_REPORT._replace(
        marks="R.FileName & PTM.CollapseKey & PTM.Quantity",
        triple="PTM.CollapseKey, R.FileName, PTM.Quantity",
    ),
    _SPECTRONAUT_REPORT,
    _SPECTRONAUT_REPORT._replace(
        marks="R.FileName & PG.ProteinAccessions & PG.Quantity",
        triple="PG.ProteinAccessions, R.FileName, PG.Quantity",
    ),
    Tool(
        "Spectronaut",
        marks="*.PG.Quantity, *.PTM.Quantity, *.PEP.Quantity, *.EG.TotalQuantity*, *.PG.MS2Quantity",
        ids="PTM.CollapseKey, EG.PrecursorId, PEP.GroupingKey, PEP.StrippedSequence, PG.ProteinGroups, "
        "PG.ProteinAccessions",
        quantities="*.PTM.Quantity, *.EG.TotalQuantity (Settings), *.PEP.Quantity, *.PG.Quantity, "
        "*.PG.MS2Quantity",
        other_families="*.PG.*, *.PEP.*, *.EG.*, *.PTM.*",
        zero_is_missing=True,
    ),
    Tool(
        "Proteome Discoverer",
        marks="Abundance: F#*, Abundance F#*, Abundances (Normalized)*, Abundances Normalized *",
        ids="Accession, Annotated Sequence",
        quantities="Abundances (Normalized): *, Abundances Normalized *, Abundance: *, Abundance *",
        other_families="Abundance Ratio*, Abundances *, Found in *",
        discards=(Discard("contaminant", "Contaminant", "(?i)true"),),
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
        marks="* MaxLFQ Intensity, * Spectral Count, Protein ID & * Intensity, Top Peptide Probability, "
        "Peptide & Spectral Count & Protein ID",
        ids="Index, Modified Sequence, Peptide Sequence, Peptide, Protein, Protein ID",
        fields="Gene, Indistinguishable Proteins, Mapped Genes, Mapped Proteins, *Modifications, Start, End, "
        "Protein Group, Protein Length, Peptide Length, Length, *Coverage, Charge, Charges, M/Z, *Peptides, "
        "Protein Probability, Top Peptide Probability, Best Localization Probability, "
        "Combined Spectral Count, Combined * Spectral Count, Summarized * Spectral Count, Probability, "
        "Total Spectral Count, Unique Spectral Count, Razor Spectral Count, Spectral Count, Protein Start, "
        "Protein End, Total Intensity, Unique Intensity, Razor Intensity, Intensity, *Qvalue, *Mass, "
        "Expectation, Total Peptide Ions, Unique Peptide Ions, Protein ID, Entry Name, Organism, "
        "*Description, Protein Existence",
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
        triple="Protein.Group, Run, PG.MaxLFQ, Channel",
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
        "DIA-NN sites",
        marks="Protein & Residue & Site",
        site="Protein, Residue, Site",
        fields="Protein, Protein.Names, Gene.Names, Residue, Site, Sequence",
        zero_is_missing=True,
        discards=(_DIANN_DISCARDS[0]._replace(columns="Protein"),),
    ),
    _MAXQUANT._replace(
        name="MaxQuant sites",
        marks="Protein & Amino acid & Position & Localization prob",
        site="Protein, Amino acid, Position",
        fields=f"{_MAXQUANT.fields}, Protein, Position*, Localization prob, Score diff, Delta score, Charge, "
        "Score for localization, Number of *, Mass error [ppm], Ratio mod/base, Best *",
    ),
    _MAXQUANT,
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

# How the last name of a lineage shows its rank, in MetaPhlAn's and Kraken's tables. The first that a table
# has is its default. HUMAnN's totals have no rank, and its shares of each species are stratified.
RANKS = {
    "species": r"(^|[|;] ?)s__[^|;]*$",
    "genus": r"(^|[|;] ?)g__(?!.*\.s__)[^|;]*$",
    "family": r"(^|[|;] ?)f__[^|;]*$",
    "order": r"(^|[|;] ?)o__[^|;]*$",
    "class": r"(^|[|;] ?)c__[^|;]*$",
    "phylum": r"(^|[|;] ?)p__[^|;]*$",
    "kingdom": r"(^|[|;] ?)[kd]__[^|;]*$",
    "unranked": r"^[^|]*$",
    "strain": r"\|t__[^|]*$",
    "stratified": "",
}

# How the name of one sample's file ends: Salmon, kallisto, RSEM, STAR, the GDC, then HTSeq, featureCounts and
# others, whose names are free. The first that several files have is the folder's.
SAMPLE_FILES = (
    r"quant\.sf",
    r"quant\.genes\.sf",
    r"abundance\.tsv",
    r"genes\.results",
    r"isoforms\.results",
    r"ReadsPerGene\.out\.tab",
    r"rna_seq\.augmented_star_gene_counts\.tsv",
    r"(htseq[-_.]?(counts?)?|(feature|gene_?|raw_?|read_?)?counts?)(\.(txt|tsv|tab|csv|out))?",
    r"\.sf",
    r"\.txt",
    r"\.tsv",
    r"\.tab(ular)?",
    r"\.csv",
)
NO_SAMPLE_FILES = (
    r"(readme|manifest|filelist|md5\w*|samples|sample_?(sheet|table|info)|metadata|coldata|design|tx2gene)\."
)
SAMPLE_COUNTS = "NumReads, est_counts, expected_count, unstranded"
STAR_COLUMNS = ("unstranded counts", "forward strand's counts", "reverse strand's counts")

# The files of ids beside a matrix of cells, best first; the tools that put cells in rows, by those files; and
# what heads a list of ids.
GENE_FILES = ("features", "genes", "all_genes", "quants_mat_cols")
CELL_FILES = ("barcodes", "cell_metadata", "quants_mat_rows")
CELLS_IN_ROWS = {"all_genes": "Parse", "quants_mat": "alevin-fry"}
ID_HEADINGS = ("", "x", "v1", "barcodes", "genes", "bc_wells")
# A MuData's modality of genes.
RNA = ("rna", "RNA", "gex", "GEX", "Gene Expression")

# How a log spells a customer or an item that it does not know.
NO_USER = ("", "NA", "N/A", "NaN", "nan", "NULL", "null", "None", "\\N")

# The values in an R object, by the end of its class's name.
R_VALUES = {
    "Seurat": 'SeuratObject::LayerData({}, layer = "counts")',
    "Experiment": "SummarizedExperiment::assay({})",
    "DESeqDataSet": "DESeq2::counts({})",
    "DESeqTransform": "SummarizedExperiment::assay({})",
    "DGEList": "{}$counts",
    "EList": "{}$E",
    "ExpressionSet": "Biobase::exprs({})",
    "MSnSet": "Biobase::exprs({})",
    "phyloseq": 'as(phyloseq::otu_table({}), "matrix")',
    "Matrix": 'as(as(as({}, "dMatrix"), "generalMatrix"), "CsparseMatrix")',
    "list": "{}[[1]]",
    "": "as.matrix({})",
}
