"""Locks between processes, which say so when they make a command wait."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from banditctl.errors import BanditctlError


@contextmanager
def held(path: Path, quiet_seconds: float = 3) -> Iterator[None]:
    """Hold the lock file `path`, in a folder that exists. A thread may take it again while it holds it."""
    from filelock import FileLock, Timeout  # slow to import

    lock = FileLock(path, is_singleton=True)
    try:
        try:
            lock.acquire(timeout=quiet_seconds)
        except Timeout:
            logging.getLogger(__name__).warning("Waiting for another process, which holds the lock %s.", path)
            lock.acquire()
    except PermissionError:
        raise
    except OSError as error:
        raise BanditctlError(
            f"Cannot lock {path}: {error.strerror}. Use a folder on another file system"
        ) from None
    try:
        yield
    finally:
        lock.release()
