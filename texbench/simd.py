"""Vectors of integers or floats for Numba kernels.

LLVM's auto-vectoriser cannot keep sums in registers across loops or turn comparisons into bit masks, and it is
slow to compile. These few operations say so directly. They are portable: LLVM maps a vector of any length onto
whatever registers the CPU has. Floats round as they would one by one, so every machine gets the same bits.
"""

import operator
from collections.abc import Callable, Sequence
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


def _lane_sum(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # By halves: LLVM's own reduction is either slow or in an order that depends on the CPU.
        total = values[0]
        while half := total.type.count // 2:
            total = builder.fadd(*(_picked(builder, total, total, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(total, cgutils.int32_t(0))

    return vector.dtype(vector), generate


def _root(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        symbol, kind = f"llvm.sqrt.v{vector.lanes}f{vector.dtype.bitwidth}", ir.FunctionType(vector.llvm, [vector.llvm])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)

    return vector(vector), generate


def _on_mask(emit: Callable[..., Any]) -> Any:
    def typed(_: Any, mask: Any) -> Any:
        return types.int64(types.int64), lambda context, builder, signature, values: emit(builder, values[0])

    return intrinsic(typed)


def _converted(builder: Any, vector: Any, old: Any, new: Any) -> Any:
    widen, narrow = (builder.fpext, builder.fptrunc) if _holds_floats(vector) else (builder.sext, builder.trunc)
    return (widen if old.bitwidth < new.bitwidth else narrow)(vector, Vector(new, vector.type.count).llvm)


def _load(_: Any, array: Any, at: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], like.lanes)
        return _converted(builder, builder.load(address, align=1), array.dtype, like.dtype)

    return like(array, types.intp, like), generate


def _picked(builder: Any, one: Any, other: Any, places: Sequence[int]) -> Any:
    return builder.shuffle_vector(one, other, ir.VectorType(cgutils.int32_t, len(places))(list(places)))


def _takes_pairs(array: Any, like: Vector) -> bool:
    return (array.dtype.bitwidth, like.dtype.bitwidth) == (16, 32)


def _weighted(_: Any, array: Any, at: Any, weight: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def items_from(step: int) -> Any:
            first = builder.add(values[1], values[1].type(step))
            loaded = builder.load(_address(context, builder, array, values[0], first, like.lanes), align=1)
            return builder.sext(loaded, like.llvm)

        if not _takes_pairs(array, like):
            return builder.mul(items_from(0), _repeated(context, builder, values[2], weight, like))
        # LLVM turns this shape into the instruction that multiplies and adds adjacent items.
        packed = _repeated(context, builder, values[2], weight, Vector(like.dtype, like.lanes // 2))
        weights = builder.sext(builder.bitcast(packed, Vector(array.dtype, like.lanes).llvm), like.llvm)
        halves = []
        for parity in range(2):
            products = builder.mul(items_from(parity), weights)
            firsts, seconds = (_picked(builder, products, products, range(side, like.lanes, 2)) for side in range(2))
            halves.append(builder.add(firsts, seconds))
        return _picked(builder, halves[0], halves[1], range(like.lanes))

    return like(array, types.intp, weight, like), generate


def _in_order(_: Any, array: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = [lane // 2 + lane % 2 * (vector.lanes // 2) for lane in range(vector.lanes)]
        return _picked(builder, values[1], values[1], places) if _takes_pairs(array, vector) else values[1]

    return vector(array, vector), generate


def _store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], vector.lanes)
        builder.store(_converted(builder, values[2], vector.dtype, array.dtype), address, align=1)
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
#: weighted(array, at, weight, like): `load` times a weight. Where 16-bit items go into 32-bit lanes, `weight` is two
#: 16-bit weights side by side, a lane adds an item to the next one by them, and the even items come before the odd.
weighted = intrinsic(_weighted)
#: in_order(array, vector): what was computed from `weighted` items of the array, in the order of those items.
in_order = intrinsic(_in_order)
#: store(array, at, vector), as numbers of the array's type.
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
#: For floats.
lane_sum, root = intrinsic(_lane_sum), intrinsic(_root)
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
