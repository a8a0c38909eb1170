"""One list from all candidates: each pattern once, the broad and the specific in turn."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from patternfold.core.chunks import sums_of_squares, unit_rows
from patternfold.discovery.candidates import BroadProgram, Candidate, ChanceTest, Program, Search, fresh_rows
from patternfold.discovery.options import DiscoveryOptions
from patternfold.results.batch import Batch
from patternfold.stats.ranking import pick_distinct

# At this `max_overlap` the user is asking for variants of a cluster, so each may reuse the same evidence.
_OVERLAP_OF_VARIANTS = 0.5
_CLEAR_P = 0.01  # at which a block claims its rows, whatever `alpha` is
_PATIENCE = 60  # programs in a row that fail the test, after which weaker ones are not tried
# Two in three of the first places go to what explains most. The sharpest groups of a human table are single
# loci and multi-mapped reads, and with every other place they left no room for interferon.
_OPENING = 20


class Pick(NamedTuple):
    candidate: Candidate
    score: float
    p_value: float


def select(
    candidates: list[Candidate],
    scores: np.ndarray,
    search: Search,
    options: DiscoveryOptions,
    shape: tuple[int, int],
) -> tuple[list[Pick], int]:
    """Those that beat chance, in the order of the list, and how many failed to."""
    if not candidates:
        return [], 0
    test, scored = search.test, dict(zip(candidates, scores.tolist(), strict=True))
    if any(isinstance(each, Program) for each in candidates):
        candidates, test = _after_blocks(candidates, test, shape[0])
    specific = [each for each in candidates if not isinstance(each, BroadProgram)]
    picks, n_rejected = _best_distinct(
        specific, np.array([scored[each] for each in specific]), test, options, shape
    )
    broad = [each for each in candidates if isinstance(each, BroadProgram)]
    for program in sorted(broad, key=lambda each: -each.explained):
        if (p_value := test(program, [pick.candidate for pick in picks])) <= options.alpha:
            picks = _with_broad(picks, program, p_value, options.max_overlap, shape[0])
    # With required rows, the list is in order of how well they fit.
    return sorted(picks, key=lambda pick: -pick.score) if options.rows else _in_turns(picks), n_rejected


def _after_blocks(
    candidates: list[Candidate], test: ChanceTest, n_rows: int
) -> tuple[list[Candidate], ChanceTest]:
    """Significant blocks are selected first, so that programs made of their rows are not listed too."""
    blocks: dict[Candidate, float] = {}
    for each in sorted(candidates, key=lambda each: -len(each.rows) * len(each.cols)):
        if not isinstance(each, Program) and (p_value := test(each, list(blocks))) <= _CLEAR_P:
            blocks[each] = p_value
    kept = [c for c in candidates if c in blocks or fresh_rows(c.rows, c.cols, list(blocks)).mean() > 0.5]
    for block in blocks:
        # Its pattern is then among the column effects, and all other rows seem to follow it upside down.
        if 2 * len(block.rows) > n_rows:
            kept = [c for c in kept if not isinstance(c, Program) or not _lies_on(c.pattern, block.cols)]
    return kept, lambda candidate, better: blocks.get(candidate) or test(candidate, [*blocks, *better])


def _lies_on(pattern: np.ndarray, cols: np.ndarray) -> bool:
    return bool(np.sum(pattern[cols] ** 2) > (1 + 2 * len(cols) / len(pattern)) / 3)


def _best_distinct(
    candidates: list[Candidate],
    scores: np.ndarray,
    test: ChanceTest,
    options: DiscoveryOptions,
    shape: tuple[int, int],
) -> tuple[list[Pick], int]:
    """One more than the list holds, to tell whether it is whole."""
    p_values: dict[int, float] = {}
    passed: list[Candidate] = []
    n_failed = 0

    def beats_chance(position: int) -> bool:
        nonlocal n_failed
        if n_failed >= _PATIENCE and isinstance(candidates[position], Program):
            return False
        p_values[position] = test(candidates[position], passed)
        n_failed = 0 if p_values[position] <= options.alpha else n_failed + 1
        if not n_failed and options.max_overlap < _OVERLAP_OF_VARIANTS:
            passed.append(candidates[position])
        return not n_failed

    known = {place: each.direction for place, each in enumerate(candidates) if isinstance(each, Program)}
    directions = np.zeros((len(candidates), max(map(len, known.values()), default=0)), np.float32)
    for place, direction in known.items():
        directions[place] = direction
    batch = Batch.from_members((each.rows, each.cols) for each in candidates)
    ranked = pick_distinct(
        [batch], [scores], shape, options.rank_by, options.max_overlap, beats_chance, directions
    )
    picks = [
        Pick(candidates[at], score, p_values[at]) for at, score in islice(ranked, options.list_length + 1)
    ]
    return picks, len(p_values) - len(picks)


def _with_broad(
    picks: list[Pick], program: BroadProgram, p_value: float, max_overlap: float, n_rows: int
) -> list[Pick]:
    """The program takes the place of the specific groups with much the same rows, unless one is sharper."""
    is_member = np.zeros(n_rows, bool)
    is_member[program.rows] = True

    def overlap(other: Candidate) -> float:
        """The Jaccard index of their entries. A program has all the columns."""
        shared = is_member[other.rows].sum() * len(other.cols)
        return shared / (len(program.rows) * len(program.cols) + len(other.rows) * len(other.cols) - shared)

    alike = [pick for pick in picks if overlap(pick.candidate) > max_overlap]
    if any(type(pick.candidate) is not Program or pick.candidate.signal > program.claim for pick in alike):
        return picks
    kept = [pick for pick in picks if pick not in alike]
    kept.insert(picks.index(alike[0]) if alike else len(kept), Pick(program, program.signal, p_value))
    return kept


def _in_turns(picks: Sequence[Pick]) -> list[Pick]:
    """By turns, two programs that explain most beyond those before them, and the next sharpest group.

    After the opening, all specific groups come before what is left of the broad programs.
    """
    programs = {pick: pick.candidate for pick in picks if isinstance(pick.candidate, Program)}
    unexplained = {pick: each.pattern for pick, each in programs.items() if pick.p_value <= _CLEAR_P}
    left, ordered = list(picks), list[Pick]()
    while left:
        pick, is_broad_turn = left[0], len(ordered) < _OPENING and len(ordered) % 3 < 2
        if unexplained and (is_broad_turn or all(isinstance(each.candidate, BroadProgram) for each in left)):
            rests = np.array(list(unexplained.values()))
            gains = sums_of_squares(rests) * [_weight(programs[each]) for each in unexplained]
            pick, axis = list(unexplained)[gains.argmax()], unit_rows(rests)[gains.argmax()]
            unexplained = dict(zip(unexplained, rests - np.outer(rests @ axis, axis), strict=True))
        unexplained.pop(pick, None)
        left.remove(pick)
        ordered.append(pick)
    return ordered


def _weight(program: Program) -> float:
    """By variance alone a few loud rows would lead, and by rows alone a faint factor."""
    return (program.explained * len(program.rows)) ** 0.5
