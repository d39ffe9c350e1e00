"""What each operation of `simd` does, in NumPy. Uncompiled kernels run on these."""

from typing import Any

import numpy as np

LANES = 16
RUN = LANES // 2  # entries in a row, of which `take_runs` reads many


class _Lanes(np.ndarray):
    """An operator works in the type of its first vector, whatever the other operand."""

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **kwargs: Any) -> Any:
        return ufunc(*(np.asarray(operand).astype(self.dtype) for operand in inputs)).view(_Lanes)


def _places(start: int, count: int, stride: int = 1) -> np.ndarray:
    return int(start) + int(stride) * np.arange(min(int(count), LANES))


def gather(array: np.ndarray, start: int, count: int, stride: int) -> np.ndarray:
    vector, places = np.zeros(LANES, array.dtype), _places(start, count, stride)
    vector[: places.size] = array[places]
    return vector.view(_Lanes)


def load(array: np.ndarray, start: int, count: int) -> np.ndarray:
    return gather(array, start, count, 1)


def take(array: np.ndarray, places: np.ndarray, start: int) -> np.ndarray:
    return array[places[_places(start, LANES)]].view(_Lanes)


def take_runs(array: np.ndarray, places: np.ndarray, start: int) -> tuple[np.ndarray, ...]:
    return tuple(take(array[step:], places, start) for step in range(RUN))


def store(array: np.ndarray, start: int, count: int, value: Any) -> None:
    places = _places(start, count)
    array[places] = np.broadcast_to(value, LANES)[: places.size]


overwrite = store


def prefetch(array: np.ndarray, start: int) -> None:
    pass


def ramp(like: np.ndarray, start: int) -> np.ndarray:
    return _places(start, LANES).astype(like.dtype).view(_Lanes)


def total(vector: np.ndarray) -> np.floating:
    for distance in (8, 4, 2, 1):
        vector = vector + vector[np.arange(LANES) ^ distance]
    return vector[0]


def last_lane(vector: np.ndarray) -> np.floating:
    return vector[-1]


def reverse(vector: np.ndarray) -> np.ndarray:
    return vector[::-1]


def shifted(vector: np.ndarray, first: float) -> np.ndarray:
    return np.insert(np.asarray(vector)[:-1], 0, first).view(_Lanes)


def products(vector: np.ndarray) -> np.ndarray:
    for distance in (1, 2, 4, 8):
        vector = vector * np.concatenate([np.ones(distance), vector[:-distance]])
    return vector


def negative_lanes(vector: np.ndarray) -> np.uint64:
    return np.uint64(sum(1 << lane for lane in range(LANES) if vector[lane] < 0))


def where(holds: np.ndarray, these: Any, others: np.ndarray) -> np.ndarray:
    return np.where(holds, these, others).astype(others.dtype).view(_Lanes)


def any_lane(holds: np.ndarray) -> bool:
    return bool(np.asarray(holds).any())


def lanes_of(dtype: type, value: Any) -> np.ndarray:
    return np.broadcast_to(value, LANES).astype(dtype).view(_Lanes)


def as_word(value: Any) -> Any:
    return lanes_of(np.uint64, value) if isinstance(value, _Lanes) else np.uint64(value)


def pack(array: np.ndarray, start: int, holds: np.ndarray, vector: np.ndarray) -> int:
    lanes = np.flatnonzero(holds)
    array[_places(start, LANES)] = vector[[*lanes, *range(lanes.size, LANES)]]
    return lanes.size


def trailing_zeros(bits: np.uint64) -> np.uint64:
    return np.uint64((int(bits) & -int(bits)).bit_length() - 1)


def set_bits(bits: np.uint64) -> int:
    return int(bits).bit_count()


def count_up(array: np.ndarray, start: int, first: int, step: int) -> None:
    array[_places(start, LANES)] = np.arange(LANES, dtype=array.dtype) * step + array.dtype.type(first)


def fma(a: Any, b: Any, c: Any) -> np.floating:
    precision = np.asarray(a).dtype.type
    return precision(np.longdouble(a) * precision(b) + precision(c))


def maximum(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum(a, b)
