"""All that we use of numba which it does not document. tests/test_compiler.py fails if any of it changes."""

from collections.abc import Callable
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

# Counting references to each slice of an array would put atomic operations into every short loop.
UNCOUNTED = {"_nrt": False}
# Wrappers that nothing calls need not be compiled.
PYTHON_ENTRY_ONLY = {"no_cfunc_wrapper": True}
NO_ENTRY = PYTHON_ENTRY_ONLY | {"no_cpython_wrapper": True}


def around_compiling(dispatcher: Any, wrapper: Callable[[Callable[[], Any]], Any]) -> None:
    """Run `wrapper(load_or_compile)` whenever the kernel meets new types. Later calls cost nothing more."""
    load_or_compile = dispatcher.compile

    def wrapped(signature: Any) -> Any:
        with global_compiler_lock:  # numba's own start-up is slow, and need wait only for other threads
            dispatcher.targetctx.refresh()
        return wrapper(lambda: load_or_compile(signature))

    dispatcher.compile = wrapped


def cache_folder(dispatcher: Any) -> str | None:
    return dispatcher.stats.cache_path


def cpu_features(context: Any) -> list[str]:
    """Of the CPU that is being compiled for, such as "+avx2". From within an intrinsic."""
    return context.codegen().magic_tuple()[2].split(",")


def raise_index_error(context: Any, builder: Any, message: str) -> None:
    """From within an intrinsic."""
    context.call_conv.return_user_exc(builder, IndexError, (message,))
