"""What every kind of section says of its run: what was read, and what was chosen."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from patternfold.core.matrix import Matrix
from patternfold.io.summary import count_missing, value_range

Facts = dict[str, str]

_WORDS = {
    "n": "most to list",
    "n_clusters": "clusters asked for",
    "max_blocks": "most blocks",
    "delta": "δ",
    "min_rows": "fewest rows",
    "min_cols": "fewest columns",
    "min_ratings": "fewest ratings of an item",
    "rank_by": "ranked by",
    "max_overlap": "largest overlap",
    "alpha": "largest p-value",
    "random_state": "seed",
    "top_rows": "most variable rows kept",
    "k_min": "nearest neighbour fitted",
    "k_max": "farthest neighbour fitted",
}
_INTERNAL = ("query", "transposed", "pruning")  # None of them changes what is found.


def title(kind: str, matrix: Matrix) -> str:
    return f"{kind} in {_file_name(matrix)}" if "name" in matrix.source else kind


def what_was_read(matrix: Matrix) -> Facts:
    """The reader's own account where there is one, since the matrix may have been transformed since."""
    source = matrix.source
    if "summary" not in source:
        return {
            "size": f"{matrix.shape[0]:,} rows × {matrix.shape[1]:,} columns",
            "values searched": value_range(matrix),
            "missing": f"{count_missing(matrix):,}",
        }
    size, *details = source["summary"].partition(": ")[2].split("; ")
    facts = {"file": _file_name(matrix), "size": size.replace(" x ", " × "), "contents": "; ".join(details)}
    options = [f"{name}: {_option(name, value)}" for name, value in source.get("options", {}).items()]
    facts |= {"options": "; ".join(options), "SHA-256 begins": (source.get("sha256") or "")[:16]}
    return {name: text for name, text in facts.items() if text}


def what_was_chosen(parameters: Mapping[str, Any]) -> Facts:
    """Options that are off are left out."""
    values = {"method": parameters.get("method"), **parameters}
    return {
        _WORDS.get(name, name.replace("_", " ")): _in_words(value)
        for name, value in values.items()
        if name not in _INTERNAL and value is not None and value is not False
    }


def _file_name(matrix: Matrix) -> str:
    return _last_part(matrix.source["name"])


def _last_part(path: str) -> str:
    """A report gets sent on, so it names no folders. A Windows path splits at either slash."""
    return PureWindowsPath(path).name or path


def _option(name: str, value: Any) -> str:
    is_file = name in ("row_names", "col_names") and isinstance(value, str)
    return _last_part(value) if is_file else _in_words(value)


def _in_words(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_in_words, value[:10])) + ", …" * (len(value) > 10)
    return "yes" if value is True else f"{value:.10g}" if isinstance(value, float) else str(value)
