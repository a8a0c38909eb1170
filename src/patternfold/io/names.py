"""What column names say about their columns."""

import re
from collections.abc import Sequence
from functools import lru_cache

from patternfold.core.errors import InputError
from patternfold.io.options import Column, listed, quoted
from patternfold.io.tools import TOOLS, Tool


def any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


_ID_ENDING = r"(_?(id|idx|index|name|no|nr|number|code|key|symbol))?"
USER = re.compile(
    rf"(user|customer|cust|client|member|visitor|listener|player|buyer|account){_ID_ENDING}|uid"
)
BASKET = re.compile(rf"(session|basket|cart|order|invoice|transaction|playlist){_ID_ENDING}")
ITEM = re.compile(
    r"(item|movie|film|product|book|song|track|artist|anime|game|joke|business|article|stock|sku|page|url|"
    rf"video|app|course|venue|content|location){_ID_ENDING}|iid|asin|isbn|title|item_description"
)
QUANTITY = any_of(
    r"(\w+_)?(quantity|qty|count|plays|playcount|listens|clicks|views|visits|purchases|units) weight "
    r"play_?time hours(_played)? minutes duration frequency clicked purchased bought"
)
# What a log may say of an event, in numbers that are no rating.
DETAIL = any_of(r"(\w+_)?(price|cost|amount|total|revenue|sales|discount|year|month|day|hour) order_value")
ROW_KEY = re.compile(
    rf"{USER.pattern}|(reviewer|rater|person|subject|student|patient|participant|respondent|"
    rf"row|gene|probe|probeset|probe_set|feature|transcript|protein|orf|otu){_ID_ENDING}|i"
)
COLUMN_KEY = re.compile(rf"{ITEM.pattern}|(col|column|sample|condition|cell|variable){_ID_ENDING}|j")
ROW_NUMBER = any_of("unnamed_0 index idx no nr num number row row_number rownames row_names year")
VALUE = any_of(r"(\w+_)?(rating|score|value|count|star)s? val expression expr plays overall tpm fpkm")
TIME = any_of(r"(\w+_)?(timestamp|time|date|datetime) ts \w+_at")
DESIGN = any_of(r"(time(_?point)?|hours?|days?|dose|replicate|batch)(_[a-z]{1,3})?")
COORDINATE = any_of(
    r"(\w+_)?[xyz] [xyz]_\w+ [a-z] lat lon latitude longitude red green blue width height depth"
)
ID = any_of(
    r"(\w+_)?(id|ids) id_\w+ [gpsu]u?id (gene|probe)id name symbol key code sku barcode accession entrez\w*"
)
GENE = any_of(
    r"(\w+_)?gene(_?(id|name|symbol))?s? (\w+_)?symbols? (\w+_)?entrez\w* "
    r"ncbi(_id)? ensembl(_id)? orf locus_tag"
)
ANNOTATION = any_of(
    r"description timestamp gc_content tax(on)?_?id (gene|transcript|effective|exon)_?length "
    r"(gene|tx|chrom)_?(start|end)\w* (start|end)_position"
)
CATEGORY = any_of("(true_|class_)?labels? class cluster target group batch category")
CHROMOSOME = any_of("chr chrom chromosome(_name)? chromosome_scaffold_name seqnames? seq_?id contig scaffold")
START = any_of(r"((chrom|chr|peak|region|gene|tx)_?)?start(_(position|pos|bp))?")
END = any_of(r"((chrom|chr|peak|region|gene|tx)_?)?(end|stop)(_(position|pos|bp))?")
POSITION = any_of("pos position bp mapinfo tss")
BODY_SIZE = any_of("height width depth weight mass diameter")
TOTAL = any_of("(grand_)?total sum")


@lru_cache(1 << 16)
def plain(name: str) -> str:
    """`movieId`, `Movie ID`, `movie.id` and RecBole's `movie_id:token` all become `movie_id`."""
    name = re.sub(r":(token|float)(_seq)?$", "", name, flags=re.IGNORECASE)
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


def says(name: str, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(plain(name)) for pattern in patterns)


def is_id(name: str) -> bool:
    return len(name) > 1 and says(name, ID, ROW_KEY, COLUMN_KEY)


def is_unnumbered(name: str) -> bool:
    """A number in a name, as in ID_01, is the mark of a sample."""
    return not any(map(str.isdigit, name))


def stem(name: str) -> str:
    """What the names of a series share: s1, s2 and s10 have one stem."""
    return re.sub(r"\d+([.,]\d+)?", "0", name.lower())


def entries(listed: str) -> list[str]:
    return listed.split(", ") if listed else []


@lru_cache
def template(entry: str) -> re.Pattern[str]:
    """The pattern for a name as `tools` lists it. Its group `sample` spans the wildcards."""
    parts, gap = [], r"(?P<gap>[\W_])"
    tokens = re.findall(r"___|(?<=[a-z])(?=[A-Z])|.", entry)
    wild = [i for i, token in enumerate(tokens) if token in ("*", "#")]
    for at, token in enumerate(tokens):
        if token == " ":  # All gaps are alike, so that in "WT_Total Intensity" the sample is WT_Total.
            part, gap = gap, "(?P=gap)"
        elif not token:  # MaxLFQ becomes max_lfq in snake case.
            part = r"[\W_]?"
        elif token == "*":  # No sample's name ends as MaxQuant's columns by multiplicity do.
            part = r".*(?<!___\d)"
        else:
            part = r"\d+" if token == "#" else token if token.isalnum() or token == "___" else r"[\W_]"
        parts.append("(?P<sample>" * (at in wild[:1]) + part + ")" * (at in wild[-1:]))
    return re.compile("".join(parts), re.IGNORECASE)


def matching(listed: str, header: Sequence[str]) -> list[int]:
    """The columns with the names listed, in the list's order."""
    patterns = map(template, entries(listed))
    return [i for pattern in patterns for i, name in enumerate(header) if pattern.fullmatch(name)]


def find_columns(wanted: Column | Sequence[Column], names: Sequence[str]) -> list[int]:
    """The positions of columns given by name, by number from 1, as a range FIRST:LAST or with a `*`."""
    if isinstance(wanted, str) and wanted not in names:
        wanted = [] if wanted.lower() == "none" else wanted.split(",")
    positions: list[int] = []
    for item in listed(wanted):
        if isinstance(item, str) and item not in names and item.count("*") in (1, 2):
            positions += matching(item.strip(), names) or [find_column(item, names)]
        elif isinstance(item, str) and item not in names and ":" in item:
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


def recognise(header: Sequence[str]) -> Tool | None:
    text = re.sub("[^a-z]+", "", "".join(header).lower())

    def is_there(listed: str) -> bool:
        # Looking for its words first spares a wide table most patterns.
        has_words = all(word in text for word in re.findall("[a-z]+", listed.lower()))
        return has_words and bool(matching(listed, header))

    shown = (t for t in TOOLS for mark in t.marks.split(", ") if all(map(is_there, mark.split(" & "))))
    return next(shown, None)
