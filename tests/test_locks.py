import errno
import fcntl
import threading

import pytest
from helpers import wait_for

from banditctl.errors import BanditctlError
from banditctl.system import locks


def test_a_held_lock_is_announced_and_then_taken(tmp_path, caplog):
    path, taken = tmp_path / "a.lock", threading.Event()

    def take():
        with locks.held(path, quiet_seconds=0.05), locks.held(path):
            taken.set()

    with path.open("w") as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        threading.Thread(target=take, daemon=True).start()
        wait_for(lambda: f"holds the lock {path}" in caplog.text)
        assert not taken.is_set()
    wait_for(taken.is_set)


def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(BanditctlError, match=r"a\.lock: No locks available"), locks.held(tmp_path / "a.lock"):
        pass
