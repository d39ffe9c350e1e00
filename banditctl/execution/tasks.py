"""The units of work, and what a worker does with each."""

import functools
import math
import operator
import threading
from dataclasses import dataclass

import numpy as np

from banditctl.compiler.memory import WHOLE_LINES
from banditctl.execution import checkpoints
from banditctl.execution.jobs import Job
from banditctl.execution.snapshots import Snapshot
from banditctl.policies.entry import Supplies
from banditctl.policies.policy import Policy
from banditctl.policies.tabled_choice import MOST_AHEAD
from banditctl.simulation import exact
from banditctl.simulation.cell import Cell
from banditctl.simulation.loop import Observer, play
from banditctl.simulation.tally import Curves, Tally
from banditctl.simulation.world import World
from banditctl.system import progress
from banditctl.system.allocator import reuse_freed_memory
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.stream import Stream
from banditctl.tables.table import in_threads

_STEP_SECONDS = 2e-5  # Python's own, for a world of any size
_STRIDE_SECONDS = 0.02  # of play, between chances to report and to take a snapshot


def part_size(games: int, most: int, alignment: int = 1) -> int:
    """For nearly equal parts of at most about `most` games."""
    size = most if alignment > 1 else math.ceil(games / math.ceil(games / most))
    if alignment == 1 and size > WHOLE_LINES**2:
        return math.ceil(size / WHOLE_LINES) * WHOLE_LINES
    return max(size // alignment, 1) * alignment


def _begin(job: Job, numbers: range) -> tuple[World, Observer]:
    reuse_freed_memory()
    world = job.watch.world(job.cell, job.seed, numbers)
    return world, job.watch.observer(job.cell, world)


@dataclass(frozen=True)
class Parcel:
    """Some of a job's games: a second or two of work, or else one long world."""

    job: Job
    games: range
    at_once: int  # the most games in a world
    expected_games: int = 0  # of the whole job, which decides whether tables of scores will pay

    @property
    def seconds(self) -> float:
        worlds = math.ceil(len(self.games) / self.at_once)
        return len(self.games) * self.job.seconds_per_game + worlds * self.job.advances * _STEP_SECONDS

    @property
    def worlds(self) -> list[range]:
        """The games that advance together."""
        size = part_size(len(self.games), self.at_once, self.job.alignment)
        return [self.games[start : start + size] for start in range(0, len(self.games), size)]

    def __call__(self) -> list[Tally]:
        job, worlds = self.job, self.worlds
        policy = _policy(job.cell.design, self.expected_games, threading.get_ident())
        stride = math.ceil(_STRIDE_SECONDS * job.cell.horizon * len(worlds) / self.seconds)
        if 4 * stride >= MOST_AHEAD:  # so that leaps are whole
            stride += -stride % MOST_AHEAD
        # A plug-in's games are resumed only after whole ones have been replayed.
        snapshot = None if job.reading else Snapshot(checkpoints.snapshot_path(job, self.games, self.at_once))
        fresh: tuple[list[Tally], tuple[World, Observer] | None] = [], None
        tallies, begun = snapshot.load(fresh) if snapshot else fresh
        for numbers in worlds[len(tallies) :]:
            world, observer = begun = begun or _begin(job, numbers)
            while world.state.t < world.end and not observer.finished:
                if snapshot:
                    snapshot.save_if_due((tallies, begun))
                progress.report((len(tallies) + world.state.t / world.end) / len(worlds))
                play(world, policy, observer, min(world.state.t + stride, world.end))
            tallies.append(observer.tally(world))
            begun = None
            del world, observer  # before the next world is made
        if snapshot:
            snapshot.path.unlink(missing_ok=True)
        return [Tally.merged(tallies)]


@functools.lru_cache(maxsize=1)
def _policy(cell: Cell, expected_games: int, thread: int) -> Policy:
    """The last policy, with the scores that it has kept, serves the next parcel in the same thread."""
    return cell.policy(Supplies(expected_games))


def release_policy() -> None:
    _policy.cache_clear()


@dataclass(frozen=True)
class Pass:
    """Parcels that share a V_H which is not stored. They advance in step as its layers are recomputed."""

    table: OptimalTable
    parcels: tuple[Parcel, ...]
    memory: int

    @property
    def stream_memory(self) -> int:
        return Stream(self.table, self.memory).memory

    @property
    def seconds(self) -> float:
        return Stream(self.table, self.memory).seconds + sum(parcel.seconds for parcel in self.parcels)

    def __call__(self, threads: int = 1, buffer: np.ndarray | None = None) -> list[Tally]:
        layers, horizon = Stream(self.table, self.memory, threads, buffer=buffer), self.table.horizon
        policies = {parcel.job: parcel.job.cell.policy(Supplies(layers=layers)) for parcel in self.parcels}
        begun = [[_begin(parcel.job, numbers) for numbers in parcel.worlds] for parcel in self.parcels]
        plays = [
            functools.partial(play, world, policies[parcel.job], observer)
            for parcel, worlds in sorted(zip(self.parcels, begun, strict=True), key=lambda p: -p[0].seconds)
            for world, observer in worlds
        ]
        for t in range(1, horizon + 1):
            layers(t)  # computed here, before the threads read it
            in_threads(operator.methodcaller("__call__", t if t < horizon else None), plays, threads)
            progress.report(t / horizon)
        return [Tally.merged([observer.tally(world) for world, observer in worlds]) for worlds in begun]


@dataclass(frozen=True)
class Evaluation:
    """One cell by exact evaluation."""

    cell: Cell
    memory: int

    @property
    def seconds(self) -> float:
        return exact.seconds(self.cell)

    def __call__(self, threads: int = 1) -> Curves:
        return exact.evaluate(self.cell, self.memory, threads)


Task = Parcel | Pass | Evaluation
