"""The machine code behind hardware.py, which numba has no words for. LLVM fits it to the CPU."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from tabq_engine.native import hardware

_INDEX, _WORD = ir.IntType(32), ir.IntType(64)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _replace_in_row(_: Any, values: Any, start: Any, width: Any, place: Any, value: Any) -> Any:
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
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, address: Any, argument: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_WORD])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.int64(types.int64, types.int64), generate


def _indices(numbers: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, len(numbers)), list(numbers))


def _repeated(builder: Any, like: Any, scalar: Any) -> Any:
    first = builder.insert_element(like, scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, _indices([0] * like.type.count))


def register() -> None:
    """Have compiled code use these in place of the plain versions."""

    def replace_in_row(values: Any, start: Any, width: Any, place: Any, value: Any) -> Any:
        return _replace_in_row(values, start, width, place, value)

    def prefetch(array: Any, index: Any) -> None:
        _prefetch(array, index)

    def call(address: Any, argument: Any) -> Any:
        return _call(address, argument)

    options = {"forceinline": True, "_nrt": False}
    implement = partial(overload, jit_options=options, strict=False, prefer_literal=True)
    implement(hardware.replace_in_row)(lambda *_: replace_in_row)
    implement(hardware.prefetch)(lambda *_: prefetch)
    implement(hardware.call)(lambda *_: call)
