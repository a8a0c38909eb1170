"""The options of one exact search, checked."""

from dataclasses import dataclass, fields
from typing import Any, Self

from patternfold.core.errors import InputError, check_choice, check_integer, check_number
from patternfold.core.tightness import PATTERNS
from patternfold.core.workers import thread_count


@dataclass
class MiningOptions:
    """`mine` describes them."""

    delta: float
    min_rows: int
    min_cols: int
    largest: int | None = None
    max_overlap: float = 1
    pattern: str = "shift"
    transform: str = "none"
    algorithm: str = "auto"
    pruning: str = "block"
    n_jobs: int | None = -1
    time_limit: float | None = None
    max_clusters: int | None = None
    client: Any = None
    progress: bool = False
    absent: str | None = None
    layer: str | None = None

    def __post_init__(self) -> None:
        check_choice("pattern", self.pattern, PATTERNS)
        check_choice("transform", self.transform, ("none", "log2"))
        check_choice("algorithm", self.algorithm, ("auto", "columns", "pairs"))
        check_choice("pruning", self.pruning, ("block", "symmetric"))
        if self.pruning == "symmetric" and self.algorithm == "auto":
            self.algorithm = "pairs"  # Only that search prunes so.
        self.delta = check_number("delta", self.delta)
        self.max_overlap = check_number("max_overlap", self.max_overlap, 0, 1)
        if self.largest is not None:
            self.largest = check_integer("largest", self.largest, 1)
            self.min_rows, self.min_cols = (2 if n is None else n for n in (self.min_rows, self.min_cols))
        elif self.min_rows is None or self.min_cols is None:
            raise InputError(
                "give min_rows and min_cols to list every cluster, or largest for only the largest"
            )
        elif self.max_overlap < 1:
            raise InputError("max_overlap needs largest; to thin out a full list, use its `top`")
        self.min_rows = check_integer("min_rows", self.min_rows, 2)
        self.min_cols = check_integer("min_cols", self.min_cols, 2)
        self.n_jobs = thread_count(self.n_jobs)
        if self.max_clusters is not None:
            self.max_clusters = check_integer("max_clusters", self.max_clusters, 1)

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> Self:
        return cls(**{field.name: arguments.get(field.name, field.default) for field in fields(cls)})
