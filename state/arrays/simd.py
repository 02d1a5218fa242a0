"""Short vectors of numbers that compiled code keeps in registers.

The compiler vectorises long loops by itself, but most of ours run a few dozen steps or add up
scattered rows. Arithmetic and comparisons work on all elements at once, and a number stands for a
vector that is filled with it. Every processor gives the same results. Widths must be constants.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from antrail.state.arrays.jit import Array

Vector = Any
# As many float32 values as the widest registers hold.
WIDTH = 16
_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start a cache line, so that a vector does not straddle two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw.data, -raw.ctypes.data % _CACHE_LINE)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"vector({dtype} x {width})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


_instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic(prefer_literal=True)


def _indices(numbers: range | list[int]) -> Any:
    return ir.Constant(ir.VectorType(cgutils.int32_t, len(numbers)), list(numbers))


def _repeated(builder: Any, value: Any, width: int) -> Any:
    zeros = ir.Constant(ir.VectorType(value.type, width), None)
    first = builder.insert_element(zeros, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, zeros, _indices([0] * width))


def _call(builder: Any, name: str, kind: Any, result: Any, *arguments: Any) -> Any:
    """Call LLVM's function `name` for vectors of this kind."""
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}" + ".p0" * ("masked" in name)
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _place(context: Any, builder: Any, array: Any, value: Any, start: Any, width: int) -> Any:
    """The address of the vector at `start`, and how many elements the array has from there on."""
    fields = context.make_array(array)(context, builder, value)
    kind = ir.VectorType(fields.data.type.pointee, width)
    address = builder.bitcast(builder.gep(fields.data, [start]), kind.as_pointer())
    return kind, address, builder.sub(fields.nitems, start)


def _first(builder: Any, count: Any, width: int) -> Any:
    count = _repeated(builder, builder.trunc(count, cgutils.int32_t), width)
    return builder.icmp_signed("<", _indices(range(width)), count)


@_instruction
def load(_typing: Any, array: Any, start: Any, width: Any) -> Any:
    """`load(array, start, width)` has zeros where the array has ended."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = signature.return_type.width
        kind, address, left = _place(context, builder, array, values[0], values[1], count)
        loaded = cgutils.alloca_once(builder, kind)
        with builder.if_else(builder.icmp_signed(">=", left, left.type(count))) as (whole, part):
            with whole:
                builder.store(builder.load(address, align=1), loaded)
            with part:
                masked = address, cgutils.int32_t(1), _first(builder, left, count), kind(None)
                builder.store(_call(builder, "masked.load", kind, kind, *masked), loaded)
        return builder.load(loaded)

    assert array.layout == "C"
    return _VectorType(array.dtype, width.literal_value)(array, types.int64, width), generate


@_instruction
def store(_typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """`store(array, start, vector)` writes as much as the array has room for."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        count = vector.width
        kind, address, left = _place(context, builder, array, values[0], values[1], count)
        with builder.if_else(builder.icmp_signed(">=", left, left.type(count))) as (whole, part):
            with whole:
                builder.store(values[2], address, align=1)
            with part:
                masked = values[2], address, cgutils.int32_t(1), _first(builder, left, count)
                _call(builder, "masked.store", kind, ir.VoidType(), *masked)

    assert (array.layout, array.dtype) == ("C", vector.dtype)
    return types.void(array, types.int64, vector), generate


@_instruction
def row_of(_typing: Any, table: Any, row: Any, width: Any) -> Any:
    """`row_of(table, row, width)`, for a table with exactly `width` columns."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = signature.return_type.width
        start = builder.mul(values[1], values[1].type(count))
        return builder.load(_place(context, builder, table, values[0], start, count)[1], align=1)

    return _VectorType(table.dtype, width.literal_value)(table, types.int64, width), generate


@_instruction
def set_row(_typing: Any, table: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = builder.mul(values[1], values[1].type(vector.width))
        address = _place(context, builder, table, values[0], start, vector.width)[1]
        builder.store(values[2], address, align=1)

    assert table.dtype == vector.dtype
    return types.void(table, types.int64, vector), generate


@_instruction
def filled(_typing: Any, number: Any, width: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _repeated(builder, values[0], width.literal_value)

    number = types.unliteral(number)
    return _VectorType(number, width.literal_value)(number, width), generate


@_instruction
def element(_typing: Any, vector: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.dtype(vector, types.int64), generate


@_instruction
def count_true(_typing: Any, truths: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(truths.width))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(truths), generate


@_instruction
def first_true(_typing: Any, truths: Any) -> Any:
    """Its place, or the width if there is none."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(truths.width))
        return builder.zext(builder.cttz(bits, cgutils.false_bit), ir.IntType(64))

    return types.int64(truths), generate


@_instruction
def compressed(_typing: Any, vector: Any, kept: Any) -> Any:
    """`compressed(vector, kept)` has the kept elements first. The rest may be anything."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        # Asked to fill the rest with zeros, LLVM 22 aborts on processors without AVX-512.
        rest = kind(ir.Undefined)
        return _call(builder, "experimental.vector.compress", kind, kind, *values, rest)

    return vector(vector, kept), generate


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[[Vector], Any]:
    """Combines one half with the other until one element is left."""

    def reduce(_typing: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = values[0]
            while half := value.type.count // 2:
                low, high = (_indices(range(start, start + half)) for start in (0, half))
                halves = (builder.shuffle_vector(value, value, part) for part in (low, high))
                value = combine(builder, *halves)
            return builder.extract_element(value, cgutils.int32_t(0))

        return vector.dtype(vector), generate

    return _instruction(reduce)


def _elementwise(combine: Callable[[Any, Any, Any], Any], compares: bool = False) -> Any:
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            other = values[1] if right == left else _repeated(builder, values[1], left.width)
            return combine(builder, values[0], other)

        result = _VectorType(types.boolean, left.width) if compares else left
        return result(left, right if right == left else left.dtype), generate

    return _instruction(apply)


def _give_vectors(operators: list[Any], instruction: Any) -> None:
    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _VectorType):
            return lambda left, right: instruction(left, right)

    for symbol in operators:
        overload(symbol, jit_options={"_nrt": False, "forceinline": True})(choose)


def _add(builder: Any, left: Any, right: Any) -> Any:
    return (builder.add if isinstance(left.type.element, ir.IntType) else builder.fadd)(left, right)


def _at_least(builder: Any, left: Any, right: Any) -> Any:
    is_integer = isinstance(left.type.element, ir.IntType)
    return (builder.icmp_signed if is_integer else builder.fcmp_ordered)(">=", left, right)


def _equal(builder: Any, left: Any, right: Any) -> Any:
    return builder.icmp_unsigned("==", left, right)


@_instruction
def magnitudes(_typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "fabs", values[0].type, values[0].type, *values)

    return vector(vector), generate


# Integers have +, == and a signed >=. Floats have all but ==.
total, highest, larger = _reduction(_add), _reduction(_larger), _elementwise(_larger)
_give_vectors([operator.add, operator.iadd], _elementwise(_add))
_give_vectors([operator.sub, operator.isub], _elementwise(ir.IRBuilder.fsub))
_give_vectors([operator.mul], _elementwise(ir.IRBuilder.fmul))
_give_vectors([operator.ge], _elementwise(_at_least, compares=True))
_give_vectors([operator.eq], _elementwise(_equal, compares=True))
