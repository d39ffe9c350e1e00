"""Before any work starts: what is left to do, in which tasks, and whether it fits."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from banditctl.execution.budget import (
    GAMES_SHARE,
    IN_MEMORY,
    LEAST_BYTES,
    PROCESS_BYTES,
    STREAM_SHARE,
    check_disk,
    check_fits,
    check_memory,
)
from banditctl.execution.jobs import Job
from banditctl.execution.parcels import POOL_SECONDS, Passes, divide
from banditctl.execution.table_choice import choose_for_one_run, choose_tables
from banditctl.execution.tasks import Evaluation, Pass, Task
from banditctl.simulation import exact
from banditctl.simulation.cell import Cell
from banditctl.tables import store
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.table import Table

_SMALL_WORLD_BYTES = 1 << 23  # worlds shrink to this before a worker is given up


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


def _overhead(processes: int) -> int:
    """Workers come on top of the process that starts them."""
    return PROCESS_BYTES * (processes + (processes > 1))


def _least_world(job: Job, games: int) -> int:
    """A generator's worlds cannot shrink."""
    whole = min(games, job.games_at_once) * job.bytes_per_game
    return whole if job.alignment > 1 else min(whole, max(_SMALL_WORLD_BYTES, job.bytes_per_game))


def _evaluation_bytes(evaluation: Evaluation) -> int:
    """V_H is kept in double precision, in up to a third of the memory."""
    cell = evaluation.cell
    layers = sum(8 * table.entries for table in cell.tables if isinstance(table, OptimalTable))
    return min(exact.memory_needed(cell) + min(layers, evaluation.memory // 3), evaluation.memory)


class _Shares(NamedTuple):
    processes: int
    each: int  # the memory for each one's task
    mapped: int  # for the pages of stored tables, which they share


def _share_out(
    games: Mapping[Job, int], cells: Sequence[Cell], resources: Resources, held: int, remote: bool
) -> _Shares:
    """A table's pages give way to the games, since those that do not fit are read again as needed."""
    least = max((job.shared_bytes + _least_world(job, count) for job, count in games.items()), default=0)
    check_memory(held + LEAST_BYTES + least, resources.memory)
    spare = resources.memory - held - LEAST_BYTES
    reads = [*(job.cell.tables for job in games), *map(exact.tables_used, cells)]
    mapped = min(max((sum(table.nbytes for table in tables) for tables in reads), default=0), spare - least)
    processes = min(resources.workers, (spare - mapped) // (LEAST_BYTES + least))
    if remote or processes < 2:  # a remote worker is taken to have a budget like ours to itself
        return _Shares(resources.workers if remote else 1, spare - mapped, mapped)
    return _Shares(processes, (spare - mapped) // processes - LEAST_BYTES, mapped)


def _passes(table: OptimalTable, missing: Mapping[Job, Sequence[range]], workers: int, memory: int) -> Passes:
    for_games = int(memory * GAMES_SHARE) + 1
    jobs = [job for job in missing if table in job.cell.tables]
    shares = 1 if len(jobs) > workers else workers  # the larger a world, the more of its states repeat
    work = [
        parcels
        for job in jobs
        for parcels in divide(job, missing[job], for_games, workers, shares, in_step=True)
    ]
    return Passes(table, work, int(memory * STREAM_SHARE), for_games)


def make_plan(
    missing: Mapping[Job, Sequence[range]],
    cells: Sequence[Cell],
    resources: Resources,
    held: int,
    remote: bool,
) -> Plan:
    """`cells` are to be evaluated exactly. `held` is the memory that results take."""
    check_memory(held + LEAST_BYTES, resources.memory)
    workers, spare = resources.workers, resources.memory - held - LEAST_BYTES  # for one process alone
    needed = [table for job in missing for table in job.cell.tables]
    for cell in cells:
        check_fits("Exact evaluation of", cell, exact.memory_needed, spare, IN_MEMORY)
        needed += exact.tables_used(cell)
    stored, streamed = (choose_tables if remote else choose_for_one_run)(needed, resources.memory - held)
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
    check_disk(checkpoints)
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
