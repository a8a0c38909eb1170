"""Some clusters from the columns search, in case the pairs search has none when its time is up.

The pairs search may need the whole time limit for its graph, while the columns search starts at once.
"""

from patternfold.core.clock import Deadline, clock
from patternfold.mining.plan import Plan
from patternfold.mining.tree import PathRange
from patternfold.results.batch import Batch

# Shares of the time limit. More for the reserve would stop more runs that could have finished.
_WAIT = 0.3  # for the pairs search's first cluster
_LONGEST_WITH_NONE, _LONGEST_WITH_SOME = 0.3, 0.1

_ENOUGH_CLUSTERS = 100_000
_SLICE = 10_000_000


def is_due(deadline: Deadline) -> bool:
    return deadline.at - clock() < (1 - _WAIT) * deadline.seconds


def gather(plan: Plan, deadline: Deadline, max_clusters: int | None) -> Batch:
    began, most = clock(), min(max_clusters or _ENOUGH_CLUSTERS, _ENOUGH_CLUSTERS)
    batches, n_found = [], 0
    task = PathRange((0,), (plan.search.n_roots,))
    while task.start < task.stop and n_found < most:
        outcome = plan.run((task, _SLICE, True))
        batches.append(outcome.batch)
        task, n_found = task._replace(start=outcome.reached), n_found + outcome.n_found
        share = _LONGEST_WITH_SOME if n_found else _LONGEST_WITH_NONE
        if clock() > min(began + share * deadline.seconds, deadline.at):
            break
    return Batch.join(batches).between(0, min(n_found, most))
