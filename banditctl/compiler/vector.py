"""The type of `simd`'s vectors, and their operators.

An operator works in the type of its first vector, and repeats a scalar in every lane. A comparison gives a
vector of booleans, which count as 0 and 1.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from banditctl.compiler.plain_simd import LANES

INT = ir.IntType(32)
INTS = ir.VectorType(INT, LANES)


class Vector(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype, self.is_float = dtype, isinstance(dtype, types.Float)
        self.is_signed = getattr(dtype, "signed", False)
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def call(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), operands)


def shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(INTS, lanes))


def splat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    return shuffle(builder, builder.insert_element(empty, scalar, INT(0)), [0] * LANES)


def as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Convert a scalar, or another vector. Vectors of integers and of floats do not mix."""
    if not isinstance(kind, Vector):
        return splat(builder, context.cast(builder, value, kind, vector.dtype))
    if value.type == (result := context.get_value_type(vector)):
        return value
    widens = getattr(kind.dtype, "bitwidth", 1) < vector.dtype.bitwidth
    if vector.is_float:
        return (builder.fpext if widens else builder.fptrunc)(value, result)
    return (builder.trunc if not widens else builder.sext if kind.is_signed else builder.zext)(value, result)


def _define(
    symbol: Any, instruction: Callable[[Any, Vector, Any, Any], Any], result: Vector | None = None
) -> None:
    def first_vector(*kinds: Any) -> Any:
        return next((kind for kind in kinds if isinstance(kind, Vector)), None)

    @type_callable(symbol)
    def typing(context: Any) -> Any:
        return lambda left, right: (
            (result or first_vector(left, right)) if first_vector(left, right) is not None else None
        )

    @lower_builtin(symbol, Vector, Vector)
    @lower_builtin(symbol, Vector, types.Number)
    @lower_builtin(symbol, types.Number, Vector)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, pairs = first_vector(*signature.args), zip(arguments, signature.args, strict=True)
        return instruction(builder, vector, *(as_vector(context, builder, *pair, vector) for pair in pairs))


def _define_arithmetic(symbol: Any, name: str) -> None:
    _define(symbol, lambda builder, vector, a, b: getattr(builder, "f" * vector.is_float + name)(a, b))


def _define_comparison(symbol: Any, relation: str) -> None:
    def compare(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
        if vector.is_float:
            return (builder.fcmp_unordered if relation == "!=" else builder.fcmp_ordered)(relation, a, b)
        return (builder.icmp_signed if vector.is_signed else builder.icmp_unsigned)(relation, a, b)

    _define(symbol, compare, Vector(types.boolean))


_define_arithmetic(operator.add, "add")
_define_arithmetic(operator.sub, "sub")
_define_arithmetic(operator.mul, "mul")
_define_arithmetic(operator.truediv, "div")
_define_arithmetic(operator.and_, "and_")
_define_arithmetic(operator.or_, "or_")
_define_arithmetic(operator.xor, "xor")
_define_arithmetic(operator.lshift, "shl")
_define_arithmetic(operator.rshift, "lshr")  # of numbers that are not negative
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")
_define_comparison(operator.lt, "<")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
