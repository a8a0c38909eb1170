"""What a cluster is called and what it follows, from the tables of `enrich` and `enrich_samples`."""

from collections.abc import Mapping
from typing import Any

from patternfold.core.ids import short_names
from patternfold.results.cluster_sequence import ClusterSequence
from patternfold.results.flags import flags_of

Hit = dict[str, Any]
# A set names a cluster at this q, if they share this much of the smaller. Weak matches mislead as names.
_NAMING_Q, _NAMING_SHARE = 1e-4, 0.2
_NAMING_GENES = 3


def cluster_labels(found: ClusterSequence) -> dict[str, list[Any]]:
    """Each cluster's `name` and `flags` and, with a sheet, what it `follows` and that factor's share."""
    sets, samples = (hits_by_cluster(found.annotations.get(name, {})) for name in ("gene_sets", "samples"))
    names = []
    for position, cluster in enumerate(found):
        strong = [hit_name(hit) for hit in sets.get(position, []) if _is_strong(hit)]
        hubs = short_names(found.matrix, cluster.hubs[:_NAMING_GENES])
        names.append(strong[0] if strong else ", ".join(hubs))
    labels: dict[str, list[Any]] = {"name": names, "flags": ["; ".join(own) for own in flags_of(found)]}
    if "samples" in found.annotations:
        best = [samples.get(position, [{}])[0] for position in range(len(found))]
        labels["follows"] = [hit_name(hit, "=") if hit else "" for hit in best]
        labels["follows_share"] = [hit.get("explained", float("nan")) for hit in best]
    return labels


def _is_strong(hit: Hit) -> bool:
    smaller = min(hit["cluster_size"], hit["set_size"])
    return hit["p_adjusted"] <= _NAMING_Q and hit["overlap"] >= _NAMING_SHARE * smaller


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
        return (hit["description"] or hit["set"]) + " (inverted genes)" * (hit.get("side") == "inverted")
    group = f"{hit['factor']}{between}{hit['group']}" if hit["group"] else hit["factor"]
    group += f", within {hit['within']}" if hit.get("within") else ""
    # A result in saved format 1 has no direction.
    return f"{hit['direction']} {'in' if hit['group'] else 'with'} {group}" if "direction" in hit else group
