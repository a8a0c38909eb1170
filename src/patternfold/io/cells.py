"""What one cell of text means: a number, a missing value or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from patternfold.core.errors import InputError
from patternfold.io.options import quoted

MISSING = frozenset(
    [
        *("", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "nil", "missing", "nd", "n.d."),
        *("-", "--", "---", "–", "—", ".", "?", "\\n", "filtered"),
        *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
    ]
)
PLAIN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019]\d{3})+(\.\d*)?")
_CURRENCY = re.compile(r"^([-+]?)[$€£¥] ?| ?[$€£¥]$")
_BOUND = re.compile(r"[<>≤≥~]=? ?[-+]?[\d.,]+")
_FLOAT_ID = re.compile(r"[0-9]{1,15}\.0+|[0-9](\.[0-9]+)?[eE]\+[01][0-9]")
_SWAP_MARKS = str.maketrans(".,", ",.")
_NO_GROUPS = str.maketrans("", "", ", '\u2019")
_ONE_GROUP = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_MANY_GROUPED = 20  # So many cells like 1,234, and none like 0,123 or 1,23, have thousands separators.


def number(cell: str, decimal: str = ".") -> float | None:
    """The number in a cell, as programs write it or as spreadsheets show it. None if there is none."""
    if decimal == ",":
        cell = cell.translate(_SWAP_MARKS)
    if PLAIN.fullmatch(cell):
        return float(cell)
    if cell[:1].isalpha():
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    if cell.startswith("(") and cell.endswith(")"):
        cell = "-" + cell[1:-1]
    elif cell.endswith("-"):
        cell = "-" + cell[:-1]
    cell = _CURRENCY.sub(r"\1", cell)
    exponent = "e-2" * cell.endswith("%")
    cell = cell.removesuffix("%").strip()
    if _GROUPED.fullmatch(cell):
        cell = cell.translate(_NO_GROUPS)
    return float(cell + exponent) if PLAIN.fullmatch(cell + exponent) else None


def any_number(cell: str) -> float | None:
    """With a decimal point, or failing that with a decimal comma."""
    return value if (value := number(cell)) is not None else number(cell, ",")


@lru_cache(1 << 16)
def is_number(cell: str) -> bool:
    """Whether a cell is meant as a number, with either decimal mark. A bound such as <0.1 is."""
    return any_number(cell) is not None or bool(_BOUND.fullmatch(cell))


def is_whole(cell: str) -> bool:
    return cell.isascii() and cell.isdigit() and len(cell) < 100


def as_whole(cell: str) -> str:
    """A whole number's digits, or "". An id that was once held as a float may be 12.0 or 1e+05."""
    if is_whole(cell := unicodedata.normalize("NFKC", cell)):
        return cell
    return str(int(float(cell))) if _FLOAT_ID.fullmatch(cell) and float(cell).is_integer() else ""


def is_padded(cell: str) -> bool:
    """Zeros in front, as in 007, are the mark of an id."""
    return is_whole(cell) and len(cell) > 1 and cell[0] == "0"


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in MISSING


def holds_text(cells: Iterable[str]) -> bool:
    """Distinct cells are counted, so that one word repeated among numbers does not hide them."""
    distinct = set(cells)
    n_words = sum(map(is_word, distinct))
    return n_words > 0 and n_words > sum(is_number(cell) and not is_padded(cell) for cell in distinct)


class Numbers(dict[str, float]):
    """Maps a cell to its value, NaN if missing. A word raises KeyError."""

    def __init__(self, decimal: str, missing_marks: Iterable[str]) -> None:
        self.decimal = decimal
        self.missing = MISSING | {mark.lower() for mark in missing_marks if number(mark) is None}

    def __missing__(self, cell: str) -> float:
        value = number(cell, self.decimal)
        if value is None:
            if cell.lower() not in self.missing:
                raise KeyError(cell)
            value = math.nan
        if len(self) < 1 << 16 or (len(self) < 1 << 17 and _other_mark(self.decimal) in cell):
            self[cell] = value
        return value


def _other_mark(decimal: str) -> str:
    return decimal.translate(_SWAP_MARKS)


def refuse_mixed_marks(cells: Iterable[str], decimal: str) -> None:
    """A few cells like 1.125 among decimal commas may be thousands, or typed with the other decimal mark.

    They are thousands if any cell has both marks, or two groups.
    """
    other, distinct = _other_mark(decimal), set(cells)
    grouped = [cell for cell in distinct if other in cell and number(cell, decimal) is not None]
    if 0 < len(grouped) < _MANY_GROUPED and all(map(_ONE_GROUP.fullmatch, grouped)):
        fractions = [cell for cell in distinct if decimal in cell and number(cell, decimal) is not None]
        if fractions:
            raise InputError(
                f"{quoted(min(grouped))} stands beside {quoted(min(fractions))}; give all numbers one "
                f"decimal mark or, if {other!r} separates thousands, say --decimal {decimal}"
            )


def guess_decimal(columns: Iterable[Iterable[str]], sep: str) -> str:
    """The decimal mark that the cells show. A cell such as 1,234 does not show it."""
    votes = {".": 0, ",": 0}
    doubtful: dict[str, list[str]] = {".": [], ",": []}
    beside_whole = dict.fromkeys(votes, False)
    for column in columns:
        cells = set(column)
        has_whole = any(map(is_whole, cells - {"0"}))
        for cell in cells:
            marks = [mark for mark in votes if number(cell, mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and ("," in cell or "." in cell):
                mark = "," if "," in cell else "."
                doubtful[mark].append(cell)
                beside_whole[mark] = beside_whole[mark] or has_whole
        if sum(votes.values()) > 200:
            break
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    mark = "," if doubtful[","] else "."
    # Whole numbers beside nothing but groups of three digits suggest thousands.
    count = len(doubtful[mark]) * beside_whole[mark]
    if mark == "." and (sep == "," or not count):
        return "."
    if mark == "," and sep == ";" and count < 5:
        return ","
    if mark == "," and sep != ";" and count >= (1 if sep == "," else _MANY_GROUPED):
        return "."
    raise InputError(
        f"{quoted(min(doubtful[mark]))} may have a decimal mark or a thousands separator; "
        "say which mark is the decimal one: --decimal . or --decimal ,"
    )
