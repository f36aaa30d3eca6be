"""For compiled code only: values at fixed addresses. Importing this loads numba."""

from typing import Any

from numba import carray, njit, types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, address: Any, kind: Any) -> Any:
    """The value of a numba type that was stored at an address."""
    value_type = kind.instance_type

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_pointer(context, builder, arguments[0], value_type))
        context.nrt.incref(builder, value_type, value)
        return value

    return value_type(types.int64, kind), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, address: Any, value: Any, kind: Any) -> Any:
    """Keep a value at an address, in place of the one that is there or of zeros."""
    value_type = kind.instance_type

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, arguments[0], value_type)
        context.nrt.incref(builder, value_type, arguments[1])
        context.nrt.decref(builder, value_type, builder.load(pointer))
        builder.store(arguments[1], pointer)

    return types.void(types.int64, value_type, kind), generate


@intrinsic  # type: ignore[untyped-decorator]
def _as_pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate


@njit(inline="always")  # type: ignore[untyped-decorator]
def array_at(address: int, size: int, dtype: Any) -> Any:
    return carray(_as_pointer(address), size, dtype)


def _pointer(context: Any, builder: Any, address: Any, value_type: Any) -> Any:
    return builder.inttoptr(address, context.get_value_type(value_type).as_pointer())
