"""Hints to the C library's allocator, and to Python's collector."""

import contextlib
import ctypes
import functools
import gc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def collect_seldom() -> None:
    """Imports make most of our objects, and looking through them for garbage costs start-up time."""
    gc.set_threshold(100_000)


@functools.cache
def reuse_freed_memory() -> None:
    """By default glibc maps fresh pages for each large temporary, which doubles a NumPy formula's cost."""
    with contextlib.suppress(AttributeError):  # another C library
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_MMAP_THRESHOLD, 30 << 20)
        set_option(_M_TRIM_THRESHOLD, 250 << 20)
        set_option(_M_ARENA_MAX, 1)  # a thread's own arena would ignore that threshold
