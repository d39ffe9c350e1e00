"""What AVX-512 does in one instruction, and LLVM does slowly on a CPU that has only AVX2."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from banditctl.compiler import private
from banditctl.compiler.plain_simd import LANES
from banditctl.compiler.vector import INT, call

_HALF, _BYTE = LANES // 2, ir.IntType(8)
_HALF_INTS, _ORDER = ir.VectorType(INT, _HALF), ir.VectorType(_BYTE, _HALF)
_MOST_BYTES = 8 * LANES


def is_widest(context: Any) -> bool:
    features = private.cpu_features(context)
    return "+avx2" in features and "+avx512f" not in features


def _from_table(builder: Any, entries: Callable[[], list[int]], start: Any, vector: Any) -> Any:
    """A vector of bytes from a constant table, which each module holds once."""
    module, name = builder.module, entries.__name__
    if name not in module.globals:
        table = ir.GlobalVariable(module, ir.ArrayType(_BYTE, len(values := bytearray(entries()))), name)
        table.initializer, table.global_constant, table.linkage = table.value_type(values), True, "internal"
    place = builder.gep(module.globals[name], [INT(0), start])
    return builder.load(builder.bitcast(place, vector.as_pointer()), align=1)


def _front_masks() -> list[int]:
    return [255] * _MOST_BYTES + [0] * _MOST_BYTES


def blend_front(builder: Any, size: int, count: Any, front: Any, rest: Any) -> Any:
    """For lanes of `size` bytes. LLVM would fold a plain select into a masked store."""
    kind = ir.VectorType(_BYTE, size * LANES)
    start = builder.sub(count.type(_MOST_BYTES), builder.mul(count, count.type(size)))
    new, old = (builder.bitcast(vector, kind) for vector in (front, rest))
    changes = builder.and_(builder.xor(new, old), _from_table(builder, _front_masks, start, kind))
    return builder.bitcast(builder.xor(old, changes), front.type)


def _packing_orders() -> list[int]:
    """For each mask of half a vector, its lanes with those that hold in front."""
    return [lane for mask in range(1 << _HALF) for lane in sorted(range(_HALF), key=lambda x: ~mask >> x & 1)]


def pack(builder: Any, place: Any, holds: Any, vector: Any) -> None:
    """Each half is put in order by a table, and the second is written over the first's surplus."""
    for first in (0, _HALF):
        lanes = _HALF_INTS(list(range(first, first + _HALF)))
        mask, half = (builder.shuffle_vector(whole, whole, lanes) for whole in (holds, vector))
        mask = builder.zext(builder.bitcast(mask, ir.IntType(_HALF)), INT)
        order = _from_table(builder, _packing_orders, builder.mul(mask, INT(_HALF)), _ORDER)
        operands = [builder.bitcast(half, _HALF_INTS), builder.zext(order, _HALF_INTS)]
        packed = call(builder, "llvm.x86.avx2.permd", _HALF_INTS, operands)
        builder.store(packed, builder.bitcast(place, _HALF_INTS.as_pointer()), align=4)
        place = builder.gep(place, [builder.ctpop(mask)])
