"""Finished work, kept in the cache folder under a digest of everything that it depends on.

A file is a NumPy .npz named v<format>-H<horizon>-<first game>-<end>-<what is kept of each game>. A parcel
holds `steps` and the arrays of `Tally.per_game`. A result has no games: it is exact `Curves`, or a trial's
calibrated rules. Format 2 ends with an XXH3 checksum of all that comes before.

No digest covers all that a plug-in depends on, so its files are also named for the command that wrote them.
"""

import contextlib
import io
import logging
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import xxhash

from banditctl.compiler.sources import source_digest
from banditctl.execution.jobs import Job
from banditctl.policies.plugin import Plugin
from banditctl.simulation.cell import Cell
from banditctl.simulation.regrets import Regrets, is_round
from banditctl.simulation.tally import Curves, Tally
from banditctl.system import cache
from banditctl.system.files import Damaged, atomic

FORMAT = 2
_CHECKSUM_BYTES = 8
_NAME = re.compile(rf"v{FORMAT}-H(\d+)-(\d+)-(\d+)-(\w+)\.(?:npz|pickle)")


def engine_digest() -> str:
    return source_digest(["simulation/*.py", "trial/monitor.py"])


def folder(cell: Cell, seed: object) -> Path:
    rng = np.__version__ if cell.algorithm.entry.shares_generator else None  # NumPy may change its streams
    return cache.folder("checkpoints") / cache.digest((engine_digest(), cell.series, seed, rng))


def _kept(job: Job) -> str:
    """Sums at each step serve a shorter game too. What is kept at a game's end serves its length alone."""
    if isinstance(job.watch, Regrets) and not job.watch.summed_at and is_round(job.cell.horizon):
        return f"regrets{cache.digest(job.watch)[:12]}" if job.watch.kept_at else "sums"
    return cache.digest((job.watch, job.cell.horizon))


def _name(job: Job) -> str:
    return f"{_kept(job)}_{job.reading}" if job.reading else _kept(job)


def _serves(name: str, job: Job) -> bool:
    kept, _, reading = name.partition("_")
    return reading == job.reading and (
        kept == _kept(job) or (_kept(job) == "sums" and kept.startswith("regrets"))
    )


def _listing(where: Path, horizon: int, pattern: str = "*.npz") -> Iterator[tuple[range, str, Path]]:
    """The files whose games are at least this long."""
    for path in sorted(where.glob(pattern)):
        if (match := _NAME.fullmatch(path.name)) and int(match[1]) >= horizon:
            yield range(int(match[2]), int(match[3])), match[4], path


def _checked(data: bytes, is_format_1: bool) -> bytes:
    if not is_format_1:
        if xxhash.xxh3_64_digest(memoryview(data)[:-_CHECKSUM_BYTES]) != data[-_CHECKSUM_BYTES:]:
            raise Damaged
        return data
    try:  # all that format 1 has is the zip file's count of arrays, and a checksum of each
        archive = zipfile.ZipFile(io.BytesIO(data))
        if archive.testzip() or len(archive.namelist()) != int.from_bytes(data[-12:-10], "little"):
            raise Damaged
    except OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error:
        raise Damaged from None
    return data


def read(path: Path) -> dict[str, np.ndarray] | None:
    """A file's arrays. One that is damaged is removed, so that its work is done again."""
    try:
        data = _checked(path.read_bytes(), path.name.startswith("v1-"))
    except FileNotFoundError:  # another command removed it
        return None
    except Damaged:
        logging.getLogger(__name__).warning("A checkpoint is damaged, and its work will be done again.")
        path.unlink(missing_ok=True)
        return None
    cache.mark_used(path)
    return dict(np.load(io.BytesIO(data)))


def _stem(horizon: int, games: range, kept: str) -> str:
    return f"v{FORMAT}-H{horizon}-{games.start}-{games.stop}-{kept}"


def _write(where: Path, horizon: int, games: range, kept: str, arrays: dict) -> Path:
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    archive.write(xxhash.xxh3_64_digest(archive.getbuffer()))
    where.mkdir(parents=True, exist_ok=True)
    with atomic(path := where / f"{_stem(horizon, games, kept)}.npz") as partial:
        cache.count_checkpoint(partial.write_bytes(archive.getbuffer()))
    return path


def snapshot_path(job: Job, games: range, at_once: int) -> Path:
    return folder(job.cell, job.seed) / f"{_stem(job.cell.horizon, games, f'{_kept(job)}by{at_once}')}.pickle"


def under_way(job: Job) -> list[range]:
    """The parcels that have snapshots."""
    start = f"v{FORMAT}-H{job.cell.horizon}-"
    found = _listing(folder(job.cell, job.seed), job.cell.horizon, f"{start}*-{_kept(job)}by*.pickle")
    return sorted((games for games, _, _ in found), key=lambda games: games.start)


def cover(job: Job, games: range) -> list[tuple[range, Path | None]]:
    """Split `games` into stretches that are stored and stretches that are not."""
    stored = [
        (stretch, path)
        for stretch, kept, path in _listing(folder(job.cell, job.seed), job.cell.horizon)
        if _serves(kept, job)
        and stretch.start % job.alignment == 0
        and (stretch.stop == games.stop or (stretch.stop < games.stop and stretch.stop % job.alignment == 0))
    ]
    parts: list[tuple[range, Path | None]] = []
    reached = games.start
    for stretch, path in sorted(stored, key=lambda item: (item[0].start, -item[0].stop)):
        if stretch.start >= reached:
            parts += [(range(reached, stretch.start), None), (stretch, path)]
            reached = stretch.stop
    return [(stretch, path) for stretch, path in [*parts, (range(reached, games.stop), None)] if stretch]


def load_tally(job: Job, games: range, path: Path) -> Tally | None:
    arrays = read(path)
    if not arrays or "steps" not in arrays:
        return None
    steps = arrays.pop("steps")[: job.watch.steps(job.cell)]
    return Tally(len(games), steps, arrays if job.kept_bytes_per_game else {})


def save_tally(job: Job, games: range, tally: Tally) -> Path:
    arrays = {"steps": tally.steps, **tally.per_game}
    return _write(folder(job.cell, job.seed), job.cell.horizon, games, _name(job), arrays)


def left_behind(job: Job) -> list[tuple[range, Path]]:
    """A plug-in's games from the interrupted command that played the most, in order."""
    by_command = defaultdict(list)
    for games, name, path in _listing(folder(job.cell, job.seed), job.cell.horizon):
        is_alike = name.startswith(f"{_kept(job)}_") and f"-H{job.cell.horizon}-" in path.name
        if is_alike and name != _name(job):
            by_command[name].append((games, path))
    most = max(by_command.values(), key=lambda files: sum(len(games) for games, _ in files), default=[])
    return sorted(most, key=lambda file: file[0].start)


def adopt(job: Job, path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # another command was quicker
        path.rename(path.with_name(f"{path.stem.rpartition('_')[0]}_{job.reading}.npz"))


def discard(job: Job) -> None:
    """Remove the games that this command stored for a plug-in."""
    for path in folder(job.cell, job.seed).glob(f"*_{job.reading}.npz"):
        cache.remove(path)


def load_result(cell: Cell, identity: object) -> dict[str, np.ndarray] | None:
    for _, _, path in _listing(folder(cell, identity), cell.horizon):
        if arrays := read(path):
            return arrays
    return None


def save_result(cell: Cell, identity: object, kind: str, arrays: dict) -> None:
    if not isinstance(cell.algorithm.base, Plugin):
        _write(folder(cell, identity), cell.horizon, range(0), kind, arrays)


def load_exact(cell: Cell) -> Curves | None:
    """Only of the same horizon: a longer game would add up in another order, and differ in the last bit."""
    arrays = load_result(cell, ("exact", cell.horizon))
    return Curves(**arrays) if arrays else None


def save_exact(cell: Cell, curves: Curves) -> None:
    save_result(cell, ("exact", cell.horizon), "exact", asdict(curves))
