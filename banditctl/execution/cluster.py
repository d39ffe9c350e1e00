"""Workers on a Dask cluster. Tasks carry all that they need, and each machine builds its own tables."""

import contextlib
import functools
import logging
import pkgutil
import queue
import secrets
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from banditctl.errors import BanditctlError, InputError
from banditctl.execution.checkpoints import engine_digest
from banditctl.execution.tasks import Evaluation, Pass, Task
from banditctl.system.limits import memory_budget
from banditctl.system.progress import run_reporting

_LOOK_SECONDS = 1.0  # between looks at which workers there are
_CONNECT_SECONDS, _FETCH_SECONDS = 10, 20
_TASKS_AHEAD = 4  # for each thread
_DASK_LOGGERS = "distributed", "distributed.client", "tornado.application"
_log = logging.getLogger(__name__)


def _run(task: Task, engine: str, topic: str) -> Any:
    from distributed import get_worker

    if engine != engine_digest():
        raise InputError("A worker has another version of banditctl. Install the same one everywhere")
    if isinstance(task, Pass | Evaluation):
        task = replace(task, memory=min(task.memory, memory_budget()))
    return run_reporting(task, task.seconds, functools.partial(get_worker().log_event, topic))


def _connect(address: str) -> Any:
    import distributed

    class Client(distributed.Client):
        def start(self, **options: Any) -> None:
            """Dask's own timeout ends once the connection is accepted, so silence would hang it."""
            super().start(callback_timeout=2 * _CONNECT_SECONDS, **options)

    try:
        with warnings.catch_warnings(action="ignore"):  # a table of every version that differs
            return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except TimeoutError:
        raise OSError("it does not answer") from None


class Cluster:
    def __init__(self, address: str, advance: Callable[[float], None]) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                '--scheduler needs Dask. In the checkout, run: pip install ".[cluster]"'
            ) from None
        self._dask, self._address = distributed, address
        self._advance, self._topic = advance, f"banditctl-{secrets.token_hex(8)}"
        self._progress: queue.SimpleQueue = queue.SimpleQueue()  # of (time, seconds)
        self._checked: set[str] = set()
        self._threads: int | None = None
        self.workers = 1  # the most threads that there have been at once
        with contextlib.ExitStack() as opened:
            # Dask logs a traceback for each failure that is reported here in one line.
            for logger in map(logging.getLogger, _DASK_LOGGERS):
                opened.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL + 1)
            try:
                self._client = _connect(address)
                opened.callback(self._disconnect)
                self._check_newcomers(["scheduler", *self._client.nthreads()])
                self._client.subscribe_topic(self._topic, self._progress.put)
                self.workers = max(sum(self._client.nthreads().values()), 1)
            except InputError:
                raise
            except (OSError, ValueError) as error:
                raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
            self.close = opened.pop_all().close

    def _disconnect(self) -> None:
        with contextlib.suppress(OSError):  # it times out if the scheduler is gone
            self._client.close(timeout=1)

    def _check_newcomers(self, members: Iterable[str]) -> None:
        """Tasks need banditctl to be unpickled, and plug-ins travel as this Python's bytecode."""
        if not (new := set(members) - self._checked):
            return
        versions, ours = self._client.get_versions(), "{}.{}".format(*sys.version_info)
        for member, found in [("scheduler", versions["scheduler"]), *versions["workers"].items()]:
            if member not in new:
                continue
            name = "The Dask scheduler" if member == "scheduler" else f"The Dask worker at {member}"
            if (theirs := ".".join(found["host"]["python"].split(".")[:2])) != ours:
                raise InputError(f"{name} runs Python {theirs}, and this is {ours}. Use the same everywhere")
            probe = pkgutil.resolve_name, "banditctl:__version__"
            try:
                if member == "scheduler":
                    self._client.run_on_scheduler(*probe)
                else:
                    with contextlib.suppress(OSError, KeyError):  # it has left again
                        self._client.run(*probe, workers=[member])
            except ImportError:
                raise InputError(f"{name} has no banditctl. Install the same version everywhere") from None
            self._checked.add(member)

    def _look(self) -> int:
        """The threads that there are now."""
        if self._client.status != "running":
            raise ConnectionError
        members = self._client.nthreads()
        self._check_newcomers(members)
        threads = sum(members.values())
        if not threads and self._threads is None:
            _log.info("Waiting for the scheduler's first worker.")
        elif not threads and self._threads:
            _log.warning("The last worker has left. Waiting for another; finished work is saved.")
        self._threads, self.workers = threads, max(self.workers, threads)
        return threads

    @contextlib.contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
        except self._dask.KilledWorker:
            raise BanditctlError(
                "Dask workers keep dying, perhaps for lack of memory. Finished work is saved"
            ) from None
        except Exception as error:  # Dask has no one class for a lost connection
            if self._client.status == "running" and not isinstance(
                error, self._dask.CancelledError | self._dask.comm.CommClosedError
            ):
                raise
            raise BanditctlError(
                f"Lost the Dask scheduler at {self._address}. Finished work is saved"
            ) from None

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        """The scheduler reruns whatever a dead worker held."""
        waiting = iter(tasks)
        running: dict[Any, Task] = {}
        done: queue.SimpleQueue = queue.SimpleQueue()
        upcoming, threads, next_look = next(waiting, None), 0, 0.0
        with self._failures_explained():
            while upcoming or running:
                if time.monotonic() >= next_look:
                    threads, next_look = self._look(), time.monotonic() + _LOOK_SECONDS
                while not self._progress.empty():
                    self._advance(self._progress.get()[1])
                while upcoming and len(running) < _TASKS_AHEAD * threads:
                    future = self._client.submit(_run, upcoming, engine_digest(), self._topic, pure=False)
                    running[future], upcoming = upcoming, next(waiting, None)
                    future.add_done_callback(done.put)
                try:
                    future = done.get(timeout=_LOOK_SECONDS)
                except queue.Empty:
                    continue
                if future.status == "error" or not (upcoming or len(running) > 1):
                    self._look()  # a newcomer may be at fault, or not yet counted
                try:
                    result = future.result(timeout=_FETCH_SECONDS)
                except TimeoutError:  # its worker has died since
                    future.add_done_callback(done.put)
                    continue
                yield running.pop(future), result
                future.release()
