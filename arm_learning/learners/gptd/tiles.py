"""One tile of a matrix product, for compiled code. Needs Numba.

The tile stays in vector registers. Numba's vectoriser does not find that, so it is written in LLVM.
"""

import functools
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

_LANES = 4  # so that a tile of 4 x 12 is 12 of AVX2's 16 registers
_VECTOR = ir.VectorType(ir.DoubleType(), _LANES)


def _broadcast(builder: Any, scalar: Any) -> Any:
    single = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), _LANES)(None))


def _add_times(builder: Any, target: Any, left: Any, right: Any) -> None:
    """*target += left right, as one fused instruction."""
    product = builder.fmul(left, right, flags=["contract"])
    total = builder.fadd(builder.load(target, align=8), product, flags=["contract"])
    builder.store(total, target, align=8)


def _emit_tile(
    height: int, width: int, context: Any, builder: Any, signature: Any, values: Any
) -> Any:
    """out[row:, column:] += sign left[row:] @ right[:, column:], for one tile."""
    *arrays, sign, row, column = values
    pairs = zip(signature.args, arrays, strict=False)
    out, left, right = ((k, context.make_array(k)(context, builder, array)) for k, array in pairs)

    def element(matrix: tuple, i: Any, j: Any) -> Any:
        return cgutils.get_item_pointer(context, builder, matrix[0], matrix[1], [i, j])

    def vectors(matrix: tuple, i: Any) -> list[Any]:
        first = builder.bitcast(element(matrix, i, column), _VECTOR.as_pointer())
        return [builder.gep(first, [row.type(part)]) for part in range(width // _LANES)]

    rows = [builder.add(row, row.type(offset)) for offset in range(height)]
    parts = range(width // _LANES)
    sums = [[cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in parts] for _ in rows]
    with cgutils.for_range(builder, builder.extract_value(right[1].shape, 0)) as loop:
        factors = [builder.load(pointer, align=8) for pointer in vectors(right, loop.index)]
        for i, totals in zip(rows, sums, strict=True):
            scalar = _broadcast(builder, builder.load(element(left, i, loop.index)))
            for total, factor in zip(totals, factors, strict=True):
                _add_times(builder, total, scalar, factor)
    for i, totals in zip(rows, sums, strict=True):
        for target, total in zip(vectors(out, i), totals, strict=True):
            _add_times(builder, target, _broadcast(builder, sign), builder.load(total, align=8))
    return context.get_dummy_value()


def tile_adder(height: int, width: int) -> Any:
    """The intrinsic `add(out, left, right, sign, row, column)`, for tiles of this size."""

    def typed(_: Any, out: Any, left: Any, right: Any, sign: Any, row: Any, column: Any) -> Any:
        signature = numba.void(out, left, right, numba.float64, numba.intp, numba.intp)
        return signature, functools.partial(_emit_tile, height, width)

    return intrinsic(typed)
