"""What numba has no words for: vectors, prefetching and alignment. LLVM fits them to the CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64
_INDEX = ir.IntType(32)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def replace_in_row(_: Any, values: Any, start: Any, width: Any, place: Any, value: Any) -> Any:
    """For `row = values[start : start + width]` and a literal power of two as width, do

    row[place] = value
    return max(row), sum(1 << i for i in range(width) if row[i] == max(row))
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset, _, index, number = arguments
        size = width.literal_value
        first = builder.gep(context.make_array(values)(context, builder, array).data, [offset])
        address = builder.bitcast(first, ir.VectorType(ir.DoubleType(), size).as_pointer())

        # The new row is made in a register: reading it back just after the store would stall.
        row, places = builder.load(address, align=8), _indices(range(size))
        chosen = builder.icmp_unsigned("==", places, _repeated(builder, places, index))
        row = builder.select(chosen, _repeated(builder, row, number), row)
        builder.store(number, builder.gep(first, [builder.zext(index, offset.type)]))

        best = row  # every lane ends up with the maximum
        for distance in (size >> halvings for halvings in range(1, size.bit_length())):
            other = builder.shuffle_vector(
                best, best, _indices([i ^ distance for i in range(size)])
            )
            best = builder.select(builder.fcmp_ordered(">", best, other), best, other)
        bits = builder.bitcast(builder.fcmp_ordered(">=", row, best), ir.IntType(size))
        results = builder.extract_element(best, _INDEX(0)), builder.zext(bits, _INDEX)
        return context.make_tuple(builder, signature.return_type, results)

    result = types.Tuple([types.float64, types.uint32])
    return result(values, types.int64, width, types.uint32, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the cache. An index out of bounds does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(array, types.int64), generate


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that begin on a cache line, so that a state's data straddles as few as it can."""
    length = size * np.dtype(dtype).itemsize
    spare = np.zeros(length + CACHE_LINE, np.uint8)
    skip = -spare.ctypes.data % CACHE_LINE
    return spare[skip : skip + length].view(dtype)


def _indices(numbers: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, len(numbers)), list(numbers))


def _repeated(builder: Any, like: Any, scalar: Any) -> Any:
    first = builder.insert_element(like, scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, _indices([0] * like.type.count))
