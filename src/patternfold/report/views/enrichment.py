"""The gene sets and sample groups that go with each cluster."""

from patternfold.report.model import Card, Number, Table, chance, number
from patternfold.results.clusters import Clusters
from patternfold.results.labels import Hit, hit_name, hits_by_cluster

GLOSSARY = {
    "q": "A p-value adjusted for the number of gene sets or sample groups tested: of the results with a q "
    "this small, the share expected to be chance.",
    "Fold": "How many times as common a set's members are in the cluster as in the data.",
    "Effect": "A group's mean activity less that of the other samples, or the change in activity for each "
    "unit of a trait.",
}
_MOST_LISTED = 8
# For each of a result's tables: the heading of its list in a card, and of its column in the overview.
_HEADINGS = {
    "gene_sets": ("Enriched gene sets", "Best gene set"),
    "samples": ("Sample groups and traits", "Best sample group"),
}


def add_enrichment(cards: list[Card], positions: list[int], found: Clusters) -> None:
    for name, (title, heading) in _HEADINGS.items():
        if name not in found.annotations:
            continue
        hits = hits_by_cluster(found.annotations[name])
        for card, position in zip(cards, positions, strict=True):
            own = hits.get(position, [])
            lines = [_line(hit) for hit in own[:_MOST_LISTED]]
            note = f"The best {len(lines)} of {len(own):,}. The search covers all." * (len(lines) < len(own))
            card.tables.append(Table(title, lines, note if own else "None."))
            card.terms += [(_names(hit), _remark(hit)) for hit in own]
            if hits:
                card.line[heading] = f"{hit_name(own[0])} ({_q(own[0])})" if own else ""


def cluster_labels(positions: list[int], found: Clusters) -> list[str]:
    """Each cluster's number, with its best gene set if it has one."""
    hits = hits_by_cluster(found.annotations.get("gene_sets", {}))
    return [f"{at} · {hit_name(hits[at][0])}" if at in hits else str(at) for at in positions]


def _names(hit: Hit) -> list[str]:
    """Joined by spaces, they are what the answer of a search calls it."""
    names = [hit["set"], hit["description"]] if "set" in hit else [hit["factor"], hit["group"]]
    return [name for name in dict.fromkeys(names) if name]


def _q(hit: Hit) -> str:
    return "no replicates" if hit["p_adjusted"] is None else f"q {chance(hit['p_adjusted']).text}"


def _remark(hit: Hit) -> str:
    return f"{hit['direction']}, {_q(hit)}" if "direction" in hit else _q(hit)


def _line(hit: Hit) -> dict[str, str | Number]:
    if "direction" in hit:
        return {
            "Activity": hit_name(hit),
            "Effect": number(hit["effect"], 2),
            "q": "" if hit["p_adjusted"] is None else chance(hit["p_adjusted"]),
        }
    names = (
        {"Set": hit["set"], "Description": hit["description"]} if "set" in hit else {"Group": hit_name(hit)}
    )
    return {
        **names,
        "In cluster": number(hit["overlap"]),
        "In data": number(hit["set_size"]),
        "Fold": number(hit["fold"], 2),
        "q": chance(hit["p_adjusted"]),
    }
