"""Gets jobs done: from checkpoints where it can, and otherwise on workers."""

import functools
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from banditctl.errors import InputError
from banditctl.execution import checkpoints
from banditctl.execution.cluster import Cluster
from banditctl.execution.collection import Collection
from banditctl.execution.jobs import Job
from banditctl.execution.parcels import POOL_SECONDS
from banditctl.execution.plan import Plan, Resources, make_plan
from banditctl.execution.pool import Pool
from banditctl.execution.tasks import Evaluation, Pass, Task, release_policy
from banditctl.simulation.cell import Cell
from banditctl.simulation.tally import Curves, Tally
from banditctl.system import cache, limits
from banditctl.system.progress import run_reporting
from banditctl.tables import store
from banditctl.tables.table import Table

Progress = Callable[[float, float], None]  # work done, and work in all
_log = logging.getLogger(__name__)


def build_tables(tables: Sequence[Table], threads: int, for_later: bool = False) -> None:
    """None of them is removed to make room for another."""
    keep = set(map(store.find, tables))
    for table in tables:
        store.ensure(table, threads, keep, for_later)
        keep.add(store.find(table))


class Runner:
    def __init__(
        self,
        workers: int | None = None,
        memory: str | float | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}")
        budget = limits.parse_size(memory, "--memory") if memory is not None else limits.memory_budget()
        self._pool, self._cluster = (
            Pool(self._advance),
            Cluster(scheduler, self._advance) if scheduler else None,
        )
        cores = self._cluster.workers if self._cluster else 1 if workers == 1 else limits.cpus()
        self.resources = Resources(min(workers or cores, cores), budget)
        self._held = 0  # the memory that the caller's results take
        self.played = 0  # games that no checkpoint held
        self._progress = progress or (lambda done, total: None)
        self._done = self._planned = self._expected = 0.0
        self._in_use: set[Path] = set()
        self._plugin_jobs: set[Job] = set()

    @property
    def workers(self) -> int:
        """On a cluster, the most that there have been at once."""
        return self._cluster.workers if self._cluster else self.resources.workers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        (self._cluster or self._pool).close()
        release_policy()
        store.forget_open_tables()
        for job in () if failure else self._plugin_jobs:
            checkpoints.discard(job)
        if self.played:
            cache.make_room(0, self._in_use)

    def plan(self, jobs: Mapping[Job, range], evaluations: Sequence[Cell] = (), held: int = 0) -> Plan:
        """`held` is the memory that the caller will take for results. Later work leaves room for it too."""
        self._held = max(self._held, held)
        missing = {
            job: [part for part, path in checkpoints.cover(job, games) if not path]
            for job, games in jobs.items()
        }
        unsolved = [cell for cell in evaluations if not checkpoints.load_exact(cell)]
        return self._plan({job: parts for job, parts in missing.items() if parts}, unsolved, jobs)

    def _plan(
        self, missing: Mapping[Job, Sequence[range]], cells: Sequence[Cell], jobs: Mapping[Job, range]
    ) -> Plan:
        collected = max((job.kept_bytes_per_game * len(games) for job, games in jobs.items()), default=0)
        return make_plan(
            missing, cells, self.resources, max(self._held, collected), self._cluster is not None
        )

    def evaluate(self, cells: Sequence[Cell]) -> dict[Cell, Curves]:
        found = {cell: curves for cell in cells if (curves := checkpoints.load_exact(cell))}
        for task, curves in self._execute(self.plan({}, cells)):
            checkpoints.save_exact(task.cell, curves)
            found[task.cell] = curves
        return found

    def play(self, jobs: Mapping[Job, range]) -> Iterator[tuple[Job, Tally]]:
        """Each job's tally, as soon as it is whole."""
        collections: dict[Job, Collection] = {}
        missing: dict[Job, list[range]] = {}

        def collect(job: Job, games: range, tally: Tally, is_new: bool) -> Iterator[tuple[Job, Tally]]:
            if job not in collections:
                collections[job] = Collection(job, jobs[job])
            if is_new:
                collections[job].save(games, tally)
                self.played += tally.games
            collections[job].add(games, tally)
            if collections[job].is_whole:
                yield job, collections.pop(job).tally

        self._resume_plugins([job for job in jobs if job.reading and job not in self._plugin_jobs])
        for job, games in jobs.items():
            self._in_use.add(checkpoints.folder(job.cell, job.seed))
            for part, path in checkpoints.cover(job, games):
                if path and (tally := checkpoints.load_tally(job, part, path)):
                    yield from collect(job, part, tally, is_new=False)
                else:
                    missing.setdefault(job, []).append(part)

        for task, tallies in self._execute(self._plan(missing, (), jobs)):
            parcels = task.parcels if isinstance(task, Pass) else [task]
            for parcel, tally in zip(parcels, tallies, strict=True):
                yield from collect(parcel.job, parcel.games, tally, is_new=True)

    def _resume_plugins(self, jobs: Sequence[Job]) -> None:
        """Take over an interrupted command's games, if the first of them come out the same again."""
        self._plugin_jobs.update(jobs)
        left = {job: files for job in jobs if (files := checkpoints.left_behind(job))}
        samples = {job: [files[0][0]] for job, files in left.items()}
        replayed: dict[Job, dict[int, Tally]] = {job: {} for job in left}
        for parcel, (tally,) in self._execute(self._plan(samples, (), {})) if left else ():
            replayed[parcel.job][parcel.games.start] = tally
        for job, files in left.items():
            again = Tally.merged([tally for _, tally in sorted(replayed[job].items())])
            if not (matches := again == checkpoints.load_tally(job, *files[0])):
                _log.warning(
                    "The %s has changed since it was interrupted, so it starts afresh.",
                    job.cell.algorithm.base,
                )
            for _, path in files:
                if matches:
                    checkpoints.adopt(job, path)
                else:
                    cache.remove(path)

    def do(self, tasks: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        """Other work, which needs no tables or checkpoints: callables that estimate their `seconds`."""
        seconds = sum(task.seconds for task in tasks)
        workers = 1 if seconds < POOL_SECONDS else min(self.resources.workers, len(tasks))
        return self._execute(Plan(tasks, workers, seconds))

    def expect(self, seconds: float) -> None:
        """For progress: roughly the work still to come, when it will be asked for in several rounds."""
        self._expected = self._done + seconds

    def _advance(self, seconds: float) -> None:
        self._done += seconds
        if total := max(self._planned, self._expected, self._done):
            self._progress(self._done, total)

    def _execute(self, plan: Plan) -> Iterator[tuple[Any, Any]]:
        self._planned += plan.work
        if self._cluster:
            self._advance(0)
            yield from self._cluster.run(itertools.chain(plan.alone, plan.shared))
            return
        build_tables(plan.tables, self.resources.workers)
        store.forget_open_tables()
        self._advance(0)
        if plan.workers > 1:
            yield from self._pool.run(plan.shared, plan.workers)
        else:
            yield from ((task, run_reporting(task, task.seconds, self._advance)) for task in plan.shared)
        yield from self._run_alone(plan.alone)

    def _run_alone(self, tasks: Iterable[Pass | Evaluation]) -> Iterator[tuple[Task, Any]]:
        buffer = np.empty(0, np.uint8)  # passes share it, which saves touching fresh pages
        for task in tasks:
            self._pool.close()  # these three for their memory
            release_policy()
            store.forget_open_tables()
            work = functools.partial(task, self.resources.workers)
            if isinstance(task, Pass):
                buffer = buffer if buffer.size else np.empty(task.memory, np.uint8)
                work = functools.partial(work, buffer)
            yield task, run_reporting(work, task.seconds, self._advance)
