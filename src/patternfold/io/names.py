"""What column names say about their columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from patternfold.core.errors import InputError
from patternfold.io.options import Column, listed, quoted


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


_ID_ENDING = r"(_?(id|idx|index|name|no|nr|number|code|key|symbol))?"
ROW_KEY = re.compile(
    r"(user|customer|client|member|reviewer|rater|person|subject|student|patient|participant|respondent|"
    rf"row|gene|probe|probeset|probe_set|feature|transcript|protein|orf|otu){_ID_ENDING}|uid|i"
)
COLUMN_KEY = re.compile(
    r"(item|movie|film|product|book|song|track|artist|anime|game|joke|business|article|col|column|"
    rf"sample|condition|cell|variable){_ID_ENDING}|iid|asin|isbn|title|j"
)
ROW_NUMBER = _any_of("unnamed_0 index idx no nr num number row row_number rownames row_names year")
VALUE = _any_of(r"(\w+_)?(rating|score|value|count)s? stars val expression expr plays overall tpm fpkm")
TIME = _any_of(r"(\w+_)?(timestamp|time|date|datetime) ts \w+_at")
COORDINATE = _any_of(
    r"(\w+_)?[xyz] [xyz]_\w+ [a-z] lat lon latitude longitude red green blue width height depth"
)
ID = _any_of(
    r"(\w+_)?(id|ids) id_\w+ [gpsu]u?id (gene|probe)id name symbol key code sku barcode accession entrez\w*"
)
GENE = _any_of(
    r"(\w+_)?gene(_?(id|name|symbol))?s? (\w+_)?symbols? (\w+_)?entrez\w* "
    r"ncbi(_id)? ensembl(_id)? orf locus_tag"
)
ANNOTATION = _any_of(
    r"description chr chrom chromosome(_name)? seqnames strand timestamp gc_content "
    r"(gene|transcript|effective|exon)_?length (gene|tx|chrom)_?(start|end)\w* (start|end)_position "
    r"p_?val(ue)? p_?adj adj_p_val q_?val(ue)? fdr base_mean log2_?fold_change log_?fc lfc_se"
)
CATEGORY = _any_of("(true_|class_)?labels? class cluster target group batch category")
LOCUS = _any_of("start end stop length pos position")
BODY_SIZE = _any_of("height depth weight mass diameter")
TOTAL = _any_of("(grand_)?total sum")


@lru_cache(1 << 10)
def plain(name: str) -> str:
    """`movieId`, `Movie ID` and `movie.id` all become `movie_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


def says(name: str, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(plain(name)) for pattern in patterns)


def is_id(name: str) -> bool:
    return len(name) > 1 and says(name, ID, ROW_KEY, COLUMN_KEY)


def stem(name: str) -> str:
    """What the names of a series share: s1, s2 and s10 have one stem."""
    return re.sub(r"\d+([.,]\d+)?", "0", name.lower())


def find_columns(wanted: Column | Sequence[Column], names: Sequence[str]) -> list[int]:
    """The positions of columns given by name, by number from 1, or as a range FIRST:LAST."""
    if isinstance(wanted, str) and wanted not in names:
        wanted = [] if wanted.lower() == "none" else wanted.split(",")
    positions: list[int] = []
    for item in listed(wanted):
        if isinstance(item, str) and item not in names and ":" in item:
            first, last = item.split(":", 1)
            positions += range(find_column(first or 1, names), find_column(last or len(names), names) + 1)
        else:
            positions.append(find_column(item, names))
    return positions


def find_column(wanted: Column, names: Sequence[str], noun: str = "column") -> int:
    if isinstance(wanted, str):
        for spelled in (names, [name.lower() for name in names]):
            for text in (wanted.strip(), wanted.strip().lower()):
                if text and text in spelled:
                    return spelled.index(text)
    if re.fullmatch(r" *[0-9]{1,9} *", str(wanted)) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    known = "".join(f"{quoted(name)}, " for name in names[:6] if name)
    raise InputError(f"no {noun} {quoted(wanted)}; give a name or a number: {known}1 to {len(names):,}")
