"""Games divided into tasks, which are counted and costed without being listed."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from banditctl.execution import checkpoints
from banditctl.execution.collection import MERGED_BYTES
from banditctl.execution.jobs import Job
from banditctl.execution.tasks import Parcel, Pass, part_size
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.stream import Stream

POOL_SECONDS = 1.5  # less work than this is done before worker processes could start
_PARCEL_SECONDS = 1.5
_PARCEL_BYTES = 1 << 21  # of what is kept of its games
_GAMES_IN_STEP = 1_000_000
_KEPT_COPIES = 5  # as those are joined, sent and saved


@dataclass(frozen=True)
class Parcels:
    """A stretch of games, in parcels like the first."""

    first: Parcel
    stop: int

    def _at(self, start: int) -> Parcel:
        return replace(self.first, games=range(start, min(start + len(self.first.games), self.stop)))

    @property
    def _starts(self) -> range:
        return range(self.first.games.start, self.stop, len(self.first.games))

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Parcel]:
        return map(self._at, self._starts)

    @property
    def games(self) -> int:
        return self.stop - self.first.games.start

    @property
    def seconds(self) -> float:
        return (len(self) - 1) * self.first.seconds + self._at(self._starts[-1]).seconds

    @property
    def memory(self) -> int:
        job, games = self.first.job, len(self.first.games)
        world = part_size(games, self.first.at_once) * job.bytes_per_game
        return job.shared_bytes + world + _KEPT_COPIES * games * job.kept_bytes_per_game

    @property
    def disk(self) -> int:
        kept = self.games * self.first.job.kept_bytes_per_game
        return kept + self.first.job.sums_bytes * min(len(self), 1 + kept // MERGED_BYTES)


def _between(games: range, ends: Sequence[int]) -> Iterator[range]:
    inside = sorted({end for end in ends if games.start < end < games.stop})
    return itertools.starmap(range, itertools.pairwise([games.start, *inside, games.stop]))


def _worlds_in_parcel(job: Job, at_once: int) -> int:
    by_time = _PARCEL_SECONDS / Parcel(job, range(at_once), at_once).seconds
    by_size = _PARCEL_BYTES / max(at_once * job.kept_bytes_per_game, 1)
    return max(1, int(min(by_time, by_size)))


def divide(
    job: Job, stretches: Sequence[range], world_bytes: int, workers: int, shares: int, in_step: bool = False
) -> Iterator[Parcels]:
    """A stretch that is worth it gets a multiple of `shares` parcels. One that is under way stays whole.

    With `in_step`, all the games are in memory at once, so a parcel is one large world.
    """
    at_once = _GAMES_IN_STEP if in_step else job.games_at_once
    if job.alignment == 1:
        at_once = max(min(at_once, world_bytes // job.bytes_per_game), 1)
    most = at_once if in_step else at_once * _worlds_in_parcel(job, at_once)
    under_way = checkpoints.under_way(job)
    for games in stretches:
        inside = [begun for begun in under_way if games.start <= begun.start and begun.stop <= games.stop]
        for part in _between(
            games, [*job.cuts, *(end for begun in inside for end in (begun.start, begun.stop))]
        ):
            count = math.ceil(len(part) / most)
            if Parcel(job, part, at_once).seconds > POOL_SECONDS:
                count = shares * math.ceil(count / shares)
            size = part_size(len(part), math.ceil(len(part) / count), job.alignment)
            first = part if part in inside else part[:size]
            yield Parcels(Parcel(job, first, at_once, len(games) // workers), part.stop)


@dataclass(frozen=True)
class Passes:
    """Each is long enough to be worth recomputing the table, and short enough to fit and to checkpoint."""

    table: OptimalTable
    parcels: Sequence[Parcels]
    stream_memory: int
    games_memory: int

    @functools.cached_property
    def _stream(self) -> Stream:
        return Stream(self.table, self.stream_memory)

    def _load(self, job: Job, games: int, seconds: float) -> float:
        """The share of a pass that these games fill."""
        return max(
            games * job.bytes_per_game / self.games_memory, seconds / max(8 * self._stream.seconds, 60)
        )

    def __iter__(self) -> Iterator[Pass]:
        group: list[Parcel] = []
        filled = 0.0
        for parcel in itertools.chain(*self.parcels):
            load = self._load(parcel.job, len(parcel.games), parcel.seconds)
            if group and filled + load > 1:
                yield Pass(self.table, tuple(group), self.stream_memory)
                group, filled = [], 0
            group.append(parcel)
            filled += load
        if group:
            yield Pass(self.table, tuple(group), self.stream_memory)

    @property
    def seconds(self) -> float:
        count = math.ceil(sum(self._load(part.first.job, part.games, part.seconds) for part in self.parcels))
        return count * self._stream.seconds + sum(part.seconds for part in self.parcels)

    @property
    def memory(self) -> int:
        games = sum(part.games * part.first.job.bytes_per_game for part in self.parcels)
        return self._stream.memory + min(games, self.games_memory)
