"""The few sentences with which a report of clusters opens."""

from collections import Counter
from typing import Any

from patternfold.report.model import Card
from patternfold.results.clusters import Clusters
from patternfold.results.labels import hits_by_cluster
from patternfold.results.sentence import LEAST_EXPLAINED, joined

_MOST_NAMED = 3
_OUTLIER_NOTE = "Standing apart"


def findings(found: Clusters, cards: list[Card], labels: dict[str, list[Any]]) -> list[str]:
    """The main differences, the factors that clusters follow, and what to beware of."""
    if "explained" not in found.stats:
        return [f"First is {cards[0].title}. {cards[0].sentence}"]
    # A factor that explains little can be significant, but is not what the cluster is about.
    hits = hits_by_cluster(found.annotations.get("samples", {}))
    factors = {
        at: own[0]["factor"] for at, own in hits.items() if own[0].get("explained", 0) >= LEAST_EXPLAINED
    }
    largest = (-found.stats["explained"]).argsort(kind="stable")[:_MOST_NAMED]
    first, *others = (
        f"{cards[at].title} ({labels['name'][at]}), with {cards[at].line['Explains']} of the variance"
        + (f", {labels['follows'][at]}" if at in factors else "")
        for at in largest
    )
    sentences = [f"The largest difference between the samples is {first}."]
    if largest[0] not in factors:
        sentences[0] += f" {cards[largest[0]].sentence}"
    if others:
        sentences.append(f"Next: {'; then '.join(others)}.")
    if factors:
        shares = [f"{count:,} by {factor}" for factor, count in Counter(factors.values()).most_common()]
        sentences.append(f"Clusters with a third or more of their activity explained: {joined(shares)}.")
    elif "explained" in found.annotations.get("samples", {}):
        sentences.append("No cluster was found to follow a sample group or trait closely.")

    warnings = [note for note in found.notes if note.startswith(_OUTLIER_NOTE)]
    if flagged := [
        f"{card.title} ({flags})" for card, flags in zip(cards, labels["flags"], strict=True) if flags
    ]:
        flagged[_MOST_NAMED:] = [f"{len(flagged) - _MOST_NAMED:,} more"] * (len(flagged) > _MOST_NAMED)
        warnings.append(f"Flagged as possibly technical: {joined(flagged)}.")
    return [*sentences, *warnings]
