"""Vectors of integers or floats for Numba kernels.

LLVM's auto-vectoriser cannot keep sums in registers across loops or turn comparisons into bit masks, and it is
slow to compile. These few operations say so directly. They are portable: LLVM maps a vector of any length onto
whatever registers the CPU has. Floats round as they would one by one, so every machine gets the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

#: Enough to fill the CPU's pipelines, while two such vectors still fit in its registers.
WORKING_BYTES = 128
#: One lane for each bit of a mask.
MASK_LANES = 64


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")

    @property
    def llvm(self) -> Any:
        if isinstance(self.dtype, types.Float):
            return ir.VectorType(ir.DoubleType() if self.dtype.bitwidth == 64 else ir.FloatType(), self.lanes)
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _operation(result: Callable[..., Any], emit: Callable[..., Any]) -> Any:
    """An intrinsic on a vector and one more operand, which may be a number to repeat in every lane."""

    def typed(_: Any, vector: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, values[0], _repeated(context, builder, values[1], other, vector))

        return result(vector)(vector, other), generate

    return intrinsic(typed)


def _repeated(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    blank = vector.llvm(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, vector.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, vector.lanes)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, lanes: int) -> Any:
    assert (kind.ndim, kind.layout) == (1, "C"), "vectors need contiguous memory"
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(lanes - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [at]), Vector(kind.dtype, lanes).llvm.as_pointer())


def _zeros(lanes: Callable[[int], int]) -> Any:
    def typed(_: Any, array: Any) -> Any:
        vector = Vector(array.dtype, lanes(array.dtype.bitwidth // 8))
        return vector(array), lambda *_: vector.llvm(None)

    return intrinsic(typed)


def _holds_floats(vector: Any) -> bool:
    return not isinstance(vector.type.element, ir.IntType)


def _compare(builder: Any, relation: str, vector: Any, other: Any) -> Any:
    return (builder.fcmp_ordered if _holds_floats(vector) else builder.icmp_signed)(relation, vector, other)


def _comparison_mask(builder: Any, vector: Any, limit: Any) -> Any:
    bits = builder.bitcast(_compare(builder, ">=", vector, limit), ir.IntType(vector.type.count))
    return builder.zext(bits, ir.IntType(MASK_LANES))


def _reduction(name: str) -> Any:
    def typed(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            family, element, flags = ("f", "f", ("nnan",)) if _holds_floats(values[0]) else ("s", "i", ())
            symbol = f"llvm.vector.reduce.{family}{name}.v{vector.lanes}{element}{vector.dtype.bitwidth}"
            kind = ir.FunctionType(vector.llvm.element, [vector.llvm])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values, fastmath=flags)

        return vector.dtype(vector), generate

    return intrinsic(typed)


def _on_mask(emit: Callable[..., Any]) -> Any:
    def typed(_: Any, mask: Any) -> Any:
        return types.int64(types.int64), lambda context, builder, signature, values: emit(builder, values[0])

    return intrinsic(typed)


def _load(_: Any, array: Any, at: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], like.lanes)
        loaded = builder.load(address, align=1)
        widen, narrow = (builder.fpext, builder.fptrunc) if _holds_floats(loaded) else (builder.sext, builder.trunc)
        return (widen if array.dtype.bitwidth < like.dtype.bitwidth else narrow)(loaded, like.llvm)

    return like(array, types.intp, like), generate


def _store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector.lanes), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, vector), generate


def _lanes(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda *_: cgutils.intp_t(vector.lanes)


def _same(vector: Vector) -> Vector:
    return vector


#: working_zeros(array), mask_zeros(array): zeros of the array's type, in WORKING_BYTES or in MASK_LANES.
working_zeros = _zeros(lambda itemsize: WORKING_BYTES // itemsize)
mask_zeros = _zeros(lambda itemsize: MASK_LANES)
#: load(array, at, like): the signed numbers from array[at] on, as a vector of the same type as `like`.
load = intrinsic(_load)
#: store(array, at, vector)
store = intrinsic(_store)
lanes = intrinsic(_lanes)
maximum = _operation(_same, lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b))
minimum = _operation(_same, lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b))
#: at_least(vector, limit), at_most(vector, limit), differs(vector, other): all bits set in the lanes where that holds.
at_least = _operation(_same, lambda builder, a, b: builder.sext(builder.icmp_signed(">=", a, b), a.type))
at_most = _operation(_same, lambda builder, a, b: builder.sext(builder.icmp_signed("<=", a, b), a.type))
differs = _operation(_same, lambda builder, a, b: builder.sext(builder.icmp_signed("!=", a, b), a.type))
#: mask_at_least(vector, limit): an int64 whose bit i says whether lane i reaches the limit.
mask_at_least = _operation(lambda vector: types.int64, _comparison_mask)
highest, lowest = _reduction("max"), _reduction("min")
count_bits = _on_mask(lambda builder, mask: builder.ctpop(mask))
leading_zeros = _on_mask(lambda builder, mask: builder.ctlz(mask, cgutils.false_bit))
first_bit = _on_mask(lambda builder, mask: builder.cttz(mask, cgutils.false_bit))


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def result(_: Any) -> Any:
        return lambda vector, other: vector if isinstance(vector, Vector) else None

    @lower_builtin(function, Vector, types.Any)  # type: ignore[untyped-decorator]
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        other = _repeated(context, builder, values[1], signature.args[1], signature.args[0])
        return getattr(builder, f"f{instruction}" if _holds_floats(other) else instruction)(values[0], other)


for _function, _instruction in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.rshift: "ashr",
}.items():
    _define_operator(_function, _instruction)
