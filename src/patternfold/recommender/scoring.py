"""Apply the affinity model: a user's items of highest affinity, and which ratings each owes it to."""

import numpy as np

from patternfold.core.jit import bare_helper, bare_kernel, float_kernel
from patternfold.recommender.affinity import Affinities
from patternfold.recommender.regression import CompressedRows
from patternfold.recommender.selection import keep_largest, run_end


def shortlist(
    model: Affinities, inputs: CompressedRows, users: np.ndarray, size: int, n_eligible: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(users, items, affinities) of each user's best `size` unrated items among the `n_eligible` most rated.

    `inputs` has a row for each user: the places of their items, and what their ratings count for.
    """
    places, affinities = np.empty((len(users), size), np.int64), np.empty((len(users), size), np.float32)
    places.fill(-1)
    work = np.empty(len(model.items), np.float32), np.empty(len(model.output_factors), np.float32)
    _shortlist(model, inputs, users, n_eligible, *work, places, affinities)
    found = places >= 0
    return users[found.nonzero()[0]], model.items[places[found]], affinities[found]


@bare_kernel
def _shortlist(
    model: Affinities,
    inputs: CompressedRows,
    users: np.ndarray,
    n_eligible: int,
    scores: np.ndarray,
    tastes: np.ndarray,
    places: np.ndarray,
    affinities: np.ndarray,
) -> None:
    n_local = len(model.by_input.starts) - 1
    for line, user in enumerate(users):
        start, stop = inputs.starts[user], inputs.starts[user + 1]
        # Items with no weights serve only to fill the list, the most rated first.
        n_scored = min(n_local + places.shape[1] + stop - start, len(scores))
        for place in range(n_scored):
            scores[place] = model.prior[place]
        _add_ratings(model, inputs.indices[start:stop], inputs.values[start:stop], scores, tastes)
        for place in inputs.indices[start:stop]:
            scores[place] = -np.inf
        keep_largest(scores[: min(n_scored, n_eligible)], -np.inf, places[line], affinities[line])


@bare_helper
def _add_ratings(
    model: Affinities, places: np.ndarray, values: np.ndarray, scores: np.ndarray, tastes: np.ndarray
) -> None:
    local, n_head = model.by_input, model.output_factors.shape[1]
    for factor in range(len(tastes)):
        tastes[factor] = 0
    for cell in range(len(places)):
        place, value = places[cell], values[cell]
        for factor in range(len(tastes)):
            tastes[factor] += value * model.input_factors[place, factor]
        if place < len(local.starts) - 1:
            start, stop = local.starts[place], local.starts[place + 1]
            outputs, weights = local.indices[start:stop], local.values[start:stop]
            for link in range(len(outputs)):
                scores[outputs[link]] += value * weights[link]
    for factor in range(len(tastes)):
        taste, loadings = tastes[factor], model.output_factors[factor]
        for place in range(n_head):
            scores[place] += taste * loadings[place]


@float_kernel
def contributions(model: Affinities, inputs: CompressedRows, user: int, items: np.ndarray) -> np.ndarray:
    """What each of a user's ratings (columns) adds to the affinity of each item (rows)."""
    start, stop = inputs.starts[user], inputs.starts[user + 1]
    places, values, local = inputs.indices[start:stop], inputs.values[start:stop], model.by_output
    (rank, n_head), n_local = model.output_factors.shape, len(local.starts) - 1
    terms = np.zeros((len(items), len(places)), np.float32)
    weights, loadings = np.zeros(n_local, np.float32), np.empty(rank, np.float32)
    for line in range(len(items)):
        output = model.places[items[line]]
        if output >= n_local:
            continue
        for factor in range(rank):
            loadings[factor] = model.output_factors[factor, output] if output < n_head else 0
        for link in range(local.starts[output], local.starts[output + 1]):
            weights[local.indices[link]] = local.values[link]
        for cell in range(len(places)):
            weight = weights[places[cell]] if places[cell] < n_local else np.float32(0)
            for factor in range(rank):
                weight += model.input_factors[places[cell], factor] * loadings[factor]
            terms[line, cell] = values[cell] * weight
        for link in range(local.starts[output], local.starts[output + 1]):
            weights[local.indices[link]] = 0
    return terms


@float_kernel
def main_sources(
    model: Affinities, inputs: CompressedRows, users: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """For each pair, the cell of `inputs` that adds most affinity; -1 if none adds its share of the prior.

    A rating below the user's usual one makes a poor reason, so it is named only for want of another.
    """
    sources, first = np.empty(len(items), np.int64), 0
    while first < len(users):
        stop, start = run_end(users, first), inputs.starts[users[first]]
        terms = contributions(model, inputs, users[first], items[first:stop])
        for pair in range(first, stop):
            least = model.prior[model.places[items[pair]]] / max(terms.shape[1], 1)
            sources[pair], best_is_high, best = -1, False, 0.0
            for cell in range(terms.shape[1]):
                is_high, term = inputs.values[start + cell] >= 1, terms[pair - first, cell]
                if term > least and (term > best if is_high == best_is_high else is_high):
                    sources[pair], best_is_high, best = start + cell, is_high, term
        first = stop
    return sources
