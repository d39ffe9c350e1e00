"""Vectors of `LANES` numbers, for kernels whose rows are too short for LLVM's loop vectoriser.

A vector takes the type of the array that it was loaded from, and `vector` gives it its operators.
`count` masks the end of a row: lanes past it read as zero and are not written. The operations are
portable LLVM IR, which each CPU lowers to the widest registers it has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from banditctl.compiler import avx2, plain_simd, private
from banditctl.compiler.jit import BOUNDS_CHECKED, UNCOMPILED
from banditctl.compiler.plain_simd import LANES, RUN
from banditctl.compiler.vector import INT, INTS, Vector, as_vector, call, shuffle, splat

_LANE_NUMBERS = ir.Constant(INTS, list(range(LANES)))


def _operation(typing: Callable[..., Any]) -> Any:
    return getattr(plain_simd, typing.__name__) if UNCOMPILED else intrinsic(typing)


def _address(context: Any, builder: Any, kind: Any, array: Any, *lanes_at: Any) -> Any:
    """Of `array[start]`, from (start, count, stride). With bounds checks on, every lane must be inside."""
    start, count, stride = lanes_at
    array, number = context.make_array(kind)(context, builder, array), start.type
    if BOUNDS_CHECKED:
        lanes = builder.select(builder.icmp_signed("<", count, number(LANES)), count, number(LANES))
        last = builder.add(start, builder.mul(builder.sub(lanes, number(1)), stride))
        outside = builder.or_(*(builder.icmp_unsigned(">=", end, array.nitems) for end in (start, last)))
        with builder.if_then(builder.and_(builder.icmp_signed(">", count, number(0)), outside)):
            private.raise_index_error(context, builder, "a vector is out of bounds")
    return builder.gep(array.data, [start])


def _mask(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _LANE_NUMBERS, splat(builder, builder.trunc(count, INT)))


def _type_name(array: Any) -> str:
    return f"v{LANES}{'f' if Vector(array.dtype).is_float else 'i'}{array.dtype.bitwidth}"


def _masked(name: str, context: Any, builder: Any, array: Any, arguments: Any, stored: Any = None) -> Any:
    """Call one of LLVM's masked memory intrinsics on (array, start, count[, stride])."""
    vector = context.get_value_type(Vector(array.dtype))
    stride = arguments[3] if name == "gather" else arguments[1].type(1)
    place, place_name = _address(context, builder, array, *arguments[:3], stride), "p0"
    size = array.dtype.bitwidth // 8
    if name == "gather":
        word = stride.type
        steps = ir.Constant(ir.VectorType(word, LANES), list(range(0, size * LANES, size)))
        addresses = builder.mul(steps, splat(builder, stride))
        addresses = builder.add(addresses, splat(builder, builder.ptrtoint(place, word)))
        place, place_name = builder.inttoptr(addresses, ir.VectorType(place.type, LANES)), f"v{LANES}p0"
    operands = [place, INT(size), _mask(builder, arguments[2])]
    operands = [*operands, ir.Constant(vector, None)] if stored is None else [stored, *operands]
    result = vector if stored is None else ir.VoidType()
    return call(builder, f"llvm.masked.{name}.{_type_name(array)}.{place_name}", result, operands)


@_operation
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """The first lanes of `array[start : start + count]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _masked("load", context, builder, array, arguments)

    return Vector(array.dtype)(array, types.intp, types.intp), emit


@_operation
def gather(typing: Any, array: Any, start: Any, count: Any, stride: Any) -> Any:
    """The first lanes of `array[start::stride][:count]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _masked("gather", context, builder, array, arguments)

    return Vector(array.dtype)(array, types.intp, types.intp, types.intp), emit


@_operation
def take(typing: Any, array: Any, places: Any, start: Any) -> Any:
    """`array[places[start : start + LANES]]`. Places are `uint32`: two at a time beats a CPU's own gather."""
    vector, word = Vector(array.dtype), ir.IntType(64)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _address(context, builder, places, *arguments[1:], word(LANES), word(1))
        pairs, result = (
            builder.bitcast(first, word.as_pointer()),
            ir.Constant(context.get_value_type(vector), None),
        )
        for lane in range(0, LANES, 2):
            pair = builder.load(builder.gep(pairs, [INT(lane // 2)]), align=4)
            for half, place in enumerate((builder.and_(pair, word(2**32 - 1)), builder.lshr(pair, word(32)))):
                value = builder.load(_address(context, builder, array, arguments[0], place, word(1), word(1)))
                result = builder.insert_element(result, value, INT(lane + half))
        return result

    return vector(array, places, types.intp), emit


@_operation
def take_runs(typing: Any, array: Any, places: Any, start: Any) -> Any:
    """`RUN` vectors: what `take` gives for these places, for the places after them, and so on."""
    vector, word = Vector(array.dtype), ir.IntType(64)
    vectors = types.UniTuple(vector, RUN)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _address(context, builder, places, *arguments[1:], word(LANES), word(1))
        run = ir.VectorType(context.get_value_type(array.dtype), RUN).as_pointer()

        def load_run(lane: int) -> Any:
            place = builder.zext(builder.load(builder.gep(first, [INT(lane)])), word)
            address = _address(context, builder, array, arguments[0], place, word(RUN), word(1))
            return builder.load(builder.bitcast(address, run), align=array.dtype.bitwidth // 8)

        def lanes(pair: list[Any], numbers: range) -> Any:
            return builder.shuffle_vector(*pair, ir.Constant(INTS, list(numbers)))

        rows = [lanes([load_run(lane), load_run(lane + 1)], range(LANES)) for lane in range(0, LANES, 2)]
        for _ in range(RUN.bit_length() - 1):  # dealing out evens and odds this often is a transposition
            pairs = [rows[row : row + 2] for row in range(0, RUN, 2)]
            rows = [lanes(pair, range(odd, 2 * LANES, 2)) for odd in (0, 1) for pair in pairs]
        return context.make_tuple(builder, vectors, rows)

    return vectors(array, places, types.intp), emit


@_operation
def store(typing: Any, array: Any, start: Any, count: Any, value: Any) -> Any:
    """Write a vector, or a scalar repeated, to the first lanes of `array[start : start + count]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stored = as_vector(context, builder, arguments[3], value, Vector(array.dtype))
        _masked("store", context, builder, array, arguments, stored)

    return types.none(array, types.intp, types.intp, value), emit


@_operation
def overwrite(typing: Any, array: Any, start: Any, count: Any, value: Any) -> Any:
    """As `store`, of 0 to `LANES` lanes. The whole vector must be in the array, and this thread's alone."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        *lanes, stored = arguments
        if avx2.is_widest(context):  # whose masked stores can take forty cycles
            front, lanes[2] = lanes[2], lanes[2].type(LANES)
            old = _masked("load", context, builder, array, lanes)
            stored = avx2.blend_front(builder, array.dtype.bitwidth // 8, front, stored, old)
        _masked("store", context, builder, array, lanes, stored)

    return types.none(array, types.intp, types.intp, Vector(array.dtype)), emit


@_operation
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Start to fetch `array[start]` from memory. Any position is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        to_read, keep_close, as_data = INT(0), INT(3), INT(1)
        operands = [builder.bitcast(place, ir.IntType(8).as_pointer()), to_read, keep_close, as_data]
        call(builder, "llvm.prefetch.p0", ir.VoidType(), operands)

    return types.none(array, types.intp), emit


@_operation
def ramp(typing: Any, like: Any, start: Any) -> Any:
    """`start, start + 1, …`, in the type of the array `like`."""
    vector = Vector(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.Constant(context.get_value_type(vector), list(range(LANES)))
        add = builder.fadd if vector.is_float else builder.add
        return add(lanes, as_vector(context, builder, arguments[1], start, vector))

    return vector(like, start), emit


@_operation
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes, always added in the same order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for distance in (8, 4, 2, 1):
            sums = builder.fadd(sums, shuffle(builder, sums, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(sums, INT(0))

    return vector.dtype(vector), emit


@_operation
def last_lane(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(arguments[0], INT(LANES - 1))

    return vector.dtype(vector), emit


@_operation
def reverse(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return shuffle(builder, arguments[0], list(reversed(range(LANES))))

    return vector(vector), emit


@_operation
def shifted(typing: Any, vector: Any, first: Any) -> Any:
    """Each lane moved up by one, behind a new first lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        firsts = as_vector(context, builder, arguments[1], first, vector)
        return builder.shuffle_vector(
            firsts, arguments[0], ir.Constant(INTS, list(range(LANES - 1, 2 * LANES - 1)))
        )

    return vector(vector, first), emit


@_operation
def products(typing: Any, vector: Any) -> Any:
    """The running product of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result, ones = arguments[0], ir.Constant(arguments[0].type, [1.0] * LANES)
        for distance in (1, 2, 4, 8):
            earlier = ir.Constant(
                INTS, [lane - distance if lane >= distance else LANES for lane in range(LANES)]
            )
            result = builder.fmul(result, builder.shuffle_vector(result, ones, earlier))
        return result

    return vector(vector), emit


@_operation
def negative_lanes(typing: Any, vector: Any) -> Any:
    """One bit for each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        negative = builder.fcmp_ordered("<", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.zext(builder.bitcast(negative, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(vector), emit


@_operation
def where(typing: Any, holds: Any, these: Any, others: Any) -> Any:
    """In the type of `others`, which is a vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(
            arguments[0], as_vector(context, builder, arguments[1], these, others), arguments[2]
        )

    return others(holds, these, others), emit


@_operation
def any_lane(typing: Any, holds: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.icmp_unsigned(
            "!=", builder.bitcast(arguments[0], ir.IntType(LANES)), ir.IntType(LANES)(0)
        )

    return types.boolean(holds), emit


@_operation
def lanes_of(typing: Any, dtype: Any, value: Any) -> Any:
    """A vector of this type, from a scalar or from another vector."""
    vector = Vector(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return as_vector(context, builder, arguments[1], value, vector)

    return vector(dtype, value), emit


@_operation
def as_word(typing: Any, value: Any) -> Any:
    """`np.uint64(value)`, for a scalar or for each lane."""
    result = Vector(types.uint64) if isinstance(value, Vector) else types.uint64

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(result, Vector):
            return as_vector(context, builder, arguments[0], value, result)
        return context.cast(builder, arguments[0], value, result)

    return result(value), emit


@_operation
def pack(typing: Any, array: Any, start: Any, holds: Any, vector: Any) -> Any:
    """Write the lanes that hold from `array[start]` on, and spoil the rest of a vector. Returns how many.

    Writing those lanes alone is one instruction, but some CPUs take a hundred cycles over it.
    """
    if array.dtype.bitwidth != 32:  # LLVM 22 packs wider lanes through a misaligned store
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row, first, mask, lanes = arguments
        whole = [row, first, first.type(LANES)]
        if avx2.is_widest(context):
            avx2.pack(builder, _address(context, builder, array, *whole, first.type(1)), mask, lanes)
        else:
            name = f"llvm.experimental.vector.compress.{_type_name(array)}"
            _masked(
                "store", context, builder, array, whole, call(builder, name, lanes.type, [lanes, mask, lanes])
            )
        return builder.ctpop(builder.zext(builder.bitcast(mask, ir.IntType(LANES)), first.type))

    return types.intp(array, types.intp, holds, Vector(array.dtype)), emit


@_operation
def trailing_zeros(typing: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return bits(bits), emit


@_operation
def set_bits(typing: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@_operation
def count_up(typing: Any, array: Any, start: Any, first: Any, step: Any) -> Any:
    """Write `first, first + step, …` to all the lanes of an integer array, from `start` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        firsts, steps = (splat(builder, value) for value in arguments[2:])
        values = builder.add(firsts, builder.mul(steps, ir.Constant(steps.type, list(range(LANES)))))
        number = arguments[1].type
        place = _address(context, builder, array, *arguments[:2], number(LANES), number(1))
        builder.store(values, builder.bitcast(place, values.type.as_pointer()), align=1)

    return types.none(array, types.intp, array.dtype, array.dtype), emit


@_operation
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """The scalar a·b + c in the precision of a, rounded once on every CPU."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(
            *(context.cast(builder, *pair, a) for pair in zip(arguments, (a, b, c), strict=True))
        )

    return a(a, b, c), emit


@_operation
def maximum(typing: Any, vector: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = arguments[0], as_vector(context, builder, arguments[1], other, vector)
        return builder.select(builder.fcmp_ordered(">", a, b), a, b)

    return vector(vector, other), emit
