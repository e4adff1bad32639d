"""Numba values that hold one number, or one planar vector, for each of several arms.

A value is an LLVM vector, so arithmetic that reads like code for one arm becomes SIMD instructions
for several, on any processor. The lane count is part of the type: the same source compiles for one
arm and for a batch. Numba's own vectoriser gives up on a chain of dependent compartments.

`load` and `store` move values to and from record fields of shape (lanes,) or (2, lanes).
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Callable[[Callable], Any] = extending.intrinsic  # callers omit the first argument

_ELEMENTS = {32: ir.FloatType(), 64: ir.DoubleType()}
_FLAGS = ("contract", "nnan", "nsz")  # fuse multiply and add, but keep the order of operations


class Lanes(types.Type):
    """`count` numbers (`axes` = 1), or `count` vectors as all x and then all y (`axes` = 2)."""

    def __init__(self, count: int, axes: int, bits: int):
        self.count, self.axes, self.bits = count, axes, bits
        super().__init__(f"Lanes({count}, {axes}, {bits})")

    @property
    def llvm(self) -> ir.VectorType:
        """The LLVM vector type that holds such a value."""
        return ir.VectorType(_ELEMENTS[self.bits], self.count * self.axes)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes):
        super().__init__(manager, kind, kind.llvm)


def _shuffle(builder: Any, value: Any, indices: Iterable[int]) -> Any:
    chosen = list(indices)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(chosen)), chosen)
    return builder.shuffle_vector(value, value, mask)


def _broadcast(builder: Any, value: Any, kind: Any, wanted: Lanes) -> Any:
    if isinstance(kind, Lanes):
        size = kind.count * kind.axes
    else:
        if kind.bitwidth > wanted.bits:
            value = builder.fptrunc(value, _ELEMENTS[wanted.bits])
        single = ir.Constant(ir.VectorType(value.type, 1), None)
        value, size = builder.insert_element(single, value, ir.IntType(32)(0)), 1
    return _shuffle(builder, value, (i % size for i in range(wanted.llvm.count)))


def _extend(function: Callable, emit: Callable, *patterns: tuple) -> None:
    """Let `function` take lanes. Floats and numbers are broadcast to the widest argument."""

    def widest(left: Any, right: Any = None) -> Lanes | None:
        kinds = [kind for kind in (left, right) if isinstance(kind, Lanes)]
        return max(kinds, key=lambda kind: kind.axes, default=None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(builder, *p, signature.return_type) for p in pairs))

    type_callable(function)(lambda context: widest)
    for pattern in patterns:
        lower_builtin(function, *pattern)(generate)


def _instruction(name: str) -> Callable:
    return lambda builder, *values: getattr(builder, name)(*values, flags=_FLAGS)


def _builtin(name: str) -> Callable:
    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        signature = ir.FunctionType(kind, [kind] * len(values))
        symbol = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(builder.module, signature, symbol)
        return builder.call(function, values, fastmath=_FLAGS)

    return emit


_BINARY = ((Lanes, Lanes), (Lanes, types.Float), (types.Float, Lanes))
_extend(operator.add, _instruction("fadd"), *_BINARY)
_extend(operator.sub, _instruction("fsub"), *_BINARY)
_extend(operator.mul, _instruction("fmul"), *_BINARY)
_extend(operator.truediv, _instruction("fdiv"), *_BINARY)
_extend(operator.neg, _instruction("fneg"), (Lanes,))
_extend(math.sqrt, _builtin("sqrt"), (Lanes,))
_extend(math.fabs, _builtin("fabs"), (Lanes,))


@intrinsic
def greater(_: Any, left: Lanes, right: Lanes) -> Any:
    """The greater of two numbers, lane by lane."""
    return left(left, right), lambda _, builder, __, values: _builtin("maxnum")(builder, *values)


@intrinsic
def dot(_: Any, left: Lanes, right: Lanes) -> Any:
    """The dot product of two planar vectors, lane by lane."""
    count = left.count

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, y = ([_shuffle(builder, v, range(i, i + count)) for v in values] for i in (0, count))
        products = (builder.fmul(*axis, flags=_FLAGS) for axis in (x, y))
        return builder.fadd(*products, flags=_FLAGS)

    return Lanes(count, 1, left.bits)(left, right), generate


@intrinsic
def perpendicular(_: Any, vector: Lanes) -> Any:
    """The vector rotated by +90 degrees: (-y, x)."""
    count = vector.count

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = [*range(3 * count, 4 * count), *range(count)]
        mask = ir.Constant(ir.VectorType(ir.IntType(32), 2 * count), order)
        return builder.shuffle_vector(values[0], builder.fneg(values[0], flags=_FLAGS), mask)

    return vector(vector), generate


def _address(context: Any, builder: Any, field: Any, value: Any) -> Any:
    data = context.make_array(field)(context, builder, value).data
    return builder.bitcast(data, _held_by(field).llvm.as_pointer())


def _held_by(field: Any) -> Lanes:
    return Lanes(field.shape[-1], field.ndim, field.dtype.bitwidth)


@intrinsic
def load(_: Any, field: Any) -> Any:
    """Read a record field of shape (lanes,) or (2, lanes) as one SIMD value."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, field, values[0]), align=8)

    return _held_by(field)(field), generate


@intrinsic
def store(_: Any, field: Any, value: Any) -> Any:
    """Write `value` to a record field. A float is broadcast to every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        content = _broadcast(builder, values[1], value, _held_by(field))
        builder.store(content, _address(context, builder, field, values[0]), align=8)
        return context.get_dummy_value()

    return types.void(field, value), generate
