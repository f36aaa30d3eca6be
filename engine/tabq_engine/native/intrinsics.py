"""The machine code behind hardware.py, which numba has no words for. LLVM fits it to the CPU."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from tabq_engine.native import hardware

_BIT, _INDEX, _WORD = ir.IntType(1), ir.IntType(32), ir.IntType(64)
_LANES = 4
_QUAD = ir.VectorType(ir.DoubleType(), _LANES)
_BEST_AND_BITS = types.Tuple([types.float64, types.uint32])


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _best_in_row(_: Any, values: Any, start: Any, width: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _address(context, builder, values, *arguments[:2])
        row = _load_quads(builder, first, width.literal_value)
        return _best_and_bits(context, builder, row, _maximum_of_all(builder, row))

    return _BEST_AND_BITS(values, types.int64, width), generate


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _replace_in_row(_: Any, values: Any, start: Any, width: Any, place: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset, _, index, number = arguments
        first = _address(context, builder, values, array, offset)
        old_row = _load_quads(builder, first, width.literal_value)
        builder.store(number, builder.gep(first, [index]))

        # The new row is made in registers: reading it back just after the store would stall.
        new, nothing = _repeated(builder, number), ir.Constant(_QUAD, [-math.inf] * _LANES)
        row, others = [], []
        for count, old in enumerate(old_row):
            places = _vector(_WORD, range(count * _LANES, (count + 1) * _LANES))
            chosen = builder.icmp_unsigned("==", places, _repeated(builder, index))
            row.append(builder.select(chosen, new, old))
            others.append(builder.select(chosen, nothing, old))
        # The new value is the last thing to be known, so it joins the maximum last.
        best = _maximum(builder, _maximum_of_all(builder, others), new)
        return _best_and_bits(context, builder, row, best)

    return _BEST_AND_BITS(values, types.int64, width, types.int64, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _larger(_: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _maximum(builder, arguments[0], arguments[1], flags=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _in_fours(_: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # LLVM reads a loop's hints from the jump back to its head, which numba has yet to write.
        def branch(target: Any) -> Any:
            jump = ir.IRBuilder.branch(builder, target)
            if target.is_terminated:
                jump.set_metadata("llvm.loop", _loop_hints(builder.module))
                del builder.branch
            return jump

        builder.branch = branch
        return arguments[0]

    return types.int64(types.int64), generate


def _loop_hints(module: Any) -> Any:
    width = module.add_metadata(["llvm.loop.vectorize.width", _INDEX(_LANES)])
    vectors = module.add_metadata(["llvm.loop.interleave.count", _INDEX(1)])
    hints = ir.MDValue(module, [], name=str(len(module.metadata)))
    hints.operands = hints, width, vectors  # the list has to begin with itself
    return hints


@intrinsic  # type: ignore[untyped-decorator]
def _rarely(_: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_BIT, [_BIT, _BIT])
        expect = builder.module.declare_intrinsic("llvm.expect.i1", fnty=kind)
        return builder.call(expect, [arguments[0], _BIT(0)])

    return types.boolean(types.boolean), generate


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        item = _address(context, builder, array, *arguments)
        address = builder.bitcast(item, ir.IntType(8).as_pointer())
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


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _load_quads(builder: Any, first: Any, width: int) -> list[Any]:
    quads = builder.bitcast(first, _QUAD.as_pointer())
    places = [builder.gep(quads, [_INDEX(count)]) for count in range(width // _LANES)]
    return [builder.load(place, align=8) for place in places]


def _maximum(builder: Any, one: Any, other: Any, flags: Sequence[str] = ()) -> Any:
    """Of two numbers or two vectors, in one instruction."""
    is_larger = builder.fcmp_ordered(">", one, other, flags=flags)
    return builder.select(is_larger, one, other, flags=flags)


def _maximum_of_all(builder: Any, quads: Sequence[Any]) -> Any:
    """A vector with the maximum in every lane."""
    best = reduce(partial(_maximum, builder), quads)
    for distance in 2, 1:
        partners = _vector(_INDEX, [lane ^ distance for lane in range(_LANES)])
        best = _maximum(builder, best, builder.shuffle_vector(best, best, partners))
    return best


def _best_and_bits(context: Any, builder: Any, row: Sequence[Any], best: Any) -> Any:
    bits = _INDEX(0)
    for quad in reversed(row):
        own_bits = builder.bitcast(builder.fcmp_ordered(">=", quad, best), ir.IntType(_LANES))
        bits = builder.or_(builder.shl(bits, _INDEX(_LANES)), builder.zext(own_bits, _INDEX))
    results = builder.extract_element(best, _INDEX(0)), bits
    return context.make_tuple(builder, _BEST_AND_BITS, results)


def _vector(kind: Any, numbers: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(kind, len(numbers)), list(numbers))


def _repeated(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, _LANES), ir.Undefined)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, _vector(_INDEX, [0] * _LANES))


def register() -> None:
    """Have compiled code use these in place of the plain versions."""

    def replace_in_row(values: Any, start: Any, width: Any, place: Any, value: Any) -> Any:
        return _replace_in_row(values, start, width, place, value)

    for plain, machine_code in [
        (hardware.best_in_row, lambda values, start, width: _best_in_row(values, start, width)),
        (hardware.replace_in_row, replace_in_row),
        (hardware.larger, lambda one, other: _larger(one, other)),
        (hardware.in_fours, lambda count: _in_fours(count)),
        (hardware.rarely, lambda condition: _rarely(condition)),
        (hardware.prefetch, lambda array, index: _prefetch(array, index)),
        (hardware.call, lambda address, argument: _call(address, argument)),
    ]:
        _replace(plain, machine_code)


def _replace(plain: Any, machine_code: Any) -> None:
    options = {"forceinline": True, "_nrt": False}
    is_hint = plain in (hardware.in_fours, hardware.rarely)  # which is lost in a function
    inline = "always" if is_hint else "never"
    implement = overload(plain, options, strict=False, inline=inline, prefer_literal=True)
    implement(lambda *_: machine_code)
