"""Before any work starts: what is left to do, in which tasks, and whether it fits."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from banditctl.errors import InputError
from banditctl.policies.cell import Cell
from banditctl.simulation import exact
from banditctl.sweep.jobs import Block, Evaluation, Job, Pass, Task, split
from banditctl.system import cache
from banditctl.system.limits import size_text
from banditctl.tables import store
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.stream import Stream
from banditctl.tables.table import Table

POOL_SECONDS = 1.5  # less work than this is done before worker processes could start
_BLOCK_SECONDS = 1.5
_PROCESS_BYTES = 150_000_000  # the libraries, and the scores that a policy keeps
_STREAM_SHARE, _GAMES_SHARE = 0.75, 0.15  # of the memory budget, in a pass
_TABLES_SHARE = 0.85  # of the cache; the rest is for checkpoints


@dataclass(frozen=True)
class Resources:
    workers: int
    memory: int


@dataclass(frozen=True)
class Plan:
    tables: list[Table]  # to keep in the cache
    streamed: list[OptimalTable]
    shared: list[Task]  # for the workers
    alone: list[Pass | Evaluation]  # each takes all the cores and memory
    workers: int
    memory: int
    disk: int
    seconds: float


def _refuse(subject: object, horizon: int, need: Callable[[int], float], room: float, where: str) -> None:
    """Raise unless need(horizon) fits in the room, and say which horizon would."""
    if need(horizon) > room:
        longest = bisect.bisect_right(range(1, horizon), room, key=need)
        advice = f"Horizon {longest:,} would fit" if longest else "No horizon would fit"
        raise InputError(
            f"{subject} needs {size_text(need(horizon))} of {where.format(size_text(room))}. {advice}"
        )


_IN_MEMORY = "memory, and it can have {} (--memory sets the budget)"
_ON_DISK = "disk, and the cache has room for {} (the free space, or BANDITCTL_CACHE_LIMIT)"


def _check_table(table: Table, memory: int, room: float) -> None:
    at = lambda horizon: replace(table, horizon=horizon)  # noqa: E731
    if isinstance(table, OptimalTable):
        _refuse(
            f"The {table}", table.horizon, lambda h: at(h).build_memory, memory * _STREAM_SHARE, _IN_MEMORY
        )
    else:
        _refuse(f"The {table}", table.horizon, lambda h: at(h).nbytes, room, _ON_DISK)
        _refuse(f"The {table}", table.horizon, lambda h: at(h).build_memory, memory, _IN_MEMORY)


def choose_tables(needed: Iterable[Table], memory: int) -> tuple[list[Table], list[OptimalTable]]:
    """The tables to store, and those to stream. Only V_H can be streamed, and its largest go first."""
    longest: dict[object, Table] = {}
    for table in sorted(set(needed), key=lambda table: (-table.horizon, repr(table))):
        longest.setdefault(replace(table, horizon=0) if table.serves_shorter_horizons else table, table)
    if not longest:
        return [], []
    room = cache.capacity() * _TABLES_SHARE
    for table in longest.values():
        if not store.find(table):
            _check_table(table, memory, room)
    stored, streamed = [], []
    for table in sorted(longest.values(), key=lambda table: (isinstance(table, OptimalTable), table.nbytes)):
        if isinstance(table, OptimalTable) and table.nbytes > min(room, memory) and not store.find(table):
            streamed.append(table)
        else:  # those that do not fit together take turns in the cache
            stored.append(table)
            room -= table.nbytes
    return stored, streamed


def _blocks(job: Job, games: range, workers: int, shares: int) -> list[Block]:
    """Blocks also end at round numbers, so that a sweep with a tenth of the games can reuse them."""
    ends = [end for end in (10**5, 10**6, 10**7) if games.start < end < games.stop and job.alignment == 1]
    most = job.batch * max(1, int(_BLOCK_SECONDS / Block(job, range(job.batch)).seconds))
    blocks = []
    for part in itertools.starmap(range, itertools.pairwise([games.start, *ends, games.stop])):
        count = math.ceil(len(part) / most)
        if Block(job, part).seconds > POOL_SECONDS:  # as many for each worker
            count = shares * math.ceil(count / shares)
        size = math.ceil(len(part) / count)
        blocks += [Block(job, numbers, len(games) // workers) for numbers in split(part, size, job.alignment)]
    return blocks


def _passes(table: OptimalTable, blocks: list[Block], memory: int) -> list[Pass]:
    """Long enough to be worth recomputing the table, and short enough to fit and to checkpoint."""
    stream_memory = int(memory * _STREAM_SHARE)
    longest = max(8 * Stream(table, stream_memory).seconds, 60)
    groups: list[list[Block]] = [[]]
    size = seconds = 0.0
    for block in blocks:
        block_size = len(block.games) * block.job.bytes_per_game
        if groups[-1] and (size + block_size > memory * _GAMES_SHARE or seconds > longest):
            groups.append([])
            size = seconds = 0
        groups[-1].append(block)
        size, seconds = size + block_size, seconds + block.seconds
    return [Pass(table, tuple(group), stream_memory) for group in groups]


def _task_memory(task: Task) -> int:
    match task:
        case Block(job, games):
            return _PROCESS_BYTES + min(len(games), job.batch) * job.bytes_per_game + 400 * job.cell.horizon
        case Pass(_, blocks):
            return task.stream_memory + sum(len(block.games) * block.job.bytes_per_game for block in blocks)
        case Evaluation(cell):
            return _PROCESS_BYTES + exact.memory_needed(cell)


def make_plan(
    missing: Mapping[Job, Sequence[range]], evaluations: Sequence[Cell], resources: Resources
) -> Plan:
    workers, memory = resources.workers, resources.memory
    for cell in evaluations:
        need = lambda horizon, cell=cell: exact.memory_needed(replace(cell, horizon=horizon))  # noqa: E731
        _refuse(f"Exact evaluation of {cell}", cell.horizon, need, memory, _IN_MEMORY)
    needed = [table for job in missing for table in job.cell.tables]
    stored, streamed = choose_tables(
        needed + [table for cell in evaluations for table in exact.tables_used(cell)], memory
    )

    shared: list[Task] = []
    alone: list[Pass | Evaluation] = []
    for cell in evaluations:  # the number of states is an estimate, so sharing takes a wide margin
        if 8 * exact.memory_needed(cell) < memory / workers:
            shared.append(Evaluation(cell, memory // workers))
        else:
            alone.append(Evaluation(cell, memory))
    waiting: dict[OptimalTable, list[Block]] = {table: [] for table in streamed}
    # Small batches are slower, so a job is split for the workers' sake only when there are few jobs.
    shares, checkpoints = 1 if len(missing) > 3 * workers else workers, 0
    for job, stretches in missing.items():
        blocks = [block for games in stretches for block in _blocks(job, games, workers, shares)]
        checkpoints += sum(
            len(block.games) * job.kept_bytes_per_game + 96 * job.cell.horizon for block in blocks
        )
        match job.cell.tables:
            case [OptimalTable() as table] if table in waiting:
                waiting[table] += blocks
            case _:
                shared += blocks
    for table, blocks in waiting.items():
        alone += _passes(table, blocks, memory)

    largest = max(map(_task_memory, shared), default=0)
    if largest > memory:
        raise InputError(f"One worker needs {size_text(largest)} of {_IN_MEMORY.format(size_text(memory))}")
    shared_seconds = sum(task.seconds for task in shared)
    processes = 1 if shared_seconds < POOL_SECONDS else min(workers, len(shared), memory // largest)
    unbuilt = [table for table in stored if not store.find(table)]
    if checkpoints > cache.free_disk():
        raise InputError(
            f"The checkpoints need {size_text(checkpoints)} of disk, and {cache.folder()} has "
            f"{size_text(cache.free_disk())} free. "
            f"About {cache.free_disk() / checkpoints:.0%} of these games would fit"
        )
    whole_machine = sum(table.build_seconds for table in unbuilt) + sum(task.seconds for task in alone)
    return Plan(
        tables=stored,
        streamed=streamed,
        shared=shared,
        alone=alone,
        workers=processes,
        memory=max(
            [largest * processes, *map(_task_memory, alone), *(table.build_memory for table in unbuilt)]
        ),
        disk=sum(table.nbytes for table in unbuilt) + checkpoints,
        seconds=shared_seconds / processes + whole_machine / workers,
    )
