"""Before any work starts: what is left to do, in which tasks, and whether it fits."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeGuard, TypeVar

from banditctl.errors import InputError
from banditctl.execution.jobs import Job
from banditctl.execution.parcels import POOL_SECONDS, Passes, divide
from banditctl.execution.tasks import Evaluation, Pass, Task
from banditctl.simulation import exact
from banditctl.simulation.cell import Cell
from banditctl.system import cache
from banditctl.system.limits import size_text
from banditctl.tables import store
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.table import Table

_PROCESS_BYTES = 200_000_000  # Python and the libraries
_COMPILER_BYTES = 70_000_000  # more on a first run. Room is left for this, though estimates leave it out
LEAST_BYTES = _PROCESS_BYTES + _COMPILER_BYTES
_SMALL_WORLD_BYTES = 1 << 23  # worlds shrink to this before a worker is given up
_SMALL_TABLE_BYTES = 1 << 28
_STREAM_SHARE, _GAMES_SHARE = 0.75, 0.15  # of the memory, in a pass
_TABLES_SHARE = 0.85  # of the cache; the rest is for checkpoints


@dataclass(frozen=True)
class Resources:
    workers: int
    memory: int


@dataclass(frozen=True)
class Plan:
    """Its tasks are made as they are needed, and can be gone through once."""

    shared: Iterable[Task]  # for the workers
    workers: int
    work: float  # the seconds of all the tasks
    alone: Iterable[Pass | Evaluation] = ()  # each takes all the cores and memory
    tables: Sequence[Table] = ()  # to keep in the cache
    streamed: Sequence[OptimalTable] = ()
    memory: int = 0  # at the peak, over all processes
    disk: int = 0
    seconds: float = 0


_IN_MEMORY = "memory, and it can have {} of the budget (which --memory sets)"
_ON_DISK = "disk, and the cache has room for {} (the free space, or BANDITCTL_CACHE_LIMIT)"
_Sized = TypeVar("_Sized", Table, Cell)


def _check_fits(name: str, subject: _Sized, need: Callable[[_Sized], float], room: float, where: str) -> None:
    """Raise unless it fits in the room, and say which horizon would."""
    if need(subject) > room:
        horizons = range(1, subject.horizon)
        longest = bisect.bisect_right(horizons, room, key=lambda h: need(replace(subject, horizon=h)))
        advice = f"Horizon {longest:,} would fit" if longest else "No horizon would fit"
        shortage = f"{size_text(need(subject))} of {where.format(size_text(room))}"
        raise InputError(f"{name} {subject} needs {shortage}. {advice}")


def _check_table(table: Table, memory: float, disk: float) -> None:
    if isinstance(table, OptimalTable):  # it can be streamed, so it needs no disk
        memory *= _STREAM_SHARE
    else:
        _check_fits("The", table, lambda table: table.nbytes, disk, _ON_DISK)
    _check_fits("The", table, lambda table: table.build_memory, memory, _IN_MEMORY)


def choose_tables(needed: Iterable[Table], memory: int) -> tuple[list[Table], list[OptimalTable]]:
    """The tables to store, and those to stream. Only V_H can be streamed, and its largest go first."""
    longest: dict[object, Table] = {}
    for table in sorted(set(needed), key=lambda table: (-table.horizon, repr(table))):
        longest.setdefault(replace(table, horizon=0) if table.serves_shorter_horizons else table, table)
    if not longest:
        return [], []
    room, memory = cache.capacity() * _TABLES_SHARE, max(memory - LEAST_BYTES, 0)
    for table in longest.values():
        if not store.find(table):
            _check_table(table, memory, room)
    stored, streamed = [], []
    for table in sorted(longest.values(), key=lambda table: (isinstance(table, OptimalTable), table.nbytes)):
        too_large = table.nbytes > (memory if store.find(table) else min(room, memory))
        if isinstance(table, OptimalTable) and too_large and table.build_memory <= memory:
            streamed.append(table)
        else:  # those that do not fit together take turns in the cache
            stored.append(table)
            room -= table.nbytes
    return stored, streamed


def _is_worth_streaming(table: Table) -> TypeGuard[OptimalTable]:
    return isinstance(table, OptimalTable) and table.nbytes > _SMALL_TABLE_BYTES and not store.find(table)


def _overhead(processes: int) -> int:
    """Workers come on top of the process that starts them."""
    return _PROCESS_BYTES * (processes + (processes > 1))


def _least_world(job: Job, games: int) -> int:
    """A generator's worlds cannot shrink."""
    whole = min(games, job.games_at_once) * job.bytes_per_game
    return whole if job.alignment > 1 else min(whole, max(_SMALL_WORLD_BYTES, job.bytes_per_game))


def _check_memory(needed: int, budget: int) -> None:
    if needed > budget:
        raise InputError(
            f"This needs {size_text(needed)} of memory, and the budget (--memory) is {size_text(budget)}"
        )


def _evaluation_bytes(evaluation: Evaluation) -> int:
    """V_H is kept in double precision, in up to a third of the memory."""
    cell = evaluation.cell
    layers = sum(8 * table.entries for table in cell.tables if isinstance(table, OptimalTable))
    return min(exact.memory_needed(cell) + min(layers, evaluation.memory // 3), evaluation.memory)


def _check_disk(size: int) -> None:
    if size > (free := cache.free_disk()):
        raise InputError(
            f"The checkpoints need {size_text(size)} of disk, and {cache.folder()} has "
            f"{size_text(free)} free. About {free / size:.0%} of these games would fit"
        )


class _Shares(NamedTuple):
    processes: int
    each: int  # the memory for each one's task
    mapped: int  # for the pages of stored tables, which they share


def _share_out(
    games: Mapping[Job, int], cells: Sequence[Cell], resources: Resources, held: int, remote: bool
) -> _Shares:
    """A table's pages give way to the games, since those that do not fit are read again as needed."""
    least = max((job.shared_bytes + _least_world(job, count) for job, count in games.items()), default=0)
    _check_memory(held + LEAST_BYTES + least, resources.memory)
    spare = resources.memory - held - LEAST_BYTES
    reads = [*(job.cell.tables for job in games), *map(exact.tables_used, cells)]
    mapped = min(max((sum(table.nbytes for table in tables) for tables in reads), default=0), spare - least)
    processes = min(resources.workers, (spare - mapped) // (LEAST_BYTES + least))
    if remote or processes < 2:  # a remote worker is taken to have a budget like ours to itself
        return _Shares(resources.workers if remote else 1, spare - mapped, mapped)
    return _Shares(processes, (spare - mapped) // processes - LEAST_BYTES, mapped)


def _passes(table: OptimalTable, missing: Mapping[Job, Sequence[range]], workers: int, memory: int) -> Passes:
    for_games = int(memory * _GAMES_SHARE) + 1
    jobs = [job for job in missing if table in job.cell.tables]
    shares = 1 if len(jobs) > workers else workers  # the larger a world, the more of its states repeat
    work = [
        parcels
        for job in jobs
        for parcels in divide(job, missing[job], for_games, workers, shares, in_step=True)
    ]
    return Passes(table, work, int(memory * _STREAM_SHARE), for_games)


def make_plan(
    missing: Mapping[Job, Sequence[range]],
    cells: Sequence[Cell],
    resources: Resources,
    held: int,
    remote: bool,
) -> Plan:
    """`cells` are to be evaluated exactly. `held` is the memory that results take."""
    _check_memory(held + LEAST_BYTES, resources.memory)
    workers, spare = resources.workers, resources.memory - held - LEAST_BYTES  # for one process alone
    needed = [table for job in missing for table in job.cell.tables]
    for cell in cells:
        _check_fits("Exact evaluation of", cell, exact.memory_needed, spare, _IN_MEMORY)
        needed += exact.tables_used(cell)
    stored, streamed = choose_tables(needed, resources.memory - held)
    if streamed and not remote:  # other large tables take turns in that memory, sooner than fill the cache
        streamed += [table for table in stored if _is_worth_streaming(table)]
        stored = [table for table in stored if table not in streamed]
    passes = [_passes(table, missing, workers, spare) for table in streamed]
    pooled = {
        job: sum(map(len, missing[job])) for job in missing if set(streamed).isdisjoint(job.cell.tables)
    }
    processes, room, mapped = _share_out(pooled, cells, resources, held, remote)

    # Small worlds are slower, so a job is split for the workers' sake only when there are few jobs.
    shares = 1 if len(missing) > 3 * processes else processes
    games = [
        parcels
        for job in pooled
        for parcels in divide(job, missing[job], room - job.shared_bytes, processes, shares)
    ]
    # The number of states is an estimate, so sharing takes a wide margin.
    light = [Evaluation(cell, room) for cell in cells if 8 * exact.memory_needed(cell) < room]
    heavy = [Evaluation(cell, spare) for cell in cells if 8 * exact.memory_needed(cell) >= room]

    checkpoints = sum(parcels.disk for parcels in itertools.chain(games, *(each.parcels for each in passes)))
    _check_disk(checkpoints)
    shared_seconds = sum(work.seconds for work in games) + sum(task.seconds for task in light)
    alone_seconds = sum(work.seconds for work in passes) + sum(task.seconds for task in heavy)
    tasks = len(light) + sum(map(len, games))
    processes = 1 if shared_seconds < POOL_SECONDS else min(processes, tasks)
    largest = max([0, *(parcels.memory for parcels in games), *map(_evaluation_bytes, light)])
    unbuilt = [table for table in stored if not store.find(table)]
    by_itself = [
        *(table.build_memory for table in unbuilt),
        *(work.memory for work in passes),
        *(_evaluation_bytes(task) + mapped for task in heavy),
    ]
    peak = max(_overhead(processes) + processes * largest + mapped, _overhead(1) + max(by_itself, default=0))
    building = sum(table.build_seconds for table in unbuilt)
    return Plan(
        shared=itertools.chain(light, *games),
        workers=processes,
        work=shared_seconds + alone_seconds,
        alone=itertools.chain(heavy, *passes),
        tables=stored,
        streamed=streamed,
        memory=min(held + peak, resources.memory),
        disk=sum(table.nbytes for table in unbuilt) + checkpoints,
        seconds=shared_seconds / processes + (building + alone_seconds) / workers,
    )
