"""The lines of a table from `enrich` or `enrich_samples`, as the commands and the report name them."""

from collections.abc import Mapping
from typing import Any

Hit = dict[str, Any]


def hits_by_cluster(table: Mapping[Any, list[Any]]) -> dict[int, list[Hit]]:
    """In the table's order, which has the best first."""
    hits: dict[int, list[Hit]] = {}
    for cells in zip(*table.values(), strict=True):
        hit = dict(zip(table, cells, strict=True))
        hits.setdefault(hit["cluster"], []).append(hit)
    return hits


def hit_name(hit: Hit, between: str = ": ") -> str:
    """`between` parts a factor from its group."""
    if "set" in hit:
        return hit["description"] or hit["set"]
    group = f"{hit['factor']}{between}{hit['group']}" if hit["group"] else hit["factor"]
    # A result in saved format 1 has no direction.
    return f"{hit['direction']} {'in' if hit['group'] else 'with'} {group}" if "direction" in hit else group
