"""Explicit vector instructions. Rows here are too short for the compiler to vectorise well.

Positions are flat offsets into a contiguous array, and each stands for `LANES` numbers in a row.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _vector_at(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _less_multiple(builder: Any, minuend: Any, factor: Any, pointer: Any) -> Any:
    factors = ir.Constant(_VECTOR, None)
    for lane in range(LANES):
        factors = builder.insert_element(factors, factor, ir.IntType(32)(lane))
    product = builder.fmul(factors, builder.load(pointer, align=8), flags=["contract"])
    return builder.fsub(minuend, product, flags=["contract"])


def _subtract_lanes(_typing: Any, values: Any, to: Any, left: Any, right: Any, factor: Any) -> Any:
    """`values[to] = values[left] - factor * values[right]`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        target, minuend, subtrahend = (_vector_at(builder, data, at) for at in arguments[1:4])
        left = builder.load(minuend, align=8)
        builder.store(_less_multiple(builder, left, arguments[4], subtrahend), target, align=8)
        return context.get_dummy_value()

    return types.void(values, types.intp, types.intp, types.intp, types.float64), generate


def _subtract_rows(
    _typing: Any, values: Any, to: Any, first: Any, step: Any, count: Any, factors: Any
) -> Any:
    """`values[to] -= values[factors + i] * values[first + i * step]` for i below `count`.

    `factors` counts single numbers. The sum stays in a register, which is what makes this quick.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        to, first, step, count, factors = arguments[1:]
        target = _vector_at(builder, data, to)
        total = cgutils.alloca_once_value(builder, builder.load(target, align=8))
        with cgutils.for_range(builder, count) as loop:
            factor = builder.load(builder.gep(data, [builder.add(factors, loop.index)]))
            row = _vector_at(builder, data, builder.add(first, builder.mul(loop.index, step)))
            builder.store(_less_multiple(builder, builder.load(total), factor, row), total)
        builder.store(builder.load(total), target, align=8)
        return context.get_dummy_value()

    return types.void(values, *[types.intp] * 5), generate


subtract_lanes: Any = intrinsic(_subtract_lanes)
subtract_rows: Any = intrinsic(_subtract_rows)
