"""An explicit vector instruction. Rows here are too short for the compiler to vectorise well."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 8


@intrinsic
def subtract_lanes(_typing: Any, values: Any, to: Any, left: Any, right: Any, factor: Any) -> Any:
    """`values[to] = values[left] - factor * values[right]` for `LANES` flat positions in a row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), LANES)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        target, minuend, subtrahend = (
            builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())
            for offset in arguments[1:4]
        )
        factors = ir.Constant(vector, None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[4], ir.IntType(32)(lane))
        product = builder.fmul(factors, builder.load(subtrahend, align=8), flags=["contract"])
        difference = builder.fsub(builder.load(minuend, align=8), product, flags=["contract"])
        builder.store(difference, target, align=8)
        return context.get_dummy_value()

    return types.void(values, types.intp, types.intp, types.intp, types.float64), generate
