"""A SIMD vector of 32 floats, for numba kernels whose sums must stay in registers.

numba vectorises loops, but keeps an array of running sums in memory. LLVM maps this type onto
whatever the processor has: NEON, SSE, AVX or plain registers. Nothing is bounds-checked.
numba's cache does not see edits to this file, so call `clear_kernel_cache` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 32

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lanes")


_VECTOR_TYPE = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _is_floats(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, WIDTH), order))


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, _INT(0))
    return _shuffled(builder, first, [0] * WIDTH)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, at: Any) -> Any:
    """Load a vector from a contiguous float32 array, starting at the flat index `at`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args[0], *values), align=4)

    return (_VECTOR_TYPE(array, types.intp), emit) if _is_floats(array) else None


@intrinsic  # type: ignore[untyped-decorator]
def broadcast(_: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""
    return _VECTOR_TYPE(types.float32), lambda _, builder, __, values: _broadcast(builder, *values)


@intrinsic  # type: ignore[untyped-decorator]
def max_and_argmax(_: Any, vector: Any) -> Any:
    """Return the vector's largest value, and the index of the first lane that holds it."""
    result = types.Tuple([types.float32, types.int32])

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        most, half = values[0], WIDTH
        while half := half // 2:
            most = _maximum(
                builder, most, _shuffled(builder, most, [k ^ half for k in range(WIDTH)])
            )
        top = builder.extract_element(most, _INT(0))
        equal = builder.fcmp_ordered("==", values[0], _broadcast(builder, top))
        lane = builder.cttz(builder.bitcast(equal, _INT), ir.IntType(1)(0))
        return context.make_tuple(builder, result, [top, lane])

    return result(_VECTOR_TYPE), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Overload a binary Python operator on two vectors with an LLVM instruction."""

    @intrinsic  # type: ignore[untyped-decorator]
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _VECTOR_TYPE(a, b), lambda _, builder, __, values: getattr(builder, instruction)(
            *values
        )

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _VECTOR_TYPE else None)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
