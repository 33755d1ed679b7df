"""Eight products side by side in vector registers, which numba does not arrange by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cedtool.motifs.sampler.workspace import WIDTH


@intrinsic  # type: ignore[untyped-decorator]
def products(_typing: Any, out: Any, table: Any, offsets: Any, addends: Any, count: Any) -> Any:
    """`relabelling.products` defines it."""
    signature = types.void(out, table, offsets, addends, types.int64)
    vector = ir.VectorType(ir.DoubleType(), WIDTH)
    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        def address(argument: int, index: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, values[argument])
            return builder.gep(array.data, [index])

        def lanes(argument: int, index: Any) -> Any:
            return builder.bitcast(address(argument, index), vector.as_pointer())

        product = cgutils.alloca_once_value(builder, vector([1.0] * WIDTH))
        with cgutils.for_range(builder, values[4]) as loop:
            offset = builder.zext(builder.load(address(2, loop.index)), ir.IntType(64))
            addend = builder.load(address(3, loop.index))
            addends = builder.insert_element(vector(None), addend, ir.IntType(32)(0))
            addends = builder.shuffle_vector(addends, addends, first_lane)
            factors = builder.fadd(builder.load(lanes(1, offset), align=8), addends)
            builder.store(builder.fmul(builder.load(product), factors), product)
        builder.store(builder.load(product), lanes(0, ir.IntType(64)(0)), align=8)

    return signature, generate
