"""An output folder, where files change together and nothing of the user's is overwritten.

A manifest records the checksum of each file that was written here. A file that it does not name is the
user's, and is refused. One that the user has edited since is set aside under a new name.
"""

import hashlib
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from banditctl.errors import InputError
from banditctl.system.files import PARTIAL_SUFFIX, atomic
from banditctl.system.locks import held

MANIFEST = ".banditctl.json"


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with held(self.path / ".banditctl.lock"):
            yield

    def _manifest(self) -> dict[str, list[str]]:
        try:
            return {
                Path(name).name: sums
                for name, sums in json.loads((self.path / MANIFEST).read_bytes()).items()
            }
        except FileNotFoundError, ValueError, AttributeError:
            return {}

    def _record(self, manifest: Mapping[str, list[str]]) -> None:
        with atomic(self.path / MANIFEST) as partial:
            partial.write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")

    def check(self, names: Iterable[str]) -> None:
        """Refuse now what `write` would refuse later."""
        with self.locked():
            manifest = self._manifest()
            for name in names:
                if name not in manifest and ((path := self.path / name).exists() or path.is_symlink()):
                    raise InputError(
                        f"{path} was not written by banditctl, so it stays. Move it, or use another folder"
                    )

    def write(self, files: Mapping[str, Iterable[bytes]], replaces: str) -> None:
        """Write the files. If that changes a table, our other files that match `replaces` are out of date."""
        with self.locked():
            self.check(files)
            for path in self.path.iterdir():
                if re.fullmatch(f".+{PARTIAL_SUFFIX}", path.name):  # left by a killed command
                    path.unlink()
            before = self._manifest()
            with ExitStack() as renames:
                written = {}
                for name, chunks in files.items():
                    partial = renames.enter_context(atomic(self.path / name))
                    with partial.open("wb") as file:
                        file.writelines(chunks)
                    written[name] = [_checksum(partial)]
                changed = any(
                    before.get(name) != sums for name, sums in written.items() if name != "provenance.json"
                )
                stale = [
                    name for name in before if changed and name not in files and re.fullmatch(replaces, name)
                ]
                for name in [*files, *stale]:
                    self._set_aside_if_edited(name, before.get(name, []))
                # Until the renames are done, either version of a file is ours.
                self._record(before | {name: before.get(name, []) + sums for name, sums in written.items()})
            for name in stale:
                (self.path / name).unlink(missing_ok=True)
            self._record({name: sums for name, sums in (before | written).items() if name not in stale})

    def _set_aside_if_edited(self, name: str, ours: list[str]) -> None:
        path = self.path / name
        if path.exists() and (checksum := _checksum(path)) not in ours:
            kept = path.rename(path.with_stem(f"{path.stem}.edited-{checksum}"))
            logging.getLogger(__name__).warning("%s has been edited, so it is kept as %s.", path, kept.name)
