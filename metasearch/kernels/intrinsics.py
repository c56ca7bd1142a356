"""The compiled forms of `primitives`, which says what each does: explicit vector instructions.

The compiler may not reorder a sum, so it cannot vectorise one itself, and it is slow on short rows.
Each is a numba intrinsic: a function that returns a signature and a generator of LLVM code.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from metasearch.kernels.compiling import LANES

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Vector(types.Type):
    """The type of `LANES` numbers in a register, which can be added and multiplied."""

    def __init__(self) -> None:
        super().__init__("metasearch vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _define_operator(operation: Any, instruction: str) -> None:
    """Let an operator join two vectors, lane by lane."""

    @type_callable(operation)
    def result_type(_context: Any) -> Any:
        return lambda left, right: left if left == right == _Vector() else None

    @lower_builtin(operation, _Vector, _Vector)
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


_define_operator(operator.add, "fadd")
_define_operator(operator.mul, "fmul")


def _address(context: Any, builder: Any, kind: Any, values: Any, index: Any) -> Any:
    array = context.make_array(kind)(context, builder, values)
    indices = cgutils.unpack_tuple(builder, index) if kind.ndim > 1 else [index]
    first = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(first, _VECTOR.as_pointer())


def _load(_typing: Any, values: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, values, *arguments), align=8)

    return (_Vector()(values, index), generate) if values.layout == "C" else None


def _store(_typing: Any, values: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, values, *arguments[:2]), align=8)
        return context.get_dummy_value()

    return (types.void(values, index, vector), generate) if values.layout == "C" else None


def _repeated(_typing: Any, number: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _in_every_lane(builder, arguments[0])

    return _Vector()(types.float64), generate


def _zeros(_typing: Any) -> Any:
    return _Vector()(), lambda *_: ir.Constant(_VECTOR, None)


def _total(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums, half = arguments[0], LANES // 2
        while half:
            lanes = [(lane + half) % LANES for lane in range(LANES)]
            order = ir.Constant(ir.VectorType(ir.IntType(32), LANES), lanes)
            sums, half = builder.fadd(sums, builder.shuffle_vector(sums, sums, order)), half // 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(vector), generate


def _vector_at(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _in_every_lane(builder: Any, number: Any) -> Any:
    vector = ir.Constant(_VECTOR, None)
    for lane in range(LANES):
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector


def _scale(builder: Any, factor: Any, vector: Any) -> Any:
    return builder.fmul(_in_every_lane(builder, factor), vector)


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Generate `a * b + c` with one rounding, for numbers or vectors."""
    name = f"llvm.fma.v{LANES}f64" if a.type == _VECTOR else "llvm.fma.f64"
    kind = ir.FunctionType(a.type, [a.type] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a, b, c])


def _multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    signature = types.float64(*[types.float64] * 3)
    return signature, lambda _context, builder, _signature, numbers: _fused(builder, *numbers)


def _subtract_multiple(builder: Any, minuend: Any, factor: Any, vector: Any) -> Any:
    product = _scale(builder, factor, vector)
    return builder.fsub(minuend, product)


def _subtract_lanes(_typing: Any, values: Any, to: Any, left: Any, right: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        target, minuend, subtrahend = (
            _vector_at(builder, data, offset) for offset in arguments[1:4]
        )
        left, right = builder.load(minuend, align=8), builder.load(subtrahend, align=8)
        builder.store(_subtract_multiple(builder, left, arguments[4], right), target, align=8)
        return context.get_dummy_value()

    return types.void(values, types.intp, types.intp, types.intp, types.float64), generate


def _finish_lanes(_typing: Any, values: Any, row: Any, to: Any, scale: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        below = builder.add(arguments[2], builder.extract_value(array.shape, values.ndim - 1))
        pivot_row, coefficients, variances = (
            _vector_at(builder, array.data, offset) for offset in (*arguments[1:3], below)
        )
        scaled = _scale(builder, arguments[3], builder.load(pivot_row, align=8))
        builder.store(scaled, pivot_row, align=8)
        updated = _subtract_multiple(
            builder, builder.load(coefficients, align=8), arguments[4], scaled
        )
        builder.store(updated, coefficients, align=8)
        updated = builder.fsub(builder.load(variances, align=8), builder.fmul(scaled, scaled))
        builder.store(updated, variances, align=8)
        return context.get_dummy_value()

    return types.void(values, types.intp, types.intp, types.float64, types.float64), generate


def _eliminator(height: int) -> Any:
    """Make the intrinsic that does Gaussian elimination on `height` rows at once."""

    def eliminate(_typing: Any, block: Any, row: Any, lane: Any, first: Any, inverses: Any) -> Any:
        """Eliminate rows `first` to `row - 1` from `height` rows at `row`, in one vector's columns.

        The pivots' inverses start at flat offset `inverses`. The sums stay in registers.
        """

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array = context.make_array(signature.args[0])(context, builder, arguments[0])
            row, lane, first, inverses = arguments[1:]
            width = builder.extract_value(array.shape, 1)

            def flat_offset(down: Any, across: Any) -> Any:
                return builder.add(builder.mul(down, width), across)

            def number(offset: Any) -> Any:
                return builder.load(builder.gep(array.data, [offset]))

            rows = [builder.add(row, row.type(below)) for below in range(height)]
            targets = [
                _vector_at(builder, array.data, flat_offset(target_row, lane))
                for target_row in rows
            ]
            totals = [cgutils.alloca_once_value(builder, builder.load(t, align=8)) for t in targets]
            with cgutils.for_range(builder, row, start=first) as loop:
                source = _vector_at(builder, array.data, flat_offset(loop.index, lane))
                inverse = number(builder.add(inverses, loop.index))
                scaled = _scale(builder, inverse, builder.load(source, align=8))
                for target_row, total in zip(rows, totals, strict=True):
                    factor = number(flat_offset(loop.index, target_row))
                    minus = _in_every_lane(builder, builder.fneg(factor))
                    updated = _fused(builder, minus, scaled, builder.load(total))
                    builder.store(updated, total)
            for total, target in zip(totals, targets, strict=True):
                builder.store(builder.load(total), target, align=8)
            return context.get_dummy_value()

        return types.void(block, *[types.intp] * 4), generate

    return intrinsic(eliminate)


def _trailing_zeros(_typing: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return bits(bits), generate


def _reinterpreter(kind: Any) -> Any:
    """Make the intrinsic that reads a number's bits as the type `kind`."""

    def reinterpret(_typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(kind))

        return kind(value), generate

    return intrinsic(reinterpret)


bits_of_float = _reinterpreter(types.int64)
float_of_bits = _reinterpreter(types.float64)
load: Any = intrinsic(_load)
multiply_add: Any = intrinsic(_multiply_add)
store: Any = intrinsic(_store)
repeated: Any = intrinsic(_repeated)
zeros: Any = intrinsic(_zeros)
total: Any = intrinsic(_total)
trailing_zeros: Any = intrinsic(_trailing_zeros)
subtract_lanes: Any = intrinsic(_subtract_lanes)
finish_lanes: Any = intrinsic(_finish_lanes)
eliminate_from_row = _eliminator(1)
eliminate_from_panel = _eliminator(LANES)
