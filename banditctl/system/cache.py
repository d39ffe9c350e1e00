"""The cache folder: tables and checkpoints, within a size limit.

Our files are recognised by their names, which hold a digest. Nothing else in the folder is touched.
"""

import contextlib
import hashlib
import os
import re
import shutil
import time
from collections.abc import Collection
from pathlib import Path

import platformdirs

from banditctl.system.files import PARTIAL_SUFFIX
from banditctl.system.limits import parse_size

_OURS = {
    "tables": ("*", rf"[a-z]+-[0-9a-f]{{32}}-H\d+\.h5({PARTIAL_SUFFIX})?"),
    "checkpoints": ("*/*", rf"[0-9a-f]{{32}}/v\d+-H\d+-\d+-\d+-\w+\.npz({PARTIAL_SUFFIX})?"),
}
_ABANDONED_SECONDS = 600  # a file that is being written is touched far more often


def folder(kind: str = "") -> Path:
    root = os.environ.get("BANDITCTL_CACHE") or platformdirs.user_cache_path("banditctl")
    return Path(root).expanduser().absolute() / kind


def digest(identity: object) -> str:
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:32]


def size_limit() -> int:
    return parse_size(os.environ.get("BANDITCTL_CACHE_LIMIT") or "8GB", "BANDITCTL_CACHE_LIMIT")


def files(kind: str) -> dict[Path, os.stat_result]:
    root, (pattern, name) = folder(kind), _OURS[kind]
    found = {}
    for path in root.glob(pattern):
        if re.fullmatch(name, path.relative_to(root).as_posix()):
            with contextlib.suppress(FileNotFoundError):  # another command removed it
                found[path] = path.stat()
    return found


def free_disk() -> int:
    return shutil.disk_usage(next(path for path in (folder(), *folder().parents) if path.exists())).free


def capacity() -> int:
    """The most that tables can take, once older ones have made way."""
    return min(size_limit(), int(0.9 * free_disk()) + sum(stat.st_size for stat in files("tables").values()))


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    if path.parent.parent == folder("checkpoints"):
        with contextlib.suppress(OSError):  # it still holds something
            path.parent.rmdir()


def _removable() -> list[tuple[Path, os.stat_result]]:
    """Tables before checkpoints, which cost more to replace, and the least recently used first."""
    recent = time.time() - _ABANDONED_SECONDS
    return [
        (path, stat)
        for kind in _OURS
        for path, stat in sorted(files(kind).items(), key=lambda item: item[1].st_mtime)
        if path.suffix != ".partial" or stat.st_mtime < recent
    ]


def make_room(size: int, keep: Collection[Path | None] = ()) -> None:
    """Remove files until `size` more bytes fit. `keep` holds the files and folders in use."""
    candidates = _removable()
    excess = sum(stat.st_size for _, stat in candidates) + size - size_limit()
    excess = max(excess, size - int(0.9 * free_disk()))
    for path, stat in candidates:
        if path.suffix == ".partial" or (excess > 0 and path not in keep and path.parent not in keep):
            _remove(path)
            excess -= stat.st_size


def clear() -> int:
    """Remove every table and checkpoint, and return the bytes freed."""
    removed = _removable()
    for path, _ in removed:
        _remove(path)
    return sum(stat.st_size for _, stat in removed)
