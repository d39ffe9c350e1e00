"""The units of work, and what a worker does with each."""

import functools
import math
import operator
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from banditctl.model.delays import Law
from banditctl.policies.cell import Cell, build_policy
from banditctl.policies.policy import Policy
from banditctl.simulation import exact
from banditctl.simulation.games import Games
from banditctl.simulation.tally import UNIT, Curves, Tally
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.stream import Stream
from banditctl.tables.table import in_threads

_RNG_BATCH = 4096
_BATCH_BYTES = 1 << 28
_TABLED_HORIZON = 1500  # past this, scores mostly come from the formula and not from a table


@dataclass(frozen=True)
class Job:
    """A family of games, numbered from 0. Each game's result depends on these fields and its number alone."""

    cell: Cell
    seed: object
    regrets_at: tuple[int, ...] = ()  # the horizons at which to keep each game's regret
    follow_up: bool = False  # keep each game's final counts

    @property
    def _pending_pulls(self) -> float:
        """Roughly, at a typical step."""
        horizon = self.cell.horizon
        late = _mean_wait(self.cell.delay.law(0, 1), horizon) + self.cell.algorithm.block // 2
        return min(late, horizon / 2)

    @property
    def bytes_per_game(self) -> int:
        queue = 16 + self.cell.horizon // 8 if self.cell.algorithm.form == "qpmd" else 0
        return int(48 + (32 + queue) * self.cell.problem.arms + 8 * self._pending_pulls)

    @property
    def kept_bytes_per_game(self) -> int:
        return 4 * len(self.regrets_at) + self.follow_up * (4 + 12 * self.cell.problem.arms)

    @property
    def alignment(self) -> int:
        """A plug-in's `rng` serves a whole batch, so its batches must always start at the same games."""
        return (
            min(_RNG_BATCH, (1 << 16) // self.cell.problem.arms) if self.cell.algorithm.declares("rng") else 1
        )

    @functools.cached_property
    def batch(self) -> int:
        """The games that advance together: few enough for the CPU's caches, enough to pay for a table."""
        if self.alignment > 1:
            return self.alignment
        algorithm, arms = self.cell.algorithm, self.cell.problem.arms
        is_tabled = (
            algorithm.entry.score and not algorithm.draws_scores and self.cell.horizon <= _TABLED_HORIZON
        )
        if algorithm.base == "opt":
            games = 250_000
        elif is_tabled and algorithm.form == "pardi":
            games = min(100_000, 500_000 // arms)
        elif is_tabled and not algorithm.form:
            games = min(62_500, 250_000 // arms)
        else:
            games = 60_000 // arms
        games = max(games, 250)
        return max(min(games, _BATCH_BYTES // self.bytes_per_game), 16)

    @functools.cached_property
    def seconds_per_game(self) -> float:
        """A rough cost on one core."""
        cell, arms, pending = self.cell, self.cell.problem.arms, self._pending_pulls
        algorithm, score = cell.algorithm, cell.algorithm.entry.nanoseconds
        if algorithm.base == "opt":
            scoring = (4 * arms**3 + arms * (1 + pending / 6) ** arms * 0.2) * (0.3 + cell.horizon / 200)
        elif algorithm.form == "qpmd":
            scoring = 30 + arms * (score + 5)
        elif algorithm.entry.score and not algorithm.draws_scores and cell.horizon <= _TABLED_HORIZON:
            scoring = arms * 0.8 + (pending * cell.horizon / 3000 + arms * 0.5 if algorithm.form else 0)
        else:
            scoring = arms * score + (
                min(pending, 20 * math.sqrt(pending)) * (score + 1.5) if algorithm.form else 0
            )
        return 1e-9 * cell.horizon * (2 + scoring + 4 * (cell.delay.constant is None))


@functools.lru_cache(maxsize=256)
def _mean_wait(law: Law, horizon: int) -> float:
    return float((1 - law.cdf(horizon)).sum()) + law.batch // 2


def split(games: range, most: int, alignment: int = 1) -> list[range]:
    """Nearly equal parts of at most about `most` games."""
    size = most if alignment > 1 else math.ceil(len(games) / math.ceil(len(games) / most))
    size = max(size // alignment, 1) * alignment
    return [games[start : start + size] for start in range(0, len(games), size)]


class _Batch:
    """Games under way, and what their job wants kept of them."""

    def __init__(self, job: Job, numbers: range) -> None:
        self.job, self.games = job, Games(job.cell, job.seed, numbers, job.follow_up)
        self.kept: dict[str, np.ndarray] = {}

    def advance(self, policy: Policy, until: int) -> None:
        games = self.games
        for horizon in self.job.regrets_at:
            if games.state.t < horizon <= until:
                games.advance(policy, horizon)
                self.kept[f"regret_{horizon}"] = (games.regrets / UNIT).astype(np.float32)
        games.advance(policy, until)

    def tally(self) -> Tally:
        games = self.games
        if games.final_counts is not None:
            self.kept |= {"counts": games.final_counts, "successes": games.successes}
        return Tally(games.state.games, games.steps, self.kept)


@dataclass(frozen=True)
class Block:
    """Some of a job's games: a second or two of work, and the unit of checkpointing."""

    job: Job
    games: range
    expected_games: int = 0  # of the whole job, which decides whether tables of scores will pay

    @property
    def seconds(self) -> float:
        batches = math.ceil(len(self.games) / self.job.batch)
        return len(self.games) * self.job.seconds_per_game + batches * self.job.cell.horizon * 2e-5

    @property
    def batches(self) -> list[range]:
        return split(self.games, self.job.batch, self.job.alignment)

    def __call__(self) -> list[Tally]:
        policy, tallies = _policy(self.job.cell, self.expected_games, threading.get_ident()), []
        for numbers in self.batches:
            batch = _Batch(self.job, numbers)
            batch.advance(policy, self.job.cell.horizon)
            tallies.append(batch.tally())
        return [Tally.merged(tallies)]


@functools.lru_cache(maxsize=1)
def _policy(cell: Cell, expected_games: int, thread: int) -> Policy:
    """The last policy, with the scores that it has kept, serves the job's next block in the same thread."""
    return build_policy(cell, expected_games)


def release_policy() -> None:
    _policy.cache_clear()


@dataclass(frozen=True)
class Pass:
    """Blocks that share a V_H which is not stored. They advance in step as its layers are recomputed."""

    table: OptimalTable
    blocks: tuple[Block, ...]
    memory: int

    @property
    def stream_memory(self) -> int:
        return Stream(self.table, self.memory).memory

    @property
    def seconds(self) -> float:
        return Stream(self.table, self.memory).seconds + sum(block.seconds for block in self.blocks)

    def __call__(
        self,
        threads: int = 1,
        buffer: np.ndarray | None = None,
        on_progress: Callable[[float], None] = lambda seconds: None,
    ) -> list[Tally]:
        layers, horizon = Stream(self.table, self.memory, threads, buffer=buffer), self.table.horizon
        seconds = self.seconds
        policies = {block.job: build_policy(block.job.cell, layers=layers) for block in self.blocks}
        batches = [[_Batch(block.job, numbers) for numbers in block.batches] for block in self.blocks]
        everything = [(batch, policies[batch.job]) for block in batches for batch in block]
        for t in range(1, horizon + 1):
            layers(t)  # computed here, before the threads read it
            in_threads(
                operator.call,
                [functools.partial(batch.advance, policy, t) for batch, policy in everything],
                threads,
            )
            on_progress(seconds / horizon)
        return [Tally.merged([batch.tally() for batch in block]) for block in batches]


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


Task = Block | Pass | Evaluation


def series_of(cell: Cell) -> Cell:
    """The same for cells that one long game serves."""
    return cell if cell.algorithm.knows_horizon else replace(cell, horizon=0)
