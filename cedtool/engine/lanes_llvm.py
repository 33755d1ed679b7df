"""What the functions of `lanes.py` compile to: one vector instruction or a few each."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from cedtool.engine.lanes import WIDTH

Emit = Callable[..., Any]

_INDEX = ir.IntType(32)
_BITS = ir.VectorType(_INDEX, WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, bits: int) -> None:
        self.bits = bits
        super().__init__(f"Lanes{bits}")


_SINGLE, _DOUBLE = _LanesType(32), _LanesType(64)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, _vector(lanes))


def _vector(lanes: _LanesType) -> Any:
    return ir.VectorType(ir.FloatType() if lanes.bits == 32 else ir.DoubleType(), WIDTH)


def _all(vector: Any, value: float) -> Any:
    return ir.Constant(vector, [value] * WIDTH)


def _repeat(builder: Any, value: Any) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(blank, value, _INDEX(0))
    return builder.shuffle_vector(first, blank, _all(_BITS, 0))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _suffix(vector: Any) -> str:
    return f"v{WIDTH}f{32 if isinstance(vector.element, ir.FloatType) else 64}"


def _typed(*operands: Any) -> _LanesType | None:
    lanes = {one for one in operands if not isinstance(one, types.Number)}
    return lanes.pop() if lanes in ({_SINGLE}, {_DOUBLE}) else None


def _lowered(emit: Emit) -> Emit:
    """Code for `emit(builder, *vectors)`, with numbers spread over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = types.float32 if signature.return_type == _SINGLE else types.float64
        vectors = [
            _repeat(builder, context.cast(builder, value, kind, number))
            if isinstance(kind, types.Number)
            else value
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _define_operator(symbols: tuple[Any, Any], instruction: str) -> None:
    lower = _lowered(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for symbol in symbols:
        type_callable(symbol)(lambda _context: lambda a, b: _typed(a, b))
        for other in (_LanesType, types.Number):
            lower_builtin(symbol, _LanesType, other)(lower)
        lower_builtin(symbol, types.Number, _LanesType)(lower)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


def _unary(emit: Emit) -> Any:
    return intrinsic(lambda _context, a: (a(a), _lowered(emit)))


def _choice(comparison: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)

    def choose(_context: Any, a: Any, b: Any) -> Any:
        lanes = _typed(a, b)
        return lanes and (lanes(a, b), _lowered(emit))

    return intrinsic(choose)


def _builtin(name: str) -> Emit:
    return lambda builder, a: _call(builder, f"llvm.{name}.{_suffix(a.type)}", a.type, a)


def _log(builder: Any, a: Any) -> Any:
    """For positive, normal numbers. In float32, the exponent plus a series in the mantissa."""
    if a.type == _vector(_DOUBLE):
        return _builtin("log")(builder, a)
    bits = builder.bitcast(a, _BITS)
    root_of_half = int(np.float32(0.5**0.5).view(np.int32))
    exponent = builder.ashr(builder.sub(bits, _all(_BITS, root_of_half)), _all(_BITS, 23))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _all(_BITS, 23))), a.type)
    one = _all(a.type, 1.0)
    s = builder.fdiv(builder.fsub(mantissa, one), builder.fadd(mantissa, one))
    square, series = builder.fmul(s, s), _all(a.type, 2 / 9)
    for power in (7, 5, 3, 1):
        series = builder.fadd(builder.fmul(series, square), _all(a.type, 2 / power))
    whole = builder.fmul(builder.sitofp(exponent, a.type), _all(a.type, math.log(2)))
    return builder.fadd(whole, builder.fmul(series, s))


minimum, maximum = _choice("<"), _choice(">")
magnitude, sqrt, log = _unary(_builtin("fabs")), _unary(_builtin("sqrt")), _unary(_log)


@intrinsic  # type: ignore[untyped-decorator]
def to_float32(_context: Any, value: Any) -> Any:
    narrow = _lowered(lambda builder, a: builder.fptrunc(a, _vector(_SINGLE)))
    return _SINGLE(value), narrow if value == _DOUBLE else _lowered(lambda _builder, a: a)


@intrinsic  # type: ignore[untyped-decorator]
def total(_context: Any, lanes: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        (vector,) = values
        while half := vector.type.count // 2:
            ends = (list(range(first, first + half)) for first in (0, half))
            picks = (ir.Constant(ir.VectorType(_INDEX, half), end) for end in ends)
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, p) for p in picks))
        return builder.fpext(builder.extract_element(vector, _INDEX(0)), ir.DoubleType())

    return types.float64(lanes), lower


@intrinsic  # type: ignore[untyped-decorator]
def bits_below(_context: Any, lanes: Any, _limit: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        is_below = builder.fcmp_ordered("<", values[0], _repeat(builder, values[1]))
        return builder.zext(builder.bitcast(is_below, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(lanes, types.float32), lower


def _place(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    """A pointer to the lanes that the first two arguments, an array and an index, name."""
    kind, (array, index) = signature.args[0], values[:2]
    assert kind.layout == "C"
    index_kind = types.UniTuple(types.intp, kind.ndim) if kind.ndim > 1 else types.intp
    index = context.cast(builder, index, signature.args[1], index_kind)
    offset, *others = cgutils.unpack_tuple(builder, index) if kind.ndim > 1 else [index]
    field = context.data_model_manager[kind].get_field_position
    for axis, other in enumerate(others, 1):
        length = builder.extract_value(array, [field("shape"), axis])
        offset = builder.add(builder.mul(offset, length), other)
    item = builder.gep(builder.extract_value(array, field("data")), [offset])
    return builder.bitcast(item, vector.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_context: Any, array: Any, index: Any) -> Any:
    lanes = _LanesType(array.dtype.bitwidth)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_place(context, builder, signature, values, _vector(lanes)), align=4)

    return lanes(array, index), lower


@intrinsic  # type: ignore[untyped-decorator]
def store(_context: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _place(context, builder, signature, values, _vector(lanes))
        builder.store(values[2], place, align=4)

    return (types.void(array, index, lanes), lower) if lanes.bits == array.dtype.bitwidth else None


@intrinsic  # type: ignore[untyped-decorator]
def load_first(_context: Any, address: Any, count: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector, count = _vector(_DOUBLE), _repeat(builder, builder.trunc(values[1], _INDEX))
        wanted = builder.icmp_signed("<", ir.Constant(_BITS, list(range(WIDTH))), count)
        place = builder.inttoptr(values[0], vector.as_pointer())
        name = f"llvm.masked.load.{_suffix(vector)}.p0"
        return _call(builder, name, vector, place, _INDEX(8), wanted, _all(vector, 0.0))

    return _DOUBLE(types.int64, types.int64), lower


@intrinsic  # type: ignore[untyped-decorator]
def store_range(_context: Any, array: Any, index: Any, low: Any, high: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        low, high = (builder.bitcast(value, _BITS) for value in values[2:])
        high = builder.lshr(builder.add(high, _all(_BITS, 0xFFFF)), _all(_BITS, 16))
        both = builder.or_(builder.and_(low, _all(_BITS, -0x10000)), high)
        builder.store(both, _place(context, builder, signature, values, _BITS), align=4)

    return types.void(array, index, low, high), lower


@intrinsic  # type: ignore[untyped-decorator]
def load_range(_context: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = builder.load(_place(context, builder, signature, values, _BITS), align=4)
        halves = builder.and_(both, _all(_BITS, -0x10000)), builder.shl(both, _all(_BITS, 16))
        lanes = [builder.bitcast(half, _vector(_SINGLE)) for half in halves]
        return context.make_tuple(builder, signature.return_type, lanes)

    return types.UniTuple(_SINGLE, 2)(array, index), lower


@intrinsic  # type: ignore[untyped-decorator]
def bit_length(_context: Any, _number: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.sub(values[0].type(64), builder.ctlz(values[0], cgutils.false_bit))

    return types.int64(types.int64), lower
