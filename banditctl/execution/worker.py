"""What a local worker process runs. It is the first module that one imports, and so imports little."""

import logging
import os
import signal
import threading
import time
from typing import Any

from banditctl.system.allocator import collect_seldom
from banditctl.system.progress import run_reporting

COMPILING = None  # sent in place of progress
_pipes: dict[str, Any] = {}


def start(parent: int, pipe: Any) -> None:
    """The worker dies with its parent."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    collect_seldom()
    from banditctl.compiler import jit  # only now, as it brings in numba

    _pipes["progress"] = pipe
    jit.LOG.setLevel(logging.INFO)
    jit.LOG.addFilter(lambda record: pipe.send(COMPILING))  # the parent says it, once for all
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=watch, daemon=True).start()


def run(task: Any) -> Any:
    return run_reporting(task, task.seconds, _pipes["progress"].send)
