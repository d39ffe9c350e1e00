"""Worker processes on this machine."""

import itertools
import logging
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from multiprocessing import Pipe
from typing import Any

from banditctl.compiler import jit
from banditctl.errors import BanditctlError
from banditctl.execution import worker
from banditctl.execution.tasks import Task

_RESTARTS = 3
_POLL_SECONDS = 0.25
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(1 << 50),  # a mapped table is not a leak
}


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process that is started here inherits the block, so Ctrl-C cannot break its start-up."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Pool:
    """Starts its processes when first used, and replaces them if one dies."""

    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance = advance
        self._executor: Any = None
        self._workers = 0

    def _submit(self, task: Task) -> Future:
        with _interrupts_held():
            if self._executor is None:
                import loky  # slow to import

                self._progress, pipe = Pipe(duplex=False)  # short messages need no lock
                self._executor = loky.ProcessPoolExecutor(
                    self._workers, initializer=worker.start, initargs=(os.getpid(), pipe), env=_ENVIRONMENT
                )
            return self._executor.submit(worker.run, task)

    def run(self, tasks: Iterable[Task], workers: int) -> Iterator[tuple[Task, Any]]:
        if workers != self._workers:
            self.close()
            self._workers = workers
        fresh = enumerate(tasks)
        begun: dict[int, Task] = {}
        for _ in range(_RESTARTS):
            waiting = itertools.chain(list(begun.items()), fresh)
            running: dict[Future, int] = {}
            try:
                while True:
                    for number, task in itertools.islice(waiting, 3 * workers - len(running)):
                        begun[number] = task
                        running[self._submit(task)] = number
                    if not running:
                        return
                    done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
                    while self._progress.poll():
                        if (seconds := self._progress.recv()) is worker.COMPILING:
                            jit.announce_compiling()
                        else:
                            self._advance(seconds)
                    for future in done:
                        result = future.result()
                        yield begun.pop(running.pop(future)), result
            except BrokenExecutor:
                logging.getLogger(__name__).warning("A worker died. Its work will be done again.")
                self.close()
        raise BanditctlError(
            "Workers keep dying, perhaps for lack of memory. Finished work is saved; try fewer --workers"
        )

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None
