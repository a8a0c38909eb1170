"""The few sentences with which a report of clusters opens."""

from collections import Counter

from patternfold.core.ids import abridge
from patternfold.core.words import counted
from patternfold.report.model import Card
from patternfold.results.clusters import Clusters
from patternfold.results.labels import hit_name, hits_by_cluster
from patternfold.results.sentence import LEAST_EXPLAINED, joined

_MOST_NAMED = 3
_OUTLIER_NOTE = "Standing apart"


def findings(found: Clusters, cards: list[Card]) -> list[str]:
    """The main differences, the factors that clusters follow, and what to beware of."""
    if "explained" not in found.stats:
        return [f"First is {cards[0].title}. {cards[0].sentence}"]
    # A factor that explains little can be significant, but is not what the cluster is about.
    hits = hits_by_cluster(found.annotations.get("samples", {}))
    close = {at: best for at, (best, *_) in hits.items() if best.get("explained", 0) >= LEAST_EXPLAINED}
    largest = (-found.stats["explained"]).argsort(kind="stable")[:_MOST_NAMED]
    first, *others = (
        f"{cards[at].title} ({cards[at].line['Name']}), with {cards[at].line['Explains']} of the variance"
        + (f", {hit_name(close[at], ' ')}" if at in close else "")
        for at in largest
    )
    noun = "cells" if found.preparation.kind == "cells" else "samples"
    sentences = [f"The largest difference between the {noun} is {first}. {cards[largest[0]].sentence}"]
    if others:
        sentences.append(f"Next comes {'; then '.join(others)}.")
    if factors := Counter(hit["factor"] for hit in close.values()):
        counts = [f"by {factor} in {counted(count, 'cluster')}" for factor, count in factors.most_common()]
        sentences.append(f"A third or more of the activity is explained {joined(counts)}.")
    elif "explained" in found.annotations.get("samples", {}):
        sentences.append("No cluster was found to follow a sample group or trait closely.")

    sentences += [note for note in found.notes if note.startswith(_OUTLIER_NOTE)]
    if flagged := [f"{card.title} ({flags})" for card in cards if (flags := card.line.get("Flags"))]:
        more = " more" * (len(flagged) > _MOST_NAMED)
        sentences.append(f"Flagged as possibly technical: {abridge(flagged, _MOST_NAMED)}{more}.")
    return sentences
