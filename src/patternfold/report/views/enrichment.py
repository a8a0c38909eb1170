"""The gene sets and sample groups that go with each cluster."""

from patternfold.report.model import Card, Line, Table, Term, chance, number
from patternfold.results.clusters import Clusters
from patternfold.results.labels import Hit, hit_name, hits_by_cluster

GLOSSARY = {
    "q": "A p-value adjusted for the number of gene sets or sample groups tested: of the results with a q "
    "this small, the share expected to be chance.",
    "Fold": "How many times as common a set's members are in the cluster as in the data.",
    "Follows": "The clearest group or trait of the annotation that explains most of a cluster's activity. "
    "R² is the share that the whole annotation explains.",
    "Effect": "A group's mean activity less that of the control, or else of the other samples; or the change "
    "in activity for each unit of a trait.",
}
_MOST_LISTED = 8
_TITLES = {"gene_sets": "Enriched gene sets", "samples": "Sample groups and traits"}


def add_enrichment(cards: list[Card], found: Clusters) -> None:
    """`found` has a cluster for each card."""
    for name, title in _TITLES.items():
        if name not in found.annotations:
            continue
        hits = hits_by_cluster(found.annotations[name])
        for position, card in enumerate(cards):
            own = hits.get(position, [])
            lines = [_line(hit) for hit in own[:_MOST_LISTED]]
            note = f"The best {len(lines)} of {len(own):,}. The search covers all." * (len(lines) < len(own))
            card.tables.append(Table(title, lines, note if own else "None."))
            card.terms += map(_term, own)
            if name == "samples":
                card.line["Follows"] = _follows(own[0]) if own else ""


def _follows(hit: Hit) -> str:
    share = f" (R²\N{NO-BREAK SPACE}{hit['explained']:.2f})" if "explained" in hit else ""
    return hit_name(hit, " ") + share + ", no replicates" * (hit["p_adjusted"] is None)


def _term(hit: Hit) -> Term:
    names = [hit["set"], hit["description"]] if "set" in hit else [hit["factor"], hit["group"]]
    within = hit.get("within") and f"within {hit['within']}"
    side = "inverted genes" * (hit.get("side") == "inverted")
    q = "no replicates" if hit["p_adjusted"] is None else f"q {chance(hit['p_adjusted'])}"
    remark = ", ".join(filter(None, [hit.get("direction"), within, side, q]))
    # A cluster that falls with a trait follows it, but one that is down in a cell type is not that type's.
    is_down = hit.get("direction") == "down" and bool(hit["group"])
    # Among many cells a slight difference has a tiny q, so groups go by how well they match the activity.
    rank = -abs(hit["correlation"] or 0) if "correlation" in hit else hit["p_adjusted"]
    return Term([name for name in dict.fromkeys(names) if name], remark, rank, is_down)


def _line(hit: Hit) -> Line:
    q = "" if hit["p_adjusted"] is None else chance(hit["p_adjusted"])
    if "direction" in hit:
        against = f", against {hit['against']}" if hit.get("against") else ""
        return {"Activity": hit_name(hit) + against, "Effect": number(hit["effect"], 2), "q": q}
    return {
        "Set": hit_name(hit) + (f" ({hit['set']})" if hit.get("description") else ""),
        "In cluster": number(hit["overlap"]),
        "In data": number(hit["set_size"]),
        "Fold": number(hit["fold"], 2),
        "q": q,
    }
