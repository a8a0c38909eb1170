"""A vectorised test on 16-bit codes that rules out far pairs of points, and never a near one.

Both distances have the form size(a) + size(b) - 2 overlap(a, b), where size(a) = overlap(a, a). The overlap
is the sum of products for the squared Euclidean distance and the sum of minima for the Manhattan distance.
In 16 bits a processor takes twice as many products per cycle as in float32, and takes them exactly.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from patternfold.core.jit import bare_helper, helper
from patternfold.dimension.neighbours.distance import axis_term

QUERIES, TILE = 4, 16  # One test covers 4 x 16 pairs, one for each bit of a word.


class Quantised(NamedTuple):
    pairs: np.ndarray  # Two 16-bit coordinates in each int32, of shape (tiles, pairs, TILE).
    half_size: np.ndarray
    unit: float
    slack: float  # The most that rounding can add to a distance, in units.


def encode(points: np.ndarray, span: float, power: int) -> Quantised:
    """Round points to a grid that is `span` wide. Folding in those outside only shortens distances."""
    n_points, n_coordinates = points.shape
    top = int(min(32767, np.sqrt((2**31 - 1) / n_coordinates)))
    codes = np.zeros((n_points, n_coordinates + n_coordinates % 2), np.int16)
    sizes = np.empty(n_points, np.int32)
    step = max(1, 100_000 // n_coordinates)
    for start in range(0, n_points, step):
        part = slice(start, start + step)
        turns = points[part] / (2 * span) + 0.25
        folded = np.rint(np.abs(turns - np.rint(turns)) * (2 * top))
        codes[part, :n_coordinates] = folded
        sizes[part] = (folded**power).sum(axis=1)
    pairs = codes.view(np.int32).reshape(n_points // TILE, TILE, -1).transpose(0, 2, 1).copy()
    return Quantised(pairs, sizes // 2, span / top, 1.001 * n_coordinates ** (1 / power))


@helper
def least_score(codes: Quantised, query: int, radius: float, power: int) -> int:
    """The score that every point within `radius` of a query reaches in `near_pairs`."""
    reach = radius / codes.unit + codes.slack
    return int(max(codes.half_size[query] - axis_term(reach, power) / 2 - 1, -(2.0**31)))


@bare_helper
def near_pairs(
    asking: Quantised, query: int, least: np.ndarray, codes: Quantised, point: int, power: int
) -> Any:
    """Bit TILE * q + p is set if overlap(query + q, point + p) - half_size[point + p] >= least[query + q]."""
    ours, theirs = asking.pairs[query // TILE, 0, query % TILE :], codes.pairs[point // TILE]
    addresses = (
        ours.ctypes.data,
        theirs.ctypes.data,
        least[query:].ctypes.data,
        codes.half_size[point:].ctypes.data,
    )
    return _products(addresses, len(theirs)) if power == 2 else _minima(addresses, len(theirs))


_SHORT, _INT, _WORD = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_INTS, _SHORTS, _WIDE = (
    ir.VectorType(_INT, TILE),
    ir.VectorType(_SHORT, 2 * TILE),
    ir.VectorType(_INT, 2 * TILE),
)


def _test_by(overlap: Callable[[Any, Any, Any], Any]) -> Any:
    """The test as vector instructions, which a compiler does not find in a plain loop."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        ours, theirs, least, half_size = (
            builder.inttoptr(builder.extract_value(arguments[0], i), _INT.as_pointer()) for i in range(4)
        )

        def pick(vector: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(vector, vector, _INTS(list(lanes)))

        def repeated(start: Any, offset: int) -> Any:
            value = builder.load(builder.gep(start, [_WORD(offset)]))
            return pick(builder.insert_element(_INTS(None), value, _INT(0)), [0] * TILE)

        def lanes(start: Any) -> Any:
            return builder.load(builder.bitcast(start, _INTS.as_pointer()), align=4)

        start, entry = builder.neg(lanes(half_size)), builder.block
        loop, end = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        offset, *scores = running = [builder.phi(kind) for kind in [_WORD] + [_INTS] * QUERIES]
        points, queries = (
            builder.bitcast(lanes(builder.gep(theirs, [offset])), _SHORTS),
            builder.gep(ours, [offset]),
        )
        after = [builder.add(offset, _WORD(TILE))]
        for q, score in enumerate(scores):
            terms = overlap(builder, builder.bitcast(repeated(queries, q), _SHORTS), points)
            after.append(
                builder.add(score, builder.add(*(pick(terms, range(i, 2 * TILE, 2)) for i in (0, 1))))
            )
        for value, first, following in zip(running, [_WORD(0)] + [start] * QUERIES, after, strict=True):
            value.add_incoming(first, entry)
            value.add_incoming(following, loop)
        builder.cbranch(builder.icmp_signed("<", after[0], builder.mul(arguments[1], _WORD(TILE))), loop, end)

        builder.position_at_end(end)
        word = _WORD(0)
        for q, score in enumerate(after[1:]):
            bits = builder.bitcast(builder.icmp_signed(">=", score, repeated(least, q)), ir.IntType(TILE))
            word = builder.or_(word, builder.shl(builder.zext(bits, _WORD), _WORD(TILE * q)))
        return word

    return intrinsic(lambda _context, addresses, n_pairs: (numba.uint64(addresses, numba.intp), emit))


_products = _test_by(lambda builder, a, b: builder.mul(builder.sext(a, _WIDE), builder.sext(b, _WIDE)))
_minima = _test_by(
    lambda builder, a, b: builder.sext(builder.select(builder.icmp_signed("<", a, b), a, b), _WIDE)
)
