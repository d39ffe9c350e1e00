"""Fingerprints of this package's code, which keep machine code and checkpoints from outliving it."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from banditctl\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_read = functools.cache(Path.read_bytes)  # once, so that an edit while we run cannot rename old code


@functools.cache
def _imports(file: Path) -> set[Path]:
    found: set[Path] = set()
    for module, names in _IMPORT.findall(_read(file)):
        path = _ROOT.joinpath(*module.decode().split("."))
        members = (path / f"{name}.py" for name in re.findall(r"\w+", names.decode()))
        found.update(filter(Path.exists, members if path.is_dir() else [path.with_suffix(".py")]))
    return found


@functools.cache
def _digest(files: tuple[Path, ...]) -> str:
    reached = fresh = set(files)
    while fresh := set().union(*map(_imports, fresh)) - reached:
        reached = reached | fresh
    return hashlib.sha256(b"".join(map(_read, sorted(reached, key=str)))).hexdigest()[:16]


def file_digest(file: str) -> str:
    """Of a file, and all that it imports from this package, however indirectly."""
    return _digest((Path(file),))


def source_digest(patterns: Iterable[str]) -> str:
    """The same, for the files that match any of these patterns."""
    return _digest(tuple(sorted({file for pattern in patterns for file in _ROOT.glob(pattern)})))
