"""A vectorised test on 16-bit codes that rules out far pairs of points, and never a near one.

Both distances have the form size(a) + size(b) - 2 overlap(a, b), where size(a) = overlap(a, a). The overlap
is the sum of products for the squared Euclidean distance and the sum of minima for the Manhattan distance.
In 16 bits a processor takes twice as many products per cycle as in float32, and takes them exactly.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from patternfold.core.jit import helper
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


def _near_pairs(
    _context: Any, asking: Any, query: Any, least: Any, pairs: Any, half_size: Any, point: Any, power: Any
) -> Any:
    """Bit TILE * q + p is set if overlap(query + q, point + p) - half_size[point + p] >= least[query + q].

    `asking` and `pairs` are the `Quantised.pairs` of the queries and of the points.
    """
    signature = numba.uint64(asking, numba.intp, least, pairs, half_size, numba.intp, power)
    return signature, _emit_near_pairs


def _prefetch(_context: Any, points: Any, row: Any, column: Any) -> Any:
    """Start to load a cell into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        cell = cgutils.get_item_pointer(context, builder, signature.args[0], array, arguments[1:])
        kind = ir.FunctionType(ir.VoidType(), [cell.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [cell, _INT(0), _INT(2), _INT(1)])

    return numba.void(points, numba.intp, numba.intp), emit


near_pairs: Any = intrinsic(_near_pairs)
prefetch: Any = intrinsic(_prefetch)


_SHORT, _INT, _WORD = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_INTS, _SHORTS, _WIDE = (
    ir.VectorType(_INT, TILE),
    ir.VectorType(_SHORT, 2 * TILE),
    ir.VectorType(_INT, 2 * TILE),
)


def _emit_near_pairs(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    asking, least, pairs, half_size = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3, 4)
    )
    query, point, power = arguments[1], arguments[5], arguments[6]
    n_pairs = builder.extract_value(pairs.shape, 1)

    def pick(vector: Any, lanes: Any) -> Any:
        return builder.shuffle_vector(vector, vector, _INTS(list(lanes)))

    def repeated(start: Any, offset: Any) -> Any:
        value = builder.load(builder.gep(start, [offset]))
        return pick(builder.insert_element(_INTS(None), value, _INT(0)), [0] * TILE)

    def lanes(start: Any, offset: Any) -> Any:
        return builder.load(builder.bitcast(builder.gep(start, [offset]), _INTS.as_pointer()), align=4)

    def products(a: Any, b: Any) -> Any:
        return builder.mul(builder.sext(a, _WIDE), builder.sext(b, _WIDE))

    def minima(a: Any, b: Any) -> Any:
        return builder.sext(builder.select(builder.icmp_signed("<", a, b), a, b), _WIDE)

    lane = builder.and_(query, _WORD(TILE - 1))
    query_codes = builder.gep(
        asking.data, [builder.add(builder.mul(builder.sub(query, lane), n_pairs), lane)]
    )
    point_codes = builder.gep(pairs.data, [builder.mul(point, n_pairs)])
    start = builder.neg(lanes(half_size.data, point))
    scores = [cgutils.alloca_once_value(builder, start) for _ in range(QUERIES)]

    with builder.if_else(builder.icmp_signed("==", power, power.type(2))) as branches:
        for branch, overlap in zip(branches, (products, minima), strict=True):
            with branch, cgutils.for_range(builder, n_pairs) as loop:
                offset = builder.mul(loop.index, _WORD(TILE))
                theirs = builder.bitcast(lanes(point_codes, offset), _SHORTS)
                for q, score in enumerate(scores):
                    ours = builder.bitcast(repeated(query_codes, builder.add(offset, _WORD(q))), _SHORTS)
                    terms = overlap(ours, theirs)
                    both = builder.add(*(pick(terms, range(first, 2 * TILE, 2)) for first in (0, 1)))
                    builder.store(builder.add(builder.load(score), both), score)

    word = _WORD(0)
    for q, score in enumerate(scores):
        floor = repeated(least.data, builder.add(query, _WORD(q)))
        bits = builder.bitcast(builder.icmp_signed(">=", builder.load(score), floor), ir.IntType(TILE))
        word = builder.or_(word, builder.shl(builder.zext(bits, _WORD), _WORD(TILE * q)))
    return word
