"""How this package uses numba.

Python validates and allocates; a `kernel` only fills arrays. Kernels run without the GIL, without
reference counting, and without fast-math, so that every CPU rounds alike. NUMBA_BOUNDSCHECK=1 checks their
indices, and NUMBA_DISABLE_JIT=1 runs them as plain Python.
"""

import contextlib
import functools
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from banditctl.compiler import private
from banditctl.compiler.sources import file_digest
from banditctl.system import cache
from banditctl.system.locks import held

Function = Callable[..., Any]

LOG = logging.getLogger(__name__)
UNCOMPILED = bool(numba.config.DISABLE_JIT)
BOUNDS_CHECKED = bool(numba.config.BOUNDSCHECK)
_COMPILE_SECONDS = 30  # workers wait for each other this long as a matter of course
_OPTIONS = {"nogil": True, "error_model": "numpy", **private.UNCOUNTED}


def inline(function: Function) -> Function:
    """A helper that is compiled into its callers."""
    file_digest(inspect.getfile(function))  # taken now, while the file is the one that was imported
    return numba.njit(function, forceinline=True, **_OPTIONS, **private.NO_ENTRY)


def stage(function: Function) -> Function:
    """A helper that loops over a tile. Compiled apart, it has the registers to keep its constants in."""
    file_digest(inspect.getfile(function))
    # Unless `forceinline` is given, numba hands down that of a caller.
    return numba.njit(function, forceinline=False, **_OPTIONS, **private.NO_ENTRY)


def anywhere(function: Function) -> Function:
    """A helper that serves kernels, and NumPy code too."""
    file_digest(inspect.getfile(function))
    return register_jitable(forceinline=True, **_OPTIONS, **private.PYTHON_ENTRY_ONLY)(function)


def kernel(function: Function) -> Function:
    """A compiled entry point, cached on disk under a name that no other code can have had."""
    if UNCOMPILED:
        return np.errstate(all="ignore")(function)  # hashes overflow, and masked lanes divide by zero
    digest = file_digest(inspect.getfile(function))
    function.__qualname__ += f"_{digest}_{numba.__version__}{'_checked' * BOUNDS_CHECKED}".replace(".", "_")
    dispatcher = numba.njit(function, **_OPTIONS, **private.PYTHON_ENTRY_ONLY)
    _enable_caching(dispatcher)
    if folder := private.cache_folder(dispatcher):
        private.around_compiling(dispatcher, functools.partial(_safely, Path(folder), function.__qualname__))
    return dispatcher


def _enable_caching(dispatcher: Any) -> None:
    """In one of numba's usual folders, or else in ours. If neither can be written, each process compiles."""
    usual = numba.config.CACHE_DIR
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        numba.config.CACHE_DIR = str(cache.folder("compiled"))
        with contextlib.suppress(RuntimeError):
            dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = usual


def _safely(folder: Path, name: str, load_or_compile: Callable[[], Any]) -> Any:
    """Two writers at once, or a write that half fails, can leave an index that leads to the wrong code."""
    with (
        held(folder / "compile.lock", _COMPILE_SECONDS),
        event.install_listener("numba:compile", _Announcer()),
    ):
        for _ in range(2):  # the files can be unreadable, and then the disk full
            try:
                return load_or_compile()
            except numba.NumbaError:
                raise
            except Exception:
                for path in folder.glob(f"*.{name}-*"):
                    path.unlink()
        return load_or_compile()


@functools.cache
def announce_compiling() -> None:
    """Only the first call speaks."""
    LOG.info("Compiling for this machine, once for each kind of work.")


class _Announcer(event.Listener):
    def on_start(self, event: event.Event) -> None:
        announce_compiling()

    def on_end(self, event: event.Event) -> None:
        pass
